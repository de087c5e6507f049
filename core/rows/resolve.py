"""Check a spec against a table, and fill in its defaults.

Defaults may rest on names, types, labels, the time step and where values are missing. They never
rest on the values themselves, which would have to be paid for.
"""

from typing import TypeVar

import numpy as np

from ergocert.core.errors import InputError, quote
from ergocert.core.losses import LossName, loss_of
from ergocert.core.metrics.catalogue import DEFINITIONS, MetricSpec
from ergocert.core.rows.defaults import default_lags
from ergocert.core.rows.encoding import count_outputs
from ergocert.core.rows.names import AnySeriesSpec, with_table_names
from ergocert.core.spec import MOST_OUTPUTS, CertificateSpec, ExternalSpec, SeriesSpec, Spec
from ergocert.core.tables.columns import Column
from ergocert.core.tables.table import Table
from ergocert.core.tables.time.instants import DAY

OneSpec = TypeVar("OneSpec", Spec, ExternalSpec)

_LEAST_CYCLES = 3


def keep_period(table: Table, spec: SeriesSpec) -> Table:
    """The rows from `from` to `to`, both included. A bare date in `to` includes that whole day."""
    clock, first, stop = table.clock, 0, len(table)
    if spec.start is not None:
        first = int(np.searchsorted(table.times, clock.read_one("from", spec.start)))
    if spec.end is not None:
        whole_day = clock.has_calendar and len(str(spec.end)) == len("2024-01-31")
        last = clock.read_one("to", spec.end) + whole_day * (DAY - 1)
        stop = int(np.searchsorted(table.times, last, side="right"))
    if first >= stop:
        start, end = clock.show(table.times[[0, -1]])
        raise InputError(f"`from` and `to` keep no rows. The table runs from {start} to {end}.")
    return table.take(slice(first, stop))


def _loss_and_metric(spec: CertificateSpec, target: Column) -> tuple[LossName, MetricSpec]:
    name = quote(target.name)
    if len(target.labels) > MOST_OUTPUTS:
        raise InputError(
            f"The target {name} has {len(target.labels):,} labels, such as {quote(target.labels[0])}. "
            f"A target must hold numbers, or at most {MOST_OUTPUTS} classes."
        )
    if len(target.labels) == 1:
        raise InputError(f"The target {name} has only one value, {quote(target.labels[0])}.")
    wants_numbers = target.type == "boolean" and spec.metric and not spec.metric.definition.is_of_classes
    loss = spec.loss or ("square" if target.type == "number" or wants_numbers else "logistic")
    is_of_classes = loss_of(loss).is_of_classes
    if is_of_classes and target.type == "number":
        raise InputError(f"The {loss} loss needs classes, but {name} holds numbers. Upload it in `categories`.")
    if not is_of_classes and target.type == "category":
        raise InputError(
            f"The {loss} loss needs numbers, but {name} holds labels. If they are amounts, upload it in `numbers`."
        )
    metric = spec.metric or MetricSpec(name="error_rate" if is_of_classes else "absolute_error")
    if metric.definition.is_of_classes != is_of_classes:
        fitting = ", ".join(one.name for one in DEFINITIONS.values() if one.is_of_classes == is_of_classes)
        raise InputError(f"The metric {metric.name} does not go with {name} and the {loss} loss. Use one of {fitting}.")
    return loss, metric


def _check_lags(table: Table, spec: Spec, lags: dict[str, list[int]]) -> None:
    for name in spec.known_ahead:
        table.column(name, "known_ahead")
        if name in spec.targets:
            raise InputError(f"The target {quote(name)} cannot be `known_ahead`: it is what is being predicted.")
    if spec.calendar and not table.clock.has_calendar:
        raise InputError("`calendar` needs a time column with dates, and this data set has none.")
    if not lags and not spec.calendar:
        raise InputError("`inputs` is empty. Name a column and its lags, or leave `inputs` out.")
    for name in lags:
        table.column(name, "inputs")
        nearest = min(lags[name])
        if name in spec.targets and nearest < spec.horizon:
            raise InputError(
                f"The target {quote(name)} at lag {nearest} is not yet known when the forecast is made. "
                f"With a horizon of {spec.horizon}, use lags of {spec.horizon} or more."
            )
        if nearest < spec.horizon and spec.horizon > 1 and name not in spec.known_ahead:
            raise InputError(
                f"{quote(name)} at lag {nearest} is not known {spec.horizon} steps ahead. "
                "Use a longer lag, or list the column in `known_ahead`."
            )


