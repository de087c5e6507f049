"""The heavy requests, as they run in the pool."""

import hashlib
import json
from contextlib import suppress
from pathlib import PurePath

from sqlalchemy.exc import SQLAlchemyError
from sqlalchemy.orm import Session

from ergocert.app.fits.schemas import (
    DatasetView,
    DryRun,
    FitView,
    Forecast,
    ObservationsRequest,
    Predictions,
    PredictRequest,
)
from ergocert.app.fits.work_limit import check_work
from ergocert.app.http.bodies import Upload
from ergocert.app.http.pool import Context
from ergocert.app.library.fitted import Fitted
from ergocert.app.report.page import Exhibits, render
from ergocert.core.certificate.document import Certificate, MetricFacts
from ergocert.core.certificate.fitted import check_fit
from ergocert.core.certificate.own_model import certify_external
from ergocert.core.compute import Device
from ergocert.core.dependence.assess import assess_columns
from ergocert.core.dependence.result import DependenceReport
from ergocert.core.documents import parse_json
from ergocert.core.errors import BusyError, ConflictError, InputError, NotFoundError
from ergocert.core.model import predict as predicting
from ergocert.core.model.draws import ExportOptions, Model, Predictor
from ergocert.core.monitor.arrivals import only_new, read_rows
from ergocert.core.monitor.state import Verdict, Watch, advance, verdict
from ergocert.core.rows.prepare import Problem
from ergocert.core.spec import DependenceQuestion, ExternalSpec, Spec
from ergocert.core.tables import conform
from ergocert.core.tables.options import ReadOptions
from ergocert.core.tables.read import read_table
from ergocert.core.tables.table import Table
from ergocert.core.theory.calculator import OracleAnswer, OracleQuestion, calculate
from ergocert.store import blobs, certificates, datasets, fits, quotas, records, tables
from ergocert.store import idempotency as receipts
from ergocert.store.database import lock_team
from ergocert.store.idempotency import Ticket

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


def upload(context: Context, ticket: Ticket, file: Upload, options: ReadOptions) -> DatasetView:
    data, (settings, database) = file.path.read_bytes(), context
    if options.name is None and file.filename:
        options = options.model_copy(update={"name": PurePath(file.filename).stem[:200]})
    sha256 = hashlib.sha256(data).hexdigest()
    ticket = ticket.about("dataset", sha256, options.to_dict())
    if earlier := receipts.earlier(database, ticket, tables.Dataset):
        return DatasetView.of(earlier)
    with database.read() as session:
        quotas.check_storage(session, settings, ticket.team, len(data))
    table, warnings = read_table(data, options, settings)
    dataset, parquet = datasets.describe(ticket.team, sha256, options, table, warnings), table.to_parquet()

    def create(session: Session) -> tables.Dataset:
        return datasets.create(session, settings, dataset)

    with blobs.drafted(database, dataset, {"original": data, "table": parquet}):
        return DatasetView.of(receipts.create_once(database, ticket, tables.Dataset, create))


def _checked(context: Context, team: str, spec: Spec) -> Problem:
    problem = check_fit(_named_dataset(context, team, spec.dataset)[1], spec, context.settings)[0]
    check_work(problem, context.settings)
    return problem


def dry_run(context: Context, team: str, body: bytes) -> DryRun:
    problem = _checked(context, team, Spec.parse(parse_json(body)))
    return DryRun(
        spec=problem.spec.to_dict(),
        rows=problem.rows.counts(),
        metric=MetricFacts.of(problem.metrics[0]),
        inputs=[item.describe() for item in problem.encoding.inputs],
        warnings=problem.warnings,
    )


def submit(context: Context, ticket: Ticket, body: bytes, device: Device | None) -> FitView:
    fields, (settings, database), team = parse_json(body), context, ticket.team
    ticket = ticket.about("fit", fields, device)
    if (fit := receipts.earlier(database, ticket, tables.Fit)) is None:
        problem = _checked(context, team, Spec.parse(fields))

        def create(session: Session) -> tables.Fit:
            quotas.check_queue(session, settings, team)
            quotas.check_storage(session, settings, team)
            return fits.create(session, team, problem.spec.to_dict(), problem.rows.counts(), problem.warnings, device)

        fit = receipts.create_once(database, ticket, tables.Fit, create)
    # The fit is accepted by now, so an outage here must not read as a refusal.
    with suppress(SQLAlchemyError), database.read() as session:
        return FitView.all_of(session, [fit])[0]
    return FitView.of(fit)


