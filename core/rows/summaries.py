"""The values of the inputs that summarise a column's past, and what stands in where one has nothing to go on."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from ergocert.core.arrays import Floats
from ergocert.core.rows.calendar import days_since_sunday, is_holiday
from ergocert.core.rows.inputs import Input, as_indicator
from ergocert.core.rows.own_past import History, Summary
from ergocert.core.rows.series import Series
from ergocert.core.tables.table import Table


class Summariser:
    """For one table. It keeps each column's running sums."""

    def __init__(self, table: Table, holidays: Sequence[int] = ()) -> None:
        self.table, self.holidays = table, holidays
        self._histories: dict[tuple[str, str | None], History] = {}

    def history(self, name: str, label: str | None = None) -> History:
        if (name, label) not in self._histories:
            values = as_indicator(self.table.values[name], self.table.columns[name], label)
            self._histories[name, label] = History(self.table, values)
        return self._histories[name, label]

    def _as_sundays(self, history: History, summary: Summary, rows: Series) -> Floats:
        """From the same origin, for the coming Sunday at the same time of day."""
        ahead = -days_since_sunday(rows) % 7 * (summary.period // 7)
        moved = replace(rows, ticks=rows.ticks + ahead, steps=rows.steps + ahead)
        return np.where(is_holiday(rows, self.holidays), history.summarise([summary], moved)[:, 0], np.nan)

    def fill(self, matrix: Floats, rows: Series, inputs: Sequence[Input], least_history: int) -> None:
        """The level stands in for a summary that has no values, and the latest value for the level.

        A row whose series is shorter than `least_history` at its origin lacks them all.
        """
        summaries = {place: item.summary for place, item in enumerate(inputs) if item.summary}
        for name, label in dict.fromkeys((inputs[place].column, inputs[place].label) for place in summaries):
            ours = {at: one for at, one in summaries.items() if (inputs[at].column, inputs[at].label) == (name, label)}
            history, roles = self.history(name, label), {inputs[place].role: place for place in ours}
            longest = max(summary.reach for summary in ours.values())
            spares = [Summary(statistic="latest", count=longest), Summary(statistic="change", count=longest - 1)]
            values = history.summarise([*ours.values(), *spares], rows)
            matrix[:, list(ours)], (spare, change) = values[:, :-2], values[:, -2:].T
            if "holiday" in roles:
                matrix[:, roles["holiday"]] = self._as_sundays(history, ours[roles["holiday"]], rows)
            if "level" in roles:
                spare = np.where(np.isnan(spare + matrix[:, roles["level"]]), spare, matrix[:, roles["level"]])
            if "scale" in roles:
                _fill_in(matrix[:, roles["scale"]], np.nan_to_num(change))
            is_lacking = np.isnan(spare) | (history.length(rows) < least_history * ("excess" not in roles))
            for place in ours:
                _fill_in(matrix[:, place], spare)
                matrix[is_lacking, place] = np.nan
                if inputs[place].role == "excess":
                    now = as_indicator(rows.lagged(self.table, name, 0), self.table.columns[name], label)
                    matrix[:, place] = np.where(np.isnan(spare), 0 * now, now - matrix[:, place])


def _fill_in(values: Floats, spare: Floats) -> None:
    np.copyto(values, spare, where=np.isnan(values))
