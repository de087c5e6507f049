"""Predictions and forecasts, as they run in the pool."""

from ergocert.app.datasets.operations import load_named
from ergocert.app.fits.operations import load_certified
from ergocert.app.http.pool import Context
from ergocert.app.predictions.schemas import Predictions, PredictRequest
from ergocert.core.documents import parse_json
from ergocert.core.model.options import PredictorChoice
from ergocert.core.model.predict import Forecast
from ergocert.core.tables.table import Table


def predict(context: Context, team: str, fit_id: str, body: bytes) -> str:
    """As JSON, so that the event loop need not write a long answer."""
    model, _ = load_certified(context.database, team, fit_id)
    request = PredictRequest.parse(parse_json(body))
    rows = request.rows or load_named(context.database, team, str(request.dataset))[1]
    context.settings.check_sent_rows(len(rows))
    return Predictions(predictor=model.predictor(request), predictions=model.predict(rows, request)).model_dump_json()


def forecast(context: Context, team: str, fit_id: str, choice: PredictorChoice) -> Forecast:
    model, monitor = load_certified(context.database, team, fit_id)
    return model.forecast(Table.from_parquet(monitor.latest_rows), choice)
