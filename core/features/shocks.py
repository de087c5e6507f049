"""Find the spikes and the shifts in a series, each from the values up to its own time.

A *shock* is a value far outside the range of those before it. For its first two steps it is taken for a spike, and is
read as the edge of that range. If the series stays away longer, it has shifted, and its past starts afresh there for
as long as it stays away.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from ergocert.core.arrays import Flags, Floats, Integers
from ergocert.core.features.grid import Anchors, batches, known_quantiles

MEMORY = 60  # steps, which give the usual range
_LEAST_KNOWN = 8
_EDGES = (0.05, 0.95)
_FAR = 1.5  # ranges, beyond the nearer edge
_FAR_IF_YOUNG = 4.0  # times the edge's own size. A first season's peak is seldom as far
_LATEST, _JUMP = 5, 2.5  # a shock is a jump of so many times the median of so many latest changes
_SPIKE_STEPS = 2
_STAYING = 1 / 3  # of the way from the edge to the shock
_BLOCK = 16


class Screened(NamedTuple):
    """This is a line of a grid with its shocks dealt with."""

    values: Floats  # with no spike
    restarts: Integers  # for each place, the first that counts since the series shifted, or 0


def screening_reach(seasons: Sequence[int]) -> int:
    """Count the steps before a value that decide whether it is read as a spike."""
    return max(MEMORY, max(seasons, default=0) + 1) + _SPIKE_STEPS


def _jumps(line: Floats, rows: Anchors) -> Anchors:
    """Keep the rows that jump from the value before them. This quick test leaves few for the thorough one."""
    flags = np.zeros(len(rows.places), bool)
    for part in batches(len(flags), _LATEST):
        changes = np.abs(np.diff(rows.take(part).window(line, _LATEST + 2), axis=0))
        flags[part] = ~(changes[-1] <= _JUMP * known_quantiles(changes[:-1], 0.5)[0])
    return rows.take(flags)


def _edges(line: Floats, rows: Anchors, seasons: Sequence[int], drivers: Sequence[Floats]) -> tuple[Floats, Flags]:
    """For each row that is a shock, give the edge of the usual range that it passed, and NaN for any other.

    Also flag the rows whose past is all zeros. There a lone value is a rare sale, and no spike.
    """
    window = rows.window(line, MEMORY + 1)
    now, (low, high) = window[-1], known_quantiles(window[:-1], *_EDGES)
    # What came a step or about a season earlier is no surprise, however rare it is.
    earlier = rows.read(line, np.array([1, *(season + off for season in seasons for off in (-1, 0, 1))])[:, None])
    edges = np.clip(now, np.fmin(low, np.fmin.reduce(earlier)), np.fmax(high, np.fmax.reduce(earlier)))
    is_young = np.isnan(earlier[-3:]).all(axis=0) & bool(seasons)
    far = np.maximum(_FAR * (high - low), _FAR_IF_YOUNG * np.abs(edges) * is_young)
    is_shock = (np.abs(now - edges) > far) & ((~np.isnan(window[:-1])).sum(axis=0) >= _LEAST_KNOWN)
    for driver in (rows.window(one, MEMORY + 1) for one in drivers):
        least, most = known_quantiles(driver[:-1], *_EDGES)
        is_shock &= ~((driver[-1] < least) | (driver[-1] > most))
    return np.where(is_shock, edges, np.nan), (low == 0) & (high == 0)


def _lengths(line: Floats, starts: Integers, edges: Floats, most: Integers) -> Integers:
    """Count the steps for which the series stays away after each shock, up to `most` for each."""
    lengths, live, done = most.copy(), np.arange(len(starts)), 0
    gaps = line[starts] - edges
    while len(live):
        steps = done + np.arange(max(_BLOCK, done))[:, None]
        values = line[np.minimum(starts[live] + steps, len(line) - 1)]
        is_over = ((values - edges[live]) / gaps[live] < _STAYING) | (steps >= most[live])
        ends = is_over.any(axis=0)
        lengths[live[ends]] = done + is_over.argmax(axis=0)[ends]
        live, done = live[~ends], done + len(steps)
    return lengths


def screen(line: Floats, rows: Anchors, seasons: Sequence[int], drivers: Sequence[Floats], lasting: int) -> Screened:
    """Take the spikes out of a line of a grid, and find where its series shift.

    Args:
        rows: The grid's own rows.
        seasons: The series' seasons, in rising order.
        drivers: Lines of the columns that are known ahead. A value is no shock where one of them is unusual too.
        lasting: The most steps for which a shift is remembered.
    """
    values, restarts = line.copy(), np.zeros(len(line), np.int64)
    series_starts, jumps = np.append(np.unique(rows.firsts), len(line)), _jumps(line, rows)
    for part in map(jumps.take, batches(len(jumps.places), MEMORY)):
        edges, is_dormant = _edges(line, part, seasons, drivers)
        is_shock = ~np.isnan(edges)
        starts, edges, is_dormant = part.places[is_shock], edges[is_shock], is_dormant[is_shock]
        room = series_starts[np.searchsorted(series_starts, starts, side="right")] - starts
        lengths = _lengths(line, starts, edges, np.minimum(room, lasting))
        for step in range(_SPIKE_STEPS):
            is_spike = (lengths > step) & ~is_dormant
            values[starts[is_spike] + step] = edges[is_spike]
        for start, length in zip(*(one[lengths > _SPIKE_STEPS].tolist() for one in (starts, lengths)), strict=True):
            restarts[start + _SPIKE_STEPS : start + length] = start + _SPIKE_STEPS
    return Screened(np.where(np.isnan(line), np.nan, values), restarts)
