"""Measuring the losses and redoing the bounds, with even parts of δ, even tilts, and the state's dependence."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from ergocert.core.arrays import Floats
from ergocert.core.bound.two_state import TILTS, VACUOUS_ABOVE, growths
from ergocert.core.certificate import claims
from ergocert.core.certificate.claims import Refusal, Sample
from ergocert.core.certificate.document import Certificate
from ergocert.core.certificate.entry import Entry
from ergocert.core.certificate.subjects import ByPredictor, FitComplexity
from ergocert.core.dependence.assess import assess
from ergocert.core.dependence.result import Dependence
from ergocert.core.dependence.trajectory import Trajectory
from ergocert.core.metrics.metric import Metric, Units
from ergocert.core.metrics.predictions import class_chances, lacking
from ergocert.core.rows.caps import cap_of, root_mean_square
from ergocert.core.rows.cycles import covered_seasons
from ergocert.core.rows.target import Measure, TargetRows
from ergocert.core.spec import AnySpec
from ergocert.core.verification.mismatch import REDONE_TOLERANCE, Mismatch, differs, within


def _metric(rows: TargetRows, predictions: ByPredictor) -> Metric:
    """The automatic cap of a user's own model followed its baseline, where that missed by more."""
    if not (rows.metric.cost and "external" in predictions and (rival := rows.rival)):
        return rows.metric
    misses = [(values - rows.outcomes)[~np.isnan(values)] for values in (predictions["external"], rival.predictions)]
    cap, cost = cap_of(max(misses, key=root_mean_square), rows.outcomes)
    return replace(rows.metric, parameters=replace(rows.metric.parameters, options={"cap": cap}), cost=cost)


def _differences(rows: TargetRows, metric: Metric, metrics: ByPredictor) -> ByPredictor:
    """NaN where the baseline has no prediction."""
    if (rival := rows.rival) is None:
        return {}
    theirs, known = np.full(len(rows), np.nan), ~lacking(rival.predictions)
    theirs[known] = metric.per_row(rival.predictions[known], rows.outcomes[known])
    return {name: (ours - theirs + 1) / 2 for name, ours in metrics.items()}


def _assess(
    rows: TargetRows, spec: AnySpec, measure: Measure, predictions: ByPredictor, metrics: ByPredictor, delta: float
) -> Dependence:
    """Seasons had to be covered by the table, and not by the rows."""
    known = measure.known
    trajectory = Trajectory(
        measure.series.take(known),
        covered_seasons(spec.seasons or [], len(rows) + rows.left_out),
        measure.states,
        [(values if values.ndim == 1 else class_chances(values).max(axis=1))[known] for values in predictions.values()],
        {name: values[known] for name, values in metrics.items()},
    )
    return assess(trajectory, spec.dependence, delta / 2 if spec.baseline else delta)


def _counted(rows: TargetRows, entry: Entry, values: Floats) -> Floats | None:
    if entry.evidence == "pac_bayes":
        return values[rows.training]
    values = values[rows.held_out]
    if entry.group is None:
        return np.asarray(values[~np.isnan(values)])
    if rows.groups is None or entry.group not in rows.groups.labels:
        return None
    return np.asarray(values[rows.groups.places == rows.groups.labels.index(entry.group)])


def _assumptions(rows: TargetRows, entry: Entry, dependence: Dependence) -> int:
    is_own = entry.predictor == "external"
    count = 1 + is_own + bool(rows.early_inputs) + bool(rows.metric.definition.assumption)
    count += bool(entry.group is not None and rows.groups and rows.groups.is_column)
    if entry.claim == "observed":
        return count + bool(rows.left_out)
    return count + len(dependence.report.assumptions) + 1 + bool(is_own or (entry.evidence == "holdout" and entry.rho))


