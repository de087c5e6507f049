"""This reports how a promise stands: what its period has measured so far, and at the end whether it held."""

from datetime import datetime
from typing import Literal

import numpy as np
from pydantic import Field

from ergocert.core.alarms.course import Course, value_of
from ergocert.core.certificate.records.certificate import Certificate
from ergocert.core.certificate.words.next_period import uncapped_words
from ergocert.core.documents import Document
from ergocert.core.errors import quote
from ergocert.core.monitor.promise import PeriodSums, Promise, promises_of
from ergocert.core.monitor.state import MonitorState
from ergocert.core.tables.time.clock import Clock
from ergocert.core.wording import about, lower, percent_down, upper

# The gravest come first.
PromiseState = Literal["broken", "at_risk", "incomplete", "open", "held"]

ENDED: tuple[PromiseState, ...] = ("held", "broken", "incomplete")
_LEAST_POSTED, _NEARLY_ALL = 0.5, 0.9  # of the outcomes that a period was expected to hold
_SAME_MIX = 2  # times those outcomes. More come from series that the promise did not count


class Progress(Document):
    """This gives what the period had measured, with no cap, up to the outcome at `to`."""

    to: str | int
    measured: float
    latest: float | None = Field(description="What the outcomes since the point before measured alone.")


class PromiseStatus(Document):
    """This sets what a period has measured against the range that was promised for it."""

    certificate: str = Field(description="The one that made this promise.")
    target: str
    state: PromiseState = Field(description="open or at_risk until the period's last outcome is counted.")
    expired: bool = Field(description="The period is over, by its outcomes or by today's date.")
    expires_at: datetime | None
    renewed_by: str | None = Field(description="The certificate that made the next promise.")
    start: str | int = Field(alias="from")
    end: str | int = Field(alias="to")
    lower: float
    bound: float
    measured: float | None = Field(description="On the period's outcomes so far, with no cap.")
    predictions: int = Field(description="How many of the period's have been counted.")
    expected_predictions: int
    warned_at: str | int | None = Field(description="The outcome at which it was first at risk.")
    course: list[Progress] = Field(
        description="Day by day, or in longer steps. It is empty once the promise is renewed."
    )
    statement: str


def _clock(view: Certificate) -> Clock:
    """Give the clock of a certificate that has a promise."""
    assert view.evidence_layout is not None
    return view.evidence_layout.clock


def terms_of(view: Certificate, status: PromiseStatus) -> str:
    """Word what was promised, as in "the mean absolute error for 'load' would be at most 3 for Jan 2025"."""
    metric, least, most = view.metric.to_metric(), lower(status.lower), upper(status.bound)
    extent = {"lower": f"at most {most}", "higher": f"at least {least}", "zero": f"between {least} and {most}"}
    return (
        f"the {uncapped_words(metric)} for {quote(status.target)} would be {extent[metric.definition.better]} for "
        f"{_clock(view).dates.period(status.start, status.end)}"
    )


def _statement(view: Certificate, status: PromiseStatus) -> str:
    """Write what was promised, how it stands, and what to do once it has expired."""
    promise, share = f"The promise that {terms_of(view, status)}", status.predictions / status.expected_predictions
    # A value just past an end must not read as the end itself.
    is_close = any(about(status.measured or 0.0) == end for end in (lower(status.lower), upper(status.bound)))
    value, posted = (
        about(status.measured or 0.0, 6 if is_close else 3),
        f"{percent_down(min(share, 1.0))} of its outcomes",
    )
    so_far = "has nothing measured yet." if status.measured is None else f"has measured {value} so far, on {posted}."
    in_all = f"the period measured {value}{f', on {posted}' * (share < _NEARLY_ALL)}."
    said = {
        "open": f"{promise} is open. The period {so_far}",
        "at_risk": f"{promise} is on course to be broken. The period {so_far}",
        "held": f"{promise} held: {in_all}",
        "broken": f"{promise} was broken: {in_all}",
        "incomplete": f"{promise} cannot be checked, since only {posted} could be counted.",
    }[status.state]
    if status.state == "incomplete" and share >= _LEAST_POSTED:
        said = f"{promise} cannot be checked, since that is undefined on the period's outcomes."
    if status.state == "incomplete" and view.series and share > _SAME_MIX:
        said = f"{promise} cannot be checked, since it was for far fewer series than the period has."
    if status.renewed_by or not status.expired:
        return said
    return f"{said} It has expired: {'renew it' if status.state in ENDED else 'post the outcomes, and renew it'}."


def _status(
    view: Certificate, promise: Promise, period: PeriodSums, renewed_by: str | None, now: datetime | None
) -> PromiseStatus:
    """Judge one promise from the sums of its period."""
    metric, warning, clock = view.metric.to_metric(), promise.warning, _clock(view)
    sums, allowed = np.reshape(period.sums, (-1, 1 + len(metric.parts))), promise.allowed(metric)
    at_risk = Course(metric, warning, allowed, sums[: period.finished]).at_risk
    so_far, each = value_of(metric, sums.cumsum(axis=0)), value_of(metric, sums)
    if metric.definition.statistic:
        each[:] = np.nan
        so_far[(sums[:, 0].cumsum() <= sums[: period.undefined, 0].sum())] = np.nan
    count, measured = int(sums[:, 0].sum()), float(so_far[-1]) if len(sums) and not np.isnan(so_far[-1]) else None
    state: PromiseState = "at_risk" if at_risk[-1:].any() else "open"
    if period.finished == warning.units:
        is_kept = measured is not None and allowed.low <= measured <= allowed.high
        is_few = count < _LEAST_POSTED * warning.outcomes
        if is_few and metric.definition.is_loss and metric.units.low >= 0:
            is_few = sums[:, 1].sum() <= allowed.high * warning.outcomes  # or else no absent outcome could save it
        is_incomplete = measured is None or is_few or bool(view.series and count > _SAME_MIX * warning.outcomes)
        state = "incomplete" if is_incomplete else "held" if is_kept else "broken"
    ends = clock.show(np.array(period.ends, np.int64))
    status = PromiseStatus.parse(
        promise.model_dump(include={"certificate", "target", "lower", "bound", "expires_at"})
        | {
            "state": state,
            "expired": state in ENDED or bool(now and promise.expires_at and now > promise.expires_at),
            "renewed_by": renewed_by,
            "from": promise.start,
            "to": promise.end,
            "measured": measured,
            "predictions": count,
            "expected_predictions": max(round(warning.outcomes), 1),
            "warned_at": ends[int(at_risk.argmax())] if at_risk.any() else None,
            "course": [
                Progress(to=ends[unit], measured=so_far[unit], latest=None if np.isnan(each[unit]) else each[unit])
                for unit in np.flatnonzero((sums[:, 0] > 0) & ~np.isnan(so_far) & (renewed_by is None))
            ],
            "statement": "",
        }
    )
    return status.model_copy(update={"statement": _statement(view, status)})


def promise_statuses(view: Certificate, state: MonitorState, now: datetime | None = None) -> list[PromiseStatus]:
    """Judge each of one target's promises, oldest first. With no time `now`, only its outcomes end a period."""
    promises = promises_of(view, state.renewals)
    following = [*(one.certificate for one in promises[1:]), None]
    return [
        _status(view, one, state.periods.get(one.certificate, PeriodSums()), renewed_by, now)
        for one, renewed_by in zip(promises, following, strict=False)
    ]
