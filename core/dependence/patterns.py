"""This module tests for the patterns that may be named as a cause: a trend, level shift, random walk or cycle.

A steady series that moves slowly shows a little of each by chance. So every test is set against such series, and not
against independent rows. `python -m bench.causes` measures how often each is fooled.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import scipy  # its parts load on first use

from ergocert.core.arrays import Floats, Integers
from ergocert.core.dependence.features import standardise

_BLOCKS = 16
# Of the variation between the blocks' means. A line often explains as much of a slow series, but leaves a slow rest.
_MOSTLY, _MOSTLY_IF_BENT = 0.85, 0.9
_SLOW_REST = 0.35  # the correlation of neighbouring blocks, at half their length
_WHOLLY, _LEAST_FOR_WHOLLY = 0.99, 500  # then the rest may be slow
_LEAST_SIDE = 0.05  # of the rows, on each side of a shift

_LEAST_WALK = 1000  # rows
_SLOWEST_STEADY = 200  # rows to forget the past, as an autoregression of 0.995 takes. Slower ones pass for walks
_MOST_RETURNS = 20  # a walk seems to come back to its level more often in one run of a hundred

_OVERSAMPLING = 8
_LEAST_TURNS, _FEW_TURNS = 2.8, 8
_SHARP_PEAK = 25.0
_NEIGHBOURS = 20


class Drift(NamedTuple):
    """Describes a trend or a level shift that was found in a series."""

    explained: float  # the share of the variance
    cut: int | None  # the first row after a shift, or None for a trend


class Peak(NamedTuple):
    """Describes a cycle that was found in a series' spectrum, with the share of the variance that it explains."""

    explained: float
    length: float  # in rows
    span: int  # from the first row to the last


def _block_means(values: Floats, count: int) -> Floats:
    """Cut the values into `count` consecutive blocks, and return each one's mean."""
    return np.array([block.mean() for block in np.array_split(values, count)])


def _is_quick(means: Floats) -> bool:
    """Say whether neighbouring block means, which must be centred, are only weakly correlated."""
    return bool(means[1:] @ means[:-1] < _SLOW_REST * (means @ means))


def drift_in(values: Floats, ticks: Integers, seasons: Sequence[float]) -> Drift | None:
    """Find a line or a single step that leaves almost no slow movement over. `values` has had its `seasons` removed."""
    count = len(values)
    before = np.arange(1, count)
    cut = 1 + int(np.argmax(np.cumsum(values - values.mean())[:-1] ** 2 / (before * (count - before))))
    shapes: dict[int | None, Floats] = {None: ticks.astype(float)}
    if _LEAST_SIDE <= cut / count <= 1 - _LEAST_SIDE:
        shapes[cut] = (np.arange(count) >= cut).astype(float)
    rests = {
        place: values - shape * (shape @ values) / (shape @ shape)
        for place, raw in shapes.items()
        for shape in standardise([raw], ticks, seasons).T
    }
    if not rests:
        return None
    best = min(rests, key=lambda place: float(rests[place].var()))
    rest, fitted = rests[best], values - rests[best]
    share = 1 - _block_means(rest, _BLOCKS).var() / max(_block_means(values, _BLOCKS).var(), 1e-12)
    halves = _block_means(rest - rest.mean(), 2 * _BLOCKS)
    places = np.arange(len(halves))
    unbent = halves - np.polyval(np.polyfit(places, halves, 2), places)
    is_plain = (
        (share > _MOSTLY and _is_quick(halves))
        or (best is None and share > _MOSTLY_IF_BENT and _is_quick(unbent))
        or (share > _WHOLLY and count >= _LEAST_FOR_WHOLLY)
    )
    # A series that visits the other level for a while has regimes, and no single shift.
    visits = best is not None and np.abs(halves).max() > 0.5 * abs(fitted[best:].mean() - fitted[:best].mean())
    return Drift(float(values.var() - rest.var()), best) if is_plain and not visits else None


def is_walk(values: Floats) -> bool:
    """Say whether the values spread as a random walk's do, and return to their level too seldom to be steady."""
    if (count := len(values)) < _LEAST_WALK:
        return False
    lag = count // 400
    near, middle, far = (values[apart:] - values[:-apart] for apart in (lag, 3 * lag, 9 * lag))
    first, second, third = (float(np.mean(moves**2)) for moves in (near, middle, far))
    # A walk's mean square move grows by the same amount with each step. Noise on top of it cancels in these rates.
    early, late = (second - first) / (2 * lag), (third - second) / (6 * lag)
    is_even = first < second / 1.5 and 0.5 * early < late < 1.6 * early
    is_by_jumps = np.median(middle**2) < 0.2 * second  # as between regimes. Normal moves give 0.45
    returns = count * early / (2 * values.var())
    # A steady series of the slowest kind comes back as seldom as this in about one run of forty.
    return bool(is_even and not is_by_jumps and returns < min(_MOST_RETURNS, 0.6 * count / _SLOWEST_STEADY - 1.5))


def peak_in(values: Floats, ticks: Integers) -> Peak | None:
    """Find the spectrum's highest peak among cycles seen three times, if it towers over both its sides."""
    places = ticks - ticks[0] if ticks[-1] - ticks[0] < 4 * len(ticks) else np.arange(len(ticks))
    span = int(places[-1]) + 1
    size = scipy.fft.next_fast_len(span * (_OVERSAMPLING if span < 2**20 else 1))
    power, per_turn = np.abs(scipy.fft.rfft(np.bincount(places, values), size)) ** 2, size / span
    lowest = int(_LEAST_TURNS * per_turn)
    if lowest >= len(power):
        return None
    peak = lowest + int(np.argmax(power[lowest:]))
    near, far = round(2 * per_turn), round(_NEIGHBOURS * per_turn)
    sides = power[max(near // 8, peak - far) : peak - near + 1], power[peak + near : peak + far]
    # A median skips the cycle's own harmonics. That of a spectrum's noise is log 2 of its mean.
    levels = [np.median(side) / np.log(2) for side in sides if len(side)]
    # A peak among the longest cycles has few neighbours below it, and those may be low by chance.
    sharpness = _SHARP_PEAK * (2 if peak < _FEW_TURNS * per_turn else 1)
    if peak == lowest or power[peak] <= sharpness * max(levels):
        return None
    return Peak(2 * power[peak] / len(values) ** 2, size / peak, span)
