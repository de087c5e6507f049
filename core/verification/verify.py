"""Every check that the files at hand allow."""

from typing import Any, NamedTuple

from ergocert.core.certificate.document import Certificate
from ergocert.core.certificate.signature import PublicKeys, Signature
from ergocert.core.errors import quote
from ergocert.core.limits import Limits
from ergocert.core.rows.baselines import BaselineFit
from ergocert.core.verification.arithmetic import check_arithmetic
from ergocert.core.verification.format_1 import arithmetic as format_1
from ergocert.core.verification.measurements import check_measurements, check_table_hash
from ergocert.core.verification.mismatch import Mismatch, check_hash


class Verification(NamedTuple):
    mismatches: list[Mismatch]
    checked: list[str]
    unchecked: list[str]  # a sentence for each


def verify(
    certificate: Certificate,
    data: bytes | None,
    draws: bytes | None,
    limits: Limits,
    baseline_fit: BaselineFit | None = None,
) -> Verification:
    check = format_1.check_arithmetic if certificate.format == 1 else check_arithmetic
    mismatches, checked, unchecked = list(check(certificate)), ["its arithmetic"], []
    if unknown := certificate.unknown_fields():
        unchecked.append(f"These fields need a newer Ergocert, and were not checked: {', '.join(map(quote, unknown))}.")
    for what, stated, content in (
        ("data", certificate.dataset.sha256, data),
        ("draws", certificate.draws_sha256, draws),
    ):
        if content is not None:
            is_table = what == "data" and certificate.dataset.parent is not None
            mismatches += check_table_hash(stated, content) if is_table else check_hash(what, stated, content)
            checked.append(f"the hash of the {what}")
    rival = certificate.baseline_fit
    if rival and baseline_fit and baseline_fit.facts.draws_sha256 != rival.draws_sha256:
        mismatches.append(Mismatch("baseline_fit", "The baseline is another fit than the one that was compared."))
    needed = {"--data": (True, data), "--draws": (certificate.draws_sha256, draws), "--baseline": (rival, baseline_fit)}
    if data is None or any(is_needed and given is None for is_needed, given in needed.values()):
        flags = " and ".join(flag for flag, (is_needed, _) in needed.items() if is_needed)
        unchecked.append(f"The measured losses were not checked. Give {flags} for that.")
    elif not mismatches:
        mismatches += check_measurements(certificate, data, draws, limits, baseline_fit)
        checked.append("its measured losses")
    return Verification(mismatches, checked, unchecked)


def verify_signature(document: Any, signature: Signature, keys: PublicKeys) -> Verification:
    """`document` is the JSON as it stands in its file, since reading it as a record could drop a change."""
    if (key := next((key for key in keys.items if key.key_id == signature.key_id), None)) is None:
        return Verification(
            [Mismatch("signature", f"The key {quote(signature.key_id)} is not among the keys.")], [], []
        )
    if not signature.is_of(document, key):
        reason = "The signature is not of this certificate: one of them was changed, or they do not belong together."
        return Verification([Mismatch("signature", reason)], [], [])
    retired = f", which was retired on {key.retired_at:%F}" if key.retired_at else ""
    return Verification([], [f"its signature by the key {quote(key.key_id)}{retired}"], [])
