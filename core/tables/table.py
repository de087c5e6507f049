"""This module holds a table of typed columns in time order, and stores it as Parquet."""

import json
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, reduce
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from ergocert.core.arrays import Flags, Floats, Integers
from ergocert.core.errors import InputError, quote
from ergocert.core.tables.columns import Column
from ergocert.core.tables.cutoffs import Cutoffs
from ergocert.core.tables.panel import Panel
from ergocert.core.tables.text import find_name
from ergocert.core.tables.time.clock import Clock
from ergocert.core.tables.time.events import events_between
from ergocert.core.tables.time.instants import SECOND

TABLE_FORMAT = 1

_SAMPLE = 1_000_000  # rows
_FACTS = b"PANDAS_ATTRS"  # the metadata that pandas reads as a DataFrame's `attrs`


@dataclass(frozen=True)
class Table:
    """A table holds typed columns on a clock, in time order. Rows of one time are in the order of their series' ids."""

    clock: Clock
    times: Integers  # rising
    columns: dict[str, Column]
    values: dict[str, Floats]
    panel: Panel | None = None
    series_places: Integers | None = None  # each row's series, as its position in the panel
    cutoffs: Cutoffs | None = None

    def __len__(self) -> int:
        return len(self.times)

    @property
    def series_ids(self) -> Integers:
        """Return each row's series, as its position in the panel. With only one series, they are all 0."""
        return np.broadcast_to(np.int64(0), len(self)) if self.series_places is None else self.series_places

    @property
    def series_count(self) -> int:
        return len(self.panel) if self.panel else 1

    @cached_property
    def ticks(self) -> Integers:
        """Return each row's time as a count of the clock's steps since the first row."""
        if self.panel is None:
            return self.clock.ticks(self.times)
        firsts = np.flatnonzero(np.append(True, self.times[1:] != self.times[:-1])[: len(self)])
        return np.repeat(self.clock.ticks(self.times[firsts]), np.diff(firsts, append=len(self)))

    @cached_property
    def _slots(self) -> Integers:
        """Return a rising number for each row that combines its tick and its series, by which rows are looked up."""
        return self.ticks * len(self.panel) + self.series_ids if self.panel else self.ticks

    @property
    def repeats(self) -> Flags:
        """Mark the rows that have the same time and series as the row before."""
        is_same = (self.times[1:] == self.times[:-1]) & (self.series_ids[1:] == self.series_ids[:-1])
        return np.concatenate([[False], is_same])

    def moves(self) -> Integers:
        """Count the steps from each row to the next of its series. Of a large panel, it takes some series."""
        if self.panel is None:
            return np.diff(self.ticks)
        stride = min(len(self) // _SAMPLE + 1, len(self.panel))
        rows = np.flatnonzero((np.arange(len(self.panel)) % stride == 0)[self.series_ids])
        rows = rows[np.argsort(self.series_ids[rows], kind="stable")]
        times, places = np.unique(self.times[rows], return_inverse=True)
        return np.asarray(np.diff(self.clock.ticks(times)[places])[np.diff(self.series_ids[rows]) == 0])

    def varies(self, name: str) -> bool:
        """Say whether a column changes within any series."""
        spans = pd.Series(self.values[name]).groupby(np.asarray(self.series_ids)).agg(["min", "max"])
        return bool((spans["min"] < spans["max"]).any())

    def tick_of(self, time: int) -> int:
        """Return the tick of any time on the table's clock, even one with no row, by counting from a row nearby."""
        place = min(int(np.searchsorted(self.times, time)), len(self) - 1)
        if self.clock.kind == "events":
            return int(self.ticks[place]) + events_between(int(self.times[place]), time, self.clock.step)
        steps = round(float(self.clock.steps_between(np.sort([time, self.times[place]]))[0]))
        return int(self.ticks[place]) + (steps if time > self.times[place] else -steps)

    def ticks_of(self, times: Integers) -> Integers:
        """Return the tick of each of these times, whether or not it has a row."""
        places = np.minimum(np.searchsorted(self.times, times), len(self) - 1)
        ticks, is_absent = self.ticks[places], self.times[places] != times
        absent, which = np.unique(times[is_absent], return_inverse=True)
        ticks[is_absent] = np.array([self.tick_of(time) for time in absent.tolist()], np.int64)[which]
        return ticks

    def with_ticks(self, ticks: Integers) -> "Table":
        """Return this table with the ticks that its rows have in a larger one. `take` counts from 0 again."""
        vars(table := replace(self))["ticks"] = ticks
        return table

    def places(self, ticks: Integers, series_ids: Integers | int = 0) -> Integers:
        """Find the row of each of these series at each of these ticks, or −1 where there is none."""
        wanted = ticks * len(self.panel) + series_ids if self.panel else ticks
        places = np.minimum(np.searchsorted(self._slots, wanted), len(self) - 1)
        return np.where(self._slots[places] == wanted, places, -1)

    def column(self, name: str, field: str) -> Column:
        """Find the column that a user named in `field`, or raise `InputError` if it is unknown or holds the time."""
        if name in self.clock.columns:
            raise InputError(
                f"`{field}` names {quote(name)}, which is the time column. `calendar` makes inputs of it.",
                fields=[field, "calendar"],
            )
        column = self.columns[find_name(name, self.columns, field)]
        if column.is_unbounded and field not in ("lower", "upper"):
            raise InputError(
                f"`{field}` names {quote(column.name)}, which has infinite values. Only an interval's end may have.",
                fields=[field],
            )
        return column

    def at_ticks(self, name: str, ticks: Integers, series_ids: Integers | int = 0) -> Floats:
        """Return a column's values for these series at these ticks, and NaN where there is no row."""
        places = self.places(ticks, series_ids)
        return np.where(places >= 0, self.values[name][places], np.nan)

    def as_labels(self, name: str, most: int) -> tuple[list[str], Floats] | None:
        """Return a column's labels, and each row's position among them.

        A column of numbers has its distinct values as labels, or gives None if there are more than `most`.
        """
        values, labels = self.values[name], self.columns[name].labels
        if labels:
            return labels, values
        distinct = np.unique(values[~np.isnan(values)])
        if len(distinct) > most:
            return None
        places = np.where(np.isnan(values), np.nan, np.searchsorted(distinct, values))
        return [f"{value:.12g}" for value in distinct], places

    def take(self, rows: slice | Flags | Integers, names: list[str] | None = None) -> "Table":
        """Return a table of these rows, with only the columns in `names` if that is given."""
        columns = self.columns if names is None else {name: self.columns[name] for name in names}
        values = {name: self.values[name][rows] for name in columns}
        series_ids = self.series_ids[rows] if self.panel else None
        return replace(self, times=self.times[rows], columns=columns, values=values, series_places=series_ids)

    def part(self, rows: slice | Flags | Integers) -> "Table":
        """Return a table of these rows, whose ticks stay those of this one."""
        return self.take(rows).with_ticks(self.ticks[rows])

    def only_series(self, is_kept: Flags) -> "Table":
        """Keep the rows of the series that are flagged. Their ids and ticks stay those of this table."""
        return self if is_kept.all() else self.part(is_kept[self.series_ids])

    def without_empty_series(self, kept: int) -> "Table":
        """Drop the names of the series that have no row, except for the first `kept` series."""
        if self.panel is None:
            return self
        ids = np.union1d(np.arange(kept), np.flatnonzero(np.bincount(self.series_ids)))
        panel = Panel(self.panel.by, [self.panel.keys[one] for one in ids])
        return replace(self, panel=panel, series_places=np.searchsorted(ids, self.series_ids))

    def last_outcomes(self, targets: Iterable[str]) -> Integers:
        """Find each series' last row that has a value of any of the `targets`, or −1 if it has none."""
        if (names := tuple(targets)) not in self._last_outcomes:
            known = np.flatnonzero(np.any([~np.isnan(self.values[name]) for name in names], axis=0))
            np.maximum.at(last := np.full(self.series_count, -1), self.series_ids[known], known)
            self._last_outcomes[names] = last
        return self._last_outcomes[names].copy()

    @cached_property
    def _last_outcomes(self) -> dict[tuple[str, ...], Integers]:
        """Remember what `last_outcomes` has found, since every forecast of a large panel asks for it."""
        return {}

    @cached_property
    def _by_series(self) -> tuple[Integers, Integers]:
        """List the rows series by series, and give the place in that list at which each series starts."""
        order = np.argsort(self.series_ids, kind="stable")
        return order, np.searchsorted(self.series_ids[order], np.arange(self.series_count + 1))

    def of_series(self, series_ids: Integers) -> "Table":
        """Keep only these series of a panel, in the panel's order. After the first call, the others cost nothing."""
        if self.panel is None or len(series_ids := np.unique(series_ids)) == len(self.panel):
            return self
        order, starts = self._by_series
        parts = [order[starts[one] : starts[one + 1]] for one in series_ids.tolist()]
        return self.take(np.sort(np.concatenate([order[:0], *parts]))).without_empty_series(0)

    def settled_through(self, targets: Sequence[str], horizon: int) -> int:
        """Find the last of a table of events that has an outcome, and comes before any that still awaits its own.

        An outcome is awaited until one that is `horizon` events later has come. It gives −1 if there is no such event.
        """
        is_known = np.any([~np.isnan(self.values[name]) for name in targets], axis=0)
        first = max(0, int(self.last_outcomes(targets)[0]) - horizon + 1)
        stop = first + int(np.append(is_known[first:], False).argmin())
        return int(np.flatnonzero(is_known[:stop]).max(initial=-1))

    def past(self, targets: Iterable[str]) -> "Table":
        """Drop each series' rows after its last outcome, which are the future. A table with no outcome stays whole."""
        if (last := self.last_outcomes(targets)).max() < 0:
            return self
        kept = np.arange(len(self)) <= last[self.series_ids]
        return self if kept.all() else self.take(kept if self.panel else slice(last[0] + 1))

    def are_from_last_outcome(self, targets: Iterable[str]) -> Flags:
        """Mark each series' last row with a value of any of the `targets`, and the rows after it."""
        return np.arange(len(self)) >= self.last_outcomes(targets)[self.series_ids]

    def ends(self, targets: Iterable[str], since: int) -> "Table":
        """Keep each series' last outcome, and every row from the time `since` on."""
        is_kept, last = self.times >= since, self.last_outcomes(targets)
        is_kept[last[last >= 0]] = True
        return self.take(is_kept)

    def steps_ahead(self, targets: Iterable[str]) -> Integers:
        """Count the steps from its series' last outcome to each row. In a series with no outcome, each counts as 1."""
        if not len(self):
            return self.times
        lasts = self.last_outcomes(targets)
        return np.where((lasts < 0)[self.series_ids], 1, self.ticks - self.ticks[lasts][self.series_ids])

    def latest(self, steps: int, targets: Iterable[str], names: list[str] | None = None) -> "Table":
        """Keep each series' rows from `steps` before its last outcome onwards. `names` picks the columns."""
        kept = self.ticks >= (self.ticks[self.last_outcomes(targets)] - steps)[self.series_ids]
        if self.clock.kind == "events":
            # An event is known by its place among those of its time, so they stay together.
            kept = self.times // SECOND >= self.times[kept.argmax()] // SECOND
        return replace(self.take(kept, names), cutoffs=None)

    def followed_by(self, *later: "Table") -> "Table":
        """Merge other tables' rows into this one, in time order. Where several have a row, the last one's is kept."""
        every, panel, series_ids = [self, *later], None, None
        values = {name: np.concatenate([one.values[name] for one in every]) for name in self.values}
        if len(panels := [one.panel for one in every if one.panel]) == len(every):
            panel = reduce(Panel.joined, panels)
            series_ids = np.concatenate([self.series_ids, *map(replace(self, panel=panel).ids_of, later)])
        times, columns = np.concatenate([one.times for one in every]), every[-1].columns
        both = Table(self.clock, times, {name: columns[name] for name in self.columns}, values, panel, series_ids)
        moves = np.diff(times)
        if ((moves > 0) | ((moves == 0) & (np.diff(both.series_ids) > 0))).all():
            return both
        order = np.lexsort((both.series_ids, times))
        is_last = np.append((np.diff(times[order]) != 0) | (np.diff(both.series_ids[order]) != 0), True)
        return both.take(order[is_last])

    def ids_of(self, other: "Table") -> Integers:
        """Give the id in this table of the series of each of the other's rows, or −1 for one that it does not have."""
        return self.panel.ids_of(other.panel)[other.series_ids] if self.panel and other.panel else other.series_ids

    def are_later(self, other: "Table", targets: Iterable[str]) -> Flags:
        """Mark the rows of `other` that come after every outcome that their series has in this table."""
        last = np.append(self.last_outcomes(targets), -1)
        places = last[self.ids_of(other)]
        return np.asarray((places < 0) | (other.times > self.times[places]))

    def with_later(self, future: "Table", targets: Sequence[str]) -> "Table":
        """Add the rows of `future` that come after each series' last outcome, with their `targets` left blank."""
        future = future.take(self.are_later(future, targets))
        blank = {name: np.full(len(future), np.nan) for name in targets}
        return self.followed_by(replace(future, values=future.values | blank))

    def with_cutoffs(self, distances: Integers, are_assumed: bool = False) -> "Table":
        """Turn a table with a row for each forecast, in any order, into one with a row for each series and time.

        `distances` gives each row's steps from its origin. The latest origin's row is kept, and `cutoffs` holds them
        all.
        """
        order = np.lexsort((distances, self.series_ids, self.times))
        long = self.take(order)
        every = Cutoffs(long.times, long.series_ids, distances[order], long.values, are_assumed)
        return replace(long.take(~long.repeats), cutoffs=every)

    def made_ahead(self, horizon: int) -> "Table":
        """Let each numbered fold of a back-test start `horizon` steps after its origin. Other tables are unchanged."""
        if self.cutoffs is None or not self.cutoffs.are_assumed:
            return self
        distances = self.cutoffs.distances + horizon - 1
        return replace(self, cutoffs=replace(self.cutoffs, distances=distances, are_assumed=False))

    @property
    def as_filed(self) -> "Table":
        """Return the rows as the file had them. With cutoffs that is one for each forecast, so a time may repeat."""
        if (every := self.cutoffs) is None:
            return self
        return Table(self.clock, every.times, self.columns, every.values, self.panel, every.series_ids)

    def to_arrow(self) -> pa.Table:
        """Give the columns as they are stored. They go by position, so that no user's name can clash with `time`."""
        filed = self.as_filed
        arrays = {"time": filed.times} | {str(place): filed._stored(name) for place, name in enumerate(self.columns)}
        arrays |= {"series": filed.series_ids} if self.panel else {}
        return pa.table(arrays | ({"distance": self.cutoffs.distances} if self.cutoffs else {}))

    def _stored(self, name: str) -> pa.Array:
        """Return a column as Parquet stores it: as a dictionary if it has labels, and otherwise as numbers."""
        values, labels = self.values[name], self.columns[name].labels
        if not labels:
            return pa.array(values, pa.float64(), from_pandas=True)
        places = pa.array(np.nan_to_num(values).astype(np.int32), mask=np.isnan(values))
        return pa.DictionaryArray.from_arrays(places, pa.array(labels, pa.string()))

    def metadata(self, **further: object) -> dict[bytes, str]:
        """Give the metadata of the table's Parquet file: its clock, columns and series, and any `further` facts."""
        columns = [column.model_dump(exclude={"labels"}) for column in self.columns.values()]
        facts = {"format": TABLE_FORMAT, "clock": self.clock.to_dict(), "columns": columns}
        facts |= {"panel": {"by": self.panel.by, "keys": self.panel.keys}} if self.panel else {}
        facts |= {"folds": True} if self.cutoffs and self.cutoffs.are_assumed else {}
        return {_FACTS: json.dumps(facts | further)}

    def to_parquet(self) -> bytes:
        """Store the whole table as Parquet."""
        file, stored = pa.BufferOutputStream(), self.to_arrow().replace_schema_metadata(self.metadata())
        pq.write_table(stored, file, compression="zstd")
        return bytes(file.getvalue())

    def with_rows(self, stored: pa.Table) -> "Table":
        """Make a table with this one's clock, columns and series, from rows that `to_arrow` gave."""
        values = {name: _values(stored[str(place)], one) for place, (name, one) in enumerate(self.columns.items())}
        series_ids = stored["series"].to_numpy() if self.panel else None
        return Table(self.clock, stored["time"].to_numpy(), self.columns, values, self.panel, series_ids)

    @classmethod
    def from_arrow(cls, stored: pa.Table, facts: dict[str, Any]) -> "Table":
        """Make a table from stored rows, and the facts in their file's metadata."""
        columns = {}
        for place, about in enumerate(facts["columns"]):
            is_number, name = about["type"] == "number", about["name"]
            labels = [] if is_number else facts.get("labels", {}).get(name) or _labels(stored[str(place)])
            columns[name] = Column(**about, labels=labels)
        panel = Panel(found["by"], list(map(tuple, found["keys"]))) if (found := facts.get("panel")) else None
        table = cls(Clock.parse(facts["clock"]), np.zeros(0, np.int64), columns, {}, panel).with_rows(stored)
        if "distance" in stored.column_names:
            return table.with_cutoffs(stored["distance"].to_numpy(), "folds" in facts)
        return table.take(np.argsort(table.times, kind="stable")) if "shards" in facts else table

    @classmethod
    def from_parquet(cls, data: bytes) -> "Table":
        """Load the whole of a table that was stored as Parquet, in shards or not."""
        file = pq.ParquetFile(pa.BufferReader(data))
        return cls.from_arrow(file.read(use_threads=False), facts_of(file))


def facts_of(file: pq.ParquetFile) -> dict[str, Any]:
    """Read the facts that a stored table has in its file's metadata."""
    return dict(json.loads((file.metadata.metadata or {})[_FACTS]))


def _labels(stored: pa.ChunkedArray) -> list[str]:
    """List the labels of a stored column, in their order."""
    return list(stored.combine_chunks().dictionary.to_pylist())


def _values(stored: pa.ChunkedArray, column: Column) -> Floats:
    """Read a stored column as numbers, or as each row's position among the column's labels."""
    if column.labels:
        coded = stored.combine_chunks()
        stored = pc.index_in(coded.dictionary, pa.array(column.labels, coded.dictionary.type)).take(coded.indices)
    return np.asarray(stored.to_numpy(zero_copy_only=False), float)
