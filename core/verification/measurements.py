"""These checks need the certificate's data, and for a network that Ergocert fitted, its draws too."""

from collections.abc import Iterator
from dataclasses import replace
from itertools import product
from typing import cast

from ergocert.core.certificate.backtest import backtest_evidence
from ergocert.core.certificate.certify import certify
from ergocert.core.certificate.fitted_model import evidence_of, intervals_of, with_quantiles
from ergocert.core.certificate.own_model import certify_own_model
from ergocert.core.certificate.records.certificate import CERTIFICATE_FORMAT, Certificate, Findings
from ergocert.core.certificate.records.entry import PREDICTORS, Entry, RequirementResult
from ergocert.core.errors import InputError
from ergocert.core.evidence.classes import decision_of
from ergocert.core.forecasters.earlier_fit import BaselineFit
from ergocert.core.intervals.quantile_calibration import calibrate
from ergocert.core.limits import Limits
from ergocert.core.metrics.decision import EVEN
from ergocert.core.model import Model
from ergocert.core.preparation.backtest import Backtest
from ergocert.core.preparation.classes import with_classes
from ergocert.core.preparation.fit import prepare
from ergocert.core.spec import ExternalSpec
from ergocert.core.tables.later import contents_sha256
from ergocert.core.tables.read import read_table
from ergocert.core.tables.table import Table
from ergocert.core.verification.mismatch import REDONE_TOLERANCE, TOLERANCE, Mismatch, differs, unequal, within
from ergocert.core.verification.next_period import check_blocks

_EXACT = (
    "status",
    "group",
    "folds",
    "baseline",
    "rows",
    "predictions",
    "series",
    "start",
    "end",
    "silent_about",
    "is_partial",
    "dependence_of",
    "doubt",
)
_MEASURED = ("range", "empirical", "uncapped", "at_cap", "measured", "model_empirical", "baseline_empirical")


def check_measured(stated: Entry, redone: Entry) -> Iterator[Mismatch]:
    """Compare a stated entry with the one made again from the data. A looser stated bound is no mismatch."""
    for name in _EXACT:
        yield from unequal(name, getattr(stated, name), getattr(redone, name))
    yield from check_blocks(stated.period, redone.period)
    if isinstance(stated, RequirementResult) and isinstance(redone, RequirementResult) and stated.past_entry:
        yield from check_measured(stated.past_entry, redone.past_entry or redone)
    yield from unequal("assumptions", len(stated.assumptions), len(redone.assumptions))
    scale = max(abs(redone.range), abs(redone.lower or 0))
    for name in _MEASURED:
        yield from differs(name, getattr(stated, name) or 0.0, getattr(redone, name) or 0.0, scale)
    figures = ([*(one.overall.luck if one.overall else ()), *(one.both_measured or ())] for one in (stated, redone))
    for found, measured in zip(*figures, strict=False):
        yield from differs("overall", found, measured, scale)
    for ours, theirs in zip(stated.derivations, redone.derivations, strict=False):
        if (ours.blocks, ours.lag) == (theirs.blocks, theirs.lag):
            yield from differs("weight", ours.weight or 1.0, theirs.weight or 1.0)
        for term in ("sampler", "choices"):
            yield from differs(f"complexity.{term}", getattr(ours.complexity, term), getattr(theirs.complexity, term))
        if ours.method == "two_state" and (ours.tilt, ours.lag) == (theirs.tilt, theirs.lag):
            yield from differs("growth", ours.growth, theirs.growth)
    for name, sign in (("bound", 1), ("lower", -1)):
        if sign * ((getattr(redone, name) or 0) - (getattr(stated, name) or 0)) > REDONE_TOLERANCE * scale:
            yield Mismatch(
                name, f"`{name}` is stated as {getattr(stated, name)}, but the data give {getattr(redone, name)}."
            )


def _quantile_scores(findings: Findings) -> dict[str, float]:
    """Name each held-out score of the quantiles, and of the totals' quantiles, by its path."""
    scores = findings.scores.get("holdout", {})
    tables = {"quantiles": scores.get("quantiles", {})}
    tables |= {f"totals.{name}": table for name, table in scores.get("totals", {}).items()}
    return {
        f"{path}.{level}.{name}": cast(float, score)
        for path, table in tables.items()
        for level, row in table.items()
        for name, score in row.items()
    }


