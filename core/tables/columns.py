"""This module reads a column of text as numbers or as labels."""

import re
import unicodedata
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

import numpy as np
import pyarrow as pa

from ergocert.core.arrays import Flags, Floats
from ergocert.core.documents import Document, optional
from ergocert.core.errors import InputError, listing, quote
from ergocert.core.limits import LARGEST_NUMBER
from ergocert.core.tables import numbers
from ergocert.core.tables.numbers import Marks
from ergocert.core.tables.options import Mark
from ergocert.core.tables.text import MISSING_NUMBER, Cells, distinct_cells, first_of, fold, missing_spellings, words
from ergocert.core.tables.time.dates import DATE_LIKE

Wanted = Literal["number", "category"] | None

_TRUTH = {"false": 0, "true": 1, "no": 0, "yes": 1, "f": 0, "t": 1, "n": 0, "y": 1, "off": 0, "on": 1, "0": 0, "1": 1}
_CLASS_CODES = ([1, 2], [-1, 1])
_MOST_LABELS = 20  # with more distinct cells that start with a digit, they are amounts and not labels
_LEAST_CODED_ROWS = 20  # fewer rows may hold only 1 and 2 by chance
_INFINITE = "(?i)[-+]?inf(inity)?"
_END_NAMES = frozenset({"lo", "hi", "low", "high", "lower", "upper", "lb", "ub", "lwr", "upr", "bound", "pi", "ci"})
_WHOLE = re.compile(r"0|-?[1-9][0-9]{0,14}")


class Column(Document):
    """A column has a name and a type, and remembers how its file wrote it.

    A boolean's or a category's values are positions in `labels`. A missing value is NaN.
    """

    name: str
    type: Literal["number", "boolean", "category"]
    labels: list[str] = []
    # How the file wrote its numbers, for reading later rows.
    decimal: Mark | None = None
    unit: str = ""
    multiples_of: str | None = optional()  # the unit whose prefixes were multiplied out: W for kW, or nothing for K
    is_amount: bool | None = optional()  # whether it adds up over time, where rows were summed or added
    absent: Literal["zero"] | None = optional()  # what it is at a step with no row
    blank: float | None = optional()  # the value of an empty cell, in a column that is filled in only for events
    is_unbounded: bool | None = optional()  # it holds an interval's ends, and ±1e100 stands for an infinite one

    def filled_in(self, values: Floats) -> Floats:
        """Return these values of the column with its `blank`, if it has one, in place of each that is missing."""
        return values if self.blank is None else np.where(np.isnan(values), self.blank, values)

    def label_values(self) -> list[str] | list[int]:
        """Return the labels as they go back to the user: as integers if all are whole numbers, and else as text."""
        return [int(label) for label in self.labels] if all(map(_WHOLE.fullmatch, self.labels)) else self.labels


def label_places(column: Column) -> dict[str, int]:
    """Map each label's folded or lower-case spelling to its position. A boolean takes any form of true or false."""
    places = {key: place for place, label in enumerate(column.labels) for key in (label.lower(), fold(label))}
    places |= _TRUTH if column.type == "boolean" else {}
    return {f"{key}.0": place for key, place in places.items() if _WHOLE.fullmatch(key)} | places


def new_label_error(name: str, label: str, where: str, known: Sequence[str]) -> InputError:
    """Make the error for a future label that a fit never saw, and whose effect it therefore cannot know."""
    return InputError(
        f"{quote(name)} is {quote(label)} {where}, but no past row has that label, so its effect is unknown. "
        f"Replace it with the most similar of {listing(known, 12)}."
    )


class _Spellings:
    """This holds a column's distinct cells that are not missing, each indexed by the first row that has it."""

    def __init__(self, cells: Cells, missing: Sequence[str]) -> None:
        distinct, self._codes = distinct_cells(cells)
        self._present = ~distinct.str.lower().isin(missing_spellings(missing)).to_numpy()
        self.text, self.counts = distinct[self._present], np.bincount(self._codes)[self._present]

    def spread(self, values: Floats, blank: float = np.nan) -> Floats:
        """Turn a value for each distinct spelling into a value for each row, with `blank` where a cell is missing."""
        every = np.full(len(self._present), blank)
        every[self._present] = values
        return every[self._codes]


