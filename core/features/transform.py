"""Transform a target of numbers from the user's units to the network's, and back."""

from typing import NamedTuple, Protocol

import numpy as np

from ergocert.core.arrays import Floats
from ergocert.core.features.scaling import Scale

MOST_RELATIVE = 16.0  # in scales, either side of the level
LEAST_SCALE = 1e-150
SHRINKAGES = (1.0, 0.75, 0.5, 0.25, 0.0)


class Transform(Protocol):
    """A transform maps a target between the user's units and the network's.

    `values` and `outputs` are [rows]. `inputs` is [rows, inputs], or only its last columns.
    """

    def forward(self, values: Floats, inputs: Floats) -> Floats:
        """Turn values in the user's units into the network's units."""
        ...

    def inverse(self, outputs: Floats, inputs: Floats) -> Floats:
        """Turn a network's outputs into predictions in the user's units."""
        ...


class FixedScale(NamedTuple):
    """This transform uses one shift and one divisor for every row."""

    scale: Scale

    def forward(self, values: Floats, inputs: Floats) -> Floats:
        """Scale values in the user's units. `inputs` is not read."""
        return self.scale.apply(values)

    def inverse(self, outputs: Floats, inputs: Floats) -> Floats:
        """Turn a network's outputs back into the user's units. `inputs` is not read."""
        return self.scale.undo(outputs)


class AgainstOwnPast(NamedTuple):
    """This transform measures each row from its own level, in its own scale, so that drift and size drop out."""

    place: int  # of the level among the inputs, counted from the end. The scale follows it
    shrinkage: float  # the share of the network's correction that is kept
    is_never_negative: bool

    def forward(self, values: Floats, inputs: Floats) -> Floats:
        """Give (value − level)/scale for each row, clipped to ±`MOST_RELATIVE`."""
        level, scale = inputs[:, self.place], np.maximum(inputs[:, self.place + 1], LEAST_SCALE)
        with np.errstate(over="ignore"):
            return np.asarray(np.clip((values - level) / scale, -MOST_RELATIVE, MOST_RELATIVE))

    def inverse(self, outputs: Floats, inputs: Floats) -> Floats:
        """Give level + scale × shrinkage × output for each row.

        A target that is never negative is not predicted below 0, unless its level is.
        """
        level, scale = inputs[:, self.place], inputs[:, self.place + 1]
        values = level + scale * (outputs * self.shrinkage)
        return np.where(level >= 0, np.maximum(values, 0), values) if self.is_never_negative else values
