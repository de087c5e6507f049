"""These operations take, give back and delete observations, and read monitors."""

import json
from functools import partial

import numpy as np

from ergocert.app.http.bodies import Upload
from ergocert.app.http.pool import Context
from ergocert.app.http.rows import PostedRows, RowOptions
from ergocert.app.monitors.saving import save, until_saved
from ergocert.app.monitors.schemas import IntervalRequest, ObservationsQuery, OwnIntervals, TimeSpan
from ergocert.core.arrays import Flags
from ergocert.core.documents import parse_json
from ergocert.core.errors import ConflictError, InputError
from ergocert.core.monitor import own_intervals
from ergocert.core.monitor.arrivals import after_certificate, needed_columns, read_rows
from ergocert.core.monitor.state import MonitorState
from ergocert.core.monitor.status import MonitorStatus, status_of
from ergocert.core.preparation.defaults import period_of
from ergocert.core.spreadsheet import as_csv
from ergocert.core.tables.amounts import zeros_after
from ergocert.core.tables.events import numbered_after
from ergocert.core.tables.later import Sent, as_records, changes, question_gaps, require_columns, rows_near
from ergocert.core.tables.table import Table
from ergocert.core.tables.time.instants import SECOND
from ergocert.store import certificates, counting_jobs, idempotency
from ergocert.store.idempotency import IdempotentRequest
from ergocert.store.observations import EARLIEST, Edit, last_times
from ergocert.store.recording import Recording
from ergocert.store.starts import check_counted, intervals_of
from ergocert.store.tables import StoredCertificate

_STRETCHES_IN_PAGE = 12


def status(context: Context, team: str, certificate_id: str) -> MonitorStatus:
    """Return the present status of a certificate's monitor."""
    with context.database.read() as session:
        certificate, monitor = certificates.load(session, team, certificate_id)
        found = status_of(certificate, MonitorState.read(monitor.state))
        error = counting_jobs.error_of(session, monitor) if found.counting else None
    return found.model_copy(update={"counting_error": error})


def _not_certified(recording: Recording, sent: Sent, warnings: list[str]) -> Sent:
    """Drop the sent rows that are from the certificate's own period, reading only the shards that have such rows."""
    certificate, table, empty = recording.certificate, sent.table, recording.latest.take(slice(0))
    is_early = table.times <= recording.end
    if not is_early.any():
        return sent
    shards = (recording.certified(shard) for shard, _ in recording.by_shard(table.series_ids[is_early]))
    certified = empty.followed_by(*rows_near(shards, table.times[is_early], certificate.resolved_spec.targets))
    return after_certificate(certificate, certified, recording.end, sent, warnings)


def _first_affected(recording: Recording, shard: int, changed: Table) -> int:
    """Give the time from which a shard must be counted again, for these new or corrected rows.

    One of several is forecast only up to its last outcome. So a later outcome also brings in any blank rows between.
    """
    first, targets = int(changed.times[0]), recording.certificate.resolved_spec.targets
    if not recording.shards or changed.last_outcomes(targets).max() < 0:
        return first
    return min(first, recording.last_outcomes.get(shard, recording.end) + 1)


def _edits(recording: Recording, sent: Sent, replaces: bool) -> dict[int, Edit]:
    """Compare sent rows with the stored ones, and give the edit of each shard in which any is new or corrected."""
    edits, needed = {}, needed_columns(recording.certificate, recording.model, recording.latest)
    for shard, places in recording.by_shard(sent.table.series_ids):
        theirs = sent._replace(table=sent.table.take(places))
        stored = recording.rows_since(since := recording.rewritten_from(shard, int(theirs.table.times[0])), [shard])
        changed, is_new = changes(stored, theirs, replaces, "To correct it, set `replace`.")
        require_columns(theirs, is_new, needed)
        if len(changed):
            edits[shard] = Edit(since, stored.followed_by(changed), _first_affected(recording, shard, changed))
    return edits


