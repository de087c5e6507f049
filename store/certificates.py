"""Certificates, which never change, and their monitors, which do."""

from functools import partial

from sqlalchemy.orm import Session

from ergocert.core.certificate.document import Certificate, Findings
from ergocert.core.certificate.issue import issue
from ergocert.core.certificate.signature import Signature
from ergocert.core.errors import ConflictError
from ergocert.core.intervals.state import IntervalState
from ergocert.core.rows.fingerprint import Fingerprints
from ergocert.core.tables.table import Table
from ergocert.store import datasets, labels, monitors, ordinals, records, signing
from ergocert.store.settings import Settings
from ergocert.store.tables import Dataset, Monitor, StoredCertificate, new_id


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
    monitors.create(session, certificate, latest, findings.resolved_spec.targets, intervals)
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
