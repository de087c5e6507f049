"""Part a large panel into shards of whole series, so that only one shard's rows need be in memory at a time.

A series' features follow from its own past alone, so most work can go shard by shard. Shards rest on counts of rows,
and never on a value. Any other table is one shard.
"""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, replace
from functools import cache
from typing import IO

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from ergocert.core.arrays import Integers, places_by_group
from ergocert.core.tables.panel import Panel
from ergocert.core.tables.table import Table, facts_of

SHARD_ROWS = 200_000  # a shard ends with the series that takes it past so many

_HEAD_ROWS = 64


def edges_of(counts: Integers) -> Integers:
    """Cut series with these counts of rows into shards. Give each shard's first series, and then the count of them."""
    filled = np.flatnonzero(counts)
    firsts = np.unique((np.cumsum(counts) - counts)[filled] // SHARD_ROWS, return_index=True)[1]
    return np.array([0, *filled[firsts[1:]], len(counts)])


def places_by_shard(edges: Integers, series_ids: Integers) -> list[Integers]:
    """List, for each shard, the places at which its series come. One that is newer than the `edges` is in the last."""
    shards = np.searchsorted(edges[1:-1], np.arange(series_ids.max(initial=0) + 1), "right")
    return places_by_group(shards.astype(np.uint16)[series_ids], len(edges) - 1)


def joined(parts: Iterable[Table]) -> Table:
    """Join the rows of some shards, which must come in order, into one table in time order."""
    first, *others = every = list(parts)
    if not others:
        return first
    order = np.argsort(times := np.concatenate([one.times for one in every]), kind="stable")
    values = {name: np.concatenate([one.values[name] for one in every])[order] for name in first.columns}
    series_ids = np.concatenate([one.series_ids for one in every])[order]
    return replace(first, times=times[order], values=values, series_places=series_ids)


@dataclass(frozen=True)
class Shards:
    """This holds a table as shards that are loaded one at a time. Each has the whole table's series ids.

    The `outline` is a table with some of the rows or all of them, which gives the clock, the columns and the series.
    """

    outline: Table
    edges: Integers  # each shard's first series, and then the count of series
    rows: int  # at most
    load: Callable[[int], Table]

    def __len__(self) -> int:
        return len(self.edges) - 1

    def __iter__(self) -> Iterator[Table]:
        """Yield each shard that has rows."""
        return filter(len, map(self.load, range(len(self))))

    @classmethod
    def single(cls, table: Table) -> "Shards":
        """Treat a table as one shard, however large it is."""
        return cls(table, np.array([0, table.series_count]), len(table.as_filed), lambda _: table)

    @classmethod
    def of(cls, table: "Table | Shards", like: Table | None = None) -> "Shards":
        """Cut a table that is in memory into shards, unless that has been done.

        They are cut by the counts of rows in `like`, if that larger table of the same series is given.
        """
        if isinstance(table, Shards):
            return table
        counted = like or table
        if table.panel is None or table.cutoffs or table.clock.kind == "events" or len(counted) <= SHARD_ROWS:
            return cls.single(table)
        if len(edges := edges_of(np.bincount(counted.series_ids, minlength=table.series_count))) == 2:
            return cls.single(table)

        @cache
        def places() -> list[Integers]:
            return places_by_shard(edges, table.series_ids)

        return cls(table, edges, len(table), lambda place: table.take(places()[place]))

    def map(self, change: Callable[[Table], Table], outline: Table | None = None) -> "Shards":
        """Change each shard as it is loaded. The change is made to the outline too, unless a new one is given."""
        if len(self) == 1:
            return Shards.single(change(self.load(0)))
        outline = change(self.outline) if outline is None else outline
        return replace(self, outline=outline, load=lambda place: change(self.load(place)))

    def on_one_clock(self) -> "Shards":
        """Give every shard the ticks of the outline, which must have a row at each of their times."""
        if len(self) == 1:
            return self
        times, firsts = np.unique(self.outline.times, return_index=True)
        ticks = self.outline.ticks[firsts]
        return self.map(lambda shard: shard.with_ticks(ticks[np.searchsorted(times, shard.times)]), self.outline)

    def alone(self, place: int) -> Table:
        """Load one shard as a table that names only its own series, whose ids then count from 0."""
        table, (first, stop) = self.load(place), self.edges[place : place + 2]
        if table.panel is None or len(self) == 1:
            return table
        return replace(
            table, panel=Panel(table.panel.by, table.panel.keys[first:stop]), series_places=table.series_ids - first
        )

    def whole(self) -> Table:
        """Load every row, as one table."""
        return self.outline if len(self.outline.as_filed) == self.rows else joined(map(self.load, range(len(self))))

    def in_batches(self, rows: int) -> Iterator[Table]:
        """Yield neighbouring shards joined into tables of at most so many rows, unless one shard has more."""
        if self.rows <= rows:
            yield self.whole()
            return
        batch = list[Table]()
        for shard in self:
            if batch and sum(map(len, batch)) + len(shard) > rows:
                yield joined(batch)
                batch = []
            batch.append(shard)
        yield joined(batch)

    def followed_by(self, added: Table) -> "Shards":
        """Merge later or corrected rows into their shards. New series get shards of their own."""
        if len(self) == 1:
            return Shards.of(self.load(0).followed_by(added))
        added, known = self.outline.take(slice(0)).followed_by(added), int(self.edges[-1])
        counts = np.bincount(added.series_ids, minlength=added.series_count)[known:]
        edges = np.append(self.edges, known + edges_of(counts)[1:]) if len(counts) else self.edges
        places = places_by_shard(edges, added.series_ids)

        def load(place: int) -> Table:
            later = added.take(places[place])
            if place >= len(self):
                return later
            earlier = replace(self.load(place), panel=added.panel, columns=added.columns)
            return earlier.followed_by(later) if len(later) else earlier

        outline = replace(self.outline, panel=added.panel, columns=added.columns)
        return Shards(outline.take(slice(_HEAD_ROWS)), edges, self.rows + len(added), load)

    def to_parquet(self) -> bytes:
        """Store the table as Parquet, with one row group for each shard."""
        if len(self) == 1:
            return self.load(0).to_parquet()
        file, empty = pa.BufferOutputStream(), self.outline.take(slice(0))
        # A row group need not keep the labels that it lacks, nor their order.
        labels = {name: column.labels for name, column in empty.columns.items() if column.labels}
        schema = empty.to_arrow().schema.with_metadata(empty.metadata(shards=self.edges.tolist(), labels=labels))
        with pq.ParquetWriter(file, schema, compression="zstd") as out:
            for shard in map(self.load, range(len(self))):
                out.write_table(shard.to_arrow(), row_group_size=max(len(shard), 1))
        return bytes(file.getvalue())

    @classmethod
    def from_parquet(cls, file: IO[bytes]) -> "Shards":
        """Open a stored table. One that was not stored in shards is loaded whole, and cut."""
        stored = pq.ParquetFile(file)
        if "shards" not in (facts := facts_of(stored)):
            return cls.of(Table.from_arrow(stored.read(use_threads=False), facts))
        head = _head(stored)
        return cls(
            head,
            np.array(facts["shards"]),
            stored.metadata.num_rows,
            lambda place: head.with_rows(stored.read_row_group(place, use_threads=False)),
        )


def _head(stored: pq.ParquetFile) -> Table:
    """Load the first rows of a stored table."""
    return Table.from_arrow(pa.Table.from_batches([next(stored.iter_batches(_HEAD_ROWS))]), facts_of(stored))


def head_of_parquet(file: IO[bytes]) -> Table:
    """Load only the first rows of a stored table, with all its columns, labels and series' names."""
    return _head(pq.ParquetFile(file, buffer_size=2**16))