def _try_observing(
    context: Context, request: IdempotentRequest, posted: PostedRows, recording: Recording
) -> MonitorStatus | None:
    """Try once to add posted rows to a monitor. Return its new status, or None if another post came first."""
    certificate, latest, (settings, database) = recording.certificate, recording.latest, context
    if idempotency.earlier(database, request, StoredCertificate):
        return status(context, request.team, certificate.id)
    if any(one.changed_from == EARLIEST for one in recording.shards):
        raise ConflictError(
            "Some rows were deleted, and the rest are not counted yet. Wait until `counting` is false, or if there is "
            "a `counting_error`, repeat the deletion."
        )
    options, warnings, empty = posted.options, list[str](), latest.take(slice(0))
    rows = posted.records(certificate.dataset.read_options, latest, settings, warnings)
    sent = read_rows(certificate, latest, rows, options.first_row or recording.posted_through + 1)
    if latest.clock.kind == "events":
        known = recording.rows_since(min(int(sent.table.times[0]), recording.posted_through) // SECOND * SECOND)
        sent = sent._replace(
            table=numbered_after(recording.certified(0).followed_by(known), sent.table, options.replace)
        )
    sent = _not_certified(recording, sent._replace(table=empty.followed_by(sent.table)), warnings)
    question_gaps(latest, recording.posted_through, sent.table.times, options.allow_gap, warnings)
    edits = _edits(recording, sent._replace(table=zeros_after(latest, sent.table, settings)), options.replace)
    if edits or recording.state.uncounted_through is not None:
        answer = save(context, request, recording, edits)
    else:
        # Another post may have stored these rows since the monitor was read.
        answer = status(context, request.team, certificate.id)
    if not latest.clock.columns and options.first_row is None and request.key is None:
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
    return until_saved(context, request.team, certificate_id, partial(_try_observing, context, request, posted))


def _shards_of(recording: Recording, span: TimeSpan) -> list[int]:
    """List the shards that hold the series which a span names. Raise `InputError` if it names none."""
    if span.series and recording.latest.panel is None:
        raise InputError("`series` picks among many series, and this certificate is of one.", fields=["series"])
    is_named = panel.matching(span.series) if (panel := recording.latest.panel) else np.ones(1, bool)
    return [shard for shard, _ in recording.by_shard(np.flatnonzero(is_named))]


def _picked(rows: Table, span: TimeSpan) -> Flags:
    """Flag the rows that lie within the span's times, and in the series that it names."""
    first, last = period_of(rows.clock, span.start, span.end)
    is_of_series = rows.panel.matching(span.series)[rows.series_ids] if rows.panel else True
    return np.asarray((rows.times >= first) & (rows.times <= last) & is_of_series)


def observations(context: Context, team: str, certificate_id: str, query: ObservationsQuery) -> str:
    """Write a monitor's posted rows as CSV, or as a page of JSON that never splits the rows of one time."""
    recording = Recording.load(context.database, team, certificate_id)
    shards, (since, end) = _shards_of(recording, query), period_of(recording.latest.clock, query.start, query.end)
    since, last = max(since, EARLIEST if query.cursor is None else query.cursor), recording.posted_through
    if query.format == "json":
        with context.database.read() as session:
            times = last_times(session, recording.monitor, shards, max(since, recording.end + 1), _STRETCHES_IN_PAGE)
        last = times[-1] if len(times) == _STRETCHES_IN_PAGE else last
    rows = recording.rows_since(since, shards, until=min(last, end))
    rows = rows.take(_picked(rows, query) & (rows.times >= since) & (rows.times <= last))
    if query.format == "csv":
        return as_csv(as_records(rows, in_local_time=True))
    last = int(rows.times[query.limit - 1]) if len(rows) > query.limit else last
    has_more = last < min(recording.posted_through, end)
    return json.dumps({"items": as_records(rows.take(rows.times <= last)), "next": str(last + 1) if has_more else None})


def forget(context: Context, team: str, certificate_id: str, span: TimeSpan) -> MonitorStatus:
    """Delete the observations in `span`, count the monitor again from those that remain, and return its status."""

    def without(recording: Recording) -> MonitorStatus | None:
        edits = {}
        for shard in _shards_of(recording, span):
            rows = recording.rows_since(EARLIEST, [shard])
            if (is_picked := _picked(rows, span)).any() or not recording.shards:
                edits[shard] = Edit(EARLIEST, rows.take(~is_picked), EARLIEST)
        if not edits and recording.state.uncounted_through is None:
            return status(context, team, certificate_id)
        return save(context, IdempotentRequest(team, None), recording, edits)

    return until_saved(context, team, certificate_id, without)


def put_intervals(context: Context, team: str, certificate_id: str, body: bytes) -> str:
    """Put intervals around the user's own new predictions in `body`, and return them as JSON. Nothing is stored."""
    sent = IntervalRequest.parse(parse_json(body))
    context.settings.check_sent_rows(len(sent.rows))
    recording = Recording.load(context.database, team, certificate_id)
    check_counted(recording)
    certificate, intervals_for = recording.certificate, partial(intervals_of, recording)
    predictions = own_intervals.put_intervals(certificate, intervals_for, recording.latest, sent.rows)
    assert certificate.interval is not None
    told = certificate.interval.model_dump(include={"level", "promise", "condition"})
    return OwnIntervals(predictions=predictions, **told).model_dump_json()
