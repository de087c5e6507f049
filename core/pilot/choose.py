"""From the training rows to a shape, a temperature, and the networks to start from."""

import math
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from functools import partial
from typing import NamedTuple

import numpy as np

from ergocert.core.arrays import Floats
from ergocert.core.certificate.draws import complexity_of, estimated_bound, training_plan
from ergocert.core.pilot.candidate import Candidate
from ergocert.core.pilot.explore import Explorer, PruningPath
from ergocert.core.pilot.goals import (
    MOST_OVER_LIKELIHOOD,
    Estimate,
    Fixed,
    Goal,
    LeastRisk,
    MostAccurate,
    Tightest,
    dominant,
)
from ergocert.core.rows.prepare import FitRows
from ergocert.core.sampler.effort import Effort
from ergocert.core.sampler.randomness import Stream
from ergocert.core.search.objective import Objective
from ergocert.core.search.surgery import polish

_MOST_SEARCHED_ROWS = 32_768
_VALIDATED_SHARE = 0.2
_LAST_POLISH = 30
_SHARPENING = 8
_ROWS_TO_VALIDATE = 100
_AS_ACCURATE = 1.002
_WORTH_POOLING = 1.5


class Choice(NamedTuple):
    objective: Objective  # the chosen shape, on all the training rows
    temperature: float
    starts: list[Candidate]  # best first
    paths: list[PruningPath]
    estimate: Callable[[Candidate, float], Estimate]
    trust: float | None = None


def _most_accurate(
    goal: MostAccurate, objective: Objective, paths: Sequence[PruningPath]
) -> tuple[float, list[Candidate]]:
    """The lowest temperature that is about as accurate as any, with the networks that it favours."""
    temperatures = goal.temperatures(objective, paths[0].candidates[-1])
    favoured = {tried: [dominant(path.candidates, tried) for path in paths] for tried in temperatures}
    scores = {tried: goal.score(objective, starts, tried) for tried, starts in favoured.items()}
    temperature = min(tried for tried, score in scores.items() if score <= _AS_ACCURATE * min(scores.values()))
    return temperature, favoured[temperature]


def _worth(rows: FitRows) -> float:
    """What the temperature counts the examples as. Few rows cannot validate a choice, so the prior must guard it."""
    if rows.is_plain:
        return len(rows.examples.inputs)
    independent = rows.examples.distinct / math.sqrt(rows.spec.furthest)
    return min(len(rows.examples.inputs), independent * max(1, independent / _ROWS_TO_VALIDATE) / MOST_OVER_LIKELIHOOD)


def choose(
    rows: FitRows,
    temperature: float | None,
    effort: Effort,
    threads: int,
    report: Callable[[float], None],
) -> Choice:
    """With no `temperature`, the spec's word for one is the goal."""
    encoding, spec = rows.encoding, rows.spec
    examples = rows.examples
    inputs = examples.inputs[:, : rows.shapes[0].inputs]
    targets = encoding.scale_targets(examples.outcomes, examples.inputs)
    order = np.random.default_rng([Stream.SEARCH, spec.seed]).permutation(len(inputs))
    seen = round((1 - _VALIDATED_SHARE) * len(order)) if spec.temperature == "most_accurate" else len(order)
    searched = order[order < seen][:_MOST_SEARCHED_ROWS]
    objective = Objective(
        rows.shapes[0], encoding.training_loss, inputs[searched], targets[searched], rows.ignored_inputs
    )

    plan = training_plan(rows)

    def bound_of(candidate: Candidate, outputs: Floats, nats: float) -> float:
        complexity = complexity_of(rows, candidate.network, candidate.centre, -nats)
        return estimated_bound(rows, plan, complexity, np.concatenate(outputs), np.tile(searched, len(outputs)))

    tightest = Tightest(bound_of, len(order))
    goal: Goal = tightest if temperature is None else Fixed(temperature)
    if spec.estimator == "erm":
        goal = LeastRisk()
    elif spec.temperature == "most_accurate":
        validated = slice(seen, None, 1 + (len(order) - seen) // _MOST_SEARCHED_ROWS)
        goal = MostAccurate(
            inputs[validated],
            targets[validated],
            _worth(rows),
            round(_VALIDATED_SHARE * examples.distinct) // spec.furthest,
        )

    trust = None
    with ThreadPoolExecutor(threads) as pool:
        explorer = Explorer(objective, goal, effort, spec.seed, pool, report)
        paths = explorer.scout(rows.shapes)[: effort.starts]
        if isinstance(goal, MostAccurate):
            paths = [path for path in paths if path.best.score <= _WORTH_POOLING * paths[0].best.score]
            temperature, starts = _most_accurate(goal, objective, paths)
            if not rows.is_plain:
                # That temperature picks the networks' size. A few draws at it would be too far apart to average out.
                temperature = min(_SHARPENING * temperature, goal.temperatures(objective, starts[0])[-1])
            trust = goal.trust(objective, starts) if encoding.frames else None
        else:
            paths = explorer.refine(paths)
            temperature, starts = paths[0].best.temperature, [path.best.candidate for path in paths]

        objective = replace(objective, network=starts[0].network)
        whole = replace(objective, inputs=inputs[order], targets=targets[order])

        def on_all_rows(start: Candidate) -> Candidate:
            report(1.0)
            return Candidate(whole.network, polish(replace(whole), start.polished.weights, _LAST_POLISH))

        if len(searched) < len(order):
            starts = list(pool.map(on_all_rows, starts))
    return Choice(whole, temperature, starts, paths, partial(tightest.estimate, objective), trust)
