"""Hold the usable forecast points, parted into those that are trained on and those that are held out."""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple, NotRequired

import numpy as np
import pandas as pd
from typing_extensions import TypedDict

from ergocert.core.arrays import Flags
from ergocert.core.origins.paths import FAR
from ergocert.core.origins.points import Points


class RowCounts(TypedDict):
    """A certificate reports these counts of rows. A row is one origin, but `left_out` counts rows of the table."""

    total: int
    training: int
    holdout: int
    left_out: int
    predictions: NotRequired[int]  # where a row is an origin, with several steps or series


class Layout(NamedTuple):
    """A layout says how forecast points are gathered into the rows that a bound counts."""

    table_rows: int
    is_pooled: bool = False  # a row is the mean over an origin's steps and series
    every: int = 1  # the steps between held-out origins
    training_every: int = 1  # a multiple of that, where all the training origins would be too many
    last_path_end: int | None = None  # a time. Later origins lie on the same grid as that path's
    first_counted: int = -FAR  # a held-out origin before this one comes before some other series' training rows
    last_fold: int | None = None  # in a back-test, the tick from which origins belong to the last fold
    last_outcome: int = -FAR  # the tick of the data's last outcome, whether or not it was predicted


@dataclass(frozen=True)
class Rows:
    """This holds the forecast points of a certificate: first the training ones, and then the held-out ones."""

    points: Points  # the targets, and all that predictions are made from
    training_count: int  # of its outcomes. 0 for a user's own model
    left_out: int  # of the table's rows
    layout: Layout

    def __len__(self) -> int:
        """Count the forecast points, of which one of a bound's rows may have several."""
        return len(self.points)

    @property
    def training(self) -> slice:
        """Give the slice that selects the training points."""
        return slice(0, self.training_count)

    @property
    def held_out(self) -> slice:
        """Give the slice that selects the held-out points."""
        return slice(self.training_count, len(self))

    @property
    def choosing(self) -> slice:
        """Select the points that choose a cap or a naive forecast: the training ones, or all of a user's own model."""
        return self.training if self.training_count else self.held_out

    @cached_property
    def may_count(self) -> Flags:
        """Flag the points that a bound may count: all but those held out at an origin before training has ended."""
        return (np.arange(len(self)) < self.training_count) | (self.points.origins >= self.layout.first_counted)

    def counts(self) -> RowCounts:
        """Count the training and held-out origins that a bound may count, and the table's rows that were left out."""
        origins, may_count = self.points.origins, self.may_count
        training, held_out = (len(pd.unique(origins[part][may_count[part]])) for part in (self.training, self.held_out))
        counts = RowCounts(total=training + held_out, training=training, holdout=held_out, left_out=self.left_out)
        return {**counts, "predictions": len(self)} if self.layout.is_pooled else counts


def counts_with(served: Rows, tested: Rows) -> RowCounts:
    """Count the rows of a back-tested fit: the served model trains on all of them, and the folds test the last part."""
    trained, counts = served.counts()["training"], tested.counts()
    return {**counts, "total": max(trained, counts["total"]), "training": trained}
