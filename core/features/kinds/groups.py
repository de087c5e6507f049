"""Define the feature that reads a static column with many labels, such as a brand or a store."""

from collections.abc import Iterator

import numpy as np

from ergocert.core.arrays import Floats
from ergocert.core.features.automatic import Choices
from ergocert.core.features.feature import Feature
from ergocert.core.features.past import Past
from ergocert.core.tables.time.spoken import Dates
from ergocert.core.wording import counted


class InGroup(Feature):
    """This feature is 1 for a series whose label is among `members`. It is 0 for any other, even an unknown one."""

    order = 45

    role: str | None = "group"
    members: list[str]

    @classmethod
    def chosen(cls, choices: Choices) -> Iterator[Feature]:
        """Yield one for each group of each column whose labels the training rows have grouped."""
        latest = choices.candidates.of_column(is_number=False)[0]
        for name, groups in choices.groups.items():
            yield from (
                cls(column=name, lag=choices.spec.horizon, summary=latest, members=one) for one in groups.members
            )

    def values(self, past: Past) -> Floats:
        """Give 1 at each point whose series' latest label is a member, and else 0."""
        assert self.summary is not None
        is_member = np.isin(past.histories.table.columns[self.column].labels, self.members)
        latest = past.summaries(self.column, None).raw[self.summary]
        return np.isin(latest, np.flatnonzero(is_member)).astype(float)

    def words(self, dates: Dates) -> tuple[str, str]:
        """Give its name for a diagram, and a note on its members."""
        return self.column, f"a group of {counted(len(self.members), 'label')}: {', '.join(self.members[:3])}"
