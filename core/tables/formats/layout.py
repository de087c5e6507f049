"""This module finds where a table lies on a page: under titles, names and units, and above notes and totals."""

import re
from collections.abc import Sequence
from itertools import accumulate, takewhile
from typing import Literal, NamedTuple

import numpy as np

from ergocert.core.errors import InputError, quote
from ergocert.core.tables.grid import Grid, as_text
from ergocert.core.tables.options import ReadOptions
from ergocert.core.tables.text import MISSING_NUMBER, missing_spellings
from ergocert.core.tables.time.dates import DATE_LIKE
from ergocert.core.wording import counted_are

Row = list[str]
Kind = Literal["empty", "whole", "data", "text"]  # whole numbers may be names, which dates and fractions are not

SAMPLE_ROWS = 500
MOST_NOTES = 20

_WHOLE = re.compile(r"[-+−]?\d+")
_DATA = re.compile(
    rf"{DATE_LIKE}[^;|\t]*|\d\d?:\d\d[\d:.]*|[-+−($€£]*[.,]?\d[\d.,'’ \u00a0\u202f]*(e[-+]?\d+)?[-)%€]?", re.IGNORECASE
)
_UNIT = re.compile(
    r"[(\[].*[)\]]|.*[°%µ²³].*|\w{1,3}/\w{1,3}|[kcm]?[mglswv]|[kmg]wh?|h?pa|pp[mb]|deg ?[cf]?|units?|eur|usd|utc|-"
    r"|[dmy]{2,4}[-/.].*",
    re.IGNORECASE,
)
_DATED = re.compile(rf"{DATE_LIKE}.*|(1[6-9]|20)\d\d")
_PERIOD = re.compile(r"(1[6-9]|20)\d\d([0-5]\d([0-3]\d)?)?")  # a year, and perhaps its week, month or day
_MOST_NAME_ROWS, _LEAST_ACROSS, _MOST_LEADING = 4, 6, 3
_TOTAL = re.compile(r"((grand )?totals?|sum|summe|gesamt|average|mean):?", re.IGNORECASE)


class SheetLayout(NamedTuple):
    """A layout gives a page's column names, and the row at which its data start."""

    header: Row  # empty if there is none
    start: int  # the place of the first data row


def _carried_on(row: Row) -> Row:
    """Fill each empty cell with the nearest text to its left, as a merged cell is meant."""
    return list(accumulate(row, lambda old, new: new or old, initial=""))[1:]


def kind_of(cell: str, missing: frozenset[str] = frozenset({""})) -> Kind:
    """Class a cell as a `whole` number, other `data` such as a date or a fraction, `empty` or `text`."""
    if _WHOLE.fullmatch(cell):
        return "whole"
    return "data" if _DATA.fullmatch(cell[:100]) else "empty" if cell.lower() in missing else "text"


def _show(row: Row) -> str:
    """Quote a row's filled cells, for a message."""
    return quote(", ".join(filter(None, row)))


