"""These checks compute a `next_period` entry's ends again, from the blocks that the certificate records beside it."""

from collections.abc import Iterator

import numpy as np

from ergocert.core.certificate.bounds.needed_sides import Question
from ergocert.core.certificate.bounds.one_sided import Refusal
from ergocert.core.certificate.next_period.ends import LEAST_DELTA, delta_of, promise_of
from ergocert.core.certificate.next_period.schedule import LEAST_BLOCKS, LONGEST_PERIOD, MOST_BLOCKS
from ergocert.core.certificate.records.certificate import Certificate
from ergocert.core.certificate.records.entry import Entry
from ergocert.core.certificate.records.period import PeriodFacts
from ergocert.core.verification.mismatch import TOLERANCE, Mismatch, differs, unequal

# A group may be spread over the blocks less evenly than all the rows are, which set the period's length.
_GROUP_SLACK = 4
_MOST_TRIALS = 10**8


def _is_possible(entry: Entry, facts: PeriodFacts, question: Question) -> bool:
    """Say whether the recorded blocks suit the entry and its metric, and the period is no longer than they allow."""
    stretches, events, is_compared = [*facts.blocks, *facts.breaks], facts.events, question.weight is not None
    longest = LONGEST_PERIOD * entry.rows * (1 if entry.group is None else _GROUP_SLACK) + 1
    is_rate = question.metric.definition.is_binary and not is_compared
    return (
        LEAST_BLOCKS <= len(facts.blocks) <= MOST_BLOCKS
        and sum(one.origins for one in facts.blocks) == entry.rows
        and all(one.origins > 0 and (one.baseline is not None) == is_compared for one in stretches)
        and all(one.value is not None and one.deviation >= 0 for one in facts.breaks)
        and facts.gap >= 0
        and (facts.year is None or facts.year > 0)
        and 0 < facts.origins <= longest
        and is_rate == (events is not None)
        and (events is None or (0 <= events.count <= events.trials and 0 < events.trials_ahead <= _MOST_TRIALS))
    )


def check_promise(view: Certificate, entry: Entry, question: Question) -> Iterator[Mismatch]:
    """Check that a `next_period` entry's δ is allowed, and that its ends and status follow from its blocks."""
    spec, facts = view.resolved_spec, entry.period
    yield from differs("range", entry.range, question.metric.range)
    if not LEAST_DELTA <= (entry.delta or 0) <= delta_of(spec):
        yield Mismatch("delta", f"its δ is {entry.delta}, but the spec gives it {delta_of(spec)}.")
    elif entry.status == "withheld":
        yield from unequal("bound", (entry.lower, entry.bound, entry.better or entry.worse or None), (None, None, None))
    elif facts is None or entry.evidence != "holdout" or not _is_possible(entry, facts, question):
        yield Mismatch("period", "it has a bound, and no possible blocks behind it.")
    else:
        if isinstance(spec.period, int):
            yield from unequal("period.steps", facts.steps, spec.period)
        measured = [value for value in (entry.empirical, entry.measured) if value is not None]
        if isinstance(redone := promise_of(facts, question, entry.delta or 0, measured), Refusal):
            yield Mismatch("period", f"its blocks give no bound. {redone.reason}")
            return
        yield from unequal("status", (entry.status, entry.bound is None), (redone.status, redone.bound is None))
        for name, end in (("lower", redone.lower), ("bound", redone.bound or 0.0)):
            yield from differs(name, getattr(entry, name) or 0.0, end, abs(redone.lower))


def check_blocks(stated: PeriodFacts | None, redone: PeriodFacts | None) -> Iterator[Mismatch]:
    """Compare an entry's recorded period and blocks with those that the data give."""

    def split(facts: PeriodFacts | None) -> tuple[list[object], list[float | None]]:
        if facts is None:
            return [], []
        stretches = [*facts.blocks, *facts.breaks]
        exact = [facts.steps, facts.first_origin, facts.counted_to, facts.events]
        numbers = [facts.origins, facts.gap, facts.year, facts.seasonal_shift, *(one.deviation for one in facts.breaks)]
        return (
            [*exact, *((one.start, one.origins) for one in stretches)],
            [*numbers, *(value for one in stretches for value in (one.value, one.baseline))],
        )

    (ours, our_numbers), (theirs, their_numbers) = split(stated), split(redone)
    numbers = np.array(our_numbers, float), np.array(their_numbers, float)
    if ours != theirs or len(our_numbers) != len(their_numbers) or not np.allclose(*numbers, TOLERANCE**0.5, 0, True):
        yield Mismatch("period", "its period or its blocks are not those that the data give.")
