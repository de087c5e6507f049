"""This module compares names, labels and cells, whatever their case, their padding or the form of their accents."""

import re
import unicodedata
from collections.abc import Callable, Collection, Sequence
from typing import TYPE_CHECKING, TypeAlias

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from ergocert.core.arrays import Flags, Integers
from ergocert.core.errors import InputError, quote, suggest

if TYPE_CHECKING:
    Cells: TypeAlias = pd.Series[str]  # trimmed, empty where there is nothing, and indexed by data row from 1
else:
    Cells = pd.Series

NUMBER = r"[-+]?(?:[0-9]+\.?[0-9]*|\.[0-9]+)(?:[eE][-+]?[0-9]+)?"
MISSING = frozenset(
    {"", "na", "n/a", "nan", "nat", "null", "<na>", "#n/a", "#div/0!", "#value!", "#ref!", "#num!", "#name?"}
)
# These mean a missing value among numbers, but are labels among labels.
MISSING_NUMBER = frozenset({"none", "?", "."})


def fold(text: str) -> str:
    """Normalise a label or a name for comparison, ignoring case, spacing, Unicode form and a final full stop."""
    folded = " ".join(unicodedata.normalize("NFKC", text).lower().split())
    return folded[:-1] if folded.endswith(".") and folded[-2:-1].isalpha() else folded


def words(name: str) -> list[str]:
    """Split a name in snake case, camel case or plain words into its lower-case words."""
    return re.findall(r"[a-z]+", re.sub(r"([a-z])([A-Z])", r"\1 \2", name).lower())


def missing_spellings(declared: Sequence[str]) -> frozenset[str]:
    """Return the lower-case spellings of a missing value: the usual ones, and those that the user declared."""
    return MISSING | {spelling.strip().lower() for spelling in declared}


def name_matcher(known: Collection[str]) -> Callable[[str], str]:
    """Return a function that maps a name to the one known name that it matches, ignoring case and spacing.

    If there is not exactly one match, that function returns the name that it was given.
    """
    alike: dict[str, list[str]] = {}
    for candidate in known:
        alike.setdefault(fold(candidate), []).append(candidate)
    return lambda name: names[0] if len(names := alike.get(fold(name), [])) == 1 else name


def match_name(name: str, known: Collection[str]) -> str:
    """Return the one known name that `name` matches, ignoring case and spacing, or else `name` itself."""
    return name if name in known else name_matcher(known)(name)


def find_name(name: str, known: Collection[str], field: str) -> str:
    """Return the known column that a user's `name` matches, or raise an `InputError` about `field`."""
    if (found := match_name(name, known)) not in known:
        raise InputError(
            f"`{field}` names {quote(name)}, but there is no such column. {suggest(name, known)}", fields=[field]
        )
    return found


def find_names(text: str, known: Collection[str], field: str) -> list[str]:
    """Return the known columns that `text` names: one, which may hold a comma, or several joined by commas."""
    parts = [text] if match_name(text, known) in known else text.split(",")
    return list(dict.fromkeys(find_name(part, known, field) for part in parts))


def matches(cells: Cells, pattern: str) -> Flags:
    """Mark the cells that start with a match of the regular expression.

    It uses Arrow, since pandas parses a pattern anew on each call, which is slow for a long one.
    """
    return np.asarray(pc.match_substring_regex(pa.array(cells), f"^(?:{pattern})"), bool)


def first_of(cells: Cells) -> str:
    """Quote the first of these cells with its row number, for a message."""
    return f"{quote(cells.iloc[0])} in row {cells.index[0]}"


def distinct_cells(cells: Cells) -> tuple[Cells, Integers]:
    """Return the distinct cells, each indexed by its first row, and each row's position among them."""
    codes = pd.factorize(cells)[0].astype(np.int64)
    return cells.iloc[np.flatnonzero(np.diff(np.maximum.accumulate(codes), prepend=-1))], codes
