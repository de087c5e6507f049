"""This reads posted rows as the certified file was read, and checks them against the certificate's own rows."""

from collections.abc import Sequence
from itertools import product

from ergocert.core.certificate.records.certificate import Certificate
from ergocert.core.errors import InputError, quote
from ergocert.core.evidence.targets import watched_columns
from ergocert.core.model.draws import Model
from ergocert.core.tables.columns import label_places
from ergocert.core.tables.conform import Record, cell_text, with_names
from ergocert.core.tables.later import Sent, changes, read_later
from ergocert.core.tables.table import Table
from ergocert.core.tables.text import fold, missing_spellings
from ergocert.core.wording import counted_are


def _check_labels(
    certificate: Certificate, latest: Table, records: Sequence[Record], missing: Sequence[str]
) -> list[Record]:
    """Refuse a label that is no class. Where an own model predicts one of two labels, make that a probability."""
    spec = certificate.by_target()[0].resolved_spec
    if not spec.is_of_classes:
        return list(records)
    target = latest.columns[certificate.headline.target]
    places = label_places(target)
    allowed = {*places, *map(fold, missing_spellings(missing))}
    name = spec.source.column if spec.source else None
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


def read_rows(certificate: Certificate, latest: Table, records: Sequence[Record], first_row: int) -> Sent:
    """Read posted records into a table with the columns of `latest`, using the certified file's options.

    With no time column, rows are numbered from `first_row`. Raises `InputError` for a row that cannot be read.
    """
    options = certificate.dataset.read_options
    records = _check_labels(certificate, latest, with_names(records, latest.columns), options.missing)
    return read_later(latest, records, options, first_row)


def needed_columns(certificate: Certificate, model: Model | None, latest: Table) -> set[str]:
    """Name the columns that posted rows must have.

    A column that only a requirement reads may be left out, and that requirement is then not watched.
    """
    spec = certificate.by_target()[0].resolved_spec
    read = [column.name for column in model.encoding.columns] if model else []
    source = [spec.source.column] if spec.source else []
    return latest.columns.keys() - set(watched_columns(spec)).difference(
        spec.targets, read, source, certificate.metric.columns.values()
    )


def after_certificate(certificate: Certificate, certified: Table, end: int, sent: Sent, warnings: list[str]) -> Sent:
    """Drop the posted rows that are from the certificate's own period, whose last outcome is at the time `end`.

    `certified` holds its latest rows: at least each sent series' last outcome, and those at the times that were sent.
    Old rows that are not in `certified` add a line to `warnings`. Raises `InputError` if there are such rows and no
    later ones, or if a row would change one of the certificate's.
    """
    targets, table = certificate.resolved_spec.targets, sent.table
    is_later = certified.are_later(table, targets)
    remedy = "It is one of the certificate's own rows, which never change. Add it to the data set, and certify that."
    old, is_unknown = changes(certified, sent._replace(table=table.take(~is_later)), False, remedy)
    if is_unknown.any() and is_later.any():
        warnings.append(
            f"{counted_are(int((~is_later).sum()), 'row')} from the certificate's own period, and passed over."
        )
    elif is_unknown.any():
        raise InputError(
            f"The row at {table.clock.stamp(old.times[is_unknown][0])} is out of order: the certificate covers "
            f"rows up to {table.clock.stamp(end)}. Send only later rows."
        )
    return sent._replace(table=table.take(is_later))
