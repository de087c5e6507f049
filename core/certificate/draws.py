"""The pac_bayes bounds of single draws: for picking `network`, and for the pilot.

With several targets, a draw is judged by the mean of their bounds, each as a fraction of its range.
"""

import math
from collections.abc import Callable, Iterable

import numpy as np

from ergocert.core.arrays import Floats, Integers
from ergocert.core.bound.tilts import likely_tilt, tilt_costs
from ergocert.core.bound.two_state import TILTS, bound_from_growths, growths, optimistic_growths
from ergocert.core.certificate import claims
from ergocert.core.certificate.budget import Budget
from ergocert.core.certificate.claims import Plan
from ergocert.core.certificate.ends import Question
from ergocert.core.certificate.subjects import FitComplexity
from ergocert.core.network import Network
from ergocert.core.rows.prepare import FitRows
from ergocert.core.rows.series import row_means


def complexity_of(rows: FitRows, network: Network, weights: Floats, log_w: float) -> FitComplexity:
    scaling = rows.encoding.scaling_cost(network.inputs_read(weights[None])[0])
    return FitComplexity(-log_w, scaling + sum(target.metric.cost for target in rows.targets) + rows.shape_cost)


def training_plan(rows: FitRows) -> Plan:
    """That of the pac_bayes bound on the observed claim."""
    question, spec = Question.of(rows.targets[0].guide), rows.spec
    delta = Budget.of(spec).entries.get(("bounds", "network", "pac_bayes", "observed"), spec.delta)
    origins = rows.series.origins[_training_starts(rows)]
    horizon = claims.rows_in_flight(np.unique(origins), spec.furthest)
    return claims.observed_plan(len(origins), min(horizon, len(origins)), delta * question.shares["metric", "upper"])


def _training_starts(rows: FitRows) -> Integers:
    return rows.series.take(rows.training).row_starts(bool(rows.spec.independent_series))


def _mean_bound(
    rows: FitRows,
    plan: Plan,
    complexity: FitComplexity,
    metrics: Iterable[Floats],
    growths_of: Callable[[Floats], Floats],
) -> float:
    """From each target's metrics. Vacuous bounds are put above 1, in the order of their nats or losses."""
    bounds = []
    for target, values in zip(rows.targets, metrics, strict=True):
        nats = sum(complexity) + plan.grid - math.log(plan.delta)
        costs = tilt_costs(likely_tilt(plan.blocks, target.guide.definition.is_binary and not rows.layout.is_pooled))
        bound = bound_from_growths(growths_of(values), nats + costs, plan.blocks).value
        # Origins are often too few for any bound, and the cheapest draw would then be the worst.
        vacuous = (nats + math.log(len(TILTS))) / plan.blocks if rows.is_plain else float(values.mean())
        bounds.append(bound if bound < 1 else 1 + vacuous)
    return float(np.mean(bounds))


class BoundEstimator:
    """The mean bound of some draws, from their outputs on the chosen examples."""

    def __init__(self, rows: FitRows, chosen: Integers) -> None:
        self._rows, self._plan = rows, training_plan(rows)
        self._frames = rows.examples.inputs[chosen, len(rows.encoding.network_inputs) :]
        self._guides = [rows.example_guide(place).on(chosen) for place in range(len(rows.targets))]
        self._outcomes = rows.examples.outcomes[chosen].T.copy()

    def bound(self, complexity: FitComplexity, outputs: Floats) -> float:
        """`outputs` are [draws, rows, outputs]. One draw at a time stays in the cache."""
        by_target = zip(*(self._rows.encoding.predictions(one, self._frames) for one in outputs), strict=True)
        metrics = (
            np.concatenate([guide.per_row(one, outcomes) for one in predictions])
            for guide, outcomes, predictions in zip(self._guides, self._outcomes, by_target, strict=True)
        )
        return _mean_bound(self._rows, self._plan, complexity, metrics, optimistic_growths)


def best_draw(rows: FitRows, network: Network, weights: Floats, log_w: Floats, check: Callable[[], None]) -> int:
    """The draw with the lowest bound. Low estimates rule out most draws, and the rest are worked out exactly."""
    plan, starts = training_plan(rows), _training_starts(rows)
    counted = slice(0, np.append(starts, rows.training_count)[plan.rows.stop])
    inputs, starts = rows.inputs[counted], starts[plan.rows]

    def bound(index: int, growths_of: Callable[[Floats], Floats]) -> float:
        check()
        predictions = rows.encoding.predictions(network.forward(weights[index], inputs), inputs)
        metrics = (
            row_means(target.guide.on(counted).per_row(values, target.outcomes[counted]), starts)
            for target, values in zip(rows.targets, predictions, strict=True)
        )
        return _mean_bound(
            rows, plan, complexity_of(rows, network, weights[index], float(log_w[index])), metrics, growths_of
        )

    best, lowest = 0, math.inf
    for estimate, index in sorted((bound(index, optimistic_growths), index) for index in range(len(weights))):
        if estimate >= lowest:
            break
        if (value := bound(index, growths)) < lowest:
            best, lowest = index, value
    return best
