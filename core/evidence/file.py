"""Store the list of a certificate's evidence as Parquet, write it as CSV, and read either one back.

Its hash is the SHA-256 of the CSV. Every number is written there in full, so the Parquet file has the same hash.
"""

import csv
import hashlib
import io
import re
from collections.abc import Collection, Iterable, Iterator
from dataclasses import dataclass
from itertools import chain, pairwise
from os import PathLike
from pathlib import Path
from typing import IO, Self

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv
import pyarrow.parquet as pq

from ergocert.core.arrays import Integers
from ergocert.core.errors import InputError
from ergocert.core.spreadsheet import guarded, without_guards

FIRST_COLUMNS = ["series", "origin", "time", "step", "outcome"]
_TEXT_COLUMNS = ("series", "group", "target")
_GROUP_ROWS = 50_000  # about so many rows of whole series make one of Parquet's row groups
_NEEDS_QUOTES = re.compile(r'[",\r\n]')
_PLAIN = r"^(\w[\w :.+-]*)?$"  # text such as a time, which needs neither quotes nor a guard
_WHOLE = re.compile(r"-[0-9]+")


def _cell(text: str) -> str:
    """Write text as a cell of CSV that a spreadsheet will not run. A label such as -1 is no formula."""
    text = text if _WHOLE.fullmatch(text) else str(guarded(text))
    return '"' + text.replace('"', '""') + '"' if _NEEDS_QUOTES.search(text) else text


def _is_text(kind: pa.DataType) -> bool:
    """Say whether a column of this type holds text."""
    return bool(pa.types.is_dictionary(kind) or pa.types.is_string(kind) or pa.types.is_large_string(kind))


def distinct_texts(column: pa.ChunkedArray) -> tuple[list[str], np.ndarray]:
    """List a column's distinct texts in the order in which they come, and give each row's place among them."""
    coded = column.cast(pa.large_string()).fill_null("").combine_chunks().dictionary_encode()
    return coded.dictionary.to_pylist(), coded.indices.to_numpy()


def _cells(column: pa.ChunkedArray) -> pa.Array:
    """Write a column as cells of CSV. A number has the fewest digits that read back the same."""
    if not _is_text(column.type):
        return column.combine_chunks().cast(pa.string()).fill_null("")
    plain = column.cast(pa.string()).fill_null("").combine_chunks()
    if pc.all(pc.match_substring_regex(plain, _PLAIN)).as_py():
        return plain
    texts, places = distinct_texts(column)
    return pa.array(map(_cell, texts), pa.string()).take(places)


def csv_heading(names: Collection[str]) -> bytes:
    """Write the line of CSV that names the columns."""
    return (",".join(map(_cell, names)) + "\n").encode()


def csv_lines(table: pa.Table) -> Iterator[bytes]:
    """Write a table's rows as CSV, in pieces of bounded size."""
    for start in range(0, len(table), _GROUP_ROWS):
        lines = pc.binary_join_element_wise(*map(_cells, table.slice(start, _GROUP_ROWS).columns), ",")
        yield pc.binary_join(pa.ListArray.from_arrays([0, len(lines)], lines), "\n")[0].as_buffer().to_pybytes() + b"\n"


def _hashed(parts: Iterable[pa.Table], digest: "hashlib._Hash") -> Iterator[pa.Table]:
    """Pass on the parts of a table of evidence, adding each to the hash of the whole as it is written in CSV."""
    for place, part in enumerate(parts):
        for piece in chain([] if place else [csv_heading(part.column_names)], csv_lines(part)):
            digest.update(piece)
        yield part


def sha256_of(table: pa.Table) -> str:
    """Hash a table of evidence as it is written in CSV."""
    list(_hashed([table], digest := hashlib.sha256()))
    return digest.hexdigest()


