"""This makes the file of evidence that goes with a certificate, and names it in the findings."""

from collections.abc import Sequence

from ergocert.core.certificate.records.certificate import Findings
from ergocert.core.evidence.file import EvidenceFile
from ergocert.core.evidence.listing import list_evidence
from ergocert.core.evidence.table import Evidence
from ergocert.core.intervals.calibration import Issued

INTERVAL_COLUMNS = ("interval_lower", "interval_upper")


def with_evidence(
    findings: Findings, by_target: Sequence[Evidence], issued: Issued | None
) -> tuple[Findings, EvidenceFile | None]:
    """List each target's held-out predictions in one file, and return it after the findings that hold its hash.

    A fit that holds no rows out has no such file.
    """
    if by_target[0].rows.training_count == len(by_target[0].rows):
        return findings, None
    ends = dict(zip(INTERVAL_COLUMNS, (issued.lower, issued.upper), strict=True)) if issued else {}
    row_groups, layout = list_evidence(by_target, ends)
    file, sha256 = EvidenceFile.of(row_groups)
    return findings.model_copy(update={"evidence_sha256": sha256, "evidence_layout": layout}), file
