"""The predictions that a model is compared with."""

import math
from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from scipy.special import expit, logit

from ergocert.core.arrays import Floats
from ergocert.core.documents import Document
from ergocert.core.errors import InputError
from ergocert.core.metrics.decision import Decision
from ergocert.core.metrics.metric import Metric
from ergocert.core.metrics.predictions import class_chances, lacking, likeliest, logits_for
from ergocert.core.rows.outside import outside_predictions, source_lags
from ergocert.core.rows.scaling import integer_cost
from ergocert.core.rows.series import Lags, Series
from ergocert.core.rows.split import Rows
from ergocert.core.spec import AnySpec
from ergocert.core.tables.table import Table
from ergocert.core.tables.text import name_matcher
from ergocert.core.wording import about

_LOGIT_STEP = 0.25


class BaselineFitFacts(Document):
    """Which model another fit was."""

    certificate: str
    draws_sha256: str
    predictor: str


class BaselineFit(NamedTuple):
    """Another fit, as far as rows need it."""

    facts: BaselineFitFacts
    horizon: int
    lags: Lags
    reach: int
    is_of_classes: bool
    # For some rows of a table, from the target's name. NaN where it trained, or lacks an input.
    predict: Callable[[Table, Series, str], Floats]
    decision: Decision  # by which it serves classes


class Baseline(NamedTuple):
    name: str
    predictions: Floats  # NaN where there is none
    lags: Lags  # it can reach further back than the model
    cost: float = 0.0  # nats, for what the counted rows chose of it
    fit: BaselineFitFacts | None = None
    reach: int = 0  # of its summaries
    decision: Decision | None = None  # a fit's own. Any other baseline's probabilities are cut as the model's are


def _calibrated(baseline: Baseline, rows: Rows, outcomes: Floats, classes: int) -> Baseline:
    """A bare label is infinitely sure, and would lose to anything. It gets the chance of being right that it earns."""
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


def take_baseline(table: Table, spec: AnySpec, rows: Rows, target: str, fit: BaselineFit | None) -> Baseline | None:
    if (source := spec.baseline) is None:
        return None
    name = source.describe()
    if source.fit is None:
        predictions = outside_predictions(table, target, spec.is_of_classes, source, rows.series, "baseline")
        baseline, when = Baseline(name, predictions, source_lags(source, target)), "counted rows"
    else:
        assert fit is not None
        if fit.horizon != spec.horizon:
            raise InputError(f"`baseline` is {name}, whose horizon is {fit.horizon}. Give both the same `horizon`.")
        if fit.is_of_classes != spec.is_of_classes:
            raise InputError(f"`baseline` is {name}, which has another `loss`. Give both the same.")
        predictions = fit.predict(table, rows.series, target)
        match = name_matcher(table.columns)
        lags = {match(column): wanted for column, wanted in fit.lags.items()}
        # Its own held-out rows, which may be among these, picked one of its two predictors.
        baseline = Baseline(name, predictions, lags, math.log(2), fit.facts, fit.reach, fit.decision)
        when = "counted rows. They must be later than all that it was trained on"
    if lacking(predictions[rows.held_out]).all():
        raise InputError(f"`baseline` is {name}, which has no value in any of the {when}.")
    return baseline


def for_metric(baseline: Baseline, metric: Metric, rows: Rows, outcomes: Floats) -> Baseline:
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
