"""This computes the PAC-Bayes bounds of single draws, which pick the `network` predictor and guide the pilot.

With several targets, a draw is judged by the mean of their bounds, each as a fraction of its range.
"""

import math
from collections.abc import Callable, Iterable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from functools import partial

import numpy as np

from ergocert.core.arrays import Floats, Integers
from ergocert.core.bound.tilts import likely_tilt, tilt_costs
from ergocert.core.bound.two_state import TILTS, bound_from_growths, growths, optimistic_growths
from ergocert.core.certificate.bounds import one_sided
from ergocert.core.certificate.bounds.delta_budget import Budget
from ergocert.core.certificate.bounds.needed_sides import Question
from ergocert.core.certificate.bounds.one_sided import BoundPlan
from ergocert.core.evidence.caps import capped_means
from ergocert.core.evidence.table import FitComplexity
from ergocert.core.features.spans import reach_of_network
from ergocert.core.losses import Outputs
from ergocert.core.metrics.metric import Metric
from ergocert.core.network import Network
from ergocert.core.preparation.fit import FitRows


def complexity_of(rows: FitRows, network: Network, weights: Floats, log_w: float) -> FitComplexity:
    """Give the nats that one draw's bound pays: −log w for the sampler, and the cost of its scales, caps and shape."""
    inputs_read = network.inputs_read(weights[None])[0]
    choices = rows.encoding.scaling_cost(inputs_read) + sum(target.metric.cost for target in rows.targets)
    reach = partial(reach_of_network, rows.encoding, rows.table, inputs_read)
    return FitComplexity(-log_w, choices + rows.shape_cost, reach)


def _training_rows(rows: FitRows) -> tuple[Integers, Integers]:
    """Give the places of the training points that the bound counts, and where each of its rows begins among them."""
    is_known = np.all([target.main.known[rows.training] for target in rows.targets], axis=0)
    # With nothing to count there is no bound, but the draws must still be ranked.
    places = np.flatnonzero(is_known if is_known.any() else ~is_known)
    return places, replace(rows.points, values={}).take(places).row_starts(bool(rows.spec.independent_series))


def training_plan(rows: FitRows) -> BoundPlan:
    """Plan the PAC-Bayes bound on the training rows, under the observed claim."""
    question, spec = Question.of(rows.targets[0].guide), rows.spec
    delta = Budget.of(spec).entries.get(("bounds", "network", "pac_bayes", "observed"), spec.delta)
    places, starts = _training_rows(rows)
    origins = rows.points.origins[places[starts]]
    horizon = min(one_sided.rows_in_flight(np.unique(origins), spec.furthest), len(origins))
    share = delta * question.shares["metric", "upper"]
    return one_sided.observed_plan(len(origins), horizon, share, keeps_every_row=rows.layout.is_pooled)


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
        nats = complexity.sampler + complexity.choices + plan.grid - math.log(plan.delta)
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
                elif guide.caps_means:
                    # The examples make no whole origins, so every origin is taken to have their mean.
                    growth += growths(guide.units.fractions(np.array([guide.measure_uncapped(*pair)])))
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
    plan, (places, starts) = training_plan(rows), _training_rows(rows)
    places = places[: np.append(starts, len(places))[plan.rows.stop]]
    # A slice spares a copy of the inputs.
    counted = slice(0, len(places)) if places[-1] < len(places) else places
    inputs, starts = rows.inputs[counted], starts[plan.rows]
    scored = [(target.guide.on(counted), target.outcomes[counted]) for target in rows.targets]

    def row_losses(guide: Metric, outcomes: Floats, predictions: Floats) -> Floats:
        return capped_means(guide, guide.units, guide.uncapped(predictions, outcomes)["metric"], starts)

    def bound(index: int, growths_of: Callable[[Floats], Floats]) -> float:
        check()
        predictions = rows.encoding.predictions(network.forward(weights[index], inputs), inputs)
        metrics = (row_losses(*pair, values) for pair, values in zip(scored, predictions, strict=True))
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
