"""This certifies each of several candidates on the same rows, and joins their findings under a leaderboard."""

from collections.abc import Iterable, Iterator, Mapping
from typing import Any, NamedTuple

from ergocert.core.arrays import Floats
from ergocert.core.certificate.assembly.validation import equal_accuracy
from ergocert.core.certificate.bounds.one_sided import Refusal
from ergocert.core.certificate.certify import certify
from ergocert.core.certificate.leaderboard.contest import MOST_PLACES, Contest, ranking_metric
from ergocert.core.certificate.next_period.ends import LEAST_DELTA
from ergocert.core.certificate.records.certificate import CandidateFindings, Findings
from ergocert.core.certificate.records.entry import Entry
from ergocert.core.certificate.records.validation import ClassicalTest, Place, Ranking, Standing
from ergocert.core.certificate.words.leaderboard import least_delta_warning, ranking_statement, removal_warning
from ergocert.core.certificate.words.summary import summarise
from ergocert.core.errors import listing
from ergocert.core.evidence.targets import TargetRows
from ergocert.core.metrics.metric import MetricFacts
from ergocert.core.preparation.own_model import Candidates, OwnModel


class Joined(NamedTuple):
    """This holds the findings of all the candidates, with the one that leads them."""

    findings: Findings
    leader: OwnModel


def standing_of(place: Place, own: Findings, **further: Any) -> Standing:
    """Make a candidate's row of the leaderboard from its place among the others and its own findings."""
    return Standing(
        **dict(place),
        claim=own.headline.claim,
        lower=own.headline.lower,
        bound=own.headline.bound,
        verdict=own.verdict.state if own.verdict else None,
        scores=own.scores["holdout"]["external"],
        **further,
    )


def _section(own: Findings) -> CandidateFindings:
    """Keep what the joined lists do not hold of one candidate. Only the leader has plots and a monitor."""
    fields = {name: getattr(own, name) for name in CandidateFindings.model_fields}
    scores = {"holdout": {"external": own.scores["holdout"]["external"]}}
    return CandidateFindings(**fields | {"scores": scores, "tests": [], "usual_errors": None})


def _entries(each: Iterable[Findings], kind: str, leading: MetricFacts) -> Iterator[Entry]:
    """List all the candidates' entries of one kind. One whose cap is not the leader's records its own metric."""
    for own in each:
        for entry in getattr(own, kind):
            is_own = entry.metric is None and own.metric != leading
            yield entry.model_copy(update={"metric": own.metric}) if is_own else entry


def against_leader(rows: TargetRows, contest: Contest, predictions: Mapping[str, Floats]) -> Iterator[ClassicalTest]:
    """Run Diebold and Mariano's test of the first of the `predictions` against each of the others."""
    places, leader, ours = contest.counted, next(iter(predictions)), None
    metric, outcomes = rows.guide.on(places), rows.outcomes[places]
    for name, values in predictions.items():
        losses = metric.uncapped(values[places], outcomes)["metric"]
        if ours is None:
            ours = losses
            continue
        for test in equal_accuracy(rows, places, ours - losses, metric.definition.title, name):
            yield test.model_copy(update={"candidate": leader})


def _warnings(contest: Contest, standings: list[Standing], reason: str | None) -> Iterator[str]:
    """Give the warnings that are about the leaderboard as a whole."""
    count, panel = len(standings), contest.rows.points.panel
    yield from removal_warning(standings)
    if reason and count > 1:
        yield f"No candidate could be shown to beat another. {reason}"
    elif count > 1:
        yield from least_delta_warning(contest.rows.spec.delta, LEAST_DELTA, count)
    if panel and len(panel) * count > MOST_PLACES:
        yield f"With {count} candidates, leaderboards by series are given for up to {MOST_PLACES // count:,} series."


def certify_candidates(candidates: Candidates) -> Joined:
    """Certify each candidate with its share of δ, rank them, and lead with the findings of the one that did best."""
    leader = candidates.model(next(iter(candidates.predictions)))
    contest = Contest(leader.evidence.rows, candidates.predictions)
    if (order := contest.order())[0] != leader.evidence.rows.spec.candidate:
        leader = candidates.model(order[0])
    rows, each, doubts = leader.evidence.rows, {}, {}
    for name in order:
        # Only one more candidate's evidence is held at a time, since twenty of them would fill the memory.
        evidence = leader.evidence if name == order[0] else candidates.model(name, rows).evidence
        each[name], notes = certify(evidence, is_brief=name != order[0]), evidence.rows.notes
        if notes.doubt:
            doubts[name] = [*notes.codes, *notes.leaks, *notes.skips][0]
    (board,), blocks = contest.leaderboards(contest.whole, doubts), contest.block_values()
    standings = [
        standing_of(
            one, each[one.candidate], rows_removed=candidates.removed[one.candidate], blocks=blocks[one.candidate]
        )
        for one in board.leaderboard
    ]
    first, facts = each[order[0]], MetricFacts.of(ranking_metric(rows))
    reason = contest.schedule.reason if isinstance(contest.schedule, Refusal) else None
    ranking = Ranking(
        metric=facts,
        claim="next_period",
        delta=contest.delta,
        statement=ranking_statement(facts, contest.delta, len(each)),
        reason=reason,
        blocks=contest.blocks,
        **contest.by_part(doubts),
    )
    doubted = [f"{listing(doubts, len(doubts))} cannot beat another candidate.", *doubts.values()] if doubts else []
    tests = [one.model_copy(update={"candidate": name}) for name, own in each.items() for one in own.tests]
    fields = {kind: list(_entries(each.values(), kind, first.metric)) for kind in ("bounds", "comparisons", "groups")}
    joined = first.model_copy(
        update={
            **fields,
            "shares": sum(own.shares for own in each.values()),
            "tests": [*against_leader(rows, contest, {name: candidates.predictions[name] for name in each}), *tests],
            "leaderboard": standings,
            "ranking": ranking,
            "candidates": list(map(_section, each.values())),
            "resolved_spec": rows.spec.model_copy(update={"prediction": list(candidates.predictions)}),
        }
    ).with_warnings([*doubted, *_warnings(contest, standings, reason)])
    return Joined(joined.model_copy(update={"summary": summarise(joined, [rows])}), leader)
