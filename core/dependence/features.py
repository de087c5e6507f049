"""This module makes test functions of the rows: a few for each column, with the seasons removed, and whitened."""

from collections.abc import Iterable, Iterator, Sequence

import numpy as np
from scipy.special import ndtri

from ergocert.core.arrays import Floats, Integers

# Each seasonal mean that is fitted adds a false correlation of about 1/n at the season's length.
_ROWS_PER_PHASE = 25
_ROWS_PER_HARMONIC = 200
_LEAST_HARMONICS, _MOST_HARMONICS = 3, 12

_NEGLIGIBLE_VARIANCE = 1e-4
_ROWS_AT_ONCE = 65_536


def row_blocks(count: int) -> Iterator[slice]:
    """Cut `count` rows into slices, so that the test functions, a fit's largest array, never need a whole copy."""
    return (slice(start, start + _ROWS_AT_ONCE) for start in range(0, count, _ROWS_AT_ONCE))


def ranks(values: Floats) -> Floats:
    """Return each value's rank as a fraction in (0, 1), with ties sharing their mean rank."""
    _, places, counts = np.unique(values, return_inverse=True, return_counts=True)
    return np.asarray((np.cumsum(counts) - counts / 2)[places] / len(values))


def _expand(values: Floats) -> list[Floats]:
    """Make a column's test functions: three cosines of its rank, and its normal score, which sees the tails.

    The cosines flatten those tails. A column of two values gives one indicator, and a constant one gives nothing.
    """
    if ((values == values.min()) | (values == values.max())).all():
        return [np.asarray(values == values.max(), float)] if values.min() < values.max() else []
    fractions = ranks(values)
    return [ndtri(fractions), *(np.cos(np.pi * turns * fractions) for turns in (1, 2, 3))]


def _remove_season(matrix: Floats, ticks: Integers, length: float) -> None:
    """Subtract a season of this `length` from each column in place: its phases' means, or else fitted harmonics."""
    if length == int(length) and length * _ROWS_PER_PHASE <= len(ticks):
        phases = ticks % int(length)
        counts = np.maximum(np.bincount(phases), 1)
        for column in matrix.T:
            column -= (np.bincount(phases, column) / counts)[phases]
        return
    harmonics = min(int(length / 2), _MOST_HARMONICS, max(_LEAST_HARMONICS, len(ticks) // _ROWS_PER_HARMONIC))
    angles = np.outer(ticks % length * (2 * np.pi / length), np.arange(1, harmonics + 1))
    waves = np.column_stack([np.ones(len(ticks)), np.cos(angles), np.sin(angles)])
    amplitudes = np.linalg.pinv(waves.T @ waves, rcond=1e-10, hermitian=True) @ (waves.T @ matrix)
    for block in row_blocks(len(matrix)):
        matrix[block] -= waves[block] @ amplitudes


def standardise(columns: Iterable[Floats], ticks: Integers, seasons: Sequence[float]) -> Floats:
    """Scale each column to mean 0 and variance 1, subtract its seasonal means, and return [rows, columns].

    Columns that are constant, before or after that, are dropped.
    """
    varying = ((column - column.mean()) / column.std() for column in columns if column.std() > 1e-12 * abs(column[0]))
    matrix = np.asarray(np.fromiter(varying, np.dtype((float, (len(ticks),)))), float).T
    # With gaps, one season's means bring back a little of another's, so go round again.
    for length in [*seasons] * min(len(seasons), 2):
        _remove_season(matrix, ticks, length)
    kept = [column for column in matrix.T if column.var() > _NEGLIGIBLE_VARIANCE]
    for place, column in enumerate(kept):
        matrix[:, place] = column
    return matrix[:, : len(kept)]


def whitened_functions(columns: Sequence[Floats], ticks: Integers, seasons: Sequence[float]) -> Floats:
    """Make the columns' test functions, [rows, functions], with no seasons, uncorrelated and of variance 1."""
    matrix = standardise((function for column in columns for function in _expand(column)), ticks, seasons)
    variances, directions = np.linalg.eigh(matrix.T @ matrix / len(ticks))
    kept = variances > _NEGLIGIBLE_VARIANCE
    whitening, functions = directions[:, kept] / np.sqrt(variances[kept]), matrix[:, : kept.sum()]
    for block in row_blocks(len(matrix)):
        functions[block] = matrix[block] @ whitening
    return functions
