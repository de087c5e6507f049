"""This module holds a cross-validation's output, in which one time may have been forecast from several origins."""

from dataclasses import dataclass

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

    def places(self, times: Integers, series_ids: Integers, distances: Integers) -> Integers:
        """Find the row for each given time, series and distance from the origin, or −1 where the file has none."""
        ours = pd.MultiIndex.from_arrays([self.times, self.series_ids, self.distances])
        return np.asarray(ours.get_indexer(pd.MultiIndex.from_arrays([times, series_ids, distances])), np.int64)

    def at(self, name: str, times: Integers, series_ids: Integers, distances: Integers) -> Floats:
        """Look up a column's value for each time, series and distance from the origin, or NaN where there is none."""
        places = self.places(times, series_ids, distances)
        return np.where(places >= 0, self.values[name][places], np.nan)

    def differs_by_origin(self, name: str) -> bool:
        """Say whether this column has different values for one time and series, as forecasts from two origins do."""
        is_repeat, values = (np.diff(self.times) == 0) & (np.diff(self.series_ids) == 0), self.values[name]
        return not np.array_equal(values[1:][is_repeat], values[:-1][is_repeat], equal_nan=True)
