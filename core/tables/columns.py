"""From a column of text to numbers or labels."""

from collections.abc import Sequence
from typing import Literal

import numpy as np
import pandas as pd

from ergocert.core.arrays import Floats
from ergocert.core.documents import Document
from ergocert.core.errors import InputError, quote
from ergocert.core.spec import LARGEST_NUMBER

NUMBER = r"[-+]?(?:[0-9]+\.?[0-9]*|\.[0-9]+)(?:[eE][-+]?[0-9]+)?"
MISSING = frozenset({"", "na", "n/a", "nan", "null", "#n/a", "<na>"})

_COMMA_DECIMAL = r"[-+]?[0-9]+,[0-9]+(?:[eE][-+]?[0-9]+)?"
_THOUSANDS = r"[-+]?[1-9][0-9]{0,2},[0-9]{3}"
_DRESSED_NUMBER = "[-+−(']?[$€£¥]? ?[-−]?[0-9][0-9.,'’ \u00a0\u202f]*[%$€£¥)-]?"
_TRUTH = {"false": 0, "true": 1, "no": 0, "yes": 1, "f": 0, "t": 1, "n": 0, "y": 1, "0": 0, "1": 1}


class Column(Document):
    """A boolean's or category's values are places in `labels`. A missing value is NaN."""

    name: str
    type: Literal["number", "boolean", "category"]
    labels: list[str] = []

    def label_values(self) -> list[str] | list[int]:
        """The labels as they go back to the user: 0 and 1 are numbers."""
        return [0, 1] if self.type == "boolean" and self.labels == ["0", "1"] else self.labels


def _to_numbers(cells: "pd.Series[str]") -> "pd.Series[float]":
    """NaN where a cell is no plain number."""
    return cells.where(cells.str.fullmatch(NUMBER)).astype("float64[pyarrow]").astype(float)


def _is_missing(cells: "pd.Series[str]", spellings: Sequence[str]) -> "pd.Series[bool]":
    """A declared number matches however it is written: −200 matches −200.0."""
    absent = cells.str.lower().isin(MISSING | {spelling.strip().lower() for spelling in spellings})
    codes = _to_numbers(pd.Series(spellings, dtype=str)).dropna()
    return absent | _to_numbers(cells.str.replace(",", ".")).isin(codes) if len(codes) else absent


def _undo_decimal_commas(name: str, cells: "pd.Series[str]") -> "pd.Series[str]":
    with_comma = cells[cells.str.fullmatch(_COMMA_DECIMAL)]
    if with_comma.empty or cells.str.contains(".", regex=False).any():
        return cells
    if with_comma.str.fullmatch(_THOUSANDS).all():
        raise InputError(
            f"Column {quote(name)} has {quote(with_comma.iloc[0])} in row {with_comma.index[0]}, and its comma "
            "could mark thousands or decimals. Write numbers with a decimal point and no thousands marks."
        )
    return cells.mask(cells.index.isin(with_comma.index), cells.str.replace(",", "."))


def _refuse_bad_numbers(name: str, cells: "pd.Series[str]", numbers: "pd.Series[float]") -> None:
    if len(bad := cells[~(numbers.abs() <= LARGEST_NUMBER)]):
        raise InputError(
            f"Column {quote(name)} holds numbers, but row {bad.index[0]} has {quote(bad.iloc[0])}"
            f"{f' (and {len(bad) - 1:,} more rows have text)' if len(bad) > 1 else ''}. Write plain numbers, "
            "with no units or thousands marks and under 1e100, or list that spelling in `missing`."
        )


def _means_numbers(cells: "pd.Series[str]", numbers: "pd.Series[float]") -> bool:
    """Whether these are numbers with slips among them, rather than labels of which some are digits."""
    share = float((numbers.notna() | cells.str.fullmatch(_DRESSED_NUMBER)).mean())
    return share >= 0.9 or (share > 0.5 and numbers.nunique() > 2 * cells[numbers.isna()].nunique() + 5)


def _read_labels(name: str, cells: "pd.Series[str]") -> tuple[Column, "pd.Series[float]"]:
    """Labels that differ only in case are one label, spelled as it most often is."""
    spellings = cells.value_counts().index.to_series()
    labels = spellings[~spellings.str.lower().duplicated()].sort_values(key=lambda text: text.str.lower())
    folded = pd.Index(labels.str.lower())
    is_boolean = len(labels) == 2 and [_TRUTH.get(label) for label in folded] == [0, 1]
    column = Column(name=name, type="boolean" if is_boolean else "category", labels=labels.tolist())
    return column, pd.Series(folded.get_indexer(pd.Index(cells.str.lower())), cells.index, dtype=float)


def read_column(name: str, cells: "pd.Series[str]", missing: Sequence[str]) -> tuple[Column, Floats]:
    """Find a column's type, and its values."""
    present = cells[~_is_missing(cells, missing)]
    values = _to_numbers(present)
    if values.isna().any():
        values = _to_numbers(_undo_decimal_commas(name, present))
    if present.empty or _means_numbers(present, values):
        _refuse_bad_numbers(name, present, values)
        is_boolean = values.isin([0, 1]).all() and values.nunique() == 2
        column = (
            Column(name=name, type="boolean", labels=["0", "1"]) if is_boolean else Column(name=name, type="number")
        )
    else:
        column, values = _read_labels(name, present)
    return column, np.asarray(values.reindex(cells.index), float)


def label_places(column: Column) -> dict[str, int]:
    """By lower-case spelling. A boolean knows every way to write true and false."""
    places = {label.lower(): place for place, label in enumerate(column.labels)}
    return places | {**_TRUTH, "0.0": 0, "1.0": 1} if column.type == "boolean" else places


def read_as(column: Column, cells: "pd.Series[str]", missing: Sequence[str]) -> Floats:
    """The values of new cells of a known column. A category that it never had counts as missing."""
    present = cells[~_is_missing(cells, missing)]
    if column.type == "number":
        values = _to_numbers(_undo_decimal_commas(column.name, present))
        _refuse_bad_numbers(column.name, present, values)
        return np.asarray(values.reindex(cells.index), float)

    values = present.str.lower().map(label_places(column)).astype(float)
    if column.type == "boolean" and len(unknown := present[values.isna()]):
        raise InputError(
            f"Column {quote(column.name)} holds {' or '.join(column.labels)}, "
            f"but row {unknown.index[0]} has {quote(unknown.iloc[0])}."
        )
    return np.asarray(values.reindex(cells.index), float)
