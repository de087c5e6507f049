"""This stores a monitor's state, its rows in stretches that do not overlap, and checkpoints to count again from."""

from collections.abc import Collection, Sequence
from datetime import UTC, datetime
from itertools import pairwise
from typing import NamedTuple

import numpy as np
from sqlalchemy import ColumnElement, delete, func, select, update
from sqlalchemy.orm import Session

from ergocert.core.certificate.records.certificate import Certificate
from ergocert.core.intervals.state import IntervalState
from ergocert.core.monitor.promise_status import ENDED
from ergocert.core.monitor.state import MonitorState, Notice
from ergocert.core.monitor.status import MonitorStatus, status_of
from ergocert.core.tables.table import Table
from ergocert.store.tables import Checkpoint, Json, Monitor, Observations
from ergocert.store.webhooks import Event

STRETCH_ROWS = 1000  # a shorter one takes in the next rows
_KEPT_CHECKPOINTS = 8  # beside the first
_IN_BRIEF = {
    "target",
    "reason",
    "limit",
    "rows",
    "empirical",
    "uncapped",
    "recent",
    "over_without_cap",
    "data_through",
    "posted_at",
    "stale_at",
}
_LONG_AGO = datetime(1970, 1, 1, tzinfo=UTC)
_OF_PROMISES = {"certificate", "state", "expires_at", "renewed_by"}


def _stretch(team: str, certificate_id: str, rows: Table, last_time: int) -> Observations:
    """Make the database row that stores a stretch of a monitor's rows as Parquet."""
    parquet = rows.to_parquet()
    times = {"first_time": int(rows.times[0]), "last_time": last_time}
    return Observations(team=team, certificate_id=certificate_id, rows=parquet, size=len(parquet), **times)


def copies_of(status: MonitorStatus) -> Json:
    """Give the values of the monitor's columns that repeat a part of its status, for lists and metrics."""
    brief = status.model_dump(mode="json", include=_IN_BRIEF)
    brief["promises"] = [one.model_dump(mode="json", include=_OF_PROMISES) for one in status.promises]
    current = [one for one in status.promises if not one.renewed_by]
    lapses = [status.stale_at, *(_LONG_AGO if one.state in ENDED else one.expires_at for one in current)]
    # In UTC and to the second, so that a list can compare it as text.
    brief["lapses_at"] = min((one.astimezone(UTC).isoformat(timespec="seconds") for one in lapses if one), default=None)
    return {"standing": status.state, "alarm": status.alarm.state, "brief": brief}


def has_lapsed() -> ColumnElement[bool]:
    """Select the monitors whose latest promise has expired, or to which rows have stopped coming."""
    return func.coalesce(Monitor.brief["lapses_at"].as_string(), "9") < datetime.now(UTC).isoformat(timespec="seconds")


def _about(certificate: Certificate) -> Json:
    """Give the fields of a webhook's data that say which monitor it is about."""
    return {"certificate": certificate.id, "fit": certificate.fit, "labels": certificate.resolved_spec.labels}


def endings(certificate: Certificate, before: MonitorStatus, after: MonitorStatus) -> list[tuple[Event, Json]]:
    """Give the webhook's event and data for each promise that a post has ended, or whose result it has changed."""
    earlier = {(one.certificate, one.target): one.state for one in before.promises}
    return [
        ("promise.ended", _about(certificate) | {"promise": one.model_copy(update={"course": []}).to_dict()})
        for one in after.promises
        if one.state in ENDED and one.state != earlier[one.certificate, one.target]
    ]


def announcement(certificate: Certificate, status: MonitorStatus, said: Notice) -> tuple[Event, Json]:
    """Give the webhook's event and data for a new warning or alarm. One post may both raise an alarm and clear it."""
    data = (
        _about(certificate)
        | said.model_dump(mode="json", exclude={"withdrawn", "said_at"})
        | {"monitor_state": status.state}
    )
    return "monitor.alarm" if said.state == "raised" else "monitor.warning", data


def create(
    session: Session, team: str, certificate: Certificate, latest: Table, intervals: IntervalState | None
) -> None:
    """Start a certificate's monitor, with the latest certified rows as its first stretch, and a first checkpoint."""
    end = int(latest.past(certificate.resolved_spec.targets).times[-1])
    state, first = MonitorState(counted_through=end, intervals=intervals), _stretch(team, certificate.id, latest, end)
    shared = {"team": team, "certificate_id": certificate.id, "state": state.to_dict()}
    monitor = Monitor(latest_rows=first.rows, **shared, **copies_of(status_of(certificate, state)))
    session.add_all([first, monitor, Checkpoint(counted_through=end, **shared)])


def restate(session: Session, seen: Monitor, certificate: Certificate, state: MonitorState) -> bool:
    """Store a monitor's new state, whose rows are the same. Return False if it has changed since it was `seen`."""
    values = {"state": state.to_dict(), "version": seen.version + 1} | copies_of(status_of(certificate, state))
    unchanged = update(Monitor).filter_by(certificate_id=seen.certificate_id, version=seen.version)
    return session.scalar(unchanged.values(values).returning(Monitor.version)) is not None


