"""Count every monitor's rows again, with a cap that leaves room for its limit and with origins weighed by their size.

Observations and the history of alarms stay. This also fills in the columns that lists of monitors read.
"""

import json
from functools import reduce

import sqlalchemy as sa
from alembic import op
from sqlalchemy.orm import Session

from ergocert.core.alarms.sequential_test import AlarmSums
from ergocert.core.certificate.records.certificate import Certificate
from ergocert.core.model.draws import Model
from ergocert.core.monitor.alarms import with_news
from ergocert.core.monitor.counting import advance
from ergocert.core.monitor.state import MonitorState, Notice
from ergocert.core.monitor.status import MonitorStatus, status_of
from ergocert.core.monitor.watches import Watch, monitored_metric, watches_of
from ergocert.core.tables.table import Table
from ergocert.store import monitors
from ergocert.store.tables import (
    Checkpoint,
    Chunk,
    Delivery,
    Json,
    Monitor,
    Observations,
    StoredCertificate,
    Webhook,
    new_id,
    now,
)

revision = "0006"
down_revision = "0005"


def _converted(stored: Json) -> Json:
    """Put an older state in today's form. Each of its rows had the size 1, and only its alarms' episodes are kept."""
    totals = {
        name: stored[name] | dict.fromkeys(("size", "weight"), stored[name]["rows"])
        for name in ("totals", "denominator")
        if stored.get(name)
    }
    return stored | {
        **totals,
        "spells": [spell | {"size": spell["rows"]} for spell in stored.get("spells", [])],
        "alarms": {key: {"episodes": sums["episodes"]} for key, sums in stored.get("alarms", {}).items()},
        "others": [_converted(other) for other in stored.get("others", [])],
    }


def _rescaled_alarm(view: Certificate, watch: Watch, sums: AlarmSums) -> AlarmSums:
    asked = [view.metric_of(one) for one in view.requirements if (watch.kind, watch.name) == ("requirement", one.name)]
    if watch.kind not in ("limit", "requirement") or watch.metric.definition.ratio:
        return sums
    before, episodes = watch._replace(metric=asked[0] if asked else view.metric.to_metric()), []
    for episode in sums.episodes:
        fraction = watch.units.to_fraction(before.in_users_units(episode.lower) or 0.0)
        episodes.append(episode.model_copy(update={"lower": fraction if watch.side == "upper" else 1 - fraction}))
    return sums.model_copy(update={"episodes": episodes})


def _rescaled(view: Certificate, state: MonitorState) -> MonitorState:
    """Restate fractions of the certificate's range as fractions of the monitor's, for rows that cannot be counted."""
    watched = [watch for watch in watches_of(view) if watch.key in state.alarms]
    facts: Json = {"alarms": {one.key: _rescaled_alarm(view, one, state.alarms[one.key]) for one in watched}}
    before, after = view.metric.to_metric(), monitored_metric(view)
    if before.cap != after.cap and state.empirical is not None:
        empirical, lower = (
            after.units.to_fraction(before.units.from_fraction(one)) for one in (state.empirical, state.lower)
        )
        # A wider cap can only raise an error, so a lower bound still holds. It can move a bias either way.
        facts |= {"empirical": empirical, "lower": lower * (after.units.low == 0), "upper": 1.0, "history": []}
    return state.model_copy(update=facts)


def _counted_again(session: Session, certificate: Certificate, model: Model | None) -> tuple[MonitorState, Table]:
    stored = sa.select(Observations.rows, Observations.last_time).where(Observations.certificate_id == certificate.id)
    first, *later = session.execute(stored.order_by(Observations.last_time)).all()
    certified, ours = Table.from_parquet(first.rows), Checkpoint.certificate_id == certificate.id
    session.execute(sa.delete(Checkpoint).where(ours, Checkpoint.counted_through > first.last_time))
    start = session.scalar(sa.select(Checkpoint.state).where(ours)) or {"counted_through": first.last_time}
    rows = reduce(Table.followed_by, (Table.from_parquet(one.rows) for one in later), certified.take(slice(0)))
    return advance(certificate, model, MonitorState.read(start), certified, rows)


def _announce(session: Session, team: str, certificate: Certificate, status: MonitorStatus, news: list[Notice]) -> None:
    """Tell the team's webhooks of the new alarms that stand. Columns are named, since later migrations add others."""
    standing = {(watch.name, watch.raised_at) for one in status.targets or [status] for watch in one.watches}
    hooks = session.execute(sa.select(Webhook.id, Webhook.events).where(Webhook.team == team)).all()
    for said in (one for one in news if (one.watch, one.raised_at) in standing):
        event, data = monitors.announcement(certificate, status, said)
        payload = json.dumps({"type": event, "timestamp": f"{now():%FT%TZ}", "data": data})
        for hook in (one for one in hooks if event in one.events):
            fields = {"id": new_id("msg"), "team": team, "webhook_id": hook.id, "event": event, "payload": payload}
            session.execute(sa.insert(Delivery).values(fields))


def _upgrade_one(session: Session, team: str, certificate_id: str) -> None:
    ours = Monitor.certificate_id == certificate_id
    document = session.scalars(sa.select(StoredCertificate.document).where(StoredCertificate.id == certificate_id))
    certificate = Certificate.read(document.one())
    state = before = MonitorState.read(_converted(session.scalars(sa.select(Monitor.state).where(ours)).one()))
    values: Json = {}
    if before.data_through is not None:
        chunks = sa.select(Chunk.data).where(Chunk.owner == (certificate.fit or ""), Chunk.kind == "draws")
        draws = b"".join(session.scalars(chunks.order_by(Chunk.position)))
        if certificate.fit and not draws:
            # Its fit was deleted, so there is no model to predict its rows with.
            views = certificate.by_target()
            first, *others = map(_rescaled, views, before.by_target(len(views)))
            state = first.model_copy(update={"others": others})
        else:
            state, latest = _counted_again(session, certificate, Model.from_safetensors(draws) if draws else None)
            state, news = with_news(certificate, before, state, now())
            state, values = state.model_copy(update={"posts": before.posts}), {"latest_rows": latest.to_parquet()}
            _announce(session, team, certificate, status_of(certificate, state), news)
    values |= monitors.copies_of(status_of(certificate, state)) | {"state": state.to_dict()}
    session.execute(sa.update(Monitor).where(ours).values(values))


def upgrade() -> None:
    with Session(op.get_bind()) as session:
        for team, certificate_id in session.execute(sa.select(Monitor.team, Monitor.certificate_id)).all():
            _upgrade_one(session, team, certificate_id)
