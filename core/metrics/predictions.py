"""Convert one target's predictions between logits, probabilities and classes.

Predictions are [rows] numbers, [rows] logits of the second of two classes, or [rows, classes] logits.
"""

import numpy as np
from scipy.special import expit, softmax

from ergocert.core.arrays import Flags, Floats, Integers


def lacking(predictions: Floats) -> Flags:
    """Flag the rows that have no prediction."""
    return np.isnan(predictions if predictions.ndim == 1 else predictions[:, 0])


def class_chances(logits: Floats) -> Floats:
    """Turn [rows] or [rows, classes] logits into the probability of each class, as [rows, classes]."""
    return np.asarray(expit([-logits, logits]).T if logits.ndim == 1 else softmax(logits, axis=1))


def logits_of(chances: Floats) -> Floats:
    """Turn [rows, classes] probabilities into logits, which are [rows] for two classes and infinite for sure labels."""
    with np.errstate(divide="ignore"):
        return np.log(chances[:, 1] / chances[:, 0] if chances.shape[1] == 2 else chances)


def likeliest(logits: Floats) -> Integers:
    """Give the place of each row's likeliest class among the labels. A tie goes to the first class."""
    return np.asarray(logits > 0 if logits.ndim == 1 else logits.argmax(axis=1), np.int64)


def logits_of_places(places: Floats, classes: int) -> Floats:
    """Give the logits of sure labels, from their places. Of two classes, a place may be the second's probability."""
    return logits_of(np.maximum(1 - np.abs(places[:, None] - np.arange(classes)), 0))


def logits_for(places: Floats, chance: float, classes: int) -> Floats:
    """Give logits that put the probability `chance` on each row's class in `places`, and divide the rest evenly."""
    return logits_of(np.where(places[:, None] == np.arange(classes), chance, (1 - chance) / (classes - 1)))
