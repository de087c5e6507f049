"""Check that predictions of a far quantile lie on its side of the outcomes. Value at risk often has the other sign."""

import numpy as np

from ergocert.core.arrays import Floats
from ergocert.core.spec import AnySpec
from ergocert.core.wording import about

_FAR = 0.1  # the most that lies beyond a quantile which counts as far


def wrong_side(spec: AnySpec, predictions: Floats, outcomes: Floats) -> list[str]:
    """Return a warning if most outcomes lie past a quantile that few should, and otherwise none."""
    metrics = [spec.metric, *(one.metric for one in spec.requirements)]
    for quantile in (one.options["quantile"] for one in metrics if one and "quantile" in one.options):
        share = float(np.mean(outcomes < predictions if quantile < 0.5 else outcomes > predictions))
        if min(quantile, 1 - quantile) <= _FAR and share > 0.5:
            return [
                f"{about(100 * share)}% of the outcomes lie past the predicted {quantile:g} quantile, so check the "
                "signs: the prediction must be a quantile of the target itself."
            ]
    return []
