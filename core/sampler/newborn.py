"""A birth move draws a new weight's value from an even mixture of uniform ranges, the widest being [−B, B].

At a high temperature only a tiny weight leaves a good fit intact, while one that feeds a quiet
unit may be anything. The mixture offers both, for the price of a few nats in the ratio.
"""

import math
from typing import NamedTuple

import torch
from torch import Tensor
from torch.nn import functional

from ergocert.core.sampler.randomness import Randomness

_RATIO = 3.0


class Newborn(NamedTuple):
    """The distribution of a new weight's value is an even mixture of uniform ranges around 0, widest first."""

    half_widths: Tensor

    @classmethod
    def between(cls, narrowest: float, widest: float, device: torch.device) -> "Newborn":
        """Make a mixture whose half-widths fall by a fixed ratio from `widest` to about `narrowest`."""
        count = 1 + max(0, round(math.log(widest / narrowest, _RATIO)))
        return cls(widest / _RATIO ** torch.arange(count, dtype=torch.float64, device=device))

    def sample(self, random: Randomness, *shape: int) -> Tensor:
        widths = self.half_widths[(random.uniform(*shape) * len(self.half_widths)).long()]
        return (2 * random.uniform(*shape) - 1) * widths

    def log_density(self, values: Tensor) -> Tensor:
        """Return the mixture's log density at each value, summed over the ranges wide enough to hold it."""
        totals = functional.pad((1 / (2 * self.half_widths)).cumsum(dim=0), (1, 0)) / len(self.half_widths)
        return totals.log()[torch.bucketize(-values.abs(), -self.half_widths, right=True)]
