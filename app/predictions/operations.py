"""These tasks make predictions and forecasts, in a pool process."""

import codecs
import json
from dataclasses import replace
from functools import lru_cache, partial

from ergocert.app.datasets.operations import load_named
from ergocert.app.http.pool import Context
from ergocert.app.predictions.schemas import ForecastRequest, Predictions, PredictRequest
from ergocert.core.certified import CertifiedModel
from ergocert.core.documents import parse_json
from ergocert.core.model.forecast import SERIES_IN_PAGE, ForecastQuery, path_csv, require_whole
from ergocert.core.model.start import Start
from ergocert.core.spreadsheet import columns_as_csv
from ergocert.core.tables.guards import unguarded_records
from ergocert.core.tables.later import records_in
from ergocert.store import fits, monitors
from ergocert.store.database import Database
from ergocert.store.recording import Recording
from ergocert.store.starts import check_counted, intervals_of, start_of, unless_overtaken


def predict(context: Context, team: str, fit_id: str, body: bytes) -> str:
    """Predict each row that the body holds, or of the data set that it names, and return the predictions as JSON.

    The JSON is written here so that the event loop need not write a long answer.
    """
    (model, recording), request = _loaded(context.database, team, fit_id), PredictRequest.parse(parse_json(body))
    rows = request.rows or load_named(context, team, str(request.dataset))[1]
    context.settings.check_sent_rows(len(rows))
    if recording.shards and model.model.intervals:
        check_counted(recording)
        model = model._replace(observed=intervals_of(recording, model.conform(rows)[0]))
    return Predictions(predictor=model.predictor(request), predictions=model.predict(rows, request)).model_dump_json()


def _is_json_object(body: bytes) -> bool:
    """Tell a request from a file. An empty body counts as a request, so that its refusal speaks of JSON."""
    return body.removeprefix(codecs.BOM_UTF8).lstrip()[:1] in (b"", b"{")


@lru_cache(maxsize=1)
def _at_version(database: Database, team: str, fit_id: str, version: int | None) -> tuple[CertifiedModel, Recording]:
    """Load a fit with its monitor, as they are at this version of the monitor or a later one.

    The last is kept, since reading a large panel's certificate takes longer than forecasting one of its series.
    """
    with database.read() as session:
        model, monitor = fits.load_certified(session, team, fit_id)
        return model, Recording.read(database, session, model.certificate, monitor)


def _loaded(database: Database, team: str, fit_id: str) -> tuple[CertifiedModel, Recording]:
    """Load a fit with its monitor, as they are now."""
    with database.read() as session:
        version = monitors.version_of(session, fits.get_certified(session, team, fit_id).certificate_id)
    return _at_version(database, team, fit_id, version)


def _whole_csv(model: CertifiedModel, start: Start, query: ForecastQuery, allows_holes: bool) -> str:
    """Write every series' path as CSV, from columns, since a large panel has too many steps for an entry each."""
    frame = model.path(start, query, allows_holes)
    filled = {str(name): one for name, one in frame.items() if name == "value" or one.notna().any()}
    return columns_as_csv({name: one.astype(object).where(one.notna(), None).tolist() for name, one in filled.items()})


def _forecast(context: Context, team: str, fit_id: str, query: ForecastQuery, body: bytes | None) -> str:
    model, recording = _loaded(context.database, team, fit_id)
    latest = (start := start_of(recording, model.model)).table
    if body is not None and not _is_json_object(body):
        rows = records_in(body, latest, model.certificate.dataset.read_options, context.settings, [])
        latest = model.with_future(latest, unguarded_records(rows, latest, is_from_file=True))
    elif body is not None:
        sent = ForecastRequest.parse(parse_json(body))
        context.settings.check_sent_rows(len(sent.rows))
        latest = model.with_future(latest, sent.rows) if sent.rows else latest
        query = query.with_body(sent)
    start, encoding = replace(start, table=latest), model.model.encoding
    if query.format == "json":
        query = query.model_copy(update={"limit": query.limit or SERIES_IN_PAGE})
    elif latest.panel and not encoding.is_of_classes and query.is_of_every_path:
        return _whole_csv(model, start, query, allows_holes=body is None)
    answer = model.forecast(start, query)
    answer = answer if body is None else require_whole(answer)
    return json.dumps(answer, allow_nan=False) if query.format == "json" else path_csv(answer)


def forecast(context: Context, team: str, fit_id: str, query: ForecastQuery, body: bytes | None = None) -> str:
    """Forecast past the last outcome of a fit and its observations, and return the path as JSON or CSV.

    `body` may hold future rows, as JSON or a file. If it is given, a step with no forecast raises `InputError`.
    """
    return unless_overtaken(partial(_forecast, context, team, fit_id, query, body))
