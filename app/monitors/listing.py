"""This module lists a team's monitors."""

from sqlalchemy import Row, select

from ergocert.app.http.briefs import flags_of
from ergocert.app.http.lists import written_page
from ergocert.app.http.pool import Context
from ergocert.app.monitors.operations import status
from ergocert.app.monitors.schemas import MonitorsQuery, MonitorView, ShortMonitor
from ergocert.core.documents import WRITTEN_BY_ERGOCERT
from ergocert.store import certificates, monitors
from ergocert.store.tables import Json, Monitor, StoredCertificate


def _owners(stored: StoredCertificate) -> Json:
    """Return the ids of a monitor's certificate, fit and data set, as fields of its view."""
    return {"certificate": stored.id, "fit": stored.fit_id, "dataset": stored.dataset_id}


def _full(context: Context, team: str, stored: StoredCertificate) -> MonitorView:
    """Build the full view of a certificate's monitor for a list, which leaves out what only plots need."""
    fields: Json = dict(status(context, team, stored.id)) | {"history": [], "targets": []}
    fields["promise"] = fields["promise"] and fields["promise"].model_copy(update={"course": []})
    return MonitorView(**fields, **_owners(stored), labels=stored.brief["labels"])


def _short(stored: StoredCertificate, monitor: Row[str, str | None, str, Json | None]) -> ShortMonitor:
    """Build a monitor's short view from the summaries stored with it and with its certificate."""
    fields = stored.brief | monitor.brief | _owners(stored) | {"id": stored.id, "created_at": stored.created_at}
    fields |= {"state": monitor.standing, "alarm": monitor.alarm} | flags_of(monitor.brief)
    if fields["target"] != stored.brief["headline"]["target"]:
        fields["metric"] = None
    return ShortMonitor.model_validate(fields, context=WRITTEN_BY_ERGOCERT)


def page(context: Context, team: str, query: MonitorsQuery) -> bytes:
    """Return one page of the team's monitors that match the query, as JSON."""
    chosen = select(Monitor.certificate_id).where(Monitor.team == team)
    chosen = chosen.where(Monitor.standing.in_(query.state)) if query.state else chosen
    chosen = chosen.where(Monitor.alarm.in_(query.alarm)) if query.alarm else chosen
    chosen = chosen if query.lapsed is None else chosen.where(monitors.has_lapsed() == query.lapsed)
    filters = [*query.filters(StoredCertificate, team), StoredCertificate.id.in_(chosen)]
    with context.database.read() as session:
        found, cursor = certificates.page(session, team, query.limit, query.cursor, filters)
        copies = select(Monitor.certificate_id, Monitor.standing, Monitor.alarm, Monitor.brief)
        ours = Monitor.certificate_id.in_([stored.id for stored in found])
        by_id = {row.certificate_id: row for row in session.execute(copies.where(ours))}
    is_short = query.view == "short"
    return written_page(
        (_short(one, by_id[one.id]) if is_short else _full(context, team, one) for one in found), cursor
    )
