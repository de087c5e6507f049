"""This lists what a monitor raises alarms about: its limit, each requirement, and the intervals' miss rate."""

from dataclasses import replace
from typing import Literal, NamedTuple

import numpy as np
import scipy  # its parts load on first use

from ergocert.core.arrays import Floats, Integers
from ergocert.core.certificate.conclusions.headline import pick_headline
from ergocert.core.certificate.records.certificate import Certificate
from ergocert.core.certificate.records.entry import Side
from ergocert.core.limits import LARGEST_NUMBER
from ergocert.core.metrics.metric import Metric, Units
from ergocert.core.origins.points import row_means
from ergocert.core.wording import exact

Kind = Literal["limit", "requirement", "interval", "warning", "promise"]


def limit_of(certificate: Certificate) -> float:
    """Give the limit that the monitor holds the metric to: the spec's `limit`, or else the leading bound that stands.

    It is the most that is allowed. Where higher is better it is the least, and for a bias it is the most either way.
    """
    if (limit := certificate.resolved_spec.limit) is not None:
        return limit
    top, facts = certificate.leading, certificate.metric
    if top.status == "withheld":  # a promise leads even then
        top = pick_headline(
            [one for one in certificate.bounds if one.claim != "next_period"], facts.definition.better, top.predictor
        )
    least, most = facts.least if top.lower is None else top.lower, facts.range if top.bound is None else top.bound
    return {"lower": most, "higher": least, "zero": max(-least, most)}[facts.definition.better]


def allowed(certificate: Certificate) -> Units:
    """Give the range of the metric's values that are within the monitor's limit."""
    limit = limit_of(certificate)
    ends = {"lower": (-np.inf, limit), "higher": (limit, np.inf), "zero": (-limit, limit)}
    return Units(*ends[certificate.metric.definition.better])


def with_room(metric: Metric, limit: float) -> Metric:
    """Double the metric's cap until it can reach twice the limit, since no capped mean can pass a limit at the cap.

    A ratio must reach that far even where its denominator is largest. A metric with a natural range keeps it.
    """
    wanted = min(2 * abs(limit), ratio.largest if (ratio := metric.definition.ratio) else np.inf)
    while (
        metric.cap is not None
        and 2 * metric.cap <= LARGEST_NUMBER
        and metric.combine([units.high for units in metric.parts.values()]) < wanted
    ):
        options = {**metric.parameters.options, "cap": 2 * metric.cap}
        metric = replace(metric, parameters=replace(metric.parameters, options=options))
    return metric


def monitored_metric(view: Certificate) -> Metric:
    """Give the certificate's metric, with the cap that the monitor counts by."""
    return with_room(view.metric.to_metric(), limit_of(view))


def _untestable(metric: Metric) -> str | None:
    """Say that no alarm can test a metric which is no mean over rows, or return None for any other."""
    if metric.definition.statistic is None:
        return None
    return f"The {metric.definition.title} is no mean over rows, so no alarm tests it row by row."


def idle_limit(view: Certificate) -> str | None:
    """Explain that the metric can never pass its limit, as with 5 on an error rate, or return None if it can."""
    metric, limits = monitored_metric(view), allowed(view)
    if limits.low > metric.units.low or limits.high < metric.units.high:
        return _untestable(metric)
    cause = "The certificate has no useful bound to serve as a limit"
    if view.resolved_spec.limit is not None:
        cause = f"The limit of {exact(view.resolved_spec.limit)} can never be passed"
    return (
        f"{cause}, and the {metric.definition.title} always lies between {metric.units.low:g} and "
        f"{metric.units.high:g}. Certify the model again with a `limit` inside that range."
    )


