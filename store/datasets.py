"""This stores data sets. The parsed table is kept beside the file, so that a later reader never changes old data."""

import io
from collections.abc import Iterable, Sequence

from sqlalchemy import delete as delete_rows
from sqlalchemy import exists, select
from sqlalchemy.orm import Session

from ergocert.core.certificate.records.certificate import DatasetFacts
from ergocert.core.limits import Limits
from ergocert.core.tables.description import describe_table
from ergocert.core.tables.options import ReadOptions
from ergocert.core.tables.shards import Shards, head_of_parquet
from ergocert.core.tables.table import Table
from ergocert.store import blobs, briefs, jobs, quotas, records
from ergocert.store.database import Database, lock_team
from ergocert.store.settings import Settings
from ergocert.store.tables import Dataset, StoredFit, new_id, now

_MOST_SMALL_ROWS, _MOST_SMALL_CELLS = 100_000, 1_000_000


def describe(team: str, sha256: str, options: ReadOptions, table: Shards, warnings: list[str]) -> Dataset:
    """Make the row for a new data set, with its id and a description of its table. It is not stored yet."""
    upload, description = options.to_dict(), describe_table(table).to_dict()
    return Dataset(
        id=new_id("ds"),
        team=team,
        sha256=sha256,
        upload=upload,
        description=description,
        warnings=warnings,
        **briefs.columns(briefs.of_dataset(upload, description)),
    )


def _get_even_if_deleted(session: Session, team: str, dataset_id: str) -> Dataset:
    """Return a team's data set, even one that is deleted and kept for its fits, or raise `NotFoundError`."""
    if (dataset := session.scalar(select(Dataset).where(Dataset.team == team, Dataset.id == dataset_id))) is None:
        raise records.absent(Dataset, dataset_id)
    return dataset


def create(session: Session, settings: Settings, dataset: Dataset) -> Dataset:
    """Store a data set whose large values have been drafted. Raise `QuotaError` if they put its team over quota."""
    quotas.check_storage(session, settings, dataset.team, adding=0)
    if parent := parent_of(dataset):
        _get_even_if_deleted(session, dataset.team, parent)
    blobs.adopt(session, dataset)
    session.add(dataset)
    return dataset


def _owners(dataset: Dataset) -> list[str]:
    """List the ids under which a data set's table is stored in parts: its ancestors', and then its own."""
    return [*(dataset.ancestors or ()), dataset.id]


def _with_added(first: Shards, parts: Sequence[bytes]) -> Shards:
    """Merge the rows that were added to a data set, which `parts` hold in order, into its first table."""
    added = list(map(Table.from_parquet, parts))
    return first.followed_by(added[0].followed_by(*added[1:])) if added else first


def load_shards(database: Database, team: str, dataset_id: str, for_refit: bool = False) -> tuple[Dataset, Shards]:
    """Return a data set with its table, whose shards stay compressed until they are read.

    Only a refit finds one that was deleted and is kept for its fits.
    """
    with database.read() as session:
        if for_refit:
            dataset = _get_even_if_deleted(session, team, dataset_id)
        else:
            dataset = records.get(session, Dataset, team, dataset_id)
        first, *parts = (blobs.read(session, dataset, "table", owner) for owner in _owners(dataset))
    return dataset, _with_added(Shards.from_parquet(io.BytesIO(first)), parts)


def open_shards(session: Session, team: str, dataset_id: str) -> Shards:
    """Open a data set's table in this session, so that a shard is fetched only if it is read."""
    first, *later = _owners(dataset := records.get(session, Dataset, team, dataset_id))
    if (file := blobs.opened(session, team, first, "table")) is None:
        raise records.absent(Dataset, dataset_id)
    return _with_added(Shards.from_parquet(file), [blobs.read(session, dataset, "table", owner) for owner in later])


def load(database: Database, limits: Limits, team: str, dataset_id: str) -> tuple[Dataset, Table]:
    """Return a data set with its whole table. Raise `InputError`, before reading it, if that is too large to hold."""
    with database.read() as session:
        limits.check_whole(records.get(session, Dataset, team, dataset_id).description["rows"])
    dataset, shards = load_shards(database, team, dataset_id)
    return dataset, shards.whole()


def head_if_large(database: Database, team: str, dataset_id: str) -> tuple[Dataset, Table] | None:
    """Return a large data set with its first few rows, which show its columns, labels and clock.

    Only a worker may plan a job on such a table. A small data set gives None.
    """
    with database.read() as session:
        dataset = records.get(session, Dataset, team, dataset_id)
        rows, columns = dataset.description["rows"], len(dataset.description["columns"])
        if rows <= _MOST_SMALL_ROWS and rows * columns <= _MOST_SMALL_CELLS:
            return None
        if (file := blobs.opened(session, team, dataset.id, "table")) is None:
            raise records.absent(Dataset, dataset_id)
        return dataset, head_of_parquet(file)


def parent_of(dataset: Dataset) -> str | None:
    """Give the id of the data set that this one adds rows to, or None if it has no parent."""
    return dataset.ancestors[-1] if dataset.ancestors else None


def options_of(dataset: Dataset) -> ReadOptions:
    """Give the upload's parameters for a new record to keep, without any that this version does not have."""
    return ReadOptions.read({name: value for name, value in dataset.upload.items() if name in ReadOptions.model_fields})


def facts(dataset: Dataset) -> DatasetFacts:
    """Give the facts by which a certificate identifies a data set."""
    options = options_of(dataset)
    return DatasetFacts(
        id=dataset.id, name=options.name, sha256=dataset.sha256, upload=options, parent=parent_of(dataset)
    )


def delete(session: Session, team: str, dataset_id: str) -> None:
    """Delete a data set and its file. Its table stays for as long as a fit or a later data set needs it."""
    lock_team(session, team)
    dataset = records.get(session, Dataset, team, dataset_id, lock=True)
    jobs.refuse_while_needed(session, "data set", StoredFit.dataset_id == dataset.id)
    dataset.deleted_at = now()
    blobs.remove_kinds(session, [dataset.id], ["original"])
    discard_unneeded(session, team)


def discard_unneeded(session: Session, team: str) -> None:
    """Remove the rows and tables of deleted data sets once nothing needs them. Call it under the team's lock.

    A fit that has its certificate needs its data set to be refitted, and a data set needs the tables of its ancestors.
    """
    is_refittable = exists().where(
        StoredFit.dataset_id == Dataset.id, StoredFit.certificate_id.is_not(None), StoredFit.own_rows()
    )
    unneeded = delete_rows(Dataset).where(Dataset.team == team, Dataset.deleted_at.is_not(None), ~is_refittable)
    if gone := _table_owners(session.execute(unneeded.returning(Dataset.id, Dataset.ancestors))):
        needed = _table_owners(session.execute(select(Dataset.id, Dataset.ancestors).where(Dataset.team == team)))
        blobs.remove_kinds(session, gone - needed, ["table"])


def _table_owners(lineages: Iterable[tuple[str, list[str] | None]]) -> set[str]:
    """Collect the ids of some data sets and of all their ancestors, whose tables they need."""
    return {owner for own, ancestors in lineages for owner in (own, *(ancestors or ()))}
