"""A cross-validation's output, in which one time may have been forecast from several origins."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from ergocert.core.arrays import Floats, Integers


@dataclass(frozen=True)
class Cutoffs:
    """Every row of the file. Its table has one row for each series and time: that of the latest origin."""

    times: Integers
    members: Integers
    distances: Integers  # in steps, from the cutoff
    values: dict[str, Floats]

    def at(self, name: str, times: Integers, members: Integers, distances: Integers) -> Floats:
        """NaN where the file has no such row."""
        ours = pd.MultiIndex.from_arrays([self.times, self.members, self.distances])
        places = ours.get_indexer(pd.MultiIndex.from_arrays([times, members, distances]))
        return np.where(places >= 0, self.values[name][places], np.nan)
