"""Read a column that has one value for each series of a panel, such as an item's brand."""

import numpy as np
import pandas as pd

from ergocert.core.errors import InputError, quote
from ergocert.core.tables.table import Table


def static_labels(table: Table, name: str) -> dict[str, str]:
    """Map each series' name to its one value in a column. Raise an InputError if a series has two."""
    assert table.panel is not None
    labels, values = table.as_labels(name, len(table)) or ([], np.zeros(0))
    ends = pd.Series(values).groupby(table.series_ids).agg(["min", "max"]).dropna()
    if len(varying := ends.index[ends["min"] != ends["max"]]):
        raise InputError(
            f"A total's `by` names {quote(name)}, which changes within the series "
            f"{quote(table.panel.label(varying[0]))}. Name a column that has one value for each series.",
            fields=["totals"],
        )
    places = zip(ends.index, ends["min"].tolist(), strict=True)
    return {table.panel.label(series_id): labels[int(place)] for series_id, place in places}
