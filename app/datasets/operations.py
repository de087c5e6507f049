"""These operations store, find and delete data sets."""

import hashlib
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import PurePath

import numpy as np
from sqlalchemy.orm import Session

from ergocert.app.datasets.schemas import DatasetsQuery, DatasetView, ShortDataset
from ergocert.app.http.bodies import Upload
from ergocert.app.http.downloads import Written
from ergocert.app.http.lists import written_page
from ergocert.app.http.pool import Context
from ergocert.app.http.rows import PostedRows, RowOptions
from ergocert.app.http.series_lists import SeriesQuery, listed
from ergocert.core.errors import InputError, NotFoundError, quote
from ergocert.core.tables.amounts import zeros_after
from ergocert.core.tables.description import describe_series
from ergocert.core.tables.events import numbered_after
from ergocert.core.tables.later import (
    changes,
    contents_sha256,
    known_rows,
    question_gaps,
    read_later,
    require_columns,
    with_new_labels,
)
from ergocert.core.tables.options import ReadOptions
from ergocert.core.tables.read import read_upload
from ergocert.core.tables.shards import Shards
from ergocert.core.tables.table import Table
from ergocert.core.wording import counted_are
from ergocert.store import blobs, datasets, idempotency, quotas, records
from ergocert.store.database import Database
from ergocert.store.idempotency import IdempotentRequest
from ergocert.store.tables import Dataset

_MOST_ANCESTORS = 1000


def _written(dataset: Dataset) -> Written:
    """Return a data set's id, with its description as JSON."""
    return Written(dataset.id, DatasetView.of(dataset).model_dump_json())


def upload(context: Context, request: IdempotentRequest, file: Upload, options: ReadOptions) -> Written:
    """Read an uploaded file as a table, store both as a new data set, and return its description."""
    data, (settings, database) = file.path.read_bytes(), context
    if options.name is None and file.filename:
        options = options.model_copy(update={"name": PurePath(file.filename).stem[:200]})
    sha256 = hashlib.sha256(data).hexdigest()
    request = request.about("dataset", sha256, options.to_dict())
    if earlier := idempotency.earlier(database, request, Dataset):
        return _written(earlier)
    with database.read() as session:
        quotas.check_storage(session, settings, request.team, len(data))
    table, warnings = read_upload(data, options, settings)
    shards = Shards.of(table)
    dataset, parquet = datasets.describe(request.team, sha256, options, shards, warnings), shards.to_parquet()

    def create(session: Session) -> Dataset:
        return datasets.create(session, settings, dataset)

    with blobs.drafted(database, dataset, {"original": data, "table": parquet}):
        return _written(idempotency.create_once(database, request, Dataset, create))


def store_child(
    context: Context, request: IdempotentRequest, parent: Dataset, table: Shards, added: Table, warnings: list[str]
) -> Dataset:
    """Store a new data set that is `parent`, whose table is `table`, followed or corrected by the rows `added`.

    Only the added rows are stored. It raises `InputError` if the whole would pass a limit.
    """
    (settings, database), whole = context, table.followed_by(added)
    if len(ancestors := [*(parent.ancestors or ()), parent.id]) > _MOST_ANCESTORS:
        raise InputError(
            f"Rows have been added {_MOST_ANCESTORS:,} times, which is the limit. Upload the whole file anew."
        )
    settings.check_series(whole.outline.series_count)
    child = datasets.describe(request.team, "", datasets.options_of(parent), whole, warnings)
    settings.check_table(child.description["rows"], len(whole.outline.columns))
    child.sha256 = contents_sha256(whole)
    child.ancestors = ancestors
    with blobs.drafted(database, child, {"table": added.to_parquet()}):
        return idempotency.create_once(
            database, request, Dataset, lambda session: datasets.create(session, settings, child)
        )


