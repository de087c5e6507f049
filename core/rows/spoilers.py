"""Warnings for what would make a true certificate one about the wrong thing.

They read every row, held-out ones too, so they may only ever be words: nothing here changes the
rows, the scaling or the model.
"""

import numpy as np
import pandas as pd

from ergocert.core.arrays import Floats, Integers
from ergocert.core.errors import quote
from ergocert.core.rows.series import Lags, Series
from ergocert.core.rows.split import Rows
from ergocert.core.tables.codes import code_warnings
from ergocert.core.tables.table import Table

_MANY_LOST = 0.1
_SAMPLE = 20_000
_LEAST_ROWS = 50
_UNEXPLAINED = 0.002  # of the target's variation: less is no forecast, but the answer
_MOST_TERMS = 5


def _roughness(outcomes: Floats, are_classes: bool) -> float:
    moves = np.diff(outcomes)
    return float(np.count_nonzero(moves) if are_classes else moves @ moves)


def _decides(values: Floats, outcomes: Floats, are_classes: bool) -> bool:
    """Whether the target is a function of these values: sorted by them, it hardly moves.

    A smooth series hardly moves in time order either, so a mere trend must not count.
    """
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


def _giveaways(series: Series, target: str, lags: Lags) -> list[str]:
    """At a longer lag too: a column such as rain_tomorrow gives the target away from the row before."""
    if len(series := series.take(slice(-_SAMPLE, None))) < _LEAST_ROWS:
        return []
    outcomes, are_classes = series.values[target][0], bool(series.columns[target].labels)
    nearest = {name: min(lags[name]) for name in lags if name != target}
    columns = {name: series.values[name][lag] for name, lag in nearest.items()}
    found = [
        f"{quote(name)} at lag {nearest[name]} gives"
        for name, values in columns.items()
        if _decides(values, outcomes, are_classes)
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


def _lost_rows(table: Table, lags: Lags, ticks: Integers) -> list[str]:
    every = set().union(*lags.values())
    longest = max(every, default=0)
    lost = np.setdiff1d(table.ticks[table.ticks >= table.ticks[0] + longest], ticks, assume_unique=True)
    if len(lost) <= _MANY_LOST * len(table) and len(ticks) >= (1 - 2 * _MANY_LOST) * len(table):
        return []
    in_gaps = np.zeros(len(lost), bool)
    for lag in every:
        in_gaps |= table.ticks[np.searchsorted(table.ticks, lost - lag)] != lost - lag
    causes = {
        "a lag falls in a gap in time": int(in_gaps.sum()),
        "a value is missing": int((~in_gaps).sum()),
        "a lag falls before the first row": len(table) - len(ticks) - len(lost),
    }
    told = "; ".join(f"for {count:,}, {cause}" for cause, count in causes.items() if count)
    return [
        f"Only {len(ticks):,} of the table's {len(table):,} rows can be used, and the certificate speaks only of "
        f"such rows. The others are lost to gaps: {told}."
    ]


def _absent_classes(series: Series, target: str, which: str) -> list[str]:
    labels = series.columns[target].labels
    seen = set(np.unique(series.values[target][0]).tolist()) if labels else set()
    return [
        f"The class {quote(label)} of {quote(target)} is missing from the {which}, so they show nothing about it."
        for place, label in enumerate(labels)
        if seen and place not in seen
    ]


def fit_warnings(table: Table, rows: Rows, target: str, lags: Lags) -> list[str]:
    return [
        *_giveaways(rows.series, target, lags),
        *code_warnings(table, [name for name in table.columns if name == target or name in lags]),
        *_lost_rows(table, lags, rows.series.ticks),
        *_absent_classes(rows.series.take(rows.held_out), target, "held-out rows"),
    ]


def own_model_warnings(table: Table, rows: Rows, target: str, lags: Lags) -> list[str]:
    """Its predictions should follow the target closely."""
    return [
        *code_warnings(table, [name for name in table.columns if name == target or name in lags]),
        *_lost_rows(table, lags, rows.series.ticks),
        *_absent_classes(rows.series, target, "rows that are certified"),
    ]
