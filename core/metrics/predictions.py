"""One target's predictions: [rows] numbers, the second of two classes' logits, or [rows, classes] logits."""

import numpy as np
from scipy.special import expit, softmax

from ergocert.core.arrays import Flags, Floats, Integers


def lacking(predictions: Floats) -> Flags:
    """The rows that have no prediction."""
    return np.isnan(predictions if predictions.ndim == 1 else predictions[:, 0])


def class_chances(logits: Floats) -> Floats:
    """[rows, classes]."""
    return np.asarray(expit([-logits, logits]).T if logits.ndim == 1 else softmax(logits, axis=1))


def logits_of(chances: Floats) -> Floats:
    """From [rows, classes]. A sure label gives infinite ones."""
    with np.errstate(divide="ignore"):
        return np.log(chances[:, 1] / chances[:, 0] if chances.shape[1] == 2 else chances)


def likeliest(logits: Floats) -> Integers:
    """A tie goes to the first class."""
    return np.asarray(logits > 0 if logits.ndim == 1 else logits.argmax(axis=1), np.int64)


def logits_of_places(places: Floats, classes: int) -> Floats:
    """Give the logits of sure labels, from their places. Of two classes, a place may be the second's probability."""
    return logits_of(np.maximum(1 - np.abs(places[:, None] - np.arange(classes)), 0))


def logits_for(places: Floats, chance: float, classes: int) -> Floats:
    """With this chance on each row's class, and the rest divided evenly."""
    return logits_of(np.where(places[:, None] == np.arange(classes), chance, (1 - chance) / (classes - 1)))
