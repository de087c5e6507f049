"""All that stands between a table and a network, in both directions."""

import numpy as np

from ergocert.core.arrays import Flags, Floats
from ergocert.core.documents import Document
from ergocert.core.losses import Loss, LossName, loss_of
from ergocert.core.rows.inputs import Input
from ergocert.core.rows.scaling import Scale
from ergocert.core.tables.columns import Column
from ergocert.core.tables.time.clock import Clock


class Encoding(Document):
    """A target's *predictions* are [rows] numbers in the user's units. Under the logistic loss they are the second
    class's logits, or for more than two classes, [rows, classes] logits.
    """

    clock: Clock
    horizon: int
    loss: LossName
    targets: list[Column]  # several only under the square loss
    ranges: dict[str, tuple[float, float]]  # of those targets that have one
    columns: list[Column]  # those that the inputs read
    inputs: list[Input]
    scales: dict[str, Scale]  # of the columns that hold numbers

    @property
    def outputs(self) -> int:
        return count_outputs(self.loss, self.targets)

    @property
    def training_loss(self) -> Loss:
        return loss_of(self.loss, self.outputs)

    @property
    def is_of_classes(self) -> bool:
        return self.training_loss.is_of_classes

    @property
    def output_names(self) -> list[str]:
        """The labels of the classes, or the names of the targets."""
        return self.targets[0].labels if self.is_of_classes else [target.name for target in self.targets]

    def scale_of(self, name: str) -> Scale:
        return self.scales.get(name, Scale())

    def scale_inputs(self, values: Floats) -> Floats:
        scaled = np.empty(values.shape, order="F")
        for place, item in enumerate(self.inputs):
            scaled[:, place] = self.scale_of(item.column).apply(values[:, place])
        return scaled

    def scale_targets(self, outcomes: Floats) -> Floats:
        """From [rows, targets] to what the training loss compares the outputs with."""
        if self.is_of_classes:
            return 2 * outcomes - 1 if self.outputs == 1 else np.asarray(outcomes == np.arange(self.outputs), float)
        return np.column_stack(
            [self.scale_of(one.name).apply(column) for one, column in zip(self.targets, outcomes.T, strict=True)]
        )

    def predictions(self, outputs: Floats) -> list[Floats]:
        """For each target, from a network's outputs [rows, outputs]."""
        if self.is_of_classes:
            return [outputs[:, 0] if self.outputs == 1 else outputs]
        values = {
            one.name: self.scale_of(one.name).undo(column) for one, column in zip(self.targets, outputs.T, strict=True)
        }
        return [np.clip(values[name], *self.ranges[name]) if name in self.ranges else values[name] for name in values]

    def scaling_cost(self, inputs_read: Flags) -> float:
        """What a draw pays: once for each target, and once for each other column that it reads."""
        names = {item.column for item, read in zip(self.inputs, inputs_read, strict=True) if read}
        names |= {target.name for target in self.targets}
        return sum(scale.cost for name, scale in self.scales.items() if name in names)


def count_outputs(loss: LossName, targets: list[Column]) -> int:
    return len(targets[0].labels) if loss_of(loss).is_of_classes and len(targets[0].labels) > 2 else len(targets)
