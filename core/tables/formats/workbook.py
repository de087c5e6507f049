"""One sheet of an xlsx workbook, read row by row, so that a far-off cell never costs a huge grid."""

import io
import zipfile
from collections.abc import Iterator
from datetime import timedelta
from itertools import chain, islice
from typing import Any
from warnings import catch_warnings

import pyarrow as pa

from ergocert.core.errors import InputError, TooLargeError, quote, suggest
from ergocert.core.limits import Limits
from ergocert.core.tables.formats.layout import SAMPLE_ROWS, Row, drop_footer, find_layout, kind_of
from ergocert.core.tables.grid import Grid, collect, make_grid
from ergocert.core.tables.options import ReadOptions
from ergocert.core.tables.text import match_name

# Sheets pack about tenfold. Parsed XML takes many times its size, so far tighter packing is refused.
_MOST_PACKING = 100
_SMALL_PART = 2**22


def _check_archive(data: bytes, limits: Limits) -> None:
    """zipfile never gives more of a part than its stated size."""
    with zipfile.ZipFile(io.BytesIO(data)) as archive:
        parts = archive.infolist()
    if not any(part.filename == "xl/workbook.xml" for part in parts):
        raise InputError("This zip file is no xlsx workbook. Unpack it and send the table, or save it as xlsx.")
    size = sum(part.file_size for part in parts)
    limits.check_bytes(size, "Unpacked, the workbook")
    if size > max(_SMALL_PART, _MOST_PACKING * len(data)):
        raise TooLargeError(f"Unpacked, the workbook grows more than the limit of {_MOST_PACKING} times.")
    if any(part.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED) for part in parts):
        raise InputError("This workbook is packed in a way that xlsx does not allow. Save it again.")


def _text(value: object) -> str:
    if isinstance(value, bool):
        return str(value).upper()
    if isinstance(value, timedelta):
        minutes, seconds = divmod(round(value.total_seconds()), 60)
        return f"{minutes // 60}:{minutes % 60:02}:{seconds:02}"
    return "" if value is None else str(value).strip()


def _rows(sheet: Any, limits: Limits) -> Iterator[Row]:
    sheet.reset_dimensions()  # the size that a sheet states is often wrong
    cells = characters = 0
    for values in sheet.iter_rows(values_only=True):
        row = [_text(value) for value in values] if values.count(None) < len(values) else []
        while row and not row[-1]:
            row.pop()
        # One long text may be shared by any number of cells.
        cells, characters = cells + len(values), characters + sum(map(len, row))
        limits.check_bytes(max(cells, characters), "Written out, the sheet")
        limits.check_table(0, len(row), spare_columns=True)
        yield row


def _pick_sheet(sheets: dict[str, Any], name: str | None, limits: Limits, warnings: list[str]) -> Any:
    if name is not None:
        if (found := match_name(name, sheets)) not in sheets:
            raise InputError(
                f"`sheet` names {quote(name)}, but there is no such sheet. {suggest(name, sheets)}", fields=["sheet"]
            )
        return sheets[found]
    shown = [page for page in sheets.values() if page.sheet_state == "visible"]
    filled: list[Any] = []
    for sheet in shown:
        rows = [row for row in islice(_rows(sheet, limits), SAMPLE_ROWS) if row]
        # A cover or a page of notes has few rows with a number or a date.
        if sum(any(kind_of(cell) in ("whole", "data") for cell in row) for row in rows) > max(2, len(rows) / 2):
            filled.insert(0, sheet)
            break
        filled += [sheet] if rows else []
    if not filled:
        raise InputError("The workbook is empty. Send a table with one row for each time step.")
    if others := [quote(page.title) for page in shown if page is not filled[0]]:
        warnings.append(f"Only the sheet {quote(filled[0].title)} is read. For {' or '.join(others[:5])}, set `sheet`.")
    return filled[0]


def _read(data: bytes, options: ReadOptions, limits: Limits, warnings: list[str]) -> tuple[Row, list[pa.ChunkedArray]]:
    import openpyxl  # slow to load, and seldom needed

    _check_archive(data, limits)
    book = openpyxl.load_workbook(io.BytesIO(data), read_only=True, data_only=True, keep_links=False)
    try:
        sheets = {page.title: page for page in book.worksheets}
        rows = _rows(_pick_sheet(sheets, options.sheet, limits, warnings), limits)
        first = list(islice(rows, SAMPLE_ROWS))
        header, start = find_layout(first, options, warnings)
        columns = collect((dict(enumerate(row)) for row in chain(first[start:], rows)), limits)
    finally:
        book.close()
    arrays = list(columns.values())
    arrays += [pa.chunked_array([pa.nulls(len(arrays[0]))])] * (len(header) - len(arrays)) if arrays else []
    return header + [""] * (len(arrays) - len(header)), arrays


def read_workbook(data: bytes, options: ReadOptions, limits: Limits, warnings: list[str]) -> Grid:
    try:
        with catch_warnings(action="ignore"):  # about styles and extensions, which hold no data
            header, arrays = _read(data, options, limits, warnings)
    except (InputError, MemoryError):
        raise
    except Exception as error:  # openpyxl lets through whatever a damaged part makes its parsers raise
        raise InputError(f"This workbook is damaged or cut short: {quote(error)}. Save it again.") from None
    return drop_footer(make_grid(header, arrays, None, limits, warnings), warnings)
