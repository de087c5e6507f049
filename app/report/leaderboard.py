"""This module prepares a leaderboard's rankings by step, by series and by group for the report."""

from collections.abc import Iterator
from typing import NamedTuple

from ergocert.app.report.sentences import Sentences
from ergocert.core.certificate.records.validation import PartialLeaderboard, Ranking

MOST_PARTS = 200


class Tally(NamedTuple):
    """Counts the parts in which one candidate measured best, and those in which none was shown to beat it."""

    candidate: str
    best: int
    contender: int


class Breakdown(NamedTuple):
    """Holds the leaderboards of every step, every series or every group, each under its name."""

    noun: str
    parts: list[tuple[str, PartialLeaderboard]]
    tallies: list[Tally]


def _tallies(candidates: list[str], boards: list[PartialLeaderboard]) -> list[Tally]:
    """Count for each candidate the parts that it leads, and those where it is a contender."""
    leaders = [one.leaderboard[0].candidate for one in boards if one.leaderboard[0].empirical is not None]
    contenders = [place.candidate for one in boards for place in one.leaderboard if place.contender]
    return [Tally(name, leaders.count(name), contenders.count(name)) for name in candidates]


def breakdowns(says: Sentences, candidates: list[str], ranking: Ranking) -> Iterator[Breakdown]:
    """Yield each way in which the candidates were ranked again. A step is named by how far ahead it lies."""
    spec = says.view.resolved_spec
    for noun, boards in (("step", ranking.by_step), ("series", ranking.by_series), (str(spec.by), ranking.by_group)):
        names = [one.label for one in boards]
        if boards is ranking.by_step:
            names = [f"{says.dates.span(spec.horizon + int(name) - 1)} ahead" for name in names]
        if boards:
            yield Breakdown(noun, list(zip(names, boards, strict=True)), _tallies(candidates, boards))
