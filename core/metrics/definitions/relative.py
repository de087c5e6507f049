"""Define the errors that are measured against the size of the target."""

import numpy as np

from ergocert.core.arrays import Floats
from ergocert.core.metrics.definition import Definition, Parameters, Ratio
from ergocert.core.metrics.options import CAP, DIVISOR, OUTCOME_CAP, SEASON

_MOST_PERCENT = 1000.0


def _over(errors: Floats, sizes: Floats, at_zero: float) -> Floats:
    """Divide errors by sizes. Where a size is 0, give `at_zero`, or 0 if the error is 0 too."""
    with np.errstate(over="ignore"):
        return np.asarray(np.divide(errors, sizes, out=np.where(errors > 0, at_zero, 0.0), where=sizes > 0))


def _percentage(predictions: Floats, outcomes: Floats, at_zero: float) -> Floats:
    """Give each absolute error as a percentage of its outcome. Missing an outcome of 0 gives `at_zero`."""
    return _over(100 * np.abs(predictions - outcomes), np.abs(outcomes), at_zero)


def _symmetric(_: Parameters, predictions: Floats, outcomes: Floats) -> Floats:
    """Give each absolute error as a percentage of the mean size of its prediction and outcome, from 0 to 200."""
    return 200 * _over(np.abs(predictions - outcomes), np.abs(predictions) + np.abs(outcomes), 1.0)


def _scaled(given: Parameters, predictions: Floats, outcomes: Floats) -> Floats:
    """Divide each absolute error by the seasonal naive forecast's mean error. Each of many series has its own."""
    divisors = (
        given.columns["divisor"] if "divisor" in given.columns else np.full(len(outcomes), given.options["divisor"])
    )
    return _over(np.abs(predictions - outcomes), divisors, given.options["cap"])


PERCENTAGE_ERROR = Definition(
    "percentage_error",
    "percentage error",
    per_row=lambda given, predictions, outcomes: _percentage(predictions, outcomes, max(given.options["cap"], 100)),
    largest=lambda given: given.options["cap"],
    options=(CAP,),
    spellings=("mape", "mean_absolute_percentage_error"),
    words="percentage error (with each {mean}miss capped at {cap}%)",
    units="percent",
    # One outcome near 0 must not set the cap.
    cap_on=lambda _, predictions, outcomes: np.minimum(_percentage(predictions, outcomes, 100), 100),
    assumption=lambda _: "Before any cap, a miss where the outcome is 0 counts as the larger of the cap and 100%.",
)

SYMMETRIC_PERCENTAGE_ERROR = Definition(
    "symmetric_percentage_error",
    "symmetric percentage error",
    per_row=_symmetric,
    largest=lambda _: 200.0,
    spellings=("smape",),
    units="percent",
)

SCALED_ERROR = Definition(
    "scaled_error",
    "scaled error",
    per_row=_scaled,
    largest=lambda given: given.options["cap"],
    options=(CAP, SEASON, DIVISOR),
    spellings=("mase",),
    words="scaled error (the absolute error over {divisor}, with each {mean}miss capped at {cap} times that)",
    words_by_series="scaled error (over each series' own seasonal naive error{window}, with each {mean}miss capped at "
    "{cap})",
    units="multiples of the seasonal naive's mean error",
)

WEIGHTED_PERCENTAGE_ERROR = Definition(
    "weighted_percentage_error",
    "weighted percentage error",
    per_row=lambda _, predictions, outcomes: np.abs(predictions - outcomes),
    largest=lambda given: given.options["cap"],
    options=(CAP, OUTCOME_CAP),
    spellings=("wape", "wmape"),
    words="weighted percentage error (with each {mean}miss capped at {cap}, and each {mean}outcome at {outcome_cap})",
    units="percent",
    ratio=Ratio(
        denominator=lambda _, predictions, outcomes: np.abs(outcomes),
        largest_denominator=lambda given: given.options["outcome_cap"],
        combine=lambda errors, sizes: np.minimum(_over(100 * errors, sizes, _MOST_PERCENT), _MOST_PERCENT),
        largest=_MOST_PERCENT,
    ),
    assumption=lambda _: f"It is the expected error over the expected size of the outcome, up to {_MOST_PERCENT:g}%.",
)
