"""One sheet of a workbook. xlsx is read row by row, so that a far-off cell never costs a huge grid."""

import io
import re
import zipfile
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import ExitStack
from datetime import timedelta
from functools import partial, reduce
from itertools import chain, islice
from typing import Any, NamedTuple, cast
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

ZIP, OLE = b"PK\x03\x04", b"\xd0\xcf\x11\xe0"

_STRICT_NAMES = {
    b"http://purl.oclc.org/ooxml/spreadsheetml/main": b"http://schemas.openxmlformats.org/spreadsheetml/2006/main",
    b"http://purl.oclc.org/ooxml/officeDocument/": b"http://schemas.openxmlformats.org/officeDocument/2006/",
}
# A formula whose result is text may well have saved an empty one.
_UNSAVED = re.compile(rb'<c r="(\w+)"(?![^>]*t="str")[^>]*><f(?:[^>]*/>|[^>]*>[^<]*</f>)(?:<v ?/>|<v></v>)?</c>')
_ODS_TAGS = re.compile(rb"<table:(table|table-row|table-cell|covered-table-cell)(\s[^>]*)?>")
_ODS_REPEATS = re.compile(rb'number-(?:rows|columns)-repeated="(\d{1,18})')
_MOST_ODS_CELLS = 2**24


class _Sheet(NamedTuple):
    title: str
    is_shown: bool
    values: Callable[[], Iterable[Sequence[object]]]
    unsaved_formulas: Callable[[], list[bytes]] = list  # their cells' names


def _check_archive(archive: zipfile.ZipFile, data: bytes, limits: Limits) -> None:
    """zipfile never gives more of a part than its stated size."""
    parts = archive.infolist()
    if {"xl/workbook.xml", "content.xml"}.isdisjoint(archive.namelist()):
        raise InputError(
            "This zip file is no xlsx workbook, and no ods. Unpack it and send the table, or save it as xlsx."
        )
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


def _transitional(archive: zipfile.ZipFile, data: bytes) -> bytes:
    """Strict OOXML differs from the usual kind in its namespaces."""
    if next(iter(_STRICT_NAMES)) not in archive.read("xl/workbook.xml"):
        return data
    with zipfile.ZipFile(file := io.BytesIO(), "w") as copy:
        for name in archive.namelist():
            copy.writestr(
                name, reduce(lambda part, pair: part.replace(*pair), _STRICT_NAMES.items(), archive.read(name))
            )
    return file.getvalue()


def _xlsx_sheets(archive: zipfile.ZipFile, data: bytes, stack: ExitStack) -> Iterator[_Sheet]:
    import openpyxl  # slow to load, and seldom needed

    book = openpyxl.load_workbook(
        io.BytesIO(_transitional(archive, data)), read_only=True, data_only=True, keep_links=False
    )
    stack.callback(book.close)

    def unsaved(page: Any) -> list[bytes]:
        return _UNSAVED.findall(archive.read(page._worksheet_path))

    for page in cast(list[Any], book.worksheets):
        page.reset_dimensions()  # the size that a sheet states is often wrong
        values = partial(page.iter_rows, values_only=True)
        yield _Sheet(page.title, page.sheet_state == "visible", values, partial(unsaved, page))


def _check_ods(content: bytes) -> None:
    """A few bytes may repeat a cell a billion times, and calamine lays out every sheet whole."""
    cells = rows = width = column = tallest = 0
    for tag in _ODS_TAGS.finditer(content):
        times = int(found[1]) if (found := _ODS_REPEATS.search(tag[2] or b"")) else 1
        if tag[1] == b"table":
            cells, rows, width, tallest = cells + tallest * width, 0, 0, 0
        elif tag[1] == b"table-row":
            rows, column = rows + times, 0
        else:
            column += times
            if not tag[0].endswith(b"/>") or b"value" in tag[0] or b"formula" in tag[0]:
                width, tallest = max(width, column), rows
    if cells + tallest * width > _MOST_ODS_CELLS:
        raise TooLargeError(f"This ods file spans more than the limit of {_MOST_ODS_CELLS:,} cells. Send it as CSV.")