class Watch(NamedTuple):
    """This is one side of one limit, which the monitor tests.

    With `weight`, the limit is on the model's loss minus that many times the baseline's.
    """

    kind: Kind
    name: str
    metric: Metric
    side: Side  # upper: it must not be above
    limit: float
    weight: float | None = None
    objection: str | None = None  # why it cannot be watched

    @property
    def key(self) -> str:
        """Give the name under which the monitor's state keeps this watch's sums."""
        return f"{self.kind} {self.side} {self.name}"

    @property
    def _slope(self) -> float:
        """Find how many times the denominator's mean a ratio's numerator is when the metric is at its limit."""
        most = self.metric.parts["numerator"].high / self.metric.parts["denominator"].high * 1e12

        def excess(slope: float) -> float:
            return self.metric.combine([slope, 1.0]) - self.limit

        return (
            0.0
            if excess(0) >= 0
            else most
            if excess(most) <= 0
            else float(scipy.optimize.brentq(excess, 0, most, xtol=1e-300, maxiter=2000))
        )

    @property
    def units(self) -> Units:
        """Give the range of the quantity that is tested: the metric, or a difference for a baseline or a ratio."""
        if self.metric.definition.ratio:
            over, under = self.metric.parts.values()
            return Units(-self._slope * under.high, over.high)
        return self.metric.units if self.weight is None else self.metric.units.less(self.weight)

    def _oriented(self, fractions: Floats) -> Floats:
        """Flip the fractions of a lower limit, so that higher is always worse."""
        return fractions if self.side == "upper" else 1 - fractions

    @property
    def level(self) -> float:
        """Give the limit as a fraction of the tested range, oriented so that higher is worse."""
        return float(
            self._oriented(self.units.fractions(np.array(0.0 if self.metric.definition.ratio else self.limit)))
        )

    def fractions(
        self, metric: Metric, predictions: Floats, outcomes: Floats, baseline: Floats | None, starts: Integers
    ) -> tuple[Floats, Floats]:
        """Measure each row as a fraction of the range, where higher is worse: with the cap, and without it.

        `metric` is its own, with the columns that it reads. `starts` is the place where each row begins.
        """
        parts = metric.uncapped(predictions, outcomes)
        terms = [(parts[name], units) for name, units in metric.parts.items()]
        factors = [1.0, -self._slope] if metric.definition.ratio else [1.0]
        if self.weight is not None and baseline is not None:
            terms.append((metric.uncapped(baseline, outcomes)["metric"], metric.units))
            factors.append(-self.weight)
        if metric.caps_means:
            terms, starts = [(row_means(values, starts), units) for values, units in terms], np.arange(len(starts))
        capped = np.dot(factors, [np.clip(values, *units) for values, units in terms])
        uncapped = np.dot(factors, [values for values, _ in terms]) - self.units.low
        furthest = LARGEST_NUMBER * self.units.width  # so that sums of them stay finite
        uncapped = np.clip(uncapped, -furthest, furthest) / self.units.width
        return row_means(self._oriented(self.units.fractions(capped)), starts), row_means(
            self._oriented(uncapped), starts
        )

    def in_users_units(self, fraction: float) -> float | None:
        """Convert a tested fraction back to the user's units, or give None for a ratio or the early warning."""
        if self.metric.definition.ratio or self.kind == "warning":
            return None
        return self.units.from_fraction(fraction if self.side == "upper" else 1 - fraction)


def baseline_objection(view: Certificate, metric: Metric) -> str | None:
    """Say why the monitor cannot compare the model with its baseline, or return None if it can."""
    baseline = view.resolved_spec.baseline
    if baseline and baseline.fit:
        return "Its baseline is another fit, which the monitor does not run. That fit has a monitor of its own."
    if metric.definition.reads_chances and not (baseline and baseline.column):
        return "Its baseline gives no probabilities."
    return None


def watches_of(view: Certificate) -> list[Watch]:
    """List one target's watches: on its limit first, then its requirements, its intervals and the early warning."""
    limits = allowed(view)
    sides: dict[Side, float | None] = {"upper": limits.high, "lower": limits.low}
    found = [
        Watch("limit", "limit", monitored_metric(view), side, end, objection=idle_limit(view))
        for side, end in sides.items()
        if end is not None and np.isfinite(end)
    ]
    for result in (one for one in view.requirements if one.target == view.headline.target):
        own, sides = view.metric_of(result), {"upper": result.at_most, "lower": result.at_least}
        widened = with_room(own, max(abs(end or 0.0) for end in sides.values()))
        found += [
            Watch("requirement", result.name, widened, side, end, objection=_untestable(own))
            for side, end in sides.items()
            if end is not None
        ]
        if (share := result.better_than_baseline_by) is not None:
            found.append(Watch("requirement", result.name, own, "upper", 0.0, 1 - share, baseline_objection(view, own)))
    if view.interval:
        found.append(
            Watch(
                "interval", "interval", view.metric_of(view.interval.entry), "upper", round(1 - view.interval.level, 12)
            )
        )
    if view.usual_errors:
        # It ranks errors among the certificate's, so it keeps the certificate's cap.
        found.append(Watch("warning", "early warning", view.metric.to_metric(), "upper", view.usual_errors.level))
    return found


def delta_of(watch: Watch, watches: list[Watch], delta: float) -> float:
    """Give one watch's part of δ.

    The limit takes half, or all if no requirement or interval is watched. The early warning has a whole δ of its own.
    """
    if watch.kind == "warning":
        return delta
    own = sum(one.kind == "limit" for one in watches)
    others = sum(one.kind in ("requirement", "interval") for one in watches)
    return delta / (1 + bool(others)) / (own if watch.kind == "limit" else others)
