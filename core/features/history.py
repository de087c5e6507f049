"""Summarise a series' own past, as it was known at an origin. A summary is a simple forecast in the column's units.

They are part of the row, so they cost a bound nothing. A gap is skipped, and never filled.
"""

from collections.abc import Iterator, Sequence
from functools import cached_property
from typing import Any, Literal, get_args

import numpy as np
from pydantic import Field

from ergocert.core.arrays import Floats, Integers
from ergocert.core.documents import Document, optional
from ergocert.core.features.analogues import ANALOGUE_WORDS, Analogue, analogue_reach
from ergocert.core.features.smoothing import SMOOTHING_WORDS, Smoother, Trait
from ergocert.core.origins.points import Points
from ergocert.core.tables.columns import Column
from ergocert.core.tables.table import Table
from ergocert.core.tables.time.spoken import Dates

_AT_ONCE = 65_536
_MARGIN = 2**32  # between two series' keys, so that no lag reaches from one to the other
_STEADYING = 0.25  # of the usual size, added to both sides of a ratio so that a quiet hour does not set it
_MOST_RATIO = 4.0

Plain = Literal["mean", "median", "latest", "drift", "change", "zero"]
_PLAIN = get_args(Plain)
_FITTED_WORDS = SMOOTHING_WORDS | ANALOGUE_WORDS


class Summary(Document):
    """A summary is a statistic of the last `count` known values that lie whole `period`s before an outcome."""

    statistic: Plain | Smoother | Trait | Analogue = Field(
        description="`latest` is the last known value, and `drift` carries it on at its mean slope. `change` is the "
        "mean absolute change over a period, in the last `count` steps, times the root of the periods ahead. From "
        "`blend` on, they are fitted afresh at each origin to the last `count` periods."
    )
    period: int = 1
    count: int = 1
    skip: int | None = optional(description="So many of the latest periods are passed over.")
    recent: int | None = optional(description="It is corrected by how far it missed in so many steps up to the origin.")
    by_ratio: bool | None = optional(description="That correction multiplies, where it would add.")
    half_life: int | None = optional(description="The steps ahead in which that correction halves.")

    @property
    def is_plain(self) -> bool:
        """Say whether it is a plain statistic, which a `History` works out, and not one that is fitted."""
        return self.statistic in _PLAIN

    @property
    def reach(self) -> int:
        """Count the most steps before an origin that it reads."""
        if self.statistic in ANALOGUE_WORDS:
            return analogue_reach(self.period, self.count)
        if self.statistic in ("change", "drift"):
            return self.count + self.period
        return self.period * (self.count + (self.skip or 0)) + (self.recent or 0)

    def words(self, dates: Dates) -> str:
        """Describe it in a phrase for users, such as "the mean of the last 4 values"."""
        if not self.is_plain:
            return f"{_FITTED_WORDS[self.statistic]}, from the last {dates.span(self.period * self.count)}"
        apart = f", {dates.span(self.period)} apart" * (self.period > 1)
        text = {
            "zero": "0",
            "latest": "the latest value",
            "change": f"the mean change over {dates.span(self.period)}",
            "drift": f"the latest value{apart and ' of the season'} with its trend over {dates.span(self.count)}",
        }.get(self.statistic, f"the {self.statistic} of the last {self.count:,} values{apart}")
        if self.statistic in ("mean", "median") and self.count == 1:
            text = f"the value {dates.span(self.period * (1 + (self.skip or 0)))} earlier"
        how = "scaled" if self.by_ratio else "shifted"
        text += f", {how} by its miss in the last {dates.span(self.recent)}" if self.recent else ""
        return text + (f", which halves in {dates.span(self.half_life)}" if self.half_life else "")


