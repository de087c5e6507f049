"""Name the types of the numpy arrays that pass between modules, with two small helpers for them."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float64]
Integers = NDArray[np.int64]
Flags = NDArray[np.bool_]


def places_by_group(groups: NDArray[np.integer], count: int) -> list[Integers]:
    """List the places of each group's members, in order. The groups are numbered from 0 to `count` − 1."""
    # Small whole numbers are sorted by their digits, in linear time.
    order = np.argsort(groups.astype(np.min_scalar_type(count), copy=False), kind="stable")
    return np.split(order, np.cumsum(np.bincount(groups, minlength=count))[:-1])


def with_nulls(values: Floats) -> list[Any]:
    """Turn an array into lists for JSON, with None in place of NaN."""
    cells = values.astype(object)
    cells[np.isnan(values)] = None
    return list(cells.tolist())
