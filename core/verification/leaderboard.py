"""These checks are of a leaderboard and the classical tests, against the certificate's figures and its predictions."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from ergocert.core.arrays import Floats
from ergocert.core.certificate.leaderboard import duels
from ergocert.core.certificate.leaderboard.contest import Contest
from ergocert.core.certificate.leaderboard.joining import against_leader, standing_of
from ergocert.core.certificate.records.certificate import Certificate, Findings
from ergocert.core.certificate.records.validation import ClassicalTest, Place, Ranking, Standing
from ergocert.core.documents import Document
from ergocert.core.evidence.targets import TargetRows
from ergocert.core.metrics.catalogue import guiding_metric
from ergocert.core.verification.mismatch import TOLERANCE, Mismatch, differs, unequal

_PARTS = ("by_step", "by_series", "by_group")


def _is_same(stated: object, found: object) -> bool:
    """Say whether two records or JSON values are the same, apart from rounding."""
    if isinstance(stated, Document) and isinstance(found, Document):
        return _is_same(stated.to_dict(), found.to_dict())
    if isinstance(stated, dict) and isinstance(found, dict):
        return all(_is_same(stated.get(name), value) for name, value in found.items())
    if isinstance(stated, list) and isinstance(found, list):
        return len(stated) == len(found) and all(map(_is_same, stated, found))
    if isinstance(stated, float) and isinstance(found, float):
        return bool(np.isclose(stated, found, rtol=TOLERANCE**0.5, atol=TOLERANCE**2))
    return stated == found


def _check_same(field: str, stated: object, found: object) -> Iterator[Mismatch]:
    """Yield a mismatch unless a section of the certificate is what its predictions give, apart from rounding."""
    if not _is_same(stated, found):
        yield Mismatch(field, f"`{field}` is not what the predictions give.")


def _figures(tests: Iterable[ClassicalTest]) -> list[dict[str, Any]]:
    """Give what some tests found, without their words."""
    return [one.model_dump(exclude={"assumes", "candidate"}) for one in tests]


def check_validation(view: Certificate, redone: Mapping[str, Any]) -> Iterator[Mismatch]:
    """Compare one model's exceptions, reliability table and classical tests with the fields that were `redone`."""
    rivals = view.resolved_spec.candidates
    stated, found = ([one for one in tests if one.against not in rivals] for tests in (view.tests, redone["tests"]))
    yield from _check_same("tests", _figures(stated), _figures(found))
    for name in ("exceptions", "reliability"):
        yield from _check_same(name, getattr(view, name), redone[name])


def _check_ranked(
    certificate: Certificate, places: Sequence[Place], parts: Mapping[str, Any], tests: Iterable[ClassicalTest]
) -> Iterator[Mismatch]:
    """Compare the leaderboard, those of its parts, and the tests among its candidates, with ones made again."""
    yield from _check_same("leaderboard", certificate.leaderboard, list(places))
    for name in _PARTS:
        both = getattr(certificate.ranking, name), parts.get(name, [])
        yield from _check_same(f"ranking.{name}", *(sorted(boards, key=lambda one: one.label) for boards in both))
    rivals = certificate.resolved_spec.candidates
    stated, found = ([one for one in each if one.against in rivals] for each in (certificate.tests, tests))
    yield from _check_same("tests", _figures(stated), _figures(found))


def check_again(certificate: Certificate, redone: Findings) -> Iterator[Mismatch]:
    """Compare a certificate's leaderboard, if it has one, with that of the findings made again from its data."""
    if redone.leaderboard and redone.ranking:
        # Each candidate's ends are compared with its own findings, where a looser bound is no mismatch.
        places = [Place(**{name: getattr(one, name) for name in Place.model_fields}) for one in redone.leaderboard]
        yield from _check_ranked(certificate, places, dict(redone.ranking), redone.tests)
        stated, found = ([one.rows_removed for one in each.leaderboard or []] for each in (certificate, redone))
        yield from unequal("leaderboard.rows_removed", stated, found)


