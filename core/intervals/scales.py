"""Predict how large an error to expect: the scale s of an interval ŷ ± q·s. All that s reads is known at the origin.

log s is linear in the logs of a few sizes: the usual error at this hour, recent errors, and the prediction itself.
"""

from dataclasses import replace
from typing import NamedTuple, Self

import numpy as np
import pandas as pd

from ergocert.core.arrays import Floats
from ergocert.core.documents import Document
from ergocert.core.features.history import History, Summary
from ergocert.core.origins.points import Points
from ergocert.core.tables.table import Table

OUTCOME, ERROR = "outcome", "error"
_CYCLES = 14
_MOST_SEASON = 400
_LEAST_HISTORY = 4
_LONGEST_LULL = 48
_STEADYING = 0.1
_PRIOR_ROWS = 40.0  # what the coefficients below count for
_STEPS = 40
_MOST_LOG = 5.0


class Sizes(NamedTuple):
    """These are the features from which the size of each point's error is predicted."""

    base: Floats  # the target's own mean change. NaN where it has none
    logs: Floats  # [rows, features], NaN where there is nothing to go on
    prior: Floats  # for each feature, a coefficient that suits most series


def season_of(record: Table) -> int:
    """Give the length of the clock's season in steps, or 1 if it is too long for a scale to use."""
    return season if (season := record.clock.season()) <= _MOST_SEASON else 1


def window_of(record: Table) -> int:
    """Count the steps that a scale looks back."""
    return _CYCLES * max(season_of(record), _CYCLES)


def _while_active(record: Table) -> Table:
    """Blank the rows that come long after a series' last nonzero outcome, or before its first.

    A long run of zeros, as before a launch, says nothing of the errors that follow it.
    """
    is_active = np.nan_to_num(record.values[OUTCOME]) != 0
    if is_active.all():
        return record
    latest = pd.Series(np.where(is_active, record.ticks, np.nan)).groupby(np.asarray(record.series_ids)).ffill()
    is_recent = record.ticks - latest.to_numpy() <= max(2 * season_of(record), _LONGEST_LULL)
    return replace(record, values={name: np.where(is_recent, values, np.nan) for name, values in record.values.items()})


def sizes_of(record: Table, rows: Points, predictions: Floats) -> Sizes:
    """Work out the features that predict the size of each point's error, from what is known at its origin.

    `record` has each time's outcome, and the mean absolute error of the forecasts of it.
    """
    record, season, window = _while_active(record), season_of(record), window_of(record)
    outcomes, errors = (History(record, record.values[name]) for name in (OUTCOME, ERROR))
    whole, usual = Summary(statistic="mean", count=window), Summary(statistic="mean", period=season, count=_CYCLES)
    past = [whole, Summary(statistic="latest", count=window), Summary(statistic="mean", period=season)]
    change = Summary(statistic="change", count=window)
    size, latest, last_season, base = outcomes.summarise([*past, change], rows).T
    base = np.where((base > 0) & (outcomes.length(rows) >= _LEAST_HISTORY), base / np.sqrt(rows.distances), np.nan)
    recents = [
        usual.model_copy(update={"recent": count, "by_ratio": True})
        if season > 1
        else whole.model_copy(update={"count": count})
        for count in (1, 4, max(season, 16), 4 * max(season, 16))
    ]
    long, *others = errors.summarise([whole, usual, *recents], rows).T
    moves = np.abs(record.values[OUTCOME] - record.at_ticks(OUTCOME, record.ticks - season, record.series_ids))
    usual_move, recent_move, any_move = History(record, moves).summarise([usual, recents[2], whole], rows).T

    def log_ratio(values: Floats, typical: Floats) -> Floats:
        """Give log(|values|/typical), steadied near 0 and clipped, or NaN where `typical` is not above 0."""
        ratios = np.divide(np.abs(values), typical, out=np.full(len(rows), np.nan), where=typical > 0)
        return np.asarray(np.clip(np.log(ratios + _STEADYING), -_MOST_LOG, _MOST_LOG))

    of_errors, closeness = [log_ratio(values, long) for values in others], rows.steps**-0.5
    features = [
        (log_ratio(long, base), 0.8),
        (log_ratio(any_move, base), 0.1),
        *zip(of_errors, (0.2, 0.0, 0.1, 0.2, 0.2), strict=True),
        *((closeness * (values - of_errors[0] * (season > 1)), 0.05) for values in of_errors[1:3]),
        (log_ratio(usual_move, any_move), 0.1),
        (log_ratio(recent_move, any_move), 0.0),
        (log_ratio(predictions, np.abs(size) + base), 0.0),
        (log_ratio(predictions - latest, base), 0.0),
        (log_ratio(predictions - last_season, any_move), 0.0),
        (np.log(rows.distances), 0.2),
        (closeness, 0.0),
    ]
    return Sizes(base, np.column_stack([values for values, _ in features]), np.array([prior for _, prior in features]))


class ScaleModel(Document):
    """This is a log-linear model of the size of a forecast's error."""

    usual_base: float  # where a series has no change of its own to go by
    centres: list[float]
    coefficients: list[float]
    intercept: float

    @classmethod
    def fit(cls, sizes: Sizes, misses: Floats, overlap: float) -> Self:
        """Fit the model to absolute errors, by a gamma regression with a log link and Fisher scoring.

        The coefficients are drawn towards their prior. `overlap` is the number of points that are worth about one.
        """
        bases = sizes.base[~np.isnan(sizes.base)]
        usual_base = float(np.median(bases)) if len(bases) else float(misses.mean()) or 1.0
        ratios = misses / np.nan_to_num(sizes.base, nan=usual_base)
        ratios = np.clip(ratios, 1e-9, max(np.quantile(ratios, 0.995), 1e-9))
        centres = np.nansum(sizes.logs, axis=0) / np.maximum((~np.isnan(sizes.logs)).sum(axis=0), 1)
        design = np.column_stack([np.nan_to_num(sizes.logs - centres), np.ones(len(misses))])
        ridge = np.diag([*[_PRIOR_ROWS * overlap] * len(centres), 0.0])
        prior, inverse = np.append(sizes.prior, np.log(ratios.mean())), np.linalg.inv(design.T @ design + ridge)
        found = prior.copy()
        for _ in range(_STEPS):
            residuals = np.minimum(ratios * np.exp(-design @ found), 20) - 1
            found += 0.5 * inverse @ (design.T @ residuals - ridge @ (found - prior))
        return cls(
            usual_base=usual_base, centres=centres.tolist(), coefficients=found[:-1].tolist(), intercept=found[-1]
        )

    def scales(self, sizes: Sizes) -> Floats:
        """Predict the size of each point's error, in the target's units."""
        logs = np.nan_to_num(sizes.logs - self.centres) @ np.array(self.coefficients) + self.intercept
        return np.asarray(np.nan_to_num(sizes.base, nan=self.usual_base) * np.exp(logs))