def draws_as_json(context: Context, team: str, fit_id: str) -> str:
    return json.dumps(_fitted(context, team, fit_id)[1].to_dict(), allow_nan=False)


def export(context: Context, team: str, fit_id: str, options: ExportOptions) -> bytes:
    fit, model = _fitted(context, team, fit_id)
    certificate, _ = _watched(context, team, fit.certificate_id)
    return Fitted(model, certificate).to_onnx(options.predictor, options.precision)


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


def certify(context: Context, ticket: Ticket, body: bytes) -> tables.Json:
    fields = parse_json(body)
    ticket = ticket.about("certificate", fields)
    if earlier := receipts.earlier(context.database, ticket, tables.Certificate):
        return earlier.document
    spec = ExternalSpec.parse(fields)
    dataset, table = _named_dataset(context, ticket.team, spec.dataset)
    findings, latest, details = certify_external(table, spec)

    def create(session: Session) -> tables.Certificate:
        quotas.check_storage(session, context.settings, ticket.team)
        certificate = certificates.create(session, dataset, None, findings, latest)
        blobs.write(session, certificate, "details", json.dumps(details).encode())
        return certificate

    return receipts.create_once(context.database, ticket, tables.Certificate, create).document


def report(context: Context, team: str, certificate_id: str) -> str:
    certificate, monitor = _watched(context, team, certificate_id)
    exhibits = Exhibits()
    # A certificate outlives its fit.
    with suppress(NotFoundError), context.database.read() as session:
        if certificate.fit:
            fit = fits.get_succeeded(session, team, certificate.fit)
            model = Model.from_safetensors(blobs.read(session, fit, "draws"))
            exhibits = Exhibits(json.loads(blobs.read(session, fit, "details")), model, fit.diagnostics)
        else:
            stored = records.get(session, tables.Certificate, team, certificate_id)
            exhibits = Exhibits(json.loads(blobs.read(session, stored, "details")))
    return render(certificate, exhibits, Watch.parse(monitor.watch))


def dependence(context: Context, team: str, body: bytes) -> DependenceReport:
    question = DependenceQuestion.parse(parse_json(body))
    return assess_columns(_named_dataset(context, team, question.dataset)[1], question, context.settings)


def oracle_bound(context: Context, body: bytes) -> OracleAnswer:
    return calculate(OracleQuestion.parse(parse_json(body)))


def _try_observing(
    context: Context, ticket: Ticket, certificate_id: str, request: ObservationsRequest
) -> Verdict | None:
    """None if another post came first."""
    team = ticket.team
    certificate, monitor = _watched(context, team, certificate_id)
    if receipts.earlier(context.database, ticket, tables.Certificate):
        return verdict(certificate, Watch.parse(_watched(context, team, certificate_id)[1].watch))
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
            lock_team(session, team)
            is_repeat = receipts.redeem(session, ticket, tables.Certificate)
            if is_repeat or not certificates.advance_monitor(session, monitor, watch.to_dict(), latest, new):
                return None
            quotas.check_storage(session, context.settings, team, adding=0)
            receipts.keep(session, ticket, certificate_id)
    warnings = []
    if not latest.clock.columns and request.first_row is None and ticket.key is None:
        warnings.append(
            "These rows have no time, so sending them again would count them again. Give `first_row` to prevent that."
        )
    return verdict(certificate, watch).model_copy(update={"warnings": warnings})


def observe(context: Context, ticket: Ticket, certificate_id: str, body: bytes) -> Verdict:
    request = ObservationsRequest.parse(fields := parse_json(body))
    ticket = ticket.about("observations", certificate_id, fields)
    _check_count(context, len(request.rows))
    for _ in range(_POST_ATTEMPTS):
        if answer := _try_observing(context, ticket, certificate_id, request):
            return answer
    raise BusyError("Other rows are being posted to this certificate. Try again shortly.")
