"""This builds the result of each requirement, and the verdict that those add up to."""

from collections.abc import Sequence

from ergocert.core.certificate.assembly.bound_entries import entry_fields, grounded
from ergocert.core.certificate.bounds.two_sided import TwoSidedBound, round_up
from ergocert.core.certificate.conclusions.decisions import allowed, decide
from ergocert.core.certificate.records.entry import Entry, RequirementResult, Side, State, Status, Verdict
from ergocert.core.certificate.words.verdict import requirement_statement, verdict_statement
from ergocert.core.dependence.errors import LEAST_SPELLS
from ergocert.core.spec import Requirement

_WEAKEST_FIRST: tuple[Status, ...] = ("withheld", "vacuous", "conditional", "declared", "certified")


def _rows_needed(asked: Requirement, entry: Entry, interval: TwoSidedBound) -> int | None:
    """Project how many rows would decide a requirement, or return None if that cannot be said.

    They are the rows that would pass it if it measured inside its limits, and otherwise those that would fail it.
    """
    if interval.refusal and interval.refusal.is_contradicted:
        return None
    report = interval.dependence.report if interval.dependence else None
    if report and report.cause == "too_few_rows" and report.inflation:
        return round_up(max(LEAST_SPELLS * report.inflation, 2 * entry.rows))
    if entry.empirical is None or entry.measured is None:
        return None
    (least, most), hidden = allowed(asked), entry.measured - entry.empirical
    # The bounds must clear the limits by whatever the cap hid.
    down, up = entry.overall.luck if entry.overall else (0.0, 0.0)
    above, below = max(hidden + up, 0.0), min(hidden - down, 0.0)
    goals: dict[Side, float] = {"lower": most - below} if entry.measured > most else {"upper": least - above}
    if least <= entry.measured <= most:
        ends: dict[Side, tuple[bool, float]] = {
            "upper": (interval.ends.upper + above > most, most - above),
            "lower": (interval.ends.lower + below < least, least - below),
        }
        goals = {end: level for end, (is_past, level) in ends.items() if is_past}
    needed = [interval.rows_to_reach(end, level) for end, level in goals.items()]
    return None if None in needed else max(filter(None, needed), default=None)


def judge(asked: Requirement, interval: TwoSidedBound) -> RequirementResult:
    """Decide a requirement from its interval, and build its result, with its sentences and the rows still needed."""
    fields, rows = entry_fields(interval), interval.subject.rows
    entry = Entry.model_validate(fields)
    state, obstacle = decide(asked, entry)
    limits = {name: getattr(asked, name) for name in ("name", "at_least", "at_most", "better_than_baseline_by")}
    needed = _rows_needed(asked, entry, interval) if state == "undecided" and obstacle in (None, "cap") else None
    decision = {"state": state, "obstacle": obstacle, "upper": entry.bound, "rows_needed": needed}
    result = RequirementResult.model_validate(fields | limits | grounded(entry, interval) | decision)
    words = requirement_statement(rows.spec, interval.question.metric, result, rows.points.clock)
    return result.model_copy(update={"statement": words})


def verdict_of(results: Sequence[RequirementResult], delta: float) -> Verdict | None:
    """Combine requirements into a verdict: failed if any failed, passed if all did. With none, return None."""
    if not results:
        return None
    states = {result.state for result in results}
    state: State = "failed" if "failed" in states else "undecided" if "undecided" in states else "passed"
    statuses = [result.status for result in results if result.state == state]
    # One failure is enough, so the firmest of them counts.
    status = (max if state == "failed" else min)(statuses, key=_WEAKEST_FIRST.index)
    words = verdict_statement(state, status, results, delta)
    return Verdict(state=state, status=status, statement=words, requirements=list(results))
