"""Detect values that copy the outcomes: exactly, rounded, with a little noise or rescaled, in all rows or in some.

Each test asks that the values follow outcomes which were surprises, more often or more closely than a forecast can.
"""

import numpy as np
import pandas as pd

from ergocert.core.arrays import Flags, Floats, Integers
from ergocert.core.checks.surprises import Surprises, usual_size

LEAST_SURPRISES = 10
_LEAST_ROUGH_SURPRISES = 30  # where luck alone often hits one, as with counts or rounded values
_LEAST_CLASS_ROWS = 50
_MISSES_DUE = 25  # in a flawless stretch, at the rate of the other rows
_DOUBTS_DUE = 10  # misses, by a classifier's own probabilities
_CLOSE_CALL = 0.55
_WINDOWS = (16, 64, 256)
_LEAST_SHARE = 0.03  # of a piece, that a stretch must cover
_HAIR = 0.01  # of a usual surprise
_MANY = 0.2  # of the surprises
# The worst miss of a copy, in usual surprises. Noise that is a twentieth of a surprise stays within it for 256 rows.
_FARTHEST = 0.15


def _flawless(past: Surprises, is_right: Flags, least: int) -> Flags | None:
    """Flag the rows of a stretch with no miss that is too long for luck, or give None if there is no such stretch.

    The stretch is a part of one series, or else all the rows, which must then hold at least `least` surprises.
    """
    if is_right.all():
        return is_right if past.is_surprise.sum() >= least else None
    stretches = np.cumsum(~is_right) + past.pieces
    lengths = np.bincount(stretches, is_right & past.is_surprise)
    longest, others = lengths.max(), past.is_surprise.sum() - lengths.max()
    misses_due = longest * (past.is_surprise & ~is_right).sum() / max(others, 1)
    is_long = longest >= _LEAST_ROUGH_SURPRISES and misses_due >= _MISSES_DUE and others >= LEAST_SURPRISES
    return is_right & (stretches == lengths.argmax()) if is_long else None


def _is_exact_or_rounded(past: Surprises, values: Floats) -> bool:
    """Say whether the values equal the outcomes, exactly or rounded to some digit, over a stretch too long for luck."""
    misses, slack = np.abs(values - past.outcomes), 1e-12 * np.abs(past.outcomes)
    if _flawless(past, misses <= slack, LEAST_SURPRISES) is not None:
        return True
    for digits in range(-6, 7):
        unit = 10.0**-digits
        is_right = (np.abs(values - values.round(digits)) <= slack) & (misses <= unit / 2 + slack)
        # Rounded to much more than a surprise, a sound forecast is often right too.
        is_telling = is_right & past.is_surprise & (unit <= 2 * past.usual_sizes)
        stretch = _flawless(past, is_right, LEAST_SURPRISES) if is_telling.any() else None
        if stretch is not None and (stretch & is_telling).sum() >= _LEAST_ROUGH_SURPRISES:
            return True
    return False


def _often_within_a_hair(past: Surprises, values: Floats) -> bool:
    """Say whether many rows are almost exact copies, in one series or over all of them, however they are scattered.

    A forecast of whole numbers often hits them too, but it is as often out by one.
    """
    misses, hair = np.abs(values - past.outcomes), _HAIR * np.minimum(past.yardsticks, 5 * past.sizes)
    is_hit, is_near = misses < hair, (misses >= hair) & (misses < np.maximum(3 * hair, 1.5 * past.resolutions))
    hits, near, chances = (
        np.r_[np.bincount(past.pieces, one), one.sum()]
        for one in (past.is_rare & is_hit, past.is_rare & is_near, past.is_rare)
    )
    return bool((hits >= np.maximum(2 * LEAST_SURPRISES + 3 * near, _MANY * chances)).any())


def _line_misses(outcomes: Floats, values: Floats, groups: Integers) -> Floats:
    """Return how far the outcomes are from the best line through the values, with one line for each group."""
    counts = np.bincount(groups)
    outcomes, values = (one - (np.bincount(groups, one) / counts)[groups] for one in (outcomes, values))
    slopes = np.bincount(groups, outcomes * values) / np.maximum(np.bincount(groups, values**2), 1e-300)
    return np.asarray(np.abs(outcomes - slopes[groups] * values))


def _farthest(surprises: Floats) -> Floats:
    """Give the largest miss, in usual surprises, that still counts as a copy of this many surprises.

    Fewer surprises are weaker evidence, and must be followed more closely.
    """
    return np.asarray(_FARTHEST * np.sqrt(np.minimum(surprises / _WINDOWS[-1], 1)))


