"""How a fit's search and sampling went. Nothing here is certified, and no held-out row is used."""

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np

from ergocert.core.bound.two_state import levels
from ergocert.core.certificate.document import Findings
from ergocert.core.fitting.gibbs import REPLICAS
from ergocert.core.model import Model
from ergocert.core.pilot.choose import Choice
from ergocert.core.pilot.goals import dominant
from ergocert.core.rows.prepare import Problem
from ergocert.core.sampler.smc import Run

_PATH_FACTORS = 4.0 ** np.arange(-5, 3)
_SCORED_ROWS = 20_000
_CLEARLY = 0.04  # of the bound


def _path(problem: Problem, choice: Choice) -> Iterator[dict[str, Any]]:
    """The pilot's estimates, for the start or for the network that each temperature favours.

    The score is of the first target.
    """
    rows, start = problem.rows, choice.starts[0]
    scored = slice(0, rows.training_count, 1 + rows.training_count // _SCORED_ROWS)
    for temperature in (choice.temperature * _PATH_FACTORS).tolist():
        rivals = (
            [start] if temperature == choice.temperature else [start, dominant(choice.paths[0].candidates, temperature)]
        )
        estimate, candidate = min(
            ((choice.estimate(one, temperature), one) for one in rivals), key=lambda pair: pair[0]
        )
        predictions = problem.encoding.predictions(candidate.network.forward(candidate.centre, rows.inputs[scored]))
        yield {
            "temperature": temperature,
            "weights": candidate.size,
            "bound": problem.metrics[0].range * min(1.0, estimate.bound) if len(predictions) == 1 else None,
            "training_loss": estimate.risk,
            "training_score": problem.metrics[0].plain_scores(predictions[0], rows.outcomes[scored, 0]),
        }


def diagnose(problem: Problem, choice: Choice, model: Model, runs: Sequence[Run]) -> dict[str, Any]:
    used = np.minimum(model.shares @ model.network.inputs_read(model.weights), 1.0)
    spread = np.sqrt(model.log_zs.reshape(-1, REPLICAS).var(axis=1, ddof=1).mean())
    return {
        "effective_sample_size": float(1 / (model.shares**2).sum()),
        "least_effective_share": min(run.least_effective_share for run in runs),
        "acceptance": {name: float(np.mean([run.acceptance[name] for run in runs])) for name in runs[0].acceptance},
        "log_z": {"runs": model.log_zs.tolist(), "spread": float(spread)},
        "path": list(_path(problem, choice)),
        "inputs": [
            item.describe() | {"used": share} for item, share in zip(model.encoding.inputs, used.tolist(), strict=True)
        ],
    }


def effort_warnings(problem: Problem, choice: Choice, diagnostics: dict[str, Any], findings: Findings) -> Iterator[str]:
    entry, spread = findings.bounds[0], diagnostics["log_z"]["spread"]
    if problem.spec.effort == "thorough" or problem.spec.temperature != "tightest" or not entry.stands:
        return
    assert entry.complexity is not None
    assert entry.blocks is not None
    assert entry.growth is not None
    # A log Ẑ that varies by s falls short by about s²/2, or by a few s where it is far from normal.
    nats = entry.complexity.total - np.array([0.0, min(spread**2 / 2, 3 * spread)])
    now, at_best = levels(entry.growth - nats / entry.blocks, tilts=np.array([entry.tilt]))
    scores = [path.best.score for path in choice.paths]
    if at_best < (1 - _CLEARLY) * now:
        sign = f"like runs of the sampler differ by {spread:.0f} nats"
    elif len(scores) > 1 and (gap := scores[1] / scores[0] - 1) > _CLEARLY:
        sign = f"the search's next best network has a bound {gap:.0%} higher, so it has not settled"
    else:
        return
    yield f"More `effort` would probably tighten the pac_bayes bounds: {sign}."
