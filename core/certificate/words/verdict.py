"""This writes the sentences that state each requirement's result and the verdict."""

from collections.abc import Sequence

from ergocert.core.certificate.conclusions.decisions import widened
from ergocert.core.certificate.records.entry import RequirementResult, State, Status
from ergocert.core.certificate.words.next_period import (
    IF_AS_BEFORE,
    changed_mix,
    fresh_break,
    period_opening,
    period_scope,
    times_baseline,
)
from ergocert.core.certificate.words.statements import opening, scope
from ergocert.core.errors import quote
from ergocert.core.metrics.metric import Metric
from ergocert.core.spec import CertificateSpec
from ergocert.core.tables.time.clock import Clock
from ergocert.core.wording import about, confidence, exact, lower, percent, upper

_STATES = {"passed": "passed", "failed": "failed", "undecided": "is undecided"}
_GROUNDS = {"conditional": ", conditional on an estimate of dependence", "declared": ", on your word about dependence"}


def demand(result: RequirementResult) -> str:
    """Word what a requirement asks for, such as "at most 2" or "at least 10% better than" its baseline."""
    if (share := result.better_than_baseline_by) is not None:
        return f"{f'at least {percent(share)} ' if share else ''}better than {result.baseline}"
    limits = (("at least", result.at_least), ("at most", result.at_most))
    return " and ".join(f"{words} {exact(limit)}" for words, limit in limits if limit is not None)


def _extent(result: RequirementResult, least: float, most: float) -> str:
    """Word a requirement's interval from `least` to `most`. In a comparison, it is relative to the baseline's error."""
    if (share := result.better_than_baseline_by) is None:
        return f"between {lower(least)} and {upper(most)}"
    level = f"{percent(round(1 - share, 12))} of the baseline's" if share else "the baseline's"
    if most <= 0 or least > 0:
        return f"{'below' if most <= 0 else 'above'} {level} by at least {lower(max(-most, least))}"
    return f"between {upper(-least)} below and {upper(most)} above {level}"


def _interval(spec: CertificateSpec, metric: Metric, result: RequirementResult, clock: Clock) -> str:
    """Write the sentence that states the interval which decides a requirement."""
    entry, share = result.deciding, result.better_than_baseline_by
    least, most = (share is not None and widened(entry)) or (entry.lower or 0.0, entry.bound or 0.0)
    if entry.claim != "next_period":
        return f"{opening(spec, metric, entry)} {_extent(result, least, most)} {scope(spec, entry, clock)}."
    extent = _extent(result, least, most) if share is None else f"{times_baseline(entry, 1 - share)} the baseline's"
    return f"{period_opening(spec, metric, entry)} {extent} {period_scope(entry, clock.dates)}."


def _measurement(metric: Metric, result: RequirementResult) -> str:
    """Say what a requirement's metric measured, with the baseline's or the capped value where that matters."""
    if both := result.both_measured:
        return f"It measured {about(both[0])}, against {about(both[1])}."
    if result.empirical is None or result.measured is None:
        return ""
    if result.claim != "next_period" and metric.cap is not None and (result.at_most or 0) >= metric.range:
        return f"The limit is not below the cap, so only the uncapped {about(result.measured)} speaks for it."
    if result.at_cap and about(result.measured) != about(result.empirical):
        return f"It measured {about(result.measured)} without the cap, and {about(result.empirical)} with it."
    return f"It measured {about(result.measured)}."


def obstacle_statement(result: RequirementResult) -> str:
    """Say what keeps a requirement undecided, where more rows of the same kind are not what it lacks."""
    if result.obstacle == "leak":
        return (
            "It cannot pass while the model seems to have seen the outcomes. If you know that it did not, give "
            "`not_leaked`."
        )
    if result.obstacle == "missing_code":
        return (
            "It cannot be decided while a column seems to hold a code for missing values. Upload the file with that "
            "number in `missing`, or if it is a real value, give the column `ranges` that hold it."
        )
    if result.obstacle == "skipped_rows":
        return "It cannot pass while the model skips hard rows. Send what you would have used for each of them."
    if result.obstacle == "partial":
        rows = "Raise the `share` of `backtest` to" if result.folds else "Raise `holdout` to"
        rows = "Send enough predictions for it to count" if result.is_of_own_model else rows
        return (
            "It cannot pass on rows that miss a part of the calendar which the data set covers. "
            f"{rows} a whole {result.silent_about}, or ask for the `observed` claim, which is about these rows alone."
        )
    if result.obstacle == "cap":
        return "The bound alone would decide it, but not once the misses that it caps or skips are counted in full."
    return ""


def requirement_statement(spec: CertificateSpec, metric: Metric, result: RequirementResult, clock: Clock) -> str:
    """Write a requirement's result: its state, its interval, what it measured, and what would decide it."""
    sentences = [f"{quote(result.name)} ({metric.definition.title} {demand(result)}) {_STATES[result.state]}."]
    if not result.deciding.is_derived:
        sentences.append(f"No bound can be given. {result.reason}")
    elif result.state == "undecided" and not result.stands:
        sentences += ["These rows give no useful bound.", fresh_break(result, clock.dates)]
    elif result.obstacle not in ("leak", "missing_code"):
        notes = (note(result.deciding, clock.dates) for note in (changed_mix, fresh_break))
        sentences += [_interval(spec, metric, result, clock), *notes]
    sentences += [_measurement(metric, result), obstacle_statement(result)]
    if result.rows_needed:
        sentences.append(f"Deciding it would take about {result.rows_needed:,} such rows, in place of {result.rows:,}.")
    return " ".join(filter(None, sentences))


def verdict_statement(state: State, status: Status, results: Sequence[RequirementResult], delta: float) -> str:
    """Write the verdict's sentences, which name the requirements that the model meets, fails or leaves undecided."""
    is_of_several = len({result.target for result in results}) > 1

    def named(wanted: State, marks_past: bool = False) -> str:
        chosen = (result for result in results if result.state == wanted)
        return ", ".join(
            quote(one.name)
            + f" for {quote(one.target)}" * is_of_several
            + " (on past rows)" * (marks_past and one.deciding.claim == "observed")
            for one in chosen
        )

    if state == "undecided":
        met = f" It is shown to meet {named('passed')}." if named("passed") else ""
        return f"Verdict: undecided. These rows do not show whether the model meets {named(state)}.{met}"
    deciding = [result.deciding for result in results if result.state == state]
    sure = f"{confidence(delta)}{_GROUNDS.get(status, '')}"
    if promises := [entry.delta or delta for entry in deciding if entry.claim == "next_period"]:
        sure = f"{confidence(max(promises))}{' each' * (len(deciding) > 1)}, {IF_AS_BEFORE}"
    is_mixed = len({entry.claim == "observed" for entry in deciding}) > 1
    met = named(state, marks_past=is_mixed)
    text = f"Verdict: {state}. {sure}, the model {'meets' if state == 'passed' else 'does not meet'} {met}"
    if all(result.claim == "observed" for result in deciding):
        return f"{text} on past rows, which is no forecast."
    text += " over the next period" * (len(promises) == len(deciding))
    silent = next((result.silent_about for result in deciding if result.silent_about), None)
    return f"{text}, going by rows that are silent about the rest of the {silent}." if silent else f"{text}."
