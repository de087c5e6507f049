"""Many steps of Adam in one call of the CPU kernel."""

from ergocert.core.backends.adam import Adam, Step, levelled, moved
from ergocert.core.backends.edges import Wiring
from ergocert.core.backends.kernel import Batch, Scratch, Shape, write_kernel
from ergocert.core.backends.machine_code import Array, Processor, Value, known, loop, when, where
from ergocert.core.backends.vectors import square_root
from ergocert.core.network import Activation


def write_adam(
    activation: Activation,
    loss: int,
    processor: Processor,
    shape: Shape,
    tiles: Array,
    wirings: tuple[Wiring, Wiring],
    scratch: Scratch,
    state: Adam,
    networks: Value,
    steps: Step,
    shares: Array,  # of one row's loss in each step's R̂
    count: Value,
    block: Array,  # room for one particle of a `Batch`
) -> None:
    size, tile = shape.parameters, processor.tile
    with loop(0, networks) as network, loop(0, count) as place:
        step = Step(*(field[place] for field in steps))
        weights, means, squares = (part.at(network * size) for part in state[:3])
        with loop(0, size) as index:
            block[index], block[size + index] = weights[index], 0.0
        block[size * 2] = 0.0
        rows = tiles.at(step.first_row * (shape.constant + 1 + shape.outputs))
        batch = Batch(0, 1, block, tiles, known(1), known(0))
        part = shape._replace(tiles=(step.rows + tile - 1) / tile)
        write_kernel(activation, loss, processor, part, rows, wirings, scratch, batch)

        state.levels[network] = levelled(state.levels[network], block[size * 2] * shares[place])
        pull = state.penalties[network] * state.levels[network] * step.penalty_share
        with loop(0, size) as index, when(weights[index].differs(0)):
            slope = block[size + index] * shares[place] + where(weights[index] > 0, pull, 0.0 - pull)
            found = moved(weights[index], means[index], squares[index], slope, step, square_root)
            weights[index], means[index], squares[index] = found
