"""This module reads one sheet of an xlsx, xls or ods workbook with calamine, once its size is known to be safe."""

import io
import re
import zipfile
from collections.abc import Iterator
from datetime import date, timedelta
from functools import reduce
from itertools import chain, islice
from pathlib import PurePosixPath
from xml.etree import ElementTree

import pyarrow as pa
from python_calamine import CalamineSheet, CalamineWorkbook, SheetTypeEnum, SheetVisibleEnum

from ergocert.core.errors import InputError, TooLargeError, quote, suggest
from ergocert.core.limits import Limits
from ergocert.core.tables.formats.layout import SAMPLE_ROWS, Row, drop_footer, find_layout, kind_of
from ergocert.core.tables.grid import Grid, collect, make_grid
from ergocert.core.tables.options import ReadOptions
from ergocert.core.tables.text import match_name
from ergocert.core.wording import counted_are

# Sheets pack about tenfold. Parsed XML takes many times its size, so far tighter packing is refused.
_MOST_PACKING = 100
_SMALL_PART = 2**22

ZIP, OLE = b"PK\x03\x04", b"\xd0\xcf\x11\xe0"

# A formula whose result is text may well have saved an empty one.
_UNSAVED = re.compile(rb'<c r="(\w+)"(?![^>]*t="str")[^>]*><f(?:[^>]*/>|[^>]*>[^<]*</f>)(?:<v ?/>|<v></v>)?</c>')
_ODS_TAGS = re.compile(rb"<table:(table|table-row|table-cell|covered-table-cell)(\s[^>]*)?>")
_ODS_REPEATS = re.compile(rb'number-(?:rows|columns)-repeated="(\d{1,18})')
_XLSX_CELLS = re.compile(
    rb'<(?:\w+:)?c\s(?=[^<>]*?\br="([A-Z]{1,3})(\d{1,10})")([^<>]*[^/])>(?:<(?:\w+:)?v>(\d{1,10})<)?'
)
_XLSX_TEXTS = re.compile(rb"<(?:\w+:)?si\b")
# calamine lays out every cell from a sheet's first value to its last, at 32 bytes each, and copies a shared text into
# each cell that has it. An xlsx file of 5 kB with a value in Z1000000 takes 830 MB, so a sheet is sized up first.
_MOST_CELLS = 2**24


def _check_archive(archive: zipfile.ZipFile, data: bytes, limits: Limits) -> None:
    """Refuse a zip file that is no workbook, is oddly packed, or would unpack to too much.

    The stated sizes can be relied on, since zipfile never gives more of a part than that.
    """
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


def _check_span(cells: int) -> None:
    """Refuse a workbook that spans more cells than can safely be laid out in memory."""
    if cells > _MOST_CELLS:
        raise TooLargeError(
            f"This workbook spans more than the limit of {_MOST_CELLS:,} cells. Delete any stray cell far from the "
            "table, or send it as CSV."
        )


def _xlsx_sheet(archive: zipfile.ZipFile, title: str) -> bytes:
    """Find the XML of the sheet with this title."""
    sheets = ElementTree.fromstring(archive.read("xl/workbook.xml")).iterfind(".//{*}sheet")
    ids = {value for one in sheets if one.get("name") == title for key, value in one.items() if key.endswith("}id")}
    links = ElementTree.fromstring(archive.read("xl/_rels/workbook.xml.rels"))
    (target,) = (link.attrib["Target"] for link in links if link.get("Id") in ids)
    return archive.read(str(PurePosixPath("/xl", target))[1:])


def _check_xlsx(archive: zipfile.ZipFile, title: str, limits: Limits) -> None:
    """Refuse a sheet that is too large once it is laid out, with its shared texts written in their cells."""
    texts = b"".join(archive.read(name) for name in archive.namelist() if name.lower() == "xl/sharedstrings.xml")
    text_sizes = [len(text) for text in _XLSX_TEXTS.split(texts)[1:]]
    columns, rows, size = set(), 0, 0
    for letters, row, attributes, value in map(re.Match.groups, _XLSX_CELLS.finditer(_xlsx_sheet(archive, title))):
        columns.add(letters)
        rows = max(rows, int(row))
        size += text_sizes[int(value)] if value and b't="s"' in attributes else 0
    width = max((reduce(lambda number, letter: 26 * number + letter - ord("@"), one, 0) for one in columns), default=0)
    limits.check_table(0, width, spare_columns=True)
    limits.check_bytes(size, "Written out, the sheet")
    _check_span(rows * width)


def _check_ods(content: bytes) -> None:
    """Refuse a file whose sheets are too large together. A few bytes may repeat a cell a billion times."""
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
    _check_span(cells + tallest * width)


def _text(value: object, is_xlsx: bool) -> str:
    """Write a workbook cell's value as text, with a whole number's decimal point left off."""
    if is_xlsx and type(value) is date:
        return f"{value} 00:00:00"  # xlsx cannot tell a day from its midnight, and stored models have such labels
    if isinstance(value, bool):
        return str(value).upper()
    if isinstance(value, timedelta):
        minutes, seconds = divmod(round(value.total_seconds()), 60)
        return f"{minutes // 60}:{minutes % 60:02}:{seconds:02}"
    # A workbook holds every number as a fraction.
    return str(int(value) if isinstance(value, float) and value.is_integer() and abs(value) < 1e19 else value).strip()


