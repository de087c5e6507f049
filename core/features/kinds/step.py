"""Define the feature that tells a network how far along its path an outcome lies."""

from collections.abc import Iterator

import numpy as np

from ergocert.core.arrays import Floats
from ergocert.core.features.automatic import Choices
from ergocert.core.features.feature import Feature
from ergocert.core.features.past import Past
from ergocert.core.tables.time.spoken import Dates


class PathStep(Feature):
    """This feature is one over the square root of the step, which lets one network serve every step of a path."""

    order = 70
    units = "none"

    role: str | None = "step"

    @classmethod
    def chosen(cls, choices: Choices) -> Iterator[Feature]:
        """Yield this feature if a path has more than one step."""
        if choices.spec.path_steps > 1:
            yield cls(column=choices.spec.targets[0], lag=0)

    def values(self, past: Past) -> Floats:
        """Give one over the square root of each point's step."""
        return np.asarray(past.points.steps**-0.5, float)

    def words(self, dates: Dates) -> tuple[str, str]:
        """Give its name for a diagram, and a note on what it is."""
        return "step", "of the path"
