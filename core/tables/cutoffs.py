"""This module holds a cross-validation's output, in which one time may have been forecast from several origins."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd

from ergocert.core.arrays import Floats, Integers


@dataclass(frozen=True)
class Cutoffs:
    """This holds every forecast in a cross-validation's file, by its time, its series and its distance from its origin.

    The table that it belongs to has one row for each series and time: that of the latest origin.
    """

    times: Integers
    series_ids: Integers
    distances: Integers  # in steps, from the cutoff
    values: dict[str, Floats]
    are_assumed: bool = False  # the file numbers its folds, and each is taken to start one step after its origin

    @cached_property
    def _distinct_times(self) -> pd.Index:
        """List the file's times, each once."""
        return pd.Index(self.times).unique()

    def _keys(self, times: Integers, series_ids: Integers, distances: Integers) -> Integers:
        """Give one number for each time, series and distance, or −1 where one of them is outside the file's."""
        parts = np.broadcast_arrays(self._distinct_times.get_indexer(pd.Index(times)), series_ids, distances)
        sizes = len(self._distinct_times), int(self.series_ids.max()) + 1, int(self.distances.max()) + 1
        is_inside = np.all([(one >= 0) & (one < size) for one, size in zip(parts, sizes, strict=True)], axis=0)
        return np.where(is_inside, np.ravel_multi_index(parts, sizes, mode="clip"), -1)

    @cached_property
    def _index(self) -> pd.Index:
        """Index the rows by their keys. A MultiIndex is slower, and holds its memory until the collector runs."""
        return pd.Index(self._keys(self.times, self.series_ids, self.distances))

    def places(self, times: Integers, series_ids: Integers, distances: Integers) -> Integers:
        """Find the row for each given time, series and distance from the origin, or −1 where the file has none."""
        return np.asarray(self._index.get_indexer(pd.Index(self._keys(times, series_ids, distances))), np.int64)

    def at(self, name: str, times: Integers, series_ids: Integers, distances: Integers) -> Floats:
        """Look up a column's value for each time, series and distance from the origin, or NaN where there is none."""
        places = self.places(times, series_ids, distances)
        return np.where(places >= 0, self.values[name][places], np.nan)

    def differs_by_origin(self, name: str) -> bool:
        """Say whether this column has different values for one time and series, as forecasts from two origins do."""
        is_repeat, values = (np.diff(self.times) == 0) & (np.diff(self.series_ids) == 0), self.values[name]
        return not np.array_equal(values[1:][is_repeat], values[:-1][is_repeat], equal_nan=True)
