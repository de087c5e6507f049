"""This module guesses why a table's times repeat, so that its refusal can name the parameter that reads it rightly."""

from itertools import combinations

import numpy as np
import pandas as pd

from ergocert.core.arrays import Flags
from ergocert.core.errors import listing, quote
from ergocert.core.tables.backtests import counts_steps, is_origin_name
from ergocert.core.tables.table import Table
from ergocert.core.tables.text import fold
from ergocert.core.tables.time.instants import DAY
from ergocert.core.tables.time_columns import HOUR_NAMES

_SAMPLE = 50_000
_MOST_TRIED = 8
_LEAST_MOVES = 20


def frame_of(table: Table, rows: Flags | slice) -> pd.DataFrame:
    """Return these rows' values as a DataFrame with numbered columns. Column 0 stands for the time and the series."""
    slots = np.cumsum(~table.repeats)
    return pd.DataFrame(dict(enumerate(values[rows] for values in (slots, *table.values.values()))))


def _sizes(table: Table, frame: pd.DataFrame) -> dict[int, int]:
    """Count the distinct values of each column of `frame` that holds labels or whole numbers, the fewest first."""
    sizes = {
        place: frame[place].nunique()
        for place, column in enumerate(table.columns.values(), 1)
        if column.labels or (frame[place] % 1 == 0).all()
    }
    return {place: sizes[place] for place in sorted(sizes, key=sizes.__getitem__) if sizes[place] > 1}


def _telling_apart(table: Table) -> list[str]:
    """Name the one or two columns whose few values tell apart the rows of each time, if many times are repeated."""
    frame, names = frame_of(table, slice(_SAMPLE)), dict(enumerate(table.columns, 1))
    repeats = int(frame[0].duplicated().sum())
    if repeats < 0.1 * len(frame):
        return []
    sizes, most = _sizes(table, frame), frame[0].value_counts().max()
    # With no other column left to forecast, a column can only be the outcome.
    few = [place for place, size in sizes.items() if size <= 2 * most][:_MOST_TRIED]
    for places in [*combinations(few, 1), *combinations(few, 2)]:
        if len(places) < len(names) and frame.duplicated([0, *places]).sum() <= 0.02 * repeats:
            return [names[place] for place in places]
    # Series that start at different times are more than any one time shows.
    labelled = [place for place in sizes if table.columns[names[place]].labels][:_MOST_TRIED]
    for places in [*combinations(labelled, 1), *combinations(labelled, 2)]:
        if not frame.duplicated([0, *places]).any() and len(frame.drop_duplicates(list(places))) < len(frame) / 3:
            return [names[place] for place in places]
    return []


def _with_panel(table: Table, names: list[str]) -> str:
    """Quote the value of `series_by` that adds these columns to those that already tell the series apart."""
    return quote(",".join([*(table.panel.by if table.panel else []), *names]))


def series_advice(table: Table) -> str:
    """Say which columns seem to tell several series apart, and how to read them. It is empty if none do."""
    if not (names := _telling_apart(table)):
        return ""
    found = {name: table.as_labels(name, len(table)) or ([], None) for name in names}
    picks = " and ".join(quote(f"{name}={labels[0]}") for name, (labels, _) in found.items())
    return (
        f"The table seems to hold several series, told apart by {' and '.join(map(quote, names))}. "
        f"To read them all, set `series_by` to {_with_panel(table, names)}. "
        f"Or pick one with `series`, such as {picks}. "
    )


