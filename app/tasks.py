"""The heavy requests, as they run in the pool."""

import json
from pathlib import PurePath

from ergocert.app.bodies import Upload
from ergocert.app.pool import Context
from ergocert.app.schemas import (
    DatasetView,
    DryRun,
    FitView,
    Forecast,
    ObservationsRequest,
    Predictions,
    PredictRequest,
)
from ergocert.core import predict as predicting
from ergocert.core.certificate.document import Certificate, MetricFacts
from ergocert.core.certificate.external import certify_external
from ergocert.core.certificate.fitted import check_fit
from ergocert.core.dependence.assess import assess_columns
from ergocert.core.dependence.result import DependenceReport
from ergocert.core.documents import parse_json
from ergocert.core.errors import BusyError, ConflictError, InputError, NotFoundError
from ergocert.core.model import Model, Predictor
from ergocert.core.monitor.arrivals import only_new, read_rows
from ergocert.core.monitor.watch import Verdict, Watch, advance, verdict
from ergocert.core.spec import DependenceQuestion, ExternalSpec, Spec
from ergocert.core.tables import conform
from ergocert.core.tables.options import ReadOptions
from ergocert.core.tables.read import read_table
from ergocert.core.tables.table import Table
from ergocert.store import blobs, certificates, datasets, fits, records, tables

_POST_ATTEMPTS = 5


def _named_dataset(context: Context, team: str, dataset_id: str) -> tuple[tables.Dataset, Table]:
    """One that a body names: the route exists, so it is the request that is wrong."""
    try:
        return datasets.load(context.database, team, dataset_id)
    except NotFoundError as error:
        raise InputError(f"dataset: {error}") from None


def _check_count(context: Context, rows: int) -> None:
    if rows > (limit := context.settings.max_predicted_rows):
        raise InputError(f"These are {rows:,} rows, and the limit for one request is {limit:,}. Send them in parts.")


def _fitted(context: Context, team: str, fit_id: str) -> tuple[tables.Fit, Model]:
    with context.database.read() as session:
        fit = fits.get_succeeded(session, team, fit_id)
        return fit, Model.from_safetensors(blobs.read(session, fit, "draws"))


def _watched(context: Context, team: str, certificate_id: str | None) -> tuple[Certificate, tables.Monitor]:
    with context.database.read() as session:
        stored = records.get(session, tables.Certificate, team, str(certificate_id))
        return Certificate.parse(stored.document), session.get_one(tables.Monitor, stored.id)


def upload(context: Context, team: str, file: Upload, options: ReadOptions) -> DatasetView:
    data = file.path.read_bytes()
    if options.name is None and file.filename:
        options = options.model_copy(update={"name": PurePath(file.filename).stem[:200]})
    table, warnings = read_table(data, options, context.settings)
    return DatasetView.of(datasets.create(context.database, team, data, options, table, warnings))


def submit(context: Context, team: str, body: bytes, dry_run: bool) -> FitView | DryRun:
    spec = Spec.parse(parse_json(body))
    problem, _, _ = check_fit(_named_dataset(context, team, spec.dataset)[1], spec, context.settings)
    resolved, rows = problem.spec.to_dict(), problem.rows.counts()
    if dry_run:
        inputs = [item.describe() for item in problem.encoding.inputs]
        return DryRun(
            spec=resolved, rows=rows, metric=MetricFacts.of(problem.metric), inputs=inputs, warnings=problem.warnings
        )
    with context.database.write() as session:
        fit = fits.create(session, team, resolved, rows, problem.warnings)
    return FitView.of(fit)


def draws_as_json(context: Context, team: str, fit_id: str) -> str:
    return json.dumps(_fitted(context, team, fit_id)[1].to_dict(), allow_nan=False)


def predict(context: Context, team: str, fit_id: str, body: bytes) -> str:
    fit, model = _fitted(context, team, fit_id)
    request, encoding = PredictRequest.parse(parse_json(body)), model.encoding
    certificate, _ = _watched(context, team, fit.certificate_id)
    if request.rows is not None:
        _check_count(context, len(request.rows))
        options = ReadOptions.parse(certificate.dataset.upload)
        table, places = conform.from_records(request.rows, encoding.clock, encoding.columns, options)
    else:
        _, table = _named_dataset(context, team, str(request.dataset))
        _check_count(context, len(table))
        table, places = conform.from_table(table, encoding.clock, encoding.columns)
    predictor = request.predictor or certificate.default_predictor
    entries = predicting.predict(model, predictor, table)
    answer = {"predictor": predictor, "predictions": [entries[place] for place in places]}
    return Predictions.model_validate(answer).model_dump_json()


def forecast(context: Context, team: str, fit_id: str, predictor: Predictor | None) -> Forecast:
    fit, model = _fitted(context, team, fit_id)
    certificate, monitor = _watched(context, team, fit.certificate_id)
    latest = Table.from_parquet(monitor.latest_rows)
    return Forecast.model_validate(predicting.forecast(model, predictor or certificate.default_predictor, latest))


def certify(context: Context, team: str, body: bytes) -> tables.Json:
    spec = ExternalSpec.parse(parse_json(body))
    dataset, table = _named_dataset(context, team, spec.dataset)
    findings, latest = certify_external(table, spec)
    with context.database.write() as session:
        return certificates.create(session, dataset, None, findings, latest).document


def dependence(context: Context, team: str, body: bytes) -> DependenceReport:
    question = DependenceQuestion.parse(parse_json(body))
    return assess_columns(_named_dataset(context, team, question.dataset)[1], question, context.settings)


def _try_observing(context: Context, team: str, certificate_id: str, request: ObservationsRequest) -> Verdict | None:
    """None if another post came first."""
    certificate, monitor = _watched(context, team, certificate_id)
    try:
        model = _fitted(context, team, certificate.fit)[1] if certificate.fit else None
    except NotFoundError:
        raise ConflictError(
            "This certificate's fit was deleted, so there is no model to predict new rows with."
        ) from None
    watch, latest = Watch.parse(monitor.watch), Table.from_parquet(monitor.latest_rows)
    posted = read_rows(certificate, latest, request.rows, request.first_row)
    with context.database.read() as session:
        earlier = certificates.batches_between(session, monitor, int(posted.times[0]), int(posted.times[-1]))
    if len(new := only_new(posted, latest, map(Table.from_parquet, earlier))):
        watch, latest = advance(certificate, model, watch, latest, new)
        with context.database.write() as session:
            if not certificates.advance_monitor(session, monitor, watch.to_dict(), latest, new):
                return None
    warnings = []
    if not latest.clock.columns and request.first_row is None:
        warnings.append(
            "These rows have no time, so sending them again would count them again. Give `first_row` to prevent that."
        )
    return verdict(certificate, watch).model_copy(update={"warnings": warnings})


def observe(context: Context, team: str, certificate_id: str, body: bytes) -> Verdict:
    request = ObservationsRequest.parse(parse_json(body))
    _check_count(context, len(request.rows))
    for _ in range(_POST_ATTEMPTS):
        if answer := _try_observing(context, team, certificate_id, request):
            return answer
    raise BusyError("Other rows are being posted to this certificate. Try again shortly.")