def _calamine_sheets(data: bytes) -> Iterator[_Sheet]:
    from python_calamine import CalamineWorkbook, SheetVisibleEnum

    book = CalamineWorkbook.from_filelike(io.BytesIO(data))

    def values(name: str) -> Iterator[list[object]]:
        # These formats hold every number as a fraction.
        for row in book.get_sheet_by_name(name).to_python(skip_empty_area=False):
            yield [
                int(cell) if isinstance(cell, float) and cell.is_integer() and abs(cell) < 1e15 else cell
                for cell in row
            ]

    for page in book.sheets_metadata:
        yield _Sheet(page.name, page.visible == SheetVisibleEnum.Visible, partial(values, page.name))


def _sheets(data: bytes, limits: Limits, stack: ExitStack) -> Iterator[_Sheet]:
    if data.startswith(OLE):
        return _calamine_sheets(data)
    archive = stack.enter_context(zipfile.ZipFile(io.BytesIO(data)))
    _check_archive(archive, data, limits)
    if "xl/workbook.xml" in archive.namelist():
        return _xlsx_sheets(archive, data, stack)
    _check_ods(archive.read("content.xml"))
    return _calamine_sheets(data)


def _rows(sheet: _Sheet, limits: Limits) -> Iterator[Row]:
    cells = characters = 0
    for values in sheet.values():
        row = [_text(value) for value in values] if values.count(None) < len(values) else []
        while row and not row[-1]:
            row.pop()
        # One long text may be shared by any number of cells.
        cells, characters = cells + len(values), characters + sum(map(len, row))
        limits.check_bytes(max(cells, characters), "Written out, the sheet")
        limits.check_table(0, len(row), spare_columns=True)
        yield row


def _pick_sheet(sheets: dict[str, _Sheet], name: str | None, limits: Limits, warnings: list[str]) -> _Sheet:
    if name is not None:
        if (found := match_name(name, sheets)) not in sheets:
            raise InputError(
                f"`sheet` names {quote(name)}, but there is no such sheet. {suggest(name, sheets)}", fields=["sheet"]
            )
        return sheets[found]
    shown = [page for page in sheets.values() if page.is_shown]
    filled: list[_Sheet] = []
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
    with ExitStack() as stack:
        sheet = _pick_sheet(
            {page.title: page for page in _sheets(data, limits, stack)}, options.sheet, limits, warnings
        )
        if unsaved := sheet.unsaved_formulas():
            warnings.append(
                f"{len(unsaved):,} formula(s), from {unsaved[0].decode()} on, have no saved value, and are read as "
                "missing. Open the workbook in a spreadsheet, and save it."
            )
        rows = _rows(sheet, limits)
        first = list(islice(rows, SAMPLE_ROWS))
        header, start = find_layout(first, options, warnings)
        columns = collect((dict(enumerate(row)) for row in chain(first[start:], rows)), limits)
    arrays = list(columns.values())
    arrays += [pa.chunked_array([pa.nulls(len(arrays[0]))])] * (len(header) - len(arrays)) if arrays else []
    return header + [""] * (len(arrays) - len(header)), arrays


def read_workbook(data: bytes, options: ReadOptions, limits: Limits, warnings: list[str]) -> Grid:
    try:
        with catch_warnings(action="ignore"):  # about styles and extensions, which hold no data
            header, arrays = _read(data, options, limits, warnings)
    except (InputError, MemoryError):
        raise
    except BaseException as error:  # the libraries let through whatever a damaged part makes their parsers raise
        if not isinstance(error, Exception) and type(error).__name__ != "PanicException":
            raise
        locked = ", encrypted" if data.startswith(OLE) else ""
        raise InputError(f"This workbook is damaged{locked} or cut short: {quote(error)}. Save it again.") from None
    return drop_footer(make_grid(header, arrays, None, options, limits, warnings), warnings)
