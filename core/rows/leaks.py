"""Whether a column gives the target away. These checks read held-out rows, so they may only warn or withhold."""

import numpy as np
import pandas as pd

from ergocert.core.arrays import Floats
from ergocert.core.errors import quote
from ergocert.core.metrics.predictions import likeliest
from ergocert.core.rows.series import Lags, Series

_SAMPLE = 20_000
_LEAST_ROWS = 50
_UNEXPLAINED = 0.002  # of the target's variation: less is no forecast, but the answer
_MOST_TERMS = 5
_NEARLY_ALL = 0.98


def _roughness(outcomes: Floats, are_classes: bool) -> float:
    moves = np.diff(outcomes)
    return float(np.count_nonzero(moves) if are_classes else moves @ moves)


def decides(values: Floats, outcomes: Floats, are_classes: bool) -> bool:
    """Whether the target is a function of these values: sorted by them, it hardly moves.

    A smooth series hardly moves in time order either, so a mere trend must not count.
    """
    if len(values) < _LEAST_ROWS:
        return False
    values, outcomes = values[-_SAMPLE:], outcomes[-_SAMPLE:]
    outcomes = outcomes if are_classes else np.asarray(pd.Series(outcomes).rank(), float)
    shuffled = np.random.default_rng(0).permutation(len(values))
    in_order = _roughness(outcomes[shuffled[np.argsort(values[shuffled], kind="stable")]], are_classes)
    # Even a perfect rule changes class once for each further class.
    free = len(np.unique(outcomes)) - 1 if are_classes else 0
    by_chance, in_time = _roughness(outcomes[shuffled], are_classes), _roughness(outcomes, are_classes)
    return in_order <= _UNEXPLAINED * by_chance + free and 0 < 5 * in_order < in_time


def _adding_up(columns: dict[str, Floats], outcomes: Floats) -> list[str]:
    """The columns of which the target is a weighted sum, if there are any."""
    varying = {name: (values - values.mean()) / values.std() for name, values in columns.items() if values.std() > 0}
    if not 1 < len(varying) < len(outcomes) / 10:
        return []
    design, centred = np.column_stack(list(varying.values())), outcomes - outcomes.mean()
    weights = np.linalg.lstsq(design, centred)[0]
    if np.var(centred - design @ weights) >= _UNEXPLAINED * min(np.var(centred), np.var(np.diff(centred))):
        return []
    return [name for name, weight in zip(varying, weights, strict=True) if abs(weight) > 0.01 * np.abs(weights).max()]


def giveaways(series: Series, target: str, lags: Lags) -> list[str]:
    """At a longer lag too: a column such as rain_tomorrow gives the target away from the row before."""
    if len(series := series.take(slice(-_SAMPLE, None))) < _LEAST_ROWS:
        return []
    outcomes, are_classes = series.values[target][0], bool(series.columns[target].labels)
    nearest = {name: min(lags[name]) for name in lags if name != target}
    columns = {name: series.values[name][lag] for name, lag in nearest.items()}
    found = [
        f"{quote(name)} at lag {nearest[name]} gives"
        for name, values in columns.items()
        if decides(values, outcomes, are_classes)
    ]
    present = {
        name: values for name, values in columns.items() if nearest[name] == 0 and series.columns[name].type == "number"
    }
    if not found and not are_classes and (terms := _adding_up(present, outcomes)):
        found = [f"Together, {' and '.join(map(quote, terms[:_MOST_TERMS]))} at lag 0 give"]
    return [
        f"{subject} the target {quote(target)} away. Unless that is really known before the outcome, the "
        "certificate says nothing about forecasts: use a longer lag."
        for subject in found
    ]


def _is_copied(predictions: Floats, outcomes: Floats) -> bool:
    """Whether they are the outcomes, rounded or shaken a little, far more nearly than the row before is."""
    if np.mean((predictions - outcomes) ** 2) < _UNEXPLAINED * min(np.var(outcomes), np.var(np.diff(outcomes))):
        return True
    for rounded in (outcomes, *(np.round(outcomes, digits) for digits in range(-4, 4))):
        repeats, copies = np.mean(np.diff(rounded) == 0), np.isclose(predictions, rounded, 1e-9, 0).mean()
        if copies > 0.5 + 5 * repeats or (copies > _NEARLY_ALL and repeats < 0.8):
            return True
    return False


def prediction_giveaways(name: str, predictions: Floats, outcomes: Floats, are_classes: bool) -> list[str]:
    void = "If they were made with sight of the outcomes, this certificate is void."
    if np.array_equal(likeliest(predictions) if are_classes else predictions, outcomes):
        return [f"Every prediction is right. {void}"]
    predictions, outcomes = predictions[-_SAMPLE:], outcomes[-_SAMPLE:]
    if len(outcomes) < _LEAST_ROWS:
        return []
    ranked = predictions if predictions.ndim == 1 else np.asarray(likeliest(predictions), float)
    if decides(ranked, outcomes, are_classes) or (not are_classes and _is_copied(predictions, outcomes)):
        return [
            f"The predictions in {quote(name)} give the target away: they follow it too closely for a forecast. {void}"
        ]
    return []
