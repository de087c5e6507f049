"""Certificates, which never change, and their monitors, which do."""

import hashlib
from collections.abc import Sequence
from functools import partial

from sqlalchemy import select, update
from sqlalchemy.dialects import postgresql, sqlite
from sqlalchemy.orm import Session

from ergocert.core.certificate.document import Certificate, Findings
from ergocert.core.certificate.issue import issue
from ergocert.core.monitor.state import MonitorState
from ergocert.core.tables.table import Table
from ergocert.store import datasets, labels, records
from ergocert.store.tables import Dataset, Monitor, Observations, Ordinal, StoredCertificate, new_id


def _next_ordinal(session: Session, dataset: Dataset, target: str) -> int:
    key = {
        "team": dataset.team,
        "file_sha256": dataset.sha256,
        "target_sha256": hashlib.sha256(target.encode()).hexdigest(),
    }
    insert = sqlite.insert(Ordinal) if session.get_bind().dialect.name == "sqlite" else postgresql.insert(Ordinal)
    counted = insert.values(**key, issued=1).on_conflict_do_update(
        index_elements=list(key), set_={"issued": Ordinal.issued + 1}
    )
    return int(session.execute(counted.returning(Ordinal.issued)).scalar_one())


def _batch(team: str, certificate_id: str, rows: Table) -> Observations:
    first, last = rows.times[[0, -1]].tolist()
    parquet = rows.to_parquet()
    return Observations(
        team=team, certificate_id=certificate_id, first_time=first, last_time=last, rows=parquet, size=len(parquet)
    )


def create(
    session: Session, dataset: Dataset, fit_id: str | None, findings: Findings, latest: Table
) -> StoredCertificate:
    issued = issue(findings, new_id("cert"), fit_id, datasets.facts(dataset), partial(_next_ordinal, session, dataset))
    certificate = StoredCertificate(
        id=issued.id, team=dataset.team, dataset_id=dataset.id, fit_id=fit_id, document=issued.to_dict()
    )
    session.add(certificate)
    session.flush()
    labels.attach(session, certificate, findings.resolved_spec.labels)
    batch = _batch(dataset.team, issued.id, latest)
    session.add_all([batch, Monitor(team=dataset.team, certificate_id=issued.id, state={}, latest_rows=batch.rows)])
    return certificate


def load(session: Session, team: str, certificate_id: str) -> tuple[Certificate, Monitor]:
    stored = records.get(session, StoredCertificate, team, certificate_id)
    return Certificate.read(stored.document), session.get_one(Monitor, stored.id)


def batches_between(session: Session, monitor: Monitor, first: int, last: int) -> Sequence[bytes]:
    overlaps = (Observations.last_time >= first, Observations.first_time <= last)
    return session.scalars(
        select(Observations.rows).where(Observations.certificate_id == monitor.certificate_id, *overlaps)
    ).all()


def advance_monitor(session: Session, seen: Monitor, state: MonitorState, latest: Table, new: Table) -> bool:
    """False, with nothing written, if another post came first."""
    unchanged = (Monitor.certificate_id == seen.certificate_id, Monitor.version == seen.version)
    change = (
        update(Monitor)
        .where(*unchanged)
        .values(state=state.to_dict(), latest_rows=latest.to_parquet(), version=seen.version + 1)
    )
    if session.scalar(change.returning(Monitor.version)) is None:
        return False
    session.add(_batch(seen.team, seen.certificate_id, new))
    return True
