"""This module picks one of several series in a file, by a column's value."""

from collections.abc import Collection

import numpy as np

from ergocert.core.arrays import Flags
from ergocert.core.errors import InputError, quote, suggest
from ergocert.core.tables.grid import Grid
from ergocert.core.tables.text import Cells, distinct_cells, find_name, fold, name_matcher


def split_pick(pick: str, names: Collection[str]) -> tuple[str, str]:
    """Split COLUMN=VALUE into its column and its value. Either may hold an equals sign, so known `names` decide."""
    match = name_matcher(names)
    splits = [(match(pick[:at]), pick[at + 1 :]) for at, sign in enumerate(pick) if sign == "="]
    return next((split for split in splits if split[0] in names), splits[0])


def holds(cells: Cells, value: str) -> Flags:
    """Mark the cells that equal `value`, ignoring case, spacing and a final ".0"."""

    def key(text: str) -> str:
        return fold(text).removesuffix(".0")

    distinct, codes = distinct_cells(cells)
    wanted = key(value)
    return np.array([key(text) == wanted for text in distinct], bool)[codes]


def pick_series(grid: Grid, picks: list[str]) -> Grid:
    """Keep the rows that match every COLUMN=VALUE in `picks`, and drop those columns, which no longer vary.

    Raises:
        InputError: A pick names no column or matches no row, or two picks ask for different values of one column.
    """
    chosen: dict[str, str] = {}
    for name, value in (split_pick(pick, grid.columns) for pick in picks):
        if chosen.setdefault(name, value) != value:
            raise InputError(
                f"`series` asks for two values of {quote(name)}, and keeps one. To read them all, set `series_by`.",
                fields=["series", "series_by"],
            )
    for name, value in chosen.items():
        cells = grid.text(find_name(name, grid.columns, "series"))
        if not (kept := holds(cells, value)).any():
            known = cells.drop_duplicates().head(1000).str[:200]
            raise InputError(
                f"`series` asks for {quote(value)}, which no row has in {quote(name)}. {suggest(value, known)}",
                fields=["series"],
            )
        grid = grid.keep(kept).without([name])
    return grid