def _origin_and_series(table: Table) -> list[str]:
    """Name the column that tells a back-test's forecasts apart, and then any that tell its series apart.

    In a back-test, rows of one time and series share their outcome. Each window is a run of times with its own start.
    """
    frame, names = frame_of(table, slice(_SAMPLE)), dict(enumerate(table.columns, 1))
    sizes, ranks = _sizes(table, frame), pd.Series(np.unique(table.times[:_SAMPLE], return_inverse=True)[1])
    by_name = sorted(sizes, key=lambda place: (not is_origin_name(names[place]), counts_steps(names[place])))
    few = list(sizes)[: _MOST_TRIED // 2]
    for origin in by_name[:_MOST_TRIED]:
        others = [place for place in few if place != origin]
        for series in [(), *combinations(others, 1), *combinations(others, 2)]:
            if frame.duplicated([0, *series, origin]).any() or not frame.duplicated([0, *series]).any():
                continue
            spans = ranks.groupby(frame[origin]).agg(["min", "max", "nunique"])
            are_windows = spans["min"].is_unique and (spans["max"] - spans["min"] + 1 == spans["nunique"]).all()
            outcomes = len(frame.drop_duplicates([0, *series]))
            shares_outcome = any(
                len(frame.drop_duplicates([0, *series, place])) == outcomes and frame[place].nunique() > len(spans) / 4
                for place in names.keys() - {origin, *series}
                if not table.columns[names[place]].labels
            )
            is_named = is_origin_name(names[origin])
            if (are_windows and len(spans) > 2 and shares_outcome) or (is_named and (are_windows or shares_outcome)):
                return [names[place] for place in (origin, *series)]
    return []


def are_transactions(table: Table) -> bool:
    """Say whether the rows look like single sales: many times repeat, and some far more often than others."""
    counts = np.bincount(np.cumsum(~table.repeats))[1:]
    return bool(table.repeats.mean() > 0.1 and len(np.unique(counts)) > 2)


def _outcomes_recur(table: Table) -> bool:
    """Say whether most times repeat, with one varying column the same in each repeat, as a back-test's outcome is."""
    rows = np.flatnonzero(table.repeats[:_SAMPLE])
    numbers = [table.values[name] for name, column in table.columns.items() if not column.labels]
    same = [(values[rows] == values[rows - 1]).all() and len(np.unique(values[rows])) > 5 for values in numbers]
    is_even = not are_transactions(table.take(slice(len(table) // 4, 3 * len(table) // 4)))
    return len(rows) > min(len(table), _SAMPLE) / 3 and any(same) and not all(same) and is_even


def likely_cause(table: Table) -> tuple[str, list[str]]:
    """Guess why times repeat. Return a sentence of advice, which may be empty, and the parameters that it names."""
    clock, names = table.clock, _telling_apart(table)
    if names and clock.has_calendar and fold(names[0]) in HOUR_NAMES:
        joined = ",".join([*clock.columns, *names])
        return f"The hour seems to be in {quote(names[0])}: set `time` to {quote(joined)}. ", ["time"]
    if found := _origin_and_series(table):
        series = f", and `series_by` to {_with_panel(table, found[1:])}" * (len(found) > 1)
        return (
            f"This seems to be a back-test, with several forecasts of each time. Set `origin` to {quote(found[0])}"
            f"{series}. "
        ), ["origin", *["series_by"] * bool(series)]
    if names:
        return series_advice(table), ["series_by", "series"]
    if clock.has_calendar and not clock.timezone and (table.times % DAY).any():
        local = clock.local(table.times[table.repeats])
        if ((local.day_of_week == 6) & (local.hour < 4) & local.month.isin([3, 4, 9, 10, 11])).all():
            return "This looks like the hour that comes twice when clocks go back: set `timezone`. ", ["timezone"]
    if _outcomes_recur(table):
        return "If this is a back-test, add a column of its cutoffs, named cutoff. ", []
    moves = np.diff(np.unique(table.times[:_SAMPLE]))
    is_irregular = len(moves) > _LEAST_MOVES and np.mean(moves < 0.5 * np.median(moves)) > 0.15
    if not (is_irregular or are_transactions(table)):
        return "", []
    step = " and `step` to a duration such as P1D" * bool(is_irregular)
    labels = [name for name, column in table.columns.items() if 2 * len(column.labels) in range(3, len(table) // 5)]
    series = f", and name any column that tells series apart, such as {listing(labels[:1], 1)}, in `series_by`"
    has_series = bool(labels) and not table.panel
    return (
        f"If each row is one sale, set `duplicates` to sum{step}{series * has_series}. "
        "If each is judged on its own, as a loan is, set `step` to events. "
    ), [*["series_by"] * has_series, "step"]
