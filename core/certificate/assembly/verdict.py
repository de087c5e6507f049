"""This builds the result of each requirement, and the verdict that those add up to."""

from collections.abc import Sequence
from typing import Any

from ergocert.core.certificate.assembly.bound_entries import entry_fields, grounded
from ergocert.core.certificate.bounds.two_sided import TwoSidedBound, round_up
from ergocert.core.certificate.conclusions.decisions import allowed, decide
from ergocert.core.certificate.next_period.entries import Outlook
from ergocert.core.certificate.records.entry import Entry, RequirementResult, Side, State, Status, Verdict
from ergocert.core.certificate.words.verdict import requirement_statement, verdict_statement
from ergocert.core.dependence.errors import LEAST_SPELLS
from ergocert.core.spec import Claim, Requirement

# Of a requirement's part of δ, under each claim, for its bound on the past rows. A promise has a δ of its own.
PAST_SHARES: dict[Claim, float] = {"observed": 1.0, "long_run": 0.1, "next_period": 1.0}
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


def _fields(interval: TwoSidedBound) -> dict[str, Any]:
    """Give the fields of the entry that holds a requirement's interval."""
    fields = entry_fields(interval)
    return fields | grounded(Entry.model_validate(fields), interval)


def judge(asked: Requirement, interval: TwoSidedBound | Outlook, past: TwoSidedBound) -> RequirementResult:
    """Decide a requirement, and build its result, with its sentences and the rows still needed.

    `interval` is that of its claim, and `past` that of the observed claim, which may be the same one.
    """
    fields, rows = interval.fields() if isinstance(interval, Outlook) else _fields(interval), past.subject.rows
    entry = Entry.model_validate(fields)
    past_entry = None if interval is past else Entry.model_validate(_fields(past))
    past_state = decide(asked, past_entry or entry).state
    state, obstacle = decide(asked, entry, past_state)
    limits = {name: getattr(asked, name) for name in ("name", "at_least", "at_most", "better_than_baseline_by")}
    lacks_rows = state == "undecided" and obstacle in (None, "cap")
    needed = _rows_needed(asked, entry, interval) if lacks_rows and isinstance(interval, TwoSidedBound) else None
    decision = {"state": state, "obstacle": obstacle, "upper": entry.bound, "rows_needed": needed}
    result = RequirementResult.model_validate(
        fields | limits | decision | {"past": past_state, "past_entry": past_entry}
    )
    words = requirement_statement(rows.spec, past.question.metric, result, rows.points.clock)
    return result.model_copy(update={"statement": words})


def verdict_of(results: Sequence[RequirementResult], delta: float) -> Verdict | None:
    """Combine requirements into a verdict: failed if any failed, passed if all did. With none, return None."""
    if not results:
        return None
    states = {result.state for result in results}
    state: State = "failed" if "failed" in states else "undecided" if "undecided" in states else "passed"
    statuses = [result.deciding.status for result in results if result.state == state]
    # One failure is enough, so the firmest of them counts.
    status = (max if state == "failed" else min)(statuses, key=_WEAKEST_FIRST.index)
    words = verdict_statement(state, status, results, delta)
    return Verdict(state=state, status=status, statement=words, requirements=list(results))
