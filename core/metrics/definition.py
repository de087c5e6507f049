"""All that there is to say about a metric."""

import math
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np

from ergocert.core.arrays import Floats


class Option(NamedTuple):
    """A field of a spec's `metric`."""

    name: str
    kind: Any  # a type, with pydantic's constraints
    meaning: str
    is_required: bool = True


@dataclass(frozen=True)
class Parameters:
    """What a definition's functions may read."""

    options: Mapping[str, Any] = field(default_factory=dict)  # with an automatic cap filled in
    output_bound: float = math.inf
    classes: int = 2


@dataclass(frozen=True)
class Definition:
    """For classes, predictions are logits, and outcomes are places among the labels."""

    name: str
    title: str
    per_row: Callable[[Parameters, Floats, Floats], Floats]  # from predictions and outcomes, in the user's units
    largest: Callable[[Parameters], float] = lambda _: 1.0  # a row that is worse counts as this
    options: tuple[Option, ...] = ()
    words: str | None = None  # for a sentence, where the title is not enough. Options go in braces
    units: str | None = None
    is_of_classes: bool = False
    is_binary: bool = False  # 0 or 1 in every row
    best_constant: Callable[[Parameters, Floats], float] = lambda _, outcomes: float(np.median(outcomes))
    assumption: Callable[[Parameters], str] | None = None
