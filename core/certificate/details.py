"""A thinned copy of the held-out outcomes and predictions, for plots."""

from collections.abc import Sequence
from typing import NotRequired, cast

from typing_extensions import TypedDict

from ergocert.core.certificate.subjects import ByPredictor
from ergocert.core.rows.target import TargetRows
from ergocert.core.spec import ExternalSpec

_KEPT_PREDICTIONS = 1000

Predictions = list[float] | list[list[float]]  # numbers, or logits


class HeldOutRows(TypedDict):
    target: str
    labels: list[str]
    time: list[str] | list[int]
    outcome: list[float]
    network: NotRequired[Predictions]
    mean: NotRequired[Predictions]
    external: NotRequired[Predictions]


class Details(TypedDict):
    holdout: list[HeldOutRows]  # by target


def _thinned(rows: TargetRows, predictions: ByPredictor) -> HeldOutRows:
    kept = slice(rows.training_count, None, max(1, -(-(len(rows) - rows.training_count) // _KEPT_PREDICTIONS)))
    about = {"target": rows.target.name, "labels": rows.target.labels}
    if isinstance(rows.spec, ExternalSpec) and rows.spec.source is None:
        kept = slice(0)
    series = {name: values[kept].tolist() for name, values in [("outcome", rows.outcomes), *predictions.items()]}
    return cast(HeldOutRows, about | {"time": rows.series.clock.show(rows.series.times[kept])} | series)


def details_of(targets: Sequence[TargetRows], predictions: Sequence[ByPredictor]) -> Details:
    return {"holdout": [_thinned(*pair) for pair in zip(targets, predictions, strict=True)]}
