"""Average several columns of many series over sliding windows. One sort and one search serve all the columns."""

import numpy as np
import pandas as pd

from ergocert.core.arrays import Floats, Integers

_ROUNDING = 1e-13  # of a running sum


class Windows:
    """This holds running sums of `values` [columns, rows], none negative, which skip NaN.

    `keys` rise, and each group's lie in their own stretch of `stride` numbers, further apart than any window is wide.
    Every group has its own sums, so that no other group rounds them.
    """

    def __init__(self, keys: Integers, values: Floats, stride: int) -> None:
        groups, is_known = keys // stride, ~np.isnan(values)
        self._keys, self._values = keys, np.where(is_known, values, 0.0)
        self._sums = pd.DataFrame(self._values.T, copy=False).groupby(groups, sort=False).cumsum().to_numpy().T
        self._counts = np.zeros((len(values), len(keys) + 1), np.int32)
        np.cumsum(is_known, axis=1, out=self._counts[:, 1:])

    def means(self, ends: Integers, width: int) -> tuple[Floats, Integers]:
        """Average each column over the `width` keys up to each of `ends`, and count its values, as [columns, ends].

        A mean of no values is NaN.
        """
        first, stop = (np.searchsorted(self._keys, keys, side="right") for keys in (ends - width, ends))
        counts = self._counts.take(stop, axis=1) - self._counts.take(first, axis=1)
        first, through = np.minimum(first, len(self._keys) - 1), self._sums.take(stop - 1, axis=1)
        sums = through - self._sums.take(first, axis=1) + self._values.take(first, axis=1)
        sums *= sums > _ROUNDING * through
        return np.divide(sums, counts, out=np.full(sums.shape, np.nan), where=counts > 0), counts
