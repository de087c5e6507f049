"""Lay out a back-test: the origins that are tested, and the times at which the model is fitted again.

Before each stretch of origins, called a fold, the model is fitted to the outcomes that are known by then. All of this
rests on times and counts alone, and never on a value.
"""

import math
from collections.abc import Iterable
from dataclasses import replace
from fractions import Fraction
from itertools import count
from typing import NamedTuple, Self

import numpy as np
from pydantic import Field

from ergocert.core.arrays import Integers
from ergocert.core.documents import Document
from ergocert.core.errors import InputError
from ergocert.core.origins.holdout import Holdout, last_ticks
from ergocert.core.origins.paths import FAR, Origins
from ergocert.core.origins.points import Points

LEAST_ORIGINS = 6  # that a claim about the next period needs
_DEFAULT_SHARES = [percent / 100 for percent in range(50, 67)]
# Unless the spec gives `every`, origins are spread out until they make about this many predictions. Neighbouring paths
# overlap, so the ones in between would add time and hardly any evidence.
_USUAL_PREDICTIONS, _LEAST_SPREAD_ORIGINS = 500_000, 12
_MOST_PREDICTIONS = 25_000_000


class BacktestSpec(Document):
    """This says how a fit is back-tested: on what share of the time span, and in how many folds."""

    folds: int = Field(default=3, ge=1, le=20, strict=True, description="The model is fitted again before each.")
    share: float | None = Field(
        default=None,
        gt=0,
        le=0.9,
        description="The last part of the time span. By default a half, or on few rows up to two thirds.",
    )


class Tally(NamedTuple):
    """A tally counts the known outcomes at each time. That is all that the origins of a back-test depend on."""

    points: Points  # one for each kind of outcome, in time order
    lasts: Integers  # the tick at which those outcomes' series end, or a later one if that is over a path away
    counts: Integers
    median_length: int  # of the series that have outcomes

    @classmethod
    def of(cls, shards: Iterable[Points], steps: int) -> Self | None:
        """Count the outcomes of a table, given as the known points of each shard. With none, give None."""

        def summed(points: Points, lasts: Integers, counts: Integers | None) -> tuple[Points, Integers, Integers]:
            kinds = points.ticks * (steps + 1) + lasts - points.ticks
            _, firsts, places = np.unique(kinds, return_index=True, return_inverse=True)
            return points.take(firsts), lasts[firsts], np.bincount(places, counts).astype(np.int64)

        parts, lengths = [], []
        for known in filter(len, shards):
            parts.append(summed(replace(known, values={}), np.minimum(last_ticks(known), known.ticks + steps), None))
            lengths.append((by_series := np.bincount(known.series_ids))[by_series > 0])
        if not parts:
            return None
        points, lasts, counts = zip(*parts, strict=True)
        whole = summed(Points.joined(points), np.concatenate(lasts), np.concatenate(counts))
        return cls(*whole, int(np.median(np.concatenate(lengths))))


class BacktestOrigins(NamedTuple):
    """These are the origins of a back-test, which lie on one grid for all the folds and series."""

    tally: Tally
    cut: int  # no origin is before this tick
    steps: int
    every: int

    @classmethod
    def of(cls, tally: Tally, share: float, steps: int, every: int) -> Self:
        """Test the last `share` of the median series' rows, or at least one path."""
        ticks, tested = np.unique(tally.points.ticks), math.ceil(Fraction(str(share)) * tally.median_length)
        return cls(tally, int(min(ticks[-tested], ticks[-1] - steps + 1) - tally.points.horizon), steps, every)

    @classmethod
    def by_default(cls, tally: Tally, steps: int, every: int) -> tuple[float, Self]:
        """Choose the least default share that gives enough origins, or else the largest. Return it with the origins."""
        for share in _DEFAULT_SHARES:
            if len((tested := cls.of(tally, share, steps, every)).ticks) >= LEAST_ORIGINS:
                break
        return share, tested

    def holdout(self, known: Points, lasts: Integers | None = None) -> Holdout:
        """Hold out these origins of some series' `known` outcomes, each for the series that last to its path's end.

        A path that is cut short would keep only its easy steps. `lasts` says where each outcome's series ends.
        """
        ends, cuts = (np.broadcast_to(np.int64(one), len(known)) for one in (self.tally.points.ticks[-1], self.cut))
        return Holdout(known, ends, cuts, self.steps, False, last_ticks(known) if lasts is None else lasts)

    @property
    def _tallied(self) -> Origins:
        """Give the origins of the tally's outcomes."""
        return self.holdout(self.tally.points, self.tally.lasts).held_out(self.every)

    @property
    def ticks(self) -> Integers:
        """List the origins in order, leaving out any whose path has no outcome."""
        return self._tallied.ticks(self.tally.points)

    @property
    def predictions(self) -> int:
        """Count the predictions that are made from all the origins."""
        return self._tallied.count(self.tally.points, self.tally.counts)

    def spread_out(self, seasons: list[float]) -> Self:
        """Widen the spacing of origins that would make very many predictions, and keep them in every season's phase."""
        wanted = min(-(-self.predictions // _USUAL_PREDICTIONS), len(self.ticks) // _LEAST_SPREAD_ORIGINS)
        cycles = [round(season) for season in seasons]
        every = next(one for one in count(max(1, wanted)) if all(math.gcd(one, cycle) == 1 for cycle in cycles))
        return self._replace(every=every)

    def check_size(self) -> None:
        """Raise an InputError if the origins make more predictions than the limit."""
        if self.predictions > _MOST_PREDICTIONS:
            raise InputError(
                f"The back-test would make {self.predictions:,} predictions, and the limit is {_MOST_PREDICTIONS:,}. "
                "Raise `every`, or lower `steps` or the `share` of `backtest`.",
                fields=["every", "steps", "backtest"],
            )

    def fold_starts(self, folds: int, rival_end: int | None = None) -> list[int]:
        """Give each fold's first origin, so that the folds have about as many origins each.

        `rival_end` is the last tick that a baseline fit was trained on. The origins from there on are cut into folds of
        their own, so that the model is never the staler of the two, and can show what it gains by learning again.
        """

        def firsts(origins: Integers) -> list[int]:
            return [int(part[0]) for part in np.array_split(origins, folds) if len(part)]

        origins = self.ticks
        if rival_end is None:
            return firsts(origins)
        return [tick for tick in firsts(origins) if tick < rival_end] + firsts(origins[origins >= rival_end])

    def paths(self, known: Points, first: int = -FAR, stop: int = FAR) -> Points:
        """List the forecast points of some series' `known` outcomes, from the origins from `first` to before `stop`."""
        if not len(known):
            return known
        origins = self.holdout(known).held_out(self.every)
        between = origins._replace(first=np.maximum(origins.first, first), last=np.minimum(origins.last, stop - 1))
        return between.paths(known)
