"""Define the metrics of columns that the user supplies: the ends of an interval, or a value already worked out."""

from typing import Annotated

import numpy as np
from pydantic import Field

from ergocert.core.arrays import Floats
from ergocert.core.metrics.definition import Definition, Option, Parameters
from ergocert.core.metrics.options import CAP, COLUMN, ENDS

_INTERVAL = (
    Option("lower", str, "The column of each interval's lower end", is_column=True),
    Option("upper", str, "The column of each interval's upper end", is_column=True),
)


def _outside(given: Parameters, outcomes: Floats) -> Floats:
    """Give how far each outcome lies outside its interval, or 0 if it is inside."""
    return np.maximum(given.columns["lower"] - outcomes, 0) + np.maximum(outcomes - given.columns["upper"], 0)


def _interval_score(given: Parameters, _: Floats, outcomes: Floats) -> Floats:
    """Give each row's Winkler score: the interval's width, plus a penalty for how far the outcome lies outside it."""
    width = given.columns["upper"] - given.columns["lower"]
    return np.asarray(width + 2 / (1 - given.options["level"]) * _outside(given, outcomes))


INTERVAL_MISS_RATE = Definition(
    "interval_miss_rate",
    "interval miss rate",
    per_row=lambda given, _, outcomes: np.asarray(_outside(given, outcomes) > 0, float),
    options=_INTERVAL,
    words="rate of outcomes outside the interval from {lower} to {upper}",
    is_binary=True,
    reads_prediction=False,
)

INTERVAL_SCORE = Definition(
    "interval_score",
    "interval score",
    per_row=_interval_score,
    largest=lambda given: given.options["cap"],
    options=(
        CAP,
        *_INTERVAL,
        Option("level", Annotated[float, Field(gt=0, lt=1)], "The share of outcomes that it should hold, such as 0.9"),
    ),
    spellings=("winkler", "winkler_score"),
    words="interval score at the level {level} (from {lower} to {upper}, with each {mean}score capped at {cap})",
    units="the units of {target}",
    reads_prediction=False,
    cap_on=_interval_score,
)

VALUE = Definition(
    "value",
    "value",
    per_row=lambda given, *_: given.columns["column"],
    largest=lambda given: given.options["ends"][1],
    least=lambda given: given.options["ends"][0],
    options=(COLUMN, ENDS),
    words="value in {column}",
    is_of_classes=None,
    reads_prediction=False,
    assumption=lambda given: "You declared that no value can leave [{:g}, {:g}].".format(*given.options["ends"]),
)
