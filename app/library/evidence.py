"""This module gives a certificate's evidence to the library's callers, as a frame or a file."""

from os import PathLike

import pandas as pd

from ergocert.core.certificate.records.certificate import Certificate
from ergocert.core.errors import InputError
from ergocert.core.evidence.file import EvidenceFile, read_evidence, sha256_of


def checked_evidence(certificate: Certificate, parquet: bytes | None) -> EvidenceFile:
    """Return a certificate's evidence from its Parquet file. Raise `InputError` if that is lacking, or is another's."""
    if certificate.evidence_sha256 is None:
        raise InputError(certificate.why_no_evidence)
    if parquet is None:
        raise InputError("This fit was saved without its evidence. Fetch that with `Client.evidence`.")
    if sha256_of(read_evidence(parquet, certificate.resolved_spec.is_of_classes)) != certificate.evidence_sha256:
        raise InputError("This evidence is not the one that the certificate is about. Take both from one fit.")
    return EvidenceFile(parquet)


class OwnCertificate(Certificate):
    """This is the certificate of your own model, which also has its evidence at hand."""

    _file: EvidenceFile

    @classmethod
    def of(cls, certificate: Certificate, file: EvidenceFile) -> "OwnCertificate":
        """Pair a certificate with the evidence that it was made from."""
        paired = cls.model_construct(certificate.model_fields_set, **dict(certificate))
        paired._file = file
        return paired

    @property
    def evidence(self) -> pd.DataFrame:
        """List every counted prediction beside its outcome, one to a row."""
        return self._file.to_frame()

    def save_evidence(self, file: str | PathLike[str]) -> None:
        """Write the evidence for `ergocert verify`: as Parquet if the name ends in .parquet, and otherwise as CSV."""
        self._file.write(file)
