"""This defines a promise as a monitor holds it, and the sums that the monitor keeps of its period."""

from datetime import UTC, datetime, timedelta
from typing import Self

import numpy as np

from ergocert.core.alarms.course import SIDES, WarningLevels, unit_sums
from ergocert.core.arrays import Integers
from ergocert.core.certificate.records.certificate import Certificate
from ergocert.core.documents import Document
from ergocert.core.metrics.metric import Metric, Units
from ergocert.core.metrics.probabilities import Scored, tallied
from ergocert.core.monitor.stream import Due

_EPOCH = datetime(1970, 1, 1, tzinfo=UTC)


class Promise(Document):
    """This holds the terms of one target's `next_period` entry, from a monitor's certificate or from a renewal."""

    certificate: str
    target: str
    start: str | int
    end: str | int
    first_origin: int  # a time
    steps: int
    expires_at: datetime | None  # when the last step is over, if there are dates
    lower: float
    bound: float
    warning: WarningLevels

    @classmethod
    def of(cls, view: Certificate) -> Self | None:
        """Take the promise about the predictor that a monitor follows, or give None if one target's view has none."""
        if view.warning_levels is None or view.evidence_layout is None:
            return None
        entry = next(
            one for one in view.bounds if (one.claim, one.predictor) == ("next_period", view.leading.predictor)
        )
        assert entry.period is not None
        clock = view.evidence_layout.clock
        # An event's outcome comes long after its own time.
        wait = view.resolved_spec.horizon if clock.kind == "events" else 1
        over = clock.advance(clock.read_one("to", str(entry.end)), wait)
        terms = entry.model_dump(include={"target", "lower", "bound"}) | {"start": entry.start, "end": entry.end}
        return cls(
            **terms,
            certificate=view.id,
            first_origin=clock.read_one("from", entry.period.first_origin),
            steps=entry.period.steps,
            expires_at=_EPOCH + timedelta(microseconds=over) if clock.has_calendar else None,
            warning=view.warning_levels,
        )

    def allowed(self, metric: Metric) -> Units:
        """Give the values that keep the promise. To do better than its range keeps it too."""
        sides = SIDES[metric.definition.better]
        return Units(self.lower if "lower" in sides else -np.inf, self.bound if "upper" in sides else np.inf)


class PeriodSums(Document):
    """This holds what has been measured of one promise's period, for each of its units that has begun."""

    sums: list[list[float]] = []  # the count of outcomes, and then each part of the metric with no cap
    ends: list[int] = []  # the time of each unit's last outcome
    finished: int = 0  # units
    # These two are for a statistic such as an AUC. Its sums are set so that their running mean is the statistic so far.
    cells: list[list[float]] = []  # for each narrow range of probabilities: its rows, their sum, and its events
    undefined: int = 0  # units, before it had a value


def promises_of(view: Certificate, renewals: list[Promise]) -> list[Promise]:
    """List one target's promises, oldest first: the certificate's own if it made one, and then its renewals."""
    return [one for one in (Promise.of(view), *renewals) if one and one.target == view.headline.target]


def of_certified_series(due: Due) -> Due:
    """Keep the forecasts of the series that were certified, since a promise is about those alone."""
    if due.table.panel is None:
        return due
    certified = {tuple(one.series.values()) for one in due.view.series or [] if one.predictions}
    return due.take(np.array([key in certified for key in due.table.panel.keys])[due.rows.series_ids])


def _with_statistic(before: PeriodSums, after: PeriodSums, promise: Promise, due: Due, units: Integers) -> PeriodSums:
    """Work out a statistic of the whole period after each unit that has new rows, and set the sums to give it."""
    statistic, cells = due.view.metric.definition.statistic, np.reshape(before.cells, (-1, 3))
    assert statistic is not None
    sums, undefined = np.array(after.sums), before.undefined
    for unit in np.unique(units).tolist():
        cells = tallied(cells, due.predictions[units == unit], due.outcomes[units == unit])
        (value,) = statistic(Scored.of_cells(cells))
        if np.isnan(value):
            value, undefined = promise.warning.usual[0], unit + 1
        else:
            undefined = min(undefined, unit)
        sums[unit, 1] = value * cells[:, 0].sum() - sums[:unit, 1].sum()
    return after.model_copy(update={"sums": sums.tolist(), "cells": cells.tolist(), "undefined": undefined})


def with_rows(before: PeriodSums, promise: Promise, due: Due, complete_through: int) -> PeriodSums:
    """Add to a period's sums those of the due forecasts that are its own. They must lack nothing.

    Every forecast that ends at the time `complete_through` or before has now been counted.
    """
    table, spec, warning = due.table, due.view.resolved_spec, promise.warning
    first = table.tick_of(promise.first_origin)
    # The steps of the period whose origins have all been counted.
    reached = (
        (table.tick_of(complete_through) - spec.furthest - first) // spec.origin_spacing + 1
    ) * spec.origin_spacing
    if reached <= 0 or before.finished == warning.units:
        return before
    due = due.take((due.rows.origins >= first) & (due.rows.origins < first + promise.steps))
    finished = warning.units if reached >= promise.steps else reached // warning.steps
    count, units = min(finished + 1, warning.units), (due.rows.origins - first) // warning.steps
    parts = due.reading(due.view.metric.to_metric()).uncapped(due.predictions, due.outcomes)
    sums, ends = unit_sums(units, list(parts.values()), count), np.full(count, promise.first_origin)
    if before.sums:
        sums[: len(before.sums)] += before.sums
        ends[: len(before.ends)] = before.ends
    np.maximum.at(ends, units, due.rows.times)
    after = PeriodSums(sums=sums.tolist(), ends=np.maximum.accumulate(ends).tolist(), finished=finished)
    return _with_statistic(before, after, promise, due, units) if due.view.metric.definition.statistic else after
