"""This module writes machine code for Levenberg and Marquardt's steps. `newton.py` has the same steps in tensors."""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from ergocert.core.arrays import Floats
from ergocert.core.backends import newton
from ergocert.core.backends.kernel import Batch, RowBlock
from ergocert.core.backends.machine_code import DOUBLE, Array, Operand, Value, Variable, call, loop, when, where
from ergocert.core.backends.newton import Newton, Restraint
from ergocert.core.backends.vectors import maximum, minimum, multiply_add, total_of

_LANES = 8
_RISK, _DAMPING, _IS_SETTLED, _RIDGE, _LIMIT, _SHARE = range(6)
_VECTORS = 6


class Room(NamedTuple):
    """A room holds a `Newton` state and its working memory, in flat arrays that machine code can use."""

    size: Any  # k
    stride: Any  # whole vectors, with room for one number more
    active: Any
    weights: Any
    table: Any  # the curvature, its factors, and some vectors, of which the gradient is first. The padding is 0
    numbers: Any
    block: Any  # for one particle of a `Batch`

    @classmethod
    def of(cls, state: Newton, restraint: Restraint, share: float) -> "Room":
        """Copy a state into new working memory. `share` is the weight of one row's loss in R̂."""
        size = len(state.gradient)
        table = np.zeros((2 * size + _VECTORS, stride := (size // _LANES + 1) * _LANES))
        table[:size, :size], table[2 * size, :size] = state.curvature, state.gradient
        numbers, block = np.array([*state[-3:], *restraint, share]), np.empty(2 * len(state.weights) + 1)
        return cls(size, stride, state.weights.nonzero()[0], state.weights.copy(), table, numbers, block)

    def state(self) -> Newton:
        """Read the `Newton` state back out, after the machine code has run."""
        rows: Floats = self.table[:, : self.size]
        risk, damping, is_settled = self.numbers[:_RIDGE].tolist()
        return Newton(self.weights, rows[2 * self.size], rows[: self.size], risk, damping, bool(is_settled))

    def row(self, index: Value) -> Array:
        """Return one row of `table`."""
        return Array.at(self.table, index * self.stride)

    def dot(self, left: Array, right: Array) -> Value:
        lefts, rights = left.in_vectors(_LANES), right.in_vectors(_LANES)
        sums = Variable(0.0, lefts.element)
        with loop(0, self.stride / _LANES) as place:
            sums.value = multiply_add(lefts[place], rights[place], sums.value)
        return total_of(sums.value)

    def add(self, target: Array, factor: Value, source: Array, first: Operand = 0) -> None:
        """Add `factor` times `source` to `target`, starting at the vector numbered `first`."""
        targets, sources = target.in_vectors(_LANES), source.in_vectors(_LANES)
        with loop(first, self.stride / _LANES) as place:
            targets[place] = multiply_add(factor, sources[place], targets[place])


def _solve(room: Room, solution: Array) -> None:
    """Solve the damped system into `solution` by Gaussian elimination, on the upper triangle alone.

    Each row of the factors ends with its right-hand side.
    """
    size = room.size
    with loop(0, size) as pivot:
        above, solution[pivot] = room.row(size + pivot), 0.0
        inverse = -1.0 / above[pivot]
        with loop(pivot + 1, size) as index:
            room.add(room.row(size + index), above[index] * inverse, above, first=index / _LANES)
    with loop(size - 1, -1, -1) as index:
        row = room.row(size + index)
        solution[index] = (row[size] - room.dot(row, solution)) / row[index]


def _learn(room: Room, move: Array, change: Array, expected: Array) -> None:
    """Update the curvature by damped BFGS, from a `move` and the gradient's `change`. `expected` is working memory."""
    with loop(0, room.size) as index:
        expected[index] = room.dot(room.row(index), move)
    bend, seen = room.dot(move, expected), room.dot(move, change)
    least = bend * newton.LEAST_SEEN_SHARE
    with when(bend > newton.LEAST_BEND):
        share = where(seen < least, (bend - least) / (bend - seen), 1.0)
        with loop(0, room.size) as index:
            change[index] = expected[index] + (change[index] - expected[index]) * share
        with loop(0, room.size) as index:
            room.add(room.row(index), change[index] / maximum(seen, least), change)
            room.add(room.row(index), (0.0 - expected[index]) / bend, expected)


def _step(kernel: Callable[..., None], rows: RowBlock, room: Room) -> None:
    """Write one step: solve for a move, keep it if it gains, and update the damping and the curvature."""
    size, numbers, block, parameters = room.size, room.numbers, room.block, rows.shape.parameters
    gradient, current, freedom, move, change, expected = (room.row(size * 2 + place) for place in range(_VECTORS))
    risk, damping, ridge, limit = (numbers[place] for place in (_RISK, _DAMPING, _RIDGE, _LIMIT))
    with loop(0, size) as index:
        current[index] = weight = room.weights[room.active[index]]
        change[index] = slope = gradient[index] + ridge * weight
        freedom[index] = 1.0
        with when((maximum(weight, 0.0 - weight) >= limit) & (slope * weight <= 0.0)):
            freedom[index] = 0.0
    with loop(0, size) as index:
        source, row = room.row(index), room.row(size + index)
        with loop(0, room.stride / _LANES) as place:
            both = freedom.in_vectors(_LANES)[place] * freedom[index]
            row.in_vectors(_LANES)[place] = source.in_vectors(_LANES)[place] * both
        row[index] += source[index] * newton.ROUNDING + ridge + damping * risk
        row[size] = change[index] * freedom[index]
    _solve(room, move)

    with loop(0, parameters * 2 + 1) as index:
        block[index] = 0.0
    squares = Variable(0.0, DOUBLE)
    with loop(0, size) as index:
        moved = minimum(maximum(current[index] - move[index], 0.0 - limit), limit)
        block[room.active[index]] = moved = where(moved.equals(0.0), newton.TRACE, moved)
        move[index], squares.value = moved - current[index], squares.value + moved * moved
    call(kernel, rows, Batch.of_one(block))

    new_risk = block[parameters * 2] * numbers[_SHARE]
    gain = newton.relative_gain((risk, room.dot(current, current)), (new_risk, squares.value), ridge)
    numbers[_DAMPING] = damping * newton.AFTER_LOSS
    with loop(0, size) as index:
        place = room.active[index]
        new_slope = block[parameters + place] * numbers[_SHARE]
        change[index] = new_slope - gradient[index]
        with when(gain > 0.0):
            room.weights[place], gradient[index] = block[place], new_slope
    with when(gain > 0.0):
        numbers[_RISK], numbers[_DAMPING] = new_risk, damping * newton.AFTER_GAIN
    with when(maximum(gain, 0.0 - gain) < newton.LEAST_GAIN):
        numbers[_IS_SETTLED] = 1.0
    _learn(room, move, change, expected)


def write_newton(kernel: Callable[..., None], rows: RowBlock, room: Room, steps: Value) -> None:
    """Write the code that takes up to `steps` Levenberg-Marquardt steps in `room`, and stops once it has settled."""
    with loop(0, steps), when(room.numbers[_IS_SETTLED].equals(0.0)):
        _step(kernel, rows, room)
