"""Check whether a user's own predictions, sent with no `horizon`, can be taken as made one step ahead.

A forecast that is made one step ahead knows the error before it, and a sound one does not repeat that error. Forecasts
that are made further ahead share the surprises of the steps that they overlap in, so neighbouring errors are alike.
This check reads the outcomes, so it may only refuse: it never picks a horizon.
"""

import numpy as np
import pandas as pd
from scipy.special import stdtrit

from ergocert.core.arrays import Floats, Integers
from ergocert.core.errors import InputError
from ergocert.core.metrics.predictions import class_chances
from ergocert.core.origins.points import Points
from ergocert.core.spec import ExternalSpec

# Forecasts of a random walk that are made two steps ahead give 0.5, and further ones give more.
_LEAST_CORRELATION = 0.2
_FALSE_REFUSALS = 0.0005
_LEAST_TIMES = 5
_FARTHEST = 3.0  # deviations. A few wild errors must not hide what the others show


def _errors(rows: Points, predictions: Floats, spec: ExternalSpec) -> Floats | None:
    """Return the signed errors as [rows, parts], with a part for each class, or None where nothing is forecast."""
    outcomes = rows.values[spec.target][0]
    assert spec.metric is not None
    if "quantile" in spec.metric.options:
        # A quantile lies off the middle by design, and that gap persists as the spread does.
        return np.asarray(outcomes > predictions, float)[:, None]
    if spec.source is None:
        ends = spec.metric.columns
        if "lower" not in ends:
            return None
        lower, upper = (rows.values[ends[end]][0] for end in ("lower", "upper"))
        return np.asarray((outcomes > upper) * 1.0 - (outcomes < lower))[:, None]
    if spec.is_of_classes:
        chances = class_chances(np.nan_to_num(predictions, posinf=100, neginf=-100))
        return np.asarray((outcomes[:, None] == np.arange(chances.shape[1])) - chances)
    return (outcomes - predictions)[:, None]


def _standardised(errors: Floats, groups: Integers) -> Floats:
    """Give each group's errors a mean of 0 and a size of 1, so that neither a bias nor a large series counts."""
    counts = np.bincount(groups)
    centred = errors - np.column_stack([np.bincount(groups, part) / counts for part in errors.T])[groups]
    size, size_before = (np.sqrt(np.bincount(groups, (one**2).sum(axis=1)) / counts) for one in (centred, errors))
    return np.asarray(centred / np.where(size > 1e-9 * size_before, size, np.inf)[groups, None])


def _clear_correlation(rows: Points, errors: Floats, outcomes: Floats) -> float | None:
    """Return the correlation of each forecast's first error with the error before it, if chance cannot explain it."""
    groups = pd.factorize(rows.series_ids * int(rows.steps.max()) + rows.steps)[0]
    # Where the outcome hardly ever changes, as with a rare event, the errors only mirror the predictions.
    usual = pd.Series(outcomes).groupby(groups).transform("median").to_numpy()
    varies = np.bincount(groups, outcomes != usual) >= _LEAST_TIMES
    errors = _standardised(errors * varies[groups, None], groups)
    errors = _standardised(errors.clip(-_FARTHEST, _FARTHEST), groups)

    order = np.lexsort((rows.ticks, rows.series_ids))
    earlier, later = order[:-1], order[1:]
    is_pair = (rows.series_ids[earlier] == rows.series_ids[later]) & (rows.steps[later] == 1)
    earlier, later = earlier[is_pair], later[is_pair]
    # Series may err together, so the evidence is counted in times, and not in rows.
    times = np.unique(rows.ticks[later], return_inverse=True)[1]
    products = np.bincount(times, (errors[earlier] * errors[later]).sum(axis=1))
    if len(products) < _LEAST_TIMES or products.sum() <= 0:
        return None
    correlation = float(products.sum() / np.sqrt(np.sum(errors[earlier] ** 2) * np.sum(errors[later] ** 2)))
    noise = products.std(ddof=1) / np.sqrt(len(products))
    is_clear = products.mean() > stdtrit(len(products) - 1, 1 - _FALSE_REFUSALS) * noise
    return correlation if is_clear and correlation >= _LEAST_CORRELATION else None


def check_one_step(rows: Points, predictions: Floats, spec: ExternalSpec) -> None:
    """Raise an InputError that asks for `horizon`, if the spec has none and the errors belie one step.

    `predictions` has one entry for each of the `rows`, which hold the target and the metric's columns at lag 0.
    """
    if "horizon" in spec.model_fields_set or (spec.source and not spec.source.column):
        return
    if (errors := _errors(rows, predictions, spec)) is None:
        return
    if (correlation := _clear_correlation(rows, errors, rows.values[spec.target][0])) is not None:
        raise InputError(
            "How many steps ahead were these predictions made? Give that as `horizon`. Neighbouring errors have a "
            f"correlation of {correlation:.2f}, as those of forecasts made several steps ahead do, so one step cannot "
            "be assumed. If each prediction was made with the outcome before it known, give a `horizon` of 1.",
            fields=["horizon"],
        )
