"""Metrics of a target that holds numbers."""

from typing import Annotated

import numpy as np
from pydantic import Field

from ergocert.core.limits import LARGEST_NUMBER
from ergocert.core.metrics.definition import Definition, Option

CAP = Option(
    "cap",
    Annotated[float, Field(ge=1 / LARGEST_NUMBER, le=LARGEST_NUMBER)],
    "The most that one miss counts for",
    is_required=False,
)

ABSOLUTE_ERROR = Definition(
    "absolute_error",
    "absolute error",
    per_row=lambda _, predictions, outcomes: np.abs(predictions - outcomes),
    largest=lambda given: given.options["cap"],
    options=(CAP,),
    words="absolute error (with each miss capped at {cap:g})",
    units="the target's own units",
)

SQUARED_ERROR = Definition(
    "squared_error",
    "squared error",
    per_row=lambda _, predictions, outcomes: (predictions - outcomes) ** 2,
    largest=lambda given: given.options["cap"] ** 2,
    options=(CAP,),
    words="squared error (with each miss capped at {cap:g})",
    units="the target's units squared",
    best_constant=lambda _, outcomes: float(np.mean(outcomes)),
)

MISS_RATE = Definition(
    "miss_rate",
    "miss rate",
    per_row=lambda given, predictions, outcomes: 1.0 * (np.abs(predictions - outcomes) > given.options["tolerance"]),
    options=(
        Option("tolerance", Annotated[float, Field(ge=0)], "The largest error, in the target's units, that is no miss"),
    ),
    words="rate of missing by more than {tolerance:g}",
    is_binary=True,
)
