"""This counts a monitor again from the first of its rows that changed. The API and the workers both call it.

Only a shard whose rows changed is forecast again. Every other shard's forecasts are stored, and are only added up.
"""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from functools import cached_property
from typing import NamedTuple

import numpy as np
from sqlalchemy.orm import Session

from ergocert.core.model.draws import Model
from ergocert.core.model.path_table import paths_to_bytes
from ergocert.core.monitor.alarms import with_news
from ergocert.core.monitor.counting import advance, count, history_of
from ergocert.core.monitor.forecasted import Forecasted, forecast_posted
from ergocert.core.monitor.promise_status import ENDED
from ergocert.core.monitor.state import MonitorState
from ergocert.core.monitor.status import MonitorStatus, status_of
from ergocert.core.tables.table import Table
from ergocert.store import monitor_shards, monitors, webhooks
from ergocert.store.monitor_shards import Followed
from ergocert.store.observations import EARLIEST, LATEST, Edit
from ergocert.store.recording import Recording
from ergocert.store.tables import Json, MonitorShard, now

_CHECKPOINT_STEPS, _CHECKPOINT_ROWS = 100, 5000  # whichever come first, so that a large panel has one for each post


class ChangedShard(NamedTuple):
    """This holds what follows from one changed shard's rows: what the count needs, and what is to be stored."""

    parts: list[Forecasted]
    recent: Table  # each series' last outcome, and the rows from where the count starts
    posted: list[int]  # the time of its latest posted row, if it has any since then
    followed: Followed


