"""Sort forecast points into the groups that a spec's `by` asks for."""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from ergocert.core.arrays import Floats, Integers
from ergocert.core.checks.leakage import decides
from ergocert.core.errors import InputError, quote, suggest
from ergocert.core.origins.points import Points
from ergocert.core.origins.series_shards import lagged
from ergocert.core.spec import CertificateSpec
from ergocert.core.tables.panel import Panel
from ergocert.core.tables.shards import Shards
from ergocert.core.tables.table import Table
from ergocert.core.tables.text import match_name
from ergocert.core.tables.time.stated import WEEKDAYS

MOST_GROUPS = 400
MOST_SERIES_GROUPS = 2000

_MOST_NUMBERS = 60
_UNITS: dict[str, tuple[Callable[[pd.DatetimeIndex], Any], Callable[[int], str]]] = {
    "hour": (lambda times: times.hour, str),
    "weekday": (lambda times: times.day_of_week, WEEKDAYS.__getitem__),
    "month": (lambda times: times.month, str),
    "quarter": (lambda times: times.quarter, "Q{}".format),
    "year": (lambda times: times.year, str),
    "day_of_year": (lambda times: times.day_of_year, str),
}


class Groups(NamedTuple):
    """This holds the labels of some groups, and the group that each forecast point is in."""

    labels: list[str]
    places: Floats  # of each row in `labels`, or NaN
    is_column: bool
    objection: str | None = None  # why they get no bounds
    is_step: bool = False


def _by_column(shards: Shards, name: str, rows: Points) -> Groups:
    """Group the points by a column's labels, or raise an InputError if it holds continuous numbers."""
    if (coded := (table := shards.outline.as_filed).as_labels(name, _MOST_NUMBERS)) is None:
        raise InputError(
            f"`by` names {quote(name)}, which holds continuous numbers. Cut it into a few categories.", fields=["by"]
        )
    values = lagged(shards, rows, name, 0)
    if not table.columns[name].labels:
        values = np.where(np.isnan(values), np.nan, np.searchsorted(np.unique(table.values[name]), values))
    return Groups(coded[0], values, is_column=True)


def _by_calendar(table: Table, unit: str, times: Integers) -> Groups:
    """Group the times by a calendar unit such as the weekday, or raise an InputError if they are not dates."""
    if not table.clock.has_calendar:
        raise InputError(
            f"`by` is {unit}, which needs a time column with dates, and this data set has none.", fields=["by"]
        )
    number_of, name_of = _UNITS[unit]
    numbers, places = np.unique(number_of(table.clock.local(times)), return_inverse=True)
    return Groups([name_of(number) for number in numbers.tolist()], places.astype(float), is_column=False)


def _by_series(panel: Panel, name: str, rows: Points) -> Groups:
    """Group the points by `name` if it is one of the columns that tell series apart, and otherwise by whole series."""
    keys = [key[panel.by.index(name)] if name in panel.by else ", ".join(key) for key in panel.keys]
    codes, labels = pd.factorize(np.array(keys, object))
    if len(labels) > MOST_SERIES_GROUPS:
        raise InputError(f"`by` makes {len(labels):,} groups, and the limit is {MOST_SERIES_GROUPS:,}.", fields=["by"])
    return Groups(labels.tolist(), codes[rows.series_ids].astype(float), is_column=False)


def _is_fixed(table: Table, name: str) -> bool:
    """Say whether this column has just one value in each series, which is then known beforehand."""
    ends = pd.Series(table.values[name]).groupby(np.asarray(table.series_ids)).agg(["min", "max"]).dropna()
    return bool((ends["min"] == ends["max"]).all())


def _objection(spec: CertificateSpec, by: str, target: str, rows: Points, places: Floats) -> str | None:
    """Say why the groups of the column `by` can get no bounds, or give None if they can.

    A group's bound is about outcomes that could still have gone either way. So the column must pass an input's checks:
    it may not leak the target, and must be known at the origin.
    """
    is_vouched_for, known = by in spec.known_ahead, ~np.isnan(places)
    outcomes, are_classes = rows.values[target][0][known], bool(rows.columns[target].labels)
    # A range of outcomes may well belong to one group, such as the days on which a shop is shut.
    is_cut_from_target = not is_vouched_for and decides(outcomes, places[known], are_classes=True)
    if is_cut_from_target or decides(places[known], outcomes, are_classes):
        remedy = (
            " If it really is known beforehand, list it in `known_ahead`."
            if is_cut_from_target and not are_classes
            else ""
        )
        return (
            f"{quote(by)} gives the target {quote(target)} away, and a group must be known before its outcome.{remedy}"
        )
    # An event is predicted when it comes, however long its outcome takes.
    if spec.furthest > 1 and not is_vouched_for and rows.clock.kind != "events":
        ahead = rows.clock.dates.span(spec.furthest)
        return f"A row's {quote(by)} must be known {ahead} ahead. If it is, list it in `known_ahead`."
    return None


def find_groups(shards: Shards, spec: CertificateSpec, target: str, rows: Points) -> Groups:
    """Group the forecast points as the spec's `by` says: by series, by step, by a column or by a calendar unit.

    A column comes before a calendar unit of the same name.

    Raises:
        InputError: `by` names the target, continuous numbers or nothing known, or it makes too many groups.
    """
    by, table = str(spec.by), shards.outline
    if by == target:
        raise InputError("`by` names the target, but a row's group must be known before its outcome.", fields=["by"])
    if table.panel and by not in table.columns and (by == "series" or match_name(by, table.panel.by) in table.panel.by):
        return _by_series(table.panel, match_name(by, table.panel.by), rows)
    if by == "step" and by not in table.columns:
        labels = [str(step) for step in range(1, spec.path_steps + 1)]
        return Groups(labels, np.asarray(rows.steps - 1, float), is_column=False, is_step=True)
    if by not in table.columns and by not in _UNITS:
        raise InputError(
            f"`by` is {quote(by)}, which is no column or calendar unit. "
            f"{suggest(by, [*_UNITS, 'step', *table.columns])}",
            fields=["by"],
        )
    groups = _by_column(shards, by, rows) if by in table.columns else _by_calendar(table, by, rows.times)
    if len(groups.labels) > MOST_GROUPS:
        raise InputError(f"`by` makes {len(groups.labels):,} groups, and the limit is {MOST_GROUPS}.", fields=["by"])
    if groups.is_column and rows.panel and _is_fixed(table.as_filed, by):
        return groups._replace(is_column=False)
    return groups._replace(objection=_objection(spec, by, target, rows, groups.places)) if groups.is_column else groups
