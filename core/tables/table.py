"""A table in time order, and its stored form."""

import io
import json
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq

from ergocert.core.arrays import Flags, Floats, Integers
from ergocert.core.errors import InputError, quote
from ergocert.core.tables.columns import Column
from ergocert.core.tables.cutoffs import Cutoffs
from ergocert.core.tables.panel import Panel
from ergocert.core.tables.text import find_name
from ergocert.core.tables.time.clock import Clock

TABLE_FORMAT = 1


@dataclass(frozen=True)
class Table:
    """With many series, the rows of one time are in the order of their members."""

    clock: Clock
    times: Integers  # rising
    columns: dict[str, Column]
    values: dict[str, Floats]
    panel: Panel | None = None
    series_places: Integers | None = None  # of each row, in the panel
    cutoffs: Cutoffs | None = None

    def __len__(self) -> int:
        return len(self.times)

    @property
    def series_ids(self) -> Integers:
        return np.broadcast_to(np.int64(0), len(self)) if self.series_places is None else self.series_places

    @property
    def series_count(self) -> int:
        return len(self.panel) if self.panel else 1

    @cached_property
    def ticks(self) -> Integers:
        if self.panel is None:
            return self.clock.ticks(self.times)
        is_first = np.diff(self.times, prepend=self.times[:1] - 1) != 0
        return np.asarray(self.clock.ticks(self.times[is_first])[np.cumsum(is_first) - 1])

    @cached_property
    def _slots(self) -> Integers:
        return self.ticks * len(self.panel) + self.series_ids if self.panel else self.ticks

    def tick_of(self, time: int) -> int:
        """Of any time on its clock, counted from the nearest row."""
        place = min(int(np.searchsorted(self.times, time)), len(self) - 1)
        steps = round(float(self.clock.steps_between(np.sort([time, self.times[place]]))[0]))
        return int(self.ticks[place]) + (steps if time > self.times[place] else -steps)

    def places(self, ticks: Integers, series_ids: Integers | int = 0) -> Integers:
        """Of the rows of these series at these ticks, and −1 where there is none."""
        wanted = ticks * len(self.panel) + series_ids if self.panel else ticks
        places = np.minimum(np.searchsorted(self._slots, wanted), len(self) - 1)
        return np.where(self._slots[places] == wanted, places, -1)

    def column(self, name: str, field: str) -> Column:
        if name in self.clock.columns:
            raise InputError(f"`{field}` names {quote(name)}, which is the time column. `calendar` makes inputs of it.")
        return self.columns[find_name(name, self.columns, field)]

    def at_ticks(self, name: str, ticks: Integers, series_ids: Integers | int = 0) -> Floats:
        """A column's values at these ticks, and NaN where there is no row."""
        places = self.places(ticks, series_ids)
        return np.where(places >= 0, self.values[name][places], np.nan)

    def as_labels(self, name: str, most: int) -> tuple[list[str], Floats] | None:
        """A column's labels and each row's place among them. None for numbers with over `most` distinct values."""
        values, labels = self.values[name], self.columns[name].labels
        if labels:
            return labels, values
        distinct = np.unique(values[~np.isnan(values)])
        if len(distinct) > most:
            return None
        places = np.where(np.isnan(values), np.nan, np.searchsorted(distinct, values))
        return [f"{value:.12g}" for value in distinct], places

    def take(self, rows: slice | Flags | Integers, names: list[str] | None = None) -> "Table":
        columns = self.columns if names is None else {name: self.columns[name] for name in names}
        values = {name: self.values[name][rows] for name in columns}
        series_ids = self.series_ids[rows] if self.panel else None
        return replace(self, times=self.times[rows], columns=columns, values=values, series_places=series_ids)

    def last_outcomes(self, targets: Iterable[str]) -> Integers:
        """For each series, the place of its last row that has one, or −1."""
        known = np.flatnonzero(np.any([~np.isnan(self.values[name]) for name in targets], axis=0))
        last = np.full(self.series_count, -1)
        np.maximum.at(last, self.series_ids[known], known)
        return last

    def past(self, targets: Iterable[str]) -> "Table":
        """Without each series' last rows that have no outcome, which are the future."""
        if (last := self.last_outcomes(targets)).max() < 0:
            return self
        kept = np.arange(len(self)) <= last[self.series_ids]
        return self if kept.all() else self.take(kept if self.panel else slice(last[0] + 1))

    def latest(self, steps: int, targets: Iterable[str], names: list[str] | None = None) -> "Table":
        """Of each series, the last row with an outcome, those up to `steps` before it, and the future."""
        last = self.ticks[self.last_outcomes(targets)]
        return replace(self.take(self.ticks >= (last - steps)[self.series_ids], names), cutoffs=None)

    def followed_by(self, later: "Table") -> "Table":
        """Where both have a row of one series and time, the later one's stands."""
        values = {name: np.concatenate([earlier, later.values[name]]) for name, earlier in self.values.items()}
        times, panel, series_ids = np.concatenate([self.times, later.times]), None, None
        if self.panel and later.panel:
            panel = self.panel.joined(later.panel)
            series_ids = np.concatenate([self.series_ids, panel.places(later.panel.keys)[later.series_ids]])
        both = Table(self.clock, times, {name: later.columns[name] for name in self.columns}, values, panel, series_ids)
        if (np.diff(times) > 0).all():
            return both
        order = np.lexsort((both.series_ids, times))
        is_last = np.append((np.diff(times[order]) != 0) | (np.diff(both.series_ids[order]) != 0), True)
        return both.take(order[is_last])

    def are_later(self, other: "Table", targets: Iterable[str]) -> Flags:
        """Which of another table's rows come after their series' last outcome in this one."""
        last = np.append(self.last_outcomes(targets), -1)
        places = last[
            self.panel.places(other.panel.keys)[other.series_ids] if self.panel and other.panel else other.series_ids
        ]
        return np.asarray((places < 0) | (other.times > self.times[places]))

    def with_later(self, future: "Table", targets: Sequence[str]) -> "Table":
        """With the rows that are still to come, whose outcomes are not taken."""
        future = future.take(self.are_later(future, targets))
        blank = {name: np.full(len(future), np.nan) for name in targets}
        return self.followed_by(replace(future, values=future.values | blank))

    def with_cutoffs(self, distances: Integers) -> "Table":
        """From one that has a row for each forecast, in any order."""
        order = np.lexsort((distances, self.series_ids, self.times))
        long = self.take(order)
        is_first = np.concatenate([[True], (np.diff(long.times) != 0) | (np.diff(long.series_ids) != 0)])
        return replace(long.take(is_first), cutoffs=Cutoffs(long.times, long.series_ids, distances[order], long.values))

    @property
    def as_filed(self) -> "Table":
        """With cutoffs, a row for each forecast, so that a time may come several times."""
        if (every := self.cutoffs) is None:
            return self
        return Table(self.clock, every.times, self.columns, every.values, self.panel, every.series_ids)

    def to_parquet(self) -> bytes:
        """Columns go by position, so that no name of a user's can clash with `time`."""
        filed, file = self.as_filed, io.BytesIO()
        arrays = {"time": filed.times} | {str(place): filed._stored(name) for place, name in enumerate(self.columns)}
        columns = [column.model_dump(exclude={"labels"}) for column in self.columns.values()]
        facts = {"format": TABLE_FORMAT, "clock": self.clock.to_dict(), "columns": columns}
        if self.panel:
            arrays["series"], facts["panel"] = filed.series_ids, {"by": self.panel.by, "keys": self.panel.keys}
        if self.cutoffs:
            arrays["distance"] = self.cutoffs.distances
        # These are a frame's `attrs`, but pandas would copy them all for each column.
        table = pa.Table.from_pandas(pd.DataFrame(arrays), preserve_index=False, nthreads=1)
        metadata = table.schema.metadata | {b"PANDAS_ATTRS": json.dumps(facts)}
        pq.write_table(table.replace_schema_metadata(metadata), file, compression="zstd")
        return file.getvalue()

    def _stored(self, name: str) -> Any:
        values, labels = self.values[name], self.columns[name].labels
        return (
            pd.Categorical.from_codes(np.nan_to_num(values, nan=-1).astype(int), pd.Index(labels)) if labels else values
        )

    @classmethod
    def from_parquet(cls, data: bytes) -> "Table":
        frame = pd.read_parquet(io.BytesIO(data))
        attrs, frame.attrs = frame.attrs, {}
        columns, values = {}, {}
        for position, facts in enumerate(attrs["columns"]):
            name, stored, labels = facts["name"], frame[str(position)], []
            if facts["type"] != "number":
                labels, stored = stored.cat.categories.tolist(), stored.cat.codes.where(stored.notna())
            columns[name], values[name] = Column(**facts, labels=labels), stored.to_numpy(float)
        table = cls(Clock.parse(attrs["clock"]), frame["time"].to_numpy(), columns, values)
        if facts := attrs.get("panel"):
            panel = Panel(facts["by"], [tuple(key) for key in facts["keys"]])
            table = replace(table, panel=panel, series_places=frame["series"].to_numpy())
        return table.with_cutoffs(frame["distance"].to_numpy()) if "distance" in frame else table
