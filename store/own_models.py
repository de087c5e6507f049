"""This stores the certificates of users' own models, and queues those that are left to a worker."""

import json

from sqlalchemy.orm import Session

from ergocert.core.certificate.own_model import OwnFindings
from ergocert.core.evidence.fingerprint import Fingerprints
from ergocert.core.spec import ExternalSpec
from ergocert.store import blobs, certificates, fits, monitors, records
from ergocert.store.settings import Settings
from ergocert.store.tables import CertificateJob, Dataset, StoredCertificate, new_id


def save(
    session: Session, settings: Settings, dataset: Dataset, found: OwnFindings, prints: Fingerprints
) -> StoredCertificate:
    """Issue and store the certificate of a user's own model, with its monitor and the data for its plots."""
    beginning = monitors.Beginning.of(found.latest, found.findings.resolved_spec.targets, found.intervals)
    certificate = certificates.create(
        session, settings, dataset, None, found.findings, beginning, prints, found.evidence
    )
    blobs.write(session, certificate, "details", json.dumps(found.details).encode())
    return certificate


def queue(session: Session, team: str, spec: ExternalSpec) -> CertificateJob:
    """Queue a job that certifies a user's own model, and return its row."""
    # The lock keeps the data set from being deleted before this row can be seen.
    dataset = records.get(session, Dataset, team, spec.dataset, lock=True)
    fits.require_baseline(session, team, spec)
    # A certificate says which fields were left to their defaults.
    sent = spec.model_dump(mode="json", exclude_unset=True)
    job = CertificateJob(id=new_id("job"), team=team, dataset_id=dataset.id, spec=sent, rows={}, warnings=[])
    session.add(job)
    session.flush()
    return job
