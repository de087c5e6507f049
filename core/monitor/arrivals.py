"""Posted rows, sorted into the new, the repeated and the refused."""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from itertools import product

import numpy as np
import pandas as pd

from ergocert.core.arrays import Integers
from ergocert.core.certificate.document import Certificate
from ergocert.core.errors import InputError, quote
from ergocert.core.spec import ExternalSpec
from ergocert.core.tables.columns import label_places
from ergocert.core.tables.conform import STRAY, Record, cell_text, from_records, with_names
from ergocert.core.tables.table import Table
from ergocert.core.tables.text import fold, missing_spellings


def _check_labels(
    certificate: Certificate, latest: Table, records: Sequence[Record], missing: Sequence[str]
) -> list[Record]:
    """Refuse a label that is no class, and turn an outside model's label for one of two into a probability."""
    spec = certificate.resolved_spec
    if not spec.is_of_classes:
        return list(records)
    target = latest.columns[certificate.headline.target]
    places = label_places(target)
    allowed = {*places, *map(fold, missing_spellings(missing))}
    name = spec.source.column if isinstance(spec, ExternalSpec) and spec.source else None
    labelled = [target.name, name] if name is not None and len(target.labels) > 2 else [target.name]
    for (number, record), column in product(enumerate(records, 1), labelled):
        if fold(text := cell_text(record.get(column))) not in allowed:
            raise InputError(
                f"Row {number} has {quote(text)} for {quote(column)}, whose labels are "
                f"{' and '.join(map(quote, target.labels))}."
            )
    if name is None or name in labelled:
        return list(records)
    return [
        {**record, name: places.get(fold(cell_text(record[name])), record[name])} if name in record else record
        for record in records
    ]


def read_rows(certificate: Certificate, latest: Table, records: Sequence[Record], first_row: int | None) -> Table:
    """With no time column, rows are numbered from `first_row`, which is by default the next one."""
    clock, options = latest.clock, certificate.dataset.read_options
    records = _check_labels(certificate, latest, with_names(records, latest.columns), options.missing)
    if clock.columns and first_row is not None:
        raise InputError(
            f"`first_row` is for data with no time column. These rows go by {quote(','.join(clock.columns))}."
        )
    if clock.columns:
        records = list({frozenset(record.items()): record for record in records}.values())
    table, places = from_records(
        records, clock, list(latest.columns.values()), options, latest.panel.by if latest.panel else ()
    )
    if len(strays := np.flatnonzero(places == STRAY)):
        raise InputError(
            f"Row {strays[0] + 1} has a time that is off the series' clock, or far from the rest. Leave it out."
        )
    if len(back := np.flatnonzero(np.diff(places) < 0)) and not latest.panel:
        later, earlier = clock.show(table.times[places[back[0] : back[0] + 2]])
        raise InputError(f"The rows are out of order: {earlier} comes after {later}. Send them oldest first.")
    return table if clock.columns else replace(table, times=table.times - 1 + (first_row or int(latest.times[-1]) + 1))


def _members_in(known: Table, posted: Table) -> Integers:
    return known.panel.places(posted.panel.keys)[posted.members] if known.panel and posted.panel else posted.members


def only_new(posted: Table, latest: Table, earlier: Iterable[Table]) -> Table:
    """Drop the rows that came before. `earlier` holds all that were stored in the span of `posted`."""
    clock, lasts = posted.clock, np.full(latest.series_count + 1, np.iinfo(np.int64).min)
    np.maximum.at(lasts, latest.members, latest.times)
    is_old = posted.times <= (lasts := lasts[_members_in(latest, posted)])
    old, known = posted.take(is_old), np.zeros(is_old.sum(), bool)
    for stored in earlier:
        slots = pd.MultiIndex.from_arrays([stored.times, stored.members])
        places = slots.get_indexer(pd.MultiIndex.from_arrays([old.times, _members_in(stored, old)]))
        known |= (ours := places >= 0)
        for name, values in old.values.items():
            same = np.isclose(values[ours], stored.values[name][places[ours]], rtol=1e-12, atol=0, equal_nan=True)
            if not same.all():
                raise InputError(
                    f"The row at {clock.show_one(old.times[ours][~same][0])} came before "
                    f"with another value of {quote(name)}. "
                    "A row cannot be changed once it is counted."
                )
    if not known.all():
        raise InputError(
            f"The row at {clock.show_one(old.times[~known][0])} is out of order: "
            f"rows up to {clock.show_one(lasts[is_old][~known][0])} "
            "have been counted already. Send only later rows."
        )
    return posted.take(~is_old)
