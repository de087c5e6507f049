"""Define the record that holds all that there is to say about a metric."""

import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, Literal, NamedTuple

import numpy as np

from ergocert.core.arrays import Floats
from ergocert.core.metrics.decision import Decision
from ergocert.core.metrics.probabilities import Scored

Direction = Literal["lower", "higher", "zero"]  # where a good value lies


class Option(NamedTuple):
    """An option is one field of a spec's `metric`, such as its cap."""

    name: str
    kind: Any  # a type, with pydantic's constraints
    meaning: str
    is_required: bool = True
    is_column: bool = False  # it names a column, which the metric reads in each row


@dataclass(frozen=True)
class Parameters:
    """These are the settings and columns that a definition's functions may read."""

    options: Mapping[str, Any] = field(default_factory=dict)  # with the automatic ones filled in
    output_bound: float = math.inf
    classes: int = 2
    labels: Sequence[str] = ()  # the target's, where an option or a threshold names some
    columns: Mapping[str, Floats] = field(default_factory=dict)  # by the option that names each
    decision: Decision = field(default_factory=Decision)  # for classes


PerRow = Callable[[Parameters, Floats, Floats], Floats]  # from predictions and outcomes, in the user's units


class Ratio(NamedTuple):
    """A ratio makes a metric of two means. It rises with the mean of `per_row`, and falls with the denominator's."""

    denominator: PerRow
    largest_denominator: Callable[[Parameters], float]
    combine: Callable[[Floats, Floats], Floats]
    largest: float


@dataclass(frozen=True)
class Definition:
    """A definition says how one metric scores a row, what range it has, and how it is worded.

    For classes, predictions are logits, and outcomes are places among the labels.

    Two definitions may share a name, if the options that they need tell them apart.
    """

    name: str
    title: str
    per_row: PerRow
    largest: Callable[[Parameters], float] = lambda _: 1.0  # a row past either end counts as that end
    least: Callable[[Parameters], float] = lambda _: 0.0
    options: tuple[Option, ...] = ()
    spellings: tuple[str, ...] = ()  # other names that a spec may use
    words: str | None = None  # for a sentence, where the title is not enough. Options go in bare braces
    words_by_series: str | None = None  # where the `divisor` is left to each series
    units: str | None = None  # in which {target} stands for the target's name
    better: Direction = "lower"
    ratio: Ratio | None = None
    is_of_classes: bool | None = False  # None goes with any target
    is_binary: bool = False  # 0 or 1 in every row
    reads_prediction: bool = True
    reads_chances: bool = False  # and not only which class is picked
    cap_on: PerRow | None = None  # what the cap applies to. By default the error, in the target's units
    best_constant: Callable[[Parameters, Floats], float] = lambda _, outcomes: float(np.median(outcomes))
    assumption: Callable[[Parameters], str] | None = None
    # The loss that tunes a fit and compares with a baseline in its place. That one takes the same options.
    stand_in: str | None = None
    # This measures whole sets of rows, for a metric that is no mean over them. `per_row` is then its stand-in's.
    statistic: Callable[[Scored], Floats] | None = None

    @property
    def is_loss(self) -> bool:
        """Say whether it scores each prediction, the lower the better. Only then can it guide a fit or rank models."""
        return self.better == "lower" and self.ratio is None and self.reads_prediction and not self.stand_in

    @property
    def can_rank(self) -> bool:
        """Say whether a better value means a better model. A useless one can have no bias, or a perfect recall."""
        return self.is_loss or (self.statistic is not None and self.better == "higher")

    @property
    def reads_classes(self) -> bool:
        """Say whether it scores the class that is picked, and so rests on the threshold."""
        return bool(self.is_of_classes) and not self.reads_chances

    def goes_with(self, is_of_classes: bool) -> bool:
        """Say whether it can score a target of classes, or if `is_of_classes` is false, a target of numbers."""
        return self.is_of_classes in (None, is_of_classes)
