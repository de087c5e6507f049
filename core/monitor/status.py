"""What a monitor says of the rows so far."""

from datetime import UTC, datetime, timedelta
from itertools import pairwise
from typing import Literal

from pydantic import Field

from ergocert.core.certificate.document import Certificate
from ergocert.core.certificate.entry import PREDICTORS, PredictorName
from ergocert.core.documents import Document, optional
from ergocert.core.errors import quote
from ergocert.core.monitor.alarms import SEVERITY, Alarm, WatchStatus, alarm_of, shown, watch_statuses
from ergocert.core.monitor.state import MonitorState, rows_in_flight
from ergocert.core.monitor.watches import allowed, limit_of
from ergocert.core.wording import about, confidence, day, exact, lower, upper

Standing = Literal["within", "exceeded", "undecided"]


_PAUSES, _LEAST_PAUSE = 3, timedelta(days=1)


class IntervalStatus(Document):
    level: float
    predictions: int = Field(description="Those that have been judged since the certificate.")
    miss_rate: float | None


class SpellStatus(Document):
    to: str | int
    rows: int
    empirical: float


class MonitorStatus(Document):
    """With several targets, it is that of the one that fares worst, and `targets` has them all."""

    target: str
    state: Standing = Field(description="Of all the rows since the certificate together. `alarm` is of recent ones.")
    predictor: PredictorName
    limit: float
    rows: int = Field(description="Those counted: whole blocks of `horizon` rows.")
    left_out: int = Field(description="Those that lacked the outcome, a prediction or a lag.")
    empirical: float | None
    uncapped: float | None = None
    at_cap: float | None = None
    over_without_cap: bool = Field(
        default=False, description="`uncapped` is past the limit, and the cap hides some of it."
    )
    lower: float
    upper: float
    first_exceeded_at: str | int | None
    data_through: str | int | None
    counted_through: str | int | None = Field(default=None, description="The last outcome that is counted.")
    posted_at: datetime | None = None
    stale: bool = Field(default=False, description="Rows have stopped coming.")
    alarm: Alarm
    watches: list[WatchStatus] = []
    interval: IntervalStatus | None = optional()
    history: list[SpellStatus] = Field(default=[], description="What the latest stretches measured, oldest first.")
    statement: str
    warnings: list[str] = []
    targets: list["MonitorStatus"] = []


def _is_stale(certificate: Certificate, posts: list[datetime], now: datetime) -> bool:
    """After three times the longest of the last few pauses between posts, or of the time between certified rows."""
    entry, pauses = certificate.bounds[0], [later - earlier for earlier, later in pairwise(posts)]
    if isinstance(entry.start, str) and isinstance(entry.end, str) and entry.rows > 1:
        pauses.append((datetime.fromisoformat(entry.end) - datetime.fromisoformat(entry.start)) / (entry.rows - 1))
    return bool(posts) and now - posts[-1] > _PAUSES * max([_LEAST_PAUSE, *pauses])


def _meaning(certificate: Certificate, status: MonitorStatus) -> str:
    better = certificate.metric.definition.better
    # The default limit is the headline's bound, and must read as that does.
    rounded = exact if certificate.resolved_spec.limit is not None else lower if better == "higher" else upper
    limit = "±" * (better == "zero") + rounded(status.limit)
    past = {"lower": "above", "higher": "below", "zero": "outside"}[better]
    is_hidden = status.over_without_cap
    uncapped = f" Without the cap they measured {about(status.uncapped or 0.0)}, {past} the limit of {limit}." * bool(
        is_hidden
    )
    if status.state == "exceeded":
        return (
            f"That is {past} the limit of {limit}. It speaks of these rows alone: a bad spell or season does not "
            "refute a "
            f"long-run bound.{uncapped}"
        )
    if status.alarm.state != "quiet" or is_hidden:
        return f"That is a capped average over all of them, and no sign that the model is sound now.{uncapped}"
    if status.state == "undecided":
        return f"These rows do not yet tell whether it is above or below the limit of {limit}."
    return f"That is within the limit of {limit}."


