"""This certifies a network that Ergocert fitted. It needs the rows and the draws, and not the sampler."""

import hashlib
from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import NamedTuple

from ergocert.core.certificate.assembly.plot_data import Details, details_of
from ergocert.core.certificate.assembly.verdict import verdict_of
from ergocert.core.certificate.backtest import fold_facts
from ergocert.core.certificate.bounds.single_draws import complexity_of
from ergocert.core.certificate.certify import certify
from ergocert.core.certificate.evidence import with_evidence
from ergocert.core.certificate.records.certificate import Findings, TargetFindings
from ergocert.core.certificate.theory.oracle import oracle_section
from ergocert.core.certificate.theory.rates import minimiser_section, smoothness_section
from ergocert.core.certificate.words.summary import summarise
from ergocert.core.errors import quote
from ergocert.core.evidence.file import EvidenceFile
from ergocert.core.evidence.table import Evidence
from ergocert.core.intervals.calibration import Issued, issue_intervals
from ergocert.core.intervals.quantile_calibration import Calibrated, calibrate
from ergocert.core.model import Model
from ergocert.core.model.explanations import importance_of, usual_values
from ergocert.core.preparation.fit import FitRows


class Backtested(NamedTuple):
    """This holds each target's evidence from a back-test, and what fits the quantiles to the first one's errors."""

    evidence: list[Evidence]
    calibrate: Callable[[Evidence], Calibrated | None]


def evidence_of(rows: FitRows, model: Model, tested: list[Evidence] | None = None) -> list[Evidence]:
    """Predict every certified point of a fit, and give each target's evidence. `tested` is that of any back-test."""
    if tested:
        return [replace(one, served=served) for one, served in zip(tested, evidence_of(rows, model), strict=True)]
    network, index = model.predict("network", rows.inputs), model.network_index
    if not rows.spec.counts_training_rows:
        return [Evidence(target, {"network": values}) for target, values in zip(rows.targets, network, strict=True)]
    complexity = complexity_of(rows, model.network, model.weights[index], float(model.log_w[index]))
    pairs = zip(rows.targets, network, model.predict("mean", rows.inputs), strict=True)
    return [Evidence(target, {"network": single, "mean": mean}, complexity) for target, single, mean in pairs]


def _joined(each: Sequence[Findings], by_target: Sequence[Evidence]) -> Findings:
    """Merge several targets' findings: the first one's, with every target's bounds and a section for each."""
    fields = {
        name: [item for one in each for item in getattr(one, name)]
        for name in ("bounds", "comparisons", "groups", "warnings")
    }
    sections = [TargetFindings(**{name: getattr(one, name) for name in TargetFindings.model_fields}) for one in each]
    verdict = verdict_of([result for one in each for result in one.requirements], each[0].delta)
    joined = {"targets": sections, "verdict": verdict, "shares": sum(one.shares for one in each)}
    default = each[0].default_predictor
    fields["warnings"] += [
        f"The headline of {quote(one.headline.target)} is about the `{one.headline.predictor}` predictor. Predictions "
        f"come from `{default}` unless you ask for that one."
        for one in each
        if one.default_predictor != default
    ]
    findings = each[0].model_copy(update=fields | joined).with_warnings([])
    return findings.model_copy(update={"summary": summarise(findings, [evidence.rows for evidence in by_target])})


def intervals_of(rows: FitRows, model: Model, evidence: Evidence) -> Issued | None:
    """Put intervals around a fit's held-out predictions, if its spec asks for them."""
    first = model.folds[0] if model.folds else model  # whose training errors give the starting width
    return issue_intervals(rows.shards, evidence, first.active_weights * (first.encoding.shrinkage != 0))


def with_quantiles(findings: Findings, calibrated: Calibrated | None) -> Findings:
    """Add the scores of any quantiles to the findings' held-out scores."""
    if not (calibrated and calibrated.scores):
        return findings
    scores = findings.scores | {"holdout": findings.scores["holdout"] | calibrated.scores}
    return findings.model_copy(update={"scores": scores})


def certify_fit(
    rows: FitRows, model: Model, tested: Backtested | None = None
) -> tuple[Model, Findings, Details, EvidenceFile | None]:
    """Certify a fitted model, and return the model, the findings, the data for plots and the evidence.

    The model that is returned has its intervals and quantiles as they stand after the held-out rows.
    """
    by_target, is_sampled = evidence_of(rows, model, tested and tested.evidence), rows.spec.counts_training_rows
    issued = intervals_of(rows, model, by_target[0])
    each = [certify(evidence, issued) for evidence in by_target]
    findings, file = with_evidence(each[0] if len(each) == 1 else _joined(each, by_target), by_target, issued)
    usual, importance = usual_values(model, rows.table), importance_of(model, rows.table, by_target[0])
    model = replace(model, intervals=issued and issued.state, usual=usual or None, importance=importance or None)
    # This comes last, since another worker may be doing it meanwhile.
    if calibrated := tested.calibrate(by_target[0]) if tested else calibrate(rows.shards, by_target[0]):
        model, findings = (
            replace(model, intervals=calibrated.beside(model.intervals)),
            with_quantiles(findings, calibrated),
        )
    extras = {
        "oracle": oracle_section(rows, model) if is_sampled else None,
        "minimiser": None if is_sampled else minimiser_section(rows, model.network),
        "smoothness": smoothness_section(rows, model.network),
        "backtest": fold_facts(rows.shards.outline, by_target[0].rows, model.folds) or None,
        "draws_sha256": hashlib.sha256(model.to_safetensors()).hexdigest(),
    }
    return model, findings.model_copy(update=extras), details_of(by_target, issued), file
