"""Check a column against the range that a user declared for it."""

import numpy as np

from ergocert.core.errors import InputError, quote
from ergocert.core.tables.table import Table
from ergocert.core.wording import number


def check_range(table: Table, name: str, low: float, high: float) -> None:
    """Raise an InputError unless the column holds numbers, and all of them lie from `low` to `high`."""
    if table.column(name, "ranges").type == "category":
        raise InputError(f"`ranges` names {quote(name)}, which holds labels, not numbers.", fields=["ranges"])
    if not high - low > 1e-100:
        raise InputError(f"The range of {quote(name)} must be [low, high], with low below high.")
    values = table.values[name]
    if len(outside := np.flatnonzero((values < low) | (values > high))):
        raise InputError(
            f"{quote(name)} is {number(values[outside[0]])} at {table.clock.stamp(table.times[outside[0]])}, "
            f"outside its declared range [{low:g}, {high:g}]."
        )