def _statement(certificate: Certificate, status: MonitorStatus) -> str:
    sentences = [status.alarm.statement] if status.alarm.state != "quiet" else []
    if status.stale and status.posted_at:
        sentences.append(f"Rows have stopped coming: none since {status.posted_at:%F}.")
    if status.rows:
        sentences += [
            f"{confidence(certificate.delta)}, however often you look, the expected "
            f"{certificate.metric.to_metric().words} of {PREDICTORS[status.predictor]}, predicting "
            f"{quote(status.target)}, "
            f"on the {status.rows:,} row{'s' * (status.rows != 1)} since the certificate was between "
            f"{lower(status.lower)} and {upper(status.upper)}.",
            _meaning(certificate, status),
        ]
    else:
        sentences.append("No rows have been counted since the certificate.")
    if status.left_out:
        sentences.append(f"{status.left_out:,} more were left out, for lack of an outcome, a prediction or a lag.")
    if status.counted_through not in (None, status.data_through):
        sentences.append(
            f"The last that is counted is at {day(status.counted_through)}, though rows go on to "
            f"{day(status.data_through)}."
        )
    return " ".join(sentences)


def _interval(certificate: Certificate, state: MonitorState) -> IntervalStatus | None:
    if certificate.interval is None:
        return None
    judged, missed = (state.intervals.judged, state.intervals.missed) if state.intervals else (0, 0)
    return IntervalStatus(
        level=certificate.interval.level, predictions=judged, miss_rate=missed / judged if judged else None
    )


def _status(view: Certificate, state: MonitorState, whole: MonitorState, is_stale: bool) -> MonitorStatus:
    metric, limits, every = view.metric.to_metric(), allowed(view), state.totals.rows
    least, most = metric.units.from_fraction(state.lower), metric.units.from_fraction(state.upper)
    rows = every - every % rows_in_flight(view)
    standing: Standing = "undecided"
    if rows and limits.low <= least and most <= limits.high:
        standing = "within"
    elif rows and (least > limits.high or most < limits.low):
        standing = "exceeded"
    said = [one for one in whole.said if one.target == view.headline.target]
    status = MonitorStatus(
        target=view.headline.target,
        state=standing,
        predictor=view.headline.predictor,
        limit=limit_of(view),
        rows=rows,
        left_out=state.left_out + whole.pending,
        empirical=None if state.empirical is None else metric.units.from_fraction(state.empirical),
        uncapped=metric.combine([total / every for total in state.uncapped_sums]) if state.uncapped_sums else None,
        at_cap=state.at_cap_sum / every if state.uncapped_sums and metric.cap is not None else None,
        lower=least,
        upper=most,
        first_exceeded_at=state.first_exceeded_at,
        data_through=state.data_through,
        counted_through=None if state.last_counted is None else shown(view, state.last_counted),
        posted_at=whole.posts[-1] if whole.posts else None,
        stale=is_stale,
        alarm=alarm_of(view, state).model_copy(update={"history": said}),
        watches=watch_statuses(view, state),
        interval=_interval(view, state),
        history=[
            SpellStatus(
                to=shown(view, one.to),
                rows=one.rows,
                empirical=metric.combine([total / one.rows for total in one.sums]),
            )
            for one in state.spells
        ],
        statement="",
    )
    is_over = status.at_cap and status.uncapped is not None and not limits.low <= status.uncapped <= limits.high
    status = status.model_copy(update={"over_without_cap": bool(is_over)})
    return status.model_copy(update={"statement": _statement(view, status)})


def status_of(certificate: Certificate, state: MonitorState, now: datetime | None = None) -> MonitorStatus:
    views, is_stale = certificate.by_target(), _is_stale(certificate, state.posts, now or datetime.now(UTC))
    each = [_status(view, own, state, is_stale) for view, own in zip(views, state.by_target(len(views)), strict=True)]
    worst = min(each, key=lambda one: ("exceeded", "undecided", "within").index(one.state))
    gravest = max(each, key=lambda one: SEVERITY.index(one.alarm.state))
    if len(each) == 1:
        return worst
    if SEVERITY.index(gravest.alarm.state) > SEVERITY.index(worst.alarm.state):
        worst = worst.model_copy(update={"alarm": gravest.alarm})
        worst = worst.model_copy(
            update={"statement": _statement(views[[one.target for one in each].index(worst.target)], worst)}
        )
    return worst.model_copy(update={"targets": each})
