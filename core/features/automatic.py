"""Choose the other columns and the targets' levels for a fit. A bound pays for what the training rows choose here."""

import math
from typing import NamedTuple

import numpy as np
import pandas as pd

from ergocert.core.arrays import Floats
from ergocert.core.errors import quote
from ergocert.core.features.candidates import Candidates
from ergocert.core.features.grid import ratio
from ergocert.core.features.history import Summary
from ergocert.core.features.label_groups import LabelGroups, group_labels, static_labels
from ergocert.core.features.outlook import Outlook
from ergocert.core.features.own_past import OwnPast
from ergocert.core.features.sure_gain import sure_gain
from ergocert.core.origins.points import Points
from ergocert.core.origins.validation import validated
from ergocert.core.spec import Spec
from ergocert.core.tables.table import Table
from ergocert.core.tables.text import fold

_SAMPLE = 50_000
_MOST_LABELS = 12
_MOST_MISSING = 0.1
_COUNTER_NAMES = frozenset({"id", "index", "idx", "instant", "row", "row_id", "rowid", "row_number", "#"})
_CLEARLY = 0.95
_MOST_JUDGED = 16_000  # examples
_FITTED_LEVELS = ("blend", "smoothed", "theta", "slow", "middle", "croston", "alike_mean", "alike_median")
_SURENESS = 0.97  # high, because the winner is the best of dozens of forecasts


def objection_to(table: Table, name: str, most_labels: float = _MOST_LABELS) -> str | None:
    """Say why a column should not be an input, going by its name, labels and gaps, which cost a bound nothing."""
    if (share := np.isnan(table.values[name]).mean()) > _MOST_MISSING:
        return f"{share:.0%} of it is missing"
    if (labels := len(table.columns[name].labels)) > most_labels:
        return f"it has {labels:,} categories"
    return "its name says that it numbers the rows" if fold(name) in _COUNTER_NAMES else None


def _copied(training: Table, name: str) -> str | None:
    """Say why a column is no use as an input if it only counts the rows or repeats the calendar, or else give None.

    Such a column leaves its training range, or doubles an input.
    """
    rows = training.take(np.flatnonzero(~np.isnan(training.values[name]))[-_SAMPLE:], [name])
    if len(rows) < 3 or not np.ptp(values := rows.values[name]):
        return None
    by_series = pd.Series(values).groupby(np.asarray(rows.series_ids))
    if (steps := by_series.diff().dropna()).gt(0).all() and len(steps) and (steps == steps.median()).mean() > 0.9:
        return "it counts the rows"
    if not rows.clock.has_calendar:
        return None
    local, years = rows.clock.local(rows.times), (rows.times[-1] - rows.times[0]) / (365.25 * 86_400e6)
    units = {"hour": (local.hour, 365), "weekday": (local.day_of_week, 52), "day of the month": (local.day, 12)}
    units |= {"month": (local.month, 1), "day of the year": (local.day_of_year, 1), "year": (local.year, 0)}
    for unit, (phases, per_year) in units.items():
        by_phase = pd.Series(values).groupby(np.asarray(phases)).agg(["min", "max"])
        if (by_phase["min"] == by_phase["max"]).all():
            is_relabelled = np.ptp(by_phase["min"].to_numpy() - by_phase.index.to_numpy()) == 0
            if is_relabelled or years * per_year >= 1.5:
                return f"it follows from the {unit}"
    return None


def other_columns(
    table: Table, training: Table, spec: Spec, warnings: list[str]
) -> tuple[list[str], dict[str, Floats], float]:
    """List the other columns that become inputs as they are, and give each series' label in those that are grouped.

    Also return the nats for leaving some out by their values.
    """
    others = [name for name in table.columns if name not in (*spec.targets, *spec.known_ahead)]
    objections = {name: objection_to(table, name) or _copied(training, name) for name in others}
    may_group, static = table.panel and not spec.is_of_classes, {}
    for name in (name for name in others if may_group and len(table.columns[name].labels) > _MOST_LABELS):
        if not objection_to(table, name, math.inf) and (labels := static_labels(training, name)) is not None:
            static[name], objections[name] = labels, None
    warnings += [f"{quote(name)} is not an input: {objection}." for name, objection in objections.items() if objection]
    return [name for name in others if not objections[name] and name not in static], static, len(others) * math.log(2)


class LevelChoice(NamedTuple):
    """This holds the summaries that serve as a target's level and scale, and the nats that choosing them costs."""

    level: Summary
    scale: Summary
    cost: float


