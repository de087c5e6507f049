"""What a monitor says of the rows so far."""

from typing import Literal

from pydantic import Field

from ergocert.core.certificate.document import Certificate
from ergocert.core.certificate.entry import PREDICTORS, PredictorName
from ergocert.core.documents import Document, optional
from ergocert.core.errors import quote
from ergocert.core.monitor.state import MonitorState, allowed, limit_of, rows_in_flight
from ergocert.core.wording import about, confidence, lower, upper

Standing = Literal["within", "exceeded", "undecided"]


class IntervalStatus(Document):
    level: float
    predictions: int = Field(description="Those that have been judged since the certificate.")
    miss_rate: float | None


class MonitorStatus(Document):
    """With several targets, it is that of the one that fares worst, and `targets` has them all."""

    target: str
    state: Standing
    predictor: PredictorName
    limit: float
    rows: int = Field(description="Those counted: whole blocks of `horizon` rows.")
    left_out: int = Field(description="Those that lacked the outcome, a prediction or a lag.")
    empirical: float | None
    lower: float
    upper: float
    first_exceeded_at: str | int | None
    data_through: str | int | None
    interval: IntervalStatus | None = optional()
    statement: str
    warnings: list[str] = []
    targets: list["MonitorStatus"] = []


def _statement(certificate: Certificate, state: MonitorState, rows: int, standing: Standing) -> str:
    if not rows:
        return "No rows have been counted since the certificate."
    units, better = certificate.metric.to_metric().units, certificate.metric.definition.better
    limit = "±" * (better == "zero") + about(limit_of(certificate))
    past = {"lower": "above", "higher": "below", "zero": "outside"}[better]
    meaning = {
        "within": f"That is within the limit of {limit}.",
        "exceeded": f"That is {past} the limit of {limit}. It speaks of these rows alone: a bad spell or season does "
        "not refute a long-run bound.",
        "undecided": f"These rows do not yet tell whether it is above or below the limit of {limit}.",
    }
    return (
        f"{confidence(certificate.delta)}, however often you look, the expected {certificate.metric.to_metric().words} "
        f"of {PREDICTORS[certificate.headline.predictor]}, predicting {quote(certificate.headline.target)}, on the "
        f"{rows:,} rows since the certificate was between {lower(units.from_fraction(state.lower))} and "
        f"{upper(units.from_fraction(state.upper))}. {meaning[standing]}"
    )


def _interval(certificate: Certificate, state: MonitorState) -> IntervalStatus | None:
    if certificate.interval is None:
        return None
    judged, missed = (state.intervals.judged, state.intervals.missed) if state.intervals else (0, 0)
    return IntervalStatus(
        level=certificate.interval.level, predictions=judged, miss_rate=missed / judged if judged else None
    )


def _status(certificate: Certificate, state: MonitorState) -> MonitorStatus:
    units, limits = certificate.metric.to_metric().units, allowed(certificate)
    least, most = units.from_fraction(state.lower), units.from_fraction(state.upper)
    rows = state.totals.rows - state.totals.rows % rows_in_flight(certificate)
    standing: Standing = "undecided"
    if rows and limits.low <= least and most <= limits.high:
        standing = "within"
    elif rows and (least > limits.high or most < limits.low):
        standing = "exceeded"
    return MonitorStatus(
        target=certificate.headline.target,
        state=standing,
        predictor=certificate.headline.predictor,
        limit=limit_of(certificate),
        rows=rows,
        left_out=state.left_out,
        empirical=None if state.empirical is None else units.from_fraction(state.empirical),
        lower=least,
        upper=most,
        first_exceeded_at=state.first_exceeded_at,
        data_through=state.data_through,
        interval=_interval(certificate, state),
        statement=_statement(certificate, state, rows, standing),
    )


def status_of(certificate: Certificate, state: MonitorState) -> MonitorStatus:
    views = certificate.by_target()
    each = [_status(*pair) for pair in zip(views, state.by_target(len(views)), strict=True)]
    worst = min(each, key=lambda one: ("exceeded", "undecided", "within").index(one.state))
    return worst if len(each) == 1 else worst.model_copy(update={"targets": each})