class _Windows:
    """This gives rolling means from running sums. Each series has its own sums, so that no other series rounds them."""

    def __init__(self, keys: Integers, values: Floats) -> None:
        known = ~np.isnan(values)
        self._keys, values = keys[known], values[known]
        # Two series' keys are always further apart than any two of one series.
        starts = np.flatnonzero(np.diff(self._keys, prepend=-2 * _MARGIN) > _MARGIN // 2)
        lengths, is_nonzero = np.diff(starts, append=len(values)), values != 0
        self._firsts = np.append(np.repeat(values[starts], lengths), 0.0)
        self._before, self._through = np.zeros((2, len(values) + 1))
        values, self._nonzero = values - self._firsts[:-1], np.zeros(len(values) + 1, np.int64)
        np.cumsum(is_nonzero, out=self._nonzero[1:])
        # Series of one length are summed together, since there may be tens of thousands of them.
        for length in (distinct := np.unique(lengths)):
            places = (starts[lengths == length, None] + np.arange(length)).ravel() if len(distinct) > 1 else slice(None)
            self._through[:-1][places] = np.cumsum(values[places].reshape(-1, length), axis=1).ravel()
        self._before[1:-1] = self._through[:-2]
        self._before[starts] = 0.0

    def mean(self, ends: Integers, width: int | Integers) -> Floats:
        """Average the known values in the `width` steps up to and including each key in `ends`. With none, give NaN."""
        first, stop = (np.searchsorted(self._keys, keys, side="right") for keys in (ends - width, ends))
        means = self._firsts[first] + (self._through[stop - 1] - self._before[first]) / np.maximum(stop - first, 1)
        return np.where(stop > first, means * (self._nonzero[stop] > self._nonzero[first]), np.nan)


class _Asked:
    """This holds some points' origins, as keys, and their distances. What several points share is worked out once."""

    def __init__(self, origins: Integers, distances: Integers) -> None:
        self._origins, self.distances = origins, distances
        self._nearest: dict[int, tuple[Integers, Integers]] = {}
        self.found: dict[tuple[int, int], Floats] = {}
        self.profiles: dict[object, Floats] = {}

    def nearest(self, period: int) -> tuple[Integers, Integers]:
        """List the distinct latest known keys that lie whole periods before an outcome, and say which is each point's.

        For a period of 1, they are the origins.
        """
        if period not in self._nearest:
            self._nearest[period] = np.unique(self._origins - -self.distances % period, return_inverse=True)
        return self._nearest[period]

    def fading(self, half_life: int) -> Floats:
        """Give the share of a correction that is left at each point's distance."""
        least = int(self.distances.min())
        return np.asarray(0.5 ** (np.arange(least - 1, self.distances.max()) / half_life))[self.distances - least]


class History:
    """A history holds one column's known values, and works out summaries of them.

    The values are sorted by a *key*, which is one integer that orders them by series and then by tick.
    """

    def __init__(self, table: Table, values: Floats) -> None:
        known = ~np.isnan(values)
        self._stride = int(table.ticks[-1]) + _MARGIN
        keys = (table.series_ids * self._stride + table.ticks)[known]
        order = np.argsort(keys, kind="stable")
        # The first is far before any series, so that every search finds something.
        self._keys, self._values = np.append(-_MARGIN, keys[order]), np.append(np.nan, values[known][order])
        self._windows: dict[object, _Windows] = {}
        steps = np.diff(self._keys)
        self._has_gaps = bool(((steps > 1) & (steps < _MARGIN // 2)).any())

    def _at(self, keys: Integers) -> Floats:
        """Look up the value at each key, or NaN where there is none."""
        places = np.searchsorted(self._keys, keys, side="right") - 1
        return np.where(self._keys[places] == keys, self._values[places], np.nan)

    def _before(self, keys: Integers, lags: list[int]) -> Iterator[Floats]:
        """Yield the values at each of these lags before the keys. Where no series has a gap, one search serves all."""
        if self._has_gaps:
            yield from (self._at(keys - lag) for lag in lags)
            return
        places = np.searchsorted(self._keys, keys, side="right") - 1
        places += keys - self._keys[places]
        for lag in lags:
            is_there = self._keys.take(at := places - lag, mode="clip") == keys - lag
            yield np.where(is_there, self._values.take(at, mode="clip"), np.nan)

    def _latest(self, keys: Integers, within: int) -> Floats:
        """Look up the last known value in the `within` steps up to each key, or NaN where there is none."""
        places = np.searchsorted(self._keys, keys, side="right") - 1
        return np.where(self._keys[places] > keys - within, self._values[places], np.nan)

    def mean_change(self, rows: Points, period: int, widths: Integers) -> Floats:
        """Average the absolute changes over one period, in the last `widths` steps up to each point's origin."""
        return self._differences(period, True).mean(rows.series_ids * self._stride + rows.origins, widths)

    def count(self, rows: Points, width: int) -> Integers:
        """Count the known values in the last `width` steps up to each point's origin."""
        ends = rows.series_ids * self._stride + rows.origins
        return np.searchsorted(self._keys, ends, "right") - np.searchsorted(self._keys, ends - width, "right")

    def length(self, rows: Points) -> Integers:
        """For each point, count the steps from its series' first value to its origin, both included."""
        starts = np.append(self._keys, 2**62)[np.searchsorted(self._keys, rows.series_ids * self._stride)]
        return np.asarray(np.maximum(rows.series_ids * self._stride + rows.origins - starts + 1, 0))

    def _profile(self, summary: Summary, nearest: Integers, found: dict[tuple[int, int], Floats]) -> Floats:
        """Work out a summary's mean or median, going back by whole periods from each key in `nearest`.

        No correction for recent misses is made. `found` caches what was looked up from these same keys.
        """
        skip, period = summary.skip or 0, summary.period
        if summary.statistic == "mean" and period == 1 and summary.count > 1:
            return self._plain.mean(nearest - skip, summary.count)
        if backs := [back for back in range(skip, skip + summary.count) if (period, back) not in found]:
            lagged = self._before(nearest, [back * period for back in backs])
            found |= {(period, back): values for back, values in zip(backs, lagged, strict=True)}
        values = np.array([found[period, back] for back in range(skip, skip + summary.count)])
        counts = (~np.isnan(values)).sum(axis=0)
        if summary.statistic == "mean":
            return np.where(counts > 0, np.nansum(values, axis=0) / np.maximum(counts, 1), np.nan)
        values.sort(axis=0)
        places = np.arange(len(nearest))
        return np.asarray((values[(counts - 1) // 2, places] + values[counts // 2, places]) / 2)

    @cached_property
    def _plain(self) -> _Windows:
        """Give the running sums of the values themselves."""
        return _Windows(self._keys, self._values)

    def _differences(self, period: int, is_absolute: bool) -> _Windows:
        """Give the running sums of the changes over one period, or with `is_absolute`, of their sizes."""
        if (period, is_absolute) not in self._windows:
            moves = self._values - self._at(self._keys - period)
            self._windows[period, is_absolute] = _Windows(self._keys, abs(moves) if is_absolute else moves)
        return self._windows[period, is_absolute]

    def _record(self, summary: Summary) -> tuple[_Windows, _Windows]:
        """Give the running sums of the outcomes, and of what this summary had forecast for each a period before."""
        key = summary.statistic, summary.period, summary.count
        if key not in self._windows:
            parts = (self._keys[part] - summary.period for part in _parts(len(self._keys)))
            said = np.concatenate([self._profile(summary, nearest, {}) for nearest in parts])
            self._windows[key] = _Windows(self._keys, np.where(np.isnan(said), np.nan, self._values))
            self._windows[key, "said"] = _Windows(self._keys, said)
        return self._windows[key], self._windows[key, "said"]

    def _corrected(self, summary: Summary, profile: Floats, asked: _Asked) -> Floats:
        """Shift or scale the forecasts in `profile` by how far the summary missed just before each origin."""
        origins, which = asked.nearest(1)
        came, said = (windows.mean(origins, summary.recent or 1) for windows in self._record(summary))
        correction = np.nan_to_num(came - said)[which]
        if summary.by_ratio:
            steadying = _STEADYING * self._plain.mean(origins, summary.period * summary.count)
            is_positive = (came >= 0) & (said >= 0) & (steadying > 0)
            ratios = np.divide(came + steadying, said + steadying, out=np.ones(len(came)), where=is_positive)
            correction = profile * (np.minimum(ratios, _MOST_RATIO) - 1)[which]
        return np.asarray(profile + (correction * asked.fading(summary.half_life) if summary.half_life else correction))

    def _one(self, summary: Summary, asked: _Asked) -> Floats:
        """Work out one summary for each of the points that are asked about."""
        period, count, (origins, which) = summary.period, summary.count, asked.nearest(1)
        if summary.statistic == "zero":
            return np.zeros(len(which))
        if summary.statistic == "latest":
            return self._latest(origins, count)[which]
        nearest, by_phase = asked.nearest(period)
        if summary.statistic in ("change", "drift"):
            periods = -(-asked.distances // period)
            moves = self._differences(period, summary.statistic == "change").mean(origins, count)
            if summary.statistic == "change":
                return np.asarray(moves[which] * np.sqrt(periods))
            return self._at(nearest)[by_phase] + periods * np.nan_to_num(moves)[which]
        if (key := (summary.statistic, period, count, summary.skip)) not in asked.profiles:
            asked.profiles[key] = self._profile(summary, nearest, asked.found)[by_phase]
        return self._corrected(summary, asked.profiles[key], asked) if summary.recent else asked.profiles[key]

    def summarise(self, summaries: Sequence[Summary], rows: Points) -> Floats:
        """Work out each summary at each point, as [points, summaries], with NaN where there is nothing to summarise."""
        matrix, distances = np.empty((len(rows), len(summaries)), order="F"), rows.distances
        origins = rows.series_ids * self._stride + rows.origins
        # Series by series, searches stay in the cache.
        order = np.argsort(rows.series_ids, kind="stable")
        for part in (order[part] for part in _parts(len(rows))):
            asked = _Asked(origins[part], distances[part])
            for place, summary in enumerate(summaries):
                matrix[:, place][part] = self._one(summary, asked)
        return matrix


def as_indicator(values: Floats, column: Column, label: str | None) -> Floats:
    """Turn a category's values into 1 where it has this label and 0 elsewhere. With no label, leave them alone."""
    return values if label is None else np.where(np.isnan(values), np.nan, values == column.labels.index(label))


class Histories:
    """This holds the history of each of one table's columns. Each is built when it is first needed, and then kept."""

    def __init__(self, table: Table) -> None:
        self.table = table
        self._built: dict[tuple[str, str | None], History] = {}
        self.cleaned: dict[str, Any] = {}  # what `own_past` has made of each target

    def of(self, column: str, label: str | None = None) -> History:
        """Give a column's history, or with a label, the history of whether the column had that label."""
        if (column, label) not in self._built:
            values = as_indicator(self.table.values[column], self.table.columns[column], label)
            self._built[column, label] = History(self.table, values)
        return self._built[column, label]


def _parts(count: int) -> Iterator[slice]:
    """Cut `count` places into slices that are small enough to work on at once."""
    return (slice(start, start + _AT_ONCE) for start in range(0, count, _AT_ONCE))
