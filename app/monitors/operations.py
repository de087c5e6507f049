"""These operations take, give back and delete observations, and read monitors."""

import json
from functools import partial

import numpy as np

from ergocert.app.http.bodies import Upload
from ergocert.app.http.pool import Context
from ergocert.app.http.rows import PostedRows, RowOptions
from ergocert.app.monitors.recording import EARLIEST, Recording, until_saved
from ergocert.app.monitors.schemas import IntervalRequest, ObservationsQuery, OwnIntervals, TimeSpan
from ergocert.core.arrays import Flags
from ergocert.core.documents import parse_json
from ergocert.core.errors import InputError
from ergocert.core.monitor import own_intervals
from ergocert.core.monitor.arrivals import after_certificate, needed_columns, read_rows
from ergocert.core.monitor.state import MonitorState
from ergocert.core.monitor.status import MonitorStatus, status_of
from ergocert.core.preparation.defaults import period_of
from ergocert.core.spreadsheet import as_csv
from ergocert.core.tables.amounts import zeros_after
from ergocert.core.tables.events import numbered_after
from ergocert.core.tables.later import as_records, changes, question_gaps, require_columns
from ergocert.core.tables.table import Table
from ergocert.core.tables.time.instants import SECOND
from ergocert.store import certificates, idempotency
from ergocert.store.idempotency import IdempotentRequest
from ergocert.store.tables import StoredCertificate

_STRETCHES_IN_PAGE = 12


def status(context: Context, team: str, certificate_id: str) -> MonitorStatus:
    """Return the present status of a certificate's monitor."""
    with context.database.read() as session:
        certificate, monitor = certificates.load(session, team, certificate_id)
    return status_of(certificate, MonitorState.read(monitor.state))


def _try_observing(request: IdempotentRequest, posted: PostedRows, recording: Recording) -> MonitorStatus | None:
    """Try once to add posted rows to a monitor. Return its new status, or None if another post came first."""
    certificate, certified, (settings, database) = recording.certificate, recording.certified, recording.context
    if idempotency.earlier(database, request, StoredCertificate):
        return status(recording.context, request.team, certificate.id)
    options, warnings = posted.options, list[str]()
    needed = needed_columns(certificate, recording.model, certified)
    rows = posted.records(certificate.dataset.read_options, certified, settings, warnings)
    sent = read_rows(certificate, certified, rows, options.first_row or recording.posted_through + 1)
    if certified.clock.kind == "events":
        known = recording.rows_since(min(int(sent.table.times[0]), recording.posted_through) // SECOND * SECOND)
        sent = sent._replace(table=numbered_after(certified.followed_by(known), sent.table, options.replace))
    sent = after_certificate(certificate, certified, sent, warnings)
    answer: MonitorStatus | None = status_of(certificate, recording.state)
    if len(sent.table):
        question_gaps(certified, recording.posted_through, sent.table.times, options.allow_gap, warnings)
        if any(column.absent for column in certified.columns.values()):
            sent = sent._replace(
                table=zeros_after(Table.from_parquet(recording.monitor.latest_rows), sent.table, settings)
            )
        stored = recording.rows_since(since := recording.rewritten_from(int(sent.table.times[0])))
        changed, is_new = changes(stored, sent, options.replace, "To correct it, set `replace`.")
        require_columns(sent, is_new, needed)
        if len(changed):
            answer = recording.save(request, since, stored.followed_by(changed), changed)
        else:
            # Another post may have stored these rows since the monitor was read.
            answer = status(recording.context, request.team, certificate.id)
    if not certified.clock.columns and options.first_row is None and request.key is None:
        warnings.append(
            "These rows have no time, so sending them again would count them again. Give `first_row` to prevent that."
        )
    return answer and answer.model_copy(update={"warnings": warnings})


def observe(
    context: Context, request: IdempotentRequest, certificate_id: str, body: Upload, query: RowOptions
) -> MonitorStatus:
    """Add the rows in `body` to a certificate's monitor, and return its new status.

    It raises `InputError` for bad rows, and `BusyError` if other posts keep coming first.
    """
    posted = PostedRows.of(body, query, context.settings)
    request = request.about("observations", certificate_id, posted.contents)
    return until_saved(context, request.team, certificate_id, partial(_try_observing, request, posted))


def _picked(rows: Table, span: TimeSpan) -> Flags:
    """Flag the rows that lie within the span's times, and in the series that it names."""
    first, last = period_of(rows.clock, span.start, span.end)
    if span.series and rows.panel is None:
        raise InputError("`series` picks among many series, and this certificate is of one.", fields=["series"])
    is_of_series = rows.panel.matching(span.series)[rows.series_ids] if rows.panel else True
    return np.asarray((rows.times >= first) & (rows.times <= last) & is_of_series)


def observations(context: Context, team: str, certificate_id: str, query: ObservationsQuery) -> str:
    """Write a monitor's posted rows as CSV, or as a page of JSON that never splits the rows of one time."""
    recording, is_paged = Recording.load(context, team, certificate_id), query.format == "json"
    since = max(
        period_of(recording.certified.clock, query.start, query.end)[0],
        EARLIEST if query.cursor is None else query.cursor,
    )
    rows = recording.rows_since(since, _STRETCHES_IN_PAGE if is_paged else None)
    last = int(rows.times[-1]) if len(rows) else recording.posted_through
    rows = rows.take(_picked(rows, query) & (rows.times >= since))
    if not is_paged:
        return as_csv(as_records(rows, in_local_time=True))
    last = int(rows.times[query.limit - 1]) if len(rows) > query.limit else last
    has_more = last < min(recording.posted_through, period_of(rows.clock, query.start, query.end)[1])
    return json.dumps({"items": as_records(rows.take(rows.times <= last)), "next": str(last + 1) if has_more else None})


def forget(context: Context, team: str, certificate_id: str, span: TimeSpan) -> None:
    """Delete the observations in `span`, and count the monitor again from those that remain."""

    def without(recording: Recording) -> MonitorStatus | None:
        rows = recording.rows_since(EARLIEST)
        return recording.save(IdempotentRequest(team, None), EARLIEST, rows.take(~_picked(rows, span)), None)

    until_saved(context, team, certificate_id, without)


def put_intervals(context: Context, team: str, certificate_id: str, body: bytes) -> str:
    """Put intervals around the user's own new predictions in `body`, and return them as JSON. Nothing is stored."""
    sent = IntervalRequest.parse(parse_json(body))
    context.settings.check_sent_rows(len(sent.rows))
    with context.database.read() as session:
        certificate, monitor = certificates.load(session, team, certificate_id)
    state, latest = MonitorState.read(monitor.state).intervals, Table.from_parquet(monitor.latest_rows)
    predictions = own_intervals.put_intervals(certificate, state, latest, sent.rows)
    assert certificate.interval is not None
    told = certificate.interval.model_dump(include={"level", "promise", "condition"})
    return OwnIntervals(predictions=predictions, **told).model_dump_json()
