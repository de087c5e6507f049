"""Turn the metric that a spec asks for into one with every option filled in."""

import math
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from functools import cached_property, partial
from typing import Any

import numpy as np

from ergocert.core.arrays import Floats
from ergocert.core.checks.ranges import check_range
from ergocert.core.errors import InputError, quote
from ergocert.core.evidence import caps
from ergocert.core.evidence.caps import Chosen
from ergocert.core.evidence.classes import cost_table, decision_of, positive_label
from ergocert.core.evidence.divisors import Divisors, divisor_window, naive_divisors, window_divisors
from ergocert.core.features.scaling import integer_cost
from ergocert.core.limits import LARGEST_NUMBER
from ergocert.core.metrics.catalogue import MetricSpec
from ergocert.core.metrics.decision import Decision
from ergocert.core.metrics.definition import Parameters, PerRow
from ergocert.core.metrics.metric import Metric
from ergocert.core.metrics.options import CAP, DIVISOR, ENDS, OUTCOME_CAP, POSITIVE, TABLE
from ergocert.core.metrics.predictions import lacking
from ergocert.core.origins.points import row_means
from ergocert.core.origins.series_shards import gathered, lagged
from ergocert.core.origins.split import Rows
from ergocert.core.spec import AnySpec
from ergocert.core.tables.columns import Column
from ergocert.core.tables.shards import Shards
from ergocert.core.tables.table import Table

PANEL_CAP = 8.0  # of one scaled error, in its series' own units, where independent series each make a row
_SCALED_UNIT = 2.0  # scaled errors are near 1, so the caps from 2 to 4 are made the cheapest to choose


