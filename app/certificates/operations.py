"""These operations issue and find certificates, which go out exactly as stored, whichever version issued them."""

import json
from contextlib import suppress
from functools import partial

from sqlalchemy.orm import Session

from ergocert.app.certificates.schemas import CertificatesQuery, ShortCertificate
from ergocert.app.certificates.work_limit import check_work
from ergocert.app.datasets.operations import load_named
from ergocert.app.http.downloads import Written
from ergocert.app.http.lists import written_page
from ergocert.app.http.pool import Context
from ergocert.app.http.series_lists import SeriesQuery, listed
from ergocert.app.report.page import Exhibits, render
from ergocert.core.certificate.own_model import certify_own_model
from ergocert.core.certificate.records.certificate import Certificate
from ergocert.core.certificate.records.entry import SeriesScores
from ergocert.core.documents import parse_json
from ergocert.core.errors import ConflictError, NotFoundError
from ergocert.core.evidence.fingerprint import fingerprints
from ergocert.core.fitting.result import Diagnostics
from ergocert.core.spec import ExternalSpec
from ergocert.store import blobs, certificates, fits, idempotency, monitors, own_models, quotas, records
from ergocert.store.database import Database
from ergocert.store.idempotency import IdempotentRequest
from ergocert.store.recording import Recording
from ergocert.store.starts import start_of, unless_overtaken
from ergocert.store.tables import StoredCertificate


def certify(context: Context, request: IdempotentRequest, body: bytes) -> Written:
    """Certify a user's own predictions from the JSON spec in `body`, store the certificate, and return it.

    A repeat with the same idempotency key returns the earlier certificate.
    """
    fields, (settings, database) = parse_json(body), context
    request = request.about("certificate", fields)
    if earlier := idempotency.earlier(database, request, StoredCertificate):
        return Written(earlier.id, json.dumps(earlier.document))
    spec = ExternalSpec.parse(fields)
    dataset, table = load_named(context, request.team, spec.dataset)
    check_work(table, spec, settings)
    found = certify_own_model(table, spec, fits.load_baseline(database, dataset, spec))
    prints = fingerprints(table, found.findings.resolved_spec.targets)

    def create(session: Session) -> StoredCertificate:
        quotas.check_storage(session, settings, request.team)
        return own_models.save(session, settings, dataset, found, prints)

    stored = idempotency.create_once(database, request, StoredCertificate, create)
    return Written(stored.id, json.dumps(stored.document))


def page(context: Context, team: str, query: CertificatesQuery) -> bytes:
    """Return one page of the team's certificates that match the query, as JSON."""
    filters = query.filters(StoredCertificate, team)
    filters += [StoredCertificate.brief["verdict"].as_string().in_(query.verdict)] if query.verdict else []
    with context.database.read() as session:
        found, cursor = certificates.page(session, team, query.limit, query.cursor, filters)
        if query.view == "short":
            briefs = monitors.briefs_of(session, set(watched := [certificates.monitor_id(one) for one in found]))
            return written_page(map(ShortCertificate.of, found, (briefs.get(one, {}) for one in watched)), cursor)
        documents = certificates.as_stored(session, [one.id for one in found])
    return written_page((documents[one.id] for one in found if one.id in documents), cursor)


def get(database: Database, team: str, certificate_id: str) -> str:
    """Return a certificate's JSON exactly as it was stored."""
    with database.read() as session:
        return certificates.text_of(session, team, certificate_id)


def delete(database: Database, team: str, certificate_id: str) -> None:
    """Delete a certificate, with its evidence, monitor, observations and links."""
    with database.write() as session:
        certificates.delete(session, team, certificate_id)


def series(context: Context, team: str, certificate_id: str, query: SeriesQuery) -> str:
    """List a certificate's scores for each series, as JSON or CSV. Raise `ConflictError` if it has one series."""
    if not (scores := json.loads(get(context.database, team, certificate_id)).get("series")):
        raise ConflictError("This certificate is of one series, so it has no table of series.")
    return listed([SeriesScores.read(one) for one in scores], query)


def _exhibits(session: Session, team: str, certificate_id: str, fit_id: str | None) -> Exhibits:
    """Load what a report shows beside the certificate: the plots' data and, for a fit, its model and diagnostics."""
    if fit_id is None:
        stored = records.get(session, StoredCertificate, team, certificate_id)
        return Exhibits(json.loads(blobs.read(session, stored, "details")))
    fit = fits.get_succeeded(session, team, fit_id)
    diagnostics = Diagnostics.read(fit.diagnostics) if fit.diagnostics else None
    return Exhibits(json.loads(blobs.read(session, fit, "details")), fits.load_model(session, fit), diagnostics)


def _report(context: Context, team: str, certificate_id: str) -> str:
    exhibits = Exhibits()
    with context.database.read() as session:
        recording = Recording.read(context.database, session, *certificates.load(session, team, certificate_id))
        first = certificate = recording.certificate
        if first.id != certificate_id:  # a renewal
            certificate = Certificate.read(records.get(session, StoredCertificate, team, certificate_id).document)
        # A certificate outlives its fit.
        with suppress(NotFoundError):
            exhibits = _exhibits(session, team, certificate_id, certificate.fit)
    start = (
        start_of(recording, exhibits.model) if exhibits.model and recording.state.uncounted_through is None else None
    )
    return render(certificate, exhibits._replace(latest_rows=recording.latest), recording.state, first, start)


def report(context: Context, team: str, certificate_id: str) -> str:
    """Render a certificate's report as HTML, with the present state of its monitor."""
    return unless_overtaken(partial(_report, context, team, certificate_id))
