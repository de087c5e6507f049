"""Find the state of the Markov chain at each row of a table, for the `finite_state` basis."""

from collections.abc import Iterable
from typing import NamedTuple, Self

import numpy as np

from ergocert.core.arrays import Floats, Integers
from ergocert.core.errors import InputError, quote
from ergocert.core.spec import DependenceSpec
from ergocert.core.tables.table import Table

MOST_STATES = 256

_MOST_NUMBERS = 16


class StatePath(NamedTuple):
    """A state path lists the states that a chain was in, numbered from 0, with the tick of each."""

    states: Integers
    ticks: Integers
    size: int  # d, the number of possible states

    def until(self, tick: int) -> Self:
        """Keep the part of the path up to and including this tick."""
        kept = self.ticks <= tick
        return self._replace(states=self.states[kept], ticks=self.ticks[kept])

    def transitions(self, step: int, disjoint: bool = False) -> Floats:
        """Count the moves between states that are `step` apart with no gap between them, as [from, to].

        With `disjoint`, only the moves from every `step`-th tick are counted, so that none overlap.
        """
        counted = self.ticks[step:] - self.ticks[:-step] == step
        if disjoint:
            counted &= self.ticks[:-step] % step == 0
        cells = self.states[:-step][counted] * self.size + self.states[step:][counted]
        return np.bincount(cells, minlength=self.size**2).reshape(self.size, self.size).astype(float)


def find_states(table: Table, names: Iterable[str], dependence: DependenceSpec) -> StatePath | None:
    """Number the state at each row of the table, or give None unless the basis is `finite_state`.

    A state is one combination of the labels of these columns over the last `order` steps. Continuous numbers, or too
    many states, raise an InputError.
    """
    if dependence.basis != "finite_state":
        return None
    states, size, order = np.zeros(len(table)), 1, dependence.order or 1
    for name in names:
        if (coded := table.as_labels(name, min(_MOST_NUMBERS, len(table) // 5))) is None:
            raise InputError(
                f"The finite_state basis needs columns with a few labels each, but {quote(name)} holds continuous "
                "numbers. Leave it out, cut it into classes, or use the estimated basis."
            )
        labels, places = coded
        for back in range(order):
            rows = np.minimum(np.searchsorted(table.ticks, table.ticks - back), len(table) - 1)
            states = states * len(labels) + np.where(table.ticks[rows] == table.ticks - back, places[rows], np.nan)
            if (size := size * len(labels)) > MOST_STATES:
                raise InputError(
                    f"These columns at order {order} make more states than the limit of {MOST_STATES}. "
                    "Use fewer columns, a lower order, or the estimated basis."
                )
    known = ~np.isnan(states)
    return StatePath(states[known].astype(np.int64), table.ticks[known], size)
