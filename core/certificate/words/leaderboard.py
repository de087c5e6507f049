"""This writes the sentences about a leaderboard."""

from collections.abc import Callable, Iterator, Sequence

from ergocert.core.certificate.records.validation import Standing
from ergocert.core.certificate.words.next_period import IF_AS_BEFORE
from ergocert.core.errors import quote
from ergocert.core.metrics.metric import MetricFacts
from ergocert.core.wording import about, counted, upper

_MOST_NAMED = 2


def ranking_statement(metric: MetricFacts, delta: float, candidates: int) -> str:
    """Say what it takes to be dropped from the contenders, and the chance that the best is. `delta` is each duel's."""
    chance = upper(min(100.0, round(100 * delta * max(candidates - 1, 1), 12)))
    return (
        f"A candidate is a contender unless another's {metric.definition.title} is shown to be better over the next "
        f"period, {IF_AS_BEFORE}. The chance that this drops the truly best one is at most {chance}%."
    )


def least_delta_warning(delta: float, least: float, candidates: int) -> Iterator[str]:
    """Warn if so many candidates would each have a share of δ that is too small for a promise."""
    if delta / candidates < least:
        yield (
            f"A claim about the next period takes a δ of at least {least:g}. So the chance that the promise of a "
            f"candidate picked from these {candidates} is wrong can be up to {upper(100 * least * candidates)}%."
        )


def removal_warning(standings: Sequence[Standing]) -> Iterator[str]:
    """Warn of the outcomes that each candidate's gaps took from all of them, the most first."""
    if gappy := sorted((one for one in standings if one.rows_removed), key=lambda one: -one.rows_removed):
        each = ", ".join(f"{quote(one.candidate)} lacks {one.rows_removed:,}" for one in gappy)
        yield f"The candidates are judged only on the outcomes that all of them predict. Of the rest, {each}."


def in_brief(standings: Sequence[Standing], by: str | None, name: Callable[[str], str]) -> list[str]:
    """Word a leaderboard for the summary, from the fullest to the shortest. `by` is its metric, if that is another."""
    leader, *others = standings
    if not others:
        return [f"{name(leader.candidate)} is the only candidate."]
    rivals = [one.candidate for one in others if one.contender]
    opening = f"Of {len(standings)} candidates, {name(leader.candidate)} measured best{f' by {by}' if by else ''}"
    values = [one.ranking_value if by else one.empirical for one in standings[:2]]
    figures = "" if None in values else f" ({' against '.join(about(value or 0.0) for value in values)})"
    if not rivals:
        ends = [", and is the only contender"]
    elif len(rivals) == len(others):
        ends = [", but none is shown to be worse"]
    else:
        ends = [
            f"; {' and '.join(map(name, rivals))} may be as good",
            f"; {counted(len(rivals), 'other')} may be as good",
        ]
    ends = ends[len(rivals) > _MOST_NAMED and len(ends) > 1 :]
    return [
        f"{opening}{shown}{end}. For {name(leader.candidate)}:"
        for shown, end in ((figures, ends[0]), ("", ends[0]), ("", ends[-1]))
    ]
