"""The certificate of one of our own fits. It needs the rows and the draws, and not the sampler."""

import hashlib
from collections.abc import Sequence
from dataclasses import replace

from ergocert.core.certificate.budget import judged
from ergocert.core.certificate.certify import certify
from ergocert.core.certificate.details import Details, details_of
from ergocert.core.certificate.document import Findings, TargetFindings
from ergocert.core.certificate.draws import complexity_of
from ergocert.core.certificate.oracle import oracle_section
from ergocert.core.certificate.rates import minimiser_section, smoothness_section
from ergocert.core.certificate.subjects import ByPredictor, FitComplexity
from ergocert.core.certificate.verdict import verdict_of
from ergocert.core.errors import quote
from ergocert.core.intervals.calibration import Issued, issue_intervals
from ergocert.core.model import Model
from ergocert.core.rows.prepare import FitRows


def evidence_of(rows: FitRows, model: Model) -> tuple[list[ByPredictor], FitComplexity | None]:
    """For each target, the predictors' predictions for all rows; and what `network` owes, if it was sampled."""
    inputs, index = rows.inputs, model.network_index
    if rows.spec.estimator == "erm":
        return [{"network": values} for values in model.predict("network", inputs)], None
    pairs = zip(model.predict("network", inputs), model.predict("mean", inputs), strict=True)
    complexity = complexity_of(rows, model.network, model.weights[index], float(model.log_w[index]))
    return [{"network": network, "mean": mean} for network, mean in pairs], complexity


def _joined(each: Sequence[Findings]) -> Findings:
    """The first target's findings, with every target's bounds, and each one's own section in `targets`."""
    fields = {
        name: [item for one in each for item in getattr(one, name)]
        for name in ("bounds", "comparisons", "groups", "warnings")
    }
    sections = [TargetFindings(**{name: getattr(one, name) for name in TargetFindings.model_fields}) for one in each]
    verdict = verdict_of([result for one in each for result in one.requirements], each[0].delta)
    summary = "\n\n".join([*([verdict.statement] if verdict else []), *(one.summary for one in each)])
    joined = {"summary": summary, "targets": sections, "verdict": verdict, "shares": sum(one.shares for one in each)}
    default = each[0].default_predictor
    fields["warnings"] += [
        f"The headline of {quote(one.headline.target)} is about the `{one.headline.predictor}` predictor. Predictions "
        f"come from `{default}` unless you ask for that one."
        for one in each
        if one.default_predictor != default
    ]
    return each[0].model_copy(update=fields | joined).with_warnings([])


def intervals_of(rows: FitRows, model: Model, predictions: list[ByPredictor]) -> Issued | None:
    if rows.spec.interval is None:
        return None
    leading, fitted = judged(rows.spec)[0], model.active_weights * (model.encoding.trust != 0)
    return issue_intervals(rows.table, rows.targets[0], leading, predictions[0][leading], fitted)


def certify_fit(rows: FitRows, model: Model) -> tuple[Model, Findings, Details]:
    """The model gains its intervals, as they stand after the held-out rows."""
    predictions, complexity = evidence_of(rows, model)
    if issued := intervals_of(rows, model, predictions):
        model = replace(model, intervals=issued.state)
    each = [certify(*pair, complexity, issued) for pair in zip(rows.targets, predictions, strict=True)]
    extras = {
        "oracle": oracle_section(rows, model.network, model.active_weights) if complexity else None,
        "minimiser": None if complexity else minimiser_section(rows, model.network),
        "smoothness": smoothness_section(rows, model.network),
        "draws_sha256": hashlib.sha256(model.to_safetensors()).hexdigest(),
    }
    findings = each[0] if len(each) == 1 else _joined(each)
    return model, findings.model_copy(update=extras), details_of(rows.targets, predictions, issued)