def in_row_groups(table: pa.Table, series_ids: Integers) -> Iterator[pa.Table]:
    """Sort a table of evidence by its series, and yield it in parts of bounded size, with no series in two."""
    order, counts = np.argsort(series_ids, kind="stable"), np.bincount(series_ids)
    starts = (np.cumsum(counts) - counts)[counts > 0]
    cuts = starts[np.unique(starts // _GROUP_ROWS, return_index=True)[1]].tolist()
    return (table.take(order[start:stop]) for start, stop in pairwise([*cuts, len(table)]))


def _written(schema: pa.Schema, row_groups: Iterable[pa.Table]) -> bytes:
    """Write the parts of a table as Parquet, each as one row group."""
    file, repeated = io.BytesIO(), [field.name for field in schema if not pa.types.is_floating(field.type)]
    with pq.ParquetWriter(file, schema, compression="zstd", use_dictionary=repeated, store_schema=False) as out:
        for part in row_groups:
            out.write_table(part)
    return file.getvalue()


def to_parquet(table: pa.Table) -> bytes:
    """Write a table of evidence as Parquet, with no series in two row groups."""
    return _written(table.schema, in_row_groups(table, distinct_texts(table["series"])[1]))


class StoredEvidence:
    """This reads a stored Parquet file one row group at a time, passing over those that lack the wanted series."""

    def __init__(self, file: IO[bytes], series: Collection[str] | None = None) -> None:
        self._file, self._series = pq.ParquetFile(file), series
        self.groups = [place for place in range(self._file.num_row_groups) if self._may_hold(place)]

    def _may_hold(self, group: int) -> bool:
        """Say whether a row group may hold a wanted series, by the least and the greatest of its names."""
        ends = self._file.metadata.row_group(group).column(0).statistics
        return self._series is None or not ends.has_min_max or any(ends.min <= one <= ends.max for one in self._series)

    def read(self, groups: list[int]) -> pa.Table:
        """Read the wanted series' rows from these row groups."""
        table = self._file.read_row_groups(groups, use_threads=False)
        return table if self._series is None else table.filter(pc.field("series").isin(list(self._series)))


def _unguarded(texts: list[str]) -> list[str]:
    """Take the guards off texts that were written for a spreadsheet."""
    return [without_guards([text]).get(text, text) for text in texts]


def _from_csv(data: bytes, is_of_classes: bool) -> pa.Table:
    """Read a table of evidence from CSV, with the types that it was written from."""
    heading = next(csv.reader(io.TextIOWrapper(io.BytesIO(data), "utf-8-sig", newline="")), [])
    texts = [*_TEXT_COLUMNS, "origin", "time", *["outcome"] * is_of_classes]
    types = {name: pa.string() if name in texts else pa.float64() for name in heading}
    table = pyarrow.csv.read_csv(
        io.BytesIO(data),
        parse_options=pyarrow.csv.ParseOptions(newlines_in_values=True),
        convert_options=pyarrow.csv.ConvertOptions(column_types=types, null_values=[""]),
    )
    columns = table.columns
    for place, name in enumerate(table.column_names):
        if name in texts:
            labels, places = distinct_texts(columns[place])
            columns[place] = pa.array(_unguarded(labels), pa.string()).take(places)
        elif name in ("step", "tick"):
            columns[place] = columns[place].cast(pa.int64())
    return pa.table(columns, _unguarded(table.column_names))


def read_evidence(data: bytes, is_of_classes: bool) -> pa.Table:
    """Read a file of evidence in either format.

    Raises:
        InputError: It is neither CSV nor Parquet, or it does not have the columns of a certificate's evidence.
    """
    remedy = "Give the file from GET /v1/certificates/{id}/evidence, or the one that --evidence wrote."
    try:
        table = pq.ParquetFile(io.BytesIO(data)).read() if data[:4] == b"PAR1" else _from_csv(data, is_of_classes)
    except (pa.ArrowException, OSError, UnicodeError, csv.Error) as error:
        raise InputError(f"The evidence cannot be read: {error!s:.200}. {remedy}", fields=["evidence"]) from None
    is_plain = all(_is_text(one) or pa.types.is_primitive(one) for one in table.schema.types)
    if table.column_names[: len(FIRST_COLUMNS)] != FIRST_COLUMNS or not is_plain:
        raise InputError(f"Evidence starts with the columns {', '.join(FIRST_COLUMNS)}. {remedy}", fields=["evidence"])
    return table


@dataclass(frozen=True)
class EvidenceFile:
    """This holds a certificate's evidence as it is stored, which is as Parquet."""

    parquet: bytes

    @classmethod
    def of(cls, row_groups: Iterable[pa.Table]) -> tuple[Self, str]:
        """Store the parts of a table of evidence, each as one of Parquet's row groups. Also give the table's hash."""
        first = next(parts := _hashed(row_groups, digest := hashlib.sha256()))
        return cls(_written(first.schema, chain([first], parts))), digest.hexdigest()

    def to_table(self) -> pa.Table:
        return pq.ParquetFile(io.BytesIO(self.parquet)).read()

    def to_frame(self) -> pd.DataFrame:
        """List the counted predictions, one to a row. Times are ISO 8601 text, as they are in the files."""
        return pd.DataFrame(self.to_table().to_pandas())

    def write(self, path: str | PathLike[str]) -> None:
        """Write the evidence as Parquet if the file's name ends in .parquet, and otherwise as CSV."""
        with Path(path).open("wb") as file:
            if Path(path).suffix.lower() == ".parquet":
                file.write(self.parquet)
            else:
                table = self.to_table()
                file.write(csv_heading(table.column_names))
                file.writelines(csv_lines(table))
