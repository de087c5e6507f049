"""The certificate of a model that was fitted elsewhere, from its predictions."""

import math
from dataclasses import replace
from typing import Any

import numpy as np

from ergocert.core.arrays import Floats
from ergocert.core.certificate.certify import certify
from ergocert.core.certificate.details import details_of
from ergocert.core.certificate.document import Findings
from ergocert.core.certificate.subjects import ByPredictor
from ergocert.core.errors import InputError, quote
from ergocert.core.metrics.metric import Metric, lacking, likeliest
from ergocert.core.rows.names import with_own_names
from ergocert.core.rows.outside import outside_predictions, predicted_classes, source_lags
from ergocert.core.rows.prepare import Rows
from ergocert.core.rows.resolve import keep_stretch, resolve_question
from ergocert.core.rows.scaling import integer_cost, nearest_exponent
from ergocert.core.rows.spoilers import outside_warnings
from ergocert.core.rows.target import Case, make_case
from ergocert.core.spec import CAPPED_METRICS, ExternalSpec
from ergocert.core.tables.columns import Column
from ergocert.core.tables.table import Table


def _metric(table: Table, spec: ExternalSpec, rows: Rows, predictions: Floats) -> Metric:
    """An automatic cap is the power of two nearest three times the RMS error: the baseline's, if that is larger."""
    assert spec.metric is not None
    cap, cost = spec.metric.cap, 0.0
    if cap is None and spec.metric.name in CAPPED_METRICS and spec.target in spec.ranges:
        cap = spec.ranges[spec.target][1] - spec.ranges[spec.target][0]
    elif cap is None and spec.metric.name in CAPPED_METRICS:
        rivals = [predictions]
        if spec.baseline:
            rivals.append(outside_predictions(table, spec, spec.baseline, rows.ticks, "`baseline`"))
        errors = [(rival - rows.outcomes)[~np.isnan(rival)] for rival in rivals]
        spread = max(math.sqrt(np.mean(own**2)) for own in errors if len(own)) or float(rows.outcomes.std())
        exponent = nearest_exponent(max(3 * spread, 1e-100) if spread else 1.0)
        cap, cost = 2.0**exponent, integer_cost(exponent)
    return Metric(
        spec.metric.name,
        spec.output_bound,
        cap,
        spec.metric.tolerance,
        cost,
        max(2, len(table.columns[spec.target].labels)),
    )


def _warnings(table: Table, spec: ExternalSpec, predictions: Floats, outcomes: Floats) -> list[str]:
    warnings, target = [], table.columns[spec.target]
    for source in filter(None, (spec.source, spec.baseline)):
        if target.type == "category" and source.column and table.columns[source.column].type == "number":
            warnings.append(f"{quote(source.column)} is read as the probability of {quote(target.labels[1])}.")
    if np.array_equal(likeliest(predictions) if spec.loss == "logistic" else predictions, outcomes):
        warnings.append(
            "Every prediction is right. If they were made with sight of the outcomes, this certificate is void."
        )
    return warnings


def external_case(table: Table, spec: ExternalSpec) -> tuple[Case, Floats]:
    """With the model's predictions for the case's rows."""
    table = keep_stretch(table, spec)
    warnings: list[str] = []
    spec = resolve_question(table, spec, warnings)
    if spec.source.lag is not None and spec.source.lag < spec.horizon:
        raise InputError(
            f"The target at lag {spec.source.lag} is not known {spec.horizon} steps ahead. Use a longer lag."
        )
    predictions, outcomes = (
        outside_predictions(table, spec, spec.source, table.ticks, "`prediction`"),
        table.values[spec.target],
    )
    complete = ~(lacking(predictions) | np.isnan(outcomes))
    if (count := int(complete.sum())) < spec.horizon:
        raise InputError(
            f"Too few rows: of {len(table):,} in the table, {count:,} have both the target and a prediction, "
            f"and a certificate needs at least {spec.horizon:,}."
        )
    rows = Rows(
        np.empty((count, 0)), outcomes[complete], table.ticks[complete], table.times[complete], 0, len(table) - count
    )
    predictions = predictions[complete]
    case = make_case(
        table, spec, source_lags(spec.source, spec.target), rows, _metric(table, spec, rows, predictions), warnings
    )
    case.warnings.extend(outside_warnings(table, spec.target, source_lags(spec.source, spec.target), rows.ticks))
    case.warnings.extend(_warnings(table, spec, predictions, rows.outcomes))
    return case, predictions


def certify_external(table: Table, spec: ExternalSpec) -> tuple[Findings, Table, dict[str, Any]]:
    """With the latest rows, for the monitor, and the details, for the report.

    In those rows, a prediction of one of two classes is held as a probability.
    """
    case, predictions = external_case(table, spec)
    latest, name = case.latest_rows(), with_own_names(table, spec).source.column
    if name is not None and case.question.loss == "logistic":
        target = latest.columns[case.question.target]
        held = Column(name=name, type="number") if len(target.labels) == 2 else target.model_copy(update={"name": name})
        values = predicted_classes(latest, latest.columns[name], target, "`prediction`")
        latest = replace(latest, columns=latest.columns | {name: held}, values=latest.values | {name: values})
    own: ByPredictor = {"external": predictions}
    return certify(case, own), latest, details_of([case], [own])
