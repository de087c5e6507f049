"""This writes a certificate's warnings, and its summary for someone who will read nothing else."""

import math
from collections.abc import Iterator, Sequence
from typing import cast

import numpy as np

from ergocert.core.certificate.conclusions.headline import beats, measured_entry, tightest, worst_first
from ergocert.core.certificate.records.certificate import Findings
from ergocert.core.certificate.records.entry import PREDICTORS, SeriesScores
from ergocert.core.errors import quote
from ergocert.core.evidence.naive import NaiveForecast
from ergocert.core.evidence.targets import TargetRows
from ergocert.core.metrics.predictions import lacking
from ergocert.core.wording import about, counted, lower, number, percent, upper

_OFTEN_AT_CAP = 0.05
_OFTEN_LACKING = 0.1
_FEW_LACKING = 0.02
_MOST_NAMED = 5
_MONITOR = "To follow the model from here on, post new rows to this certificate's monitor."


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
    if naive.is_lacking.mean() > _FEW_LACKING:
        yield (
            f"The file is too short for that forecast to make {naive.is_lacking.sum():,} of the "
            f"{len(naive.is_lacking):,} predictions, so the model's own count for both."
        )


def _named(series: Sequence[SeriesScores]) -> str:
    """Count some series and name the first few, for use in a sentence."""
    names = ", ".join(quote(", ".join(one.series.values())) for one in series[:_MOST_NAMED])
    return f"{len(series):,} series ({names}{' and others' * (len(series) > _MOST_NAMED)})"


def _of_series(rows: TargetRows, findings: Findings) -> Iterator[str]:
    """Write the sentences about many series: their average MASE and sMAPE, and which are not certified."""
    scores = cast(dict[str, dict[str, float]], findings.scores.get("holdout", {}))
    ours, theirs = scores.get(findings.headline.predictor, {}), scores.get("seasonal_naive", {})
    if findings.series and "mase" in ours:
        text = f"Averaged over the series, with no cap, its MASE is {about(ours['mase'])} and its sMAPE "
        if rows.seasonal_naive.is_lacking.all():
            yield f"{text}{about(ours['smape'])}."
        else:
            yield (
                f"{text}{about(ours['smape'])}, against the seasonal naive's {about(theirs['mase'])} and "
                f"{about(theirs['smape'])}."
            )
            yield from _stand_ins(rows.seasonal_naive)
    if short := [one for one in findings.series or [] if one.reason and one.divisor != 0]:
        yield f"{_named(short)} had no held-out prediction to count, and are not certified."


def _unscaled(findings: Findings) -> Iterator[str]:
    """Warn of series that the scaled error leaves out because they never changed."""
    if flat := [one for one in findings.series or [] if one.divisor == 0]:
        yield (
            f"{_named(flat)} never changed in the rows that give a series its scale, so the scaled error leaves "
            "them out."
        )


def _interval(findings: Findings) -> Iterator[str]:
    """Write the sentences about prediction intervals: how often they missed, and what they promise."""
    if interval := findings.interval:
        if interval.miss_rate is not None:
            missed = findings.scores["holdout"]["interval"]["miss_rate"]
            yield f"Its {percent(interval.level)} intervals missed {about(100 * missed, 2)}% of the time."
            if interval.entry.stands:
                yield interval.entry.statement
        yield from (interval.promise, interval.condition)


def _alerts(rows: TargetRows, findings: Findings) -> Iterator[str]:
    """Give the cautions that go right after the first sentence, because they change what it means."""
    yield from (*rows.notes.codes, *rows.notes.leaks, *rows.notes.skips, *rows.notes.alerts, *_unscaled(findings))
    top = findings.leading
    is_outside = top.uncapped is not None and not (top.lower or 0) <= top.uncapped <= (top.bound or 0)
    if top.stands and top.uncapped is not None and is_outside and not math.isclose(top.uncapped, top.empirical or 0):
        yield (
            f"Without the cap, {PREDICTORS[top.predictor]} measured {about(top.uncapped)}, which is outside its bound: "
            "that is about capped misses, and says nothing of how large the largest are."
        )


def cautions(rows: TargetRows, findings: Findings) -> Iterator[str]:
    """Give every warning that a reader of the headline must also know."""
    yield from _alerts(rows, findings)
    bounds = findings.bounds
    if (at_cap := measured_entry(bounds, findings.headline.predictor).at_cap) and at_cap > _OFTEN_AT_CAP:
        yield (
            f"{at_cap:.0%} of the errors reached the cap of {number(rows.metric.cap or 0)}, so the bound says "
            "little about the size of large errors."
        )
    yield from _baseline_cautions(rows)
    yield from _beaten(rows, findings)
    if rows.spec.independent_series:
        yield from {entry.reason: None for entry in bounds if entry.reason and entry.claim == "observed"}
    elif early := int((~rows.may_count).sum()):
        yield (
            f"The series end at different times, so {early:,} of the {len(rows) - rows.training_count:,} held-out "
            "predictions come before another series' training rows. They are scored, but no bound counts them unless "
            "you declare `independent_series`. A `holdout` that is a share cuts all series at one time."
        )
    if rows.groups and rows.groups.objection:
        yield f"The groups get no bounds. {rows.groups.objection}"