class _Workbook:
    """This gives a workbook's sheets as rows of text, within the limits."""

    def __init__(self, data: bytes, limits: Limits) -> None:
        self._limits, self._xlsx = limits, None
        if data.startswith(ZIP):
            _check_archive(archive := zipfile.ZipFile(io.BytesIO(data)), data, limits)
            if "xl/workbook.xml" in archive.namelist():
                self._xlsx = archive
            else:
                _check_ods(archive.read("content.xml"))
        self._book = CalamineWorkbook.from_filelike(io.BytesIO(data))
        self._loaded: dict[str, CalamineSheet] = {}
        sheets = [sheet for sheet in self._book.sheets_metadata if sheet.typ == SheetTypeEnum.WorkSheet]
        self.titles = [sheet.name for sheet in sheets]
        self.shown_titles = [sheet.name for sheet in sheets if sheet.visible == SheetVisibleEnum.Visible]

    def rows(self, title: str, most: int | None = None) -> Iterator[Row]:
        """Give a sheet's rows from its first, each without the empty cells at its end."""
        if title not in self._loaded:
            if self._xlsx:
                _check_xlsx(self._xlsx, title, self._limits)
            self._loaded = {title: self._book.get_sheet_by_name(title)}
        characters = 0
        for values in self._loaded[title].to_python(skip_empty_area=False, nrows=most):
            row = [_text(value, self._xlsx is not None) for value in values]
            while row and not row[-1]:
                row.pop()
            self._limits.check_bytes(characters := characters + sum(map(len, row)), "Written out, the sheet")
            self._limits.check_table(0, len(row), spare_columns=True)
            yield row

    def unsaved_formulas(self, title: str) -> list[bytes]:
        """Name the cells of an xlsx sheet that have a formula and no value."""
        return _UNSAVED.findall(_xlsx_sheet(self._xlsx, title)) if self._xlsx else []


def _pick_sheet(book: _Workbook, name: str | None, warnings: list[str]) -> str:
    """Give the title of the sheet that is named, or else of the first visible one that holds a table."""
    if name is not None:
        if (found := match_name(name, book.titles)) not in book.titles:
            raise InputError(
                f"`sheet` names {quote(name)}, but there is no such sheet. {suggest(name, book.titles)}",
                fields=["sheet"],
            )
        return found
    filled: list[str] = []
    for title in book.shown_titles:
        rows = [row for row in book.rows(title, SAMPLE_ROWS) if row]
        # A cover or a page of notes has few rows with a number or a date.
        if sum(any(kind_of(cell) in ("whole", "data") for cell in row) for row in rows) > max(2, len(rows) / 2):
            filled.insert(0, title)
            break
        filled += [title] if rows else []
    if not filled:
        raise InputError("The workbook is empty. Send a table with one row for each time step.")
    if others := [quote(title) for title in book.shown_titles if title != filled[0]]:
        warnings.append(f"Only the sheet {quote(filled[0])} is read. For {' or '.join(others[:5])}, set `sheet`.")
    return filled[0]


def _read(data: bytes, options: ReadOptions, limits: Limits, warnings: list[str]) -> tuple[Row, list[pa.ChunkedArray]]:
    """Pick a workbook's sheet, and return its header and its columns of text."""
    title = _pick_sheet(book := _Workbook(data, limits), options.sheet, warnings)
    if unsaved := book.unsaved_formulas(title):
        warnings.append(
            f"{counted_are(len(unsaved), 'formula')} read as missing, from {unsaved[0].decode()} on, for lack of a "
            "saved value. Open the workbook in a spreadsheet, and save it."
        )
    rows = book.rows(title)
    first = list(islice(rows, SAMPLE_ROWS))
    header, start = find_layout(first, options, warnings)
    arrays = list(collect((dict(enumerate(row)) for row in chain(first[start:], rows)), limits).values())
    arrays += [pa.chunked_array([pa.nulls(len(arrays[0]))])] * (len(header) - len(arrays)) if arrays else []
    return header + [""] * (len(arrays) - len(header)), arrays


def read_workbook(data: bytes, options: ReadOptions, limits: Limits, warnings: list[str]) -> Grid:
    """Read the cells of one sheet of a workbook, leaving out titles, notes and totals. A damaged file is refused."""
    try:
        header, arrays = _read(data, options, limits, warnings)
    except (InputError, MemoryError):
        raise
    except BaseException as error:  # a damaged part may make a parser raise anything, or calamine panic
        if not isinstance(error, Exception) and type(error).__name__ != "PanicException":
            raise
        locked = ", encrypted" if data.startswith(OLE) else ""
        raise InputError(f"This workbook is damaged{locked} or cut short: {quote(error)}. Save it again.") from None
    return drop_footer(make_grid(header, arrays, None, options, limits, warnings), warnings)
