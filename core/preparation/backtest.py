"""Prepare a fit's back-test: the rows that each fold is trained on, and the rows that all the folds are judged on."""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from ergocert.core.checks.lost_rows import absent_classes, unevenly_lost_rows
from ergocert.core.errors import InputError
from ergocert.core.evidence.targets import TargetRows
from ergocert.core.forecasters.earlier_fit import BaselineFit
from ergocert.core.limits import Limits
from ergocert.core.origins.backtest import BacktestOrigins
from ergocert.core.origins.paths import FAR
from ergocert.core.origins.points import Points
from ergocert.core.origins.series_shards import by_shard
from ergocert.core.origins.split import Rows
from ergocert.core.preparation.design import known_points, layout_of, rows_left_out
from ergocert.core.preparation.fit import FitRows, prepare, target_rows, without_questions
from ergocert.core.tables.shards import Shards
from ergocert.core.tables.table import Table


class Fold(NamedTuple):
    """A fold is one refit of a back-test, with the rows that it trains on."""

    start: int  # the tick of its first origin
    rows: FitRows  # made from a table that ends at that origin, so that nothing in them can look ahead


def _fold(served: FitRows, start: int, limits: Limits) -> Fold:
    """Prepare the same fit as the served one, on the rows that are known at the origin `start`."""
    table = served.table
    if not (count := int(np.searchsorted(table.ticks, start, "right"))):
        raise InputError(
            f"Too few rows: {len(table):,} leave none to train on before a forecast of {served.spec.ahead} ahead can "
            "be tested. Send more rows, or lower `steps` or `horizon`.",
            fields=["steps", "horizon"],
        )
    # The served fit has made the checks for leaks, on all the rows.
    spec = without_questions(served.spec).model_copy(update={"backtest": None, "holdout": 0, "not_leaked": True})
    return Fold(start, prepare(table.take(slice(count)), spec, limits, path_end=int(served.shards.outline.times[-1])))


def _folds(served: FitRows, starts: list[int], limits: Limits) -> Iterator[Fold]:
    """Prepare the fold of each of these first origins, passing over any whose rows allow no fit."""
    for start in starts:
        with suppress(InputError):
            yield _fold(served, start, limits)


@dataclass(frozen=True)
class Backtest:
    """This holds a back-test's origins and its first fold. Later folds are prepared in turn, to save memory."""

    served: FitRows
    origins: BacktestOrigins  # from the first fold's first
    first: Fold
    later_starts: list[int]
    limits: Limits
    baseline_fit: BaselineFit | None
    shards: Shards  # the series that are tested

    @classmethod
    def of(cls, served: FitRows, limits: Limits, baseline_fit: BaselineFit | None) -> "Backtest":
        """Lay out the back-test of a prepared fit.

        It starts at the first fold before which the target has varied and there are rows to fit. That is known at the
        fold's first origin, so the choice looks at no tested outcome.

        Raises:
            InputError: Even the last fold has too few rows before it.
        """
        spec, table, origins = served.spec, served.shards.outline, served.tested
        assert spec.backtest is not None
        assert origins is not None
        starts = origins.fold_starts(spec.backtest.folds, baseline_fit and table.tick_of(baseline_fit.trained_through))
        usable = (fold for fold in _folds(served, starts[:-1], limits) if fold.rows.has_varied)
        first = next(usable, None) or _fold(served, starts[-1] if starts else -FAR, limits)
        later = [start for start in starts if start > first.start]
        return cls(served, origins._replace(cut=first.start), first, later, limits, baseline_fit, served.shards)

    def folds(self) -> Iterator[Fold]:
        """Yield the folds in order. Where a later one allows no fit, the fold before it covers its origins too."""
        yield self.first
        yield from _folds(self.served, self.later_starts, self.limits)

    def on_sample(self) -> "Backtest":
        """Test only the series that are trained on, which is enough to check a spec."""
        return replace(self, shards=Shards.single(self.served.table))

    def paths(self, shard: Table, first: int = -FAR, stop: int = FAR) -> Points:
        """List one shard's forecast points, from the tested origins from the tick `first` up to before `stop`."""
        return self.origins.paths(known_points(shard, self.served.spec), first, stop)

    def points(self) -> Points:
        """List the first fold's training points, which choose the caps, and then all the tested ones.

        They hold the lags that the first fold reads.
        """
        first, table = self.first.rows.points, self.served.shards.outline
        parts = [replace(first, ticks=table.ticks[np.searchsorted(table.times, first.times)])]
        parts += [self.paths(shard).reading(shard, first.lags) for shard in self.shards]
        points, count = Points.joined(parts), len(first)
        del parts
        if len(self.shards) == 1:
            return points
        return points.take(np.append(np.arange(count), count + np.argsort(points.origins[count:], kind="stable")))

    def _rows(self, points: Points, last_start: int) -> Rows:
        """Make the `Rows` of the training points and the tested ones that follow them."""
        origins, first, table_rows, left_out = self.origins, self.first.rows, 0, 0
        for shard, theirs in by_shard(self.shards, points):
            table_rows, known = table_rows + len(shard), known_points(shard, self.served.spec)
            left_out += rows_left_out(shard, origins.holdout(known), points.take(theirs), origins.every)
        holdout = origins.holdout(origins.tally.points, origins.tally.lasts)
        layout = layout_of(holdout, table_rows, origins.every, first.layout.training_every)
        return Rows(points, len(first), left_out, layout._replace(last_fold=last_start))

    def targets(self, points: Points, last_start: int) -> list[TargetRows]:
        """Gather each target's rows, from those of the back-test's `points` that can be predicted.

        `last_start` is the first origin of the last fold.

        Raises:
            InputError: A metric, a requirement, the baseline or `by` does not suit the rows.
        """
        served, first, rows = self.served, self.first.rows, self._rows(points, last_start)
        alerts, tested, found = unevenly_lost_rows(self.shards, rows), points.take(rows.held_out), []
        for target in served.targets:
            name = target.target.name
            warnings = [*target.notes.warnings, *alerts, *absent_classes(tested, name, "held-out rows")]
            notes = target.notes._replace(warnings=list(dict.fromkeys(warnings)), alerts=alerts)
            given = served.spec, rows, name, first, target.whole, notes, self.baseline_fit
            found.append(target_rows(self.shards, *given))
        return found
