"""This module spots a number that stands for a missing value, such as −999, and was not declared as one."""

import re
from collections.abc import Iterable

import numpy as np

from ergocert.core.arrays import Floats
from ergocert.core.errors import listing
from ergocert.core.tables.table import Table

_USUAL_CODE = re.compile(r"-?9{2,}(\.9+)?|-[1-9]0{2,}|-?32767|-32768|65535")
_LEAST_DISTINCT = 5
_SAMPLE = 20_000
_MOST_ROWS = 5_000_000


def _is_code(values: Floats, extreme: float) -> bool:
    """Say whether `extreme`, the lowest or highest value, comes again and again and lies apart from all the others."""
    values = values[:: len(values) // _MOST_ROWS + 1]
    is_extreme, is_usual = values == extreme, bool(_USUAL_CODE.fullmatch(f"{extreme:.12g}"))
    if is_extreme.sum() < (2 if is_usual else 3) or is_extreme.all():
        return False
    others = values[~is_extreme]
    distances = np.abs(others - extreme)
    gap, spread = distances.min(), np.unique(distances[:: len(distances) // _SAMPLE + 1])
    if len(spread) < _LEAST_DISTINCT:
        return False
    if is_usual or extreme < 0 <= others.min():
        return bool(gap > 5 * np.diff(spread[:20]).mean())
    return bool(gap > 1.5 * np.ptp(np.quantile(spread, [0.01, 0.99])))


def code_warnings(table: Table, names: Iterable[str], only_usual: bool = False) -> list[str]:
    """Return a warning for each number in these columns that looks like a code for a missing value.

    With `only_usual`, only well-known codes such as −999 count.
    """
    found: dict[float, list[str]] = {}
    for name in names:
        if (
            (column := table.columns[name]).type == "number"
            and not column.is_unbounded
            and len(values := table.values[name][~np.isnan(table.values[name])])
        ):
            for extreme in {float(values.min()), float(values.max())}:
                if _is_code(values, extreme) and (not only_usual or _USUAL_CODE.fullmatch(f"{extreme:.12g}")):
                    found.setdefault(extreme, []).append(name)
    return [
        f"{code:.12g} comes again and again in {listing(names, 20)}, "
        "far from the other values. If it is a code for a missing value, upload the file with it in `missing`."
        for code, names in sorted(found.items())[:20]
    ]
