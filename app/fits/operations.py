"""These operations submit fits, and find what they made."""

import json
from collections.abc import Sequence
from contextlib import suppress

from sqlalchemy.exc import SQLAlchemyError
from sqlalchemy.orm import Session

from ergocert.app.datasets.operations import head_of_named, load_named
from ergocert.app.fits.schemas import DryRun, FitsQuery, FitView, ShortFit
from ergocert.app.http.lists import written_page
from ergocert.app.http.pool import Context
from ergocert.core.certified import CertifiedModel
from ergocert.core.compute import Device
from ergocert.core.documents import parse_json
from ergocert.core.fitting.plan import checked_plan
from ergocert.core.metrics.metric import MetricFacts
from ergocert.core.model import Model
from ergocert.core.model.options import ExportOptions
from ergocert.core.preparation.data import is_read_in_shards
from ergocert.core.preparation.defaults import resolve
from ergocert.core.spec import Spec
from ergocert.store import blobs, certificates, fits, idempotency, quotas, records, waits
from ergocert.store.database import Database
from ergocert.store.idempotency import IdempotentRequest
from ergocert.store.tables import Monitor, StoredFit
from ergocert.store.work_limit import check_work

_IN_SHORT_VIEW = (StoredFit.brief, StoredFit.dataset_id, StoredFit.state, StoredFit.parent_id, StoredFit.certificate_id)


def views_of(session: Session, found: Sequence[StoredFit]) -> list[FitView]:
    """Build the API's view of each fit, with the reason why it waits if it does."""
    reasons = waits.reasons(session, found)
    return [FitView.of(fit, reasons.get(fit.id)) for fit in found]


def checked(context: Context, team: str, spec: Spec) -> DryRun:
    """Check a spec, and say what its fit would use. Raise `InputError` if the spec is bad or the fit too large.

    A large data set is checked only by its columns, labels and clock. A worker does the rest, and resolves the spec.
    """
    large = head_of_named(context.database, team, spec.dataset)
    dataset, table = large or load_named(context, team, spec.dataset)
    baseline_fit = fits.load_baseline(context.database, dataset, spec)
    if large:
        if not is_read_in_shards(spec, dataset.description.get("series", {}).get("count", 1)):
            context.settings.check_whole(dataset.description["rows"])
        resolve(table, spec, [])
        return DryRun(spec=spec, rows=None, metric=None, inputs=None, warnings=[])
    plan = checked_plan(table, spec, context.settings, baseline_fit)
    check_work(plan.rows, context.settings)
    return DryRun(
        spec=plan.rows.spec,
        rows=plan.counts,
        metric=MetricFacts.of(plan.judged.metric),
        inputs=[item.facts for item in plan.rows.encoding.inputs],
        warnings=plan.judged.notes.warnings,
    )


def dry_run(context: Context, team: str, body: bytes) -> DryRun:
    """Check the JSON spec in `body`, and say what a fit of it would use, without queueing one."""
    return checked(context, team, Spec.parse(parse_json(body)))


def submit(context: Context, request: IdempotentRequest, body: bytes, device: Device | None) -> FitView:
    """Check the JSON spec in `body`, queue its fit, and return its view. A repeated request gets the earlier fit."""
    fields, database, team = parse_json(body), context.database, request.team
    request = request.about("fit", fields, device)
    if (fit := idempotency.earlier(database, request, StoredFit)) is None:
        fit = queue(context, request, checked(context, team, Spec.parse(fields)), device)
    return accepted(database, fit)


def queue(
    context: Context, request: IdempotentRequest, found: DryRun, device: Device | None, parent_id: str | None = None
) -> StoredFit:
    """Store a queued fit of a checked spec, if the team's quotas allow it.

    `device` limits it to one kind of worker, and `parent_id` names the fit that it is a refit of.
    """

    def create(session: Session) -> StoredFit:
        quotas.check_queue(session, context.settings, request.team)
        quotas.check_storage(session, context.settings, request.team)
        return fits.create(session, request.team, found.spec, found.rows, found.warnings, device, parent_id)

    return idempotency.create_once(context.database, request, StoredFit, create)


def accepted(database: Database, fit: StoredFit) -> FitView:
    """Return the view of a fit that was just queued, even if the database has gone down since."""
    # The fit is accepted by now, so an outage here must not read as a refusal.
    with suppress(SQLAlchemyError), database.read() as session:
        return views_of(session, [fit])[0]
    return FitView.of(fit)


def page(context: Context, team: str, query: FitsQuery) -> bytes:
    """Return one page of the team's fits that match the query, as JSON."""
    filters = query.filters(StoredFit, team)
    filters += [StoredFit.state.in_(query.state)] if query.state else []
    only = _IN_SHORT_VIEW if query.view == "short" else None
    with context.database.read() as session:
        found, cursor = records.page(session, StoredFit, team, query.limit, query.cursor, *filters, only=only)
        if only is None:
            return written_page(views_of(session, found), cursor)
        findings = certificates.briefs_of(session, [fit.certificate_id for fit in found if fit.certificate_id])
    return written_page((ShortFit.of(fit, findings.get(str(fit.certificate_id), {})) for fit in found), cursor)


def cancel(database: Database, team: str, fit_id: str) -> FitView:
    """Cancel a queued or running fit, and return its view."""
    with database.write() as session:
        return FitView.of(fits.cancel(session, team, fit_id))


def delete(database: Database, team: str, fit_id: str) -> None:
    """Delete a fit, which stops it if it is running. Its certificate stays."""
    with database.write() as session:
        fits.delete(session, team, fit_id)


def certificate(database: Database, team: str, fit_id: str) -> str:
    """Return the JSON of a fit's certificate, exactly as it was stored."""
    with database.read() as session:
        certificate_id = fits.get_certified(session, team, fit_id).certificate_id
        return certificates.text_of(session, team, str(certificate_id))


def stored_file(database: Database, team: str, fit_id: str, kind: blobs.Kind) -> bytes:
    """Read one of the files that a successful fit stored, such as its draws or its details."""
    with database.read() as session:
        # The details hold real outcomes, and are deleted with the certificate.
        get_fit = fits.get_certified if kind == "details" else fits.get_succeeded
        return blobs.read(session, get_fit(session, team, fit_id), kind)


def load_certified(database: Database, team: str, fit_id: str) -> tuple[CertifiedModel, Monitor]:
    """Load a successful fit's model together with its certificate, and that certificate's monitor."""
    with database.read() as session:
        return fits.load_certified(session, team, fit_id)


def draws(context: Context, team: str, fit_id: str) -> bytes:
    """Return a fit's draws as a safetensors file."""
    return stored_file(context.database, team, fit_id, "draws")


def draws_as_json(context: Context, team: str, fit_id: str) -> str:
    return json.dumps(Model.from_safetensors(draws(context, team, fit_id)).to_dict(), allow_nan=False)


def export(context: Context, team: str, fit_id: str, options: ExportOptions) -> bytes:
    """Return a fit's certified model as an ONNX file."""
    return load_certified(context.database, team, fit_id)[0].to_onnx(options)
