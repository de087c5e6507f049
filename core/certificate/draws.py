"""The pac_bayes bounds of single draws: for picking `network`, and for the pilot.

With several targets, a draw is judged by the mean of their bounds, each as a fraction of its range.
"""

import math
from collections.abc import Callable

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


def complexity_of(rows: FitRows, network: Network, weights: Floats, log_w: float) -> FitComplexity:
    scaling = rows.encoding.scaling_cost(network.inputs_read(weights[None])[0])
    return FitComplexity(-log_w, scaling + sum(target.metric.cost for target in rows.targets) + rows.shape_cost)


def training_plan(rows: FitRows) -> Plan:
    """That of the pac_bayes bound on the observed claim."""
    question, spec = Question.of(rows.targets[0].guide), rows.spec
    delta = Budget.of(spec).entries.get(("bounds", "network", "pac_bayes", "observed"), spec.delta)
    horizon = claims.rows_in_flight(rows.series.ticks[rows.training], spec.horizon)
    return claims.observed_plan(rows.training_count, horizon, delta * question.shares["metric", "upper"])


def observed_bound(
    rows: FitRows,
    plan: Plan,
    complexity: FitComplexity,
    outputs: Floats,
    counted: slice | Integers,
    growths_of: Callable[[Floats], Floats] = optimistic_growths,
) -> float:
    """From outputs on some of the training rows. Vacuous bounds are put above 1, in the order of their nats."""
    bounds = []
    for target, predictions in zip(rows.targets, rows.encoding.predictions(outputs), strict=True):
        metric, nats = target.guide, sum(complexity) + plan.grid - math.log(plan.delta)
        costs = tilt_costs(likely_tilt(plan.blocks, metric.definition.is_binary))
        growth = growths_of(metric.per_row(predictions, target.outcomes[counted]))
        bound = bound_from_growths(growth, nats + costs, plan.blocks).value
        bounds.append(bound if bound < 1 else 1 + (nats + math.log(len(TILTS))) / plan.blocks)
    return float(np.mean(bounds))


def best_draw(rows: FitRows, network: Network, weights: Floats, log_w: Floats, check: Callable[[], None]) -> int:
    """The draw with the lowest bound. Low estimates rule out most draws, and the rest are worked out exactly."""
    counted = (plan := training_plan(rows)).rows

    def bound(index: int, growths_of: Callable[[Floats], Floats]) -> float:
        check()
        outputs = network.forward(weights[index], rows.inputs[counted])
        complexity = complexity_of(rows, network, weights[index], float(log_w[index]))
        return observed_bound(rows, plan, complexity, outputs, counted, growths_of)

    best, lowest = 0, math.inf
    for estimate, index in sorted((bound(index, optimistic_growths), index) for index in range(len(weights))):
        if estimate >= lowest:
            break
        if (value := bound(index, growths)) < lowest:
            best, lowest = index, value
    return best
