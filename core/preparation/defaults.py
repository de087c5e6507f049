"""Check a spec against a table, and fill in its defaults.

Defaults may rest on names, types, labels, the time step and where values are missing. They never
rest on the values themselves, which would have to be paid for.
"""

from typing import Literal, TypeVar

import numpy as np

from ergocert.core.checks.ranges import check_range
from ergocert.core.errors import InputError, quote, suggest
from ergocert.core.evidence.classes import decision_of
from ergocert.core.features.automatic import objection_to
from ergocert.core.features.encoding import count_outputs
from ergocert.core.forecasters.source import BaselineSource
from ergocert.core.losses import LossName, loss_of
from ergocert.core.metrics.catalogue import DEFINITIONS, MetricSpec, default_metric
from ergocert.core.origins.backtest import BacktestSpec
from ergocert.core.origins.cycles import Coverage, covered_seasons
from ergocert.core.origins.period import steps_in
from ergocert.core.origins.points import Lags, Points
from ergocert.core.preparation.amounts import check_amounts
from ergocert.core.preparation.classes import with_classes
from ergocert.core.preparation.column_names import AnySeriesSpec, with_table_names
from ergocert.core.preparation.quantiles import resolve_quantiles
from ergocert.core.spec import (
    MOST_OUTPUTS,
    AnySpec,
    CertificateSpec,
    ExternalSpec,
    Requirement,
    SeriesSpec,
    Spec,
)
from ergocert.core.tables.columns import Column
from ergocert.core.tables.table import Table
from ergocert.core.tables.time.clock import Clock
from ergocert.core.tables.time.spoken import Dates

OneSpec = TypeVar("OneSpec", Spec, ExternalSpec)
_DEFAULT_LAGS = 3


def period_of(clock: Clock, start: str | int | None, end: str | int | None) -> tuple[int, int]:
    """Read a spec's `from` and `to` as the first and last time of a period.

    An end that is None is left open, and a bare date in `to` includes that whole day.
    """
    last = 2**62 if end is None else clock.read_one("to", end)
    is_whole_day = end is not None and clock.has_calendar and len(str(end)) == len("2024-01-31")
    return -(2**62) if start is None else clock.read_one("from", start), clock.end_of_day(
        last
    ) if is_whole_day else last


def keep_period(table: Table, spec: SeriesSpec) -> Table:
    """Keep the table's rows from the spec's `from` to its `to`, both included. Raise an InputError if none is left."""
    clock, (start_time, end_time) = table.clock, period_of(table.clock, spec.start, spec.end)
    first, stop = int(np.searchsorted(table.times, start_time)), int(np.searchsorted(table.times, end_time, "right"))
    if first >= stop:
        start, end = clock.show(table.times[[0, -1]])
        raise InputError(f"`from` and `to` keep no rows. The table runs from {start} to {end}.", fields=["from", "to"])
    return table.take(slice(first, stop))


def choose_rows(table: Table, spec: AnySpec) -> tuple[Table, Table, Coverage]:
    """Settle a table's classes, and cut it to the spec's period.

    Return the period up to each series' last outcome, the period with the future rows that follow too, and the calendar
    coverage of the whole data set.
    """
    check_amounts(table, spec)
    table = with_classes(table, spec)
    targets, period = [table.column(name, "target").name for name in spec.targets], keep_period(table, spec)
    return period.past(targets), period, Coverage.of_table(table.past(targets))


def _loss_for_numbers(spec: CertificateSpec) -> LossName:
    """Choose the default training loss for a target of numbers.

    It is the square loss, except that `auto` seeks the median, which most metrics reward, unless the spec wants a mean.
    A fit whose metric prices the two sides unequally seeks the quantile that those prices imply.
    """
    if isinstance(spec, Spec) and spec.noise_deviation:
        return "square"
    if isinstance(spec, Spec) and spec.priced_quantile and not (spec.temperature == "theory" or spec.smoothness):
        return "pinball"
    wants_mean = spec.metric and spec.metric.name in ("squared_error", "bias")
    return "absolute" if spec.is_automatic and not wants_mean else "square"


