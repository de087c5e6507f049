"""This computes the PAC-Bayes bounds of single draws, which pick the `network` predictor and guide the pilot.

With several targets, a draw is judged by the mean of their bounds, each as a fraction of its range.
"""

import math
from collections.abc import Callable, Iterable
from concurrent.futures import ThreadPoolExecutor
from functools import partial

import numpy as np

from ergocert.core.arrays import Floats, Integers
from ergocert.core.bound.tilts import likely_tilt, tilt_costs
from ergocert.core.bound.two_state import TILTS, bound_from_growths, growths, optimistic_growths
from ergocert.core.certificate.bounds import one_sided
from ergocert.core.certificate.bounds.delta_budget import Budget
from ergocert.core.certificate.bounds.needed_sides import Question
from ergocert.core.certificate.bounds.one_sided import BoundPlan
from ergocert.core.evidence.table import FitComplexity
from ergocert.core.losses import Outputs
from ergocert.core.network import Network
from ergocert.core.origins.points import row_means
from ergocert.core.preparation.fit import FitRows


def complexity_of(rows: FitRows, network: Network, weights: Floats, log_w: float) -> FitComplexity:
    """Give the nats that one draw's bound pays: −log w for the sampler, and the cost of its scales, caps and shape."""
    scaling = rows.encoding.scaling_cost(network.inputs_read(weights[None])[0])
    return FitComplexity(-log_w, scaling + sum(target.metric.cost for target in rows.targets) + rows.shape_cost)


def training_plan(rows: FitRows) -> BoundPlan:
    """Plan the PAC-Bayes bound on the training rows, under the observed claim."""
    question, spec = Question.of(rows.targets[0].guide), rows.spec
    delta = Budget.of(spec).entries.get(("bounds", "network", "pac_bayes", "observed"), spec.delta)
    origins = rows.points.origins[_training_starts(rows)]
    horizon = one_sided.rows_in_flight(np.unique(origins), spec.furthest)
    return one_sided.observed_plan(len(origins), min(horizon, len(origins)), delta * question.shares["metric", "upper"])


def _training_starts(rows: FitRows) -> Integers:
    """Give the place where each of the bound's rows begins, among the training points."""
    return rows.points.take(rows.training).row_starts(bool(rows.spec.independent_series))


def _mean_bound(
    rows: FitRows,
    plan: BoundPlan,
    complexity: FitComplexity,
    by_target: Iterable[Floats],
) -> float:
    """Average the targets' bounds, given each one's growths at every tilt.

    A vacuous bound is put above 1 by its nats or its mean loss, so that such bounds can still be ranked.
    """
    bounds = []
    for target, growth in zip(rows.targets, by_target, strict=True):
        nats = sum(complexity) + plan.grid - math.log(plan.delta)
        costs = tilt_costs(likely_tilt(plan.blocks, target.guide.definition.is_binary and not rows.layout.is_pooled))
        bound = bound_from_growths(growth, nats + costs, plan.blocks).value
        # Among vacuous bounds, the cheapest network is the safest. But origins are often too few for any bound, and
        # it would then be the worst. So there the mean metric decides, which is the growth's slope at no tilt.
        is_by_error = rows.layout.is_pooled or rows.spec.is_automatic
        vacuous = -growth[0] / TILTS[0] if is_by_error else (nats + math.log(len(TILTS))) / plan.blocks
        bounds.append(bound if bound < 1 else 1 + vacuous)
    return float(np.mean(bounds))


class BoundEstimator:
    """This quickly estimates the bound of some draws, from their outputs on a subset of the training examples."""

    def __init__(self, rows: FitRows, chosen: Integers) -> None:
        self._rows, self._plan = rows, training_plan(rows)
        self._levels = rows.examples.inputs[chosen, len(rows.encoding.network_inputs) :]
        self._guides = [rows.example_guide(place).on(chosen) for place in range(len(rows.targets))]
        self._outcomes = rows.examples.outcomes[chosen].T.copy()

    def bound(self, complexity: FitComplexity, outputs: Outputs) -> float:
        """Estimate the draws' bound, averaged over the targets, from `outputs` of shape [draws, rows, outputs].

        It takes one draw at a time, so that the work stays in the processor's cache.
        """
        total = np.zeros((len(self._guides), len(TILTS)))
        for draw in outputs:
            predictions = self._rows.encoding.predictions(draw.astype(float), self._levels)
            for growth, guide, *pair in zip(total, self._guides, predictions, self._outcomes, strict=True):
                if guide.definition.is_binary:
                    growth -= TILTS * np.count_nonzero(guide.definition.per_row(guide.parameters, *pair)) / len(draw)
                else:
                    growth += optimistic_growths(guide.per_row(*pair))
        return _mean_bound(self._rows, self._plan, complexity, total / len(outputs))


def best_draw(
    rows: FitRows, network: Network, weights: Floats, log_w: Floats, check: Callable[[], None], threads: int = 1
) -> int:
    """Return the index of the draw whose bound on the training rows is lowest.

    `weights` is [draws, weights], and `log_w` is [draws]. `check` is called before each bound, and may raise to stop
    the search. Quick underestimates rule out most draws, and the rest are worked out exactly.
    """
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
        complexity = complexity_of(rows, network, weights[index], float(log_w[index]))
        return _mean_bound(rows, plan, complexity, map(growths_of, metrics))

    with ThreadPoolExecutor(threads) as pool:
        estimates = list(pool.map(partial(bound, growths_of=optimistic_growths), range(len(weights))))
    best, lowest = 0, math.inf
    for index in np.argsort(estimates, kind="stable").tolist():
        if estimates[index] >= lowest:
            break
        if (value := bound(index, growths)) < lowest:
            best, lowest = index, value
    return best
