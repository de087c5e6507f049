"""Define the features that summarise a column's own past, such as a rolling mean or the value a season ago."""

from collections.abc import Iterator

from ergocert.core.arrays import Floats
from ergocert.core.features.automatic import Choices
from ergocert.core.features.feature import Feature, labels_of
from ergocert.core.features.past import Past
from ergocert.core.tables.time.spoken import Dates


class Summarised(Feature):
    """This feature is a summary of a column up to the origin."""

    order = 30

    @classmethod
    def chosen(cls, choices: Choices) -> Iterator[Feature]:
        """For an `auto` fit, yield many summaries of each target, and a few of each other column that it reads."""
        spec, candidates = choices.spec, choices.candidates
        for name in [*spec.targets, *choices.other_columns] if spec.is_automatic else []:
            column = choices.table.columns[name]
            if name in choices.levels:
                summaries = [one for one in candidates.forecasts() if one != choices.levels[name].level]
            else:
                summaries = (
                    candidates.shares() if name in spec.targets else candidates.of_column(column.type == "number")
                )
            for label in labels_of(column):
                yield from (cls(column=name, lag=spec.horizon, label=label, summary=one) for one in summaries)

    def values(self, past: Past) -> Floats:
        """Work out the summary at each point, in the column's units."""
        return past.summaries(self.column, self.label).of(self.summary)

    def words(self, dates: Dates) -> tuple[str, str]:
        """Give its name for a diagram, and a note that describes the summary."""
        return self.name, self.summary.words(dates) if self.summary else ""
