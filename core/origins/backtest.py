"""Lay out a back-test: the origins that are tested, and the times at which the model is fitted again.

Before each stretch of origins, called a fold, the model is fitted to the outcomes that are known by then. All of this
rests on times and counts alone, and never on a value.
"""

import math
from fractions import Fraction
from itertools import count
from typing import NamedTuple, Self

import numpy as np
from pydantic import Field

from ergocert.core.arrays import Flags, Integers
from ergocert.core.documents import Document
from ergocert.core.errors import InputError
from ergocert.core.origins.holdout import Holdout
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


class BacktestOrigins(NamedTuple):
    """These are the origins of a back-test, which lie on one grid for all the folds and series."""

    holdout: Holdout  # cut at the first origin
    every: int

    @classmethod
    def of(cls, known: Points, share: float, steps: int, every: int) -> Self:
        """Test the last `share` of the median series' rows, or at least one path. `known` has each row's outcome."""
        counts, ticks = np.bincount(known.series_ids), np.unique(known.ticks)
        tested = math.ceil(Fraction(str(share)) * int(np.median(counts[counts > 0])))
        cut = min(ticks[-tested], ticks[-1] - steps + 1) - known.horizon
        return cls(Holdout.from_origin(known, int(cut), steps), every)

    @classmethod
    def by_default(cls, known: Points, steps: int, every: int) -> tuple[float, Self]:
        """Choose the least default share that gives enough origins, or else the largest. Return it with the origins."""
        for share in _DEFAULT_SHARES:
            if len((tested := cls.of(known, share, steps, every)).ticks) >= LEAST_ORIGINS:
                break
        return share, tested

    @property
    def ticks(self) -> Integers:
        """List the origins in order, leaving out any whose path has no outcome."""
        return self.holdout.held_out(self.every).ticks(self.holdout.points)

    @property
    def predictions(self) -> int:
        """Count the predictions that are made from all the origins."""
        return self.holdout.held_out(self.every).count(self.holdout.points)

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

    def of_series(self, is_kept: Flags) -> Self:
        """Keep the same origins for only the series that are flagged."""
        holdout, rows = self.holdout, is_kept[self.holdout.points.series_ids]
        ends, cuts, lasts = (np.asarray(one)[rows] for one in (holdout.ends, holdout.cuts, holdout.last_outcomes))
        kept = holdout._replace(points=holdout.points.take(rows), ends=ends, cuts=cuts, last_outcomes=lasts)
        return self._replace(holdout=kept)

    def paths(self, first: int, stop: int) -> Points:
        """List the forecast points of the origins from `first` up to, but not including, `stop`."""
        origins = self.holdout.held_out(self.every)
        between = origins._replace(first=np.maximum(origins.first, first), last=np.minimum(origins.last, stop - 1))
        return between.paths(self.holdout.points)
