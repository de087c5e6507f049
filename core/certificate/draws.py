"""The pac_bayes bounds of single draws: for picking `network`, and for the pilot.

With several targets, a draw is judged by the mean of their bounds, each as a share of its range.
"""

import math
from collections.abc import Callable, Sequence

import numpy as np

from ergocert.core.arrays import Floats, Integers
from ergocert.core.bound.two_state import bound_from_growths, growths, optimistic_growths
from ergocert.core.certificate import claims
from ergocert.core.certificate.subjects import Paid
from ergocert.core.rows.prepare import Problem
from ergocert.core.rows.target import Case


def paid_by(problem: Problem, weights: Floats, log_w: float) -> Paid:
    scaling = problem.encoding.scaling_cost(problem.network.inputs_read(weights[None])[0])
    return Paid(-log_w, scaling + sum(metric.cost for metric in problem.metrics) + problem.shape_cost)


def observed_bound(
    problem: Problem,
    cases: Sequence[Case],
    paid: Paid,
    outputs: Floats,
    rows: slice | Integers,
    growths_of: Callable[[Floats], Floats] = optimistic_growths,
) -> float:
    """From outputs on some of the training rows. Vacuous bounds are put above 1, in the order of their nats."""
    spec, bounds = problem.spec, []
    nats = sum(paid) + claims.observed_grid(spec.horizon) + math.log(cases[0].shares / spec.delta)
    blocks = problem.rows.training_count // spec.horizon
    for case, predictions in zip(cases, problem.encoding.predictions(outputs), strict=True):
        growth = growths_of(case.metric.per_row(predictions, case.rows.outcomes[rows]))
        bound = bound_from_growths(growth, nats, blocks).value
        bounds.append(bound if bound < 1 else 1 + nats / blocks)
    return float(np.mean(bounds))


def best_draw(
    problem: Problem, cases: Sequence[Case], weights: Floats, log_w: Floats, check: Callable[[], None]
) -> int:
    """The draw with the lowest bound. Low estimates rule out most draws, and the rest are worked out exactly."""
    counted = slice(problem.rows.training_count // problem.spec.horizon * problem.spec.horizon)

    def bound(index: int, growths_of: Callable[[Floats], Floats]) -> float:
        check()
        outputs = problem.network.forward(weights[index], problem.rows.inputs[counted])
        paid = paid_by(problem, weights[index], float(log_w[index]))
        return observed_bound(problem, cases, paid, outputs, counted, growths_of)

    best, lowest = 0, math.inf
    for estimate, index in sorted((bound(index, optimistic_growths), index) for index in range(len(weights))):
        if estimate >= lowest:
            break
        if (value := bound(index, growths)) < lowest:
            best, lowest = index, value
    return best