@dataclass(frozen=True)
class ColumnReader:
    """This reader finds one column's type and values, and adds what it had to guess to `warnings`."""

    name: str
    missing: Sequence[str]
    marks: Marks
    warnings: list[str]
    multiples_of: str | None = None  # a known column's `multiples_of`, when later rows are read

    def _refuse(self, bad: Cells, remedy: str, *fields: str) -> InputError:
        """Make the error for a column of numbers, which shows the first of its `bad` cells and a remedy."""
        return InputError(
            f"Column {quote(self.name)} holds numbers, but row {bad.index[0]} has {quote(bad.iloc[0])}. {remedy}",
            fields=fields,
        )

    def _may_be_thousands(self, text: Cells, doubtful: Cells) -> bool:
        """Say whether points may mark thousands, in a column whose every point has three digits after it.

        Fixed decimals would be on all its numbers. Where the points are taken as decimal by a guess, it warns.
        """
        if self.marks.usual or self.marks.separator is None:
            return False
        if self.marks.has_dotted_dates or text.str.fullmatch("[-+]?[1-9][0-9]{0,2}").any():
            return True
        self.warnings.append(
            f"In {quote(self.name)}, {quote(doubtful.iloc[0])} is read as a fraction. If its point marks thousands, "
            "set `decimal` to a comma."
        )
        return False

    def _without_multiples(self, text: Cells) -> tuple[Cells, Floats | float, str | None]:
        """Take multiples such as K, M or kW off the numbers. Return the cells, their factors and the shared unit."""
        bare, suffixes = numbers.suffixes_of(text)
        used = set(suffixes[bare.str.contains("[1-9]")])
        is_numbers = len(text) > _MOST_LABELS or text.str.contains("[0-9][.,][0-9]").any()
        unit = numbers.shared_unit(used) if self.multiples_of is None and is_numbers else self.multiples_of
        # Later rows may hold plain numbers beside those with the unit.
        if unit is None or (factors := numbers.factors_of(used - {""}, unit)) is None:
            return text, 1.0, None
        self.warnings.append(
            f"The numbers in {quote(self.name)} mix {' and '.join(map(quote, sorted(used)))}, and are read in "
            f"{quote(unit) if unit else 'ones'}."
        )
        return bare, np.array([factors.get(suffix, 1.0) for suffix in suffixes]), unit

    def _find_mark(self, text: Cells, fits: dict[Mark, Flags]) -> Mark | None:
        """Decide the column's decimal mark from its own cells or else from the file's, and refuse if it is in doubt."""
        marks, shown = self.marks, numbers.shown_marks(fits)
        if marks.separator is None and shown == ["."]:
            return "."  # stored numbers, whatever the mark of those stored as text
        if marks.stated or shown:
            return marks.usual if marks.stated else shown[0]
        if (doubtful := text[text.str.fullmatch(numbers.IN_DOUBT)]).empty:
            return marks.usual
        if (
            marks.points_are_decimal
            and not doubtful.str.contains(",").any()
            and not self._may_be_thousands(text, doubtful)
        ):
            return "."
        if marks.usual is None or (marks.separator is None and not doubtful.str.contains(",").any()):
            raise InputError(
                f"Column {quote(self.name)} has {first_of(doubtful)}, and its mark could be for thousands or for "
                "decimals. Set `decimal` to the file's decimal mark: a point or a comma.",
                fields=["decimal"],
            )
        if len(grouped := doubtful[~doubtful.str.contains(marks.usual, regex=False)]):
            self.warnings.append(
                f"In {quote(self.name)}, {quote(grouped.iloc[0])} is read as having a thousands mark, since other "
                f"columns have {marks.usual!r} for decimals. If that is wrong, set `decimal`."
            )
        return marks.usual

    def _numbers(self, spellings: _Spellings, sure: bool) -> tuple[Column, Floats] | None:
        """Read the cells as numbers, or return None if they are labels, of which some may be digits.

        Numbers with slips among them are refused. With `sure`, the cells are never taken for labels.
        """
        text, factors, multiples_of = self._without_multiples(numbers.plain_accounts(spellings.text))
        text, unit = numbers.undress(text)
        fits = numbers.readable(text)
        numeric = fits["."] | fits[","] | text.str.fullmatch(_INFINITE).to_numpy(bool)
        blank = text.str.lower().isin(MISSING_NUMBER).to_numpy()
        kinds, others = numeric.sum(), (~numeric & ~blank).sum()
        mostly = spellings.counts[numeric].sum() >= 0.9 * spellings.counts[~blank].sum()
        fractions = 0 < others < kinds and text[numeric].str.contains("[.,]").any()
        is_censored = kinds > 0 and text[~numeric & ~blank].str.fullmatch(numbers.CENSORED).all()
        if not (
            sure or text.empty or (mostly and kinds > others) or kinds > 2 * others + 5 or fractions or is_censored
        ):
            if kinds > 1 and spellings.counts[numeric].sum() > spellings.counts[~numeric & ~blank].sum():
                self.warnings.append(
                    f"{quote(self.name)} is read as labels, though most of it is numbers: it has "
                    f"{first_of(spellings.text[~numeric & ~blank])}. If that is a missing value, list it in `missing`."
                )
            else:
                self._warn_of_amounts(spellings.text.head(1000), numeric[:1000])
            return None
        mark = self._find_mark(text[numeric], {mark: fitting[numeric] for mark, fitting in fits.items()})
        fitting = fits[mark or "."]
        may_be_stored = mark == "," and self.marks.separator is None and not self.marks.stated
        if may_be_stored and len(bad := spellings.text[fitting & text.str.fullmatch(r"[^,.]*\.[^,.]*")]):
            raise self._refuse(bad, "If that is text with a thousands mark, set `decimal` to a comma.", "decimal")
        if len(bad := spellings.text[~fitting & (fits["."] | fits[","])]):
            raise self._refuse(bad, f"Its decimal mark is {mark!r}: write all of its numbers in one way.")
        is_open = text.str.fullmatch(_INFINITE).to_numpy(bool) & (not _END_NAMES.isdisjoint(words(self.name)))
        if len(bad := spellings.text[~fitting & ~blank & ~is_open]):
            is_end = bad[:1].str.fullmatch(_INFINITE).all()
            raise self._refuse(
                bad,
                "If it is an interval's open end, put lower or upper in the column's name. " * bool(is_end)
                + "Correct it, or list that spelling in `missing`. If these are labels, name them in `categories`.",
                "missing",
                "categories",
            )
        if unit:
            self.warnings.append(f"The numbers in {quote(self.name)} are read as they stand, without {quote(unit)}.")
        column = Column(name=self.name, type="number", decimal=mark, unit=unit, multiples_of=multiples_of)
        values = factors * numbers.to_numbers(text, mark or ".", fitting)
        if is_open.any():
            column = column.model_copy(update={"is_unbounded": True})
            values[is_open] = np.where(text[is_open].str.startswith("-"), -LARGEST_NUMBER, LARGEST_NUMBER)
        return column, spellings.spread(values)

    def _finish_numbers(self, cells: Cells, values: Floats) -> Floats:
        """Set the declared codes for a missing value to NaN, and refuse a number that is too large."""
        values[np.isin(values, numbers.codes_of(self.missing))] = np.nan
        if (huge := np.abs(values) > LARGEST_NUMBER).any():
            raise self._refuse(
                cells[huge], "Numbers must be under 1e100 in size: list that spelling in `missing`.", "missing"
            )
        return values

    def _warn_of_amounts(self, text: Cells, numeric: Flags) -> None:
        """Warn where a column that is read as labels looks like amounts, and show its likeliest slip."""
        if (
            len(text) > _MOST_LABELS
            and (text.str.match(r"\W{0,2}[0-9]") & ~text.str.match(DATE_LIKE)).mean() > 0.5
            and not numeric.all()
        ):
            # The rarest way of writing them is the likeliest slip.
            shapes = text[~numeric].str.replace("[-+0-9.,]+", "", regex=True)
            rare, usual = (text[~numeric][shapes == shape] for shape in shapes.value_counts().index[[-1, 0]])
            beside = "" if rare.index[0] == usual.index[0] else f", beside {quote(usual.iloc[0])}"
            self.warnings.append(f"{quote(self.name)} is read as labels, not numbers: it has {first_of(rare)}{beside}.")

    def _labels(self, spellings: _Spellings) -> tuple[Column, Floats]:
        """Read the cells as a boolean or a category, and return the column with each row's position among its labels.

        Labels that differ only in case or spacing are one label, spelled as it most often is.
        """
        if len(bad := spellings.text[spellings.text.str.contains("\0", regex=False)]):
            raise InputError(f"Column {quote(self.name)} has a NUL character, in {first_of(bad)}. Remove it.")
        text, separator = spellings.text, self.marks.separator
        if separator and len(bad := text[text.str.contains("\n") & text.str.contains(separator, regex=False)]):
            self.warnings.append(f"{quote(self.name)} has {first_of(bad)}. Has an open quote swallowed other rows?")
        texts = text.str.replace(r"^(-?[0-9]+)\.0$", r"\1", regex=True).tolist()
        keys = [fold(text) for text in texts]
        if {"yes", "no", "true", "false"}.intersection(keys) and all(key in _TRUTH for key in keys):
            keys = [str(_TRUTH[key]) for key in keys]
        by_key: dict[str, str] = {}
        for place in np.argsort(-spellings.counts, kind="stable").tolist():
            by_key.setdefault(keys[place], texts[place])
        if len(by_key) < len(set(texts)):
            other, key = next((text, key) for text, key in zip(texts, keys, strict=True) if by_key[key] != text)
            self.warnings.append(f"In {quote(self.name)}, {quote(other)} is read as {quote(by_key[key])}.")
        is_boolean = len(by_key) == 2 and {_TRUTH.get(key) for key in by_key} == {0, 1}
        order = _TRUTH.__getitem__ if is_boolean else int if all(map(_WHOLE.fullmatch, by_key)) else str
        places = {key: place for place, key in enumerate(sorted(by_key, key=order))}
        labels = [unicodedata.normalize("NFC", by_key[key]) for key in places]
        column = Column(name=self.name, type="boolean" if is_boolean else "category", labels=labels)
        return column, spellings.spread(np.array([places[key] for key in keys], float))

    def _plain(self, cells: Cells) -> tuple[Column, Floats] | None:
        """Read a column of plain numbers quickly, or return None if it needs the full reading."""
        if (
            numbers.plain_numbers(cells.head(100)) is None
            or (values := numbers.plain_numbers(cells)) is None
            or np.isinf(values).any()
        ):
            return None
        has_points = (values != np.floor(values))[~np.isnan(values)].any() or cells.str.contains(".", regex=False).any()
        is_shown = self.marks.usual or self.marks.separator is None
        if has_points and not (self.marks.points_are_decimal and is_shown):
            return None
        return Column(name=self.name, type="number", decimal="." if has_points else self.marks.usual), values

    def read_typed(self, array: pa.ChunkedArray, wanted: Wanted) -> tuple[Column, Floats] | None:
        """Read a column that is already stored as numbers, or return None if it must be read as text after all."""
        if not (pa.types.is_integer(array.type) or (pa.types.is_float64(array.type) and self.marks.points_are_decimal)):
            return None
        values = np.concatenate([chunk.to_numpy(zero_copy_only=False) for chunk in array.chunks], dtype=float)
        if self.missing or (np.abs(values) > LARGEST_NUMBER).any():
            return None
        has_points = pa.types.is_floating(array.type) and (np.floor(values) < values).any()
        column = Column(name=self.name, type="number", decimal="." if has_points else self.marks.usual)
        return (column, values) if wanted == "number" else _as_classes(column, values)

    def read(self, cells: Cells, wanted: Wanted = None) -> tuple[Column, Floats]:
        """Find the column's type, unless one is `wanted`, and return the column with a value for each row."""
        if wanted == "category" and len((spellings := _Spellings(cells, self.missing)).text):
            return self._labels(spellings)
        if (found := self._plain(cells)) is None:
            spellings = _Spellings(cells, self.missing)
            if (found := self._numbers(spellings, sure=wanted == "number")) is None:
                return self._labels(spellings)
        column, values = found[0], self._finish_numbers(cells, found[1])
        return (column, values) if wanted == "number" else _as_classes(column, values)


