"""This module writes the machine code that takes many steps of Adam in one call on the CPU."""

from collections.abc import Callable

from ergocert.core.backends.adam import Adam, Step, levelled, moved
from ergocert.core.backends.kernel import Batch, RowBlock
from ergocert.core.backends.machine_code import Array, Value, call, loop, when, where
from ergocert.core.backends.vectors import square_root


def write_adam(
    kernel: Callable[..., None],
    tile: int,
    rows: RowBlock,
    state: Adam,
    networks: Value,
    steps: Step,
    shares: Array,  # of one row's loss in each step's R̂
    count: Value,
    block: Array,  # room for one particle of a `Batch`
) -> None:
    """Write the code that takes `count` steps of Adam on each network in `state`, with gradients from `kernel`."""
    shape, size = rows.shape, rows.shape.parameters
    with loop(0, networks) as network, loop(0, count) as place:
        step = Step(*(field[place] for field in steps))
        weights, means, squares = (part.at(network * size) for part in state[:3])
        with loop(0, size) as index:
            block[index], block[size + index] = weights[index], 0.0
        block[size * 2] = 0.0
        tiles = rows.tiles.at(step.first_row * (shape.constant + 1 + shape.outputs))
        part = rows._replace(shape=shape._replace(tiles=(step.rows + tile - 1) / tile), tiles=tiles)
        call(kernel, part, Batch.of_one(block))

        state.levels[network] = levelled(state.levels[network], block[size * 2] * shares[place])
        pull = state.penalties[network] * state.levels[network] * step.penalty_share
        with loop(0, size) as index, when(weights[index].differs(0)):
            slope = block[size + index] * shares[place] + where(weights[index] > 0, pull, 0.0 - pull)
            found = moved(weights[index], means[index], squares[index], slope, step, square_root)
            weights[index], means[index], squares[index] = found