def _loss_and_metric(spec: CertificateSpec, target: Column) -> tuple[LossName, MetricSpec]:
    """Give the spec's loss and metric, or their defaults. Raise an InputError if the target does not suit the loss."""
    name = quote(target.name)
    if len(target.labels) > MOST_OUTPUTS:
        raise InputError(
            f"The target {name} has {len(target.labels):,} labels, such as {quote(target.labels[0])}. "
            f"A target must hold numbers, or at most {MOST_OUTPUTS} classes."
        )
    if len(target.labels) == 1:
        raise InputError(f"The target {name} has only one value, {quote(target.labels[0])}.")
    wants_numbers = target.type == "boolean" and spec.metric and spec.metric.definition.is_of_classes is False
    loss = spec.loss or (_loss_for_numbers(spec) if target.type == "number" or wants_numbers else "logistic")
    is_of_classes = loss_of(loss).is_of_classes
    if loss == "pinball" and not spec.priced_quantile:
        raise InputError(
            "The pinball loss takes its quantile from the `metric`, which must be pinball or a cost with two prices.",
            fields=["loss", "metric"],
        )
    if is_of_classes and target.type == "number":
        raise InputError(
            f"The {loss} loss needs classes, but {name} holds numbers. Upload it in `categories`.",
            fields=["categories"],
        )
    if not is_of_classes and target.type == "category":
        raise InputError(
            f"The {loss} loss needs numbers, but {name} holds labels. If they are amounts, upload it in `numbers`.",
            fields=["numbers"],
        )
    return loss, spec.metric or default_metric(is_of_classes)


def _check_metric(table: Table, spec: AnySpec, metric: MetricSpec) -> None:
    """Raise an InputError if a metric does not suit the target or the model, or names a column that it cannot read."""
    definition, name = metric.definition, quote(spec.targets[0])
    if not definition.goes_with(spec.is_of_classes):
        fitting = ", ".join(one.name for one in DEFINITIONS if one.goes_with(spec.is_of_classes))
        form = " in this form" * (metric.name in fitting.split(", "))
        raise InputError(
            f"The metric {metric.name}{form} does not go with {name} and the {spec.loss} loss. Use one of {fitting}."
        )
    if definition.statistic and (classes := len(table.columns[spec.targets[0]].labels)) > 2:
        raise InputError(
            f"The metric {metric.name} is for two classes, and {name} has {classes}. Use brier or log_loss, or make a "
            "target of one class against the rest.",
            fields=["metric"],
        )
    if isinstance(spec, Spec) and not definition.reads_prediction:
        raise InputError(
            f"The metric {metric.name} reads columns of yours, and no fit. Certify them as your own model."
        )
    for option, column in metric.columns.items():
        if table.column(column, option).type == "category":
            raise InputError(f"`{option}` names {quote(column)}, which holds labels, not numbers.", fields=[option])
        if option != "column" and column in spec.targets:
            raise InputError(f"`{option}` names the target itself, which is not known beforehand.", fields=[option])


def _resolve_requirements(table: Table, spec: AnySpec) -> list[Requirement]:
    """Check the spec's requirements, and return them with a numbered name and a claim for each that has none."""
    for asked in spec.requirements:
        if asked.target is not None and asked.target not in spec.targets:
            raise InputError(
                f"A requirement's `target` is {quote(asked.target)}. {suggest(asked.target, spec.targets)}",
                fields=["target"],
            )
        if asked.claim == "next_period" and not spec.held_out_predictors:
            raise InputError(
                "The next_period `claim` rests on held-out rows, so `holdout` must be above 0.",
                fields=["claim", "holdout"],
            )
        if asked.metric:
            _check_metric(table, spec, asked.metric)
        if asked.metric and asked.better_than_baseline_by is not None and not asked.metric.definition.is_loss:
            raise InputError(
                f"`better_than_baseline_by` ranks errors row by row, and {asked.metric.name} is not one.",
                fields=["better_than_baseline_by"],
            )
    return [
        asked.model_copy(
            update={
                "name": asked.name or f"requirement {number}",
                "claim": asked.claim or spec.claim_for(asked.metric or spec.metric),
            }
        )
        for number, asked in enumerate(spec.requirements, 1)
    ]


