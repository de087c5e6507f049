"""Work out the scale's features for intervals that release 5eff241 stored, whose coefficients are for these alone."""

from dataclasses import replace

import numpy as np
import pandas as pd

from ergocert.core.arrays import Floats
from ergocert.core.features.history import History, Summary
from ergocert.core.intervals.scales import (
    CYCLES,
    ERROR,
    LEAST_HISTORY,
    OUTCOME,
    Sizes,
    log_ratio,
    season_of,
    window_of,
)
from ergocert.core.origins.points import Points
from ergocert.core.tables.table import Table

_LONGEST_LULL = 48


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


def released_sizes_of(record: Table, rows: Points, predictions: Floats) -> Sizes:
    """Work out the features that predict the size of each point's error, from what is known at its origin.

    `record` has each time's outcome, and the mean absolute error of the forecasts of it.
    """
    record, season, window = _while_active(record), season_of(record), window_of(record)
    outcomes, errors = (History(record, record.values[name]) for name in (OUTCOME, ERROR))
    whole, usual = Summary(statistic="mean", count=window), Summary(statistic="mean", period=season, count=CYCLES)
    past = [whole, Summary(statistic="latest", count=window), Summary(statistic="mean", period=season)]
    change = Summary(statistic="change", count=window)
    size, latest, last_season, base = outcomes.summarise([*past, change], rows).T
    base = np.where((base > 0) & (outcomes.length(rows) >= LEAST_HISTORY), base / np.sqrt(rows.distances), np.nan)
    recents = [
        usual.model_copy(update={"recent": count, "by_ratio": True})
        if season > 1
        else whole.model_copy(update={"count": count})
        for count in (1, 4, max(season, 16), 4 * max(season, 16))
    ]
    long, *others = errors.summarise([whole, usual, *recents], rows).T
    moves = np.abs(record.values[OUTCOME] - record.at_ticks(OUTCOME, record.ticks - season, record.series_ids))
    usual_move, recent_move, any_move = History(record, moves).summarise([usual, recents[2], whole], rows).T

    of_errors, closeness = [log_ratio(values, long) for values in others], rows.steps**-0.5
    features = [
        log_ratio(long, base),
        log_ratio(any_move, base),
        *of_errors,
        *(closeness * (values - of_errors[0] * (season > 1)) for values in of_errors[1:3]),
        log_ratio(usual_move, any_move),
        log_ratio(recent_move, any_move),
        log_ratio(predictions, np.abs(size) + base),
        log_ratio(predictions - latest, base),
        log_ratio(predictions - last_season, any_move),
        np.log(rows.distances),
        closeness,
    ]
    return Sizes(base, np.ones(len(rows)), np.column_stack(features), np.zeros((len(rows), 0)))