def check_contest(certificate: Certificate, rows: TargetRows, predictions: Mapping[str, Floats]) -> Iterator[Mismatch]:
    """Rank the candidates again from the `predictions` in the evidence, which are in the leaderboard's order."""
    spec, ranking = certificate.resolved_spec, certificate.ranking
    assert ranking is not None
    rows = rows if rows.metric.definition.can_rank else replace(rows, guide=ranking.metric.to_metric())
    if rows.groups and all(one.contender for board in ranking.by_group for one in board.leaderboard):
        rows = replace(rows, groups=rows.groups._replace(objection="Only the data show if groups were known ahead."))
    doubted = [str(view.headline.candidate) for view in certificate.by_candidate() if view.leading.doubt]
    contest = Contest(rows, {name: predictions[name] for name in spec.candidates})
    places = contest.leaderboards(contest.whole, doubted)[0].leaderboard
    yield from _check_ranked(certificate, places, contest.by_part(doubted), against_leader(rows, contest, predictions))


def _check_duels(views: Sequence[Certificate], standings: Sequence[Standing], ranking: Ranking) -> Iterator[Mismatch]:
    """Check that the candidates are in order, and that every stated win follows from their blocks.

    A win may be missing, since the latest rows can withhold one, and only the predictions show those.
    """
    metric, names = ranking.metric.to_metric(), [one.candidate for one in standings]
    is_own = ranking.metric.name == views[0].metric.name
    losses = duels.as_losses(
        metric, np.array([one.empirical if is_own else one.ranking_value for one in standings], float)
    )
    if (np.diff(losses) < 0).any():
        yield Mismatch("leaderboard", "The leaderboard is not in order, with the best first.")
    wins = duels.measured_better(losses) & np.array([view.leading.doubt is None for view in views])[:, None]
    if ranking.blocks and {len(one.blocks) for one in standings} == {len(ranking.blocks.origins)}:
        values = duels.as_losses(metric, np.array([one.blocks for one in standings], float))
        wins &= duels.shown_better(metric, values, ranking.blocks, ranking.delta)
    else:
        wins[:] = False
    for loser, one in enumerate(standings):
        yield from unequal("leaderboard.contender", one.contender, not one.beaten_by)
        if unfounded := set(one.beaten_by) - {
            name for name, has_won in zip(names, wins[:, loser], strict=True) if has_won
        }:
            yield Mismatch("beaten_by", f"The blocks do not show that {min(unfounded)!r} beats {one.candidate!r}.")


def check_leaderboard(certificate: Certificate) -> Iterator[Mismatch]:
    """Check that a leaderboard is of the spec's candidates, and agrees with each one's own findings."""
    spec, standings, ranking = certificate.resolved_spec, certificate.leaderboard or [], certificate.ranking
    views, names = certificate.by_candidate(), [one.candidate for one in standings]
    if (
        ranking is None
        or sorted(names) != sorted(spec.candidates)
        or [view.headline.candidate for view in views] != names
        or sum(len(view.entries) for view in views) != len(certificate.entries)
    ):
        yield Mismatch("leaderboard", "The leaderboard and the bounds are not those of the spec's candidates.")
        return
    leading = (certificate.candidates or [])[0]
    for name in ("headline", "metric", "verdict"):
        if getattr(certificate, name) != getattr(leading, name):
            yield Mismatch(name, f"The {name} is not that of the leading candidate.")
    assert spec.metric is not None
    ranked_by = spec.metric if spec.metric.definition.can_rank else guiding_metric(spec.metric, spec.is_of_classes)
    yield from unequal("ranking.metric", ranking.metric.name, ranked_by.name)
    yield from unequal("shares", certificate.shares, sum(view.shares for view in views))
    yield from differs("ranking.delta", ranking.delta, duels.duel_delta(spec.delta, len(names)), scale=0)
    for one, view in zip(standings, views, strict=True):
        place = Place(
            **{name: getattr(one, name) for name in Place.model_fields} | {"empirical": view.bounds[0].measured}
        )
        if not _is_same(one, standing_of(place, view, rows_removed=one.rows_removed, blocks=one.blocks)):
            yield Mismatch("leaderboard", f"The row of {one.candidate!r} is not what its own findings say.")
    yield from _check_duels(views, standings, ranking)
