"""The certificate of one of our own fits. It needs the rows and the draws, and not the sampler."""

import hashlib
from collections.abc import Sequence
from dataclasses import replace

from ergocert.core.certificate.certify import certify
from ergocert.core.certificate.document import Findings, TargetFindings
from ergocert.core.certificate.draws import paid_by
from ergocert.core.certificate.oracle import oracle_section, theory_temperature
from ergocert.core.certificate.rates import minimiser_section, smoothness_section
from ergocert.core.certificate.subjects import ByPredictor, Paid
from ergocert.core.errors import quote
from ergocert.core.limits import Limits
from ergocert.core.model import Model
from ergocert.core.rows.prepare import Problem, prepare
from ergocert.core.rows.target import Case, cases_of
from ergocert.core.spec import Spec
from ergocert.core.tables.table import Table


def check_fit(table: Table, spec: Spec, limits: Limits) -> tuple[Problem, list[Case], float | None]:
    """All that can refuse a fit before it runs. The temperature is None where the pilot is to find it."""
    problem = prepare(table, spec, limits)
    cases = cases_of(problem)
    if spec.temperature == "theory":
        return problem, cases, theory_temperature(problem, cases[0])
    return problem, cases, None if isinstance(spec.temperature, str) else spec.temperature


def evidence_of(problem: Problem, model: Model) -> tuple[list[ByPredictor], Paid | None]:
    """For each target, the predictors' predictions for all rows; and what `network` owes, if it was sampled."""
    inputs, index = problem.rows.inputs, model.network_index
    if problem.spec.estimator == "erm":
        return [{"network": own} for own in model.predict("network", inputs)], None
    pairs = zip(model.predict("network", inputs), model.predict("mean", inputs), strict=True)
    paid = paid_by(replace(problem, network=model.network), model.weights[index], float(model.log_w[index]))
    return [{"network": network, "mean": mean} for network, mean in pairs], paid


def _joined(each: Sequence[Findings]) -> Findings:
    """The first target's findings, with every target's bounds, and each one's own section in `targets`."""
    fields = {
        name: [item for one in each for item in getattr(one, name)]
        for name in ("bounds", "comparisons", "groups", "warnings")
    }
    sections = [TargetFindings(**{name: getattr(one, name) for name in TargetFindings.model_fields}) for one in each]
    joined = {"summary": "\n\n".join(one.summary for one in each), "targets": sections}
    default = each[0].default_predictor
    fields["warnings"] += [
        f"The headline of {quote(one.headline.target)} is about the `{one.headline.predictor}` predictor. Predictions "
        f"come from `{default}` unless you ask for that one."
        for one in each
        if one.default_predictor != default
    ]
    return each[0].model_copy(update=fields | joined).with_warnings([])


def certify_fit(problem: Problem, cases: Sequence[Case], model: Model) -> tuple[Findings, list[ByPredictor]]:
    """With each target's predictions for all rows."""
    problem = replace(problem, network=model.network)
    predictions, paid = evidence_of(problem, model)
    each = [certify(case, own, paid) for case, own in zip(cases, predictions, strict=True)]
    extras = {
        "spec": problem.spec.to_dict(),
        "oracle": oracle_section(problem, cases[0], model.active_weights) if paid else None,
        "minimiser": None if paid else minimiser_section(problem, cases[0]),
        "smoothness": smoothness_section(problem),
        "draws_sha256": hashlib.sha256(model.to_safetensors()).hexdigest(),
    }
    return (each[0] if len(each) == 1 else _joined(each)).model_copy(update=extras), predictions
