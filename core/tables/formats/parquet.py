"""Parquet. Its footer states its size, which is checked first, and again as the rows come."""

import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from ergocert.core.errors import InputError, quote
from ergocert.core.limits import Limits
from ergocert.core.tables.grid import Grid, make_grid

_BATCH_CELLS = 2**20


def _open(data: bytes, limits: Limits) -> pq.ParquetFile:
    footer = pq.read_metadata(pa.BufferReader(data))
    limits.check_table(footer.num_rows, footer.num_columns, spare_columns=True)
    for field in footer.schema.to_arrow_schema():
        if pa.types.is_nested(getattr(field.type, "storage_type", field.type)):
            raise InputError(f"Column {quote(field.name)} holds lists or records. Give each value its own column.")
    groups = map(footer.row_group, range(footer.num_row_groups))
    parts = [group.column(place) for group in groups for place in range(group.num_columns)]
    limits.check_bytes(sum(part.total_uncompressed_size for part in parts), "Unpacked, the file")
    # A text that many rows share is kept once, until its size written out is known.
    plain = {part.path_in_schema for part in parts if not part.has_dictionary_page}
    shared = {part.path_in_schema for part in parts if part.physical_type == "BYTE_ARRAY"} - plain
    return pq.ParquetFile(pa.BufferReader(data), metadata=footer, read_dictionary=shared)


def _text_size(array: pa.Array) -> int:
    if pa.types.is_dictionary(array.type) and not pa.types.is_primitive(array.type.value_type):
        return int(pc.sum(pc.binary_length(array.dictionary).take(array.indices)).as_py() or 0)
    return 0 if pa.types.is_primitive(array.type) else int(array.nbytes)


def _readable(array: pa.ChunkedArray, pandas_type: str) -> pa.ChunkedArray:
    """Numbers stay as they are, and all else becomes text."""
    if pandas_type.startswith("period["):
        ordinals = pa.chunked_array([getattr(chunk, "storage", chunk) for chunk in array.chunks]).fill_null(-(2**63))
        periods = pd.PeriodIndex.from_ordinals(ordinals.to_numpy(), freq=pandas_type[len("period[") : -1])
        return pa.chunked_array([pa.array(periods.astype(str))])
    if pa.types.is_integer(array.type) or pa.types.is_floating(array.type):
        return array
    if pa.types.is_duration(array.type):
        return pc.divide(array.cast(pa.duration("us"), safe=False).cast(pa.int64()).cast(pa.float64(), safe=False), 1e6)
    text = array.cast(pa.large_string())
    text.validate(full=True)
    return text


def read_parquet(data: bytes, limits: Limits, warnings: list[str]) -> Grid:
    try:
        file, batches, rows, size = _open(data, limits), [], 0, 0
        schema = file.schema_arrow
        for batch in file.iter_batches(_BATCH_CELLS // max(16, len(schema)), use_threads=False):
            batch.validate(full=True)
            rows, size = rows + len(batch), size + sum(map(_text_size, batch.columns))
            limits.check_table(rows, len(schema), spare_columns=True)
            limits.check_bytes(size, "Written out, the text of the cells")
            batches.append(batch)
        table, written = pa.Table.from_batches(batches, schema), schema.pandas_metadata or {}
        types = {column["field_name"]: str(column["numpy_type"]) for column in written.get("columns", [])}
        # pandas stores its index last.
        order = sorted(
            range(len(schema)), key=lambda place: schema.names[place] not in written.get("index_columns", [])
        )
        names = [schema.names[place] for place in order]
        arrays = [_readable(table[place], types.get(schema.names[place], "")) for place in order] if rows else []
    except (pa.ArrowException, OSError, ValueError, LookupError, TypeError, AttributeError) as error:
        raise InputError(f"This Parquet file is damaged, cut short or not all plain values: {quote(error)}.") from None
    return make_grid(names, arrays, None, limits, warnings)
