"""All that stands between a table and a network, in both directions."""

import numpy as np

from ergocert.core.arrays import Flags, Floats
from ergocert.core.documents import Document
from ergocert.core.network import Loss
from ergocert.core.rows.inputs import Input
from ergocert.core.rows.scaling import Scale
from ergocert.core.tables.clock import Clock
from ergocert.core.tables.columns import Column


class Encoding(Document):
    """A *prediction* is a number in the user's units, or under the logistic loss the second class's logit."""

    clock: Clock
    horizon: int
    loss: Loss
    target: Column
    target_range: tuple[float, float] | None
    columns: list[Column]  # those that the inputs read
    inputs: list[Input]
    scales: dict[str, Scale]  # of the columns that hold numbers

    @property
    def target_scale(self) -> Scale:
        return self.scales.get(self.target.name, Scale())

    def scale_inputs(self, values: Floats) -> Floats:
        scaled = np.empty(values.shape, order="F")
        for place, item in enumerate(self.inputs):
            scaled[:, place] = self.scales.get(item.column, Scale()).apply(values[:, place])
        return scaled

    def scale_targets(self, outcomes: Floats) -> Floats:
        """[rows, outputs]: what the training loss compares the outputs with."""
        return (2 * outcomes - 1 if self.loss == "logistic" else self.target_scale.apply(outcomes))[:, None]

    def predictions(self, outputs: Floats) -> Floats:
        """From a network's outputs [rows, outputs]."""
        values = self.target_scale.undo(outputs[:, 0])
        return values if self.target_range is None else np.clip(values, *self.target_range)

    def scaling_cost(self, inputs_read: Flags) -> float:
        """What a draw pays: once for the target, and once for each other column that it reads."""
        names = {self.target.name, *(item.column for item, read in zip(self.inputs, inputs_read, strict=True) if read)}
        return sum(scale.cost for name, scale in self.scales.items() if name in names)
