"""Give what is known at the origins of some forecast points. Every feature is worked out from this alone."""

from collections.abc import Sequence
from typing import NamedTuple, Protocol

import numpy as np

from ergocert.core.arrays import Flags, Floats
from ergocert.core.features.calendar import NO_HOLIDAYS, Holidays
from ergocert.core.features.history import Histories, Summary, as_indicator
from ergocert.core.features.outlook import Outlook
from ergocert.core.features.own_past import own_past
from ergocert.core.origins.points import Points


class Request(Protocol):
    """A request is what `Past` must know of a feature beforehand, to work out a column's summaries together."""

    @property
    def column(self) -> str: ...

    @property
    def label(self) -> str | None: ...

    @property
    def summary(self) -> Summary | None: ...

    @property
    def role(self) -> str | None: ...


class ColumnSummaries(NamedTuple):
    """These are the summaries of one column's past that a model reads. Each array has a value for every point."""

    raw: dict[Summary, Floats]  # NaN where a summary has nothing to go on
    stand_in: Floats  # fills those gaps: the target's level, or else the column's latest value
    usual_change: Floats
    is_lacking: Flags  # the series is too short at the origin, or has no recent value

    def completed(self, values: Floats) -> Floats:
        """Fill the gaps in a summary with the stand-in, and blank the points whose history is too short."""
        return np.where(self.is_lacking, np.nan, np.where(np.isnan(values), self.stand_in, values))

    def of(self, summary: Summary | None) -> Floats:
        """Give one summary's value at each point, with its gaps filled as `completed` does."""
        assert summary is not None
        return self.completed(self.raw[summary])


class Past:
    """This shows a table as it is known at the origins of some points. `features` are all that will be asked of it."""

    def __init__(
        self,
        histories: Histories,
        points: Points,
        features: Sequence[Request],
        holidays: Holidays = NO_HOLIDAYS,
        least_history: int = 0,
        outlook: Outlook | None = None,
    ) -> None:
        self.histories, self.points, self.holidays = histories, points, holidays
        self._features, self._least_history, self._outlook = features, least_history, outlook
        self._summaries: dict[tuple[str, str | None], ColumnSummaries] = {}

    def lagged(self, column: str, lag: int, label: str | None = None) -> Floats:
        """Read a column so many steps before each outcome. With a label, give 1 where the column has it."""
        table = self.histories.table
        return as_indicator(self.points.lagged(table, column, lag), table.columns[column], label)

    def summaries(self, column: str, label: str | None) -> ColumnSummaries:
        """Work out all the summaries of one column together, since they share their look-ups."""
        if (column, label) not in self._summaries:
            self._summaries[column, label] = self._summarise(column, label)
        return self._summaries[column, label]

    def _summarise(self, column: str, label: str | None) -> ColumnSummaries:
        """Work out the summaries that the features ask of one column, and what stands in for their gaps."""
        ours = [one for one in self._features if one.summary and (one.column, one.label) == (column, label)]
        wanted = list(dict.fromkeys(one.summary for one in ours if one.summary))
        history, longest = self.histories.of(column, label), max(summary.reach for summary in wanted)
        if self._outlook and any(one.role == "level" for one in ours):
            chosen = next(one.summary for one in ours if one.role == "level" and one.summary)
            raw, stand_in = own_past(self.histories, column, self._outlook, self.holidays).read(wanted, self.points)
            stand_in = np.where(np.isnan(stand_in + raw[chosen]), stand_in, raw[chosen])
            is_lacking = np.isnan(stand_in) | (history.length(self.points) < self._least_history)
            return ColumnSummaries(raw, stand_in, np.zeros(len(stand_in)), is_lacking)
        spares = [Summary(statistic="latest", count=longest), Summary(statistic="change", count=longest - 1)]
        *values, stand_in, change = history.summarise([*wanted, *spares], self.points).T
        raw = dict(zip(wanted, values, strict=True))
        for level in (raw[one.summary] for one in ours if one.role == "level" and one.summary):
            stand_in = np.where(np.isnan(stand_in + level), stand_in, level)
        # A column that is known ahead is of use however short its past is.
        least = 0 if any(one.role == "excess" for one in ours) else self._least_history
        is_lacking = np.isnan(stand_in) | (history.length(self.points) < least)
        return ColumnSummaries(raw, stand_in, np.nan_to_num(change), is_lacking)
