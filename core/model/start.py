"""Say what forecasts start from, in a form that lets a large panel's history be read a few series at a time."""

from collections.abc import Collection, Iterator, Mapping
from dataclasses import dataclass
from types import MappingProxyType
from typing import NamedTuple

import numpy as np

from ergocert.core.arrays import Floats, Integers
from ergocert.core.intervals.state import IntervalState
from ergocert.core.model.bands import unseen_rows
from ergocert.core.model.draws import Model
from ergocert.core.model.options import Predictor
from ergocert.core.tables.table import Table

Paths = Mapping[Predictor, list[Floats]]  # for each target, the predictions of every step, series by series


class Part(NamedTuple):
    """A part holds what is needed to forecast some of the series."""

    table: Table  # with their history, unless their paths are stored
    series_ids: Integers  # in that table
    intervals: IntervalState | None
    stored: Paths = MappingProxyType({})


@dataclass(frozen=True)
class Start:
    """This holds the rows that forecasts start from, and the state of any intervals and quantiles.

    A subclass may keep in `table` only each series' last outcome and later rows, and load the rest in `parts`.
    """

    table: Table
    intervals: IntervalState | None = None

    def parts(self, model: Model, series_ids: Integers, predictors: Collection[Predictor] = ()) -> Iterator[Part]:
        """Yield these series, whose ids must rise, in one part or several.

        A caller that needs only the paths of some `predictors` names them, and may then be given stored ones.
        """
        table, intervals = self.table, self.intervals
        # The other series are read only if they have outcomes that would move the intervals.
        if intervals and unseen_rows(intervals, table, model.encoding.targets[0].name).any():
            yield Part(table, series_ids, intervals)
            return
        yield Part(table.of_series(series_ids), np.arange(len(series_ids)), intervals)
