"""From a delimited text file to a grid of named text cells, indexed by data row from 1."""

import csv
import io
import re
from collections import Counter
from itertools import islice

import pandas as pd
import pyarrow as pa
import pyarrow.csv

from ergocert.core.errors import InputError, TooLargeError, quote
from ergocert.core.limits import Limits
from ergocert.core.tables.columns import MISSING, NUMBER

# The comma comes last: in a file that has one of the others throughout, it is a decimal mark.
_SEPARATORS = "\t;|,"
_SAMPLE_ROWS = 50
_SURELY_DATA = re.compile(r"\d{1,4}([-/.])\d{1,2}\1\d{1,4}.*|-?\d*[.,]\d+")


def _decode(data: bytes) -> str:
    try:
        text = data.decode("utf-8-sig")
    except UnicodeDecodeError as error:
        line = data.count(b"\n", 0, error.start) + 1
        raise InputError(f"Line {line} is not UTF-8 text. Save the file as plain CSV, in UTF-8.") from None
    if "\0" in text:
        raise InputError("The file holds NUL bytes, so it is not UTF-8 text. Save it as plain CSV, in UTF-8.")
    return text.strip("\r\n").rstrip("\r\n\x1a")


def _first_rows(text: str, separator: str) -> list[list[str]]:
    reader = csv.reader(io.StringIO(text[: 2**22], newline=""), delimiter=separator)
    try:
        return list(islice(filter(None, reader), _SAMPLE_ROWS))
    except csv.Error as error:
        raise InputError(f"Line {reader.line_num} cannot be read: {error}. Is a quote left open?") from None


def _usual_width(rows: list[list[str]]) -> int:
    return Counter(map(len, rows[1:] or rows)).most_common(1)[0][0]


def _parse(text: str, separator: str, width: int, skip: int, limits: Limits) -> pd.DataFrame:
    ragged: list[pyarrow.csv.InvalidRow] = []

    def refuse(row: pyarrow.csv.InvalidRow) -> str:
        if not row.text.strip():
            return "skip"
        ragged.append(row)
        return "error"

    names, batches, rows = [str(index) for index in range(width)], [], 0
    try:
        for batch in pyarrow.csv.open_csv(
            pa.BufferReader((text + "\n").encode()),
            pyarrow.csv.ReadOptions(column_names=names, skip_rows=skip, use_threads=False, block_size=2**22),
            pyarrow.csv.ParseOptions(
                delimiter=separator,
                newlines_in_values=True,
                # In a file of one column, an empty line is a missing value.
                ignore_empty_lines=width > 1,
                invalid_row_handler=refuse,
            ),
            pyarrow.csv.ConvertOptions(column_types=dict.fromkeys(names, pa.string())),
        ):
            batches.append(batch)
            if (rows := rows + len(batch)) > limits.max_rows + 1:
                raise InputError(f"The file has more rows than the limit of {limits.max_rows:,}.")
    except pa.ArrowInvalid as error:
        if not ragged:
            raise InputError(f"The file cannot be read as CSV: {error}. Is a quote left open?") from None
        raise InputError(
            f"Line {ragged[0].number} has {ragged[0].actual_columns} fields where the others have {width}: "
            f"{quote(ragged[0].text)}. Remove titles and notes, and quote any value that holds {separator!r}."
        ) from None
    cells: pd.DataFrame = pa.Table.from_batches(batches).to_pandas()
    return pd.DataFrame({name: cells[name].str.strip() for name in names})


def _counts_rows(column: "pd.Series[str]") -> bool:
    """Whether a column is only row names, as R and pandas write them."""
    return bool(column.str.fullmatch(r"[0-9]{1,15}").all()) and column.is_unique


def _is_header(row: list[str]) -> bool:
    if len(row) > 1 and row == [str(index) for index in range(len(row))]:
        return True
    if any(_SURELY_DATA.fullmatch(cell) for cell in row):
        return False
    return not all(re.fullmatch(NUMBER, cell) or cell.lower() in MISSING for cell in row)


def _name_columns(cells: pd.DataFrame, header: list[str]) -> pd.DataFrame:
    kept = {}
    for index, given in enumerate(header):
        column = cells.iloc[:, index]
        if not given and ((column == "").all() or (index == 0 and any(header) and _counts_rows(column))):
            continue
        name = given or f"column_{index + 1}"
        if name in kept:
            raise InputError(f"Two columns are named {quote(name)}. Give each its own name in the first line.")
        kept[name] = column
    return pd.DataFrame(kept)


def read_cells(data: bytes, limits: Limits) -> pd.DataFrame:
    if len(data) > limits.max_upload_bytes:
        raise TooLargeError(f"The file is larger than the limit of {limits.max_upload_bytes:,} bytes.")
    text = _decode(data)
    if not text.strip():
        raise InputError("The file is empty. Send a CSV file with one row for each time step.")
    samples = {separator: _first_rows(text, separator) for separator in _SEPARATORS}
    separator = next((mark for mark, rows in samples.items() if _usual_width(rows) > 1), ",")
    header, width = [cell.strip() for cell in samples[separator][0]], _usual_width(samples[separator])
    if width > limits.max_columns:
        raise InputError(f"The file has {width:,} columns, and the limit is {limits.max_columns:,}.")

    if len(header) == width:
        cells = _parse(text, separator, width, 0, limits)
        cells, header = (cells.iloc[1:], header) if _is_header(header) else (cells, [""] * width)
    else:
        cells = _parse(text, separator, width, 1, limits)
        if len(header) == width - 1 and (cells.iloc[:, -1] == "").all():
            header = [*header, ""]
        elif len(header) == width - 1 and len(header) > 1 and _counts_rows(cells.iloc[:, 0]):
            header = ["", *header]
        else:
            raise InputError(
                f"Line 1 has {len(header)} field(s) where the rows have {width}: {quote(separator.join(header))}. "
                "The first line must name every column. Remove any title above it, "
                f"and quote any value that holds {separator!r}."
            )
    cells = _name_columns(cells, header)
    if cells.empty:
        raise InputError("The file has no rows of data.")
    return cells.set_axis(pd.RangeIndex(1, len(cells) + 1))
