"""This computes the uncapped scores shown beside the bounds: on training and held-out rows, by step and by series."""

import math
from collections.abc import Iterable
from typing import cast

import numpy as np

from ergocert.core.arrays import Floats, Integers
from ergocert.core.certificate.conclusions.headline import badness
from ergocert.core.certificate.records.entry import SeriesScores
from ergocert.core.evidence.caps import capped_means
from ergocert.core.evidence.table import Evidence
from ergocert.core.evidence.targets import Measure, TargetRows
from ergocert.core.intervals.calibration import Issued
from ergocert.core.metrics.definitions.relative import SYMMETRIC_PERCENTAGE_ERROR
from ergocert.core.metrics.metric import Units
from ergocert.core.metrics.scores import PlainScores, Scores, interval_scores, plain_scores
from ergocert.core.metrics.sets import by_set


def series_means(values: Floats, series_ids: Integers) -> Floats:
    """Average values within each series, ignoring NaN. A series with no values gets NaN."""
    known = ~np.isnan(values)
    counts, sums = (np.bincount(series_ids, weights) for weights in (known, np.nan_to_num(values)))
    return np.asarray(np.divide(sums, counts, out=np.full(len(counts), np.nan), where=counts > 0))


def relative_errors(rows: TargetRows, predictions: Floats, places: Integers) -> dict[str, Floats]:
    """Give each outcome's sMAPE and scaled error. The latter is NaN where it has no divisor."""
    assert rows.divisors is not None
    outcomes = rows.outcomes[places]
    return {
        "smape": SYMMETRIC_PERCENTAGE_ERROR.per_row(rows.guide.parameters, predictions[places], outcomes),
        "mase": np.abs(predictions[places] - outcomes) / rows.divisors.by_outcome[places],
    }


def _plain(rows: TargetRows, predictions: Floats, places: Integers, is_naive: bool = False) -> PlainScores:
    """Score predictions with no cap at the given places. sMAPE and MASE are averaged within each series first."""
    scores = dict(
        plain_scores(rows.guide.for_naive if is_naive else rows.guide, predictions[places], rows.outcomes[places])
    )
    for name, values in relative_errors(rows, predictions, places).items() if rows.divisors is not None else ():
        if not np.isnan(values).all():
            scores[name] = float(np.nanmean(series_means(values, rows.points.series_ids[places])))
    return cast(PlainScores, scores)


def scores_of(evidence: Evidence, issued: Issued | None) -> Scores:
    """Score every predictor and the naive forecasts with no cap, on the training and held-out rows, and by step."""
    rows, predictions = evidence.rows, evidence.predictions
    every: dict[str, Floats] = {str(name): values for name, values in predictions.items()}
    every |= {"naive": rows.naive.predictions, "seasonal_naive": rows.seasonal_naive.predictions}
    if not rows.has_predictions:
        every = {}

    def on(places: Integers) -> dict[str, object]:
        found: dict[str, object] = {
            name: _plain(rows, values, places, name not in predictions) for name, values in every.items()
        }
        if issued and len(places := places[~np.isnan(issued.lower[places])]):
            ends = issued.lower[places], issued.upper[places]
            found["interval"] = interval_scores(issued.state.level, *ends, rows.outcomes[places])
        return found

    training, held_out = (np.arange(len(rows))[part] for part in (rows.training, rows.held_out))
    scores: dict[str, object] = {}
    if evidence.served:
        scores |= scores_of(evidence.served, None)
    elif len(training):
        scores["training"] = on(training)
    if len(held_out):
        scores["holdout"] = on(held_out)
    if (rows.spec.steps or issued) and len(held_out) and every:
        ordered = held_out[np.argsort(rows.points.steps[held_out], kind="stable")]
        steps, starts = np.unique(rows.points.steps[ordered], return_index=True)
        leading = predictions[rows.spec.judged_predictor]
        scores["by_step"] = [
            {"step": step, **_plain(rows, leading, places), **on(places)}
            for step, places in zip(steps.tolist(), np.split(ordered, starts[1:]), strict=True)
        ]
    return cast(Scores, scores)


