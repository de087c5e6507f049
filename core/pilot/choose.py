"""This module runs the pilot, from the training rows to a shape, a temperature, and the networks to start from."""

import math
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from functools import partial
from typing import NamedTuple

import numpy as np

from ergocert.core.arrays import Integers
from ergocert.core.certificate.bounds.single_draws import BoundEstimator, complexity_of
from ergocert.core.compute import Compute
from ergocert.core.losses import Outputs
from ergocert.core.network import Network
from ergocert.core.origins.validation import VALIDATED_SHARE, validated
from ergocert.core.pilot.candidate import Candidate
from ergocert.core.pilot.carry import Carried, carry_over
from ergocert.core.pilot.explore import Explorer, PruningPath, of_best_shape
from ergocert.core.pilot.goals import (
    MOST_OVER_LIKELIHOOD,
    Estimate,
    Fixed,
    Goal,
    LeastRisk,
    MostAccurate,
    Tightest,
    dominants,
)
from ergocert.core.preparation.fit import FitRows
from ergocert.core.sampler.effort import Effort
from ergocert.core.sampler.randomness import Stream
from ergocert.core.search.objective import Objective
from ergocert.core.search.surgery import polish

_MOST_SEARCHED_ROWS = 32_768
_LAST_POLISH = 24
_SHARPENING = 8
_ROWS_TO_VALIDATE = 100
_AS_ACCURATE = 1.002
_WORTH_POOLING = 1.5


class Choice(NamedTuple):
    """This is what the pilot chose, with the means to estimate how other temperatures would have done."""

    temperature: float
    starts: list[Candidate]  # best first
    scores: list[float]  # of the best networks
    candidates: list[Candidate]  # of the chosen shape, and of every size
    estimate: Callable[[Candidate, float], Estimate]
    shrinkage: float | None = None


def _most_accurate(
    goal: MostAccurate, objective: Objective, paths: Sequence[PruningPath]
) -> tuple[float, list[Candidate]]:
    """Return the lowest temperature that is about as accurate as any, and the network it favours on each path."""
    temperatures = goal.temperatures(objective, paths[0].candidates[-1])
    by_path = [dominants(path.candidates, temperatures) for path in paths]
    favoured = {tried: list(starts) for tried, *starts in zip(temperatures, *by_path, strict=True)}
    scores = {tried: goal.score(objective, starts, tried) for tried, starts in favoured.items()}
    temperature = min(tried for tried, score in scores.items() if score <= _AS_ACCURATE * min(scores.values()))
    return temperature, favoured[temperature]


def _worth(rows: FitRows) -> float:
    """Return how many independent rows the examples count as, which limits how high the temperature may go.

    Few rows cannot validate a choice, so they count for less, and the prior guards the choice instead.
    """
    independent = rows.examples.distinct / math.sqrt(rows.spec.furthest)
    return min(len(rows.examples.inputs), independent * max(1, independent / _ROWS_TO_VALIDATE) / MOST_OVER_LIKELIHOOD)


def _shuffled(rows: FitRows) -> Integers:
    """Return the training examples' indices in a random order that the spec's seed fixes."""
    return np.random.default_rng([Stream.SEARCH, rows.spec.seed]).permutation(len(rows.examples.inputs))


def objective_of(rows: FitRows, shape: Network, chosen: Integers | slice | None = None) -> Objective:
    """Make the search's objective for a shape on the `chosen` training examples, by default all of them shuffled."""
    examples, chosen = rows.examples, _shuffled(rows) if chosen is None else chosen
    inputs = examples.inputs[chosen]
    targets = rows.encoding.scale_targets(examples.outcomes[chosen], inputs)
    loss = rows.encoding.training_loss
    return Objective(shape, loss, inputs[:, : shape.inputs], targets, rows.ignored_inputs)


def choose(
    rows: FitRows,
    temperature: float | None,
    effort: Effort,
    compute: Compute,
    report: Callable[[float], None],
    carried: Carried | None = None,
) -> Choice:
    """Search the training rows for a shape, a temperature and the networks that the sampler starts from.

    Args:
        temperature: The temperature to use, or None to find one by the goal that the spec's `temperature` names.
        report: It is called with the fraction done, from any thread, and may raise to stop the search.
        carried: The networks of the fold before this one, which the search starts from beside its own descents.
    """
    spec, order = rows.spec, _shuffled(rows)
    is_validated = validated(rows.examples.ticks, rows.examples.series_ids) & (spec.temperature == "most_accurate")
    searched = order[~is_validated[order]][:_MOST_SEARCHED_ROWS]
    objective = objective_of(rows, rows.shapes[0], searched)
    estimator = BoundEstimator(rows, searched)

    def bound_of(candidate: Candidate, outputs: Outputs, nats: float) -> float:
        """Estimate the mean bound of draws around a candidate, from their outputs and what they cost in nats."""
        return estimator.bound(complexity_of(rows, candidate.network, candidate.centre, -nats), outputs)

    tightest = Tightest(bound_of, len(order))
    goal: Goal = tightest if temperature is None else Fixed(temperature)
    if spec.estimator == "erm":
        goal = LeastRisk()
    elif spec.temperature == "most_accurate":
        kept = np.flatnonzero(is_validated)[:: 1 + is_validated.sum() // _MOST_SEARCHED_ROWS]
        judging = objective_of(rows, rows.shapes[0], kept)
        paths_apart = round(VALIDATED_SHARE * rows.examples.distinct) // spec.furthest
        goal = MostAccurate(judging.inputs, judging.targets, _worth(rows), paths_apart)
    shrinkage = None
    with ThreadPoolExecutor(compute.threads) as pool:
        explorer = Explorer(objective, goal, effort, spec.seed, pool, report)
        scouted = explorer.scout(rows.shapes, carry_over(carried, rows) if carried else ())
        scouted = of_best_shape(scouted if isinstance(goal, MostAccurate) else explorer.refine(scouted))
        paths = scouted[: effort.starts]
        if isinstance(goal, MostAccurate):
            paths = [path for path in paths if path.best.score <= _WORTH_POOLING * paths[0].best.score]
            temperature, starts = _most_accurate(goal, objective, paths)
            if spec.is_automatic:
                # That temperature picks the networks' size. A few draws at it would be too far apart to average out.
                temperature = min(_SHARPENING * temperature, goal.temperatures(objective, starts[0])[-1])
            shrinkage = goal.shrinkage(objective, starts) if rows.encoding.level_places else None
        else:
            temperature, starts = paths[0].best.temperature, [path.best.candidate for path in paths]

        objective = replace(objective, network=starts[0].network)
        whole = objective_of(rows, objective.network)

        def on_all_rows(start: Candidate) -> Candidate:
            """Optimise a starting network again on all the examples, since the search saw only some of them."""
            report(1.0)
            return Candidate(whole.network, polish(replace(whole), start.polished.weights, _LAST_POLISH))

        if len(searched) < len(order):
            starts = list(pool.map(on_all_rows, starts))
    longest = min(scouted, key=lambda path: path.candidates[0].size)
    scores, candidates = [path.best.score for path in paths], [*paths[0].candidates, *longest.candidates]
    return Choice(temperature, starts, scores, candidates, partial(tightest.estimate, objective), shrinkage)
