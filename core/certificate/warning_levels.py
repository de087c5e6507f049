"""This sets, from the errors behind a promise, the levels at which its monitor will warn."""

import numpy as np

from ergocert.core.alarms.course import WarningLevels, unit_steps, unit_sums
from ergocert.core.certificate.bounds.losses import Subject
from ergocert.core.certificate.records.entry import Entry


def warning_levels(subject: Subject, promise: Entry) -> WarningLevels | None:
    """Set the levels for a subject's `next_period` entry, or give None if that promises nothing."""
    if not (promise.stands and promise.period):
        return None
    subject, rows, metric = subject.under("next_period"), subject.rows, subject.measure.metric
    counted = subject.counted[subject.starts[-promise.rows] :]
    clock, every, origins = rows.points.clock, rows.layout.every, rows.points.origins[counted]
    units = (origins[-1] - origins) // unit_steps(clock, every, promise.period.steps)
    parts = [subject.scored.parts[name].uncapped[counted] for name in metric.parts]
    past = np.flip(unit_sums(units, parts, int(units[0]) + 1), axis=0)
    outcomes = len(counted) / promise.rows * promise.period.origins
    delta = promise.delta or rows.spec.delta
    levels = WarningLevels.of(metric, past, clock, every, promise.period.steps, outcomes, delta)
    if metric.definition.statistic:
        # A short stretch says little of a statistic such as an AUC, so only the whole period so far is watched.
        return levels.model_copy(update={"usual": [promise.empirical], "levels": []})
    return levels
