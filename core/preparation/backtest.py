"""Prepare a fit's back-test: the rows that each fold is trained on, and the rows that all the folds are judged on."""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np

from ergocert.core.arrays import Flags, Floats, Integers
from ergocert.core.checks.lost_rows import absent_classes, unevenly_lost_rows
from ergocert.core.errors import InputError
from ergocert.core.evidence.targets import TargetRows
from ergocert.core.forecasters.earlier_fit import BaselineFit
from ergocert.core.limits import Limits
from ergocert.core.origins.backtest import BacktestOrigins
from ergocert.core.origins.paths import FAR
from ergocert.core.origins.points import Points
from ergocert.core.origins.series_shards import series_shards, training_sample
from ergocert.core.preparation.design import known_points, rows_of
from ergocert.core.preparation.fit import FitRows, prepare, target_rows, without_questions


class Fold(NamedTuple):
    """A fold is one refit of a back-test, with the rows that it trains on."""

    start: int  # the tick of its first origin
    rows: FitRows  # made from a table that ends at that origin, so that nothing in them can look ahead


class Predicted(NamedTuple):
    """These are a fold's predictions for one shard of the tested points."""

    has_inputs: Flags  # for each of the shard's points. Only those are predicted
    values: dict[str, list[Floats]]  # by predictor, and then by target


def _fold(served: FitRows, start: int, limits: Limits) -> Fold:
    """Prepare the same fit as the served one, on the rows that are known at the origin `start`."""
    table = training_sample(served.table)
    if not (count := int(np.searchsorted(table.ticks, start, "right"))):
        raise InputError(
            f"Too few rows: {len(table):,} leave none to train on before a forecast of {served.spec.ahead} ahead can "
            "be tested. Send more rows, or lower `steps` or `horizon`.",
            fields=["steps", "horizon"],
        )
    # The served fit has made the checks for leaks, on all the rows.
    spec = without_questions(served.spec).model_copy(update={"backtest": None, "holdout": 0, "not_leaked": True})
    return Fold(start, prepare(table.take(slice(count)), spec, limits, path_end=int(served.table.times[-1])))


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
    predicted: tuple[Predicted, ...] = ()  # for each shard, once the folds have been fitted

    @classmethod
    def of(cls, served: FitRows, limits: Limits, baseline_fit: BaselineFit | None) -> "Backtest":
        """Lay out the back-test of a prepared fit.

        It starts at the first fold before which the target has varied and there are rows to fit. That is known at the
        fold's first origin, so the choice looks at no tested outcome.

        Raises:
            InputError: Even the last fold has too few rows before it.
        """
        spec, table = served.spec, served.table
        assert spec.backtest is not None
        assert spec.backtest.share is not None
        known = known_points(table, spec)
        origins = BacktestOrigins.of(known, spec.backtest.share, spec.path_steps, spec.origin_spacing)
        starts = origins.fold_starts(spec.backtest.folds, baseline_fit and table.tick_of(baseline_fit.trained_through))
        usable = (fold for fold in _folds(served, starts[:-1], limits) if fold.rows.has_varied)
        first = next(usable, None) or _fold(served, starts[-1] if starts else -FAR, limits)
        holdout = origins.holdout._replace(cuts=np.broadcast_to(np.int64(first.start), len(known)))
        later = [start for start in starts if start > first.start]
        return cls(served, origins._replace(holdout=holdout), first, later, limits, baseline_fit)

    @cached_property
    def origin_ticks(self) -> Integers:
        """List the tested origins in order."""
        return self.origins.ticks

    @cached_property
    def series_shards(self) -> Integers:
        """Give each series the number of the shard that it is predicted in."""
        return series_shards(self.served.table)

    def folds(self) -> Iterator[Fold]:
        """Yield the folds in order. Where a later one allows no fit, the fold before it covers its origins too."""
        yield self.first
        yield from _folds(self.served, self.later_starts, self.limits)

    def points(self) -> Points:
        """List all the points that are forecast from the tested origins, with the lags that a fit reads."""
        return self.origins.paths(-FAR, FAR).reading(self.served.table, self.first.rows.points.lags)

    def targets(self, tested: Points, last_start: int) -> list[TargetRows]:
        """Gather each target's rows: the first fold's training points, which choose the caps, and then `tested`.

        `last_start` is the first origin of the last fold.

        Raises:
            InputError: A metric, a requirement, the baseline or `by` does not suit the rows.
        """
        served, first, table = self.served, self.first.rows, self.served.table
        ticks = table.ticks[np.searchsorted(table.times, first.points.times)]
        points = replace(first.points, ticks=ticks, reach=max(first.points.reach, tested.reach)).followed_by(tested)
        rows = rows_of(table, self.origins.holdout, points, self.origins.every, first.layout.training_every)
        rows = replace(rows, layout=rows.layout._replace(last_fold=last_start))
        alerts, found = unevenly_lost_rows(table, rows), []
        for target in served.targets:
            name = target.target.name
            warnings = [*target.notes.warnings, *alerts, *absent_classes(tested, name, "held-out rows")]
            notes = target.notes._replace(warnings=list(dict.fromkeys(warnings)), alerts=alerts)
            found.append(target_rows(table, served.spec, rows, name, first, target.whole, notes, self.baseline_fit))
        return found
