"""This tells whether a model's errors have just changed, so that their long-run average is no guide to the future.

This is the monitor's test, run over the rows that a bound counts, against the bound that would be issued. It only ever
withholds a bound, so it needs no guarantee of its own, and it is made keener: a stretch may start at any row.
"""

import math

import numpy as np

from ergocert.core.alarms.sequential_test import STAKES
from ergocert.core.arrays import Floats

_THRESHOLD = math.log(len(STAKES) / 0.005)
_LEAST_LEVEL = 1e-12
# A stretch like this many earlier ones is one of the series' ordinary bad spells, which the bound allows for.
_ORDINARY_SPELLS = 2
_STANDARD_ERRORS = 3.5  # by which a stretch must rise above the earlier rows, to be more than their noise
_FAR = 2.0  # times the most that any earlier stretch rose above the usual one
_LEAST_LENGTH, _LEAST_STRETCHES = 3, 8


def _standing_since(gains: Floats) -> int | None:
    """Find where the stretch begins whose alarm still stands after the last of these log gains, if one does.

    An alarm is raised by a rise of the threshold, and cleared by a fall of as much.
    """
    sums = np.concatenate([[0.0], np.cumsum(gains)])
    falls = np.flatnonzero(sums - np.minimum.accumulate(sums[::-1])[::-1] >= _THRESHOLD)
    rest = sums[(first := int(falls[-1]) if len(falls) else 0) :]
    rises = rest - np.minimum.accumulate(rest)
    if rises.max() < _THRESHOLD:
        return None
    return first + int(rest[: rises.argmax() + 1].argmin())


def _stretch_means(values: Floats, length: int) -> Floats:
    """Average every run of `length` neighbouring values, in order."""
    sums = np.concatenate([[0.0], np.cumsum(values)])
    return np.asarray((sums[length:] - sums[:-length]) / length)


def _is_ordinary(values: Floats, start: int) -> bool:
    """Tell whether enough earlier stretches of the same length, with no overlap, were as high as the last one."""
    length = len(values) - start
    if start < _ORDINARY_SPELLS * length:
        return False
    as_high = np.flatnonzero(_stretch_means(values[:start], length) >= values[start:].mean())
    return len(as_high) > 0 and as_high[-1] - as_high[0] >= (_ORDINARY_SPELLS - 1) * length


def _is_noise(values: Floats, start: int) -> bool:
    """Tell whether the last stretch's rise is within the noise of the earlier rows, whose dependence may be strong."""
    count = len(values) - start
    length = max(min(count, start // _LEAST_STRETCHES), 1)
    noise = _stretch_means(values[:start], length).std() * math.sqrt(length / count)
    return bool(values[start:].mean() - values[:start].mean() <= _STANDARD_ERRORS * noise)


def recent_extreme(values: Floats) -> int | None:
    """Find the row from which these values have been far above every earlier stretch of that length, or give None.

    They may have any size. So this sees a break by a few huge misses, which a cap would hide from `recent_rise`.
    """
    values = values - np.median(values)
    best, start = _FAR, None
    lengths = np.geomspace(1, max(len(values) // _LEAST_STRETCHES, 1), 24).astype(int)
    for length in np.unique(lengths[lengths >= _LEAST_LENGTH]).tolist():
        earlier = _stretch_means(values[:-length], length)
        usual, highest = np.median(earlier), earlier.max()
        # One spike is no break, so each half of the stretch must be high.
        if highest > usual and all(half.mean() > highest for half in np.array_split(values[-length:], 2)):
            reach = (values[-length:].mean() - usual) / (highest - usual)
            best, start = (reach, len(values) - length) if reach > best else (best, start)
    return start


def recent_rise(values: Floats, level: float) -> int | None:
    """Find the row from which these values have been clearly above a level up to their end, or give None.

    `values` has one number in [0, 1] for each row, in time order.
    """
    excess = values / max(level, _LEAST_LEVEL) - 1
    starts = [start for stake in STAKES if (start := _standing_since(np.log1p(stake * excess))) is not None]
    if not starts:
        return None
    # The test's start can be early. The change itself is where the mean before and the mean after differ most surely.
    places = np.arange(max(min(starts), 1), len(values))
    if not len(places):
        return None
    after = np.cumsum((values - values.mean())[::-1])[::-1][places]
    start = int(places[np.argmax(after / np.sqrt(places * (len(values) - places)))])
    is_past = values[start:].mean() > level
    return start if is_past and not (_is_ordinary(values, start) or _is_noise(values, start)) else None
