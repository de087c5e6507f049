"""This module reads numbers as people write them: with either decimal mark, thousands marks, units or brackets."""

from collections.abc import Collection, Iterable, Sequence
from contextlib import suppress
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from ergocert.core.arrays import Flags, Floats
from ergocert.core.tables.options import Mark
from ergocert.core.tables.text import Cells, matches

_SPACERS = "'’ \u00a0\u202f\u2009"
_CURRENCY = "[$€£¥₹]"
_UNIT = f"(?:[ \u00a0\u202f]?(?:[%‰]|{_CURRENCY}|°[CF]?)|[ \u00a0][A-Za-zµ][A-Za-z/²³]{{0,4}})"
_USUALLY_MISSING = pa.array(["", "NA", "NaN", "nan", "null", "NULL", "N/A", "n/a", "#N/A"], pa.large_string())

_SUFFIXED = f"^([-+−]?{_CURRENCY}?[0-9.,]*[0-9])[ \u00a0]?([A-Za-zµ]{{1,4}})$"
_MULTIPLES = {"": 1.0, "K": 1e3, "k": 1e3, "M": 1e6, "mn": 1e6, "B": 1e9, "bn": 1e9, "T": 1e12}
_PREFIXES = {"": 1.0, "k": 1e3, "M": 1e6, "G": 1e9, "T": 1e12, "c": 1e-2, "m": 1e-3, "µ": 1e-6}

CENSORED = r"[<>≤≥~]=? ?[-+]?[0-9.,]+"
IN_DOUBT = r"[-+]?[1-9][0-9]{0,2}[.,][0-9]{3}"


def _grammar(decimal: str, thousands: str) -> str:
    """Return the regular expression for a number that is written with these decimal and thousands marks.

    No group of thousands follows a leading 0, so 0,435 can only be a fraction.
    """
    grouped = [f"[1-9][0-9]{{0,2}}(?:[{marks}][0-9]{{3}})+" for marks in (thousands, _SPACERS)]
    lakhs = f"[1-9][0-9]?(?:[{thousands}][0-9]{{2}})+[{thousands}][0-9]{{3}}"
    whole = "|".join(["[0-9]+", *grouped, *[lakhs] * (thousands == ",")])
    return f"[-+]?(?:(?:{whole})(?:[{decimal}][0-9]*)?|[{decimal}][0-9]+)(?:[eE][-+]?[0-9]+)?"


_GRAMMARS: dict[Mark, str] = {".": _grammar(".", ","), ",": _grammar(",", ".")}


class Marks(NamedTuple):
    """This is what the rest of a file says of its decimal mark, for a column that does not show its own."""

    usual: Mark | None = None
    stated: bool = False  # by the user, so that no column may differ
    separator: str | None = ","  # None where numbers are stored as numbers
    has_dotted_dates: bool = False  # as they are written where a point marks thousands

    @property
    def points_are_decimal(self) -> bool:
        """Say whether the point in 1.234 is taken as a decimal mark, when the column gives no other sign."""
        return self.usual == "." or (self.usual is None and self.separator != ";")


def plain_numbers(cells: Cells) -> Floats | None:
    """Parse a column of only plain numbers and the usual blanks quickly, or return None if it holds anything else."""
    text = pa.array(cells)
    with suppress(pa.ArrowInvalid):
        numbers = pc.if_else(pc.is_in(text, _USUALLY_MISSING), None, text).cast(pa.float64())
        return np.array(numbers.to_numpy(zero_copy_only=False))
    return None


def plain_accounts(cells: Cells) -> Cells:
    """Rewrite accountants' amounts plainly: $(5) becomes -$5, and a dash after the currency becomes 0."""
    if not cells.str.contains(_CURRENCY).any():
        return cells
    text = cells.str.replace(rf"^({_CURRENCY}) *\(([^-+]*)\)$", r"-\1\2", regex=True)
    text = text.str.replace(rf"^\(([^-+]*)\) *({_CURRENCY})$", r"-\1\2", regex=True)
    return text.str.replace(f"^({_CURRENCY}) *[-–]$", "0", regex=True).str.replace(
        f"({_CURRENCY}) +", r"\1", regex=True
    )


def suffixes_of(cells: Cells) -> tuple[Cells, Cells]:
    """Split the letters off the end of each number, as in 5kW. Return the cells without them, and the letters."""
    suffixes = cells.str.replace(_SUFFIXED, r"\2", regex=True).where(cells.str.match(_SUFFIXED), "")
    return cells.str.replace(_SUFFIXED, r"\1", regex=True), suffixes


