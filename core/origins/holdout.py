"""Decide which origins are trained on and which are held out, for paths and for many series too.

The decision rests on times and counts alone, and never on a value.
"""

import math
from fractions import Fraction
from typing import NamedTuple

import numpy as np
from pydantic import Field

from ergocert.core.arrays import Flags, Integers
from ergocert.core.documents import Document
from ergocert.core.errors import InputError
from ergocert.core.origins.paths import FAR, Origins, at_steps
from ergocert.core.origins.points import Points

_MOST_EXAMPLES = 65_536
_MOST_ONE_STEP_EXAMPLES = 131_072
# The training rows that are certified, and that calibrate intervals.
_MOST_TRAINING_OUTCOMES, _LEAST_TRAINING_ORIGINS = 150_000, 4


class LastSteps(Document):
    """This form of `holdout` holds out the last steps of each series, in place of a share of all the rows."""

    steps: int = Field(ge=1, le=10_000_000, strict=True, description="So many are held out, of each series.")


def last_ticks(points: Points) -> Integers:
    """Give, for each point, the tick of its series' last point."""
    last = np.zeros(points.series_ids.max(initial=0) + 1, np.int64)
    np.maximum.at(last, points.series_ids, points.ticks)
    return np.asarray(last[points.series_ids])


class Holdout(NamedTuple):
    """A holdout is the cut between the rows that a fit trains on and the later ones that it is judged on."""

    points: Points  # one for each row that has its outcomes
    ends: Integers  # for each of those, the tick at which its series' last path ends
    cuts: Integers  # for each point, its series' first held-out origin. No later outcome is trained on
    steps: int  # in a path
    keeps_every_row: bool  # otherwise, very many training rows are thinned
    last_outcomes: Integers | int = FAR  # for each point, a tick that its series' held-out paths may not pass

    @classmethod
    def of(cls, points: Points, size: float | LastSteps, steps: int, keeps_every_row: bool) -> "Holdout":
        """Hold out a share of all the rows, cut at one time, or else the last steps of each series.

        `steps` is the length of a path. A `size` of fewer last steps than that raises an InputError.
        """
        ends = cuts = np.full(len(points), points.ticks[-1])
        if isinstance(size, LastSteps):
            if size.steps < steps:
                raise InputError(
                    f"`holdout` has {size.steps:,} steps, which is less than one path of {steps:,}.", fields=["holdout"]
                )
            ends = last_ticks(points)
            cuts = ends - size.steps + 1 - points.horizon
        elif count := math.ceil(Fraction(str(size)) * len(points)):
            cuts = np.minimum(points.ticks[-count], ends - steps + 1) - points.horizon
        return cls(points, ends, cuts, steps, keeps_every_row)

    @property
    def _furthest(self) -> int:
        """Count the steps from an origin to the last outcome of its path."""
        return self.points.horizon + self.steps - 1

    @property
    def trains(self) -> Flags:
        """Flag the points whose outcomes may be trained on."""
        return self.points.ticks <= self.cuts

    @property
    def length(self) -> int:
        """Count the training rows of a typical series, which is the median over the series that have any."""
        counts = np.bincount(self.points.series_ids[self.trains], minlength=1)
        return int(np.median(counts[counts > 0])) if counts.any() else 0

    def held_out(self, every: int) -> Origins:
        """Give the held-out origins, `every` steps apart, so that the last path ends with the series."""
        last = self.ends - self._furthest
        return Origins(self.steps, every, last, self.cuts, np.minimum(last, self.last_outcomes - self._furthest))

    def training(self, every: int, seasons: list[int]) -> Origins:
        """Give the training origins that are certified, `every` steps apart, on the grid of the held-out ones.

        Where there are too many, they are first spread out, up to one path apart, and then only the latest are kept.
        """
        held_out, steps = self.held_out(every), self.steps
        origins = held_out._replace(first=-FAR, last=self.cuts - self._furthest)
        if self.keeps_every_row:
            return origins
        wanted = -(-origins.count(self.points) // _MOST_TRAINING_OUTCOMES)
        # A stride that shares a factor with a season would leave some of its phases out.
        strides = [one for one in range(1, max(1, steps // every) + 1) if math.gcd(one, math.prod(seasons)) == 1]
        stride = next((one for one in strides if one >= wanted), strides[-1])
        origins = origins._replace(every=every * stride)
        at_once = steps * len(np.unique(self.points.series_ids))
        kept = max(_MOST_TRAINING_OUTCOMES // at_once, _LEAST_TRAINING_ORIGINS)
        if origins.count(self.points) <= _MOST_TRAINING_OUTCOMES:
            return origins
        return origins._replace(first=origins.last - kept * origins.every + 1)

    def examples(self, every: int) -> Points:
        """List the forecast points that the network is fitted to: training outcomes at any step, from any origin.

        Where there are too many, a fixed random sample is taken. `every` is the spacing of the certified origins.
        """
        places, steps = np.flatnonzero(self.trains), self.steps
        most = _MOST_EXAMPLES if steps > 1 else _MOST_ONE_STEP_EXAMPLES
        if self.keeps_every_row or len(places) * steps <= most:
            return at_steps(self.points, np.repeat(places, steps), np.tile(np.arange(1, steps + 1), len(places)))
        random = np.random.default_rng(0)
        places = np.sort(np.resize(random.permutation(places), most))
        chosen = random.integers(1, steps + 1, most)
        # Half are from the origins that are certified.
        beat = (self.points.ticks - self.ends + steps - 1)[places] % every + 1
        on_beat = beat + every * ((chosen - 1) // every)
        return at_steps(
            self.points, places, np.where((random.random(most) < 0.5) & (on_beat <= steps), on_beat, chosen)
        )
