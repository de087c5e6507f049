"""A target's level and scale. No weight reads them: the network works in their units, so they come last."""

from collections.abc import Iterator

import numpy as np

from ergocert.core.arrays import Floats
from ergocert.core.features.automatic import Choices
from ergocert.core.features.feature import Feature
from ergocert.core.features.past import Past

_LAST = 1000


class Level(Feature):
    """The simple forecast that the network corrects. Its target's scale is the input right after it."""

    order = _LAST

    role: str | None = "level"

    @classmethod
    def chosen(cls, choices: Choices) -> Iterator[Feature]:
        for name, (level, scale, _) in choices.levels.items():
            yield cls(column=name, lag=choices.spec.horizon, summary=level)
            yield UsualChange(column=name, lag=choices.spec.horizon, summary=scale)

    def values(self, past: Past) -> Floats:
        return past.summaries(self.column, None).of(self.summary)

    def words(self) -> tuple[str, str]:
        return self.name, "its level"


class UsualChange(Feature):
    """How much the target has lately changed, which is the unit of the network's correction."""

    order = _LAST

    role: str | None = "scale"

    @classmethod
    def chosen(cls, choices: Choices) -> list[Feature]:
        """Give none, since each comes with its level."""
        return []

    def values(self, past: Past) -> Floats:
        assert self.summary is not None
        summaries = past.summaries(self.column, None)
        change = summaries.raw[self.summary]
        return summaries.completed(np.where(np.isnan(change), summaries.usual_change, change))

    def words(self) -> tuple[str, str]:
        return self.name, "its scale"
