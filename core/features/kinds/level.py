"""Define a target's level and scale. No weight reads them: the network works in their units, so they come last."""

from collections.abc import Iterator

import numpy as np

from ergocert.core.arrays import Floats
from ergocert.core.features.automatic import Choices
from ergocert.core.features.feature import Feature
from ergocert.core.features.past import Past
from ergocert.core.tables.time.spoken import Dates

_LAST = 1000


class Level(Feature):
    """A level is the simple forecast that the network corrects. Its target's scale is the input right after it."""

    order = _LAST

    role: str | None = "level"

    @classmethod
    def chosen(cls, choices: Choices) -> Iterator[Feature]:
        """Yield the level, and then the scale, of each target that is measured against its own past."""
        for name, (level, scale, _) in choices.levels.items():
            yield cls(column=name, lag=choices.spec.horizon, summary=level)
            yield UsualChange(column=name, lag=choices.spec.horizon, summary=scale)

    def values(self, past: Past) -> Floats:
        """Work out the simple forecast at each point, in the target's units."""
        return past.summaries(self.column, None).of(self.summary)

    def words(self, dates: Dates) -> tuple[str, str]:
        """Give its name for a diagram, and a note that it is the target's level."""
        return self.name, "its level"


class UsualChange(Feature):
    """This is a target's scale: how much it has lately changed, which is the unit of the network's correction."""

    order = _LAST

    role: str | None = "scale"

    @classmethod
    def chosen(cls, choices: Choices) -> list[Feature]:
        """Give none, since each comes with its level."""
        return []

    def values(self, past: Past) -> Floats:
        """Work out the target's mean absolute change at each point. Where it has none, use that over single steps."""
        assert self.summary is not None
        summaries = past.summaries(self.column, None)
        change = summaries.raw[self.summary]
        return summaries.completed(np.where(np.isnan(change), summaries.usual_change, change))

    def words(self, dates: Dates) -> tuple[str, str]:
        """Give its name for a diagram, and a note that it is the target's scale."""
        return self.name, "its scale"
