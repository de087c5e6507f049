"""This module reads CSV, TSV and the like. The first rows show the separator and layout, and Arrow reads the rest."""

import csv
import re
from collections import Counter
from itertools import accumulate, islice

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv

from ergocert.core.errors import InputError, quote
from ergocert.core.limits import Limits
from ergocert.core.tables.formats.layout import MOST_NOTES, SAMPLE_ROWS, Row, drop_footer, find_layout, is_note, kind_of
from ergocert.core.tables.grid import Grid, make_grid
from ergocert.core.tables.options import Mark, ReadOptions
from ergocert.core.tables.text import fold
from ergocert.core.wording import counted

# On a tie the comma comes last: in a file that has one of the others throughout, it is a decimal mark.
_SEPARATORS = "\t;|,"
_ONE_COLUMN = "\x1f"
_BLOCK = _LARGE = 2**22
_SAMPLE_BYTES = 2**20
_SAMPLE_LINES = 8
_COLUMNS_IN_BLOCK = 2000  # each block makes an array for every column
_LINE = re.compile(rb"[^\r\n]*(?:\r\n?|\n)|[^\r\n]+")
_SEPARATOR_LINE = re.compile(rb'"?sep=([\t;|,])"?[\r\n]')
_LONE_NUMBER = re.compile(r"[-+]?([0-9]{1,3}([ .][0-9]{3})+|[0-9]+)(,[0-9]+)?|NA")
_OPEN_QUOTE = "Is a quote left open?"


def _first_lines(data: bytes) -> list[bytes]:
    """Return a sample of whole lines from the start of the file, and refuse a first line that is too long."""
    lines = [found[0] for found in islice(_LINE.finditer(data, 0, _SAMPLE_BYTES), SAMPLE_ROWS + 1)]
    if len(lines) < _SAMPLE_LINES:
        lines = [found[0] for found in islice(_LINE.finditer(data, 0, _BLOCK), _SAMPLE_LINES)]
    if len(data) > _BLOCK and len(lines) == 1:
        raise InputError(f"Line 1 is longer than the limit of {_BLOCK:,} bytes. Has it too many columns?")
    return lines[:-1] if sum(map(len, lines)) < len(data) else lines


def _split(lines: list[bytes], separator: str, padded: bool = True) -> tuple[list[Row], list[int]]:
    """Split lines into rows of trimmed cells. Also return the number of lines before each row, and after the last."""
    reader = csv.reader(map(bytes.decode, lines), delimiter=separator, skipinitialspace=padded)
    rows, places = [], [0]
    try:
        for row in reader:
            rows.append([cell.strip() for cell in row])
            places.append(reader.line_num)
    except csv.Error as error:
        raise InputError(f"Line {reader.line_num} cannot be read: {error}. {_OPEN_QUOTE}") from None
    return rows, places