class _Page:
    """A page is a file's first rows, searched for the header. Their later half shows what a row of data looks like."""

    def __init__(self, rows: Sequence[Row], missing: frozenset[str]) -> None:
        self.rows, self.missing = rows, missing
        self.filled = [place for place, row in enumerate(rows) if any(row)]
        later = self.filled[len(self.filled) // 2 :][:25]
        body = [rows[place] for place in later]
        self.used = {column for row in body for column, cell in enumerate(row) if cell}
        self.numeric = set()
        for column in self.used:
            kinds = [kind_of(row[column], missing) for row in body if column < len(row)]
            if kinds.count("whole") + kinds.count("data") > kinds.count("text"):
                self.numeric.add(column)
        self.labels = {cell for place in later if self.is_data(place) for cell in rows[place]}

    def _kinds(self, place: int) -> list[Kind]:
        """Return the kinds of this row's cells, in the columns that usually hold numbers or dates."""
        return [kind_of(cell, self.missing) for column, cell in enumerate(self.rows[place]) if column in self.numeric]

    def is_data(self, place: int) -> bool:
        """Say whether this row has numbers or dates in the columns where the data have them."""
        kinds = self._kinds(place)
        return kinds.count("data") > kinds.count("text") or ("whole" in kinds and "text" not in kinds)

    def _new_words(self, place: int) -> int:
        """Count this row's distinct text cells that are not among the labels of the sampled data."""
        return sum(kind_of(cell, self.missing) == "text" for cell in set(self.rows[place]) - self.labels)

    def could_be_names(self, place: int) -> bool:
        """Say whether this row could be the header. A title cannot, since it fills only its first cell."""
        row, others = self.rows[place], sorted(self.used)[1:]
        named = sum(map(bool, row[min(self.used) + 1 :]))
        is_new = self._new_words(place) > 0 or (place == self.filled[0] and not row[0])
        return not self.is_data(place) and 2 * named >= len(others) and is_new

    def starts_data(self, place: int) -> bool:
        """Say whether the data could start at this row: it looks like data, or has no text that the data lack."""
        return self.is_data(place) or not self._new_words(place)

    def is_units(self, place: int) -> bool:
        """Say whether this row gives the columns' units, such as kWh or (°C)."""
        cells = [cell for cell in self.rows[place] if cell]
        has_numbers = not {"whole", "data"}.isdisjoint(self._kinds(place))
        return not has_numbers and 2 * sum(bool(_UNIT.fullmatch(cell[:100])) for cell in cells) >= len(cells)

    def merit(self, place: int) -> tuple[int, bool, int, int]:
        """Rank a row as the header: by distinct cells, by not being units, by new words, then by being lower."""
        distinct = min(len(set(self.rows[place]) - {""}), len(self.used))
        return distinct, not self.is_units(place), min(distinct, self._new_words(place)), place

    def first_dated(self) -> int | None:
        """Return the first row that starts with a date, or None if the first column does not hold dates."""
        dated = [place for place in self.filled if _DATED.fullmatch(self.rows[place][0][:100])]
        later = self.filled[len(self.filled) // 2 :]
        return dated[0] if 2 * len(set(dated) & set(later)) > len(later) else None

    def further_names(self, start: int) -> list[int]:
        """List the rows from `start` on that still belong to the header."""
        if (first := self.first_dated()) is not None:
            above = [place for place in self.filled if start <= place < first]
            is_header = all(kind_of(self.rows[place][0]) in ("text", "empty") for place in above)
            return above if is_header and above and not self.is_data(above[0]) else []
        rows = takewhile(
            lambda place: set(self._kinds(place)) == {"text"}, (one for one in self.filled if one >= start)
        )
        return list(rows) if len(self.numeric) > 1 else []

    def names(self, header: int, below: list[int]) -> tuple[Row, list[int]]:
        """Return the columns' names, and the rows that they were taken from.

        They are the header's own, unless those repeat or are lacking. Then the rows of names are joined.
        """
        row, width = self.rows[header], max(self.used) + 1
        # pandas puts the name of the index on a row of its own.
        first = next((self.rows[place][0] for place in below if not any(self.rows[place][1:])), row[0])
        named = list(filter(None, row))
        if len(set(named)) == len(named) and not (below and "" in row[1:width]):
            return [first if len(below) < _MOST_NAME_ROWS else row[0], *row[1:]], [header]
        above = takewhile(lambda place: any(self.rows[place][1:]), range(header - 1, -1, -1))
        used = sorted(place for place in (*above, header, *below) if any(self.rows[place][1:]))[-_MOST_NAME_ROWS:]
        # A merged cell has its name in its first column.
        levels = [_carried_on(self.rows[place] + [""] * width) for place in used[:-1]]
        joined = [
            " ".join(filter(None, parts)) for parts in zip(*levels, self.rows[used[-1]] + [""] * width, strict=False)
        ]
        return [first or joined[0], *joined[1:width]], used

    def _has_date(self, column: int) -> bool:
        """Say whether the last sampled row has a date in this column."""
        return any(re.match(DATE_LIKE, cell[:100]) for cell in self.rows[self.filled[-1]][column : column + 1])

    def times_as_names(self, is_wide: bool) -> int | None:
        """Find a header whose names are mostly times, which would pass for data, or return None if there is none.

        They are distinct dates over columns that hold none, or evenly spaced periods. With `is_wide`, a count will do.
        """
        for place in self.filled[:-1][:MOST_NOTES]:
            row = self.rows[place]
            dates = [cell for at, cell in enumerate(row) if re.match(DATE_LIKE, cell[:100]) and not self._has_date(at)]
            counts = [int(cell) for cell in row if cell.isdecimal() and len(cell) < 9]
            moves = np.diff(counts) if self.first_dated() is None else np.zeros(0)
            is_steady = len(moves) and moves.all() and np.mean(moves == np.median(moves)) > 0.7
            are_periods = len(counts) >= _LEAST_ACROSS and all(_PERIOD.fullmatch(str(count)) for count in counts)
            is_counted = is_wide and set(moves) == {1} and place == self.filled[0] and row[0] not in self.labels
            times = counts if is_steady and (are_periods or is_counted) else set(dates)
            if len(times) >= max(2 - is_wide, len(self.used) / 2 - is_wide * _MOST_LEADING) and all(row[1:][:1]):
                return place
            if self.could_be_names(place):
                return None
        return None

    def find_header(self) -> int | None:
        """Find the row that names the columns, or return None if there is none."""
        first = self.rows[self.filled[0]]
        counted = first[not first[0] :]
        if len(first) > 1 and counted == [str(number) for number in range(len(counted))]:
            return self.filled[0]  # pandas numbers columns that have no names
        if not self.numeric:
            place = next(filter(self.could_be_names, self.filled), self.filled[0])
            later = self.rows[place + 1 :]
            recurs = [any(row[at : at + 1] == [cell] for row in later) for at, cell in enumerate(self.rows[place])]
            return None if all(recurs) else place
        above = []
        for place, following in zip(self.filled, [*self.filled[1:], self.filled[-1]], strict=True):
            if self.is_data(place) and self.is_data(following):
                break
            above.append(place)
        return max(filter(self.could_be_names, above), key=self.merit, default=None)


def find_layout(rows: Sequence[Row], options: ReadOptions, warnings: list[str]) -> SheetLayout:
    """Find the columns' names and the first row of data among a file's first rows, and warn of rows that are skipped.

    Raises:
        InputError: The file or its stated `header_row` is empty.
    """
    page = _Page(rows, missing_spellings(options.missing) | MISSING_NUMBER)
    if not page.filled:
        raise InputError("The file is empty. Send a table with one row for each time step.")
    if options.header_row == 0:
        return SheetLayout([], page.filled[0])
    if options.header_row and options.header_row - 1 not in page.filled:
        raise InputError(f"`header_row` is {options.header_row}, but that row is empty.", fields=["header_row"])
    header = options.header_row - 1 if options.header_row else page.times_as_names(bool(options.wide))
    header = page.find_header() if header is None else header
    names: Row = []
    top = header
    if header is None:
        start = next(filter(page.starts_data, page.filled), page.filled[0])
        warnings.append(
            f"No row names the columns, so they are column_1 and so on, and the data start with {_show(rows[start])}. "
            "If that is wrong, set `header_row`."
        )
    else:
        start = header + 1
        if page.numeric and start in page.filled[:-1] and page.is_units(start) and rows[start] != ["-"]:
            warnings.append(f"The row under the names is skipped as units: {_show(rows[start])}.")
            start += 1
        below = page.further_names(start) if page.numeric else []
        if len(below) >= _MOST_NAME_ROWS // 2 and not options.header_row:
            # Under a list of facts about the series, its title comes first.
            block = takewhile(page.filled.__contains__, range(header, -1, -1))
            header = min(place for place in block if page.merit(place)[:3] == page.merit(header)[:3])
            below = [place for place in page.filled if header < place <= below[-1]]
        names, used = page.names(header, below)
        start, top = max([start - 1, *below]) + 1, used[0]
        if len(used) > 1:
            warnings.append(f"The names are joined from {len(used)} rows, as in {quote(names[-1])}.")
        elif below:
            warnings.append(f"{counted_are(len(below), 'row')} skipped under the names, from {_show(rows[below[0]])}.")
    titles = [place for place in page.filled if place < (start if top is None else top)]
    if titles and not options.header_row:
        warnings.append(
            f"{counted_are(len(titles), 'row')} skipped above the table, from {_show(rows[titles[0]])}. "
            "If that is wrong, set `header_row`."
        )
    return SheetLayout(names, start)


def is_note(row: Row) -> bool:
    """Say whether a row is a note, which has words in its first cell and nothing else."""
    return not any(row[1:]) and kind_of(row[0]) == "text" and not row[0][0].isdigit()


def drop_footer(grid: Grid, warnings: list[str]) -> Grid:
    """Leave out the empty rows, notes and totals at the end."""
    kept = np.logical_or.accumulate(grid.filled()[::-1])[::-1]
    end = int(kept.sum())
    tail = [as_text(array[max(0, end - MOST_NOTES) : end]).tolist() for array in grid.columns.values()]
    rows = [list(row) for row in zip(*tail, strict=True)] if len(tail) > 1 else []
    while len(rows) > 1:
        row = rows.pop()
        place = next((place for place, cell in enumerate(row) if cell), 0)
        is_total = _TOTAL.fullmatch(row[place]) and all(other[place] != row[place] for other in rows)
        if is_total or is_note(row):
            warnings.append(f"A row below the table is skipped: {_show(row)}.")
        elif any(row):
            break
        kept[end := end - 1] = False
    return grid.keep(kept)
