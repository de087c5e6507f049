"""This module reads all of a grid's columns as numbers or labels, with one decimal mark for the file."""

import pyarrow as pa

from ergocert.core.arrays import Floats
from ergocert.core.errors import InputError
from ergocert.core.tables.columns import Column, ColumnReader, Wanted
from ergocert.core.tables.grid import Grid
from ergocert.core.tables.numbers import Marks, usual_mark
from ergocert.core.tables.options import ReadOptions
from ergocert.core.tables.text import find_names

_SAMPLE = 500
_LARGE = 10_000  # rows


def read_columns(
    grid: Grid, options: ReadOptions, warnings: list[str], has_dotted_dates: bool = False
) -> tuple[dict[str, Column], dict[str, Floats]]:
    """Find each column's type and values. It empties `grid`, so that a column's text is freed once it has been read."""
    if not grid.columns:
        raise InputError(
            "The file has only its time column. If its fields did not come apart, set `separator`.",
            fields=["separator"],
        )
    wanted: dict[str, Wanted] = dict.fromkeys(grid.columns if options.wide else (), "number")
    for text in options.numbers:
        wanted |= dict.fromkeys(find_names(text, grid.columns, "numbers"), "number")
    for text in () if options.wide else options.categories:
        wanted |= dict.fromkeys(find_names(text, grid.columns, "categories"), "category")
    is_plain = {
        name: grid.starts_with_numbers(name, _SAMPLE) for name in grid.columns if wanted.get(name) != "category"
    }
    mark = options.decimal or usual_mark(
        (grid.text(name, _SAMPLE) for name in is_plain if not is_plain[name]),
        (grid.text(name, _SAMPLE) for name in is_plain if is_plain[name]),
    )
    marks = Marks(mark, options.decimal is not None, grid.separator, has_dotted_dates)
    columns, values = {}, {}
    for name in list(grid.columns):
        reader = ColumnReader(name, options.missing, marks, warnings)
        typed = None if wanted.get(name) == "category" else reader.read_typed(grid.columns[name], wanted.get(name))
        columns[name], values[name] = typed or reader.read(grid.text(name), wanted.get(name))
        del grid.columns[name]
        if len(grid) > _LARGE or not len(grid.columns) % _SAMPLE:
            pa.default_memory_pool().release_unused()
    return columns, values