def factors_of(suffixes: Collection[str], unit: str) -> dict[str, float] | None:
    """Map each multiple of `unit` to its factor, such as kW to 1000, or return None if some suffix is not one.

    With an empty `unit`, the multiples are those such as K and M.
    """
    known = {prefix + unit: factor for prefix, factor in (_PREFIXES if unit else _MULTIPLES).items()}
    return known if set(suffixes) <= set(known) else None


def shared_unit(suffixes: Collection[str]) -> str | None:
    """Return the unit of which several suffixes are all multiples: W for W and kW, "" for K and M, or else None."""
    shortest = min(suffixes, key=len, default="")
    units = ("", shortest, shortest[1:]) if len(suffixes) > 1 else ()
    return next((unit for unit in units if factors_of(suffixes, unit)), None)


def undress(cells: Cells) -> tuple[Cells, str]:
    """Take off the unit or currency that the cells share, and put a plain minus in front. Return the cells and unit."""
    if not cells.str.contains(r"[^-+0-9.,eE]|-$").any():
        return cells, ""
    text = cells.str.replace("^[−–]", "-", regex=True)
    text = text.str.replace(r"^\(([^-+]*)\)$", r"-\1", regex=True).str.replace("^([^-+]*[0-9])-$", r"-\1", regex=True)
    bare = f"[-+]?[0-9.,][0-9.,{_SPACERS}]*?"
    for dressed, unit_at, kept in (
        (f"^([-+]?)({_CURRENCY}) ?({bare})$", 2, r"\1\3"),
        (f"^({bare})({_UNIT})$", 2, r"\1"),
    ):
        wearing = text.str.match(dressed)
        units = text[wearing].str.replace(dressed, f"\\{unit_at}", regex=True).str.strip().unique()
        # 5% among 0.05s is another scale, and a word after one number is a remark.
        if len(units) == 1 and not text[~wearing].str.fullmatch(f"{bare}[1-9][0-9.,]*|[-+]?[1-9][0-9.,]*").any():
            return text.str.replace(dressed, kept, regex=True), str(units[0])
    return text, ""


def readable(text: Cells) -> dict[Mark, Flags]:
    """Mark, for each decimal mark, the cells that are numbers under it. Their units must be off already."""
    return {mark: matches(text, f"{grammar}$") for mark, grammar in _GRAMMARS.items()}


def shown_marks(fits: dict[Mark, Flags]) -> list[Mark]:
    """List the decimal marks that some cell can only be read with, starting with the one that most cells need."""
    needs = {mark: int((fitting & ~(fits["."] & fits[","])).sum()) for mark, fitting in fits.items()}
    return sorted(filter(needs.__getitem__, needs), key=needs.__getitem__, reverse=True)


def to_numbers(text: Cells, mark: Mark, fits: Flags) -> Floats:
    """Convert text to numbers with this decimal mark, giving NaN wherever `fits` is false."""
    text = text.where(fits).str.replace("," if mark == "." else ".", "")
    if text.str.contains(f"[{_SPACERS}]").any():
        text = text.str.replace(f"[{_SPACERS}]", "", regex=True)
    return np.array(pa.array(text.str.replace(",", ".")).cast(pa.float64()).to_numpy(zero_copy_only=False))


def _marks_of(cells: Cells) -> list[Mark]:
    """List the decimal marks that a column shows, or none if it is not mostly numbers."""
    fits = readable(undress(cells[cells != ""])[0])
    return shown_marks(fits) if 2 * (fits["."] | fits[","]).sum() > len(fits["."]) else []


def usual_mark(samples: Iterable[Cells], plain_samples: Iterable[Cells]) -> Mark | None:
    """Return the decimal mark that a file's columns show, or None if they show none or disagree.

    `plain_samples` are from the columns of plain numbers, which can show only a point.
    """
    marks = {mark for cells in samples for mark in _marks_of(cells)}
    if "." not in marks and any(map(_marks_of, plain_samples)):
        marks.add(".")
    return marks.pop() if len(marks) == 1 else None


def codes_of(spellings: Sequence[str]) -> list[float]:
    """Return the numbers among the spellings of a missing value, so that −200 also matches −200.0 and −200,0."""
    codes = []
    for spelling in spellings:
        with suppress(ValueError):
            codes.append(float(spelling.replace(",", ".").replace("−", "-")))
    return codes
