"""Whether a user's own model lacks predictions just where the outcomes are unusual, which would flatter every bound."""

import numpy as np
import pandas as pd

from ergocert.core.arrays import Flags, Floats
from ergocert.core.errors import quote
from ergocert.core.origins.points import Points
from ergocert.core.tables.table import Table

_LEAST_SKIPPED = 10
_STANDARD_ERRORS = 4.0
_PLAIN_GAP = 0.15  # in mean rank, or in the share of a class


def _is_higher(values: Floats, is_skipped: Flags) -> bool:
    """Tell whether values in [0, 1] are plainly and surely higher on the skipped rows than on the others."""
    skipped, kept = values[is_skipped], values[~is_skipped]
    if min(len(skipped), len(kept)) < _LEAST_SKIPPED:
        return False
    noise = values.std() * np.sqrt(1 / len(skipped) + 1 / len(kept))
    return bool(skipped.mean() - kept.mean() > max(_PLAIN_GAP, _STANDARD_ERRORS * noise))


def skipped_hard_rows(table: Table, predicted: Points, target: str, column: str, is_of_classes: bool) -> list[str]:
    """Return a warning if the rows with an outcome and no prediction differ plainly from the `predicted` ones.

    Only rows between a series' first and last prediction count. For numbers, a hard row is one that lies far from
    the row before it. For classes, it is one of a class that is skipped more often than the others.
    """
    is_skipped, outcomes = np.ones(len(table), bool), table.values[target]
    is_skipped[table.places(predicted.ticks, predicted.series_ids)] = False
    spans = pd.Series(predicted.ticks).groupby(np.asarray(predicted.series_ids)).agg(["min", "max"])
    firsts, lasts = spans.reindex(table.series_ids).to_numpy().T
    if not (is_skipped & (is_inside := (table.ticks >= firsts) & (table.ticks <= lasts) & ~np.isnan(outcomes))).any():
        return []
    if is_of_classes:
        labels = np.unique(outcomes[is_inside])
        is_selective = any(_is_higher(1.0 * (outcomes[is_inside] == one), is_skipped[is_inside]) for one in labels)
    else:
        moves = np.abs(outcomes - table.at_ticks(target, table.ticks - 1, table.series_ids))
        known = is_inside & ~np.isnan(moves)
        ranks = pd.Series(moves[known]).groupby(np.asarray(table.series_ids)[known]).rank(pct=True)
        is_selective = _is_higher(ranks.to_numpy(), is_skipped[known])
    if not is_selective:
        return []
    how = "fall unevenly among the classes" if is_of_classes else "move more from one row to the next"
    return [
        f"{quote(column)} has no prediction for {(is_skipped & is_inside).sum():,} rows whose outcomes {how}, so the "
        "other rows may flatter the model."
    ]
