"""How names, labels and cells are compared, whatever their case, padding or accents' form."""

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
# Among labels, these are labels.
MISSING_NUMBER = frozenset({"none", "?", "."})


def fold(text: str) -> str:
    """What is left of a label or name to tell it from another."""
    folded = " ".join(unicodedata.normalize("NFKC", text).lower().split())
    return folded[:-1] if folded.endswith(".") and folded[-2:-1].isalpha() else folded


def words(name: str) -> list[str]:
    """Of a name in snake case, camel case or plain words."""
    return re.findall(r"[a-z]+", re.sub(r"([a-z])([A-Z])", r"\1 \2", name).lower())


def missing_spellings(declared: Sequence[str]) -> frozenset[str]:
    return MISSING | {spelling.strip().lower() for spelling in declared}


def name_matcher(known: Collection[str]) -> Callable[[str], str]:
    """It gives the known name that is meant, or else, if there is not exactly one, the name that it was given."""
    alike: dict[str, list[str]] = {}
    for candidate in known:
        alike.setdefault(fold(candidate), []).append(candidate)
    return lambda name: names[0] if len(names := alike.get(fold(name), [])) == 1 else name


def match_name(name: str, known: Collection[str]) -> str:
    return name if name in known else name_matcher(known)(name)


def find_name(name: str, known: Collection[str], field: str) -> str:
    if (found := match_name(name, known)) not in known:
        raise InputError(
            f"`{field}` names {quote(name)}, but there is no such column. {suggest(name, known)}", fields=[field]
        )
    return found


def find_names(text: str, known: Collection[str], field: str) -> list[str]:
    """One name, which may hold a comma, or several joined by commas."""
    parts = [text] if match_name(text, known) in known else text.split(",")
    return list(dict.fromkeys(find_name(part, known, field) for part in parts))


def matches(cells: Cells, pattern: str) -> Flags:
    """From the start of each cell. pandas parses a pattern anew on each call, which is slow for a long one."""
    return np.asarray(pc.match_substring_regex(pa.array(cells), f"^(?:{pattern})"), bool)


def first_of(cells: Cells) -> str:
    """For a message."""
    return f"{quote(cells.iloc[0])} in row {cells.index[0]}"


def distinct_cells(cells: Cells) -> tuple[Cells, Integers]:
    """Each spelling under the first row that has it, and each row's place among the spellings."""
    codes = pd.factorize(cells)[0].astype(np.int64)
    return cells.iloc[np.flatnonzero(np.diff(np.maximum.accumulate(codes), prepend=-1))], codes
