"""This module converts between DataFrames and the files, records and specs that the rest of Ergocert takes."""

import hashlib
import io
import json
from collections.abc import Mapping, Sequence
from datetime import date
from os import PathLike
from pathlib import Path
from typing import Any
from zoneinfo import ZoneInfo

import numpy as np
import pandas as pd

from ergocert.core.documents import parse_json
from ergocert.core.errors import InputError, quote
from ergocert.core.limits import Limits
from ergocert.core.model.bands import QUANTILE
from ergocert.core.model.forecast import with_levels
from ergocert.core.tables.options import ReadOptions
from ergocert.core.tables.text import find_names, fold

Frame = pd.DataFrame | pd.Series
Data = Frame | str | PathLike[str]
Json = dict[str, Any]

_TIME_INDEXES = ("datetime64", "datetime", "date", "period")


def _flat(data: Frame) -> pd.DataFrame:
    """Return a DataFrame with distinct, textual column names. An index that has a name or times becomes a column."""
    if not isinstance(data, Frame):
        raise InputError(f"Give a pandas DataFrame, not a {type(data).__name__}. pandas.DataFrame(...) makes one.")
    frame = pd.DataFrame(data)
    if frame.columns.nlevels > 1:
        raise InputError("The frame's columns have several levels. Give each column one name.")
    if frame.index.name is None and frame.index.inferred_type in _TIME_INDEXES:
        frame = frame.rename_axis("time")
    named = [name for name in frame.index.names if name is not None and name not in frame.columns]
    frame = frame.reset_index(named).rename(columns=str)
    if frame.columns.has_duplicates:
        raise InputError(f"Two columns are named {quote(frame.columns[frame.columns.duplicated()][0])}.")
    return frame


def csv_of(frame: Frame) -> bytes:
    """Write a frame as the CSV file whose hash its certificate holds, and which `ergocert verify` therefore takes."""
    return _flat(frame).to_csv(index=False, lineterminator="\n").encode()


def csv_sha256(frame: Frame, limits: Limits) -> str:
    """Hash the bytes of `csv_of` as they are written, without holding them. A file past the limit is refused."""
    digest = hashlib.sha256()

    class Hasher(io.TextIOBase):
        size = 0

        def write(self, text: str) -> int:
            digest.update(part := text.encode())
            self.size += len(part)
            return len(text)

    _flat(frame).to_csv(hasher := Hasher(), index=False, lineterminator="\n")
    limits.check_bytes(hasher.size, "Written as CSV, the frame")
    return digest.hexdigest()


def file_of(data: Data, upload: Mapping[str, Any] | None, most_bytes: int = -1) -> tuple[bytes, ReadOptions]:
    """Give the bytes of a file or of a frame's CSV, and how to read them."""
    if isinstance(data, str | PathLike):
        with (path := Path(data)).open("rb") as file:
            return file.read(most_bytes), ReadOptions.parse({"name": path.stem[:200], **(upload or {})})
    return csv_of(data), options_for(data, upload)


def options_for(data: Frame, upload: Mapping[str, Any] | None) -> ReadOptions:
    """Add to the upload's parameters what a frame knows of itself, so that it is not left to be guessed."""
    kinds = {str(name): kind for name, kind in _flat(data).dtypes.items()}
    zones = {kind.tz.key for kind in kinds.values() if isinstance(getattr(kind, "tz", None), ZoneInfo)}
    given = ReadOptions.parse(dict(upload or {}))
    known = {"header_row": 1, "separator": ",", "encoding": "utf-8", "sheet": None}
    if unused := [name for name, value in known.items() if getattr(given, name) not in (None, value)]:
        raise InputError(f"`{unused[0]}` is for a file, and this is a DataFrame. Leave it out.", fields=unused[:1])
    if len(zones) == 1 and fold(given.time or "") != "none":
        known["timezone"] = zones.pop()
    numbers = {name for text in given.numbers for name in find_names(text, kinds, "numbers")}
    categorical = [name for name, kind in kinds.items() if isinstance(kind, pd.CategoricalDtype) and not given.wide]
    categories = list(dict.fromkeys([*(name for name in categorical if name not in numbers), *given.categories]))
    return ReadOptions.parse(known | given.model_dump(exclude_defaults=True) | {"categories": categories})


def rows_of(frame: Frame) -> pd.DataFrame:
    """Give a frame's columns, with its index among them where that has a name or holds times."""
    if (flat := _flat(frame)).empty:
        raise InputError("The frame has no rows.")
    return flat


def records_of(frame: Frame) -> list[Json]:
    """Turn a frame's rows into JSON records, with None for a missing cell.

    Cells are the text that `csv_of` writes, but floats stay numbers, whatever decimal mark the fitted file used.
    """
    flat = rows_of(frame)
    cells = flat.astype(str).astype(object).where(flat.notna(), None)
    for name, values in flat.items():
        if values.dtype.kind == "f":
            numbers = cells[name].astype(float)
            cells[name] = numbers.astype(object).where(np.isfinite(numbers), cells[name])
    return [dict(zip(cells.columns, row, strict=True)) for row in cells.to_numpy().tolist()]


def frame_of(entries: Sequence[Mapping[str, Any]], index: "pd.Index[Any]") -> pd.DataFrame:
    """Turn predictions into a frame with a row for each. Several values become columns such as `probabilities.yes`."""
    flat, kept = pd.json_normalize([with_levels(entry) for entry in entries]), list[str]()
    levels = [name for name in flat.columns if name.startswith(QUANTILE)]
    for field in (
        "series",
        "time",
        "step",
        "value",
        "lower",
        "upper",
        "mean",
        *levels,
        "probabilities",
        "spread",
        "reason",
        "note",
    ):
        parts = [name for name in flat.columns if name.startswith(f"{field}.")]
        kept += parts or ([field] if field in flat.columns and field != "probabilities" else [])
    return flat[kept].set_axis(index)


def _plain(value: object) -> object:
    """Convert a date, array or range in a spec to a JSON value. Any other type raises `InputError`."""
    if isinstance(value, date):
        return value.isoformat()
    if isinstance(value, np.ndarray | np.generic | pd.Index | range):
        return np.asarray(value).tolist()
    raise InputError(f"A spec holds numbers, text, times, lists and dicts, not a {type(value).__name__}.")


def spec_of(fields: Mapping[str, Any]) -> Json:
    """Turn keyword arguments into the JSON of a spec. `from_` stands for `from`, which Python keeps for itself."""
    if "from" in fields and "from_" in fields:
        raise InputError("`from_` is another spelling of `from`, and both are given. Give one.", fields=["from"])
    named = {"from" if name == "from_" else name: value for name, value in fields.items()}
    return dict(parse_json(json.dumps(named, default=_plain).encode()))
