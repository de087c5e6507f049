"""This measures all the candidates on the same outcomes, and ranks them on the whole and on each part of it."""

from collections.abc import Collection, Mapping, Sequence
from functools import cached_property
from typing import NamedTuple

import numpy as np

from ergocert.core.arrays import Flags, Floats, Integers, with_nulls
from ergocert.core.certificate.bounds.losses import Losses, Subject
from ergocert.core.certificate.bounds.one_sided import Refusal
from ergocert.core.certificate.leaderboard import duels
from ergocert.core.certificate.next_period.schedule import schedule_of
from ergocert.core.certificate.next_period.stretches import latest_lengths, on_schedule, year_in_origins
from ergocert.core.certificate.records.validation import PartialLeaderboard, Place, RankingBlocks
from ergocert.core.evidence.targets import TargetRows
from ergocert.core.metrics.metric import Metric
from ergocert.core.metrics.sets import BySet, by_set

MOST_PLACES = 40_000  # in the leaderboards by series, which would otherwise dwarf the certificate
_DUELS_AT_ONCE = 20_000


class Parts(NamedTuple):
    """This sorts the counted outcomes into labelled parts. One that is in no part has the place `len(labels)`."""

    labels: Sequence[str]
    places: Integers
    may_decide: bool = True


class _Stretches(NamedTuple):
    """This sorts the counted outcomes into stretches of time. One that is before them all has the place `count`."""

    places: Integers
    count_of_stretches: int


def ranking_metric(rows: TargetRows) -> Metric:
    """Give the metric that ranks candidates: the spec's own, unless a useless model could do well by that."""
    return rows.metric if rows.metric.definition.can_rank else rows.guide


