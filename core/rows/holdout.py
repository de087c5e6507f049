"""Which origins train, and which are held out, for paths and for many series. It rests on times and counts alone."""

import math
from fractions import Fraction
from typing import NamedTuple

import numpy as np

from ergocert.core.arrays import Flags, Integers
from ergocert.core.errors import InputError
from ergocert.core.rows.origins import FAR, Origins, at_steps
from ergocert.core.rows.series import Series
from ergocert.core.spec import LastSteps, Spec

_MOST_EXAMPLES = 65_536
_MOST_ONE_STEP_EXAMPLES = 131_072
# The training rows that are certified, and that calibrate intervals.
_MOST_TRAINING_OUTCOMES, _LEAST_TRAINING_ORIGINS = 150_000, 4


class Holdout(NamedTuple):
    rows: Series  # each that has its outcomes
    ends: Integers  # for each row, the tick at which its series' last path ends
    cuts: Integers  # and the first held-out origin, after which nothing trains
    spec: Spec

    @classmethod
    def of(cls, rows: Series, spec: Spec) -> "Holdout":
        ends = np.full(len(rows), rows.ticks[-1])
        if isinstance(spec.holdout, LastSteps):
            if (steps := spec.holdout.steps) < spec.path_steps:
                raise InputError(f"`holdout` has {steps:,} steps, which is less than one path of {spec.path_steps:,}.")
            last = np.zeros(rows.members.max() + 1, np.int64)
            np.maximum.at(last, rows.members, rows.ticks)
            return cls(rows, last[rows.members], last[rows.members] - steps + 1 - spec.horizon, spec)
        if not (count := math.ceil(Fraction(str(spec.holdout)) * len(rows))):
            return cls(rows, ends, ends, spec)
        return cls(rows, ends, np.minimum(rows.ticks[-count] - spec.horizon, ends - spec.furthest), spec)

    @property
    def trains(self) -> Flags:
        return self.rows.ticks <= self.cuts

    @property
    def length(self) -> int:
        """Of a typical series' training rows."""
        counts = np.bincount(self.rows.members[self.trains], minlength=1)
        return int(np.median(counts[counts > 0])) if counts.any() else 0

    @property
    def _keeps_every_row(self) -> bool:
        """Named lags of one step make few cells, which the limits have allowed, and the oracle bound needs them all."""
        return self.spec.inputs != "auto" and self.spec.path_steps == 1

    def held_out(self, every: int) -> Origins:
        last = self.ends - self.spec.furthest
        return Origins(self.spec.path_steps, every, last, self.cuts, last)

    def training(self, every: int, seasons: list[int]) -> Origins:
        """Where there are too many, they are first spread out, up to one path apart, and then only the latest kept."""
        held_out, steps = self.held_out(every), self.spec.path_steps
        origins = held_out._replace(first=-FAR, last=self.cuts - self.spec.furthest)
        if self._keeps_every_row:
            return origins
        wanted = min(-(-origins.count(self.rows) // _MOST_TRAINING_OUTCOMES), max(1, steps // every))
        # A stride that shares a factor with a season would leave some of its phases out.
        strides = range(max(1, wanted), 0, -1)
        stride = next(one for one in strides if all(math.gcd(one, season) == 1 for season in seasons))
        origins = origins._replace(every=every * stride)
        at_once = steps * len(np.unique(self.rows.members))
        kept = max(_MOST_TRAINING_OUTCOMES // at_once, _LEAST_TRAINING_ORIGINS)
        if origins.count(self.rows) <= _MOST_TRAINING_OUTCOMES:
            return origins
        return origins._replace(first=origins.last - kept * origins.every + 1)

    def examples(self, every: int) -> Series:
        """What the network is fitted to: training outcomes at any step, from origins at any phase."""
        places, steps = np.flatnonzero(self.trains), self.spec.path_steps
        most = _MOST_EXAMPLES if steps > 1 else _MOST_ONE_STEP_EXAMPLES
        if self._keeps_every_row or len(places) * steps <= most:
            return at_steps(self.rows, np.repeat(places, steps), np.tile(np.arange(1, steps + 1), len(places)))
        random = np.random.default_rng(0)
        places = np.sort(np.resize(random.permutation(places), most))
        chosen = random.integers(1, steps + 1, most)
        # Half are from the origins that are certified.
        beat = (self.rows.ticks - self.ends + steps - 1)[places] % every + 1
        on_beat = beat + every * ((chosen - 1) // every)
        return at_steps(self.rows, places, np.where((random.random(most) < 0.5) & (on_beat <= steps), on_beat, chosen))
