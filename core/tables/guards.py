"""This module takes off guards, the apostrophes that mark text in a spreadsheet, so that Ergocert's CSV reads back."""

from collections.abc import Collection, Sequence
from dataclasses import replace

import pyarrow as pa
import pyarrow.compute as pc

from ergocert.core.errors import quote
from ergocert.core.spreadsheet import without_guards
from ergocert.core.tables.conform import Record
from ergocert.core.tables.grid import Grid
from ergocert.core.tables.table import Table


def unguarded_grid(grid: Grid, warnings: list[str]) -> Grid:
    """Return a text file's grid without guards, the apostrophes that mark a name or a cell as no formula."""
    if grid.separator is None:
        return grid
    names, columns = without_guards(grid.columns), {}
    changed = dict(names)
    for name, cells in grid.columns.items():
        columns[names.get(name, name)] = cells
        is_text = pa.types.is_string(cells.type) or pa.types.is_large_string(cells.type)
        if is_text and pc.any(pc.starts_with(cells, "'")).as_py():
            changed |= (plain := without_guards(cells.unique().drop_null().to_pylist()))
            texts = [plain.get(text, text) for text in cells.to_pylist()]
            columns[names.get(name, name)] = pa.chunked_array([texts], cells.type)
    if changed:
        guarded, meant = next(iter(changed.items()))
        warnings.append(f"{quote(guarded)} is read as {quote(meant)}: its apostrophe only marks text in a spreadsheet.")
    return replace(grid, columns=columns)


def _meant(texts: Collection[str], known: Collection[str], is_from_file: bool) -> dict[str, str]:
    """Map guarded texts to plain ones if that matches more of the `known` names, and otherwise return no changes.

    In a tie, a file is taken as guarded and JSON is not.
    """
    plain = without_guards(texts)
    gain = sum((meant in known) - (guarded in known) for guarded, meant in plain.items())
    return plain if gain > 0 or (gain == 0 and is_from_file) else {}


def unguarded_records(records: Sequence[Record], known: Table, is_from_file: bool) -> Sequence[Record]:
    """Return later rows without spreadsheet guards (leading apostrophes) on their columns, series and labels.

    A name that `known` has with an apostrophe before it keeps that apostrophe.
    """
    spellings = {name: set(column.labels) for name, column in known.columns.items() if column.labels}
    if panel := known.panel:
        spellings |= {name: {key[place] for key in panel.keys} for place, name in enumerate(panel.by)}
    keys = {key for record in records for key in record}
    if names := _meant(keys, {*known.columns, *known.clock.columns, *spellings}, is_from_file):
        records = [{names.get(key, key): value for key, value in record.items()} for record in records]
    for name, spelled in spellings.items():
        texts = {text for record in records if isinstance(text := record.get(name), str)}
        if plain := _meant(texts, spelled, is_from_file):
            records = [
                record | {name: plain[text]} if (text := str(record.get(name))) in plain else record
                for record in records
            ]
    return records
