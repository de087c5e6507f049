"""This module explores sparse networks in two ways: down a pruning path, and around one network."""

from collections.abc import Callable, Iterator

import numpy as np

from ergocert.core.arrays import Floats
from ergocert.core.search.objective import Objective
from ergocert.core.search.surgery import Polished, add_unit, polish, prune, regrow

_STEPS, _CAREFUL_STEPS = 8, 16  # of each polish
_PRUNED_SHARE = 0.1
_MOST_REGROWN_SIZE = 80
_NEARBY = 3  # weights more or fewer


def _pruned(objective: Objective, start: Polished, count: int, steps: int = _STEPS) -> Polished:
    """Drop about `count` weights from a network, and optimise the rest."""
    return polish(objective, prune(objective, start, count), steps, start)


def _regrown(objective: Objective, start: Polished, random: np.random.Generator) -> Polished:
    """Add a few promising weights to a network, and optimise them all."""
    return polish(objective, regrow(objective, start, 2 + start.size // 10, random), _CAREFUL_STEPS)


def pruning_path(
    objective: Objective, weights: Floats, random: np.random.Generator, check: Callable[[], None], sizes: range
) -> Iterator[Polished]:
    """Prune a network step by step, and yield the best network found at each size, down to the least of `sizes`.

    Networks larger than `sizes` are not worth regrowing, so they are only pruned. `check` may raise, to stop.

    Only those among `sizes` are worth regrowing. `check` may raise, to stop.
    """
    current = polish(objective, weights, 3 * _STEPS)
    while True:
        check()
        if current.size <= min(_MOST_REGROWN_SIZE, sizes.stop):
            grown = _regrown(objective, current, random)
            other = _pruned(objective, grown, grown.size - current.size, _CAREFUL_STEPS)
            current = other if other.risk < current.risk and other.size <= current.size else current
        if current.size <= objective.network.largest_size:
            yield current
            if current.size <= sizes.start:
                return
        smaller = _pruned(objective, current, max(1, round(_PRUNED_SHARE * current.size)))
        if smaller.size >= current.size:
            return
        current = smaller


def neighbours(objective: Objective, start: Polished, random: np.random.Generator) -> Iterator[Polished]:
    """Yield networks of about the size of `start`, made by adding a unit and some weights and then pruning back."""
    current = _regrown(objective, polish(objective, add_unit(objective, start.weights, random), 3 * _STEPS), random)
    while current.size > max(1, start.size - _NEARBY):
        count = max(1, (current.size - start.size) // 2)
        is_passing = current.size - count > start.size + _NEARBY
        current = _pruned(objective, current, count, _STEPS if is_passing else _CAREFUL_STEPS)
        if current.size <= min(start.size + _NEARBY, objective.network.largest_size):
            yield current
