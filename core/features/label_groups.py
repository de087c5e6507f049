"""Sort the labels of a static column into a few groups whose series behave alike, however many labels there are."""

import math
import warnings
from typing import NamedTuple

import numpy as np
from scipy.cluster.vq import kmeans2

from ergocert.core.arrays import Floats, Integers
from ergocert.core.features.grid import ratio
from ergocert.core.origins.points import Points
from ergocert.core.tables.table import Table

_MOST_GROUPS, _LABELS_PER_GROUP = 8, 3
_MOST_PHASES = 12
_MOST_MISS = 4.0  # scales
_PRIOR_EXAMPLES = 10.0  # that missed by nothing, in each mean


class LabelGroups(NamedTuple):
    """These are the groups of one column's labels, and the nats that a draw pays if it reads them."""

    members: list[list[str]]
    cost: float


def static_labels(table: Table, name: str) -> Floats | None:
    """Give each series' label as its place, or NaN if it has none. If some series has two, give None."""
    values = table.values[name]
    labels, is_known = np.full(table.series_count, np.nan), ~np.isnan(values)
    labels[table.series_ids[is_known]] = values[is_known]
    return labels if (labels[table.series_ids] == values)[is_known].all() else None


def _contexts(examples: Points, drivers: Floats) -> list[Integers]:
    """List the ways to part the examples, in each of which labels may differ: by step, by phase and by driver."""
    found = [np.zeros(len(examples), np.int64), (2 * examples.steps > examples.steps.max()).astype(np.int64)]
    for cycle in examples.clock.cycles():
        found.append((examples.ticks % cycle * min(1, _MOST_PHASES / cycle)).astype(np.int64))
    return found + [(one > np.nanmean(one)).astype(np.int64) for one in drivers if not np.isnan(one).all()]


def group_labels(names: list[str], labels: Floats, examples: Points, misses: Floats, drivers: Floats) -> LabelGroups:
    """Group labels by k-means, on how their series' level missed in each context.

    Args:
        names: The column's labels.
        labels: Each series' label, as `static_labels` gives it.
        misses: Each example's outcome less its level, in scales.
        drivers: What was known ahead at each example, as [drivers, examples].
    """
    is_known = ~np.isnan(labels[examples.series_ids] + misses)
    codes, profiles = labels[examples.series_ids[is_known]].astype(np.int64), []
    for context in _contexts(examples, drivers):
        cells, shape = (codes, context[is_known]), (len(names), context.max() + 1)
        sums, counts = np.zeros(shape), np.full(shape, _PRIOR_EXAMPLES)
        np.add.at(sums, cells, np.clip(misses[is_known], -_MOST_MISS, _MOST_MISS))
        np.add.at(counts, cells, 1)
        profiles.append(ratio(sums, counts) / math.sqrt(shape[1]))
    seen, most = np.unique(codes), min(_MOST_GROUPS, len(names) // _LABELS_PER_GROUP)
    # A label that the examples lack is in no group, which is one more choice for each.
    cost, points = len(names) * math.log(most + 1), np.hstack(profiles)[seen]
    groups = np.zeros(len(seen), np.int64)
    if (count := min(most, len(np.unique(points, axis=0)))) > 1:
        with warnings.catch_warnings(action="ignore"):  # of an empty group
            groups = kmeans2(points, count, minit="++", rng=0)[1].astype(np.int64)
    # Empty groups are kept, so that the values do not decide how many inputs there are.
    return LabelGroups([[names[code] for code in seen[groups == group]] for group in range(most)], cost)
