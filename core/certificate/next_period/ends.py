"""This works out a `next_period` entry's two ends from its recorded figures alone, for certifying and for `verify`."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from ergocert.core import next_period
from ergocert.core.arrays import Floats
from ergocert.core.certificate.bounds.needed_sides import Question
from ergocert.core.certificate.bounds.one_sided import Refusal
from ergocert.core.certificate.records.entry import Status
from ergocert.core.certificate.records.period import Events, PeriodFacts, Stretch
from ergocert.core.metrics.definitions.classes import AUC, CALIBRATION_ERROR
from ergocert.core.metrics.definitions.numbers import EXCEEDANCE_RATE
from ergocert.core.metrics.metric import Metric, Units
from ergocert.core.spec import CertificateSpec
from ergocert.core.wording import lower

LEAST_DELTA = 0.01  # further out, the normal approximation fails
_CLUSTER, _FEW_EVENTS = 6, 60  # from `python -m bench.validation promises`
_ROUNDING = 1e-9
_DEVIATIONS = 2  # past a fresh break


class Promise(NamedTuple):
    """This holds an entry's ends and status. `bound` is None where a comparison has no upper end."""

    lower: float
    bound: float | None
    status: Status


def delta_of(spec: CertificateSpec) -> float:
    """Give the δ that each `next_period` statement has for itself. Several candidates share it."""
    # A share is rounded down, so that a sentence can state its confidence in a few digits.
    return max(float(lower(spec.delta / len(spec.candidates))) if spec.candidates else spec.delta, LEAST_DELTA)


def on_scale(metric: Metric, values: Floats, baselines: Floats | None) -> Floats:
    """Put a metric's values on the scale on which they are nearly normal: the cube root, unless they are signed."""
    if baselines is not None:
        return next_period.contrast(values, baselines)
    if metric.definition is AUC:
        return np.cbrt(values - 1)  # the share of pairs that are ranked wrongly is what behaves like an error
    return values if metric.units.low < 0 else np.cbrt(values)


def _off_scale(question: Question, z: float) -> float:
    """Undo `on_scale`. A comparison comes out as the model's error over the baseline's, less the question's weight."""
    if question.weight is not None:
        return next_period.ratio_of(z) - question.weight
    return z if question.metric.units.low < 0 else z**3 + (question.metric.definition is AUC)


def _in_clusters(events: Events, tail: float) -> tuple[float, float]:
    """Give a rate's ends if its events come several at a time, as exceptions do when volatility clusters.

    A calm past holds too few events to show that. The more there are, the better the blocks show it themselves.
    """
    size = 1 + (_CLUSTER - 1) * min(1.0, _FEW_EVENTS / max(events.count, 1))
    ahead = max(1, round(events.trials_ahead / size))
    return next_period.rate_ends(events.count / size, events.trials / size, ahead, tail)


def _with_noise(facts: PeriodFacts, ends: Sequence[float], measured: Sequence[float]) -> list[float]:
    """Move a calibration error's ends for the part of it that is noise, which shrinks as the root of the rows grows.

    A period may have fewer rows than a block, and has no more than all the blocks together.
    """
    usual, length = np.array([(one.value, one.origins) for one in facts.blocks], float).mean(axis=0).tolist()
    return [min(ends) - max(usual - min(measured), 0.0), max(ends) * math.sqrt(max(length / facts.origins, 1.0))]


def _scaled(metric: Metric, stretches: Sequence[Stretch]) -> Floats:
    """Put some recorded stretches on the scale, with NaN for those that are undefined."""
    values, baselines = np.array([(one.value, one.baseline) for one in stretches], float).T
    return on_scale(metric, values, None if stretches[0].baseline is None else baselines)


def reach(question: Question) -> Units:
    """Give the range that the answer can have with no cap."""
    if question.weight is not None:
        return Units(-question.weight, math.inf)
    units = question.metric.units
    return units if question.metric.cap is None else Units(-math.inf if units.low < 0 else 0.0, math.inf)


def _nothing_to_measure(metric: Metric, blocks: Sequence[Stretch]) -> str | None:
    """Say why the blocks show nothing of how the metric varies, or give None if they do."""
    z, stretches = _scaled(metric, blocks), f"of the {len(blocks)} stretches of the past"
    if undefined := int(np.isnan(z).sum()):
        return f"The {metric.definition.title} is undefined in {undefined} {stretches}. Send more rows."
    if 2 * (zeros := sum(not (one.value or one.baseline) for one in blocks)) > len(blocks):
        return f"The {metric.definition.title} was 0 in {zeros} {stretches}, which says too little of its size."
    if np.ptp(z) <= _ROUNDING * np.abs(z).max():
        return f"All {stretches} measured the same, so they show nothing of how the next may differ."
    return None


def promise_of(facts: PeriodFacts, question: Question, delta: float, measured: Sequence[float]) -> Promise | Refusal:
    """Work out the two ends, each of which the period passes with a chance of about δ/2, or say why there are none.

    The other half of δ is room for the approximation. The ends are widened to hold each value in `measured`.
    """
    metric, events, held = question.metric, facts.events, list(measured)
    if events and events.trials:
        held += next_period.rate_ends(events.count, events.trials, events.trials_ahead, delta / 2)
        held += _in_clusters(events, delta / 2) if metric.definition is EXCEEDANCE_RATE else ()
    if not (reason := _nothing_to_measure(metric, facts.blocks)):
        lengths = np.array([one.origins for one in facts.blocks], float)
        unit = float(lengths.mean())
        found = next_period.ends(
            _scaled(metric, facts.blocks),
            facts.gap / unit,
            facts.origins / unit,
            delta / 2,
            lengths / unit,
            facts.year and facts.year / unit,
        )
        held += [_off_scale(question, float(end) + shift) for end in found for shift in (0, facts.seasonal_shift)]
        held += _with_noise(facts, held[len(measured) :], measured) if metric.definition is CALIBRATION_ERROR else []
    elif not (events and events.trials):
        return Refusal(reason)
    for one in facts.breaks:
        margin = _DEVIATIONS * one.deviation * (1 if one.side == "upper" else -1)
        held.append(_off_scale(question, float(_scaled(metric, [one])[0]) + margin))
    limits = reach(question)
    least, most = min([max(min(held), limits.low), *measured]), max([min(max(held), limits.high), *measured])
    is_at_limit = {"upper": most >= limits.high, "lower": least <= limits.low}
    is_vacuous = all(is_at_limit[side] for side in question.leading)
    return Promise(least, most if math.isfinite(most) else None, "vacuous" if is_vacuous else "conditional")
