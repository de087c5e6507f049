"""Add forecasts up over steps and over groups of series.

Means add, and medians and quantiles do not. So a total's centre is the sum of its parts' means, and its quantiles come
from the errors of that very total. Its scale joins its parts' scales as if every two of them were equally correlated.
"""

import math
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from ergocert.core.arrays import Floats, Integers
from ergocert.core.intervals.quantiles import Forecasts
from ergocert.core.intervals.state import TotalState
from ergocert.core.spec import Total
from ergocert.core.tables.panel import Panel
from ergocert.core.tables.static_labels import static_labels
from ergocert.core.tables.table import Table

_CORRELATIONS = (0.1, 0.0, 0.003, 0.01, 0.03, 0.3, 0.6, 1.0)  # the first wins a tie


class Groups(NamedTuple):
    """This names the groups that a total adds up, and says which one each series is in."""

    panel: Panel | None  # None where there is only one
    of_series: Integers


def labels_for(table: Table, total: Total) -> dict[str, dict[str, str]]:
    """Give each series' label in every column of a total's `by` that is no part of its name."""
    return {name: static_labels(table, name) for name in total.by or [] if table.panel and name not in table.panel.by}


def groups_of(state: TotalState, table: Table) -> Groups:
    """Put a table's series in a total's groups. One whose label neither the fit nor the table has gets an empty one."""
    by, panel = state.total.by, table.panel
    if by is None or panel is None:
        return Groups(panel, np.arange(table.series_count))
    columns = []
    for name in by:
        if name in panel.by:
            columns.append([key[panel.by.index(name)] for key in panel.keys])
            continue
        labels, names = state.labels[name], [panel.label(one) for one in range(len(panel))]
        if name in table.columns and (is_new := np.array([one not in labels for one in names])).any():
            labels = static_labels(table.take(is_new[table.series_ids], [name]), name) | labels
        columns.append([labels.get(one, "") for one in names])
    keys = list(zip(*columns, strict=True)) or [()] * len(panel)
    groups = Panel(by, list(dict.fromkeys(keys)))
    return Groups(groups if by else None, groups.places(keys))


def _runs(*keys: Integers) -> Integers:
    """Give the places at which any of these keys changes, starting with 0."""
    return np.flatnonzero(np.any([np.diff(one, prepend=one[:1] - 1) != 0 for one in keys], axis=0))


def whole_paths(parts: Forecasts, steps: int) -> Forecasts:
    """Keep the first `steps` steps of each series' path, for the paths that have them all."""
    parts = parts.take(parts.steps <= steps)
    lengths = np.diff(_runs(parts.origins, parts.series_ids), append=len(parts.steps))
    return parts.take(np.repeat(lengths == steps, lengths))


def added(parts: Forecasts, state: TotalState, groups: Groups) -> Forecasts:
    """Add up forecasts whose centres are means. In the result, `series_ids` are the groups."""
    group_ids, steps = groups.of_series[parts.series_ids], np.maximum(parts.steps, state.total.steps or 1)
    order = np.lexsort((steps, group_ids, parts.origins))
    firsts = _runs(parts.origins[order], group_ids[order], steps[order])

    def summed(values: Floats) -> Floats:
        return np.asarray(np.add.reduceat(values[order], firsts))

    first, centres = order[firsts], summed(parts.centres)
    # Measured from the largest, so that no square overflows.
    unit = parts.scales.max(initial=0) or 1.0
    alone, together = summed((parts.scales / unit) ** 2), summed(parts.scales / unit) ** 2
    scales = unit * state.factor * np.sqrt(alone + state.correlation * (together - alone))
    # A total that is near 0 for its scale has skewed errors.
    lowness = np.divide(scales, scales + np.abs(centres), out=np.zeros(len(scales)), where=scales > 0)
    return Forecasts(
        parts.origins[first],
        (parts.ticks - parts.steps + steps)[first],
        steps[first],
        group_ids[first],
        centres,
        scales,
        np.column_stack([np.ones(len(first)), steps[first] ** -0.5, lowness]),
        summed(parts.limits),
        summed(parts.outcomes),
    )


def totals_of(parts: Forecasts, state: TotalState, groups: Groups) -> Forecasts:
    """Add up past forecasts. A total over steps leaves out each path that lacks one of them."""
    return added(whole_paths(parts, state.total.steps) if state.total.steps else parts, state, groups)


def with_scale(past: Callable[[TotalState], Forecasts], state: TotalState) -> TotalState:
    """Choose the correlation and the factor that best predict the size of a total's errors, by a Laplace likelihood.

    `past` adds up the past forecasts, as any state of this total would.
    """
    alone, together = (past(state.model_copy(update={"correlation": end})) for end in (0.0, 1.0))
    kept = alone.scales > 0
    misses, excess = np.abs(alone.errors[kept]), (together.scales[kept] / alone.scales[kept]) ** 2 - 1
    if not misses.any():
        return state
    misses = np.minimum(misses, np.quantile(misses[misses > 0], 0.995))

    def factor(correlation: float) -> float:
        return float(np.mean(misses / np.sqrt(1 + correlation * excess)))

    best = min(_CORRELATIONS, key=lambda one: round(math.log(factor(one)) + np.log1p(one * excess).mean() / 2, 9))
    # A few errors may be small by luck, so one at the parts' own scale is counted with them.
    return state.model_copy(
        update={"correlation": best, "factor": (factor(best) * len(misses) + 1) / (len(misses) + 1)}
    )
