"""This stores a monitor's state, and checkpoints to count again from. Its rows are in `observations`."""

from collections.abc import Collection, Sequence
from datetime import UTC, datetime
from typing import NamedTuple, Self

import numpy as np
from sqlalchemy import ColumnElement, delete, func, select, update
from sqlalchemy.orm import Session

from ergocert.core.certificate.records.certificate import Certificate
from ergocert.core.intervals.state import IntervalState
from ergocert.core.monitor.promise_status import ENDED
from ergocert.core.monitor.state import MonitorState, Notice
from ergocert.core.monitor.status import MonitorStatus, status_of
from ergocert.core.tables.shards import Shards
from ergocert.core.tables.table import Table
from ergocert.store import monitor_shards, observations
from ergocert.store.tables import Checkpoint, Json, Monitor, MonitorShard
from ergocert.store.webhooks import Event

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


class Beginning(NamedTuple):
    """This holds the rows that a new monitor starts with, made ready before the transaction that stores them."""

    state: MonitorState
    latest_rows: bytes
    stretches: list[Json]  # the values of each shard's `Observations`
    shards: list[Json]  # the values of each `MonitorShard`, if there are several
    timezone: str | None

    @classmethod
    def of(
        cls, latest: Shards, targets: list[str], intervals: IntervalState | None, paths: Sequence[bytes] = ()
    ) -> Self:
        """Prepare a monitor from a certificate's latest rows, the state of any intervals, and any stored forecasts."""
        record = Table.from_parquet(intervals.record_parquet) if intervals and len(latest) > 1 else None
        stretches, shards, ends = list[Json](), list[Json](), []
        for place in range(len(latest)):
            if len(rows := latest.alone(place)):
                first, stop = latest.edges[place : place + 2].tolist()
                theirs = b"" if record is None else record.of_series(np.arange(first, stop)).to_parquet()
                stored = {"record": theirs, "paths": paths[place] if paths else b""}
                shards.append({"shard": len(shards), "first_series": first, "row_count": len(rows), **stored})
                stretches.append(observations.stretch(len(stretches), rows, 0))
                ends.append(rows.ends(targets, int(rows.times[rows.last_outcomes(targets).max(initial=0)])))
        table = latest.outline.take(slice(0)).followed_by(*ends)
        end, zone = int(table.past(targets).times[-1]), table.clock.timezone
        stretches = [one | {"last_time": end} for one in stretches]
        if len(latest) == 1:
            return cls(
                MonitorState(counted_through=end, intervals=intervals), stretches[0]["rows"], stretches, [], zone
            )
        state = MonitorState(counted_through=end, intervals=intervals and intervals.with_record(b""))
        return cls(state, table.ends(targets, end).to_parquet(), stretches, shards, zone)


def create(session: Session, team: str, certificate: Certificate, beginning: Beginning) -> None:
    """Start a certificate's monitor, with the latest certified rows as its first stretches, and a first checkpoint."""
    state, owner = beginning.state, {"team": team, "certificate_id": certificate.id}
    assert state.counted_through is not None
    copies = copies_of(status_of(certificate, state))
    monitor = Monitor(latest_rows=beginning.latest_rows, state=state.to_dict(), **owner, **copies)
    session.add_all([monitor, *(MonitorShard(**owner, **one) for one in beginning.shards)])
    observations.add(session, monitor, beginning.stretches)
    session.flush()
    _add_checkpoint(session, monitor, state, bool(beginning.shards))


def restate(
    session: Session, seen: Monitor, state: MonitorState, status: MonitorStatus, latest_rows: bytes | None = None
) -> bool:
    """Store a monitor's new state, and any new latest rows. Return False if it has changed since it was `seen`."""
    values = {"state": state.to_dict(), "version": seen.version + 1} | copies_of(status)
    values |= {"latest_rows": latest_rows} if latest_rows else {}
    unchanged = update(Monitor).filter_by(certificate_id=seen.certificate_id, version=seen.version)
    return session.scalar(unchanged.values(values).returning(Monitor.version)) is not None


def version_of(session: Session, certificate_id: str | None) -> int | None:
    """Give a monitor's version, which rises whenever its rows or its state change."""
    return session.scalar(select(Monitor.version).filter_by(certificate_id=certificate_id))


def briefs_of(session: Session, certificate_ids: Collection[str]) -> dict[str, Json]:
    """Return the briefs of these certificates' monitors. The caller must check that they belong to its team."""
    found = select(Monitor.certificate_id, Monitor.brief).where(Monitor.certificate_id.in_(certificate_ids))
    return {certificate_id: brief or {} for certificate_id, brief in session.execute(found)}


def checkpoint_before(session: Session, monitor: Monitor, end: int, time: int) -> MonitorState:
    """Return the latest saved state that counted no row at `time` or later, or else the first, which is at `end`."""
    earlier = Checkpoint.counted_through < max(time, end + 1)
    ours = select(Checkpoint.state).where(Checkpoint.certificate_id == monitor.certificate_id, earlier)
    found = session.scalar(ours.order_by(Checkpoint.counted_through.desc()).limit(1))
    return MonitorState.read(found) if found else MonitorState(counted_through=end)


def least_missed(times: list[int]) -> int:
    """Pick the checkpoint to drop: neither the first nor the last, and the one that leaves the least gap for its age.

    So they thin out with age, and counting again goes back only a few times as far as the row that changed.
    """
    gaps = zip(times, times[1:], times[2:], strict=False)
    return min(gaps, key=lambda near: (near[2] - near[0]) / (times[-1] - near[1]))[1]


def _add_checkpoint(session: Session, monitor: Monitor, state: MonitorState, has_shards: bool) -> None:
    """Save a state as a checkpoint, with the records that any shards have now."""
    assert state.counted_through is not None
    owner = {"team": monitor.team, "certificate_id": monitor.certificate_id}
    session.add(Checkpoint(**owner, counted_through=state.counted_through, state=state.to_dict()))
    if has_shards:
        monitor_shards.keep_records(session, monitor, state.counted_through)


def keep_checkpoint(
    session: Session, monitor: Monitor, state: MonitorState, counted_from: int, spacing: int, has_shards: bool
) -> None:
    """Drop the checkpoints after `counted_from`, and save the new state if the last is `spacing` or more behind.

    Both are times in the table's own units.
    """
    ours = Checkpoint.certificate_id == monitor.certificate_id
    session.execute(delete(Checkpoint).where(ours, Checkpoint.counted_through > counted_from))
    times = list(session.scalars(select(Checkpoint.counted_through).where(ours).order_by(Checkpoint.counted_through)))
    is_due = (through := state.counted_through or 0) >= max(times, default=counted_from) + spacing
    if is_due and len(times) > _KEPT_CHECKPOINTS:
        session.execute(delete(Checkpoint).where(ours, Checkpoint.counted_through == least_missed([*times, through])))
    if has_shards:
        monitor_shards.drop_old_records(session, monitor)
    if is_due:
        _add_checkpoint(session, monitor, state, has_shards)
