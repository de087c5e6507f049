"""A thinned copy of the held-out outcomes and predictions, for plots."""

from collections.abc import Sequence
from typing import Any

from ergocert.core.certificate.subjects import ByPredictor
from ergocert.core.rows.target import Case

_KEPT_PREDICTIONS = 1000


def _thinned(case: Case, predictions: ByPredictor) -> dict[str, Any]:
    rows = case.rows
    kept = slice(rows.training_count, None, max(1, -(-(len(rows) - rows.training_count) // _KEPT_PREDICTIONS)))
    series = {name: own[kept].tolist() for name, own in [("outcome", rows.outcomes), *predictions.items()]}
    labels = case.table.columns[case.question.target].labels
    return {"target": case.question.target, "labels": labels, "time": case.table.clock.show(rows.times[kept])} | series


def details_of(cases: Sequence[Case], predictions: Sequence[ByPredictor]) -> dict[str, Any]:
    return {"holdout": [_thinned(*pair) for pair in zip(cases, predictions, strict=True)]}