def _check_entry(
    rows: TargetRows, entry: Entry, sample: Sample, dependence: Dependence, delta: float
) -> Iterator[Mismatch]:
    metrics, units = sample.metrics, Units(0.0, entry.range).less(entry.baseline is not None)
    if entry.rows > len(metrics):
        yield Mismatch("rows", f"it counts {entry.rows} rows, but there are {len(metrics)}.")
    elif entry.rows:
        metrics = metrics[: entry.rows] if entry.claim == "observed" else metrics[-entry.rows :]
        yield from differs("empirical", entry.empirical, units.from_fraction(metrics.mean()), units.high)
        if entry.complexity is not None and entry.tilt in TILTS:
            yield from differs("growth", entry.growth, growths(metrics)[entry.tilt == TILTS][0])
            yield from differs("complexity.sampler", entry.complexity.sampler, sample.sampler)
            yield from differs("complexity.choices", entry.complexity.choices, sample.choices)
    if entry.claim == "observed":
        redone, status = claims.observed(sample, rows.spec.horizon, delta), "certified"
    else:
        redone, status = claims.long_run(sample, dependence, delta), dependence.report.status
    if isinstance(redone, Refusal):
        status, bound, assumed = "vacuous" if redone.is_vacuous else "withheld", -np.inf, 0
    else:
        status = status if redone.bound.value <= VACUOUS_ABOVE else "vacuous"
        bound, assumed = units.from_fraction(redone.bound.value), _assumptions(rows, entry, dependence)
    found = f"the data give {bound}, {status}, on {assumed} assumptions."
    if entry.status != status:
        yield Mismatch("status", found)
    elif len(entry.assumptions) != assumed:
        yield Mismatch("assumptions", found)
    elif (entry.bound or 0) < bound - REDONE_TOLERANCE * entry.range:
        yield Mismatch("bound", found)


def check_target(
    view: Certificate, rows: TargetRows, predictions: ByPredictor, complexity: FitComplexity | None
) -> Iterator[Mismatch]:
    # Last rows with no outcome counted as left out.
    spec, metric, rows = (
        view.resolved_spec,
        _metric(rows, predictions),
        replace(rows, left_out=max(rows.left_out, view.rows["left_out"])),
    )
    each = 2 + 2 * bool(spec.baseline) + (len(rows.groups.labels) if rows.groups else 0)
    count = 2 * bool(complexity) + len(predictions) * each * (rows.training_count < len(rows))
    parts = len(rows.spec.targets) * (count + (spec.dependence.basis == "finite_state"))
    yield from differs("range", view.metric.range, metric.range)
    yield from differs("shares", view.shares, parts)
    if len(view.entries) != count:
        yield Mismatch("bounds", f"It has {len(view.entries)} bounds, and the spec asks for {count}.")

    delta, metrics = spec.delta / parts, {name: metric.per_row(one, rows.outcomes) for name, one in predictions.items()}
    differences = _differences(rows, metric, metrics)
    compared = dependence = _assess(rows, spec, rows.main, predictions, metrics, delta)
    if rows.comparison and dependence.spacings:
        compared = _assess(rows, spec, rows.comparison, predictions, differences, delta)
    for entry in view.entries:
        values = (differences if entry.baseline else metrics).get(entry.predictor)
        counted = None if values is None else _counted(rows, entry, values)
        is_trained = entry.evidence == "pac_bayes"
        if counted is None or (is_trained and not (complexity and entry.predictor == "network")):
            yield from within(entry, [Mismatch("bounds", "the spec does not ask for it.")])
            continue
        sampler, choices = (
            complexity if is_trained and complexity else (0.0, 0.0 if rows.training_count else metric.cost)
        )
        follows_training = not is_trained and rows.training_count > 0
        # Every metric was bounded as if it were 0 or 1.
        sample = Sample(counted, True, sampler, choices, follows_training, has_even_tilts=True)
        yield from within(entry, _check_entry(rows, entry, sample, compared if entry.baseline else dependence, delta))
