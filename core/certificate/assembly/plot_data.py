"""This keeps a thinned copy of the held-out outcomes and predictions, for plots."""

import math
from collections.abc import Sequence
from itertools import count
from typing import NotRequired, cast

import numpy as np
from typing_extensions import TypedDict

from ergocert.core.arrays import Integers, with_nulls
from ergocert.core.certificate.assembly.validation import exceeded
from ergocert.core.evidence.table import Evidence
from ergocert.core.evidence.targets import TargetRows
from ergocert.core.intervals.calibration import Issued

_KEPT_PREDICTIONS = 1000

Predictions = list[float] | list[list[float]]  # numbers, or logits


class ExceptionRows(TypedDict):
    """This holds the latest outcomes that went past their predicted quantile, of every series, as columns to plot."""

    time: list[str] | list[int]
    outcome: list[float]
    prediction: list[float]


class HeldOutRows(TypedDict):
    """This holds a sample of one target's held-out outcomes and predictions, as columns to plot."""

    target: str
    labels: list[str]
    time: list[str] | list[int]
    outcome: list[float]
    network: NotRequired[Predictions]
    mean: NotRequired[Predictions]
    external: NotRequired[Predictions]
    lower: NotRequired[list[float | None]]
    upper: NotRequired[list[float | None]]
    series: NotRequired[str]
    exceptions: NotRequired[ExceptionRows]


class Details(TypedDict):
    """This holds the data for a certificate's plots, which is stored beside it."""

    holdout: list[HeldOutRows]  # by target


def _shown(rows: TargetRows) -> Integers:
    """Pick the places of at most 1,000 held-out points to plot.

    They are evenly thinned from whole paths, laid back to back, of the one series with the latest rows.
    """
    places, points = np.arange(len(rows))[rows.held_out], rows.points
    if not rows.has_predictions:
        return places[:0]
    if rows.layout.is_pooled and len(places):
        stride = -(-rows.spec.path_steps // rows.layout.every) * rows.layout.every
        on_beat = (points.origins[places] - points.origins[-1]) % stride == 0
        places = places[on_beat & (points.series_ids[places] == points.series_ids[-1])]
    # A stride that shared a factor with the day or the week would show only some of its hours or days.
    least, cycles = max(1, -(-len(places) // _KEPT_PREDICTIONS)), 7 * points.clock.season()
    return places[:: next(stride for stride in count(least) if math.gcd(stride, cycles) == 1)]


def _exceptions(evidence: Evidence) -> dict[str, ExceptionRows]:
    """Gather the exceptions of an `exceedance_rate` under their field's name, since thinning would drop most."""
    if (found := exceeded(evidence)) is None:
        return {}
    rows, kept = evidence.rows, found.places[found.flags][-_KEPT_PREDICTIONS:]
    predictions, times = (
        evidence.predictions[rows.spec.judged_predictor],
        rows.points.clock.show(rows.points.times[kept]),
    )
    return {
        "exceptions": {"time": times, "outcome": rows.outcomes[kept].tolist(), "prediction": predictions[kept].tolist()}
    }


def _thinned(evidence: Evidence, issued: Issued | None) -> HeldOutRows:
    """Gather the times, outcomes, predictions and any prediction intervals of the points that are plotted."""
    rows, predictions = evidence.rows, evidence.predictions
    kept, about = _shown(rows), {"target": rows.target.name, "labels": rows.target.labels}
    if rows.points.panel:
        about["series"] = rows.points.panel.label(int(rows.points.series_ids[-1]))
    columns = {name: values[kept].tolist() for name, values in [("outcome", rows.outcomes), *predictions.items()]}
    for name, values in (("lower", issued.lower), ("upper", issued.upper)) if issued else ():
        columns[name] = with_nulls(values[kept])
    return cast(
        HeldOutRows, about | {"time": rows.points.clock.show(rows.points.times[kept])} | columns | _exceptions(evidence)
    )


def details_of(by_target: Sequence[Evidence], issued: Issued | None) -> Details:
    """Gather the data for a certificate's plots: a thinned copy of each target's held-out points."""
    return {"holdout": [_thinned(evidence, issued) for evidence in by_target]}
