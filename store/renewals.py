"""This stores the certificates that renew a promise. They share the monitor of the certificate that began the line."""

import json

from sqlalchemy.orm import Session

from ergocert.core.certificate.issue import issue
from ergocert.core.certificate.records.certificate import Certificate
from ergocert.core.errors import BusyError
from ergocert.core.monitor.promise import Promise
from ergocert.core.monitor.renewal import Renewal
from ergocert.core.monitor.state import MonitorState
from ergocert.core.monitor.status import status_of
from ergocert.store import blobs, certificates, monitors
from ergocert.store.settings import Settings
from ergocert.store.tables import Monitor, StoredCertificate, new_id


def create(
    session: Session, settings: Settings, first: Certificate, seen: Monitor, renewal: Renewal
) -> StoredCertificate:
    """Issue, sign and store a renewal, and give its promise to the monitor of the certificate `first`.

    `seen` is that monitor as it was read. Raises `BusyError` if it has changed since.
    """
    # Each renewal is about a later period, so it is no further try on the same rows.
    issued = issue(renewal.findings, new_id("cert"), None, first.dataset, lambda _: first.ordinal)
    state, promise = MonitorState.read(seen.state), Promise.of(issued)
    state = state.model_copy(update={"renewals": [*state.renewals, *([promise] if promise else [])]})
    if not monitors.restate(session, seen, state, status_of(first, state)):
        raise BusyError("Rows were posted to this certificate while it was being renewed. Try again.")
    stored = certificates.add(session, settings, seen.team, issued, renewal.evidence, state.timezone)
    blobs.write(session, stored, "details", json.dumps(renewal.details).encode())
    return stored
