"""This stores certificates, which never change, and starts their monitors, which do."""

import json
from collections.abc import Collection, Sequence
from functools import partial
from typing import IO

from sqlalchemy import ColumnElement, Text, cast, select, update
from sqlalchemy.orm import Session

from ergocert.core.certificate.issue import issue
from ergocert.core.certificate.records.certificate import Certificate, Findings
from ergocert.core.certificate.records.signature import Signature
from ergocert.core.errors import ConflictError
from ergocert.core.evidence.file import EvidenceFile
from ergocert.core.evidence.fingerprint import Fingerprints
from ergocert.core.monitor.state import MonitorState
from ergocert.core.monitor.status import status_of
from ergocert.store import blobs, briefs, counting_jobs, datasets, jobs, labels, monitors, ordinals, records, signing
from ergocert.store.database import lock_team
from ergocert.store.settings import Settings
from ergocert.store.tables import Base, Dataset, Json, Monitor, StoredCertificate, StoredFit, new_id


def create(
    session: Session,
    settings: Settings,
    dataset: Dataset,
    fit_id: str | None,
    findings: Findings,
    beginning: monitors.Beginning,
    fingerprints: Fingerprints,
    evidence: EvidenceFile | None,
) -> StoredCertificate:
    """Issue, sign and store a certificate for some findings, and start its monitor from `beginning`.

    `fit_id` is None for a user's own model. `fingerprints` identify each target's rows, to count the certificates that
    share them.
    """
    count = partial(ordinals.count_another, session, dataset, fingerprints)
    issued = issue(findings, new_id("cert"), fit_id, datasets.facts(dataset), count)
    certificate = add(session, settings, dataset.team, issued, evidence, beginning.timezone)
    monitors.create(session, certificate.team, issued, beginning)
    return certificate


def add(
    session: Session,
    settings: Settings,
    team: str,
    issued: Certificate,
    evidence: EvidenceFile | None,
    zone: str | None,
) -> StoredCertificate:
    """Sign and store an issued certificate, with its labels and its evidence. `zone` is that of its data's clock."""
    document = issued.to_dict()
    certificate = StoredCertificate(
        id=issued.id,
        team=team,
        dataset_id=issued.dataset.id,
        fit_id=issued.fit,
        document=document,
        size=len(json.dumps(document)),
        signature=signing.sign(session, settings, document),
        **briefs.columns(briefs.of_certificate(document) | {"timezone": zone}),
    )
    session.add(certificate)
    session.flush()
    if evidence:
        blobs.write(session, certificate, "evidence", evidence.parquet)
    labels.attach(session, certificate, issued.resolved_spec.labels)
    return certificate


def monitor_id(stored: StoredCertificate) -> str:
    """Give the id of the certificate whose monitor watches this one: its own, or for a renewal, that of the first."""
    return str(stored.brief["renews"]["monitor"]) if "renews" in stored.brief else stored.id


def load(session: Session, team: str, certificate_id: str) -> tuple[Certificate, Monitor]:
    """Return the monitor that watches a team's certificate, after the certificate that it was started for.

    That is the same one, unless this is a renewal. Raises `NotFoundError` if the team has none with this id.
    """
    stored = records.get(session, StoredCertificate, team, certificate_id)
    if (first := monitor_id(stored)) != stored.id:
        stored = records.get(session, StoredCertificate, team, first)
    return Certificate.read(stored.document), session.get_one(Monitor, stored.id)


def _unlink(session: Session, certificate: StoredCertificate) -> None:
    """Take a renewal's promise from its monitor. Refuse to delete a certificate whose monitor watches renewals."""
    ours = StoredCertificate.brief["renews"]["monitor"].as_string() == certificate.id
    of_dataset = select(StoredCertificate.id).filter_by(team=certificate.team, dataset_id=certificate.dataset_id)
    if renewals := session.scalars(of_dataset.where(ours).order_by(StoredCertificate.number)).all():
        raise ConflictError(
            f"This certificate's monitor watches its renewals. Delete them first: {', '.join(renewals)}."
        )
    if monitor_id(certificate) != certificate.id:
        first, monitor = load(session, certificate.team, certificate.id)
        state = MonitorState.read(monitor.state)
        kept = [one for one in state.renewals if one.certificate != certificate.id]
        state = state.model_copy(update={"renewals": kept})
        monitors.restate(session, monitor, state, status_of(first, state))


