"""Define the features of columns whose future is known, such as a price or a promotion."""

from collections.abc import Iterator

import numpy as np

from ergocert.core.arrays import Floats
from ergocert.core.features.automatic import Choices
from ergocert.core.features.feature import Feature, labels_of
from ergocert.core.features.kinds.lags import Lagged
from ergocert.core.features.past import Past
from ergocert.core.tables.time.spoken import Dates

_FEW_LABELS = 2


class Excess(Feature):
    """This feature is how far a column that is known ahead lies above its usual value, which is its `summary`.

    A forecast from the target's past already holds the effect of the usual value, so only the excess is news.
    """

    order = 40
    units = "difference"

    role: str | None = "excess"

    @classmethod
    def chosen(cls, choices: Choices) -> Iterator[Feature]:
        """For an `auto` fit, yield each known-ahead column at lag 0, followed by its excess over each usual value."""
        usual = choices.candidates.usual_values([one.level for one in choices.levels.values()])
        for name in choices.spec.known_ahead if choices.spec.is_automatic else []:
            column = choices.table.columns[name]
            for label in labels_of(column):
                yield Lagged(column=name, lag=0, label=label)
                for summary in usual if len(column.labels) <= _FEW_LABELS else usual[:1]:
                    yield cls(column=name, lag=0, label=label, summary=summary)

    def values(self, past: Past) -> Floats:
        """Give the column's value at each outcome less its usual value, or 0 where it has no past to go on."""
        now, summaries = past.lagged(self.column, 0, self.label), past.summaries(self.column, self.label)
        return np.where(summaries.is_lacking, 0 * now, now - summaries.of(self.summary))

    def words(self, dates: Dates) -> tuple[str, str]:
        """Give its name for a diagram, and a note on which usual value is taken away."""
        return self.name, f"known ahead, less {self.summary.words(dates) if self.summary else ''}"
