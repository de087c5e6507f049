"""This operation renews a certificate's promise from the observations that its monitor holds."""

import json

from sqlalchemy.orm import Session

from ergocert.app.http.downloads import Written
from ergocert.app.http.pool import Context
from ergocert.app.monitors.recording import EARLIEST, Recording
from ergocert.core.certificate.records.certificate import Certificate, Renewed
from ergocert.core.errors import ConflictError, InputError, suggest
from ergocert.core.evidence.file import EvidenceFile
from ergocert.core.monitor import renewal
from ergocert.core.monitor.promise import promises_of
from ergocert.core.monitor.promise_status import promise_statuses
from ergocert.core.monitor.stream import NewRows
from ergocert.store import certificates, idempotency, quotas, renewals
from ergocert.store.idempotency import IdempotentRequest
from ergocert.store.tables import StoredCertificate


def _place_of(certificate: Certificate, target: str | None) -> int:
    """Find which of a certificate's targets is meant. Raise `InputError` if that is none of them, or is not said."""
    targets = certificate.resolved_spec.targets
    if target in targets or (target is None and len(targets) == 1):
        return targets.index(target) if target else 0
    raise InputError(
        f"Each target has its own promise. Name one as `target`. {suggest(target or '', targets)}", fields=["target"]
    )


def renew(context: Context, request: IdempotentRequest, certificate_id: str, target: str | None) -> Written:
    """Renew the latest promise of a certificate's monitor, store the new certificate, and return it.

    Raises:
        ConflictError: The period is not over, or the rows give no new promise.
    """
    (settings, database), request = context, request.about("renewal", certificate_id, target)
    if earlier := idempotency.earlier(database, request, StoredCertificate):
        return Written(earlier.id, json.dumps(earlier.document))
    recording = Recording.load(context, request.team, certificate_id)
    first, state, place = recording.certificate, recording.state, _place_of(recording.certificate, target)
    view, own = first.by_target()[place], state.by_target(len(first.by_target()))[place]
    promises = promises_of(view, state.renewals)
    renewal.check_renewable(view, promise_statuses(view, own)[-1] if promises else None)
    with database.read() as session:
        evidence = EvidenceFile(certificates.open_evidence(session, request.team, first.id).read()).to_table()
    table = recording.certified.followed_by(recording.rows_since(EARLIEST))
    stream = NewRows(first, recording.model, table, recording.first.last_time)
    link = Renewed(certificate=promises[-1].certificate if promises else first.id, monitor=first.id, fit=first.fit)
    found = renewal.renew(view, evidence, stream, link, promises[-1].steps if promises else None)
    if not (top := found.findings.leading).stands:
        raise ConflictError(f"The observations give no new promise. {top.reason or top.statement}")

    def create(session: Session) -> StoredCertificate:
        quotas.check_storage(session, settings, request.team)
        return renewals.create(session, settings, first, recording.monitor, found)

    stored = idempotency.create_once(database, request, StoredCertificate, create)
    return Written(stored.id, json.dumps(stored.document))