class Choices(NamedTuple):
    """This holds all that decides which features a fit takes."""

    table: Table
    spec: Spec
    candidates: Candidates
    outlook: Outlook
    levels: dict[str, LevelChoice]  # for the targets that are measured against their own past
    other_columns: list[str]  # those that an `auto` fit reads, beside its targets and what is known ahead
    groups: dict[str, LabelGroups]  # of the static columns that have many labels

    @property
    def forecasts(self) -> list[Summary]:
        """List the simple forecasts of a target that has a level, plain and fitted."""
        return [*self.candidates.forecasts(), *self.candidates.fitted(self.outlook.has_drivers)]


def choose_level(past: OwnPast, examples: Points, name: str, spec: Spec, candidates: Candidates) -> LevelChoice:
    """Choose a target's level, which is the simple forecast that does best on the training examples, and its scale.

    A forecast must clearly beat the naive ones and the blend of the smoothers to replace them.
    """
    forecasts = candidates.forecasts()
    if spec.known_ahead:
        # Only a sum of past values holds their effects in a form that the network can take out again.
        forecasts = [one for one in forecasts if one.statistic != "median" and not one.by_ratio]
    naive = [place for place, one in enumerate(forecasts) if place == 0 or one == _seasonal_naive(one.period)]
    size = candidates.scale(forecasts[naive[:2][-1]])
    naive.append(len(forecasts))
    forecasts += [one for one in candidates.fitted(past.outlook.has_drivers) if one.statistic in _FITTED_LEVELS]
    # Before a whole season has passed, they cannot be told apart.
    if (is_later := past.history.length(examples) >= max(candidates.seasons, default=0)).mean() >= 1 / 3:
        examples = examples.take(is_later)
    if len(examples) > _MOST_JUDGED:
        examples = examples.take(np.sort(np.random.default_rng(0).permutation(len(examples))[:_MOST_JUDGED]))
    raw, stand_in = past.read([*forecasts, size], examples)
    values = np.column_stack([np.where(np.isnan(raw[one]), stand_in, raw[one]) for one in forecasts])
    sizes = np.nan_to_num(raw[size])
    misses = np.nan_to_num(np.abs(values - examples.values[name][0][:, None]))
    if examples.panel:
        usual = (np.bincount(examples.series_ids, sizes) / np.maximum(np.bincount(examples.series_ids), 1))[
            examples.series_ids
        ]
        misses = np.divide(misses, usual[:, None], out=np.zeros_like(misses), where=usual[:, None] > 0)
    losses = misses**2 if spec.loss == "square" else misses
    plain, paths = min(naive, key=losses.mean(axis=0).__getitem__), count_outcomes(examples) // spec.furthest
    gains = [sure_gain(losses[:, plain] - theirs, paths, _SURENESS) for theirs in losses.T]
    level = forecasts[int(np.argmax(gains)) if max(gains) > 0 else plain]
    return LevelChoice(level, candidates.scale(level), math.log(len(forecasts)))


def gains_from_days(past: OwnPast, examples: Points, name: str, level: Summary) -> bool:
    """Say whether the factors of special days clearly improve a level on the training examples of such days."""
    factors = past.day_factors(examples)
    chosen = np.flatnonzero((factors > 0) & (factors != 1))
    chosen = chosen[:: 1 + len(chosen) // _MOST_JUDGED]
    raw, stand_in = past.read([level], examples := examples.take(chosen))
    values, outcomes = np.where(np.isnan(raw[level]), stand_in, raw[level]), examples.values[name][0]
    adjusted, plain = (np.nansum(np.abs(one - outcomes)) for one in (values, values / factors[chosen]))
    return bool(adjusted <= _CLEARLY * plain)


def choose_groups(
    past: OwnPast, examples: Points, name: str, chosen: LevelChoice, table: Table, static: dict[str, Floats]
) -> dict[str, LabelGroups]:
    """Group the labels of each static column, by how the level of the target `name` misses.

    The validation examples are left out, so that the pilot can judge on them whether the groups are of use.
    """
    if not static:
        return {}
    examples = examples.take(~validated(examples.ticks, examples.series_ids))
    raw, stand_in = past.read([chosen.level, chosen.scale], examples)
    levels = np.where(np.isnan(raw[chosen.level]), stand_in, raw[chosen.level])
    misses, drivers = ratio(examples.values[name][0] - levels, raw[chosen.scale], np.nan), past.drivers_at(examples)
    return {
        column: group_labels(table.columns[column].labels, labels, examples, misses, drivers)
        for column, labels in static.items()
    }


def _seasonal_naive(period: int) -> Summary:
    """Give the summary that repeats the value of one period earlier."""
    return Summary(statistic="mean", period=period)


def count_outcomes(rows: Points) -> int:
    """Count the distinct outcomes, since several origins may forecast the same one."""
    return len(np.unique(rows.ticks * (rows.series_ids.max() + 1) + rows.series_ids))
