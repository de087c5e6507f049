"""A cross-validation's output, in which one time may have been forecast from several origins."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from ergocert.core.arrays import Floats, Integers


@dataclass(frozen=True)
class Cutoffs:
    """Every row of the file. Its table has one row for each series and time: that of the latest origin."""

    times: Integers
    series_ids: Integers
    distances: Integers  # in steps, from the cutoff
    values: dict[str, Floats]

    def places(self, times: Integers, series_ids: Integers, distances: Integers) -> Integers:
        """−1 where the file has no such row."""
        ours = pd.MultiIndex.from_arrays([self.times, self.series_ids, self.distances])
        return np.asarray(ours.get_indexer(pd.MultiIndex.from_arrays([times, series_ids, distances])), np.int64)

    def at(self, name: str, times: Integers, series_ids: Integers, distances: Integers) -> Floats:
        """NaN where the file has no such row."""
        places = self.places(times, series_ids, distances)
        return np.where(places >= 0, self.values[name][places], np.nan)

    def differs_by_origin(self, name: str) -> bool:
        """Whether some time has two values of this column, as forecasts do."""
        is_repeat, values = (np.diff(self.times) == 0) & (np.diff(self.series_ids) == 0), self.values[name]
        return not np.array_equal(values[1:][is_repeat], values[:-1][is_repeat], equal_nan=True)
