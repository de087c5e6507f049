"""A grid holds a file's cells under their columns' names, before their types and times are found."""

import re
import unicodedata
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from ergocert.core.arrays import Flags, Integers
from ergocert.core.errors import InputError, quote
from ergocert.core.limits import Limits, check_name
from ergocert.core.tables.options import ReadOptions
from ergocert.core.tables.text import NUMBER, Cells, matches
from ergocert.core.tables.time.dates import DATE_LIKE
from ergocert.core.tables.time.instants import YEARS_1000_TO_9000

# What pandas and R call a column that had no name.
_NO_NAME = re.compile(r"(Unnamed: \d+|\.\.\.\d+|__index_level_\d+__|rownames)?")
_BATCH_CELLS = 2**18
_SAMPLE = 100


def as_text(array: pa.ChunkedArray, rows: Integers | None = None) -> Cells:
    """Convert an Arrow column to trimmed text, indexed by `rows`, with an empty text for each null."""
    trimmed = pc.utf8_trim_whitespace(array.cast(pa.large_string())).fill_null("")
    return pd.Series(trimmed, rows, dtype=str)


@dataclass(frozen=True)
class Grid:
    """A grid holds a file's named columns as they were read. They become text one at a time, which keeps memory low."""

    columns: dict[str, pa.ChunkedArray]
    rows: Integers  # each one's number among the file's data rows, from 1
    separator: str | None  # None in a file whose numbers are stored as numbers

    def __len__(self) -> int:
        return len(self.rows)

    def text(self, name: str, most: int | None = None) -> Cells:
        """Return a column as trimmed text, indexed by row number, or only its first `most` cells."""
        return as_text(self.columns[name][:most], self.rows[:most])

    def distinct(self, name: str) -> tuple[Cells, Integers]:
        """Return a column's distinct cells and each row's position among them, without making text of every row.

        Some may be in no row, and some may be alike once they are trimmed.
        """
        array = self.columns[name]
        coded = (array if pa.types.is_dictionary(array.type) else array.dictionary_encode()).unify_dictionaries()
        cells = coded.chunk(0).dictionary
        places = np.concatenate([chunk.indices.fill_null(len(cells)).to_numpy() for chunk in coded.chunks])
        cells = pa.chunked_array([cells, pa.nulls(1, cells.type)])
        return replace(self, columns={name: cells}, rows=np.arange(len(cells))).text(name), places

    def starts_with_numbers(self, name: str, most: int) -> bool:
        """Say whether a column's first `most` cells are all plain numbers or empty, without making them text."""
        if pa.types.is_integer((cells := self.columns[name][:most]).type) or pa.types.is_floating(cells.type):
            return True
        try:
            cells.filter(pc.not_equal(cells, "")).cast(pa.float64())
        except (pa.ArrowInvalid, pa.ArrowNotImplementedError):
            return False
        return True

    def holds_dates(self, name: str) -> bool:
        """Say whether most of a column's first cells are dates."""
        return not self.starts_with_numbers(name, _SAMPLE) and matches(self.text(name, _SAMPLE), DATE_LIKE).mean() > 0.5

    def has_several(self, name: str) -> bool:
        """Say whether a column has more than one distinct cell."""
        return bool(self.text(name, _SAMPLE * 1000).nunique() > 1 or self.text(name).nunique() > 1)

    def instants(self, name: str) -> Integers | None:
        """Read a column of plain ISO times with no offset quickly, as microseconds since 1970, or else return None."""
        array = self.columns[name]
        if pa.types.is_dictionary(array.type) and not array.null_count:
            cells, places = self.distinct(name)
            found = Grid({name: pa.chunked_array([cells[:-1].tolist()])}, self.rows, None).instants(name)
            return None if found is None else found[places]
        is_text = pa.types.is_string(array.type) and bool(self.text(name, 1).str.match(r"\d{4}-\d\d-\d\d").all())
        if array.null_count or not (is_text or (pa.types.is_timestamp(array.type) and array.type.tz is None)):
            return None
        try:
            instants = np.concatenate(
                [chunk.cast(pa.timestamp("us")).to_numpy().view(np.int64) for chunk in array.chunks]
            )
        except pa.ArrowInvalid:
            return None
        return instants if YEARS_1000_TO_9000[0] < instants.min() and instants.max() < YEARS_1000_TO_9000[1] else None

    def keep(self, kept: Flags) -> "Grid":
        """Return the grid with only the flagged rows, which keep their row numbers."""
        if kept.all():
            return self
        first, count = int(kept.argmax()), int(kept.sum())
        if kept[first : first + count].all():
            columns = {name: array[first : first + count] for name, array in self.columns.items()}
        else:
            mask = pa.array(kept)
            columns = {name: array.filter(mask) for name, array in self.columns.items()}
        return replace(self, columns=columns, rows=self.rows[kept])

    def without(self, names: Sequence[str]) -> "Grid":
        """Return the grid without these columns."""
        dropped = set(names)
        return self.only([name for name in self.columns if name not in dropped])

    def only(self, names: Sequence[str]) -> "Grid":
        """Return the grid with only these columns."""
        return replace(self, columns={name: self.columns[name] for name in names})

    def release(self) -> None:
        """Empty the grid, so that the memory of columns which no other grid shares is freed at once."""
        self.columns.clear()
        pa.default_memory_pool().release_unused()

    def filled(self) -> Flags:
        """Mark the rows that have anything in them."""
        filled = np.zeros(len(self), bool)
        for name in self.columns:
            if filled.all():
                break
            if pa.types.is_primitive((array := self.columns[name]).type):
                filled |= np.asarray(array.is_valid())
            elif pa.types.is_dictionary(array.type):
                cells, places = self.distinct(name)
                filled |= (cells != "").to_numpy()[places]
            else:
                filled |= np.concatenate([np.asarray(as_text(chunk) != "") for chunk in array.chunks])
        return filled


