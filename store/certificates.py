"""Certificates, which never change, and their monitors, which do."""

from collections.abc import Sequence
from functools import partial

from sqlalchemy import func, select, update
from sqlalchemy.orm import Session

from ergocert.core.certificate.document import Certificate, Findings
from ergocert.core.certificate.issue import issue
from ergocert.core.certificate.signature import Signature
from ergocert.core.errors import ConflictError
from ergocert.core.intervals.state import IntervalState
from ergocert.core.monitor.state import MonitorState
from ergocert.core.rows.fingerprint import Fingerprints
from ergocert.core.tables.table import Table
from ergocert.store import datasets, labels, ordinals, records, signing
from ergocert.store.settings import Settings
from ergocert.store.tables import Dataset, Monitor, Observations, StoredCertificate, new_id


def _batch(team: str, certificate_id: str, rows: Table) -> Observations:
    first, last = rows.times[[0, -1]].tolist()
    parquet = rows.to_parquet()
    return Observations(
        team=team, certificate_id=certificate_id, first_time=first, last_time=last, rows=parquet, size=len(parquet)
    )


def create(
    session: Session,
    settings: Settings,
    dataset: Dataset,
    fit_id: str | None,
    findings: Findings,
    latest: Table,
    fingerprints: Fingerprints,
    intervals: IntervalState | None = None,
) -> StoredCertificate:
    count = partial(ordinals.count_another, session, dataset, fingerprints)
    issued = issue(findings, new_id("cert"), fit_id, datasets.facts(dataset), count)
    document = issued.to_dict()
    certificate = StoredCertificate(
        id=issued.id,
        team=dataset.team,
        dataset_id=dataset.id,
        fit_id=fit_id,
        document=document,
        signature=signing.sign(session, settings, document),
    )
    session.add(certificate)
    session.flush()
    labels.attach(session, certificate, findings.resolved_spec.labels)
    state = {"intervals": intervals.to_dict()} if intervals else {}
    batch = _batch(dataset.team, issued.id, latest.past(findings.resolved_spec.targets))
    session.add_all(
        [batch, Monitor(team=dataset.team, certificate_id=issued.id, state=state, latest_rows=latest.to_parquet())]
    )
    return certificate


def load(session: Session, team: str, certificate_id: str) -> tuple[Certificate, Monitor]:
    stored = records.get(session, StoredCertificate, team, certificate_id)
    return Certificate.read(stored.document), session.get_one(Monitor, stored.id)


def signature_of(session: Session, settings: Settings, team: str, certificate_id: str) -> Signature:
    """One that was issued with no key at hand is signed now."""
    stored = records.get(session, StoredCertificate, team, certificate_id, lock=True)
    stored.signature = stored.signature or signing.sign(session, settings, stored.document)
    if stored.signature is None:
        raise ConflictError("This service has no key to sign with. Its operator sets ERGOCERT_SIGNING_KEY_FILE.")
    return Signature.read(stored.signature)


def counted_until(session: Session, monitor: Monitor) -> int:
    """The time of the last row that has come. Its latest rows may go on into the future."""
    return int(
        session.execute(
            select(func.max(Observations.last_time)).filter_by(certificate_id=monitor.certificate_id)
        ).scalar_one()
    )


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
