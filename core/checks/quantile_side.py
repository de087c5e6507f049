"""Check which way predictions point. Value at risk often has the other sign, and a score is of the other class."""

import numpy as np

from ergocert.core.arrays import Floats
from ergocert.core.metrics.probabilities import Scored, auc
from ergocert.core.spec import AnySpec
from ergocert.core.wording import about

_FAR = 0.1  # the most that lies beyond a quantile which counts as far
_BACKWARDS = 0.45  # as an AUC
_SAMPLE = 20_000


def _favours_the_other(logits: Floats, outcomes: Floats) -> bool:
    """Say whether the second of two classes gets clearly lower probabilities when it comes than when it does not."""
    known = np.flatnonzero(~np.isnan(logits + outcomes))[-_SAMPLE:]
    logits, outcomes = logits[known], outcomes[known]
    if not (events := outcomes.sum()) or not (others := len(outcomes) - events):
        return False
    spread = np.sqrt((events + others + 1) / (12 * events * others))  # of an AUC that is due to chance
    return bool(auc(Scored.of(logits, outcomes))[0] < min(_BACKWARDS, 0.5 - 3 * spread))


def wrong_side(spec: AnySpec, predictions: Floats, outcomes: Floats) -> list[str]:
    """Warn if probabilities favour the wrong class, or if most outcomes lie past a quantile that few should."""
    if spec.is_of_classes and predictions.ndim == 1 and _favours_the_other(predictions, outcomes):
        return [
            "The probabilities seem to be those of the other class, so these figures are unfair. If they are, "
            "send 1 minus each, or a target that is 1 for the class that they are about and 0 for the other."
        ]
    metrics = [spec.metric, *(one.metric for one in spec.requirements)]
    for quantile in (one.options["quantile"] for one in metrics if one and "quantile" in one.options):
        share = float(np.mean(outcomes < predictions if quantile < 0.5 else outcomes > predictions))
        if min(quantile, 1 - quantile) <= _FAR and share > 0.5:
            return [
                f"{about(100 * share)}% of the outcomes lie past the predicted {quantile:g} quantile, so check the "
                "signs: the prediction must be a quantile of the target itself."
            ]
    return []