def _follows_whole_series(past: Surprises, values: Floats) -> bool:
    """Say whether the values, rescaled, closely follow one whole piece of a series, or most of many short pieces."""
    misses = _line_misses(past.outcomes, values, past.pieces) / past.yardsticks
    worst = np.maximum.reduceat(misses, np.flatnonzero(np.diff(past.pieces, prepend=-1)))
    # A line goes through any two points.
    surprises, rare = (np.maximum(np.bincount(past.pieces, one) - 2, 0) for one in (past.is_surprise, past.is_rare))
    is_enough = (rare >= LEAST_SURPRISES) | (surprises >= _LEAST_ROUGH_SURPRISES)
    if (is_enough & (worst < _farthest(surprises))).any():
        return True
    followed = surprises[worst < _farthest(surprises.sum())].sum()
    return bool(followed >= max(_LEAST_ROUGH_SURPRISES, surprises.sum() / 2))


def _follows_a_stretch(past: Surprises, values: Floats, width: int) -> bool:
    """Say whether the values, rescaled, closely follow the outcomes in enough windows of `width` rows of one piece."""
    starts = np.arange(0, len(values) - width + 1, width // 2)
    windows = starts[past.pieces[starts] == past.pieces[starts + width - 1], None] + np.arange(width)
    rare = past.is_rare[windows].sum(axis=1)
    windows, rare = windows[rare >= LEAST_SURPRISES + 2], rare[rare >= LEAST_SURPRISES + 2]
    if not len(windows):
        return False
    rows, groups = windows.ravel(), np.repeat(np.arange(len(windows)), width)
    worst = _line_misses(past.outcomes[rows], values[rows], groups).reshape(windows.shape).max(axis=1)
    # A calm stretch is measured by its own surprises, and one where a sensor stuck or a gap was filled has none.
    bends = np.diff(past.outcomes[windows], 2).std(axis=1)
    yardsticks = np.minimum.reduce([usual_size(past.sizes[windows]), bends, past.yardsticks[windows[:, 0]]])
    followed = windows[(worst < _farthest(rare) * yardsticks) & (bends > _HAIR * past.resolutions[windows[:, 0]])]
    lengths = np.bincount(past.pieces)
    return bool((np.bincount(past.pieces[np.unique(followed)], minlength=len(lengths)) >= _LEAST_SHARE * lengths).any())


def copies_numbers(past: Surprises, values: Floats) -> bool:
    """Say whether `values` copies the outcomes. It has an entry for each of the rows that `past` was made from."""
    values = values[past.places]
    return (
        _is_exact_or_rounded(past, values)
        or _often_within_a_hair(past, values)
        or _follows_whole_series(past, values)
        or any(_follows_a_stretch(past, values, width) for width in _WINDOWS)
    )


def copies_labels(past: Surprises, labels: Floats) -> bool:
    """Say whether these classes, as places among the labels, are never wrong in all the rows or in a long stretch."""
    is_right = labels[past.places] == past.outcomes
    return len(is_right) >= _LEAST_CLASS_ROWS and _flawless(past, is_right, LEAST_SURPRISES) is not None


def copies_classes(past: Surprises, chances: Floats) -> bool:
    """Say whether these probabilities, as [rows, classes], leak the true classes.

    A classifier with an easy task may never be wrong. But it is surer of some rows than of others, and any doubts go
    with close calls. A copy is equally sure of all rows, or has many doubts and never a close call.
    """
    chances, classes = chances[past.places], past.outcomes.astype(int)
    if len(classes) < _LEAST_CLASS_ROWS:
        return False
    of_outcome, guesses = chances[np.arange(len(classes)), classes], [chances.argmax(axis=1)]
    if chances.shape[1] == 2:  # a rescaled copy may lie wholly on one side of a half
        guesses.append(chances[:, 1] > pd.Series(chances[:, 1]).groupby(classes).mean().mean())
    for guess in guesses:
        if (stretch := _flawless(past, guess == classes, LEAST_SURPRISES)) is None:
            continue
        # A stretch begins and ends with rows that were right by luck.
        rows = np.flatnonzero(stretch)
        rows = rows[len(rows) // 10 : len(rows) - len(rows) // 10]
        sureness = pd.Series(of_outcome[rows])
        spread = (sureness - sureness.groupby(classes[rows]).transform("median")).abs().quantile(0.99)
        has_doubts = (1 - sureness).sum() >= max(_DOUBTS_DUE, 0.05 * len(rows))
        if spread < _FARTHEST or (has_doubts and sureness.quantile(0.01) > _CLOSE_CALL):
            return True
    return False