def _meaning(findings: Findings) -> str:
    """Explain what the headline does and does not say about future errors."""
    top = findings.leading
    if top.doubt == "leak":
        return "While the model may have seen the outcomes, these bounds say nothing about real forecasts."
    if top.claim == "next_period":
        return top.reason or ""
    if top.claim == "long_run" and top.stands:
        return (
            "The bound is on the average over a fresh stretch of the same process, in the same seasons. It is no "
            f"promise about any one prediction, season or bad spell, and it ends if the process changes. {top.ground}"
        )
    past = "The bound rules out luck on those rows, but it is not a forecast. " if top.stands else ""
    forward = [entry for entry in findings.bounds if entry.claim == "long_run"]
    # The reason that goes with the headline's predictor comes first, since the sentences around it are about that one.
    forward.sort(key=lambda entry: entry.predictor != top.predictor)
    told = [entry for entry in forward if not (findings.series and entry.evidence == "pac_bayes")]
    why = next((entry.reason for entry in told if entry.reason), "")
    if partial := [entry for entry in forward if entry.stands and entry.predictor == top.predictor]:
        entry = tightest(partial, findings.metric.definition.better)
        whole = f"No bound on future errors can be given for the whole {entry.silent_about or 'calendar'}."
        return " ".join(filter(None, [past + whole, why, "For a part of it:", entry.statement, entry.ground, _MONITOR]))
    return f"{past}No bound on future errors can be given. {why or 'There are too few rows for one.'} {_MONITOR}"


def _measurements(rows: TargetRows, findings: Findings) -> Iterator[str]:
    """Say what the headline's predictor measured, beside the naive forecast, and how much the cap changed that."""
    measured, better = measured_entry(findings.bounds, findings.headline.predictor), findings.metric.definition.better
    if measured.empirical is None or (plain := measured.measured) is None:
        return
    where = "these rows" if measured.is_of_own_model else "rows that it never saw"
    where = where if measured.evidence == "holdout" else "its own training rows"
    text = f"On {where}, {PREDICTORS[measured.predictor]} measured {about(plain)}"
    if (naive := findings.naive_uncapped) is None or rows.naive.is_lacking.all():
        yield f"{text}."
    else:
        verdict = "" if beats(better, plain, naive) else ", so the model did no better"
        yield f"{text}; a naive forecast ({findings.naive}) measured {about(naive)}{verdict}."
        yield from _stand_ins(rows.naive)
    if measured.at_cap:
        yield (
            f"That is with no cap: {about(100 * measured.at_cap, 2)}% of the model's errors reached it, and with it "
            f"the model measured {about(measured.empirical)}."
        )


def _comparison(findings: Findings) -> Iterator[str]:
    """Say whether the model is certified better or worse than its baseline, and what each measured."""
    if not (entries := [entry for entry in findings.comparisons if entry.predictor == findings.headline.predictor]):
        return
    decided = [entry for entry in entries if entry.better or entry.worse]
    entry = max(decided, key=lambda one: one.claim == "long_run" and not one.is_partial) if decided else entries[0]
    if not decided:
        yield f"It is certified neither better nor worse than {entry.baseline}."
    else:
        # Some metrics, such as recall, cannot rank two models, and another one does.
        title = findings.metric_of(entry).definition.title
        by = "" if title == findings.metric.definition.title else f" by {title}, which is not the certificate's metric"
        yield f"It is certified {'better' if entry.better else 'worse'} than the baseline{by}. {entry.statement}"
        if entry.claim == "long_run" and entry.ground and entry.ground != findings.leading.ground:
            yield entry.ground
    if (both := entry.both_measured) and entry.overall:
        yield (
            f"On the {counted(entry.overall.rows, 'row')} that both predict, its "
            f"{findings.metric_of(entry).definition.title} measured {about(both[0])}, and the baseline's "
            f"{about(both[1])}."
        )


def _groups(rows: TargetRows, findings: Findings) -> Iterator[str]:
    """Say which group measured worst, with its interval where that stands."""
    ours = [
        one
        for one in findings.groups
        if (one.predictor, one.claim) == (findings.headline.predictor, "observed") and one.measured is not None
    ]
    if not ours or (rows.groups and rows.groups.objection):
        return
    worst = worst_first(ours, findings.metric.definition.better)[0]
    assert worst.overall is not None
    assert worst.overall.value is not None
    text = (
        f"By {quote(findings.resolved_spec.by)}, {quote(worst.group)} measured worst: {about(worst.overall.value)} "
        f"on {counted(worst.overall.rows, 'past row')}"
    )
    if worst.stands and worst.lower is not None and worst.bound is not None and worst.overall.value <= worst.bound:
        text += f", and between {lower(worst.lower)} and {upper(worst.bound)} with luck taken out"
    yield f"{text}."
    if rows.groups and (blank := int(np.isnan(rows.groups.places).sum())):
        yield f"That leaves out {blank:,} of the predictions, which are in no group."


def summarise(rows: TargetRows, findings: Findings) -> str:
    """Write one target's summary paragraph, which leads with the verdict, or with the headline if there is none.

    Several targets share one verdict, which goes before all their summaries and is left out here.
    """
    verdict, top = findings.verdict, findings.leading
    alerts = list(_alerts(rows, findings))
    others = [line for line in cautions(rows, findings) if line not in alerts]
    if verdict:
        lead = [verdict.statement] if len(rows.spec.targets) == 1 else []
        sentences = [*lead, *alerts, *(result.statement for result in verdict.requirements), top.statement]
    else:
        sentences = [top.statement, *alerts]
    sentences += [*others, _meaning(findings), *rows.notes.remarks, *_measurements(rows, findings)]
    sentences += [*_of_series(rows, findings), *_comparison(findings), *_groups(rows, findings), *_interval(findings)]
    if warm_up := rows.warm_up:
        sentences.append(f"The scaled error skips {counted(warm_up, 'prediction')}, whose rows gave it its divisor.")
    if rows.left_out:
        sentences.append(
            f"{rows.left_out:,} of the {rows.layout.table_rows:,} rows had to be left out, "
            "for lack of a value or a lag."
        )
    return " ".join(sentences)
