"""The certificate of one of our own fits. It needs the rows and the draws, and not the sampler."""

import hashlib
import math
from collections.abc import Callable
from dataclasses import replace

import numpy as np

from ergocert.core.arrays import Floats, Integers
from ergocert.core.certificate import claims
from ergocert.core.certificate.bound import bound_from_growths, growths, optimistic_growths
from ergocert.core.certificate.case import Case, case_of
from ergocert.core.certificate.certify import certify
from ergocert.core.certificate.document import Findings
from ergocert.core.certificate.subjects import ByPredictor, Paid
from ergocert.core.certificate.theory import oracle_section, theory_temperature
from ergocert.core.limits import Limits
from ergocert.core.model import Model
from ergocert.core.rows.prepare import Problem, prepare
from ergocert.core.spec import Spec
from ergocert.core.tables.table import Table

_PREDICTORS = 2


def check_fit(table: Table, spec: Spec, limits: Limits) -> tuple[Problem, Case, float | None]:
    """All that can refuse a fit before it runs. The temperature is None where the pilot is to find it."""
    problem = prepare(table, spec, limits)
    case = case_of(problem)
    if spec.temperature == "theory":
        return problem, case, theory_temperature(problem, case)
    return problem, case, None if isinstance(spec.temperature, str) else spec.temperature


def _paid(problem: Problem, weights: Floats, log_w: float) -> Paid:
    inputs_read = problem.network.inputs_read(weights[None])[0]
    return Paid(-log_w, problem.encoding.scaling_cost(inputs_read) + problem.metric.cost + problem.shape_cost)


def _metrics(problem: Problem, outputs: Floats, rows: slice | Integers) -> Floats:
    return problem.metric.per_row(problem.encoding.predictions(outputs), problem.rows.outcomes[rows])


def draw_bound(problem: Problem, case: Case, weights: Floats, log_w: float, outputs: Floats, exact: bool) -> float:
    """A draw's pac_bayes bound on the observed claim, from its training outputs. If not exact, it is a little low."""
    sample = claims.Sample(_metrics(problem, outputs, problem.rows.training), *_paid(problem, weights, log_w))
    delta = problem.spec.delta / case.shares(_PREDICTORS)
    outcome = claims.observed(sample, problem.spec.horizon, delta, growths if exact else optimistic_growths)
    return outcome.bound.value if isinstance(outcome, claims.Outcome) else 1.0


def estimated_bound(
    problem: Problem, case: Case, weights: Floats, log_w: float, outputs: Floats, rows: Integers
) -> float:
    """For the pilot: about what such a draw's bound would be, from several draws' outputs on some training rows.

    Among vacuous bounds, the one with fewer nats is a little lower.
    """
    spec, metrics = problem.spec, np.concatenate([_metrics(problem, own, rows) for own in outputs])
    fixed = claims.observed_grid(spec.horizon) + math.log(case.shares(_PREDICTORS) / spec.delta)
    nats, blocks = sum(_paid(problem, weights, log_w)) + fixed, problem.rows.training_count // spec.horizon
    bound = bound_from_growths(optimistic_growths(metrics), nats, blocks).value
    return bound if bound < 1 else 1 + nats / blocks


def best_draw(problem: Problem, case: Case, weights: Floats, log_w: Floats, check: Callable[[], None]) -> int:
    """The draw with the lowest bound. Low estimates rule out most draws, and the rest are worked out exactly."""
    inputs = problem.rows.inputs[problem.rows.training]

    def bound(index: int, exact: bool) -> float:
        check()
        outputs = problem.network.forward(weights[index], inputs)
        return draw_bound(problem, case, weights[index], float(log_w[index]), outputs, exact)

    # Among vacuous bounds, the draw that pays least comes first.
    estimates = sorted((bound(index, exact=False), -log_w[index], index) for index in range(len(weights)))
    best, lowest = estimates[0][2], math.inf
    for estimate, _, index in estimates:
        if estimate >= lowest:
            break
        if (value := bound(index, exact=True)) < lowest:
            best, lowest = index, value
    return best


def evidence_of(problem: Problem, model: Model) -> tuple[ByPredictor, Paid]:
    """Both predictors' predictions for all rows, and what `network` owes."""
    problem = replace(problem, network=model.network)
    inputs, index = problem.rows.inputs, model.network_index
    predictions: ByPredictor = {"network": model.predict("network", inputs), "mean": model.predict("mean", inputs)}
    return predictions, _paid(problem, model.weights[index], float(model.log_w[index]))


def certify_fit(problem: Problem, case: Case, model: Model) -> tuple[Findings, ByPredictor]:
    """With the predictions for all rows."""
    predictions, paid = evidence_of(problem, model)
    findings = certify(case, predictions, paid)
    extras = {
        "oracle": oracle_section(replace(problem, network=model.network), case, model.active_weights),
        "draws_sha256": hashlib.sha256(model.to_safetensors()).hexdigest(),
    }
    return findings.model_copy(update=extras), predictions
