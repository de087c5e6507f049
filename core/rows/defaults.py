"""The inputs of a spec that names none.

They rest on names, types, labels and where values are missing. They never rest on the values
themselves, which would have to be paid for.
"""

from collections.abc import Sequence

import numpy as np

from ergocert.core.arrays import Flags
from ergocert.core.errors import quote
from ergocert.core.tables.table import Table
from ergocert.core.tables.text import fold

LEAST_KEPT = 0.8  # of the table's rows

_TARGET_LAGS = 3
_MOST_MISSING = 0.1
_MOST_LABELS = 12
_COUNTER_NAMES = frozenset({"id", "index", "idx", "instant", "row", "row_id", "rowid", "row_number", "#"})


def has_value(table: Table, name: str, lag: int) -> Flags:
    return ~np.isnan(table.at_ticks(name, table.ticks - lag, table.members) if lag else table.values[name])


def objection_to(table: Table, name: str) -> str | None:
    if (share := np.isnan(table.values[name]).mean()) > _MOST_MISSING:
        return f"{share:.0%} of it is missing"
    if (labels := len(table.columns[name].labels)) > _MOST_LABELS:
        return f"it has {labels:,} categories"
    return "its name says that it numbers the rows" if fold(name) in _COUNTER_NAMES else None


def default_lags(
    table: Table, targets: Sequence[str], horizon: int, known_ahead: Sequence[str], warnings: list[str]
) -> dict[str, list[int]]:
    """The targets' past, then the other columns, the most complete first, for as long as enough rows stay whole."""

    def with_targets(lag: int) -> Flags:
        return np.asarray(np.all([has_value(table, name, lag) for name in targets], axis=0))

    complete, target_lags = with_targets(0) & with_targets(horizon), [horizon]
    # Where the target alone has lost more, the other inputs may still take a tenth of what is left.
    least = LEAST_KEPT * len(table) if complete.mean() >= LEAST_KEPT else 0.9 * complete.sum()
    while len(target_lags) < _TARGET_LAGS and (fewer := complete & with_targets(target_lags[-1] + 1)).sum() >= least:
        complete, target_lags = fewer, [*target_lags, target_lags[-1] + 1]

    others = {name: 0 if name in known_ahead else horizon for name in table.columns if name not in targets}
    objections = {name: objection_to(table, name) for name in others}
    for name in sorted(others, key=lambda name: int(np.isnan(table.values[name]).sum())):
        if not objections[name] and (fewer := complete & has_value(table, name, others[name])).sum() >= least:
            complete = fewer
        elif not objections[name]:
            objections[name] = f"with it, only {fewer.sum():,} of the {len(table):,} rows would have every input"
    warnings += [f"{quote(name)} is not an input: {objection}." for name, objection in objections.items() if objection]
    return {name: list(target_lags) for name in targets} | {
        name: [lag] for name, lag in others.items() if not objections[name]
    }
