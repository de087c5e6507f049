"""Pick one of several series in a table, by a column's value."""

from collections.abc import Collection

import numpy as np

from ergocert.core.arrays import Flags
from ergocert.core.errors import InputError, quote, suggest
from ergocert.core.tables.grid import Grid
from ergocert.core.tables.text import Cells, distinct_cells, find_name, fold, name_matcher


def split_pick(pick: str, names: Collection[str]) -> tuple[str, str]:
    """The column and the value of COLUMN=VALUE. Either may hold a further equals sign."""
    match = name_matcher(names)
    splits = [(match(pick[:at]), pick[at + 1 :]) for at, sign in enumerate(pick) if sign == "="]
    return next((split for split in splits if split[0] in names), splits[0])


def holds(cells: Cells, value: str) -> Flags:
    def key(text: str) -> str:
        return fold(text).removesuffix(".0")

    distinct, codes = distinct_cells(cells)
    wanted = key(value)
    return np.array([key(text) == wanted for text in distinct], bool)[codes]


def pick_series(grid: Grid, picks: list[str]) -> Grid:
    """Its rows, without the columns that picked them, which no longer vary."""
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
