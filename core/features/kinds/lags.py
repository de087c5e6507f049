"""Define the feature that reads a column as it stood some steps before the outcome."""

from collections.abc import Iterator

from ergocert.core.arrays import Floats
from ergocert.core.features.automatic import Choices
from ergocert.core.features.feature import Feature, labels_of
from ergocert.core.features.past import Past
from ergocert.core.tables.time.spoken import Dates


class Lagged(Feature):
    """This feature is a column's value `lag` steps before the outcome."""

    order = 10

    @classmethod
    def chosen(cls, choices: Choices) -> Iterator[Feature]:
        """Yield one for each column and lag that the spec names in `inputs`, and for each label of a category."""
        for name, lags in choices.spec.lags.items():
            labels = labels_of(choices.table.columns[name])
            yield from (cls(column=name, lag=lag, label=label) for lag in lags for label in labels)

    def values(self, past: Past) -> Floats:
        """Read the column at this lag for each point. With a label, give 1 where the column has it, and else 0."""
        return past.lagged(self.column, self.lag, self.label)

    def words(self, dates: Dates) -> tuple[str, str]:
        """Give its name for a diagram, and a note on how much earlier it is read."""
        return self.name, f"{dates.span(self.lag)} earlier" if self.lag else "known ahead"
