"""These tasks make predictions and forecasts, in a pool process."""

import codecs
import json
from functools import lru_cache

from ergocert.app.datasets.operations import load_named
from ergocert.app.fits.operations import load_certified
from ergocert.app.http.pool import Context
from ergocert.app.predictions.schemas import ForecastRequest, Predictions, PredictRequest
from ergocert.core.certified import CertifiedModel
from ergocert.core.documents import parse_json
from ergocert.core.model.forecast import SERIES_IN_PAGE, ForecastQuery, path_csv, require_whole
from ergocert.core.tables.guards import unguarded_records
from ergocert.core.tables.later import records_in
from ergocert.core.tables.table import Table
from ergocert.store import fits
from ergocert.store.database import Database


def predict(context: Context, team: str, fit_id: str, body: bytes) -> str:
    """Predict each row that the body holds, or of the data set that it names, and return the predictions as JSON.

    The JSON is written here so that the event loop need not write a long answer.
    """
    model, _ = load_certified(context.database, team, fit_id)
    request = PredictRequest.parse(parse_json(body))
    rows = request.rows or load_named(context.database, team, str(request.dataset))[1]
    context.settings.check_sent_rows(len(rows))
    return Predictions(predictor=model.predictor(request), predictions=model.predict(rows, request)).model_dump_json()


def _is_json_object(body: bytes) -> bool:
    """Tell a request from a file. An empty body counts as a request, so that its refusal speaks of JSON."""
    return body.removeprefix(codecs.BOM_UTF8).lstrip()[:1] in (b"", b"{")


@lru_cache(maxsize=1)
def _loaded(database: Database, team: str, fit_id: str, version: int | None) -> tuple[CertifiedModel, Table]:
    """Load a fit with the rows that it forecasts from, as they are at this version of its monitor or a later one.

    The last is kept, since reading a large panel takes far longer than forecasting one of its series.
    """
    model, monitor = load_certified(database, team, fit_id)
    return model, Table.from_parquet(monitor.latest_rows)


def forecast(context: Context, team: str, fit_id: str, query: ForecastQuery, body: bytes | None = None) -> str:
    """Forecast past the last outcome of a fit and its observations, and return the path as JSON or CSV.

    `body` may hold future rows, as JSON or a file. If it is given, a step with no forecast raises `InputError`.
    """
    with context.database.read() as session:
        version = fits.monitor_version(session, team, fit_id)
    model, latest = _loaded(context.database, team, fit_id, version)
    if body is not None and not _is_json_object(body):
        rows = records_in(body, latest, model.certificate.dataset.read_options, context.settings, [])
        latest = model.with_future(latest, unguarded_records(rows, latest, is_from_file=True))
    elif body is not None:
        sent = ForecastRequest.parse(parse_json(body))
        context.settings.check_sent_rows(len(sent.rows))
        latest = model.with_future(latest, sent.rows) if sent.rows else latest
        query = query.with_body(sent)
    if query.format == "json":
        query = query.model_copy(update={"limit": query.limit or SERIES_IN_PAGE})
    answer = model.forecast(latest, query)
    answer = answer if body is None else require_whole(answer)
    return json.dumps(answer, allow_nan=False) if query.format == "json" else path_csv(answer)