@dataclass(frozen=True)
class MetricResolver:
    """This fills in the options that a spec leaves out of one target's metrics, such as the cap.

    The data that may choose them are a fit's training rows, or all the rows of a user's own model.
    """

    shards: Shards
    spec: AnySpec
    rows: Rows
    target: Column
    output_bound: float
    predict: Callable[[], Floats]  # for those rows: a linear fit's predictions, or the user's
    unit: float | None = None  # the target's scale, which a fit pays for anyway
    known_divisors: dict[int, Divisors] = field(default_factory=dict)  # by season, for these rows and this target

    @property
    def table(self) -> Table:
        """Give the data's clock, columns and series, with every row or with those that its checks need."""
        return self.shards.outline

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
        if (season := season or self.table.clock.season()) not in self.known_divisors:
            self.known_divisors[season] = naive_divisors(self.shards, self.rows, self.target.name, season)
        return self.known_divisors[season]

    def _require_divisors(self, divisors: Divisors, season: int) -> None:
        """Raise an InputError if none of the outcomes to be certified has a divisor."""
        rows = self.rows
        if np.isnan(divisors.by_outcome[rows.held_out if rows.training_count < len(rows) else rows.training]).all():
            raise InputError(
                f"scaled_error divides by the error of repeating the value {self.table.clock.dates.span(season)} "
                "earlier, and the rows before the certified ones have no such error. Give another `metric`, or a "
                "`divisor`.",
                fields=["metric", "metric.divisor"],
            )

    def _with_windows(self, metric: Metric) -> Metric:
        """Give each training outcome the divisor of the window before its origin.

        A bound on the training rows cannot use the series' own divisors, which those very rows gave.
        """
        rows, season, columns = self.rows, metric.parameters.options["season"], metric.parameters.columns
        measure = partial(window_divisors, target=self.target.name, season=season)
        earlier = gathered(self.shards, rows.points.take(rows.training), measure)
        divisors = np.concatenate([earlier, columns["divisor"][rows.held_out]])
        return replace(metric.reading({**columns, "divisor": divisors}), training_window=divisor_window(season))

    def _row_means(self, metric: Metric, score: PerRow) -> Floats:
        """Score the outcomes that may choose, and give each the mean size of its origin's scores."""
        metric = metric.on(self.rows.choosing)
        columns = metric.parameters.columns.values()
        known = np.flatnonzero(~np.any([lacking(self._predictions), *map(np.isnan, columns)], axis=0))
        if not len(known):
            return np.zeros(1)
        starts = replace(self.rows.points, values={}).take(self.rows.choosing).take(known).row_starts()
        sizes = np.abs(score(metric.on(known).parameters, self._predictions[known], self._outcomes[known]))
        return np.repeat(row_means(np.minimum(sizes, LARGEST_NUMBER**2), starts), np.diff(starts, append=len(known)))

    def _cap_of_means(self, metric: Metric) -> Chosen:
        """Choose the cap on an origin's mean. For one series' scaled error, it is in the target's units."""
        definition, options = metric.definition, metric.parameters.options
        one, two = (replace(metric.parameters, options={**options, "cap": cap}) for cap in (1.0, 2.0))
        metric = replace(metric, parameters=one)
        if "divisor" in options:
            metric = metric.reading({"divisor": np.ones(len(self.rows))})
        means = self._row_means(metric, definition.cap_on or definition.per_row)
        if not means.any():
            return caps.cap_of(means, self._outcomes)
        is_scaled = "divisor" in metric.parameters.columns and "divisor" not in options
        unit = _SCALED_UNIT if is_scaled else 1.0 if definition.cap_on else self.unit or 1.0
        return caps.cap_of_means(means, math.log2(definition.largest(two) / definition.largest(one)), unit)

    def _caps_means(self, asked: MetricSpec) -> bool:
        """Say whether the cap goes on an origin's mean: it is automatic, and a bound's rows have several outcomes."""
        has_range = self.target.name in self.spec.ranges and not asked.definition.cap_on
        is_of_many_scales = DIVISOR in asked.definition.options and "divisor" not in asked.options and self.table.panel
        is_automatic = CAP in asked.definition.options and "cap" not in asked.options
        is_pooled = self.rows.layout.is_pooled and not self.spec.independent_series
        return is_automatic and is_pooled and bool(is_of_many_scales or not has_range)

    def _cap(self, metric: Metric) -> Chosen:
        """Choose a metric's cap: the width of the target's declared range where that applies, or from the misses."""
        if metric.caps_means:
            return self._cap_of_means(metric)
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
        columns = {option: lagged(self.shards, self.rows.points, name, 0) for option, name in asked.columns.items()}
        decision = decision_of(self.table, self.spec) if asked.definition.is_of_classes else Decision()
        labels = self.target.labels if POSITIVE in takes or TABLE in takes or decision != Decision() else ()
        parameters = Parameters(options, self.output_bound, max(2, len(self.target.labels)), labels, columns, decision)
        metric = Metric(asked.name, parameters, caps_means=self._caps_means(asked))
        is_automatic, needs_windows = CAP in takes and "cap" not in options, False
        if DIVISOR in takes and "divisor" not in options:
            divisors = self.divisors(options["season"])
            if not self.table.panel:
                options["divisor"] = float(divisors.by_series[0])
            elif is_automatic and not metric.caps_means:
                options["cap"], is_automatic = PANEL_CAP, False
                while options["cap"] < reach:
                    options["cap"] *= 2
            self._require_divisors(divisors, options["season"])
            columns["divisor"] = divisors.by_outcome
            # Under an automatic cap, one series' divisor cancels in each row's fraction of the cap.
            needs_windows = self.rows.training_count > 0 and (bool(self.table.panel) or not is_automatic)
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
            sizes = self._row_means(metric, lambda *given: given[2]) if metric.caps_means else self._outcomes
            options["outcome_cap"], paid = Chosen(max(map(abs, ends)), 0.0) if ends else caps.cap_above(sizes)
            cost += paid
        return replace(self._with_windows(metric) if needs_windows else metric, cost=cost)

    def resolve_beside(self, asked: MetricSpec, rival: Floats) -> Metric:
        """Fill in a comparison's metric, with the larger of the caps that the model and its rival would get alone.

        The model's own cap would clip the rival's large errors, and could reverse their ranking.
        """
        ours, theirs = self.resolve(asked), rival[self.rows.choosing]
        if ours.cap is None or lacking(theirs).all():
            return ours
        return max(ours, replace(self, predict=lambda: theirs).resolve(asked), key=lambda metric: metric.range)
