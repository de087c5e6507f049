"""Turn a table into a network's inputs and targets, and turn the network's outputs back into predictions."""

import numpy as np

from ergocert.core.arrays import Flags, Floats
from ergocert.core.documents import Document, optional
from ergocert.core.features.calendar import Holidays
from ergocert.core.features.catalogue import AnyFeature
from ergocert.core.features.feature import Feature, reach_of
from ergocert.core.features.history import Histories
from ergocert.core.features.outlook import Outlook
from ergocert.core.features.past import Past
from ergocert.core.features.scaling import Scale
from ergocert.core.features.transform import AgainstOwnPast, FixedScale, Transform
from ergocert.core.losses import Loss, LossName, loss_of
from ergocert.core.metrics.decision import Decision
from ergocert.core.origins.points import Points
from ergocert.core.tables.columns import Column
from ergocert.core.tables.table import Table
from ergocert.core.tables.time.clock import Clock


class Encoding(Document):
    """An encoding holds the features and scales that stand between the user's table and a network.

    A target's *predictions* are [rows] numbers in the user's units. Under the logistic loss they are the second class's
    logits, or for more than two classes, [rows, classes] logits.
    """

    clock: Clock
    horizon: int
    loss: LossName
    targets: list[Column]  # several only for numbers
    ranges: dict[str, tuple[float, float]]  # of those targets that have one
    columns: list[Column]  # those that the inputs read
    inputs: list[AnyFeature]
    scales: dict[str, Scale]  # of the columns of numbers that have no level. Grouped labels have one for its cost
    quantile: float | None = optional()  # what the pinball loss seeks
    steps: int | None = optional()
    known_ahead: list[str] | None = optional()
    series_by: list[str] | None = optional()
    holidays: list[int] | None = optional()  # in days since 1970
    holiday_names: list[int] | None = optional()  # a number for each of those
    outlook: Outlook | None = optional()  # without one, the targets' past is read as it stands
    least_history: int | None = optional()  # the steps up to an origin that summaries need
    full_history: int | None = optional()  # with fewer, a prediction carries a note
    shrinkage: float | None = optional(
        alias="trust"
    )  # the share of the network's correction that is added to the level
    never_negative: list[str] | None = optional()  # the targets that are not predicted below 0, unless their level is
    decision: Decision | None = optional()  # where the class that is predicted need not be the likeliest

    @property
    def level_places(self) -> dict[str, tuple[int, int]]:
        """Map each target that is measured against its own past to the places of its level and scale in `inputs`."""
        return {item.column: (place, place + 1) for place, item in enumerate(self.inputs) if item.role == "level"}

    @property
    def network_inputs(self) -> list[Feature]:
        """List the features that the network's weights read, which are all but the targets' levels and scales."""
        return self.inputs[: len(self.inputs) - 2 * len(self.level_places)]

    @property
    def history(self) -> int:
        """Count the most steps before a path's first outcome that any feature reads."""
        return reach_of(self.inputs, self.horizon)

    def rows_of(self, table: Table) -> Points:
        """Make a forecast point of each of the table's rows, at this model's horizon and with no column read yet."""
        return Points.of(table, {}, self.horizon, self.known_ahead or ())

    def input_values(self, table: Table, points: Points, histories: Histories | None = None) -> Floats:
        """Work out the features as [points, inputs] in the user's units. The table must have the model's columns."""
        holidays = Holidays(self.holidays or (), self.holiday_names or ())
        past = Past(histories or Histories(table), points, self.inputs, holidays, self.least_history or 0, self.outlook)
        matrix = np.empty((len(points), len(self.inputs)), order="F")
        for place, feature in enumerate(self.inputs):
            matrix[:, place] = feature.values(past)
        return matrix

    @property
    def outputs(self) -> int:
        """Count the network's outputs."""
        return count_outputs(self.loss, self.targets)

    @property
    def training_loss(self) -> Loss:
        """Give the loss that the network is trained on, in the form that suits its number of outputs."""
        return loss_of(self.loss, self.outputs, self.quantile)

    @property
    def is_of_classes(self) -> bool:
        """Say whether the target is predicted as classes, and not as numbers."""
        return self.training_loss.is_of_classes

    @property
    def output_names(self) -> list[str]:
        """List the labels of the classes, or for numbers, the names of the targets."""
        return self.targets[0].labels if self.is_of_classes else [target.name for target in self.targets]

    def scale_of(self, name: str) -> Scale:
        """Give a column's scale, or one that changes nothing if the column has none."""
        return self.scales.get(name, Scale())

    def input_scale(self, item: Feature) -> Scale:
        """Give a feature's fixed scale, which is its column's. A difference is divided, but not shifted."""
        scale = self.scale_of(item.column) if item.reads_column else Scale()
        return Scale(divisor=scale.divisor) if item.units == "difference" else scale

    def is_relative(self, item: Feature) -> bool:
        """Say whether the network sees this feature less its target's level, and divided by that target's scale."""
        return item.reads_column and item.role not in ("level", "scale") and item.column in self.level_places

    def transform_of(self, target: str) -> Transform:
        """Give the transform between a target of numbers and the network's units."""
        if target not in (places := self.level_places):
            return FixedScale(self.scale_of(target))
        shrinkage = 1.0 if self.shrinkage is None else self.shrinkage
        return AgainstOwnPast(places[target][0] - len(self.inputs), shrinkage, target in (self.never_negative or ()))

    def scale_inputs(self, values: Floats, out: Floats | None = None) -> Floats:
        """Turn [points, inputs] from the user's units into the network's, writing into `out` if it is given.

        The targets' levels and scales stay as they are.
        """
        scaled = np.empty(values.shape, order="F") if out is None else out
        for place, item in enumerate(self.inputs):
            if self.is_relative(item):
                scaled[:, place] = self.transform_of(item.column).forward(values[:, place], values)
            else:
                scaled[:, place] = self.input_scale(item).apply(values[:, place])
        return scaled

    def scale_targets(self, outcomes: Floats, inputs: Floats) -> Floats:
        """Turn outcomes [rows, targets] into the [rows, outputs] that the training loss compares the outputs with.

        Numbers are scaled, two classes become ±1, and more become one-hot rows. `inputs` holds any levels and scales.
        """
        if self.is_of_classes:
            return 2 * outcomes - 1 if self.outputs == 1 else np.asarray(outcomes == np.arange(self.outputs), float)
        columns = zip((one.name for one in self.targets), outcomes.T, strict=True)
        return np.column_stack([self.transform_of(name).forward(column, inputs) for name, column in columns])

    def _value(self, name: str, outputs: Floats, inputs: Floats) -> Floats:
        """Turn one target's network outputs into the user's units, clipped to the target's range if it has one."""
        values = self.transform_of(name).inverse(outputs, inputs)
        return np.clip(values, *self.ranges[name]) if name in self.ranges else values

    def predictions(self, outputs: Floats, inputs: Floats) -> list[Floats]:
        """Turn a network's outputs [rows, outputs] into a list with each target's predictions.

        Of `inputs`, only the last columns are read, which hold the targets' levels and scales.
        """
        if self.is_of_classes:
            return [outputs[:, 0] if self.outputs == 1 else outputs]
        return [self._value(one.name, column, inputs) for one, column in zip(self.targets, outputs.T, strict=True)]

    def scaling_cost(self, inputs_read: Flags) -> float:
        """Add up the nats that a draw pays for scales: once for each target, and for each other column it reads.

        `inputs_read` has a flag for each of the network's inputs.
        """
        names = {item.column for item, read in zip(self.network_inputs, inputs_read, strict=True) if read}
        names |= {target.name for target in self.targets}
        return sum(scale.cost for name, scale in self.scales.items() if name in names)


def count_outputs(loss: LossName, targets: list[Column]) -> int:
    """Count a network's outputs: one for each class if there are more than two, and otherwise one for each target."""
    return len(targets[0].labels) if loss_of(loss).is_of_classes and len(targets[0].labels) > 2 else len(targets)