def _check_lags(table: Table, spec: Spec, lags: dict[str, list[int]]) -> None:
    """Raise an InputError if a fit has no inputs, or one that is missing from the table or not known at the origin."""
    if spec.calendar and not table.clock.has_calendar:
        raise InputError("`calendar` needs a time column with dates, and this data set has none.", fields=["calendar"])
    if not lags and not spec.calendar and spec.inputs != "auto":
        raise InputError("`inputs` is empty. Name a column and its lags, or leave `inputs` out.", fields=["inputs"])
    for name in lags:
        table.column(name, "inputs")
        nearest = min(lags[name])
        if name in spec.targets and nearest < spec.horizon:
            raise InputError(
                f"The target {quote(name)} at lag {nearest} is not yet known when the forecast is made. "
                f"With a horizon of {spec.horizon}, use lags of {spec.horizon} or more."
            )
        if nearest < spec.horizon and spec.furthest > 1 and name not in spec.known_ahead:
            raise InputError(
                f"{quote(name)} at lag {nearest} is not known {table.clock.dates.span(spec.furthest)} ahead. "
                "Use a longer lag, or list the column in `known_ahead`.",
                fields=["known_ahead"],
            )


def resolve_seasons(rows: Points, spec: AnySeriesSpec, warnings: list[str]) -> AnySeriesSpec:
    """Fill in the spec's seasons, keeping those that the rows cover at least three times.

    It goes by the rows that are used, which may cover far less than their table does. A season that the spec names and
    that is dropped adds a line to `warnings`.
    """
    dependence = spec.dependence
    if dependence.basis == "finite_state":
        if spec.seasons:
            raise InputError(
                "`seasons` cannot go with the finite_state basis, whose chain never changes with time.",
                fields=["seasons"],
            )
        dependence = dependence.model_copy(update={"order": dependence.order or 1})
        return spec.model_copy(update={"seasons": [], "dependence": dependence})
    asked = sorted(set(rows.clock.cycles() if spec.seasons is None else spec.seasons))
    seasons = covered_seasons(asked, len(np.unique(rows.ticks)))
    for length in asked[len(seasons) :] if spec.seasons else []:
        warnings.append(
            f"The season of {rows.clock.dates.span(length)} is ignored: the rows cover it less than three times."
        )
    return spec.model_copy(update={"seasons": seasons})


def _check_several(spec: CertificateSpec, targets: list[Column]) -> None:
    """Raise an InputError if a list of targets repeats a column, holds classes, or shares one baseline column."""
    if len({target.name for target in targets}) < len(targets):
        raise InputError("`target` names a column twice.", fields=["target"])
    if (spec.loss and spec.is_of_classes) or any(target.type == "category" for target in targets):
        raise InputError("A list of targets is for regression. Fit each target that holds classes on its own.")
    if spec.baseline and spec.baseline.column is not None:
        raise InputError("One column cannot be the `baseline` of several targets. Give a `lag`.", fields=["baseline"])


def _check_forecasting(table: Table, spec: AnySpec) -> None:
    """Raise an InputError if `interval`, `independent_series` or the finite_state basis does not suit the task."""
    if spec.interval and (spec.is_of_classes or len(spec.targets) > 1):
        raise InputError(
            "`interval` is for one target of numbers. Classes come with their probabilities.", fields=["interval"]
        )
    if spec.independent_series and not table.panel:
        raise InputError(
            "`independent_series` is for a data set of many series, and this has one.", fields=["independent_series"]
        )
    if spec.dependence.basis == "finite_state" and (
        spec.is_automatic or table.panel or spec.path_steps * spec.origin_spacing > 1
    ):
        raise InputError(
            "The finite_state basis is for one series, with a forecast of one step from each row, and plain lags. "
            "Use the estimated basis."
        )


