"""Turn the metric that a spec asks for into one with every option filled in."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

from ergocert.core.arrays import Floats
from ergocert.core.checks.ranges import check_range
from ergocert.core.errors import InputError, quote
from ergocert.core.evidence import caps
from ergocert.core.evidence.caps import Chosen
from ergocert.core.evidence.classes import cost_table, decision_of, positive_label
from ergocert.core.evidence.divisors import Divisors, naive_divisors
from ergocert.core.features.scaling import integer_cost
from ergocert.core.limits import LARGEST_NUMBER
from ergocert.core.metrics.catalogue import MetricSpec
from ergocert.core.metrics.decision import Decision
from ergocert.core.metrics.definition import Parameters
from ergocert.core.metrics.metric import Metric
from ergocert.core.metrics.options import CAP, DIVISOR, ENDS, OUTCOME_CAP, POSITIVE, TABLE
from ergocert.core.metrics.predictions import lacking
from ergocert.core.origins.split import Rows
from ergocert.core.spec import AnySpec
from ergocert.core.tables.columns import Column
from ergocert.core.tables.table import Table

PANEL_CAP = 8.0  # of a scaled error, in each series' own units


@dataclass(frozen=True)
class MetricResolver:
    """This fills in the options that a spec leaves out of one target's metrics, such as the cap.

    The data that may choose them are a fit's training rows, or all the rows of a user's own model.
    """

    table: Table
    spec: AnySpec
    rows: Rows
    target: Column
    output_bound: float
    predict: Callable[[], Floats]  # for those rows: a linear fit's predictions, or the user's
    unit: float | None = None  # the target's scale, which a fit pays for anyway

    @cached_property
    def _predictions(self) -> Floats:
        """Give the predictions of the rows that may choose, working them out only once."""
        return self.predict()

    @property
    def _outcomes(self) -> Floats:
        """Give the outcomes of the rows that may choose."""
        return self.rows.points.values[self.target.name][0][self.rows.choosing]

    def _ends(self, name: str, given: tuple[float, float] | None) -> tuple[float, float]:
        """Give the declared [low, high] of a column, or raise an InputError if it has none or a value leaves it."""
        is_boolean = self.table.columns[name].type == "boolean"
        if (ends := given or self.spec.ranges.get(name, (0.0, 1.0) if is_boolean else None)) is None:
            raise InputError(
                f"The value metric needs the [low, high] that {quote(name)} can never leave, in `ranges`. It must be "
                "known beforehand: one that is read off these rows voids the bound.",
                fields=["ranges"],
            )
        check_range(self.table, name, *ends)
        return ends

    def divisors(self, season: int | None = None) -> Divisors:
        """Measure the seasonal naive errors that a scaled error divides by, by default at the clock's own season."""
        return naive_divisors(self.table, self.rows, self.target.name, season or self.table.clock.season())

    def _divisor_column(self, divisors: Divisors, season: int, is_paid: bool) -> tuple[Floats, float]:
        """Give the divisor of each outcome, or NaN if it is not counted, and the nats that the training rows owe.

        A bound on the training rows counts the rows that gave the divisors, so it must pay for them.
        """
        rows, (by_series, by_outcome) = self.rows, divisors
        if np.isnan(by_outcome[rows.held_out if rows.training_count < len(rows) else rows.training]).all():
            raise InputError(
                f"scaled_error divides by the error of repeating the value {self.table.clock.dates.span(season)} "
                "earlier, and the rows before the certified ones have no such error. Give another `metric`, or a "
                "`divisor`.",
                fields=["metric", "metric.divisor"],
            )
        if not (is_paid and rows.training_count):
            return by_outcome, 0.0
        paid = [caps.paid_divisor(size) for size in np.nan_to_num(by_series).tolist()]
        rounded = np.array([one.value or np.nan for one in paid])[rows.points.series_ids[rows.training]]
        return np.concatenate([rounded, by_outcome[rows.held_out]]), sum(one.cost for one in paid)

    def _cap(self, metric: Metric) -> Chosen:
        """Choose a metric's cap: the width of the target's declared range where that applies, or from the misses."""
        known = np.flatnonzero(~lacking(self._predictions))
        predictions, outcomes = self._predictions[known], self._outcomes[known]
        if cap_on := metric.definition.cap_on:
            misses = cap_on(metric.on(self.rows.choosing).on(known).parameters, predictions, outcomes)
            return caps.cap_of(np.nan_to_num(misses), outcomes)
        if ends := self.spec.ranges.get(self.target.name):
            return Chosen(ends[1] - ends[0], 0.0)
        misses = predictions - outcomes
        return caps.cap_in_units(misses, self.unit) if self.unit else caps.cap_of(misses, outcomes)

    def _named_options(self, asked: MetricSpec) -> dict[str, Any]:
        """Give the metric's options, filling in those that rest only on names, labels, the clock and ranges."""
        options, takes = asked.options, asked.definition.options
        if POSITIVE in takes:
            options["positive"] = positive_label(self.target, options.get("positive"))
        if TABLE in takes:
            options["table"] = cost_table(self.target, options["table"])
        if ENDS in takes:
            options["ends"] = self._ends(options["column"], options.get("ends"))
        if DIVISOR in takes:
            options.setdefault("season", self.table.clock.season())
        return options

    def resolve(self, asked: MetricSpec, reach: float = 0.0) -> Metric:
        """Fill in every option of a metric, and record in its `cost` the nats for those that the data chose.

        An automatic cap is doubled until the metric's range is at least `reach`, to keep a requirement's limit well
        inside it. An option that does not suit the table raises an InputError.
        """
        options, takes, cost = self._named_options(asked), asked.definition.options, 0.0
        columns = {option: self.rows.points.lagged(self.table, name, 0) for option, name in asked.columns.items()}
        decision = decision_of(self.table, self.spec) if asked.definition.is_of_classes else Decision()
        labels = self.target.labels if POSITIVE in takes or TABLE in takes or decision != Decision() else ()
        parameters = Parameters(options, self.output_bound, max(2, len(self.target.labels)), labels, columns, decision)
        metric, is_automatic = Metric(asked.name, parameters), CAP in takes and "cap" not in options
        if DIVISOR in takes and "divisor" not in options:
            divisors = self.divisors(options["season"])
            if not self.table.panel:
                options["divisor"] = float(divisors.by_series[0])
            elif is_automatic:
                options["cap"], is_automatic = PANEL_CAP, False
                while options["cap"] < reach:
                    options["cap"] *= 2
            # Under an automatic cap, the one divisor cancels in each row's fraction of the cap, and costs nothing.
            columns["divisor"], cost = self._divisor_column(divisors, options["season"], is_paid=not is_automatic)
        if is_automatic:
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

    def resolve_beside(self, asked: MetricSpec, rival: Floats) -> Metric:
        """Fill in a comparison's metric, with the larger of the caps that the model and its rival would get alone.

        The model's own cap would clip the rival's large errors, and could reverse their ranking.
        """
        ours, theirs = self.resolve(asked), rival[self.rows.choosing]
        if ours.cap is None or lacking(theirs).all():
            return ours
        return max(ours, replace(self, predict=lambda: theirs).resolve(asked), key=lambda metric: metric.range)