def check_measurements(view: Certificate, redone: Findings) -> Iterator[Mismatch]:
    """Compare one target's stated figures with those that its data give, and yield any mismatch."""
    for name, value in redone.metric.options.items():
        stated = view.metric.options.get(name)
        is_number = isinstance(value, float) and isinstance(stated, float)
        yield from (differs if is_number else unequal)(f"metric.{name}", stated, value)
    for name in ("threshold", "costs", "cap_on"):
        yield from unequal(f"metric.{name}", getattr(view.metric, name), getattr(redone.metric, name))
    stated_entries = [*view.entries, *(one for one in view.requirements if one.target == view.headline.target)]
    if len(entries := [*redone.entries, *redone.requirements]) != len(stated_entries):
        yield Mismatch("bounds", f"It has {len(stated_entries)} bounds, and the spec asks for {len(entries)}.")
    for ours, theirs in zip(stated_entries, entries, strict=False):
        yield from within(ours, check_measured(ours, theirs))
    stated_scores = _quantile_scores(view)
    for name, score in _quantile_scores(redone).items():
        room = REDONE_TOLERANCE / TOLERANCE * (score if name.endswith(".pinball") else 1)
        yield from differs(f"scores.holdout.{name}", stated_scores.get(name), score, room)
    if view.interval and redone.interval:
        yield from within(view.interval.entry, check_measured(view.interval.entry, redone.interval.entry))


def check_plain_scores(view: Certificate, redone: Findings) -> Iterator[Mismatch]:
    """Compare an older certificate's uncapped scores with those that its data give.

    Its bounds are not compared, since they were made by rules that have changed.
    """
    stated, found = (cast(dict[str, dict[str, dict[str, float]]], one.scores) for one in (view, redone))
    for rows, predictor, name in product(("training", "holdout"), PREDICTORS, ("mae", "rmse", "error_rate")):
        if view.rows.get(rows) != redone.rows.get(rows):
            continue  # an older fit kept training rows that end after its first held-out origin
        if (value := found.get(rows, {}).get(predictor, {}).get(name)) is not None:
            yield from differs(
                f"scores.{rows}.{predictor}.{name}", stated.get(rows, {}).get(predictor, {}).get(name), value
            )


def stored_table(data: bytes) -> Table | None:
    """Load a table as the service stores it, or give None if `data` is any other file."""
    try:
        return Table.from_parquet(data)
    except (ValueError, KeyError, OSError):
        return None


def check_table_hash(stated: str | None, table: Table | None) -> Iterator[Mismatch]:
    """Yield a mismatch unless the table's contents have the stated hash.

    A data set that has a parent was never one file, so it is known by its table's contents.
    """
    if table is None or contents_sha256(table) != stated:
        yield Mismatch("data", "The data are not this certificate's. Give the file from GET /v1/datasets/{id}/table.")


def certify_again(
    certificate: Certificate, data: bytes | Table, draws: bytes | None, limits: Limits, baseline_fit: BaselineFit | None
) -> list[Findings]:
    """Work out each target's findings afresh from the data and the draws, by today's rules.

    `data` is the uploaded file, or the table that was stored for it.
    Raises `InputError` if a fit's draws are not given, or if the data and the spec would be refused today.
    """
    facts, spec = certificate.dataset, certificate.resolved_spec
    table = data if isinstance(data, Table) else read_table(data, facts.read_options, limits)[0]
    if spec.threshold is None and decision_of(with_classes(table, spec), spec).threshold:
        # A certificate that names no threshold was cut at 0.5, and its fit still predicts so.
        spec = spec.model_copy(update={"threshold": EVEN})
    if isinstance(spec, ExternalSpec):
        return [certify_own_model(table, spec, baseline_fit).findings]
    if draws is None:
        raise InputError("This certificate is of a fit, so its losses cannot be measured without its draws.")
    model, is_older = Model.from_safetensors(draws), certificate.format < CERTIFICATE_FORMAT
    rows = prepare(table, spec, limits, baseline_fit, stored=model.encoding if is_older else None)
    # The model reads the features that it stored, whichever a fit would be given today.
    inputs = model.encoding.scale_inputs(model.encoding.input_values(rows.table, rows.points))
    tested = backtest_evidence(Backtest.of(rows, limits, baseline_fit), model.folds) if model.folds else None
    by_target = evidence_of(replace(rows, inputs=inputs), model, tested)
    issued = intervals_of(rows, model, by_target[0])
    calibrated = calibrate(rows.shards, by_target[0]) if spec.quantiles else None
    return [with_quantiles(certify(evidence, issued), calibrated) for evidence in by_target]
