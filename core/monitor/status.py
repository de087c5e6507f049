"""This reports what a monitor has found in the rows so far."""

from datetime import UTC, datetime, timedelta
from itertools import pairwise
from typing import get_args

import numpy as np
from pydantic import Field

from ergocert.core.arrays import with_nulls
from ergocert.core.certificate.records.certificate import Certificate
from ergocert.core.certificate.records.entry import PREDICTORS
from ergocert.core.documents import Document, optional
from ergocert.core.errors import quote
from ergocert.core.metrics.metric import Metric, Units
from ergocert.core.metrics.probabilities import Scored
from ergocert.core.monitor.alarms import SEVERITY, Alarm, WatchStatus, alarm_of, shown, watch_statuses
from ergocert.core.monitor.promise_status import PromiseState, PromiseStatus, promise_statuses
from ergocert.core.monitor.standing import Readings, Reason, Standing
from ergocert.core.monitor.state import MonitorState, rows_in_flight
from ergocert.core.monitor.watches import allowed, idle_limit, limit_of, monitored_metric, watches_of
from ergocert.core.spec import PredictorName
from ergocert.core.tables.time.zones import day
from ergocert.core.wording import about, confidence, counted, exact, lower, upper

_PAUSES, _LEAST_PAUSE = 3, timedelta(days=1)
_LONGEST_WAIT = timedelta(days=36_500)  # so that the time stays within the calendar


class IntervalStatus(Document):
    """This says how often the prediction intervals have missed since the certificate."""

    level: float
    predictions: int = Field(description="Those that have been judged since the certificate.")
    miss_rate: float | None


class SpellStatus(Document):
    """This gives the capped metric on one run of neighbouring rows, which ends at `to`."""

    to: str | int
    rows: int
    empirical: float


class RecentStatus(Document):
    """This gives what the latest rows measured, with no cap. It is not a bound."""

    since: str | int
    rows: int
    uncapped: float


class MonitorStatus(Document):
    """This says how a certified model has fared on the rows since its certificate.

    With several targets, it describes the one that fares worst, and `targets` has them all.
    """

    target: str
    state: Standing = Field(description="How the model stands now.")
    reason: Reason = Field(description="Why it has that `state`.")
    overall_state: Standing = Field(description="Of all the rows since the certificate together.")
    predictor: PredictorName
    candidate: str | None = optional(description="Of a leaderboard, the one that is watched: that which measured best.")
    limit: float
    cap: float | None = Field(description="The certificate's, doubled until the metric can reach twice the limit.")
    rows: int = Field(description="Those counted: whole blocks of `horizon` rows.")
    left_out: int = Field(description="Those that lacked the outcome, a prediction, a lag or their series' divisor.")
    empirical: float | None = Field(description="The mean over all their outcomes, capped.")
    uncapped: float | None = None
    recent: RecentStatus | None = None
    at_cap: float | None = None
    over_without_cap: bool = Field(
        default=False, description="`uncapped` is past the limit, and the cap hides some of it."
    )
    lower: float
    upper: float
    first_exceeded_at: str | int | None = Field(description="When a limit was first shown to be passed.")
    data_through: str | int | None
    counted_through: str | int | None = Field(default=None, description="The last outcome that is counted.")
    counting: bool = Field(default=False, description="A worker has yet to count some posted or deleted rows.")
    counting_error: str | None = optional(description="Why it could not. To try again, repeat the post or deletion.")
    posted_at: datetime | None = None
    stale: bool = Field(default=False, description="Rows have stopped coming.")
    stale_at: datetime | None = Field(default=None, description="When it is stale, unless more rows are posted.")
    promise: PromiseStatus | None = Field(default=None, description="The latest, if the certificate made one.")
    earlier_promises: list[PromiseStatus] = Field(default=[], description="Those that were renewed, oldest first.")
    alarm: Alarm
    watches: list[WatchStatus] = []
    interval: IntervalStatus | None = optional()
    history: list[SpellStatus] = Field(default=[], description="What the latest stretches measured, oldest first.")
    statement: str
    warnings: list[str] = []
    targets: list["MonitorStatus"] = []

    @property
    def promises(self) -> list[PromiseStatus]:
        """List every target's promises, each target's oldest first."""
        return [each for one in self.targets or [self] for each in (*one.earlier_promises, one.promise) if each]


def _stale_at(certificate: Certificate, posts: list[datetime]) -> datetime | None:
    """Give the time after which rows have stopped coming: three usual pauses after the last post, if any.

    The usual pause is the longest of the last few pauses between posts, and the time between certified rows.
    """
    entry, pauses = certificate.bounds[0], [later - earlier for earlier, later in pairwise(posts)]
    if isinstance(entry.start, str) and isinstance(entry.end, str) and entry.rows > 1:
        pauses.append((datetime.fromisoformat(entry.end) - datetime.fromisoformat(entry.start)) / (entry.rows - 1))
    return posts[-1] + min(_PAUSES * max([_LEAST_PAUSE, *pauses]), _LONGEST_WAIT) if posts else None


