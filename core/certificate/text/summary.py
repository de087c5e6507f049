"""The warnings, and the paragraph for someone who will read nothing else."""

from collections.abc import Iterator
from typing import cast

from ergocert.core.certificate.document import Findings
from ergocert.core.certificate.entry import PREDICTORS
from ergocert.core.certificate.headline import badness, beats, measured_entry, tightest
from ergocert.core.errors import quote, steps
from ergocert.core.rows.target import TargetRows
from ergocert.core.spec import Spec
from ergocert.core.wording import about, lower, percent, upper

_OFTEN_AT_CAP = 0.05
_OFTEN_LACKING = 0.1
_MONITOR = "To follow the model from here on, post new rows to this certificate's monitor."


def _baseline_cautions(rows: TargetRows) -> Iterator[str]:
    if rows.comparison is None or (source := rows.spec.baseline) is None:
        return
    if (known := rows.comparison.known[rows.held_out]).mean() < 1 - _OFTEN_LACKING:
        yield (
            f"The baseline has a prediction for only {known.sum():,} of the {len(known):,} rows, and the comparison "
            "says nothing about the others."
        )
    if source.lag is not None and source.lag < rows.spec.horizon:
        ahead = steps(rows.spec.horizon)
        yield f"The baseline is no fair rival: the value {steps(source.lag)} earlier is not known {ahead} ahead."


def _beaten(rows: TargetRows, findings: Findings) -> Iterator[str]:
    name, words = ("error_rate", "an error rate") if rows.spec.is_of_classes else ("mae", "an MAE")
    scores = cast(dict[str, dict[str, float]], findings.scores.get("holdout"))
    if not scores or not isinstance(rows.spec, Spec):
        return
    name, words = ("mase", "a MASE") if "mase" in scores["seasonal_naive"] else (name, words)
    ours, theirs = (scores[one][name] for one in (findings.headline.predictor, "seasonal_naive"))
    if beats("lower", theirs, ours):
        remedy = "" if rows.spec.inputs == "auto" else ' Try `"inputs": "auto"`, which offers seasonal lags.'
        kind = "seasonal naive" if rows.series.clock.season() > 1 else "naive"
        yield (
            f"The {kind} forecast ({rows.seasonal_naive.name}) beats this model on the held-out rows, with "
            f"{words} of {about(theirs)} against {about(ours)}.{remedy}"
        )


def _of_series(findings: Findings) -> Iterator[str]:
    scores = cast(dict[str, dict[str, float]], findings.scores.get("holdout", {}))
    ours, theirs = scores.get(findings.headline.predictor, {}), scores.get("seasonal_naive", {})
    if findings.series and "mase" in ours:
        yield (
            f"Averaged over the series, with no cap, its MASE is {about(ours['mase'])} and its sMAPE "
            f"{about(ours['smape'])}, against the seasonal naive's {about(theirs['mase'])} and "
            f"{about(theirs['smape'])}."
        )
    if short := [", ".join(one.series.values()) for one in findings.series or [] if one.reason]:
        yield f"{len(short):,} series, such as {quote(short[0])}, had no held-out path, and are not certified."
    if flat := [", ".join(one.series.values()) for one in findings.series or [] if one.divisor == 0]:
        yield (
            f"{len(flat):,} series, such as {quote(flat[0])}, never changed in the rows that give a series its scale. "
            "Any miss of theirs counts as the cap, and MASE leaves them out."
        )


def _interval(findings: Findings) -> Iterator[str]:
    if interval := findings.interval:
        if interval.miss_rate is not None:
            missed = findings.scores["holdout"]["interval"]["miss_rate"]
            yield f"Its {percent(interval.level)} intervals missed {about(100 * missed, 2)}% of the time."
            if interval.entry.stands:
                yield interval.entry.statement
        yield from (interval.promise, interval.condition)


