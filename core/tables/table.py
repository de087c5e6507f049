"""A table in time order, and its stored form."""

import io
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from ergocert.core.arrays import Flags, Floats, Integers
from ergocert.core.errors import InputError, quote
from ergocert.core.tables.columns import Column
from ergocert.core.tables.text import find_name
from ergocert.core.tables.time.clock import Clock

TABLE_FORMAT = 1


@dataclass(frozen=True)
class Table:
    clock: Clock
    times: Integers  # rising
    columns: dict[str, Column]
    values: dict[str, Floats]

    def __len__(self) -> int:
        return len(self.times)

    @cached_property
    def ticks(self) -> Integers:
        return self.clock.ticks(self.times)

    def column(self, name: str, field: str) -> Column:
        if name in self.clock.columns:
            raise InputError(f"`{field}` names {quote(name)}, which is the time column. `calendar` makes inputs of it.")
        return self.columns[find_name(name, self.columns, field)]

    def at_ticks(self, name: str, ticks: Integers) -> Floats:
        """A column's values at these ticks, and NaN where there is no row."""
        places = np.minimum(np.searchsorted(self.ticks, ticks), len(self) - 1)
        return np.where(self.ticks[places] == ticks, self.values[name][places], np.nan)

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
        return Table(self.clock, self.times[rows], columns, {name: self.values[name][rows] for name in columns})

    def past(self, targets: Iterable[str]) -> "Table":
        """Without the last rows that have no outcome, which are the future."""
        known = np.flatnonzero(np.any([~np.isnan(self.values[name]) for name in targets], axis=0))
        return self.take(slice(known[-1] + 1)) if len(known) and known[-1] + 1 < len(self) else self

    def latest(self, steps: int, targets: Iterable[str], names: list[str] | None = None) -> "Table":
        """The last row with an outcome, those up to `steps` before it, and the future."""
        last = self.ticks[len(self.past(targets)) - 1]
        return self.take(slice(int(np.searchsorted(self.ticks, last - steps)), None), names)

    def followed_by(self, later: "Table") -> "Table":
        values = {name: np.concatenate([earlier, later.values[name]]) for name, earlier in self.values.items()}
        return Table(self.clock, np.concatenate([self.times, later.times]), self.columns, values)

    def to_parquet(self) -> bytes:
        """Columns go by position, so that no name of a user's can clash with `time`."""
        frame = pd.DataFrame({"time": self.times} | {str(i): self._stored(name) for i, name in enumerate(self.columns)})
        columns = [column.model_dump(exclude={"labels"}) for column in self.columns.values()]
        frame.attrs = {"format": TABLE_FORMAT, "clock": self.clock.to_dict(), "columns": columns}
        return frame.to_parquet(index=False, compression="zstd")

    def _stored(self, name: str) -> Any:
        values, labels = self.values[name], self.columns[name].labels
        return (
            pd.Categorical.from_codes(np.nan_to_num(values, nan=-1).astype(int), pd.Index(labels)) if labels else values
        )

    @classmethod
    def from_parquet(cls, data: bytes) -> "Table":
        frame = pd.read_parquet(io.BytesIO(data))
        columns, values = {}, {}
        for position, facts in enumerate(frame.attrs["columns"]):
            name, stored, labels = facts["name"], frame[str(position)], []
            if facts["type"] != "number":
                labels, stored = stored.cat.categories.tolist(), stored.cat.codes.where(stored.notna())
            columns[name], values[name] = Column(**facts, labels=labels), stored.to_numpy(float)
        return cls(Clock.parse(frame.attrs["clock"]), frame["time"].to_numpy(), columns, values)