def open_evidence(session: Session, team: str, certificate_id: str) -> IO[bytes]:
    """Open a certificate's evidence, which is a Parquet file. Raise `ConflictError` if it has none."""
    if records.is_an_id(certificate_id) and (file := blobs.opened(session, team, certificate_id, "evidence")):
        return file
    stored = records.get(session, StoredCertificate, team, certificate_id)
    raise ConflictError(Certificate.read(stored.document).why_no_evidence)


def delete(session: Session, team: str, certificate_id: str) -> None:
    """Delete a certificate with its evidence, monitor, observations and links. Its fit stays, and cannot forecast.

    It still counts towards the `ordinal` of later ones, or deleting would hide that the same rows were tried again.
    """
    lock_team(session, team)
    certificate = records.get(session, StoredCertificate, team, certificate_id, lock=True)
    _unlink(session, certificate)
    if monitor := session.get(Monitor, certificate.id):
        counting_jobs.clear(session, monitor)
    if certificate.fit_id:
        jobs.refuse_while_needed(session, "certificate", jobs.compares_with(team, certificate.fit_id))
        blobs.remove_kinds(session, [certificate.fit_id], ["details"])
    for table in reversed(Base.metadata.sorted_tables):
        for reference in table.foreign_keys:
            if reference.column.table is StoredCertificate.__table__:
                session.execute(table.delete().where(reference.parent == certificate.id))
    blobs.remove(session, certificate)
    labels.remove(session, certificate)
    issuers = update(StoredFit).where(StoredFit.team == team, StoredFit.certificate_id == certificate.id)
    session.execute(issuers.values(certificate_id=None))
    session.delete(certificate)
    datasets.discard_unneeded(session, team)


def page(
    session: Session, team: str, size: int, cursor: str | None, filters: Sequence[ColumnElement[bool]]
) -> tuple[Sequence[StoredCertificate], str | None]:
    """List one page of a team's certificates without their documents, and give the next page's cursor."""
    only = (StoredCertificate.brief, StoredCertificate.dataset_id, StoredCertificate.fit_id)
    return records.page(session, StoredCertificate, team, size, cursor, *filters, only=only)


def as_stored(session: Session, certificate_ids: Collection[str]) -> dict[str, str]:
    """Return the certificates' JSON text by id, unparsed. The caller must check that they belong to its team."""
    texts = select(StoredCertificate.id, cast(StoredCertificate.document, Text))
    return dict(session.execute(texts.where(StoredCertificate.id.in_(certificate_ids))).all())


def text_of(session: Session, team: str, certificate_id: str) -> str:
    """Return the JSON text of a team's certificate, unparsed. Raise `NotFoundError` if it has none with this id."""
    found = select(cast(StoredCertificate.document, Text)).where(
        StoredCertificate.team == team, StoredCertificate.id == certificate_id
    )
    if not (records.is_an_id(certificate_id) and (text := session.scalar(found))):
        raise records.absent(StoredCertificate, certificate_id)
    return text


def briefs_of(session: Session, certificate_ids: Collection[str]) -> dict[str, Json]:
    """Return the certificates' briefs by id. The caller must check that they belong to its team."""
    found = select(StoredCertificate.id, StoredCertificate.brief).where(StoredCertificate.id.in_(certificate_ids))
    return dict(session.execute(found).all())


def signature_of(session: Session, settings: Settings, team: str, certificate_id: str) -> Signature:
    """Return a certificate's signature, signing it now if it was issued with no key at hand.

    Raises `ConflictError` if it is unsigned and the service still has no key.
    """
    stored = records.get(session, StoredCertificate, team, certificate_id, lock=True)
    stored.signature = stored.signature or signing.sign(session, settings, stored.document)
    if stored.signature is None:
        raise ConflictError("This service has no key to sign with. Its operator sets ERGOCERT_SIGNING_KEY_FILE.")
    return Signature.read(stored.signature)
