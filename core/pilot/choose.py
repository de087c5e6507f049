"""From the training rows to a shape, a temperature, and the networks to start from."""

from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from functools import partial
from typing import NamedTuple

import numpy as np

from ergocert.core.arrays import Floats
from ergocert.core.certificate.draws import observed_bound, paid_by
from ergocert.core.pilot.candidate import Candidate
from ergocert.core.pilot.explore import Explorer, Path
from ergocert.core.pilot.goals import Estimate, Fixed, Goal, LeastRisk, MostAccurate, Tightest, dominant
from ergocert.core.rows.prepare import Problem
from ergocert.core.rows.target import Case
from ergocert.core.sampler.effort import Effort
from ergocert.core.sampler.randomness import Stream
from ergocert.core.search.objective import Landscape
from ergocert.core.search.surgery import polish

_MOST_SEARCHED_ROWS = 32_768
_VALIDATED_SHARE = 0.2
_LAST_POLISH = 30
_AS_ACCURATE = 1.002
_WORTH_POOLING = 1.5


class Choice(NamedTuple):
    landscape: Landscape  # the chosen shape, on all the training rows
    temperature: float
    starts: list[Candidate]  # best first
    paths: list[Path]
    estimate: Callable[[Candidate, float], Estimate]


def _most_accurate(goal: MostAccurate, landscape: Landscape, paths: Sequence[Path]) -> tuple[float, list[Candidate]]:
    """The lowest temperature that is about as accurate as any, with the networks that it favours."""
    temperatures = goal.temperatures(landscape, paths[0].candidates[-1])
    favoured = {own: [dominant(path.candidates, own) for path in paths] for own in temperatures}
    scores = {own: goal.score(landscape, starts, own) for own, starts in favoured.items()}
    temperature = min(own for own, score in scores.items() if score <= _AS_ACCURATE * min(scores.values()))
    return temperature, favoured[temperature]


def choose(
    problem: Problem,
    cases: Sequence[Case],
    temperature: float | None,
    effort: Effort,
    threads: int,
    report: Callable[[float], None],
) -> Choice:
    """With no `temperature`, the spec's word for one is the goal."""
    rows, encoding, spec = problem.rows, problem.encoding, problem.spec
    inputs, targets = rows.inputs[rows.training], encoding.scale_targets(rows.outcomes[rows.training])
    order = np.random.default_rng([Stream.SEARCH, spec.seed]).permutation(len(inputs))
    seen = round((1 - _VALIDATED_SHARE) * len(order)) if spec.temperature == "most_accurate" else len(order)
    searched = order[order < seen][:_MOST_SEARCHED_ROWS]
    landscape = Landscape(problem.network, encoding.loss, inputs[searched], targets[searched], problem.ignored_inputs)

    def bound_of(candidate: Candidate, outputs: Floats, nats: float) -> float:
        paid = paid_by(replace(problem, network=candidate.network), candidate.centre, -nats)
        return observed_bound(problem, cases, paid, np.concatenate(outputs), np.tile(searched, len(outputs)))

    tightest = Tightest(bound_of, len(order))
    goal: Goal = tightest if temperature is None else Fixed(temperature)
    if spec.estimator == "erm":
        goal = LeastRisk()
    elif spec.temperature == "most_accurate":
        validated = slice(seen, None, 1 + (len(order) - seen) // _MOST_SEARCHED_ROWS)
        goal = MostAccurate(inputs[validated], targets[validated], len(order))

    with ThreadPoolExecutor(threads) as pool:
        explorer = Explorer(landscape, goal, effort, spec.seed, pool, report)
        paths = explorer.scout(problem.shapes)[: effort.starts]
        if isinstance(goal, MostAccurate):
            paths = [path for path in paths if path.best.score <= _WORTH_POOLING * paths[0].best.score]
            temperature, starts = _most_accurate(goal, landscape, paths)
        else:
            paths = explorer.refine(paths)
            temperature, starts = paths[0].best.temperature, [path.best.candidate for path in paths]

        landscape = replace(landscape, network=starts[0].network)
        whole = replace(landscape, inputs=inputs[order], targets=targets[order])

        def on_all_rows(start: Candidate) -> Candidate:
            report(1.0)
            return Candidate(whole.network, polish(replace(whole), start.polished.weights, _LAST_POLISH))

        if len(searched) < len(order):
            starts = list(pool.map(on_all_rows, starts))
    return Choice(whole, temperature, starts, paths, partial(tightest.estimate, landscape))
