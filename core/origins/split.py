"""The complete rows, parted into those that train and those that are held out."""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple, NotRequired

import numpy as np
from typing_extensions import TypedDict

from ergocert.core.arrays import Flags
from ergocert.core.origins.paths import FAR
from ergocert.core.origins.points import Points


class RowCounts(TypedDict):
    total: int
    training: int
    holdout: int
    left_out: int
    predictions: NotRequired[int]  # where a row is an origin, with several steps or series


class Layout(NamedTuple):
    """How outcomes make the rows that a bound counts."""

    table_rows: int
    is_pooled: bool = False  # a row is the mean over an origin's steps and series
    every: int = 1  # the steps between held-out origins
    training_every: int = 1  # a multiple of that, where all the training origins would be too many
    last_path_end: int | None = None  # a time. Later origins keep to its beat
    first_counted: int = -FAR  # a held-out origin before this one comes before some other series' training rows


@dataclass(frozen=True)
class Rows:
    points: Points  # the targets, and all that predictions are made from
    training_count: int  # of its outcomes. 0 for a user's own model
    left_out: int  # of the table's rows
    layout: Layout

    def __len__(self) -> int:
        return len(self.points)

    @property
    def training(self) -> slice:
        return slice(0, self.training_count)

    @property
    def held_out(self) -> slice:
        return slice(self.training_count, len(self))

    @property
    def choosing(self) -> slice:
        """The rows that choose a cap or a naive forecast: the training rows, or all of a user's own model."""
        return self.training if self.training_count else self.held_out

    @cached_property
    def may_count(self) -> Flags:
        return (np.arange(len(self)) < self.training_count) | (self.points.origins >= self.layout.first_counted)

    def counts(self) -> RowCounts:
        origins, may_count = self.points.origins, self.may_count
        training, held_out = (len(np.unique(origins[part][may_count[part]])) for part in (self.training, self.held_out))
        counts = RowCounts(total=training + held_out, training=training, holdout=held_out, left_out=self.left_out)
        return {**counts, "predictions": len(self)} if self.layout.is_pooled else counts
