"""From a spec's metric to one with every option settled."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

from ergocert.core.arrays import Flags, Floats
from ergocert.core.errors import InputError, quote, steps, suggest
from ergocert.core.limits import LARGEST_NUMBER
from ergocert.core.metrics.catalogue import MetricSpec
from ergocert.core.metrics.definition import Parameters
from ergocert.core.metrics.metric import Metric
from ergocert.core.metrics.options import CAP, DIVISOR, ENDS, OUTCOME_CAP, POSITIVE, TABLE
from ergocert.core.rows import caps
from ergocert.core.rows.caps import Chosen
from ergocert.core.rows.resolve import check_range
from ergocert.core.rows.scaling import integer_cost
from ergocert.core.rows.split import Rows
from ergocert.core.spec import AnySpec
from ergocert.core.tables.columns import Column, label_places
from ergocert.core.tables.table import Table
from ergocert.core.tables.text import fold

_LEAST_HISTORY = 20
_LEAST_SERIES_HISTORY = 8  # differences, for one of many series
PANEL_CAP = 8.0  # of a scaled error, in each series' own units


def _place(target: Column, label: object, option: str) -> int:
    if (place := label_places(target).get(fold(str(label)))) is None:
        hint = suggest(str(label), target.labels)
        raise InputError(f"`{option}` names {quote(label)}, which is no label of {quote(target.name)}. {hint}")
    return place


def _positive(target: Column, given: object) -> str:
    if given is None and len(target.labels) > 2:
        raise InputError(f"Name the class that is looked for as `positive`. {suggest('', target.labels)}")
    return target.labels[1 if given is None else _place(target, given, "positive")]


def _cost_table(target: Column, given: dict[str, dict[str, float]] | list[list[float]]) -> list[list[float]]:
    """By label, a right prediction may be left out, and costs nothing."""
    size, labels = len(target.labels), ", ".join(map(quote, target.labels))
    if isinstance(given, list):
        if [len(row) for row in given] != [size] * size:
            raise InputError(f"`table` needs {size} rows of {size} costs, for {labels} in that order.")
        costs = np.array(given, float)
    else:
        costs = np.where(np.eye(size), 0.0, np.nan)
        for true, row in given.items():
            for predicted, cost in row.items():
                costs[_place(target, true, "table"), _place(target, predicted, "table")] = cost
    if len(lacking := np.argwhere(np.isnan(costs))):
        true, predicted = (quote(target.labels[place]) for place in lacking[0])
        raise InputError(f"`table` has no cost for predicting {predicted} when it is {true}.")
    if not np.ptp(costs) > 1e-100:
        raise InputError("Every cost in `table` is the same, so there is nothing to bound.")
    return list(costs.tolist())


@dataclass(frozen=True)
class MetricSettler:
    """The data that may choose are a fit's training rows, or all the rows of a user's own model."""

    table: Table
    spec: AnySpec
    rows: Rows
    target: Column
    output_bound: float
    predict: Callable[[], Floats]  # for those rows: a linear fit's predictions, or the user's
    unit: float | None = None  # the target's scale, which a fit pays for anyway

    @cached_property
    def _predictions(self) -> Floats:
        return self.predict()

    @property
    def _outcomes(self) -> Floats:
        return self.rows.series.values[self.target.name][0][self.rows.choosing]

    def _ends(self, name: str, given: tuple[float, float] | None) -> tuple[float, float]:
        is_boolean = self.table.columns[name].type == "boolean"
        if (ends := given or self.spec.ranges.get(name, (0.0, 1.0) if is_boolean else None)) is None:
            raise InputError(
                f"The value metric needs the [low, high] that {quote(name)} can never leave, in `ranges`. It must be "
                "known beforehand: one that is read off these rows voids the bound."
            )
        check_range(self.table, name, *ends)
        return ends

    def _divisor(self, season: int) -> Chosen:
        """From the rows before those that are counted, or for want of any, from those."""
        name, ticks = self.target.name, self.table.ticks
        misses = np.abs(self.table.values[name] - self.table.at_ticks(name, ticks - season, self.table.members))
        counted = self.rows.series.origins[self.rows.held_out]
        last = counted[0] if len(counted) else ticks[-1]
        earlier = misses[~np.isnan(misses) & (ticks <= last)]
        is_past = self.rows.training_count > 0 or len(earlier) >= _LEAST_HISTORY
        if not (misses := earlier if is_past else misses[~np.isnan(misses)]).any():
            raise InputError(
                f"scaled_error divides by the error of repeating the value {steps(season)} earlier, and there is no "
                "such error to measure. Give another `season`, or a `divisor`."
            )
        if is_past and not self.rows.training_count:
            return Chosen(float(misses.mean()), 0.0)
        return caps.rounded_divisor(float(misses.mean()))

    def _naive_errors(self, season: int, rows: Flags, least: int = 1) -> Floats:
        """For each series, or NaN. One that is too short for a season goes by single steps."""
        table, name, found = self.table, self.target.name, np.full(self.table.series_count, np.nan)
        for lag in (season, 1):
            misses = np.abs(table.values[name] - table.at_ticks(name, table.ticks - lag, table.members))
            known = rows & ~np.isnan(misses)
            counts, sums = (np.bincount(table.members[known], weights, len(found)) for weights in (None, misses[known]))
            np.divide(sums, counts, out=found, where=np.isnan(found) & (counts >= least))
        return found

    def earlier_naive_errors(self, season: int, least: int = 1) -> Floats:
        """Each series' seasonal naive's mean error up to its first counted origin, or NaN."""
        table, series, counted = self.table, self.rows.series, self.rows.held_out
        firsts = np.full(table.series_count, table.ticks[-1])
        np.minimum.at(firsts, series.members[counted], series.origins[counted])
        return self._naive_errors(season, table.ticks <= firsts[table.members], least)

    def series_divisors(self, season: int) -> tuple[Floats, float]:
        """With the nats that the rows which chose them owe: a fit's training rows, or an own model's with no past."""
        found = self.earlier_naive_errors(season, 1 if self.rows.training_count else _LEAST_SERIES_HISTORY)
        if self.rows.training_count:
            chosen = dict(enumerate(map(caps.rounded_divisor, np.nan_to_num(found).tolist())))
        else:
            sizes = np.nan_to_num(self._naive_errors(season, np.ones(len(self.table), bool)))
            chosen = {place: caps.power_of_two_near(sizes[place]) for place in np.flatnonzero(np.isnan(found)).tolist()}
        found[list(chosen)] = [one.value for one in chosen.values()]
        return found, sum(one.cost for one in chosen.values())

    def score_divisors(self) -> Floats:
        """Unrounded, since no bound rests on them."""
        season = self.table.clock.season()
        if np.isnan(found := self.earlier_naive_errors(season)).any():
            found = np.where(np.isnan(found), self._naive_errors(season, np.ones(len(self.table), bool)), found)
        return found

    def _cap(self, metric: Metric) -> Chosen:
        if cap_on := metric.definition.cap_on:
            columns = {name: values[self.rows.choosing] for name, values in metric.parameters.columns.items()}
            misses = cap_on(replace(metric.parameters, columns=columns), self._predictions, self._outcomes)
            return caps.cap_of(np.nan_to_num(misses), self._outcomes)
        if ends := self.spec.ranges.get(self.target.name):
            return Chosen(ends[1] - ends[0], 0.0)
        misses = self._predictions - self._outcomes
        return caps.cap_in_units(misses, self.unit) if self.unit else caps.cap_of(misses, self._outcomes)

    def _named_options(self, asked: MetricSpec) -> dict[str, Any]:
        """Those that rest on names and labels alone."""
        options, takes = asked.options, asked.definition.options
        if POSITIVE in takes:
            options["positive"] = _positive(self.target, options.get("positive"))
        if TABLE in takes:
            options["table"] = _cost_table(self.target, options["table"])
        if ENDS in takes:
            options["ends"] = self._ends(options["column"], options.get("ends"))
        if DIVISOR in takes:
            options.setdefault("season", self.table.clock.season())
        return options

    def settle(self, asked: MetricSpec, reach: float = 0.0) -> Metric:
        """An automatic cap is doubled until the metric's range reaches this far, to keep a limit well inside it."""
        options, takes, cost = self._named_options(asked), asked.definition.options, 0.0
        columns = {option: self.rows.series.lagged(self.table, name, 0) for option, name in asked.columns.items()}
        labels = self.target.labels if POSITIVE in takes or TABLE in takes else ()
        parameters = Parameters(options, self.output_bound, max(2, len(self.target.labels)), labels, columns)
        metric, is_automatic = Metric(asked.name, parameters), CAP in takes and "cap" not in options
        if DIVISOR in takes and "divisor" not in options and self.table.panel:
            divisors, cost = self.series_divisors(options["season"])
            columns["divisor"] = divisors[self.rows.series.members]
            options.setdefault("cap", PANEL_CAP)
            is_automatic = False
            while "cap" not in asked.options and options["cap"] < reach:
                options["cap"] *= 2
        elif DIVISOR in takes and "divisor" not in options:
            options["divisor"], cost = self._divisor(options["season"])
        if is_automatic:
            # The divisor then cancels in each row's fraction of the cap, so it is not paid for.
            cap, cost = self._cap(metric)
            options["cap"] = cap / options.get("divisor", 1.0)
            doublings = 0
            while metric.range < reach and not asked.definition.ratio and 2 * options["cap"] <= LARGEST_NUMBER:
                options["cap"], doublings = 2 * options["cap"], doublings + 1
            # How often it is doubled does rest on the divisor.
            cost += integer_cost(doublings) if reach and DIVISOR in takes else 0.0
        if OUTCOME_CAP in takes and "outcome_cap" not in options:
            ends = self.spec.ranges.get(self.target.name)
            options["outcome_cap"], paid = Chosen(max(map(abs, ends)), 0.0) if ends else caps.cap_above(self._outcomes)
            cost += paid
        return replace(metric, cost=cost)
