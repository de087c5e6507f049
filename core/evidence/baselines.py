"""Work out the baseline's predictions, which a model is compared with."""

from typing import NamedTuple

import numpy as np
from scipy.special import expit, logit

from ergocert.core.arrays import Floats
from ergocert.core.errors import InputError
from ergocert.core.features.scaling import integer_cost
from ergocert.core.forecasters.earlier_fit import BaselineFit, BaselineFitFacts
from ergocert.core.metrics.decision import Decision
from ergocert.core.metrics.metric import Metric
from ergocert.core.metrics.predictions import class_chances, lacking, likeliest, logits_for
from ergocert.core.origins.points import Lags
from ergocert.core.origins.series_shards import gathered
from ergocert.core.origins.split import Rows
from ergocert.core.spec import AnySpec
from ergocert.core.tables.shards import Shards
from ergocert.core.tables.text import name_matcher
from ergocert.core.wording import about

_LOGIT_STEP = 0.25


class Baseline(NamedTuple):
    """A baseline holds the predictions that a model is compared with, one for each forecast point."""

    name: str
    predictions: Floats  # NaN where there is none
    lags: Lags  # it can reach further back than the model
    cost: float = 0.0  # nats, for what the counted rows chose of it
    fit: BaselineFitFacts | None = None
    reach: int = 0  # of its summaries
    decision: Decision | None = None  # a fit's own. Any other baseline's probabilities are cut as the model's are


def _calibrated(baseline: Baseline, rows: Rows, outcomes: Floats, classes: int) -> Baseline:
    """Give a baseline of bare labels the probability of being right that it earns. Return any other unchanged.

    A bare label is infinitely sure, and would lose to anything on a metric of probabilities.
    """
    known = ~lacking(baseline.predictions)
    if not np.isin(class_chances(np.clip(baseline.predictions[known], -1e3, 1e3)), (0, 1)).all():
        return baseline
    labels = np.where(known, likeliest(np.nan_to_num(baseline.predictions)), np.nan)
    right = (labels == outcomes)[rows.choosing][known[rows.choosing]]
    # The grid starts at an even guess, so that the baseline never measures worse than one.
    even = logit(1 / classes)
    place = round((logit((right.sum() + 0.5) / (len(right) + 1)) - even) / _LOGIT_STEP)
    chance = float(expit(even + place * _LOGIT_STEP))
    predictions = logits_for(labels, chance, classes)
    predictions[~known] = np.nan
    return baseline._replace(
        name=f"{baseline.name} (with a probability of {about(chance)})",
        predictions=predictions,
        cost=0.0 if rows.training_count else integer_cost(place),
    )


def take_baseline(shards: Shards, spec: AnySpec, rows: Rows, target: str, fit: BaselineFit | None) -> Baseline | None:
    """Predict every point with the spec's baseline, if it has one. `fit` is the earlier fit that it may name."""
    if (source := spec.baseline) is None:
        return None
    name = source.describe(shards.outline.clock.dates)
    task, match = spec.task(target, "baseline"), name_matcher(shards.outline.columns)
    forecaster = fit.forecaster(task, name) if fit else source.forecaster(task)
    predictions = gathered(shards, rows.points, forecaster.predict)
    if lacking(predictions[rows.held_out]).all():
        remedy = " They must be later than all that it was trained on." if fit else ""
        raise InputError(
            f"`baseline` is {name}, which has no value in any of the counted rows.{remedy}", fields=["baseline"]
        )
    lags = {match(column): wanted for column, wanted in forecaster.lags.items()}
    baseline = Baseline(name, predictions, lags, forecaster.cost, reach=forecaster.reach)
    return baseline._replace(fit=fit.facts, decision=fit.decision) if fit else baseline


def for_metric(baseline: Baseline, metric: Metric, rows: Rows, outcomes: Floats) -> Baseline:
    """Adapt a baseline's predictions of classes so that this metric judges them fairly. Numbers are left alone.

    Bare labels get a probability where the metric reads one, and an earlier fit keeps its own rule for picking a class.
    """
    if metric.definition.reads_chances and baseline.fit is None:
        return _calibrated(baseline, rows, outcomes, metric.parameters.classes)
    if metric.definition.reads_classes and baseline.decision:
        # Another fit is judged by the classes that it serves, so it stands as their bare labels.
        labels = logits_for(
            baseline.decision.classes(baseline.predictions).astype(float), 1.0, metric.parameters.classes
        )
        labels[lacking(baseline.predictions)] = np.nan
        return baseline._replace(predictions=labels)
    return baseline
