"""For the `finite_state` basis: the state of the chain at each row of a table."""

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
    states: Integers
    ticks: Integers
    size: int  # d

    def until(self, tick: int) -> Self:
        kept = self.ticks <= tick
        return self._replace(states=self.states[kept], ticks=self.ticks[kept])

    def transitions(self, step: int, disjoint: bool = False) -> Floats:
        """[d, d] counts of the pairs `step` apart with no gap between them: all, or from every step-th tick."""
        counted = self.ticks[step:] - self.ticks[:-step] == step
        if disjoint:
            counted &= self.ticks[:-step] % step == 0
        cells = self.states[:-step][counted] * self.size + self.states[step:][counted]
        return np.bincount(cells, minlength=self.size**2).reshape(self.size, self.size).astype(float)


def find_states(table: Table, names: Iterable[str], dependence: DependenceSpec) -> StatePath | None:
    """A state is one combination of the labels of these columns over the last `order` steps. Other bases have none."""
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