def briefs_of(session: Session, certificate_ids: Collection[str]) -> dict[str, Json]:
    """Return the briefs of these certificates' monitors. The caller must check that they belong to its team."""
    found = select(Monitor.certificate_id, Monitor.brief).where(Monitor.certificate_id.in_(certificate_ids))
    return {certificate_id: brief or {} for certificate_id, brief in session.execute(found)}


def certified_rows(session: Session, certificate_id: str) -> Observations:
    """Return a monitor's first stretch, which holds the certificate's own latest rows."""
    ours = select(Observations).filter_by(certificate_id=certificate_id)
    return session.scalars(ours.order_by(Observations.last_time).limit(1)).one()


def stretches(session: Session, certified: Observations, since: int, most: int | None = None) -> Sequence[Observations]:
    """List the stretches of posted rows that may hold a row at the time `since` or later, oldest first."""
    later = Observations.last_time >= max(since, certified.last_time + 1)
    ours = select(Observations).where(Observations.certificate_id == certified.certificate_id, later)
    return session.scalars(ours.order_by(Observations.last_time).limit(most)).all()


def checkpoint_before(session: Session, certified: Observations, time: int) -> MonitorState:
    """Return the latest saved state that counted no row at `time` or later, or else the monitor's first state."""
    earlier = Checkpoint.counted_through < max(time, certified.last_time + 1)
    ours = select(Checkpoint.state).where(Checkpoint.certificate_id == certified.certificate_id, earlier)
    found = session.scalar(ours.order_by(Checkpoint.counted_through.desc()).limit(1))
    return MonitorState.read(found) if found else MonitorState(counted_through=certified.last_time)


class Change(NamedTuple):
    """This holds all that one post changes in a monitor: its state, its status and its stored rows."""

    state: MonitorState
    status: MonitorStatus
    latest: Table
    rewritten_from: int  # the stretches that end at this time or later give way to `rows`
    rows: Table
    counted_from: int  # later checkpoints no longer hold


def _pieces(rows: Table, after: int) -> list[Table]:
    """Cut rows into stretches of about `STRETCH_ROWS`, so that no time is in two and each ends later than `after`."""
    found = np.unique(np.searchsorted(rows.times, rows.times[STRETCH_ROWS::STRETCH_ROWS], side="right"))
    cuts = [0, *(cut for cut in found.tolist() if cut < len(rows) and rows.times[cut - 1] > after), len(rows)]
    return [rows.take(slice(*ends)) for ends in pairwise(cuts) if ends[0] < ends[1]]


def least_missed(times: list[int]) -> int:
    """Pick the checkpoint to drop: neither the first nor the last, and the one that leaves the least gap for its age.

    So they thin out with age, and counting again goes back only a few times as far as the row that changed.
    """
    gaps = zip(times, times[1:], times[2:], strict=False)
    return min(gaps, key=lambda near: (near[2] - near[0]) / (times[-1] - near[1]))[1]


def _keep_checkpoint(session: Session, seen: Monitor, change: Change, spacing: int) -> None:
    """Drop the checkpoints that a change outdates, and save a new one if the last is `spacing` or more behind."""
    ours = Checkpoint.certificate_id == seen.certificate_id
    session.execute(delete(Checkpoint).where(ours, Checkpoint.counted_through > change.counted_from))
    times = list(session.scalars(select(Checkpoint.counted_through).where(ours).order_by(Checkpoint.counted_through)))
    if (through := change.state.counted_through) is not None and through >= max(
        times, default=change.counted_from
    ) + spacing:
        if len(times) > _KEPT_CHECKPOINTS:
            session.execute(
                delete(Checkpoint).where(ours, Checkpoint.counted_through == least_missed([*times, through]))
            )
        session.add(
            Checkpoint(
                team=seen.team,
                certificate_id=seen.certificate_id,
                counted_through=through,
                state=change.state.to_dict(),
            )
        )


def commit(session: Session, seen: Monitor, certified: Observations, change: Change, checkpoint_spacing: int) -> bool:
    """Store a change to a monitor. Return False, with nothing written, if another post came first.

    `seen` is the monitor's row as it was read, and `certified` is its first stretch. `checkpoint_spacing` is the least
    time between checkpoints, in the table's own units.
    """
    unchanged = (Monitor.certificate_id == seen.certificate_id, Monitor.version == seen.version)
    values = {"state": change.state.to_dict(), "latest_rows": change.latest.to_parquet(), "version": seen.version + 1}
    copies = copies_of(change.status)
    if session.scalar(update(Monitor).where(*unchanged).values(values | copies).returning(Monitor.version)) is None:
        return False
    rewritten = Observations.last_time >= max(change.rewritten_from, certified.last_time + 1)
    session.execute(delete(Observations).where(Observations.certificate_id == seen.certificate_id, rewritten))
    # One of many series may have rows that are earlier than the certificate's last.
    session.add_all(
        _stretch(seen.team, seen.certificate_id, piece, max(int(piece.times[-1]), certified.last_time + 1))
        for piece in _pieces(change.rows, certified.last_time + 1)
    )
    _keep_checkpoint(session, seen, change, checkpoint_spacing)
    return True
