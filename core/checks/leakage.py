"""Detect columns that leak the target. These checks read held-out rows, so they may only warn or withhold."""

import numpy as np
import pandas as pd

from ergocert.core.arrays import Floats
from ergocert.core.checks.copies import LEAST_SURPRISES, copies_classes, copies_labels, copies_numbers
from ergocert.core.checks.surprises import Surprises
from ergocert.core.errors import quote
from ergocert.core.metrics.predictions import class_chances, likeliest
from ergocert.core.origins.points import Lags, Points
from ergocert.core.tables.time.clock import Clock

_SAMPLE = 20_000
_LEAST_ROWS = 50
_UNEXPLAINED = 0.002  # of the target's variation: less is no forecast, but the answer
_MOST_TERMS = 5
_MOST_LABELS = 32
_CLOSE = 0.05  # of a usual surprise


def _roughness(outcomes: Floats, are_classes: bool) -> float:
    """Measure how much neighbouring outcomes differ: count the changes of class, or sum the squared changes."""
    moves = np.diff(outcomes)
    return float(np.count_nonzero(moves) if are_classes else moves @ moves)


def decides(values: Floats, outcomes: Floats, are_classes: bool) -> bool:
    """Say whether the outcomes are nearly a function of the values, so that sorted by the values, they hardly move.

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


def _is_a_function_of(past: Surprises, values: Floats) -> bool:
    """Say whether rows with nearly the same value have nearly the same outcome, even where it is a surprise."""
    values = values[past.places]
    if not decides(values, past.outcomes, are_classes=False):
        return False
    shuffled = np.random.default_rng(0).permutation(len(values))
    order = shuffled[np.argsort(values[shuffled], kind="stable")]
    (before, here, after), outcomes = (values[order][part] for part in np.s_[:-2, 1:-1, 2:]), past.outcomes[order]
    between = outcomes[:-2] + (outcomes[2:] - outcomes[:-2]) * (here - before) / np.maximum(after - before, 1e-300)
    is_close = np.abs(outcomes[1:-1] - between) < _CLOSE * past.yardsticks[order][1:-1]
    is_surprise = past.is_surprise[order][1:-1]
    return bool(is_surprise.sum() >= LEAST_SURPRISES and is_close[is_surprise].mean() > 0.75)


def _gives_classes(past: Surprises, values: Floats, outcomes: Floats) -> bool:
    """Say whether a column leaks the classes: it sorts them, or has a few labels that each stand for one class."""
    if past.is_surprise.sum() >= LEAST_SURPRISES and decides(values, outcomes, are_classes=True):
        return True
    distinct, labels = np.unique(values, return_inverse=True)
    if len(distinct) > _MOST_LABELS:
        return copies_labels(past, values.round())
    counts = np.zeros((len(distinct), int(outcomes.max()) + 1))
    np.add.at(counts, (labels, outcomes.astype(int)), 1)
    return copies_labels(past, counts.argmax(axis=1)[labels].astype(float))


def _adding_up(past: Surprises, columns: dict[str, Floats], outcomes: Floats) -> list[str]:
    """Name the columns of which the target is a weighted sum. The list is empty if it is no such sum."""
    varying = {name: (values - values.mean()) / values.std() for name, values in columns.items() if values.std() > 0}
    if not 1 < len(varying) < len(outcomes) / 10:
        return []
    design = np.column_stack(list(varying.values()))
    weights = np.linalg.lstsq(design, outcomes - outcomes.mean())[0]
    if not copies_numbers(past, outcomes.mean() + design @ weights):
        return []
    return [name for name, weight in zip(varying, weights, strict=True) if abs(weight) > 0.01 * np.abs(weights).max()]


def input_leaks(points: Points, target: str, lags: Lags) -> list[str]:
    """Return a warning for each input that gives the target away.

    A longer lag may do so too: a column such as rain_tomorrow gives the target away from the row before.
    """
    nearest = {name: min(lags[name]) for name in lags if name != target}
    if not nearest or len(points) < _LEAST_ROWS:
        return []
    outcomes, are_classes = points.values[target][0], bool(points.columns[target].labels)
    past = Surprises.of(points, outcomes, are_classes)

    def gives_away(values: Floats) -> bool:
        """Say whether one column's values leak the target, once their gaps are filled with the median."""
        if not (is_known := ~np.isnan(values)).any():
            return False
        values = np.where(is_known, values, np.median(values[is_known]))
        if are_classes:
            return _gives_classes(past, values, outcomes)
        return copies_numbers(past, values) or _is_a_function_of(past, values)

    columns = {name: points.values[name][lag] for name, lag in nearest.items()}
    found = [f"{quote(name)} at lag {nearest[name]} gives" for name, values in columns.items() if gives_away(values)]
    present = {
        name: values for name, values in columns.items() if nearest[name] == 0 and points.columns[name].type == "number"
    }
    if not found and not are_classes and (terms := _adding_up(past, present, outcomes)):
        found = [f"Together, {' and '.join(map(quote, terms[:_MOST_TERMS]))} at lag 0 give"]
    return [
        f"{subject} the target {quote(target)} away. Unless that is really known before the outcome, the "
        "certificate says nothing about forecasts: use a longer lag."
        for subject in found
    ]


def prediction_leaks(
    name: str, predictions: Floats, outcomes: Floats, are_classes: bool, rows: Points | Surprises | None = None
) -> list[str]:
    """Return a warning if the column `name` of predictions copies the outcomes, and otherwise none.

    For classes, `predictions` holds logits. `rows` says which series and time each outcome belongs to. Without it, they
    are one series, in time order. Several models may share the `Surprises` of those rows, and give that in its place.
    """
    if rows is None:
        ticks = np.arange(len(outcomes))
        rows = Points(Clock(), ticks, ticks, np.zeros_like(ticks), np.ones_like(ticks))
    past = Surprises.of(rows, outcomes, are_classes) if isinstance(rows, Points) else rows
    if are_classes:
        is_copy = copies_classes(past, class_chances(np.nan_to_num(predictions, posinf=100, neginf=-100)))
    else:
        is_copy = copies_numbers(past, predictions) or _is_a_function_of(past, predictions)
    if not is_copy:
        return []
    void = "If they were made with sight of the outcomes, this certificate is void."
    if np.array_equal(likeliest(predictions) if are_classes else predictions, outcomes):
        return [f"Every prediction is right. {void}"]
    return [f"The predictions in {quote(name)} give the target away: they follow it too closely for a forecast. {void}"]
