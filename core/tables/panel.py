"""A panel names the series of a table that holds many, so that each row can say which one it belongs to."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd

from ergocert.core.arrays import Flags, Integers
from ergocert.core.errors import InputError, quote, suggest
from ergocert.core.limits import Limits, check_name
from ergocert.core.tables.series import split_pick
from ergocert.core.tables.text import Cells, distinct_cells, find_name

Key = tuple[str, ...]  # a series' value in each of the columns that tell series apart


@dataclass(frozen=True)
class Panel:
    """A panel lists a table's series, by their values in the columns `by`. A series' id is its position in `keys`."""

    by: list[str]
    keys: list[Key]

    def __len__(self) -> int:
        return len(self.keys)

    @cached_property
    def _places(self) -> dict[Key, int]:
        """Map each series' key to its id."""
        return {key: place for place, key in enumerate(self.keys)}

    def places(self, keys: Sequence[Key]) -> Integers:
        """Return the series id of each key, or −1 for one that this panel does not have."""
        return np.array([self._places.get(key, -1) for key in keys], np.int64)

    def joined(self, other: "Panel") -> "Panel":
        """Return this panel with the other's new series added at the end, so that its own keep their ids."""
        new = [key for key, place in zip(other.keys, self.places(other.keys), strict=True) if place < 0]
        return Panel(self.by, [*self.keys, *new]) if new else self

    def matching(self, picks: Sequence[str]) -> Flags:
        """Mark the series that match every pick, written as COLUMN=VALUE or as a value of the first column.

        Raises:
            InputError: No series matches, or a pick names no column of the panel.
        """
        kept = np.ones(len(self), bool)
        for name, value in (split_pick(pick if "=" in pick else f"{self.by[0]}={pick}", self.by) for pick in picks):
            place = self.by.index(find_name(name, self.by, "series"))
            kept &= np.array([key[place] == value.strip() for key in self.keys])
            if not kept.any():
                known = list(dict.fromkeys(key[place] for key in self.keys))[:1000]
                raise InputError(
                    f"No such series has {quote(value)} in {quote(name)}. {suggest(value, known)}", fields=["series"]
                )
        return kept

    def named(self, series_id: int) -> dict[str, str]:
        """Return a series' value in each of the columns that tell series apart."""
        return dict(zip(self.by, self.keys[series_id], strict=True))

    def label(self, series_id: int) -> str:
        """Return a series' name for a message, which is its values joined by commas."""
        return ", ".join(self.keys[series_id])


def _natural(key: Key) -> list[tuple[list[str], str]]:
    """Return a sort key that orders digits as numbers, so that H2 comes before H10."""
    return [([part.zfill(20) for part in re.split(r"(\d+)", text)], text) for text in key]


def find_panel(columns: dict[str, Cells], limits: Limits | None = None) -> tuple[Panel, Integers]:
    """Find the distinct series in the columns that tell them apart. Return their panel, and each row's series id.

    Series are sorted, so that the order of the rows changes nothing.

    Raises:
        InputError: A row names no series, a name is too long, or there are too many series.
    """
    codes, spellings = np.zeros(len(next(iter(columns.values()))), np.int64), []
    for name, cells in columns.items():
        distinct, places = distinct_cells(cells)
        if len(empty := distinct[distinct == ""]):
            raise InputError(f"Row {empty.index[0]} has no {quote(name)}, so it belongs to no series. Fill it in.")
        check_name(max(distinct.tolist(), key=len, default=""), "series")
        spellings.append(distinct.str.replace(r"^(-?\d+)\.0$", r"\1", regex=True).to_numpy(object)[places])
        codes = pd.factorize(codes * len(distinct) + places)[0]
    if limits:
        limits.check_series(int(codes.max()) + 1)
    firsts = np.unique(codes, return_index=True)[1]
    found = list(zip(*(texts[firsts].tolist() for texts in spellings), strict=True))
    panel = Panel(list(columns), sorted(set(found), key=_natural))
    return panel, panel.places(found)[codes]
