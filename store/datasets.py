"""Data sets. The parsed table is stored beside the file, so that a later reader never changes old data."""

from functools import reduce

from sqlalchemy import select
from sqlalchemy.orm import Session

from ergocert.core.certificate.document import DatasetFacts
from ergocert.core.errors import ConflictError
from ergocert.core.tables.description import describe_table
from ergocert.core.tables.options import ReadOptions
from ergocert.core.tables.table import Table
from ergocert.store import blobs, briefs, quotas, records
from ergocert.store.database import Database, lock_team
from ergocert.store.settings import Settings
from ergocert.store.tables import UNFINISHED, Dataset, StoredFit, new_id


def describe(team: str, sha256: str, options: ReadOptions, table: Table, warnings: list[str]) -> Dataset:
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


def create(session: Session, settings: Settings, dataset: Dataset) -> Dataset:
    """Its blobs have been drafted, and already count towards the team's storage."""
    quotas.check_storage(session, settings, dataset.team, adding=0)
    if parent := parent_of(dataset):
        records.get(session, Dataset, dataset.team, parent, lock=True)
    blobs.adopt(session, dataset)
    session.add(dataset)
    return dataset


def load(database: Database, team: str, dataset_id: str) -> tuple[Dataset, Table]:
    with database.read() as session:
        dataset = records.get(session, Dataset, team, dataset_id)
        parts = [blobs.read(session, dataset, "table", owner) for owner in (*(dataset.ancestors or ()), dataset.id)]
    first, *added = map(Table.from_parquet, parts)
    return dataset, first.followed_by(reduce(Table.followed_by, added)) if added else first


def parent_of(dataset: Dataset) -> str | None:
    return dataset.ancestors[-1] if dataset.ancestors else None


def options_of(dataset: Dataset) -> ReadOptions:
    """Give the upload's parameters for a new record to keep, without any that this version does not have."""
    return ReadOptions.read({name: value for name, value in dataset.upload.items() if name in ReadOptions.model_fields})


def facts(dataset: Dataset) -> DatasetFacts:
    options = options_of(dataset)
    return DatasetFacts(
        id=dataset.id, name=options.name, sha256=dataset.sha256, upload=options, parent=parent_of(dataset)
    )


def delete(session: Session, team: str, dataset_id: str) -> None:
    lock_team(session, team)
    dataset = records.get(session, Dataset, team, dataset_id, lock=True)
    if user := session.scalar(
        select(StoredFit.id).where(StoredFit.dataset_id == dataset.id, StoredFit.state.in_(UNFINISHED)).limit(1)
    ):
        raise ConflictError(
            f"The {user.partition('_')[0]} {user} still needs this data set. Wait for it, or cancel it."
        )
    session.delete(dataset)
    others = session.execute(
        select(Dataset.id, Dataset.ancestors).where(Dataset.team == team, Dataset.id != dataset.id)
    )
    needed = {owner for own, ancestors in others for owner in (own, *(ancestors or ()))}
    # A table stays for as long as a later data set is built on it.
    blobs.remove_kinds(session, [dataset.id], ["original"])
    blobs.remove_kinds(session, {dataset.id, *(dataset.ancestors or ())} - needed, ["table"])
