"""This writes the warnings that follow from a certificate's findings."""

import math
from collections.abc import Iterator, Sequence
from typing import cast

from ergocert.core.certificate.conclusions.headline import beats, measured_entry
from ergocert.core.certificate.records.certificate import Findings
from ergocert.core.certificate.records.entry import PREDICTORS, SeriesScores
from ergocert.core.errors import quote
from ergocert.core.evidence.naive import NaiveForecast
from ergocert.core.evidence.targets import TargetRows
from ergocert.core.metrics.predictions import lacking
from ergocert.core.wording import about, number

_OFTEN_AT_CAP = 0.05
_OFTEN_LACKING = 0.1
_MOST_NAMED = 5


def _baseline_cautions(rows: TargetRows) -> Iterator[str]:
    """Warn if the baseline lacks a prediction for more than a tenth of the held-out rows."""
    if rows.rival is None:
        return
    if (known := ~lacking(rows.rival.predictions[rows.held_out])).mean() < 1 - _OFTEN_LACKING:
        yield (
            f"The baseline has a prediction for only {known.sum():,} of the {len(known):,} rows, and the comparison "
            "says nothing about the others."
        )


def _beaten(rows: TargetRows, findings: Findings) -> Iterator[str]:
    """Warn if the seasonal naive forecast beats a fitted model on the held-out rows."""
    name, words = ("error_rate", "an error rate") if rows.spec.is_of_classes else ("mae", "an MAE")
    scores = cast(dict[str, dict[str, float]], findings.scores.get("holdout"))
    # A model whose threshold serves another metric accepts more errors on purpose.
    trades_errors = not rows.metric.parameters.decision.is_likeliest and rows.metric.name != "error_rate"
    if not scores or not rows.training_count or trades_errors:
        return
    name, words = ("mase", "a MASE") if "mase" in scores["seasonal_naive"] else (name, words)
    ours, theirs = (scores[one][name] for one in (findings.headline.predictor, "seasonal_naive"))
    if beats("lower", theirs, ours):
        remedy = "" if rows.spec.is_automatic else ' Set `inputs` to "auto", which offers seasonal lags.'
        kind = "seasonal naive" if rows.points.clock.season() > 1 else "naive"
        yield (
            f"The {kind} forecast ({rows.seasonal_naive.name}) beats this model on the held-out rows, with "
            f"{words} of {about(theirs)} against {about(ours)}.{remedy}"
        )


def _stand_ins(naive: NaiveForecast) -> Iterator[str]:
    """Say so if the model's own predictions stand in for many that the naive forecast could not make."""
    if _OFTEN_LACKING < naive.is_lacking.mean() < 1:
        yield (
            f"The file is too short for the naive forecast to make {naive.is_lacking.sum():,} of the "
            f"{len(naive.is_lacking):,} predictions, so the model's own count for both."
        )


def _named(series: Sequence[SeriesScores]) -> str:
    """Count some series and name the first few, for use in a sentence."""
    names = ", ".join(quote(", ".join(one.series.values())) for one in series[:_MOST_NAMED])
    return f"{len(series):,} series ({names}{' and others' * (len(series) > _MOST_NAMED)})"


def _uncertified(findings: Findings) -> Iterator[str]:
    """Warn of series that have no prediction to count."""
    if short := [one for one in findings.series or [] if one.reason and one.divisor != 0]:
        yield f"{_named(short)} had no held-out prediction to count, and are not certified."


def _unscaled(findings: Findings) -> Iterator[str]:
    """Warn of series that the scaled error leaves out because they never changed."""
    if flat := [one for one in findings.series or [] if one.divisor == 0]:
        yield (
            f"{_named(flat)} never changed in the rows that give a series its scale, so the scaled error leaves "
            "them out."
        )


def alerts(rows: TargetRows, findings: Findings) -> Iterator[str]:
    """Give the gravest warnings, which change what the verdict and the headline mean."""
    yield from (*rows.notes.codes, *rows.notes.leaks, *rows.notes.skips, *rows.notes.alerts, *_unscaled(findings))
    top = findings.leading
    is_outside = top.uncapped is not None and not (top.lower or 0) <= top.uncapped <= (top.bound or 0)
    if top.stands and top.uncapped is not None and is_outside and not math.isclose(top.uncapped, top.empirical or 0):
        yield (
            f"Without the cap, {PREDICTORS[top.predictor]} measured {about(top.uncapped)}, which is outside its bound: "
            "that is about capped misses, and says nothing of how large the largest are."
        )


def often_capped(rows: TargetRows, findings: Findings) -> Iterator[str]:
    """Warn if many errors reached the cap."""
    if (at_cap := measured_entry(findings.bounds, findings.headline.predictor).at_cap) and at_cap > _OFTEN_AT_CAP:
        what = "origins' mean errors" if rows.metric.caps_means else "errors"
        yield (
            f"{at_cap:.0%} of the {what} reached the cap of {number(rows.metric.cap or 0)}, so the bounds on the "
            "capped error say little about the size of large errors."
        )


def shortfalls(rows: TargetRows, findings: Findings) -> Iterator[str]:
    """Warn of each thing that the spec asked for and the rows could not give in full, and of a model that is beaten."""
    yield from _baseline_cautions(rows)
    if rows.spec.independent_series:
        yield from {entry.reason: None for entry in findings.bounds if entry.reason and entry.claim == "observed"}
    elif early := int((~rows.may_count).sum()):
        yield (
            f"The series end at different times, so {early:,} of the {len(rows) - rows.training_count:,} held-out "
            "predictions come before another series' training rows. They are scored, but no bound counts them unless "
            "you declare `independent_series`. A `holdout` that is a share cuts all series at one time."
        )
    if rows.groups and rows.groups.objection:
        yield f"The groups get no bounds. {rows.groups.objection}"
    yield from _beaten(rows, findings)
    yield from _uncertified(findings)
    if findings.naive_uncapped is not None:
        yield from _stand_ins(rows.seasonal_naive if findings.series else rows.naive)


def cautions(rows: TargetRows, findings: Findings) -> list[str]:
    """List every warning that follows from the findings, the gravest first."""
    return [*alerts(rows, findings), *often_capped(rows, findings), *shortfalls(rows, findings)]
