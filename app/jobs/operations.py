"""These operations queue, find and delete jobs."""

from collections.abc import Sequence

from sqlalchemy.orm import Session

from ergocert.app.datasets.operations import head_of_named, load_named
from ergocert.app.http.lists import Page, PageQuery
from ergocert.app.http.pool import Context
from ergocert.app.jobs.schemas import JobView
from ergocert.core.documents import parse_json
from ergocert.core.preparation.defaults import resolve_certificate
from ergocert.core.preparation.own_model import prepare_own_model
from ergocert.core.spec import ExternalSpec
from ergocert.store import fits, idempotency, own_models, quotas, records, waits
from ergocert.store.database import Database
from ergocert.store.idempotency import IdempotentRequest
from ergocert.store.tables import CertificateJob, StoredFit


def views_of(session: Session, found: Sequence[StoredFit]) -> list[JobView]:
    """Build the API's view of each job, with the reason why it waits if it does."""
    reasons = waits.reasons(session, found)
    return [JobView.of(job, reasons.get(job.id)) for job in found]


def submit(context: Context, request: IdempotentRequest, body: bytes) -> JobView:
    """Check the JSON spec in `body`, and queue a job to certify it. A repeated request gets the earlier job.

    A large data set is checked only by its columns, labels and clock. Any other mistake fails the job.
    """
    fields, (settings, database) = parse_json(body), context
    request = request.about("job", fields)
    if earlier := idempotency.earlier(database, request, CertificateJob):
        return JobView.of(earlier)
    spec = ExternalSpec.parse(fields)
    large = head_of_named(database, request.team, spec.dataset)
    dataset, table = large or load_named(context, request.team, spec.dataset)
    baseline_fit = fits.load_baseline(database, dataset, spec)
    if large:
        settings.check_whole(dataset.description["rows"])
        resolve_certificate(table, spec, [])
    else:
        prepare_own_model(table, spec, baseline_fit)

    def create(session: Session) -> CertificateJob:
        quotas.check_queue(session, settings, request.team)
        quotas.check_storage(session, settings, request.team)
        return own_models.queue(session, request.team, spec)

    return JobView.of(idempotency.create_once(database, request, CertificateJob, create))


def page(database: Database, team: str, query: PageQuery) -> Page[JobView]:
    """Return one page of the team's jobs."""
    with database.read() as session:
        found, cursor = records.page(session, CertificateJob, team, query.limit, query.cursor)
        return Page(items=views_of(session, found), next=cursor)


def delete(database: Database, team: str, job_id: str) -> None:
    """Delete a job, which stops it if it is unfinished. Its certificate stays."""
    with database.write() as session:
        session.delete(records.get(session, CertificateJob, team, job_id, lock=True))