def _limit_words(certificate: Certificate) -> tuple[str, str]:
    """Give the word for being past the limit, and the words for the limit itself."""
    better = certificate.metric.definition.better
    # The default limit is the headline's bound, and must read as that does.
    rounded = exact if certificate.resolved_spec.limit is not None else lower if better == "higher" else upper
    limit = f"the limit of {'±' * (better == 'zero')}{rounded(limit_of(certificate))}"
    return {"lower": "above", "higher": "below", "zero": "outside"}[better], limit


def _present(certificate: Certificate, status: MonitorStatus) -> list[str]:
    """Say how the model stands now, and why."""
    (past, limit), recent = _limit_words(certificate), status.recent
    latest = f"The latest {counted(recent.rows, 'row')} measured {about(recent.uncapped)}" if recent else ""
    sentences: dict[Reason, list[str]] = {
        "alarm": [],
        "shown_past": [f"The model is {past} {limit}.", f"{latest}."],
        "recovering": ["The latest rows are no longer past that limit, but are too few to clear the alarm."],
        "recent_rows_past": [f"{latest}, {past} {limit}. That is not yet proof."],
        "all_rows_past": [f"All the rows together measured {past} {limit}.", latest and f"{latest}, which is not."],
        "counting": [],
        "idle_limit": [],
        "no_rows": ["No rows have been counted since the certificate."],
        "too_few_rows": [f"These rows do not yet tell whether the model is above or below {limit}."],
        "shown_within": [f"The model is within {limit}.", f"{latest}."],
    }
    found = sentences[status.reason]
    if status.alarm.state == "raised":
        found.insert(0, status.alarm.statement)
    elif status.alarm.state == "warning":
        found.append(status.alarm.statement)
    promise = status.promise.statement if status.promise and status.alarm.watch != "promise" else None
    return [sentence for sentence in (*found, idle_limit(certificate), promise) if sentence]


def _statement(certificate: Certificate, status: MonitorStatus, zone: str | None) -> str:
    """Write a status as a paragraph: how the model stands now, its interval, and what was left out."""
    sentences, metric = _present(certificate, status), monitored_metric(certificate)
    if status.stale and status.posted_at:
        sentences.insert(status.state == "exceeded", f"Rows have stopped coming: none since {status.posted_at:%F}.")
    if status.counting:
        sentences.insert(0, "The latest changes to the rows are not counted yet, so all of this is from before them.")
    if metric.definition.statistic and status.uncapped is not None:
        sentences.append(f"The {counted(status.rows, 'row')} since the certificate measured {about(status.uncapped)}.")
    elif status.rows and not metric.definition.statistic:
        sentences.append(
            f"{confidence(certificate.delta)}, however often you look, the expected {metric.words} of "
            f"{quote(status.candidate) if status.candidate else PREDICTORS[status.predictor]}, "
            f"predicting {quote(status.target)}, on the {counted(status.rows, 'row')} "
            f"since the certificate was between {lower(status.lower)} and {upper(status.upper)}."
        )
    if status.over_without_cap:
        past, limit = _limit_words(certificate)
        sentences.append(f"Without the cap they measured {about(status.uncapped or 0.0)}, {past} {limit}.")
    if status.state == "exceeded":
        sentences.append("That speaks of these rows alone: a bad spell or season does not refute a long-run bound.")
    if status.left_out:
        is_by_series = certificate.series and metric.definition.words_by_series
        last = ", a lag or their series' divisor" if is_by_series else " or a lag"
        sentences.append(f"{status.left_out:,} more were left out, for lack of an outcome, a prediction{last}.")
    if status.counted_through not in (None, status.data_through):
        sentences.append(
            f"The last that is counted is at {day(status.counted_through, zone)}, though rows go on to "
            f"{day(status.data_through, zone)}."
        )
    return " ".join(sentences)


def _interval(certificate: Certificate, state: MonitorState) -> IntervalStatus | None:
    """Report the prediction intervals' misses since the certificate, or None if it has no intervals."""
    if certificate.interval is None:
        return None
    judged, missed = (state.intervals.judged, state.intervals.missed) if state.intervals else (0, 0)
    return IntervalStatus(
        level=certificate.interval.level, predictions=judged, miss_rate=missed / judged if judged else None
    )


