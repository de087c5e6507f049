"""Name the types of the numpy arrays that pass between modules."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float64]
Integers = NDArray[np.int64]
Flags = NDArray[np.bool_]


def with_nulls(values: Floats) -> list[Any]:
    """Turn an array into lists for JSON, with None in place of NaN."""
    cells = values.astype(object)
    cells[np.isnan(values)] = None
    return list(cells.tolist())
