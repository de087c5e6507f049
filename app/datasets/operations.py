"""Storing, finding and deleting data sets."""

import hashlib
from pathlib import PurePath

from sqlalchemy.orm import Session

from ergocert.app.datasets.schemas import DatasetView
from ergocert.app.http.bodies import Upload
from ergocert.app.http.lists import Page, PageQuery
from ergocert.app.http.pool import Context
from ergocert.app.http.series_lists import SeriesQuery, listed
from ergocert.core.errors import InputError, NotFoundError
from ergocert.core.tables.description import describe_series
from ergocert.core.tables.options import ReadOptions
from ergocert.core.tables.read import read_table
from ergocert.core.tables.table import Table
from ergocert.store import blobs, datasets, idempotency, quotas, records
from ergocert.store.database import Database
from ergocert.store.idempotency import IdempotentRequest
from ergocert.store.tables import Dataset


def upload(context: Context, request: IdempotentRequest, file: Upload, options: ReadOptions) -> DatasetView:
    data, (settings, database) = file.path.read_bytes(), context
    if options.name is None and file.filename:
        options = options.model_copy(update={"name": PurePath(file.filename).stem[:200]})
    sha256 = hashlib.sha256(data).hexdigest()
    request = request.about("dataset", sha256, options.to_dict())
    if earlier := idempotency.earlier(database, request, Dataset):
        return DatasetView.of(earlier)
    with database.read() as session:
        quotas.check_storage(session, settings, request.team, len(data))
    table, warnings = read_table(data, options, settings)
    dataset, parquet = datasets.describe(request.team, sha256, options, table, warnings), table.to_parquet()

    def create(session: Session) -> Dataset:
        return datasets.create(session, settings, dataset)

    with blobs.drafted(database, dataset, {"original": data, "table": parquet}):
        return DatasetView.of(idempotency.create_once(database, request, Dataset, create))


def page(database: Database, team: str, query: PageQuery) -> Page[DatasetView]:
    with database.read() as session:
        found, cursor = records.page(session, Dataset, team, query.limit, query.cursor)
    return Page(items=[DatasetView.of(dataset) for dataset in found], next=cursor)


def get(database: Database, team: str, dataset_id: str) -> DatasetView:
    with database.read() as session:
        return DatasetView.of(records.get(session, Dataset, team, dataset_id))


def delete(database: Database, team: str, dataset_id: str) -> None:
    with database.write() as session:
        datasets.delete(session, team, dataset_id)


def load_named(database: Database, team: str, dataset_id: str) -> tuple[Dataset, Table]:
    """One that a body names: the route exists, so it is the request that is wrong."""
    try:
        return datasets.load(database, team, dataset_id)
    except NotFoundError as error:
        raise InputError(f"dataset: {error}", fields=["dataset"]) from None


def series(context: Context, team: str, dataset_id: str, query: SeriesQuery) -> str:
    """As JSON or CSV."""
    return listed(describe_series(datasets.load(context.database, team, dataset_id)[1]), query)