def cautions(rows: TargetRows, findings: Findings) -> Iterator[str]:
    """What a reader of the headline must also know."""
    yield from rows.notes.alerts
    bounds = findings.bounds
    if (at_cap := measured_entry(bounds, findings.headline.predictor).at_cap) and at_cap > _OFTEN_AT_CAP:
        yield (
            f"{at_cap:.0%} of the errors reached the cap of {rows.metric.cap:g}, so the bound says little about the "
            "size of large errors."
        )
    trained = [entry for entry in bounds if entry.evidence == "pac_bayes" and entry.stands]
    if trained and rows.metric.definition.better == "lower":
        bound, later = tightest(trained).bound, measured_entry(bounds, "network")
        if (
            later.evidence == "holdout"
            and bound is not None
            and later.empirical is not None
            and later.empirical > bound
        ):
            yield (
                f"The single network lost {about(later.empirical)} on the held-out rows, more than the {upper(bound)} "
                "certified on its training rows. The series may be changing."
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
    top = findings.leading
    if top.claim == "long_run" and top.stands:
        return (
            "That is the average to expect on a fresh stretch of the same process, over the same seasons. It is no "
            f"promise about any one prediction, season or bad spell, and it ends if the process changes. {top.ground}"
        )
    past = "That rules out luck on those rows, but it is not a forecast. " if top.stands else ""
    forward = [entry for entry in findings.bounds if entry.claim == "long_run"]
    # Those on training rows first, since they show the most of what moves.
    told = [entry for entry in forward if not (findings.series and entry.evidence == "pac_bayes")]
    why = next((entry.reason for entry in told if entry.reason), "")
    if partial := [entry for entry in forward if entry.stands and entry.predictor == top.predictor]:
        entry = tightest(partial, findings.metric.definition.better)
        whole = f"No bound on future errors can be given for the whole {entry.silent_about or 'calendar'}."
        return " ".join(filter(None, [past + whole, why, "For a part of it:", entry.statement, entry.ground, _MONITOR]))
    return f"{past}No bound on future errors can be given. {why or 'There are too few rows for one.'} {_MONITOR}"


def _measurements(rows: TargetRows, findings: Findings) -> Iterator[str]:
    measured, better = measured_entry(findings.bounds, findings.headline.predictor), findings.metric.definition.better
    if measured.empirical is None:
        return
    where = "these rows" if measured.predictor == "external" else "rows that it never saw"
    if not (rows.spec.independent_series or rows.may_count.all()):
        where = f"the {rows.may_count[rows.held_out].sum():,} held-out predictions that the bounds count"
    where = where if measured.evidence == "holdout" else "its own training rows"
    text = f"On {where}, {PREDICTORS[measured.predictor]} measured {about(measured.empirical)}"
    if (naive := findings.naive_loss) is not None:
        text += f"; a naive forecast ({findings.naive}) measured {about(naive)}"
        text += ", so the model did no better" * (not beats(better, measured.empirical, naive))
    yield f"{text}."
    if measured.at_cap is not None and measured.uncapped is not None:
        yield (
            f"{'That figure is' if naive is None else 'Both figures are'} capped: {about(100 * measured.at_cap, 2)}% "
            f"of the model's errors reached the cap, and without it the model measured {about(measured.uncapped)}."
        )


def _comparison(findings: Findings) -> Iterator[str]:
    if not (entries := [entry for entry in findings.comparisons if entry.predictor == findings.headline.predictor]):
        return
    decided = [entry for entry in entries if entry.better or entry.worse]
    entry = max(decided, key=lambda one: one.claim == "long_run" and not one.is_partial) if decided else entries[0]
    if not decided:
        yield f"It is certified neither better nor worse than {entry.baseline}."
    else:
        yield f"It is certified {'better' if entry.better else 'worse'} than the baseline. {entry.statement}"
        if entry.claim == "long_run" and entry.ground and entry.ground != findings.leading.ground:
            yield entry.ground
    if entry.model_empirical is not None and entry.baseline_empirical is not None:
        yield (
            f"On the {entry.rows:,} rows that both predict, its {findings.metric_of(entry).definition.title} measured "
            f"{about(entry.model_empirical)}, and the baseline's {about(entry.baseline_empirical)}."
        )


def _groups(findings: Findings) -> Iterator[str]:
    """The highest bound belongs to the smallest group as often as to the worst, so it names none."""
    better, predictor = findings.metric.definition.better, findings.headline.predictor
    given = [one for one in findings.groups if one.predictor == predictor and one.bound is not None and one.rows]
    if not given:
        return

    worst = max(given, key=lambda one: badness(better, one.empirical or 0.0))
    yield (
        f"By {quote(findings.resolved_spec.by)}, {quote(worst.group)} measured worst: {about(worst.empirical or 0.0)} "
        f"on {worst.rows:,} past rows, and between {lower(worst.lower or 0.0)} and {upper(worst.bound or 0.0)} with "
        "luck taken out."
    )


def summarise(rows: TargetRows, findings: Findings) -> str:
    """It leads with the verdict, or with none, the headline. Several targets have one verdict, before them all."""
    verdict, top = findings.verdict, findings.leading
    alerts, others = rows.notes.alerts, [line for line in cautions(rows, findings) if line not in rows.notes.alerts]
    if verdict:
        lead = [verdict.statement] if len(rows.spec.targets) == 1 else []
        sentences = [*lead, *alerts, *(result.statement for result in verdict.requirements), top.statement]
    else:
        sentences = [top.statement, *alerts]
    sentences += [*others, _meaning(findings), *rows.notes.remarks, *_measurements(rows, findings)]
    sentences += [*_of_series(findings), *_comparison(findings), *_groups(findings), *_interval(findings)]
    if rows.left_out:
        sentences.append(
            f"{rows.left_out:,} of the {rows.layout.table_rows:,} rows had to be left out, "
            "for lack of a value or a lag."
        )
    return " ".join(sentences)
