"""The monitor's state, how new rows advance it, and its verdict."""

from typing import Literal

import numpy as np
from pydantic import Field

from ergocert.core.arrays import Floats
from ergocert.core.certificate.document import Certificate, PredictorName
from ergocert.core.certificate.text import phrases
from ergocert.core.documents import Document
from ergocert.core.errors import quote
from ergocert.core.metrics.metric import lacking
from ergocert.core.model import Model
from ergocert.core.model.predict import predict_values
from ergocert.core.monitor.interval import Intervals, Totals, extend
from ergocert.core.rows.outside import outside_predictions
from ergocert.core.spec import ExternalSpec
from ergocert.core.tables.table import Table

_KEPT_MOMENTS = 128

Moment = tuple[int, float, float, float]  # rows, empirical, lower, upper


class Watch(Document):
    """What is stored between posts. Losses are shares of the metric's range."""

    totals: Totals = Totals()
    empirical: float | None = None
    lower: float = 0.0
    upper: float = 1.0
    left_out: int = 0
    first_exceeded_at: str | int | None = None
    data_through: str | int | None = None
    history: list[Moment] = []  # thinned, for the report
    others: list["Watch"] = []  # of the targets after the first

    def by_target(self, count: int) -> list["Watch"]:
        return [self, *(self.others or [Watch()] * (count - 1))]


class Verdict(Document):
    """With several targets, it is that of the one that fares worst, and `targets` has them all."""

    target: str
    state: Literal["within", "exceeded", "undecided"]
    predictor: PredictorName
    limit: float
    rows: int = Field(description="Those counted: whole blocks of `horizon` rows.")
    left_out: int = Field(description="Those that lacked the outcome, a prediction or a lag.")
    empirical: float | None
    lower: float
    upper: float
    first_exceeded_at: str | int | None
    data_through: str | int | None
    statement: str
    warnings: list[str] = []
    targets: list["Verdict"] = []


def _limit(certificate: Certificate) -> float:
    choices = (certificate.spec.get("limit"), certificate.headline.bound, certificate.metric.range)
    return float(next(level for level in choices if level is not None))


def _predictions(certificate: Certificate, model: Model | None, table: Table, new: slice) -> Floats:
    if (predictor := certificate.headline.predictor) == "external":
        spec = ExternalSpec.parse(certificate.spec)
        return outside_predictions(table, spec, spec.source, table.ticks[new], "`prediction`")
    assert model is not None
    place = [target.name for target in model.encoding.targets].index(certificate.headline.target)
    return predict_values(model, predictor, table, table.ticks[new], table.times[new])[0][place]


def _history(watch: Watch, intervals: Intervals, horizon: int) -> list[Moment]:
    """The spacing doubles as rows come, so what is kept does not depend on how they were sent."""
    rows = watch.totals.rows + intervals.counts
    spacing = horizon * 2 ** (int(rows[-1]) // horizon // _KEPT_MOMENTS).bit_length()
    later = zip(*(values[rows % spacing == 0].tolist() for values in (rows, *intervals[1:])), strict=True)
    return [*(moment for moment in watch.history if moment[0] % spacing == 0), *later]


def _count(
    certificate: Certificate, model: Model | None, watch: Watch, table: Table, new: Table, delta: float
) -> Watch:
    """For one target. `table` ends with `new`."""
    spec = certificate.spec
    predictions, outcomes = (
        _predictions(certificate, model, table, slice(-len(new), None)),
        new.values[spec["target"]],
    )
    counted = ~(lacking(predictions) | np.isnan(outcomes))
    facts: dict[str, object] = {
        "left_out": watch.left_out + int((~counted).sum()),
        "data_through": table.clock.show_one(table.times[-1]),
    }
    if counted.any():
        metrics = certificate.metric.to_metric().per_row(predictions[counted], outcomes[counted])
        facts["totals"], intervals = extend(watch.totals, metrics, spec["horizon"], delta)
        if len(intervals.counts):
            facts |= {name: float(getattr(intervals, name)[-1]) for name in ("empirical", "lower", "upper")}
            facts["history"] = _history(watch, intervals, spec["horizon"])
        above = intervals.counts[intervals.lower * certificate.metric.range > _limit(certificate)]
        if watch.first_exceeded_at is None and len(above):
            facts["first_exceeded_at"] = table.clock.show_one(new.times[counted][above[0] - 1])
    return watch.model_copy(update=facts)


def advance(
    certificate: Certificate, model: Model | None, watch: Watch, latest: Table, new: Table
) -> tuple[Watch, Table]:
    """Count `new`, whose lags reach back into `latest`. Also gives the latest rows for next time."""
    table, views = latest.followed_by(new), certificate.by_target()
    pairs = zip(views, watch.by_target(len(views)), strict=True)
    first, *others = (_count(view, model, own, table, new, certificate.delta / len(views)) for view, own in pairs)
    return first.model_copy(update={"others": others}), table.latest(certificate.dependence.longest_lag)


def _statement(certificate: Certificate, watch: Watch, rows: int, state: str) -> str:
    if not rows:
        return "No rows have been counted since the certificate."
    scale, limit = certificate.metric.range, phrases.about(_limit(certificate))
    meaning = {
        "within": f"That is within the limit of {limit}.",
        "exceeded": f"That is above the limit of {limit}. It speaks of these rows alone: a bad spell or season does "
        "not refute a long-run bound.",
        "undecided": f"These rows do not yet tell whether it is above or below the limit of {limit}.",
    }
    return (
        f"{phrases.confidence(certificate.delta)}, however often you look, the expected "
        f"{phrases.measure(certificate.metric.to_metric())} of "
        f"{phrases.PREDICTORS[certificate.headline.predictor]}, predicting {quote(certificate.headline.target)}, "
        "on the "
        f"{rows:,} rows since the certificate was between {phrases.lower(scale * watch.lower)} and "
        f"{phrases.upper(scale * watch.upper)}. {meaning[state]}"
    )


def _verdict(certificate: Certificate, watch: Watch) -> Verdict:
    scale, limit = certificate.metric.range, _limit(certificate)
    lower, upper = scale * watch.lower, scale * watch.upper
    rows = watch.totals.rows - watch.totals.rows % certificate.spec["horizon"]
    state: Literal["within", "exceeded", "undecided"] = "undecided"
    if rows and (upper <= limit or lower > limit):
        state = "within" if upper <= limit else "exceeded"
    return Verdict(
        target=certificate.headline.target,
        state=state,
        predictor=certificate.headline.predictor,
        limit=limit,
        rows=rows,
        left_out=watch.left_out,
        empirical=None if watch.empirical is None else scale * watch.empirical,
        lower=lower,
        upper=upper,
        first_exceeded_at=watch.first_exceeded_at,
        data_through=watch.data_through,
        statement=_statement(certificate, watch, rows, state),
    )


def verdict(certificate: Certificate, watch: Watch) -> Verdict:
    views = certificate.by_target()
    each = [_verdict(*pair) for pair in zip(views, watch.by_target(len(views)), strict=True)]
    worst = min(each, key=lambda one: ("exceeded", "undecided", "within").index(one.state))
    return worst if len(each) == 1 else worst.model_copy(update={"targets": each})
