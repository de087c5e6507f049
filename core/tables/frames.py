"""A DataFrame's cells, with its numbers and times left as they are.

A certificate holds the hash of the frame's CSV file, and `verify` reads that file. So a frame must give the same table
as its CSV does, and wherever a cell is needed as text, it is spelled as pandas writes it there.
"""

from dataclasses import dataclass

import numpy as np
import pandas as pd
import pyarrow as pa

from ergocert.core.arrays import Integers
from ergocert.core.errors import InputError
from ergocert.core.limits import Limits
from ergocert.core.tables.formats.layout import SAMPLE_ROWS, drop_footer, find_layout
from ergocert.core.tables.grid import Grid, as_text, make_grid
from ergocert.core.tables.options import ReadOptions
from ergocert.core.tables.text import Cells
from ergocert.core.tables.time.instants import YEARS_1000_TO_9000


def _as_arrow(values: pd.Series) -> pa.ChunkedArray:
    array = pa.array(values)
    return array if isinstance(array, pa.ChunkedArray) else pa.chunked_array([array])


def _spelled(values: pd.Series) -> pa.ChunkedArray:
    """Write a column as text. Each distinct number or time is written once, which is far quicker."""
    if values.dtype.kind not in "biufmM":
        return _as_arrow(values.astype(str).where(values.notna()))
    codes, distinct = pd.factorize(values)
    return _as_arrow(pd.Series(distinct).astype(str)).take(pa.array(codes, mask=codes < 0))


def cells_of(values: pd.Series) -> Cells:
    """Give a column as trimmed text, with its rows numbered from 1."""
    return as_text(_spelled(values), np.arange(1, len(values) + 1))


def instants_of(values: pd.Series, timezone: str | None) -> Integers | None:
    """Give a column of times as microseconds since 1970. None means that it must be read as text.

    That is so where it holds anything else, has a hole, or has wall-clock times that `timezone` must place.
    """
    if not pd.api.types.is_datetime64_any_dtype(values) or values.hasnans or (timezone and values.dt.tz is None):
        return None
    instants = values.to_numpy("datetime64[us]").view(np.int64)
    return instants if YEARS_1000_TO_9000[0] < instants.min() and instants.max() < YEARS_1000_TO_9000[1] else None


@dataclass(frozen=True)
class _FrameGrid(Grid):
    def text(self, name: str, most: int | None = None) -> Cells:
        array = self.columns[name][:most]
        is_spelled_alike = pa.types.is_integer(array.type) or pa.types.is_large_string(array.type)
        return as_text(array if is_spelled_alike else _spelled(array.to_pandas()), self.rows[:most])


def _column(values: pd.Series) -> pa.ChunkedArray:
    """Keep whole numbers, 64-bit fractions and times with no zone as they are, and write all else as text."""
    kind = values.dtype
    is_typed = kind.kind in "iu" or kind == np.float64 or (isinstance(kind, np.dtype) and kind.kind == "M")
    return _as_arrow(values) if is_typed else _spelled(values)


def read_frame(frame: pd.DataFrame, options: ReadOptions, limits: Limits, warnings: list[str]) -> Grid:
    """Take the cells of a frame whose columns have distinct names, and whose index means nothing."""
    limits = limits.for_wide_files() if options.wide else limits
    limits.check_table(*frame.shape, spare_columns=True)
    if frame.empty:
        raise InputError("The frame has no rows of data.")
    head = zip(*(cells_of(values).tolist() for _, values in frame.head(SAMPLE_ROWS - 1).items()), strict=True)
    header, start = find_layout([[name.strip() for name in frame.columns], *map(list, head)], options, warnings)
    arrays = [_column(values.iloc[start - 1 :]) for _, values in frame.items()]
    grid = make_grid((header + [""] * len(arrays))[: len(arrays)], arrays, ",", options, limits, warnings)
    return drop_footer(_FrameGrid(grid.columns, grid.rows, grid.separator), warnings)
