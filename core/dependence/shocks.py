"""This module tests whether series that are declared independent err together. It cannot prove that they do not."""

import numpy as np
from scipy.special import chdtri

from ergocert.core.arrays import Floats, Integers
from ergocert.core.wording import about

_FALSE_ALARM = 0.001
_LEAST_INFLATION = 1.25


def common_shocks(metrics: Floats, origins: Integers, series_ids: Integers, overlap: int) -> str | None:
    """Return a reason to withhold if an origin's sum over the series varies clearly more than independence allows.

    Otherwise return None. The arrays have an item for each series at each origin. The test's degrees of freedom are
    divided by `overlap`, since neighbouring origins may share outcomes.

    Each series is centred on its own mean. Where series have only one row each, all are centred together.
    """
    counts = np.maximum(np.bincount(series_ids), 1)
    centres = (np.bincount(series_ids, metrics) / counts)[series_ids] if counts.max() > 1 else metrics.mean()
    _, rows = np.unique(origins, return_inverse=True)
    sums, squares = (np.bincount(rows, (metrics - centres) ** power) for power in (1, 2))
    is_shared = np.bincount(rows) > 1
    if is_shared.sum() < 2 or not (squares := squares[is_shared]).any():
        return None
    inflation = float(np.sum(sums[is_shared] ** 2) / squares.sum())
    freedom = max(1.0, squares.sum() ** 2 / np.sum(squares**2) / overlap)
    if inflation < max(_LEAST_INFLATION, chdtri(freedom, _FALSE_ALARM) / freedom):
        return None
    return (
        f"The data contradict `independent_series`: the series err together, and their sum at one origin varies "
        f"{about(inflation, 2)} times as much as independence allows. Leave it out."
    )