def _fair_baseline(spec: CertificateSpec, dates: Dates, warnings: list[str]) -> BaselineSource | None:
    """Move a baseline's lag to its nearest multiple that is known when the forecast is made."""
    if (baseline := spec.baseline) is None or baseline.lag is None or baseline.lag >= spec.horizon:
        return baseline
    lag = -(-spec.horizon // baseline.lag) * baseline.lag
    warnings.append(
        f"The value {dates.span(baseline.lag)} earlier is not known {dates.span(spec.horizon)} ahead, so the baseline "
        f"repeats the value {dates.span(lag)} earlier."
    )
    return baseline.model_copy(update={"lag": lag})


def resolve_certificate(table: Table, spec: OneSpec, warnings: list[str]) -> OneSpec:
    """Check the fields that a fit and a user's own model share, and return the spec with their defaults filled in.

    The seasons and an automatic cap wait for the rows. Any warning is added to `warnings`.

    Raises:
        InputError: The spec does not suit the table.
    """
    spec = with_table_names(table, spec)
    targets = [table.column(name, "target") for name in spec.targets]
    if len(targets) > 1:
        _check_several(spec, targets)
        spec = spec.model_copy(update={"loss": spec.loss or _loss_for_numbers(spec)})
    loss, metric = _loss_and_metric(spec, targets[0])
    if table.panel and not spec.metric and not loss_of(loss).is_of_classes:
        metric = MetricSpec.parse({"name": "scaled_error"})
    spec = spec.model_copy(update={"loss": loss, "metric": metric})
    _check_metric(table, spec, metric)
    for name, ends in spec.ranges.items():
        check_range(table, name, *ends)
    for name in spec.known_ahead:
        if table.column(name, "known_ahead").name in spec.targets:
            raise InputError(
                f"The target {quote(name)} cannot be `known_ahead`: it is what is being predicted.",
                fields=["known_ahead"],
            )
    _check_forecasting(table, spec)
    if spec.period:
        steps_in(spec.period, table.clock, int(table.times[-1]))
    dependence = spec.dependence
    if dependence.basis == "estimated":
        dependence = dependence.model_copy(update={"of": dependence.of or "errors"})
    filled = {"dependence": dependence, "requirements": _resolve_requirements(table, spec)}
    spec = spec.model_copy(update=filled | {"baseline": _fair_baseline(spec, table.clock.dates, warnings)})
    return spec.model_copy(update={"threshold": decision_of(table, spec).threshold})


def _default_inputs(table: Table, spec: Spec, warnings: list[str]) -> Lags | Literal["auto"]:
    """Give `auto`, unless the spec asks for one of the papers' theorems, which are about plain lags of one series."""
    is_of_theory = spec.temperature == "theory" or spec.smoothness or spec.noise_deviation
    if table.panel or spec.path_steps > 1 or not (is_of_theory or spec.dependence.basis == "finite_state"):
        return "auto"
    named = with_table_names(table, spec)
    others = {name: objection_to(table, name) for name in table.columns if name not in named.targets}
    warnings += [f"{quote(name)} is not an input: {objection}." for name, objection in others.items() if objection]
    return {name: [spec.horizon + back for back in range(_DEFAULT_LAGS)] for name in named.targets} | {
        name: [0 if name in named.known_ahead else spec.horizon] for name, objection in others.items() if not objection
    }


def resolve(table: Table, spec: Spec, warnings: list[str]) -> Spec:
    """Fill in every default of a fit's spec, except an automatic cap and the seasons, which wait for the rows."""
    if spec.inputs is None:
        spec = spec.model_copy(update={"inputs": _default_inputs(table, spec, warnings)})
    if spec.inputs == "auto" and spec.estimator == "gibbs" and "temperature" not in spec.model_fields_set:
        spec = spec.model_copy(update={"temperature": "most_accurate"})
    if spec.holdout is None:
        spec = spec.model_copy(update={"backtest": spec.backtest or BacktestSpec()})
    spec = resolve_quantiles(table, resolve_certificate(table, spec, warnings))
    lags = spec.lags
    _check_lags(table, spec, lags)
    if spec.calendar and spec.dependence.basis == "finite_state":
        raise InputError(
            "`calendar` inputs cannot go with the finite_state basis, whose chain never changes with time.",
            fields=["calendar"],
        )
    if spec.smoothness and spec.smoothness.estimator == "erm" and not spec.is_of_classes:
        raise InputError(f"smoothness.class is {spec.smoothness.kind}, which is for a target with two classes.")
    if spec.smoothness and count_outputs(spec.loss or "square", [table.columns[name] for name in spec.targets]) > 1:
        raise InputError(
            "`smoothness` is for one target of numbers, or of two classes: the papers give no other rates.",
            fields=["smoothness"],
        )
    if spec.noise_deviation and spec.is_of_classes:
        raise InputError("`noise_deviation` is for the square loss.", fields=["noise_deviation"])
    filled = {
        "inputs": "auto" if spec.inputs == "auto" else {name: sorted(set(lags[name])) for name in lags},
        "calendar": list(dict.fromkeys(spec.calendar)),
        "target": spec.targets if len(spec.targets) > 1 else spec.targets[0],
    }
    return spec.model_copy(update=filled)
