"""Ways through the space of sparse networks: down a pruning path, and around one network."""

from collections.abc import Callable, Iterator

import numpy as np

from ergocert.core.arrays import Floats
from ergocert.core.search.objective import Landscape
from ergocert.core.search.surgery import Polished, add_unit, polish, prune, regrow

_STEPS = 5  # of each polish
_PRUNED_SHARE = 0.1
_MOST_REGROWN_SIZE = 80
_NEARBY = 3  # weights more or fewer


def _pruned(landscape: Landscape, start: Polished, count: int) -> Polished:
    return polish(landscape, prune(landscape, start, count), _STEPS)


def _regrown(landscape: Landscape, start: Polished, random: np.random.Generator) -> Polished:
    return polish(landscape, regrow(landscape, start, 2 + start.size // 10, random), _STEPS)


def pruning_path(
    landscape: Landscape, weights: Floats, random: np.random.Generator, check: Callable[[], None]
) -> Iterator[Polished]:
    """The best network found at each of a falling list of sizes, down to 1. `check` may raise, to stop."""
    current = polish(landscape, weights, 4 * _STEPS)
    while True:
        check()
        if current.size <= _MOST_REGROWN_SIZE:
            grown = _regrown(landscape, current, random)
            other = _pruned(landscape, grown, grown.size - current.size)
            current = other if other.risk < current.risk and other.size <= current.size else current
        if current.size <= landscape.network.largest_size:
            yield current
        smaller = _pruned(landscape, current, max(1, round(_PRUNED_SHARE * current.size)))
        if smaller.size >= current.size:
            return
        current = smaller


def neighbours(landscape: Landscape, start: Polished, random: np.random.Generator) -> Iterator[Polished]:
    """Networks of about the same size, reached by growing a unit and some weights, and pruning back."""
    current = _regrown(landscape, polish(landscape, add_unit(landscape, start.weights, random), 2 * _STEPS), random)
    while current.size > max(1, start.size - _NEARBY):
        current = _pruned(landscape, current, max(1, (current.size - start.size) // 3))
        if current.size <= min(start.size + _NEARBY, landscape.network.largest_size):
            yield current