def _are_row_names(cells: Cells, next_name: str, options: ReadOptions) -> bool:
    """Say whether an unnamed column holds row names, as R and pandas write them, and not data.

    Longer whole numbers may be dates, and so may a year with its month or week. Beside columns that are times, they
    name series.
    """
    cells = cells[cells != ""]
    if re.match(rf"{DATE_LIKE}|([2-9]|\d\d+)$", next_name) or (options.wide and not cells.str.isdecimal().all()):
        return False
    if cells.str.fullmatch(r"(19|20)\d\d(0[1-9]|[1-4]\d|5[0-3])").all():
        return False
    if cells.str.fullmatch(r"[0-9]{1,7}").all():
        # Runs of one number are the keys that pandas gives the folds of a back-test.
        is_in_runs = 1 < cells.nunique() <= len(cells) / 2 and (cells == cells.shift()).mean() >= 0.4
        return not is_in_runs and (cells.nunique() > len(cells) / 2 or bool((cells == "0").any()))
    return cells.is_unique and not (cells.str.match(DATE_LIKE).any() or cells.str.fullmatch(NUMBER).any())


def make_grid(
    header: Sequence[str],
    arrays: Sequence[pa.ChunkedArray],
    separator: str | None,
    options: ReadOptions,
    limits: Limits,
    warnings: list[str],
) -> Grid:
    """Make a grid from a header and its columns, and check the names and the limits.

    A column with no name is left out if it is empty or holds row names, and is otherwise named as in column_2.
    """
    if not arrays or not len(arrays[0]):
        raise InputError("The file has no rows of data.")
    columns: dict[str, pa.ChunkedArray] = {}
    for given, array in zip(header, arrays, strict=True):
        name = " ".join(unicodedata.normalize("NFC", given).split())
        if _NO_NAME.fullmatch(name):
            cells = as_text(array)
            if (cells == "").all():
                continue
            if not columns and any(header) and len(header) > 1 and _are_row_names(cells, header[1], options):
                warnings.append("The first column has no name, and is left out as row names.")
                continue
            name = f"column_{len(columns) + 1}"
        check_name(name, "column")
        if name in columns:
            raise InputError(f"Two columns are named {quote(name)}. Give each its own name.")
        if re.search("[\0\ud800-\udfff]", name):
            raise InputError(f"The column name {quote(name)} holds a character that is no text. Remove it.")
        columns[name] = array
    limits.check_table(len(arrays[0]), len(columns))
    return Grid(columns, np.arange(1, len(arrays[0]) + 1, dtype=np.int32), separator)


def collect(records: Iterable[Mapping[Any, str]], limits: Limits) -> dict[Any, pa.ChunkedArray]:
    """Gather records of text into Arrow columns, in batches and within the limits. An absent key is an empty cell."""
    chunks: dict[Any, list[pa.Array]] = {}
    batch: list[Mapping[Any, str]] = []
    rows = characters = 0

    def flush() -> None:
        """Append the batch's records to the columns, and empty the batch."""
        for key, arrays in chunks.items():
            arrays.append(pa.array([record.get(key) for record in batch], pa.large_string()))
        batch.clear()

    for record in records:
        if not record.keys() <= chunks.keys():
            limits.check_table(rows, len(chunks.keys() | record.keys()), spare_columns=True)
            earlier = pa.nulls(rows - len(batch), pa.large_string())
            chunks |= {key: [earlier] for key in record if key not in chunks}
        batch.append(record)
        rows, characters = rows + 1, characters + sum(map(len, record.values()))
        if len(batch) * (len(chunks) + 1) >= _BATCH_CELLS or characters > limits.max_upload_bytes:
            limits.check_bytes(characters, "The text of the cells")
            limits.check_table(rows, len(chunks), spare_columns=True)
            flush()
    flush()
    return {key: pa.chunked_array(arrays) for key, arrays in chunks.items()}