def _as_classes(column: Column, values: Floats) -> tuple[Column, Floats]:
    """Turn a column of only 0 and 1, 1 and 2, or −1 and 1 into two classes. Other numbers stay as they are."""
    if (np.abs(values[:100]) > 2).any():
        return column, values
    present = values[~np.isnan(values)]
    ends = [present.min(), present.max()] if len(present) else []
    coded = ends == [0, 1] or (ends in _CLASS_CODES and len(present) >= _LEAST_CODED_ROWS)
    if column.unit or column.multiples_of is not None or not (coded and np.isin(present, ends).all()):
        return column, values
    labels = [str(int(end)) for end in ends]
    column = Column(name=column.name, type="boolean" if ends == [0, 1] else "category", labels=labels)
    return column, np.where(np.isnan(values), np.nan, values == ends[1])


def read_as(column: Column, cells: Cells, missing: Sequence[str]) -> Floats:
    """Read new cells as values of a known column. A category that the column never had counts as missing.

    Raises:
        InputError: A cell is not of the column's type, or its number is in another unit.
    """
    if column.type == "number":
        reader = ColumnReader(column.name, missing, Marks(column.decimal), [], column.multiples_of)
        found, values = reader.read(cells, "number")
        is_known_multiple = found.multiples_of in (None, "", column.multiples_of, column.unit)
        if found.unit not in ("", column.unit) or not is_known_multiple:
            raise InputError(
                f"Column {quote(column.name)} has numbers in {quote(found.unit or found.multiples_of)}, which the "
                "fitted file had not. Send plain numbers, in that file's units."
            )
        return column.filled_in(values)
    spellings, places, codes = _Spellings(cells, missing), label_places(column), numbers.codes_of(missing)
    values = np.array([places.get(fold(text), np.nan) for text in spellings.text], float)
    if column.type == "boolean":
        for row, text in spellings.text[np.isnan(values)].items():
            if text.lower() not in MISSING_NUMBER and set(numbers.codes_of([text])).isdisjoint(codes):
                raise InputError(
                    f"Column {quote(column.name)} holds {' or '.join(column.labels)}, but row {row} has {quote(text)}."
                )
    return spellings.spread(values, np.nan if column.blank is None else column.blank)