def _body(rows: list[Row]) -> list[Row]:
    """Return the later half of the rows that are not empty, which should be data and not titles or names."""
    filled = [row for row in rows if any(row)]
    return filled[len(filled) // 2 :] or [[]]


def _usual_width(rows: list[Row]) -> int:
    """Return the commonest number of cells in a row."""
    return Counter(map(len, rows)).most_common(1)[0][0]


def _tabs_for_blanks(data: bytes) -> bytes:
    """Rewrite columns that are lined up with blanks as columns with one tab between them."""
    text = pa.scalar(data, pa.large_binary())
    text = pc.replace_substring_regex(text, r'[ \t]*((?:"[^"]*"|[^ \t\r\n"])+)[ \t]*', "\\1\t")
    return bytes(pc.replace_substring_regex(text, r"\t([\r\n]|$)", r"\1").as_py())


def _merit(lines: list[bytes], separator: str) -> tuple[int, int] | None:
    """Score a separator by the numbers and dates that it sets apart, and then by the rows that it makes equally wide.

    It returns None if the separator does not split the rows.
    """
    try:
        rows = _split(lines, separator)[0]
    except InputError:
        return None
    if (width := _usual_width(body := _body(rows))) < 2:
        return None
    values = sum(kind_of(cell) in ("whole", "data") for row in body[:20] for cell in row[:100])
    return values, sum(len(row) == width for row in rows)


def _is_one_column(texts: list[str], decimal: Mark | None) -> bool:
    """Say whether these lines are one column of numbers, such as 0,435 or 1 234, that must not be split.

    They are if they stand under one name, or have a comma that can only be a decimal mark.
    """
    if len(texts) < 2 or not all(_LONE_NUMBER.fullmatch(text) for text in texts[1:] if text):
        return False
    if _LONE_NUMBER.fullmatch(texts[0]):
        return decimal == "," or any(re.search(",0[0-9]", text) for text in texts)
    return bool(texts[1]) and not re.search(f"[{_SEPARATORS}]", texts[0]) and not (" " in texts[0] and " " in texts[-1])


def _find_separator(lines: list[bytes], decimal: Mark | None) -> str:
    """Guess the separator from the first lines. A space means runs of blanks, and `_ONE_COLUMN` means none."""
    texts = [line.decode().strip(" \r\n") for line in lines]
    if _is_one_column(texts, decimal):
        return _ONE_COLUMN
    merits = {mark: merit for mark in _SEPARATORS if (merit := _merit(lines, mark))}
    blanks = _merit(_first_lines(_tabs_for_blanks(b"".join(lines))), "\t") if set(merits) <= {","} else None
    commas = merits.get(",", (0, 0))
    if blanks and blanks[0] > commas[0] and blanks[1] > commas[1]:
        return " "
    return max(merits, key=merits.__getitem__, default="," if any('"' in text for text in texts) else _ONE_COLUMN)


def _has_row_names(rows: list[Row], lines: list[bytes], separator: str) -> bool:
    """Say whether the rows have one field more than the header because each starts with a row name.

    R writes no name over its row names. But an unquoted decimal comma also makes one field too many.
    """
    if not rows or all(kind_of(cell) in ("text", "empty") for cell in rows[0]):
        return False  # the short row was a title
    body = _body(rows)
    if len({row[0] for row in body}) < len(body) or not any(row[-1] for row in body):
        return False
    if all(line.startswith(b'"') for line in lines[:2]):
        return True
    splits_numbers = separator == "," and any(
        all(kind_of(row[at]) == kind_of(row[at + 1]) == "whole" for row in body if len(row) > at + 1)
        for at in range(1, len(body[0]) - 1)
    )
    return all(row[0].isdigit() for row in body) and not splits_numbers


def _notes_start(data: bytes, start: int, separator: str, warnings: list[str]) -> int:
    """Return the offset at which notes below the table begin, or the file's length if none. Each gets a warning."""
    end = len(data)
    for line in reversed(data[max(start, end - 2**14) :].splitlines(keepends=True)[1:][-MOST_NOTES:]):
        if text := line.decode().strip():
            if separator in text or '"' in text[1:-1] or not is_note([text]):
                break
            warnings.append(f"A row below the table is skipped: {quote(text)}.")
        end -= len(line)
    return end


def _plain_types(header: Row, rows: list[Row], options: ReadOptions) -> dict[int, pa.DataType]:
    """Give a type, by position, to each column that can be parsed straight to numbers, which saves much memory."""
    named = fold(
        " ".join(
            [options.time or "", options.series_by or "", "unique_id item_id", *options.series, *options.categories]
        )
    )
    types = {}
    for place, name in enumerate(header):
        cells = " ".join(row[place] for row in rows if place < len(row))
        if not name or fold(name) in named or (options.wide and not place) or options.missing or options.decimal == ",":
            continue
        if re.fullmatch(r"(?:(?:-?[1-9]\d{0,6}|0)? )*", cells + " "):
            types[place] = pa.int64()
        elif re.fullmatch(r"(?:(?:-?\d{1,7}\.\d+)? )*", cells + " ") and re.search(r"\.(\d{1,2}|\d{4,})\b", cells):
            types[place] = pa.float64()
    return types


def _parse(
    body: pa.Buffer, separator: str, width: int, lines_before: int, limits: Limits, types: dict[int, pa.DataType]
) -> list[pa.ChunkedArray]:
    """Parse the data rows into columns with Arrow, within the limits, and refuse a row of the wrong width.

    If a column does not fit its type in `types`, every column is read again as text.
    """
    ragged: list[pyarrow.csv.InvalidRow] = []
    rows = 0

    def refuse(row: pyarrow.csv.InvalidRow) -> str:
        """Tell Arrow to skip a row of the wrong width if it is blank, and otherwise to stop."""
        nonlocal rows
        if row.text.strip(f" \t{separator}") or (rows := rows + 1) > limits.max_rows:
            ragged.append(row)
        return "error" if ragged else "skip"

    names, batches = [str(index) for index in range(width)], []
    try:
        for batch in pyarrow.csv.open_csv(
            pa.BufferReader(body),
            pyarrow.csv.ReadOptions(
                column_names=names, use_threads=False, block_size=_BLOCK * (1 + width // _COLUMNS_IN_BLOCK)
            ),
            pyarrow.csv.ParseOptions(
                delimiter=separator,
                newlines_in_values=True,
                # In a file of one column, an empty line is a missing value.
                ignore_empty_lines=width > 1,
                invalid_row_handler=refuse,
            ),
            pyarrow.csv.ConvertOptions(
                column_types={name: types.get(place, pa.string()) for place, name in enumerate(names)}, null_values=[""]
            ),
        ):
            batches.append(batch)
            limits.check_table(rows := rows + len(batch), width, spare_columns=True)
    except pa.ArrowInvalid as error:
        limits.check_table(rows, 0)
        if types and not ragged:
            del batches
            return _parse(body, separator, width, lines_before, limits, {})
        if not ragged:
            cause = f"a row is longer than {_BLOCK:,} bytes" if "straddl" in str(error) else error
            raise InputError(f"The file cannot be read as CSV: {cause}. {_OPEN_QUOTE}") from None
        raise InputError(
            f"Line {lines_before + ragged[0].number} has {counted(ragged[0].actual_columns, 'field')} where the "
            f"others have {width}: {quote(ragged[0].text)}. Give every row all its fields, and quote any value that "
            f"holds {separator!r}."
        ) from None
    return list(pa.Table.from_batches(batches).columns) if batches else []


def _fit_header(header: Row, rows: list[Row], width: int, separator: str) -> Row:
    """Pad or cut the header to one name for each field, and refuse it if it does not match the rows."""
    if header and (any(header[width:]) or any(any(row[len(header) :]) for row in rows if len(row) == width)):
        raise InputError(
            f"The header has {counted(len(header), 'field')} where the rows have {width}: "
            f"{quote(separator.join(header))}. "
            f"Name every column, and quote any value that holds {separator!r}, such as a number with a comma. "
            "If the separator is another, set `separator`.",
            fields=["separator"],
        )
    return (header + [""] * width)[:width]


def _padded(data: bytes, separator: str, width: int) -> bytes:
    """Add empty fields to the lines that have fewer than `width`, as the rows of shorter series may."""
    lines = data.splitlines()
    widths = (len(_split([line], separator)[0][0]) if line else width for line in lines)
    return b"\n".join(line + separator.encode() * (width - own) for line, own in zip(lines, widths, strict=True))


def _least_rows(data: bytes, limit: int) -> int:
    """Return a quick lower bound on the rows of a file with no line break inside a cell, or 0 if within `limit`."""
    if (lines := data.count(b"\n")) <= limit:
        return 0
    return lines - 2 * data.count(b"\n\n") - data.count(b"\n\r") - SAMPLE_ROWS - MOST_NOTES


def read_delimited(data: bytes, options: ReadOptions, limits: Limits, warnings: list[str]) -> Grid:
    """Read the cells of a delimited text file from its UTF-8 bytes, leaving out titles, notes and totals."""
    # One last line break does no harm, and a large file is not copied to be rid of it.
    data = data if len(data) > _LARGE and re.search(rb"[^\r\n\x1a](\r?\n)?\Z", data[-3:]) else data.rstrip(b"\r\n\x1a")
    stated = _SEPARATOR_LINE.match(data)
    separator = options.separator or (
        stated[1].decode() if stated else _find_separator(_first_lines(data), options.decimal)
    )
    if separator == " " or b'"' not in data:
        limits.check_table(_least_rows(data, limits.max_rows), 0)
    if separator == " ":
        data, separator = _tabs_for_blanks(data), "\t"
    if _split(lines := _first_lines(data), separator)[0] != _split(lines, separator, padded=False)[0]:
        # Arrow sees a quote only at the very start of a field.
        lines = _first_lines(data := data.replace(f'{separator} "'.encode(), f'{separator}"'.encode()))
    rows, places = _split(lines, separator)
    if (
        options.wide
        and rows
        and len(rows[0]) == max(map(len, rows))
        and len({len(row) for row in rows[1:] if len(row) > 1}) > 2
    ):
        rows, places = _split(lines := _first_lines(data := _padded(data, separator, len(rows[0]))), separator)
    if stated:
        rows[0] = []
    width = _usual_width(_body(rows))
    limits.check_table(0, width, spare_columns=True)

    short = next((place for place, row in enumerate(rows) if width - 1 <= len(row) <= width and any(row)), 0)
    if rows and len(rows[short]) == width - 1 and _has_row_names(rows[short + 1 :], lines[places[short] :], separator):
        rows[short] = ["", *rows[short]]
    header, first = find_layout(rows, options, warnings)
    if not any(map(any, rows[first:])):
        raise InputError("The file has no rows of data.")
    width = _usual_width([row for row in rows[first:] if any(row)])
    is_two_unnamed = not header and (separator, width) == (",", 2) and not options.decimal
    if is_two_unnamed and all(_LONE_NUMBER.fullmatch(",".join(row)) for row in rows):
        raise InputError(
            "This could be one column of numbers with decimal commas, or two columns of whole numbers. Set `decimal` "
            "to a comma for one, or to a point for two.",
            fields=["decimal"],
        )
    header = _fit_header(header, rows[first:], width, separator)

    start = [0, *accumulate(map(len, lines))][places[first]]
    end = _notes_start(data, start, separator, warnings) if width > 1 else len(data)
    types = _plain_types(header, rows[first:], options) if len(data) > _LARGE and separator != ";" else {}
    arrays = _parse(pa.py_buffer(data)[start:end], separator, width, places[first], limits, types)
    if arrays and re.search("[\r\n]", last := str(arrays[-1][-1].as_py())) and not data[:end].rstrip().endswith(b'"'):
        raise InputError(f"Row {len(arrays[-1]):,} runs on to the end of the file: {quote(last)}. {_OPEN_QUOTE}")
    return drop_footer(make_grid(header, arrays, separator, options, limits, warnings), warnings)
