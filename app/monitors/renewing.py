"""This operation renews a certificate's promise from the observations that its monitor holds."""

import json

from sqlalchemy.orm import Session

from ergocert.app.http.downloads import Written
from ergocert.app.http.pool import Context
from ergocert.core.certificate.records.certificate import Certificate, Renewed
from ergocert.core.errors import ConflictError, InputError, suggest
from ergocert.core.evidence.file import EvidenceFile
from ergocert.core.limits import Limits
from ergocert.core.monitor import renewal
from ergocert.core.monitor.forecasted import Forecasted, forecast_posted
from ergocert.core.monitor.promise import promises_of
from ergocert.core.monitor.promise_status import promise_statuses
from ergocert.core.monitor.stream import NewRows
from ergocert.store import certificates, idempotency, quotas, renewals
from ergocert.store.idempotency import IdempotentRequest
from ergocert.store.observations import EARLIEST
from ergocert.store.recording import Recording
from ergocert.store.starts import check_counted
from ergocert.store.tables import StoredCertificate


def _place_of(certificate: Certificate, target: str | None) -> int:
    """Find which of a certificate's targets is meant. Raise `InputError` if that is none of them, or is not said."""
    targets = certificate.resolved_spec.targets
    if target in targets or (target is None and len(targets) == 1):
        return targets.index(target) if target else 0
    raise InputError(
        f"Each target has its own promise. Name one as `target`. {suggest(target or '', targets)}", fields=["target"]
    )


def _check_size(certificate: Certificate, limits: Limits) -> None:
    """Raise `InputError` if a certificate has more evidence than a renewal can hold at once."""
    if (count := certificate.rows.get("predictions", 0)) > limits.max_whole_rows:
        raise InputError(
            f"A renewal reads all of the certificate's {count:,} predictions at once, and the limit for that is "
            f"{limits.max_whole_rows:,}. Refit the model instead, which makes a new promise too.",
            hint="The setting is ERGOCERT_MAX_WHOLE_ROWS.",
        )


def _since_certificate(recording: Recording) -> NewRows:
    """Give the forecasts of all the rows that have been posted. Those of a large panel are stored."""
    certificate, end = recording.certificate, recording.end
    table, parts = recording.latest, recording.forecasts_after(EARLIEST, range(len(recording.shards)))
    if not recording.shards:
        table = recording.certified(0).followed_by(recording.rows_since(EARLIEST))
        parts = [forecast_posted(certificate, recording.model, None, table, end)[0]]
    if not parts:
        raise ConflictError(renewal.NOTHING_COUNTED)
    return NewRows(certificate, table, end, Forecasted.joined(parts, table))


def renew(context: Context, request: IdempotentRequest, certificate_id: str, target: str | None) -> Written:
    """Renew the latest promise of a certificate's monitor, store the new certificate, and return it.

    Raises:
        ConflictError: The period is not over, or the rows give no new promise.
    """
    (settings, database), request = context, request.about("renewal", certificate_id, target)
    if earlier := idempotency.earlier(database, request, StoredCertificate):
        return Written(earlier.id, json.dumps(earlier.document))
    recording = Recording.load(database, request.team, certificate_id)
    check_counted(recording)
    first, state, place = recording.certificate, recording.state, _place_of(recording.certificate, target)
    view, own = first.by_target()[place], state.by_target(len(first.by_target()))[place]
    promises = promises_of(view, state.renewals)
    renewal.check_renewable(view, promise_statuses(view, own)[-1] if promises else None)
    _check_size(first, settings)
    with database.read() as session:
        evidence = EvidenceFile(certificates.open_evidence(session, request.team, first.id).read()).to_table()
    stream = _since_certificate(recording)
    link = Renewed(certificate=promises[-1].certificate if promises else first.id, monitor=first.id, fit=first.fit)
    found = renewal.renew(view, evidence, stream, link, promises[-1].steps if promises else None)
    if not (top := found.findings.leading).stands:
        raise ConflictError(f"The observations give no new promise. {top.reason or top.statement}")

    def create(session: Session) -> StoredCertificate:
        quotas.check_storage(session, settings, request.team)
        return renewals.create(session, settings, first, recording.monitor, found)

    stored = idempotency.create_once(database, request, StoredCertificate, create)
    return Written(stored.id, json.dumps(stored.document))
