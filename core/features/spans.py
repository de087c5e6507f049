"""Work out how far back one network reads, which may be much less far than the inputs that it was offered."""

import numpy as np

from ergocert.core.arrays import Flags
from ergocert.core.features.encoding import Encoding
from ergocert.core.features.feature import Feature
from ergocert.core.tables.table import Table


def _has_gaps(table: Table, names: list[str]) -> bool:
    """Say whether any series lacks a row, or a value of these columns, between its first row and its last."""
    order = np.argsort(table.series_ids, kind="stable")
    is_skip = (np.diff(table.ticks[order]) > 1) & (np.diff(table.series_ids[order]) == 0)
    return bool(is_skip.any() or any(np.isnan(table.values[name]).any() for name in names))


def reach_of_network(encoding: Encoding, table: Table, inputs_read: Flags) -> int:
    """Count the most steps before a path's first outcome on which one network's predictions depend.

    `inputs_read` flags the inputs that its weights read. The targets' levels and scales always count. The answer rests
    on those flags and on where values are missing, and never on a value.
    """
    offered = encoding.network_inputs
    read = [one for one, is_read in zip(offered, inputs_read, strict=True) if is_read] + encoding.inputs[len(offered) :]
    if any(one.span for one in read):
        return encoding.history  # the past was cleaned, and even its latest value then rests on all that is read
    if any(one.summary for one in read) and _has_gaps(table, [column.name for column in encoding.columns]):
        return encoding.history  # what stands in for a gap may come from as far back as any input reads

    def reach(feature: Feature) -> int:
        is_latest = feature.summary is not None and feature.summary.statistic == "latest"
        return encoding.horizon if is_latest else feature.reach(encoding.horizon)

    return max(map(reach, read), default=0)
