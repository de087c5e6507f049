"""Counting posted rows, and reading a monitor."""

from ergocert.app.fits.operations import load_certified
from ergocert.app.http.pool import Context
from ergocert.app.monitors.schemas import IntervalRequest, ObservationsRequest, OwnIntervals
from ergocert.core.certificate.document import Certificate
from ergocert.core.documents import parse_json
from ergocert.core.errors import BusyError, ConflictError, NotFoundError
from ergocert.core.model import Model
from ergocert.core.monitor import own_intervals
from ergocert.core.monitor.arrivals import only_new, read_rows
from ergocert.core.monitor.state import MonitorState, advance
from ergocert.core.monitor.status import MonitorStatus, status_of
from ergocert.core.tables.table import Table
from ergocert.store import certificates, idempotency, quotas
from ergocert.store.database import Database, lock_team
from ergocert.store.idempotency import IdempotentRequest
from ergocert.store.tables import StoredCertificate

_POST_ATTEMPTS = 5


def status(database: Database, team: str, certificate_id: str) -> MonitorStatus:
    with database.read() as session:
        certificate, monitor = certificates.load(session, team, certificate_id)
    return status_of(certificate, MonitorState.read(monitor.state))


def _model(database: Database, team: str, certificate: Certificate) -> Model | None:
    try:
        return load_certified(database, team, certificate.fit)[0].model if certificate.fit else None
    except NotFoundError:
        raise ConflictError(
            "This certificate's fit was deleted, so there is no model to predict new rows with."
        ) from None


def _try_observing(
    context: Context, request: IdempotentRequest, certificate_id: str, sent: ObservationsRequest
) -> MonitorStatus | None:
    """None if another post came first."""
    team, database = request.team, context.database
    with database.read() as session:
        certificate, monitor = certificates.load(session, team, certificate_id)
        until = certificates.counted_until(session, monitor)
    if idempotency.earlier(database, request, StoredCertificate):
        return status(database, team, certificate_id)
    model = _model(database, team, certificate)
    state, with_future = MonitorState.read(monitor.state), Table.from_parquet(monitor.latest_rows)
    targets = certificate.resolved_spec.targets
    latest = with_future.past(targets) if with_future.panel else with_future.take(with_future.times <= until)
    posted = read_rows(certificate, latest, sent.rows, sent.first_row)
    with database.read() as session:
        earlier = certificates.batches_between(session, monitor, int(posted.times[0]), int(posted.times[-1]))
    if len(new := only_new(posted, latest, map(Table.from_parquet, earlier))):
        state, latest = advance(certificate, model, state, latest, new)
        latest = latest.with_later(
            with_future if latest.panel else with_future.take(with_future.times > new.times[-1]), targets
        )
        with database.write() as session:
            lock_team(session, team)
            is_repeat = idempotency.find_created(session, request, StoredCertificate)
            if is_repeat or not certificates.advance_monitor(session, monitor, state, latest, new):
                return None
            quotas.check_storage(session, context.settings, team, adding=0)
            idempotency.keep(session, request, certificate_id)
    warnings = []
    if not latest.clock.columns and sent.first_row is None and request.key is None:
        warnings.append(
            "These rows have no time, so sending them again would count them again. Give `first_row` to prevent that."
        )
    return status_of(certificate, state).model_copy(update={"warnings": warnings})


def observe(context: Context, request: IdempotentRequest, certificate_id: str, body: bytes) -> MonitorStatus:
    sent = ObservationsRequest.parse(fields := parse_json(body))
    request = request.about("observations", certificate_id, fields)
    context.settings.check_sent_rows(len(sent.rows))
    for _ in range(_POST_ATTEMPTS):
        if answer := _try_observing(context, request, certificate_id, sent):
            return answer
    raise BusyError("Other rows are being posted to this certificate. Try again shortly.")


def put_intervals(context: Context, team: str, certificate_id: str, body: bytes) -> str:
    sent = IntervalRequest.parse(parse_json(body))
    context.settings.check_sent_rows(len(sent.rows))
    with context.database.read() as session:
        certificate, monitor = certificates.load(session, team, certificate_id)
    state, latest = MonitorState.read(monitor.state).intervals, Table.from_parquet(monitor.latest_rows)
    predictions = own_intervals.put_intervals(certificate, state, latest, sent.rows)
    assert certificate.interval is not None
    told = certificate.interval.model_dump(include={"level", "promise", "condition"})
    return OwnIntervals(predictions=predictions, **told).model_dump_json()
