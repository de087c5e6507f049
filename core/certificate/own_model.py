"""The certificate of a model that was fitted elsewhere, from its predictions."""

from typing import NamedTuple

from ergocert.core.certificate.certify import certify
from ergocert.core.certificate.details import Details, details_of
from ergocert.core.certificate.document import Findings
from ergocert.core.certificate.subjects import ByPredictor
from ergocert.core.intervals.calibration import Issued, issue_intervals
from ergocert.core.intervals.state import IntervalState
from ergocert.core.rows.own_model import OwnModel


class OwnFindings(NamedTuple):
    findings: Findings
    details: Details
    intervals: IntervalState | None


def own_intervals(model: OwnModel) -> Issued | None:
    return issue_intervals(model.table, model.rows, "external", model.predictions) if model.rows.spec.interval else None


def certify_own_model(model: OwnModel) -> OwnFindings:
    predictions: ByPredictor = {"external": model.predictions}
    issued = own_intervals(model)
    findings = certify(model.rows, predictions, None, issued)
    return OwnFindings(findings, details_of([model.rows], [predictions], issued), issued.state if issued else None)
