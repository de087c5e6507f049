"""This module checks a certificate from its files, with no service."""

from collections.abc import Mapping
from os import PathLike
from pathlib import Path
from typing import Any

import pandas as pd

from ergocert.app.library.fitted import Fitted, load
from ergocert.app.library.frames import Data, csv_of
from ergocert.core.certificate.records.certificate import Certificate
from ergocert.core.certificate.records.signature import PublicKeys, Signature
from ergocert.core.documents import parse_json
from ergocert.core.errors import InputError
from ergocert.core.limits import Limits
from ergocert.core.verification import verify as checks
from ergocert.core.verification.verify import Verification
from ergocert.store.settings import load_settings

File = str | PathLike[str]


def _json(given: File | Mapping[str, Any] | Certificate) -> Any:
    """Return the JSON value of a file, a mapping or a certificate."""
    if isinstance(given, Certificate | Mapping):
        return given.to_dict() if isinstance(given, Certificate) else given
    return parse_json(Path(given).read_bytes())


def _bytes(given: Data | None, limits: Limits) -> bytes | None:
    """Return a frame as CSV, or a file's bytes up to just past the upload limit. None stays None."""
    if given is None or isinstance(given, pd.DataFrame | pd.Series):
        return None if given is None else csv_of(given)
    with Path(given).open("rb") as file:
        return file.read(limits.max_upload_bytes + 1)


def _evidence(given: File | pd.DataFrame | None) -> bytes | None:
    """Return the bytes of a file of evidence, or a frame of it as Parquet. None stays None."""
    if isinstance(given, pd.DataFrame):
        return given.to_parquet(index=False)
    return None if given is None else Path(given).read_bytes()


def verify(
    certificate: File | Mapping[str, Any] | Certificate,
    data: Data | None = None,
    draws: File | None = None,
    *,
    evidence: File | pd.DataFrame | None = None,
    baseline: File | Fitted | None = None,
    signature: File | Mapping[str, Any] | None = None,
    keys: File | Mapping[str, Any] | None = None,
) -> Verification:
    """Redo a certificate's arithmetic and, given more, its measured losses and its signature.

    It holds if the answer has no `mismatches`. `outdated` lists the conclusions of an older certificate that would not
    be drawn today. `evidence` lists its counted predictions, from which the held-out bounds are redone with no other
    file. `baseline` is the other fit, where that was the baseline.
    """
    if (signature is None) != (keys is None):
        raise InputError("A signature is checked against the service's public keys, so give both.")
    document, limits, signed = _json(certificate), load_settings(), Verification([], [], [], [])
    if signature is not None and keys is not None:
        signed = checks.verify_signature(document, Signature.read(_json(signature)), PublicKeys.read(_json(keys)))
        if signed.mismatches:
            return signed
    record, rival = Certificate.from_stored(document), None
    if baseline is not None:
        if record.baseline_fit is None:
            raise InputError("This certificate compares its model with no other fit, so leave `baseline` out.")
        rival = (baseline if isinstance(baseline, Fitted) else load(baseline)).as_baseline(record.dataset.sha256)
    found = checks.verify(record, _bytes(data, limits), _bytes(draws, limits), limits, rival, _evidence(evidence))
    wording = [] if signed.checked or found.mismatches else [checks.unsigned_note(record)]
    return found._replace(checked=[*signed.checked, *found.checked], unchecked=[*found.unchecked, *wording])
