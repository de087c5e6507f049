"""This module reads Parquet. The size that the footer states is checked first, and the true size as the rows come."""

import uuid
from zoneinfo import ZoneInfoNotFoundError

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from ergocert.core.errors import InputError, quote
from ergocert.core.limits import Limits
from ergocert.core.tables.grid import Grid, make_grid
from ergocert.core.tables.options import ReadOptions
from ergocert.core.tables.time.zones import fixed_zone

_BATCH_CELLS = 2**21
_CELL_BYTES = 10


def _open(data: bytes, limits: Limits) -> tuple[pq.ParquetFile, int]:
    """Open a Parquet file once its footer passes the limits. Also return how many rows can safely be read at once."""
    footer = pq.read_metadata(pa.BufferReader(data))
    limits.check_table(footer.num_rows, footer.num_columns, spare_columns=True)
    for field in footer.schema.to_arrow_schema():
        if pa.types.is_nested(getattr(field.type, "storage_type", field.type)):
            raise InputError(f"Column {quote(field.name)} holds lists or records. Give each value its own column.")
    groups = map(footer.row_group, range(footer.num_row_groups))
    parts = [group.column(place) for group in groups for place in range(group.num_columns)]
    # A cell may take as much as a number does, since the limit on cells bounds that.
    allowed = _CELL_BYTES * footer.num_rows * footer.num_columns
    limits.check_bytes(sum(part.total_uncompressed_size for part in parts) - allowed, "Unpacked, the file")
    # A text that many rows share is kept once, until its size written out is known. Arrow cannot do that
    # for the delta encodings, where any value may be as long as its whole part.
    texts = [part for part in parts if part.physical_type == "BYTE_ARRAY"]
    deltas = {part.path_in_schema for part in texts if any(name.startswith("DELTA") for name in part.encodings)}
    longest = max((part.total_uncompressed_size for part in texts if part.path_in_schema in deltas), default=0)
    longest += sum(max(8, footer.schema.column(place).length) for place in range(footer.num_columns))
    shared = {part.path_in_schema for part in texts} - deltas
    rows = min(_BATCH_CELLS // max(16, footer.num_columns), 8 * limits.max_upload_bytes // (longest + 1))
    return pq.ParquetFile(pa.BufferReader(data), metadata=footer, read_dictionary=shared), max(1, rows)


def _text_size(array: pa.Array) -> int:
    """Count the bytes that a column's text takes once each shared value is written out. Numbers count as 0."""
    if pa.types.is_dictionary(array.type) and not pa.types.is_primitive(array.type.value_type):
        return int(pc.sum(pc.binary_length(array.dictionary).take(array.indices)).as_py() or 0)
    return 0 if pa.types.is_primitive(array.type) else int(array.nbytes)


def _with_offsets(times: pa.Array) -> pa.Array:
    """Write times that have a zone as local text with their offsets from UTC.

    Arrow's own cast needs the host's time-zone files, where pandas falls back on the tzdata package.
    """
    in_utc, zone = pd.DatetimeIndex(times.cast(pa.timestamp(times.type.unit)).to_pandas()), times.type.tz
    try:
        local = in_utc.tz_localize("UTC").tz_convert(zone).tz_localize(None)
    except ZoneInfoNotFoundError:
        raise InputError(f"The file's times are in {quote(zone)}, which is no known zone. Save them in UTC.") from None
    minutes, places = np.unique((local - in_utc).total_seconds().fillna(0) / 60, return_inverse=True)
    offsets = ["Z" if zone == "UTC" else fixed_zone(int(one)).replace(":", "") for one in minutes]
    parts = (pa.array(local), pa.array(offsets).take(places), pa.scalar(""))
    return pc.binary_join_element_wise(*(part.cast(pa.large_string()) for part in parts))


def _readable(array: pa.Array, pandas_type: str) -> pa.Array:
    """Convert a column for a grid. Numbers and times with no zone stay, durations become seconds, and the rest text."""
    if pandas_type.startswith("period["):
        ordinals = getattr(array, "storage", array).fill_null(-(2**63)).to_numpy()
        return pa.array(pd.PeriodIndex.from_ordinals(ordinals, freq=pandas_type[len("period[") : -1]).astype(str))
    if pa.types.is_timestamp(array.type) and array.type.tz:
        return _with_offsets(array)
    if pa.types.is_integer(array.type) or pa.types.is_floating(array.type) or pa.types.is_timestamp(array.type):
        return array
    if (stored := getattr(array, "storage", array)).type == pa.binary(16):
        return pa.array([raw and str(uuid.UUID(bytes=raw)) for raw in stored.to_pylist()], pa.large_string())
    if pa.types.is_dictionary(array.type) and pa.types.is_string(array.type.value_type):
        return array
    if pa.types.is_date(array.type):
        dates = array.dictionary_encode()
        return pa.DictionaryArray.from_arrays(dates.indices, dates.dictionary.cast(pa.string()))
    if pa.types.is_duration(array.type):
        return pc.divide(array.cast(pa.duration("us"), safe=False).cast(pa.int64()).cast(pa.float64(), safe=False), 1e6)
    try:
        return stored.cast(pa.large_string())
    except pa.ArrowInvalid:  # bytes that are no text, such as a hash
        return pa.array([raw and raw.hex() for raw in stored.to_pylist()], pa.large_string())


def _read(data: bytes, limits: Limits) -> tuple[list[str], list[pa.ChunkedArray]]:
    """Read a Parquet file's names and columns in batches, within the limits. A pandas index comes first."""
    (file, batch_rows), rows, size = _open(data, limits), 0, 0
    names, written = file.schema_arrow.names, file.schema_arrow.pandas_metadata or {}
    types = {column["field_name"]: str(column["numpy_type"]) for column in written.get("columns", [])}
    chunks: list[list[pa.Array]] = [[] for _ in names]
    for batch in file.iter_batches(batch_rows, use_threads=False):
        batch.validate(full=True)
        rows, size = rows + len(batch), size + sum(map(_text_size, batch.columns))
        limits.check_table(rows, len(names), spare_columns=True)
        limits.check_bytes(size - _CELL_BYTES * rows * len(names), "Written out, the text of the cells")
        for arrays, name, array in zip(chunks, names, batch.columns, strict=True):
            arrays.append(_readable(array, types.get(name, "")))
    # pandas stores its index last.
    order = sorted(range(len(names)), key=lambda place: names[place] not in written.get("index_columns", []))
    return [names[place] for place in order], [pa.chunked_array(chunks[place]) for place in order if rows]


def read_parquet(data: bytes, options: ReadOptions, limits: Limits, warnings: list[str]) -> Grid:
    """Read the cells of a Parquet file, and refuse one that is damaged or holds lists or records."""
    try:
        names, arrays = _read(data, limits)
    except MemoryError:  # Arrow's is an ArrowException too
        raise
    except (pa.ArrowException, OSError, OverflowError, ValueError, LookupError, TypeError, AttributeError) as error:
        raise InputError(f"This Parquet file is damaged, cut short or not all plain values: {quote(error)}.") from None
    return make_grid(names, arrays, None, options, limits, warnings)
