"""The certificate of a model that was fitted elsewhere, from its predictions."""

from ergocert.core.certificate.certify import certify
from ergocert.core.certificate.details import Details, details_of
from ergocert.core.certificate.document import Findings
from ergocert.core.certificate.subjects import ByPredictor
from ergocert.core.rows.own_model import OwnModel


def certify_own_model(model: OwnModel) -> tuple[Findings, Details]:
    predictions: ByPredictor = {"external": model.predictions}
    return certify(model.rows, predictions), details_of([model.rows], [predictions])