class Counted(NamedTuple):
    """This holds a monitor's new state, with all else that is stored in the same transaction."""

    recording: Recording
    state: MonitorState
    status: MonitorStatus
    latest_rows: bytes
    events: list[tuple[webhooks.Event, Json]]
    shards: dict[int, Followed]
    counted_from: int  # later checkpoints no longer hold

    def store(self, session: Session) -> bool:
        """Store it all, and queue the webhooks. Return False, with nothing written, if another post came first."""
        recording, monitor = self.recording, self.recording.monitor
        if not monitors.restate(session, monitor, self.state, self.status, self.latest_rows):
            return False
        for shard, followed in self.shards.items():
            monitor_shards.save(session, monitor, shard, followed)
        steps = min(_CHECKPOINT_STEPS, -(-_CHECKPOINT_ROWS // recording.latest.series_count))
        spacing = recording.latest.clock.advance(self.counted_from, steps) - self.counted_from
        monitors.keep_checkpoint(session, monitor, self.state, self.counted_from, spacing, bool(recording.shards))
        for event in self.events:
            webhooks.emit(session, monitor.team, *event)
        return True


def changed_from(recording: Recording, edits: Mapping[int, Edit]) -> dict[int, int]:
    """Give the time of the first change that is not counted, for each shard that has one or is edited now."""
    times = {one.shard: one.changed_from for one in recording.shards if one.changed_from is not None}
    return times | {shard: min(edit.changed_from, times.get(shard, LATEST)) for shard, edit in edits.items()}


@dataclass(frozen=True)
class Recount:
    """This counts a monitor's rows, with `edits` made to them that are not stored yet.

    A worker gives `done`, which keeps each shard's forecasts in case it must start again. It also stores their paths.
    """

    recording: Recording
    edits: Mapping[int, Edit] = field(default_factory=dict)
    done: dict[tuple[int, int, int], ChangedShard] | None = None
    check: Callable[[], None] = lambda: None  # it may raise, to stop the work

    @cached_property
    def _changed_from(self) -> dict[int, int]:
        return changed_from(self.recording, self.edits)

    @property
    def _has_deletions(self) -> bool:
        return EARLIEST in self._changed_from.values()

    @cached_property
    def _is_replay(self) -> bool:
        """Say whether any change is to a time that has been counted."""
        counted = self.recording.state.counted_through
        return counted is None or min(self._changed_from.values()) <= counted

    @cached_property
    def _start(self) -> MonitorState:
        """Give the state to count on from: the present one, or else the last checkpoint before the first change."""
        recording, present = self.recording, self.recording.state
        if not self._is_replay:
            return present
        time = EARLIEST if present.counted_through is None else min(self._changed_from.values())
        with recording.database.read() as session:
            state = monitors.checkpoint_before(session, recording.monitor, recording.end, time)
        return state.model_copy(update={"posted_through": None, "renewals": present.renewals})

    @property
    def _since(self) -> int:
        """Give the time after which rows are counted."""
        return self._start.counted_through or 0

    def _posted(self, shard: int, time: int) -> Table:
        """Give a shard's posted rows from this time on, and perhaps earlier ones, as they are after any edit."""
        if (edit := self.edits.get(shard)) is None:
            return self.recording.rows_since(time, [shard])
        return self.recording.rows_since(time, [shard], edit.rewritten_from).followed_by(edit.rows)

    def _rows(self, shard: int) -> tuple[Table, Table]:
        """Give the rows of a shard that lead up to the start of the count, and the posted ones that follow those."""
        recording, latest = self.recording, self.recording.latest_of(shard)
        if not self._is_replay:
            new = self._posted(shard, time := self._changed_from[shard])
            return latest, new.take(new.times >= time).without_empty_series(0)
        certified, history = recording.certified(shard), history_of(recording.certificate, latest)
        # The time of an earlier event can only be estimated.
        is_whole = self._since == recording.end or latest.clock.kind == "events"
        time = EARLIEST if is_whole else latest.clock.advance(self._since, -history - 1)
        # A series that has ended keeps the rows that its forecast reads.
        earlier = certified.followed_by(latest.take(latest.times < time)) if time != EARLIEST else certified
        return earlier, self._posted(shard, time).without_empty_series(0)

    def _model_for(self, new: Table) -> Model | None:
        """Load the model, unless there is no row to count, so that all observations can be deleted after their fit."""
        return self.recording.model if len(new) else None

    def _forecast(self, shard: int) -> ChangedShard:
        """Forecast one of a large panel's shards, whose rows have changed."""
        recording, since, intervals = self.recording, self._since, self._start.intervals
        certificate, (latest, new) = recording.certificate, self._rows(shard)
        table, targets, model = latest.followed_by(new), certificate.resolved_spec.targets, self._model_for(new)
        with recording.database.read() as session:
            if self._is_replay:
                record = monitor_shards.record_at(session, recording.monitor, shard, since)
            else:
                record = monitor_shards.read(session, recording.monitor, shard, MonitorShard.record)
        parts, after = [], EARLIEST if since == recording.end else since
        if len(new):
            found, record = forecast_posted(
                certificate, model, intervals and intervals.with_record(record), table, since
            )
            # Until it has a later outcome, a shard adds nothing, whether or not blank rows have been posted to it.
            parts = [found] * bool(table.past(targets).times[-1] > recording.end)
        kept = [one.take(one.rows.times <= after) for one in recording.forecasts_after(after, [shard])]
        stretches = (*kept, *(one.take(one.rows.times > after) for one in parts))
        forecasts = {int(one.rows.times.max()): one.to_bytes() for one in stretches if len(one.rows)}
        latest = table.latest(history_of(certificate, table), targets)
        paths = paths_to_bytes(model, latest) if model and self.done is not None else b""
        followed = Followed(len(latest), latest.to_parquet(), record, paths, after, forecasts)
        return ChangedShard(parts, table.ends(targets, since), new.times[-1:].tolist(), followed)

    def _in_shards(self) -> tuple[MonitorState, Table, dict[int, Followed]]:
        """Count a large panel. Give its new state, the rows for the monitor's own row, and what each shard stores."""
        recording, since, done, changed = self.recording, self._since, {} if self.done is None else self.done, {}
        certificate, ends, targets = (
            recording.certificate,
            recording.latest,
            recording.certificate.resolved_spec.targets,
        )
        for shard in self._changed_from:
            self.check()
            if (key := (shard, recording.shards[shard].version, since)) not in done:
                done[key] = self._forecast(shard)
            changed[shard] = done[key]
        others = [one.shard for one in recording.shards if one.shard not in changed]
        is_kept = np.zeros(len(ends), bool)
        for shard, places in recording.by_shard(ends.series_ids):
            is_kept[places] = shard not in changed
        again = recording.rows_since(since if self._is_replay else LATEST, others)
        table = ends.take(is_kept).followed_by(
            again.take(again.times >= since), *(one.recent for one in changed.values())
        )
        if self._has_deletions:
            # A series whose rows were all deleted must not live on as a name.
            table = table.without_empty_series(len(certificate.by_target()[0].series or ()))
        parts = recording.forecasts_after(ends.clock.advance(since, -certificate.resolved_spec.furthest), others)
        parts += [part for one in changed.values() for part in one.parts]
        posted = max(
            [*again.times[-1:].tolist(), *(time for one in changed.values() for time in one.posted)], default=None
        )
        state = count(certificate, self._start, table, parts, posted)
        return (
            state,
            table.ends(targets, state.counted_through or 0),
            {shard: one.followed for shard, one in changed.items()},
        )

    def counted(self) -> Counted:
        """Count the rows, and find the alarms and the ended promises that are news. Nothing is stored."""
        recording, certificate, shards = self.recording, self.recording.certificate, dict[int, Followed]()
        if recording.shards:
            state, latest, shards = self._in_shards()
        else:
            latest, new = self._rows(0)
            state, latest = advance(certificate, self._model_for(new), self._start, latest, new)
        state, news = with_news(certificate, recording.state, state, now())
        status = status_of(certificate, state)
        events = [monitors.announcement(certificate, status, said) for said in news]
        if any(one.state in ENDED for one in status.promises):
            events += monitors.endings(certificate, status_of(certificate, recording.state), status)
        return Counted(recording, state, status, latest.to_parquet(), events, shards, self._since)