class Contest:
    """A contest ranks candidates that predict the same rows. Any that are named as `doubted` beat nobody."""

    def __init__(self, rows: TargetRows, predictions: Mapping[str, Floats]) -> None:
        self.rows, self.names, self.metric = rows, list(predictions), ranking_metric(rows)
        self.delta = duels.duel_delta(rows.spec.delta, len(self.names))
        scored = Losses.of(rows.main, predictions[self.names[0]], rows.outcomes)
        self._subject = Subject.held_out(rows, rows.main, scored, "external")
        self.counted = counted = self._subject.counted
        self.schedule = schedule_of(self._subject)

        def scorers(metric: Metric) -> list[BySet]:
            metric, outcomes = metric.on(counted), rows.outcomes[counted]
            return [by_set(metric, values[counted], outcomes) for values in predictions.values()]

        self._ranked = scorers(self.metric)
        self._shown = None if self.metric is rows.metric else scorers(rows.metric)

    @cached_property
    def _timing(self) -> tuple[RankingBlocks, list[_Stretches]] | None:
        """Cut the origins into blocks, and then into the windows that show a fresh break. Too few give None."""
        if isinstance(schedule := self.schedule, Refusal):
            return None
        kept, firsts = on_schedule(self._subject, schedule)
        origins, count = self.rows.points.origins[self.counted], len(kept.origins)
        windows = [np.arange(count % length, count, length) for length in latest_lengths(count, len(firsts))]
        edges = [kept.origins[one] for one in (firsts, *windows) if len(one) > 2]
        blocks = RankingBlocks(
            origins=np.diff(firsts, append=count).tolist(),
            gap=(schedule.first - schedule.every - schedule.last) / schedule.spacing,
            ahead=(schedule.final + schedule.every - schedule.first) / schedule.spacing,
            year=year_in_origins(kept, len(firsts), schedule.spacing),
        )
        cuts = [_Stretches((np.searchsorted(one, origins, "right") - 1) % (len(one) + 1), len(one)) for one in edges]
        return blocks, cuts

    @property
    def blocks(self) -> RankingBlocks | None:
        """Describe the blocks that the duels rest on, or give None if there are too few origins for any."""
        return self._timing[0] if self._timing else None

    @cached_property
    def whole(self) -> Parts:
        """Put all the counted outcomes in one part."""
        return Parts([""], np.zeros(len(self.counted), np.int64))

    def _values(self, scorers: Sequence[BySet], parts: Parts, cut: _Stretches | None = None) -> Floats:
        """Measure each candidate on each part and stretch, as [parts, candidates, stretches]."""
        width = cut.count_of_stretches + 1 if cut else 2
        sets, count = parts.places * width + (cut.places if cut else 0), len(parts.labels) + 1
        return np.stack([one(sets, count * width).reshape(count, width)[:-1, :-1] for one in scorers], axis=1)

    def block_values(self) -> dict[str, list[float | None]]:
        """Give what each candidate measured on each block, by the ranking's metric."""
        if self._timing is None:
            return {name: [] for name in self.names}
        values = self._values(self._ranked, self.whole, self._timing[1][0])[0]
        return dict(zip(self.names, map(with_nulls, values), strict=True))

    def _wins(self, parts: Parts, losses: Floats, doubted: Collection[str]) -> Flags:
        """Say who beats whom in each part, as [parts, winners, losers]. No win goes against the measured `losses`."""
        wins: Flags = duels.measured_better(losses) & np.array([name not in doubted for name in self.names])[:, None]
        if self._timing is None or not parts.may_decide:
            return np.zeros_like(wins)
        (blocks, cuts), size = self._timing, max(1, _DUELS_AT_ONCE // len(self.names) ** 2)
        for cut in cuts:
            values = duels.as_losses(self.metric, self._values(self._ranked, parts, cut))
            for some in (slice(first, first + size) for first in range(0, len(wins), size)):
                if cut is cuts[0]:
                    wins[some] &= duels.shown_better(self.metric, values[some], blocks, self.delta)
                else:
                    wins[some] &= ~duels.just_overtaken(self.metric, values[some])
        return wins

    def order(self) -> list[str]:
        """List the candidates by what they measured on all the rows, the best first."""
        losses = duels.as_losses(self.metric, self._values(self._ranked, self.whole)[0, :, 0])
        return [self.names[one] for one in np.argsort(losses, kind="stable")]

    def leaderboards(self, parts: Parts, doubted: Collection[str] = ()) -> list[PartialLeaderboard]:
        """Rank the candidates on each part that has any outcome. Those that tie keep the spec's order."""
        ranked = self._values(self._ranked, parts)[..., 0]
        shown = self._values(self._shown, parts)[..., 0] if self._shown else ranked
        losses = duels.as_losses(self.metric, ranked)
        wins, counts, boards = self._wins(parts, losses, doubted), np.bincount(parts.places, minlength=len(losses)), []
        for part in np.flatnonzero(counts[: len(losses)]).tolist():
            order, beats = np.argsort(losses[part], kind="stable").tolist(), wins[part].tolist()
            empirical, values = with_nulls(shown[part]), with_nulls(ranked[part])
            places = [
                Place(
                    candidate=self.names[one],
                    empirical=empirical[one],
                    ranking_value=values[one] if self._shown else None,
                    beaten_by=(winners := [self.names[other] for other in order if beats[other][one]]),
                    contender=not winners,
                )
                for one in order
            ]
            boards.append(PartialLeaderboard(label=parts.labels[part], predictions=counts[part], leaderboard=places))
        return boards

    def by_part(self, doubted: Collection[str]) -> dict[str, list[PartialLeaderboard]]:
        """Rank the candidates by step, by series and by group, wherever the rows have those."""
        points, groups, steps, found = self.rows.points, self.rows.groups, self.rows.spec.path_steps, {}
        if steps > 1:
            found["by_step"] = Parts([str(step + 1) for step in range(steps)], points.steps[self.counted] - 1)
        if points.panel and len(points.panel) * len(self.names) <= MOST_PLACES:
            labels = [points.panel.label(one) for one in range(len(points.panel))]
            found["by_series"] = Parts(labels, points.series_ids[self.counted])
        if groups:
            places = np.nan_to_num(groups.places[self.counted], nan=len(groups.labels)).astype(np.int64)
            found["by_group"] = Parts(groups.labels, places, may_decide=not groups.objection)
        return {name: self.leaderboards(parts, doubted) for name, parts in found.items()}
