"""Define the features that summarise a column's own past, such as a rolling mean or the value a season ago."""

from collections.abc import Iterator

import numpy as np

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
                summaries = [one for one in choices.forecasts if one != choices.levels[name].level]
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


class Described(Feature):
    """This feature says what kind of series a target has lately been, such as how seasonal. It has no units."""

    order = 35
    units = "none"

    role: str | None = "trait"

    @classmethod
    def chosen(cls, choices: Choices) -> Iterator[Feature]:
        """For an `auto` fit, yield each trait of each target that has a level."""
        for name in choices.levels if choices.spec.is_automatic else []:
            traits = choices.candidates.traits(choices.outlook.has_drivers)
            yield from (cls(column=name, lag=choices.spec.horizon, summary=one) for one in traits)

    def values(self, past: Past) -> Floats:
        """Work out the trait at each point. It is 0 where there is too little to tell."""
        assert self.summary is not None
        summaries = past.summaries(self.column, None)
        return summaries.completed(np.nan_to_num(summaries.raw[self.summary]))

    def words(self, dates: Dates) -> tuple[str, str]:
        """Give its name for a diagram, and a note that describes the trait."""
        return self.name, self.summary.words(dates) if self.summary else ""
