"""Define the metrics of a target that holds numbers."""

from typing import Annotated

import numpy as np
from pydantic import Field

from ergocert.core.arrays import Floats
from ergocert.core.limits import LARGEST_NUMBER
from ergocert.core.metrics.definition import Definition, Option, Parameters
from ergocert.core.metrics.options import CAP

_Price = Annotated[float, Field(ge=0, le=LARGEST_NUMBER)]
_QUANTILE = Option("quantile", Annotated[float, Field(gt=0, lt=1)], "The quantile that is predicted, in (0, 1)")


def _priced(over: float, under: float, excess: Floats) -> Floats:
    """Price each error, at `over` for each unit that `excess` is above 0, and at `under` for each unit below."""
    return np.maximum(over * excess, -under * excess)


def _pinball(given: Parameters, predictions: Floats, outcomes: Floats) -> Floats:
    """Give each row's pinball loss, at the quantile in the options."""
    return _priced(1 - given.options["quantile"], given.options["quantile"], predictions - outcomes)


def _exceeds(given: Parameters, predictions: Floats, outcomes: Floats) -> Floats:
    """Give 1 where the outcome lies above its predicted quantile, or for a quantile under 0.5, below it."""
    return np.asarray(outcomes < predictions if given.options["quantile"] < 0.5 else outcomes > predictions, float)


def _cost(given: Parameters, predictions: Floats, outcomes: Floats) -> Floats:
    """Give each row's cost, at the options' prices for each unit too high and too low."""
    return _priced(given.options["over"], given.options["under"], predictions - outcomes)


def _cheapest_constant(given: Parameters, outcomes: Floats) -> float:
    """Give the constant prediction of least mean cost, which is the quantile that the two prices imply."""
    over, under = given.options["over"], given.options["under"]
    return float(np.quantile(outcomes, under / (over + under or 1)))


ABSOLUTE_ERROR = Definition(
    "absolute_error",
    "absolute error",
    per_row=lambda _, predictions, outcomes: np.abs(predictions - outcomes),
    largest=lambda given: given.options["cap"],
    options=(CAP,),
    spellings=("mae", "mean_absolute_error"),
    words="absolute error (with each {mean}miss capped at {cap})",
    units="the units of {target}",
)

SQUARED_ERROR = Definition(
    "squared_error",
    "squared error",
    per_row=lambda _, predictions, outcomes: (predictions - outcomes) ** 2,
    largest=lambda given: given.options["cap"] ** 2,
    options=(CAP,),
    spellings=("mse", "mean_squared_error"),
    words="squared error (with each {root_mean_square}miss capped at {cap})",
    units="the units of {target} squared",
    best_constant=lambda _, outcomes: float(np.mean(outcomes)),
)

MISS_RATE = Definition(
    "miss_rate",
    "miss rate",
    per_row=lambda given, predictions, outcomes: 1.0 * (np.abs(predictions - outcomes) > given.options["tolerance"]),
    options=(
        Option("tolerance", Annotated[float, Field(ge=0)], "The largest error, in the target's units, that is no miss"),
    ),
    words="rate of missing by more than {tolerance}",
    is_binary=True,
)

BIAS = Definition(
    "bias",
    "bias",
    per_row=lambda _, predictions, outcomes: predictions - outcomes,
    largest=lambda given: given.options["cap"],
    least=lambda given: -given.options["cap"],
    options=(CAP,),
    spellings=("mean_error",),
    words="bias (prediction less outcome, with each {mean}miss capped at ±{cap})",
    units="the units of {target}",
    better="zero",
)

PINBALL = Definition(
    "pinball",
    "pinball loss",
    per_row=_pinball,
    largest=lambda given: given.options["cap"],
    options=(CAP, _QUANTILE),
    spellings=("pinball_loss", "quantile_loss"),
    words="pinball loss at the {quantile} quantile (with each {mean}loss capped at {cap})",
    units="the units of {target}",
    best_constant=lambda given, outcomes: float(np.quantile(outcomes, given.options["quantile"])),
)

EXCEEDANCE_RATE = Definition(
    "exceedance_rate",
    "exceedance rate",
    per_row=_exceeds,
    options=(_QUANTILE,),
    words="rate of outcomes past the predicted {quantile} quantile",
    is_binary=True,
    stand_in=PINBALL.name,
)

COST = Definition(
    "cost",
    "cost",
    per_row=_cost,
    largest=lambda given: given.options["cap"],
    options=(
        CAP,
        Option("over", _Price, "The price of each unit by which a prediction is too high"),
        Option("under", _Price, "The price of each unit by which a prediction is too low"),
    ),
    words="cost (at {over} for each unit over and {under} for each under, with each {mean}cost capped at {cap})",
    cap_on=_cost,
    best_constant=_cheapest_constant,
)
