"""Refuse a spec that names too many inputs, before any of them is worked out."""

from ergocert.core.errors import InputError
from ergocert.core.features.feature import labels_of
from ergocert.core.limits import Limits
from ergocert.core.origins.points import Lags
from ergocert.core.tables.table import Table


def check_size(table: Table, rows: int, lags: Lags, limits: Limits) -> None:
    """Raise an InputError if these lags make more inputs, or more cells in so many `rows`, than the limits allow."""
    count = sum(len(lags[name]) * len(labels_of(table.columns[name])) for name in lags)
    if count > limits.max_inputs:
        raise InputError(
            f"The spec makes {count:,} inputs, counting each lag and each category, and the limit is "
            f"{limits.max_inputs:,}. Name fewer columns or lags."
        )
    if count * rows > limits.max_cells:
        raise InputError(
            f"{rows:,} rows × {count:,} inputs is past the limit of {limits.max_cells:,} cells. "
            "Name fewer columns or lags, or keep a shorter stretch with `from` and `to`.",
            fields=["from", "to"],
        )
