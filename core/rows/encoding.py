"""All that stands between a table and a network, in both directions."""

import numpy as np

from ergocert.core.arrays import Flags, Floats
from ergocert.core.documents import Document, optional
from ergocert.core.losses import Loss, LossName, loss_of
from ergocert.core.metrics.decision import Decision
from ergocert.core.rows.inputs import Input, input_values, lags_of, reach_of
from ergocert.core.rows.scaling import Scale
from ergocert.core.rows.series import Series
from ergocert.core.rows.summaries import Summariser
from ergocert.core.tables.columns import Column
from ergocert.core.tables.table import Table
from ergocert.core.tables.time.clock import Clock

MOST_RELATIVE = 16.0  # in scales, either side of the level
LEAST_SCALE = 1e-150
TRUSTS = (1.0, 0.75, 0.5, 0.25, 0.0)


class Encoding(Document):
    """A target's *predictions* are [rows] numbers in the user's units. Under the logistic loss they are the second
    class's logits, or for more than two classes, [rows, classes] logits.
    """

    clock: Clock
    horizon: int
    loss: LossName
    targets: list[Column]  # several only for numbers
    ranges: dict[str, tuple[float, float]]  # of those targets that have one
    columns: list[Column]  # those that the inputs read
    inputs: list[Input]
    scales: dict[str, Scale]  # of the columns that hold numbers, but for targets that have a level
    steps: int | None = optional()
    known_ahead: list[str] | None = optional()
    series_by: list[str] | None = optional()
    holidays: list[int] | None = optional()  # in days since 1970
    least_history: int | None = optional()  # the steps up to an origin that summaries need
    full_history: int | None = optional()  # with fewer, a prediction carries a note
    trust: float | None = optional()  # the share of the network's correction that is added to the level
    never_negative: list[str] | None = optional()  # the targets that are not predicted below 0, unless their level is
    decision: Decision | None = optional()  # where the class that is predicted need not be the likeliest

    @property
    def frames(self) -> dict[str, tuple[int, int]]:
        """For each target that is measured against its own past, the places of its level and its scale."""
        return {item.column: (place, place + 1) for place, item in enumerate(self.inputs) if item.role == "level"}

    @property
    def network_inputs(self) -> list[Input]:
        return self.inputs[: len(self.inputs) - 2 * len(self.frames)]

    @property
    def history(self) -> int:
        """The steps before the last outcome that a forecast reads."""
        return reach_of(self.inputs, self.horizon)

    def rows_of(self, table: Table) -> Series:
        return Series.of(table, {}, self.horizon, self.known_ahead or ())

    def input_values(self, table: Table, rows: Series, summariser: Summariser | None = None) -> Floats:
        """[rows, inputs] in the user's units, for a table that has the model's columns and clock."""
        matrix = input_values(rows.reading(table, lags_of(self.inputs)), self.inputs, self.holidays or ())
        summariser = summariser or Summariser(table, self.holidays or ())
        summariser.fill(matrix, rows, self.inputs, self.least_history or 0)
        return matrix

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

    def input_scale(self, item: Input) -> Scale:
        scale = self.scale_of(item.column) if item.reads_column else Scale()
        return Scale(divisor=scale.divisor) if item.role == "excess" else scale

    def is_relative(self, item: Input) -> bool:
        """Whether the network sees it less its target's level, and over its scale."""
        return item.reads_column and item.role not in ("level", "scale") and item.column in self.frames

    def _relative(self, name: str, values: Floats, inputs: Floats, most: float) -> Floats:
        level, scale = (inputs[:, place] for place in self.frames[name])
        with np.errstate(over="ignore"):
            return np.asarray(np.clip((values - level) / np.maximum(scale, LEAST_SCALE), -most, most))

    def scale_inputs(self, values: Floats, out: Floats | None = None) -> Floats:
        """Levels and scales stay as they are."""
        scaled = np.empty(values.shape, order="F") if out is None else out
        for place, item in enumerate(self.inputs):
            if self.is_relative(item):
                scaled[:, place] = self._relative(item.column, values[:, place], values, MOST_RELATIVE)
            else:
                scaled[:, place] = self.input_scale(item).apply(values[:, place])
        return scaled

    def scale_targets(self, outcomes: Floats, inputs: Floats | None = None) -> Floats:
        """From [rows, targets] to what the training loss compares the outputs with. Levels need the `inputs`."""
        if self.is_of_classes:
            return 2 * outcomes - 1 if self.outputs == 1 else np.asarray(outcomes == np.arange(self.outputs), float)
        columns = zip((one.name for one in self.targets), outcomes.T, strict=True)
        if self.frames and inputs is not None:
            return np.column_stack([self._relative(name, column, inputs, MOST_RELATIVE) for name, column in columns])
        return np.column_stack([self.scale_of(name).apply(column) for name, column in columns])

    def _value(self, name: str, outputs: Floats, inputs: Floats | None) -> Floats:
        values = self.scale_of(name).undo(outputs)
        if name in self.frames and inputs is not None:
            level, scale = (inputs[:, place - len(self.inputs)] for place in self.frames[name])
            values = level + scale * (outputs * (1.0 if self.trust is None else self.trust))
            if name in (self.never_negative or ()):
                values = np.where(level >= 0, np.maximum(values, 0), values)
        return np.clip(values, *self.ranges[name]) if name in self.ranges else values

    def predictions(self, outputs: Floats, inputs: Floats | None = None) -> list[Floats]:
        """For each target, from a network's outputs [rows, outputs]. Levels need the last of the `inputs`."""
        if self.is_of_classes:
            return [outputs[:, 0] if self.outputs == 1 else outputs]
        return [self._value(one.name, column, inputs) for one, column in zip(self.targets, outputs.T, strict=True)]

    def scaling_cost(self, inputs_read: Flags) -> float:
        """What a draw pays: once for each target, and once for each other column that it reads."""
        names = {item.column for item, read in zip(self.network_inputs, inputs_read, strict=True) if read}
        names |= {target.name for target in self.targets}
        return sum(scale.cost for name, scale in self.scales.items() if name in names)


def count_outputs(loss: LossName, targets: list[Column]) -> int:
    return len(targets[0].labels) if loss_of(loss).is_of_classes and len(targets[0].labels) > 2 else len(targets)
