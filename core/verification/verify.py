"""Every check that the files at hand allow."""

from typing import NamedTuple

from ergocert.core.certificate.document import Certificate
from ergocert.core.errors import quote
from ergocert.core.limits import Limits
from ergocert.core.verification.arithmetic import check_arithmetic
from ergocert.core.verification.measurements import check_measurements
from ergocert.core.verification.mismatch import Mismatch, check_hash


class Verification(NamedTuple):
    mismatches: list[Mismatch]
    checked: list[str]
    unchecked: list[str]  # a sentence for each


def verify(certificate: Certificate, data: bytes | None, draws: bytes | None, limits: Limits) -> Verification:
    mismatches, checked, unchecked = list(check_arithmetic(certificate)), ["its arithmetic"], []
    if unknown := certificate.unknown_fields():
        unchecked.append(f"These fields need a newer Ergocert, and were not checked: {', '.join(map(quote, unknown))}.")
    for what, stated, content in (
        ("data", certificate.dataset.sha256, data),
        ("draws", certificate.draws_sha256, draws),
    ):
        if content is not None:
            mismatches += check_hash(what, stated, content)
            checked.append(f"the hash of the {what}")
    if data is None or (draws is None and certificate.draws_sha256):
        needed = "--data and --draws" if certificate.draws_sha256 else "--data"
        unchecked.append(f"The measured losses were not checked. Give {needed} for that.")
    elif not mismatches:
        mismatches += check_measurements(certificate, data, draws, limits)
        checked.append("its measured losses")
    return Verification(mismatches, checked, unchecked)
