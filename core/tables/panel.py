"""A panel names the series of a table that holds many, so that each row can say which one it belongs to."""

import re
import unicodedata
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd
import pyarrow as pa

from ergocert.core.arrays import Flags, Integers
from ergocert.core.errors import InputError, quote, suggest
from ergocert.core.limits import Limits, check_name
from ergocert.core.tables.grid import Grid
from ergocert.core.tables.series import split_pick
from ergocert.core.tables.text import Cells, find_name

Key = tuple[str, ...]  # a series' value in each of the columns that tell series apart

_WHOLE = re.compile(r"^(-?\d+)\.0$")
_DIGITS = re.compile(r"(\d+)")
_INVISIBLE = dict.fromkeys(map(ord, "\u200b\u200e\u200f\u2060\ufeff"))


def _spaced(text: str) -> str:
    """Write a name with single plain spaces and composed accents, since nobody can see how else it differs."""
    return " ".join((text if text.isascii() else unicodedata.normalize("NFC", text).translate(_INVISIBLE)).split())


def _plain(key: Key) -> Key:
    """Return a key without the ".0" that a whole number gains when a program stores it as a fraction."""
    return tuple([_WHOLE.sub(r"\1", text) if text.endswith(".0") else text for text in map(_spaced, key)])


@dataclass(frozen=True)
class Panel:
    """A panel lists a table's series, by their values in the columns `by`. A series' id is its position in `keys`."""

    by: list[str]
    keys: list[Key]

    def __len__(self) -> int:
        return len(self.keys)

    def __bool__(self) -> bool:
        """Count as true even with no series, since `if table.panel` asks whether a table's rows name their series."""
        return True

    @cached_property
    def _places(self) -> dict[Key, int]:
        """Map each series' key, as it is written, to its id."""
        return {key: place for place, key in enumerate(self.keys)}

    @cached_property
    def _plain_places(self) -> dict[Key, int]:
        """Map each series' key, in its plain form, to its id."""
        return {_plain(key): place for place, key in enumerate(self.keys)} | self._places

    def places(self, keys: Sequence[Key]) -> Integers:
        """Return the series id of each key, or −1 for one that this panel does not have."""
        places = self._places
        return np.array([places[key] if key in places else self._plain_place(key) for key in keys], np.int64)

    def _plain_place(self, key: Key) -> int:
        return self._plain_places.get(key, self._plain_places.get(_plain(key), -1))

    def ids_of(self, other: "Panel") -> Integers:
        """Return the id in this panel of each of the other's series, or −1 for one that it does not have."""
        return np.arange(len(self)) if other is self or other.keys == self.keys else self.places(other.keys)

    def joined(self, other: "Panel") -> "Panel":
        """Return this panel with the other's new series added at the end, so that its own keep their ids."""
        if other is self or other.keys == self.keys:
            return self
        if other.by == self.by and other.keys[: len(self)] == self.keys:
            return other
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
            is_exact = np.array([key[place] == value.strip() for key in self.keys])
            kept &= (
                is_exact
                if is_exact.any()
                else np.array([_plain(key)[place] for key in self.keys]) == _plain((value,))[0]
            )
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
    return [([part.zfill(20) for part in _DIGITS.split(text)], text) for text in key]


def _merged(found: list[Key], codes: Integers, times: Integers | None) -> list[Key]:
    """Give one spelling to the keys that differ only as 1 and 1.0 do, unless they share a time, as two series do."""
    spellings: dict[Key, set[Key]] = {}
    for key in found:
        spellings.setdefault(_plain(key), set()).add(key)
    if all(len(keys) == 1 for keys in spellings.values()):
        return found
    plain = list(map(_plain, found))
    apart: set[Key] = set()
    if times is not None:
        ids = [pd.factorize(pd.Series(keys))[0][codes] for keys in (plain, found)]
        rows = pd.DataFrame(dict(enumerate([times, *ids]))).drop_duplicates()
        apart = {plain[code] for code in np.unique(codes[rows.index[rows.duplicated([0, 1])]])}
    return [key if one in apart else min(spellings[one]) for key, one in zip(found, plain, strict=True)]


def find_panel(
    columns: dict[str, Cells] | Grid, limits: Limits | None = None, times: Integers | None = None
) -> tuple[Panel, Integers]:
    """Find the distinct series in the columns that tell them apart. Return their panel, and each row's series id.

    Names stay as they are written. Series are sorted, so that the order of the rows changes nothing.

    Raises:
        InputError: A row names no series, a name is too long, or there are too many series.
    """
    if not isinstance(grid := columns, Grid):
        arrays = {name: pa.chunked_array([pa.array(cells)]) for name, cells in grid.items()}
        grid = Grid(arrays, next(iter(grid.values())).index.to_numpy(), None)
    codes, found = None, list[Key]([()])
    for name in grid.columns:
        distinct, places = grid.distinct(name)
        if (is_empty := (distinct == "").to_numpy()[places]).any():
            row = grid.rows[is_empty.argmax()]
            raise InputError(f"Row {row} has no {quote(name)}, so it belongs to no series. Fill it in.")
        codes, pairs = pd.factorize(places if codes is None else codes * len(distinct) + places)
        if limits:
            limits.check_series(len(pairs))
        texts = distinct.iloc[pairs % len(distinct)].tolist()
        check_name(max(texts, key=len), "series")
        found = [
            (*found[pair // len(distinct)], _spaced(text)) for pair, text in zip(pairs.tolist(), texts, strict=True)
        ]
    assert codes is not None
    found = _merged(found, codes, times)
    panel = Panel(list(grid.columns), sorted(set(found), key=_natural))
    return panel, panel.places(found).take(codes, out=codes, mode="clip")
