"""This certifies a model that was fitted elsewhere. The library, the API and the worker all call it."""

from dataclasses import replace
from typing import NamedTuple

from threadpoolctl import threadpool_limits

from ergocert.core.certificate.assembly.plot_data import Details, details_of
from ergocert.core.certificate.certify import certify
from ergocert.core.certificate.evidence import with_evidence
from ergocert.core.certificate.leaderboard.joining import certify_candidates
from ergocert.core.certificate.records.certificate import Findings
from ergocert.core.evidence.file import EvidenceFile
from ergocert.core.forecasters.earlier_fit import BaselineFit
from ergocert.core.intervals.calibration import issue_intervals
from ergocert.core.intervals.state import IntervalState
from ergocert.core.preparation.own_model import prepare_candidates
from ergocert.core.spec import ExternalSpec
from ergocert.core.tables.shards import Shards
from ergocert.core.tables.table import Table


class OwnFindings(NamedTuple):
    """This holds the findings for a user's own model, with all that its report and its monitor need later."""

    findings: Findings
    details: Details
    intervals: IntervalState | None
    latest_rows: Table
    latest: Shards  # the same rows, cut as the whole table is
    evidence: EvidenceFile | None


def certify_own_model(table: Table, spec: ExternalSpec, baseline_fit: BaselineFit | None = None) -> OwnFindings:
    """Certify the predictions that a spec names in a table. `baseline_fit` is the fit that it compares with, if any.

    Raises:
        InputError: The spec does not go with the table, or the table has too few rows.
    """
    # Threads reorder sums, and every caller must get the same numbers.
    with threadpool_limits(1):
        candidates, issued = prepare_candidates(table, spec, baseline_fit), None
        if spec.candidates:
            findings, model = certify_candidates(candidates)
        else:
            model = candidates.model("")
            issued = issue_intervals(model.table, model.evidence)
            findings = certify(model.evidence, issued)
    listed = replace(model.evidence, candidates=candidates.predictions) if spec.candidates else model.evidence
    findings, file = with_evidence(findings, [listed], issued)
    details = details_of([model.evidence], issued)
    latest = Shards.of(model.latest_rows, like=table)
    return OwnFindings(findings, details, issued.state if issued else None, model.latest_rows, latest, file)