def _check_ranges(table: Table, spec: CertificateSpec) -> None:
    for name, (low, high) in spec.ranges.items():
        if table.column(name, "ranges").type == "category":
            raise InputError(f"`ranges` names {quote(name)}, which holds labels, not numbers.")
        if not high - low > 1e-100:
            raise InputError(f"The range of {quote(name)} must be [low, high], with low below high.")
        values = table.values[name]
        if len(outside := np.flatnonzero((values < low) | (values > high))):
            raise InputError(
                f"{quote(name)} is {values[outside[0]]:g} at {table.clock.show_one(table.times[outside[0]])}, "
                f"outside its declared range [{low:g}, {high:g}]."
            )


def resolve_seasons(table: Table, spec: AnySeriesSpec, warnings: list[str]) -> AnySeriesSpec:
    """A season seen only once or twice cannot be told from a trend, so removing it would hide one."""
    dependence = spec.dependence
    if dependence.basis == "finite_state":
        if spec.seasons:
            raise InputError("`seasons` cannot go with the finite_state basis, whose chain never changes with time.")
        dependence = dependence.model_copy(update={"order": dependence.order or 1})
        return spec.model_copy(update={"seasons": [], "dependence": dependence})
    asked = sorted(set(table.clock.cycles() if spec.seasons is None else spec.seasons))
    seasons = [length for length in asked if _LEAST_CYCLES * length <= len(table)]
    for length in asked[len(seasons) :] if spec.seasons else []:
        warnings.append(f"The season of {length:g} steps is ignored: the rows cover it less than three times.")
    return spec.model_copy(update={"seasons": seasons})


def _check_several(spec: CertificateSpec, targets: list[Column]) -> None:
    if len({target.name for target in targets}) < len(targets):
        raise InputError("`target` names a column twice.")
    if (spec.loss and spec.is_of_classes) or any(target.type == "category" for target in targets):
        raise InputError("A list of targets is for regression. Fit each target that holds classes on its own.")
    if spec.baseline and spec.baseline.column is not None:
        raise InputError("One column cannot be the `baseline` of several targets. Give a `lag`.")


def resolve_certificate(table: Table, spec: OneSpec, warnings: list[str]) -> OneSpec:
    spec = with_table_names(table, spec)
    targets = [table.column(name, "target") for name in spec.targets]
    if len(targets) > 1:
        _check_several(spec, targets)
        spec = spec.model_copy(update={"loss": "square"})
    loss, metric = _loss_and_metric(spec, targets[0])
    _check_ranges(table, spec)
    return resolve_seasons(table, spec, warnings).model_copy(update={"loss": loss, "metric": metric})


def resolve(table: Table, spec: Spec, warnings: list[str]) -> Spec:
    """A fit's spec with every default filled in but an automatic cap."""
    spec = resolve_certificate(table, spec, warnings)
    if (lags := spec.inputs) is None:
        lags = default_lags(table, spec.targets, spec.horizon, spec.known_ahead, warnings)
    _check_lags(table, spec, lags)
    if spec.calendar and spec.dependence.basis == "finite_state":
        raise InputError(
            "`calendar` inputs cannot go with the finite_state basis, whose chain never changes with time."
        )
    if spec.smoothness and spec.smoothness.estimator == "erm" and not spec.is_of_classes:
        raise InputError(f"smoothness.class is {spec.smoothness.kind}, which is for a target with two classes.")
    if spec.smoothness and count_outputs(spec.loss or "square", [table.columns[name] for name in spec.targets]) > 1:
        raise InputError(
            "`smoothness` is for one target of numbers, or of two classes: the papers give no other rates."
        )
    if spec.noise_deviation and spec.is_of_classes:
        raise InputError("`noise_deviation` is for the square loss.")
    filled = {
        "inputs": {name: sorted(set(lags[name])) for name in lags},
        "calendar": list(dict.fromkeys(spec.calendar)),
        "target": spec.targets if len(spec.targets) > 1 else spec.targets[0],
    }
    return spec.model_copy(update=filled)