def _recent(view: Certificate, metric: Metric, state: MonitorState, posted_through: int | None) -> RecentStatus | None:
    """Measure the latest rows with no cap. Give None if there are none, or if rows have long gone uncounted."""
    if not (rows := state.recent) or state.last_counted is None or posted_through is None:
        return None
    # Forecasts that still await their outcomes are not overdue.
    allowed_gap = (state.last_counted - rows[0].first) * (1 + 2 * rows_in_flight(view) / len(rows))
    if 0 < allowed_gap < posted_through - state.last_counted:
        return None
    means = np.average([row.means for row in rows], axis=0, weights=[row.size for row in rows])
    return RecentStatus(since=shown(view, rows[0].first), rows=len(rows), uncapped=metric.combine(means.tolist()))


def _has_recovered(view: Certificate, state: MonitorState) -> bool:
    """Say whether an alarm on the monitor's limit has been raised and then cleared."""
    tests = [state.alarms[one.key] for one in watches_of(view) if one.kind == "limit" and one.key in state.alarms]
    return any(episode.cleared_at is not None for sums in tests for episode in sums.episodes)


def _status(view: Certificate, state: MonitorState, whole: MonitorState, now: datetime) -> MonitorStatus:
    """Build one target's status from its `state`. `whole` is the first target's, which holds what they all share."""
    metric, size = monitored_metric(view), state.totals.size
    least, most = metric.units.from_fraction(state.lower), metric.units.from_fraction(state.upper)
    rows = state.totals.rows - state.totals.rows % rows_in_flight(view)
    uncapped = metric.combine([total / size for total in state.uncapped_sums]) if state.uncapped_sums else None
    empirical = None if state.empirical is None else metric.units.from_fraction(state.empirical)
    if (statistic := metric.definition.statistic) and state.cells:
        empirical = uncapped = with_nulls(statistic(Scored.of_cells(np.array(state.cells))))[0]
    at_cap = state.at_cap_sum / size if state.uncapped_sums and metric.cap is not None else None
    promises, stale_at = promise_statuses(view, state, now), _stale_at(view, whole.posts)
    (alarm, is_still_past), recent = alarm_of(view, state, promises), _recent(view, metric, state, whole.posted_through)
    readings = Readings(
        limits=allowed(view),
        is_limit_idle=idle_limit(view) is not None,
        interval=Units(least, most) if rows else None,
        measured=uncapped,
        recent=recent.uncapped if recent else None,
        is_raised=alarm.state == "raised",
        is_still_past=is_still_past,
        has_recovered=_has_recovered(view, state),
        is_counting=whole.uncounted_through is not None,
    )
    said = [one for one in whole.said if one.target == view.headline.target]
    status = MonitorStatus(
        target=view.headline.target,
        state=readings.standing,
        reason=readings.reason,
        overall_state=readings.overall,
        predictor=view.headline.predictor,
        candidate=view.headline.candidate,
        limit=limit_of(view),
        cap=metric.cap,
        rows=rows,
        left_out=state.left_out + whole.pending,
        empirical=empirical,
        uncapped=uncapped,
        recent=recent,
        at_cap=at_cap,
        over_without_cap=bool(at_cap) and readings.is_past(uncapped),
        lower=least,
        upper=most,
        first_exceeded_at=state.first_exceeded_at,
        data_through=state.data_through,
        counted_through=None if state.last_counted is None else shown(view, state.last_counted),
        counting=readings.is_counting,
        posted_at=whole.posts[-1] if whole.posts else None,
        stale=stale_at is not None and now > stale_at,
        stale_at=stale_at,
        promise=promises[-1] if promises else None,
        earlier_promises=promises[:-1],
        alarm=alarm.model_copy(update={"history": said}),
        watches=watch_statuses(view, state, promises),
        interval=_interval(view, state),
        history=[
            SpellStatus(
                to=shown(view, one.to),
                rows=one.rows,
                empirical=metric.combine([total / one.size for total in one.sums]),
            )
            for one in state.spells
        ],
        statement="",
    )
    return status.model_copy(update={"statement": _statement(view, status, state.timezone)})


def status_of(certificate: Certificate, state: MonitorState, now: datetime | None = None) -> MonitorStatus:
    """Report a monitor's status from its state. With several targets, it leads with the one that fares worst."""
    views, now = certificate.by_target(), now or datetime.now(UTC)
    each = [_status(view, own, state, now) for view, own in zip(views, state.by_target(len(views)), strict=True)]
    worst = min(each, key=lambda one: get_args(Reason).index(one.reason))
    gravest = max(each, key=lambda one: SEVERITY.index(one.alarm.state))
    if len(each) == 1:
        return worst
    if SEVERITY.index(gravest.alarm.state) > SEVERITY.index(worst.alarm.state):
        worst = worst.model_copy(update={"alarm": gravest.alarm})
        view = views[[one.target for one in each].index(worst.target)]
        worst = worst.model_copy(update={"statement": _statement(view, worst, state.timezone)})
    promises = [one.promise for one in each if one.promise]
    promise = min(promises, key=lambda one: get_args(PromiseState).index(one.state), default=None)
    return worst.model_copy(update={"targets": each, "promise": promise})
