"""The complete rows, parted into those that train and those that are held out."""

from dataclasses import dataclass

from typing_extensions import TypedDict

from ergocert.core.rows.series import Series


class RowCounts(TypedDict):
    total: int
    training: int
    holdout: int
    left_out: int


@dataclass(frozen=True)
class Rows:
    series: Series  # the targets, and all that predictions are made from
    training_count: int  # 0 for a user's own model
    left_out: int

    def __len__(self) -> int:
        return len(self.series)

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

    def counts(self) -> RowCounts:
        held_out = len(self) - self.training_count
        return {"total": len(self), "training": self.training_count, "holdout": held_out, "left_out": self.left_out}
