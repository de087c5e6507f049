"""This loads what a stored fit's forecasts start from. Of a large panel, it reads only the shards that it needs."""

from collections.abc import Callable, Collection, Iterator
from contextlib import suppress
from dataclasses import dataclass
from typing import TypeVar

import numpy as np

from ergocert.core.arrays import Integers
from ergocert.core.errors import ConflictError
from ergocert.core.intervals.state import IntervalState
from ergocert.core.model.draws import Model
from ergocert.core.model.options import Predictor
from ergocert.core.model.path_table import paths_from_bytes
from ergocert.core.model.start import Part, Paths, Start
from ergocert.core.tables.table import Table
from ergocert.store.recording import OvertakenError, Recording
from ergocert.store.tables import MonitorShard

Result = TypeVar("Result")

_ATTEMPTS = 3


@dataclass(frozen=True, kw_only=True)
class _InShards(Start):
    """This start has each series' last outcome and future rows in its table, and their history in the database."""

    recording: Recording

    def _stored(self, shard: int, keys: list[tuple[str, ...]], predictors: Collection[Predictor]) -> Paths:
        """Load these series' stored paths, unless other predictors are wanted or other future rows were sent."""
        if not predictors or self.table is not self.recording.latest:
            return {}
        paths = paths_from_bytes(self.recording.stored(shard, MonitorShard.paths), keys)
        return paths if paths.keys() >= set(predictors) else {}

    def parts(self, model: Model, series_ids: Integers, predictors: Collection[Predictor] = ()) -> Iterator[Part]:
        recording = self.recording
        for shard, places in recording.by_shard(series_ids):
            table = self.table.of_series(series_ids[places])
            assert table.panel is not None
            if not (stored := self._stored(shard, table.panel.keys, predictors)):
                history = recording.latest_of(shard)
                assert history.panel is not None
                theirs = history.panel.ids_of(table.panel)
                table = table.take(slice(0)).followed_by(history.of_series(theirs[theirs >= 0]), table)
            intervals = self.intervals and self.intervals.with_record(recording.stored(shard, MonitorShard.record))
            recording.check_unchanged()
            yield Part(table, np.arange(len(places)), intervals, stored)


def check_counted(recording: Recording) -> None:
    """Raise `ConflictError` while a worker has yet to count a monitor's changed rows."""
    if recording.state.uncounted_through is not None:
        raise ConflictError(
            "The latest changes to the observations are not counted yet, so this would be out of date. "
            f"Wait until `counting` is false at /v1/certificates/{recording.certificate.id}/monitor."
        )


def start_of(recording: Recording, model: Model) -> Start:
    """Give what a fit's forecasts start from. Raise `ConflictError` while a worker has yet to count changed rows."""
    check_counted(recording)
    latest, intervals = recording.latest, recording.state.intervals or model.intervals
    return _InShards(latest, intervals, recording=recording) if recording.shards else Start(latest, intervals)


def intervals_of(recording: Recording, table: Table) -> IntervalState | None:
    """Give the present state of a monitor's intervals, with a record of those of the table's series that it knows."""
    if not (state := recording.state.intervals) or not recording.shards:
        return state
    latest, parts = recording.latest, list[Table]()
    # The series with the latest outcome is read too, since only rows after that one move the intervals.
    furthest = latest.last_outcomes(recording.certificate.resolved_spec.targets).argmax()
    series_ids = np.union1d(latest.ids_of(table), [furthest])
    for shard, _ in recording.by_shard(series_ids[series_ids >= 0]):
        record = Table.from_parquet(recording.stored(shard, MonitorShard.record))
        parts += filter(len, [record.take(np.isin(latest.ids_of(record), series_ids)).without_empty_series(0)])
    return state.with_record(parts[0].followed_by(*parts[1:]).to_parquet() if parts else b"")


def unless_overtaken(read: Callable[[], Result]) -> Result:
    """Call a function that reads a monitor's shards, and call it again if rows are posted meanwhile."""
    for _ in range(_ATTEMPTS - 1):
        with suppress(OvertakenError):
            return read()
    return read()