def brief_scores(evidence: Evidence) -> Scores:
    """Score a user's own model alone, with no cap, on all its rows."""
    return {
        "holdout": {"external": _plain(evidence.rows, evidence.predictions["external"], np.arange(len(evidence.rows)))}
    }


def _by_series(rows: TargetRows, predictions: Floats, issued: Issued | None) -> dict[str, Floats]:
    """Compute each score for every series, on the held-out rows, or on the training rows if none is held out."""
    places = np.arange(len(rows))[rows.held_out if rows.training_count < len(rows) else rows.training]
    metric, outcomes, count = rows.metric.on(places), rows.outcomes[places], len(rows.points.panel or ())

    def means(values: Floats) -> Floats:
        return np.append(found := series_means(values, rows.points.series_ids[places]), [np.nan] * (count - len(found)))

    def combined(parts: Iterable[Floats]) -> Floats:
        each = zip(*(means(np.where(rows.main.known[places], values, np.nan)) for values in parts), strict=True)
        return np.array([np.nan if np.isnan(one[0]) else metric.combine(one) for one in each])

    def capped(values: Floats, units: Units) -> Floats:
        starts = rows.points.row_starts(is_by_series=True, among=places)
        fractions = capped_means(metric, units, np.where(rows.main.known[places], values, 0.0), starts)
        return np.repeat(units.low + units.width * fractions, np.diff(starts, append=len(places)))

    parts = metric.uncapped(predictions[places], outcomes)
    figures = {
        "predictions": np.bincount(rows.points.series_ids[places], minlength=count).astype(float),
        "empirical": combined(
            capped(parts[name], units) if metric.caps_means else np.clip(parts[name], *units)
            for name, units in metric.parts.items()
        ),
        "uncapped": combined(parts.values()),
    }
    if metric.definition.statistic:
        measured = by_set(metric, predictions[places], outcomes)(rows.points.series_ids[places], count)
        figures |= {"empirical": measured, "uncapped": measured}
    if rows.divisors is not None and rows.has_predictions:
        each = relative_errors(rows, predictions, places) | {"mae": np.abs(predictions[places] - outcomes)}
        figures |= {name: means(values) for name, values in each.items()}
    if rows.divisors is not None and any(_is_scaled(measure) for measure in rows.measures):
        figures["divisor"] = rows.divisors.by_series
    if issued:
        missed = (outcomes < issued.lower[places]) | (outcomes > issued.upper[places])
        figures["miss_rate"] = means(np.where(np.isnan(issued.lower[places]), np.nan, missed))
    return figures


def _is_scaled(measure: Measure) -> bool:
    """Say whether a measure is a scaled error, which divides each series' errors by that series' own divisor."""
    return "divisor" in measure.metric.parameters.columns


def _why_not_certified(figures: dict[str, float | None]) -> str | None:
    """Say why a series with these figures is not certified, or return None if it is."""
    if not figures["predictions"]:
        return "It has no held-out path with enough history before it."
    if figures["empirical"] is not None:
        return None
    if figures.get("divisor") == 0:
        return "It never changed in the rows that give a series its scale, so it has no scaled error."
    return "Its rows lack something that the metric needs, such as a divisor, or both classes for an AUC."


def series_scores(rows: TargetRows, predictions: Floats, issued: Issued | None) -> list[SeriesScores] | None:
    """List what each of many series measured, the worst first."""
    if (panel := rows.points.panel) is None:
        return None
    figures, listed = _by_series(rows, predictions, issued), []
    for series_id in range(len(panel)):
        fields = {
            name: None if np.isnan(values[series_id]) else float(values[series_id]) for name, values in figures.items()
        }
        listed.append(
            SeriesScores.parse(fields | {"series": panel.named(series_id), "reason": _why_not_certified(fields)})
        )
    better = rows.metric.definition.better
    return sorted(listed, key=lambda one: math.inf if one.uncapped is None else -badness(better, one.uncapped))