def add_rows(context: Context, request: IdempotentRequest, dataset_id: str, body: Upload, query: RowOptions) -> Written:
    """Make a new data set from an existing one and some later or corrected rows, and return its description."""
    (settings, database), posted, warnings = context, PostedRows.of(body, query, context.settings), list[str]()
    request = request.about("rows", dataset_id, posted.contents)
    if earlier := idempotency.earlier(database, request, Dataset):
        return _written(earlier)
    parent, shards = datasets.load_shards(database, request.team, dataset_id)
    table = shards.outline
    if table.cutoffs:
        raise InputError("Rows cannot be added to a cross-validation's output. Upload the longer one.")
    options, last = datasets.options_of(parent), max(int(shard.times[-1]) for shard in shards)
    rows = posted.records(options, table, settings, warnings)
    known = replace(
        table, columns={name: with_new_labels(column, rows, options.missing) for name, column in table.columns.items()}
    )
    sent = read_later(known, rows, options, posted.options.first_row or last + 1)
    table = known_rows(shards, sent.table.times)
    sent = sent._replace(table=numbered_after(table, sent.table))
    question_gaps(table, last, sent.table.times, posted.options.allow_gap, warnings)
    added, is_new = changes(table, sent._replace(table=zeros_after(table, sent.table, settings)), replaces=True)
    if len(sent.absent) == len(table.columns):
        require_columns(sent, np.ones(1, bool), sent.absent)
    warnings += [
        f"The new rows have no {quote(name)}, so it is missing in them." for name in sent.absent if is_new.any()
    ]
    if corrected := int((~is_new).sum()):
        warnings.append(f"{counted_are(corrected, 'row')} there already, and corrected.")
    return _written(store_child(context, request, parent, shards, added, warnings))


def table_file(context: Context, team: str, dataset_id: str) -> bytes:
    """Return a data set's whole table as a Parquet file."""
    return datasets.load_shards(context.database, team, dataset_id)[1].to_parquet()


def page(context: Context, team: str, query: DatasetsQuery) -> bytes:
    """Return one page of the team's data sets that match the query, as JSON."""
    filters = query.common_filters(Dataset)
    filters += [] if query.name is None else [Dataset.brief["name"].as_string() == query.name]
    only = [Dataset.brief, Dataset.ancestors] if query.view == "short" else None
    with context.database.read() as session:
        found, cursor = records.page(session, Dataset, team, query.limit, query.cursor, *filters, only=only)
    return written_page((ShortDataset.of(one) if only else DatasetView.of(one) for one in found), cursor)


def get(context: Context, team: str, dataset_id: str) -> str:
    """Return a data set's description as JSON."""
    with context.database.read() as session:
        dataset = records.get(session, Dataset, team, dataset_id)
    return _written(dataset).body


def delete(database: Database, team: str, dataset_id: str) -> None:
    """Delete a data set. Its fits and certificates stay."""
    with database.write() as session:
        datasets.delete(session, team, dataset_id)


@contextmanager
def _named_in_body() -> Iterator[None]:
    """Report a missing data set as an `InputError`: the route exists, so it is the request that is wrong."""
    try:
        yield
    except NotFoundError as error:
        raise InputError(f"dataset: {error}", fields=["dataset"]) from None


def load_named(context: Context, team: str, dataset_id: str) -> tuple[Dataset, Table]:
    """Load the data set that a request's body names, with its table."""
    with _named_in_body():
        return datasets.load(context.database, context.settings, team, dataset_id)


def head_of_named(database: Database, team: str, dataset_id: str) -> tuple[Dataset, Table] | None:
    """Load the data set that a request's body names with its first rows, if it is too large to check whole."""
    with _named_in_body():
        return datasets.head_if_large(database, team, dataset_id)


def series(context: Context, team: str, dataset_id: str, query: SeriesQuery) -> str:
    """Describe each series of a data set, as JSON or CSV."""
    return listed(describe_series(datasets.load_shards(context.database, team, dataset_id)[1]), query)
