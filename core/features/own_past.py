"""Clean a target's past, and work out every summary of it. All of this is part of the row, and costs a bound nothing.

The past is first divided by the factors of its special days, and then screened for spikes and shifts. The summaries
are made from what is left, and are multiplied by the factor of the day that they forecast.
"""

from collections.abc import Sequence
from functools import cached_property
from typing import get_args

import numpy as np

from ergocert.core.arrays import Flags, Floats, Integers
from ergocert.core.features.analogues import alike, same_shape
from ergocert.core.features.calendar import Holidays
from ergocert.core.features.grid import Anchors, Grid, batches, known_mean
from ergocert.core.features.history import Histories, History, Summary
from ergocert.core.features.outlook import Outlook
from ergocert.core.features.shocks import screen
from ergocert.core.features.smoothing import SMOOTHING_WORDS, Trait, smooth
from ergocert.core.features.special_days import NO_KIND, Occasions, SpecialDays, are_closed
from ergocert.core.origins.points import Points

_LEAST_FACTOR = 0.2  # a day that is quieter than this says nothing about ordinary ones
_MOST_CLOSED_SEASON = 200  # steps
_FLAT_SHARE = 0.3  # of the scale, which does not follow the season
_FEW = 4  # values, with fewer of which a series' changes say little about its scale
_NEW_SPREAD = 0.4  # of its size: the scale of a series with one value
_TRAITS = get_args(Trait)


class OwnPast:
    """This holds one target's cleaned past, in every series of a table."""

    def __init__(self, histories: Histories, column: str, outlook: Outlook, holidays: Holidays) -> None:
        table, self.history = histories.table, histories.of(column)
        self.outlook, self._table, self._holidays, self._raw = outlook, table, holidays, table.values[column]
        is_known, everything = ~np.isnan(self._raw), Points.of(table, {})
        self._rows, self._values = everything.take(is_known), self._raw[is_known]
        drivers = outlook.driver_values(table, everything, holidays.dates)
        self._row_drivers, self._special = drivers[:, is_known], None
        if outlook.week:
            named = holidays if holidays.dates else None
            self._special = SpecialDays(self.history, self._rows, self._values, outlook.week, named, outlook.by_date)
        factors, ordinary = self._factors(self._rows, self._row_drivers, []), np.full(len(table), np.nan)
        ordinary[is_known] = self._values / np.where(factors > _LEAST_FACTOR, factors, np.nan)
        grid = self._grid = Grid(table, is_known, outlook.reach)
        self._drivers = [grid.line(one) for one in drivers]
        self._line, self._restarts = screen(
            grid.line(ordinary), grid.anchors, outlook.seasons, self._drivers, outlook.memory
        )
        ordinary[grid.rows] = self._line[grid.anchors.places]
        self._cleaned = History(table, ordinary)

    @cached_property
    def _zeros(self) -> History:
        """Give the history of whether the target was 0."""
        return History(self._table, np.where(np.isnan(self._raw), np.nan, self._raw == 0))

    def _closures(self, points: Points, drivers: Floats, seasons: Sequence[int]) -> Flags:
        """Flag the points at which a series is closed: at a phase of a season, or at one value of a 0/1 driver."""
        flags, memory = np.zeros(len(points), bool), self.outlook.memory
        pairs = [(self._rows.ticks % season, points.ticks % season, min(12 * season, memory)) for season in seasons]
        for place in range(len(self.outlook.drivers)):
            theirs, ours = (
                np.where((one == 0) | (one == 1), one, NO_KIND).astype(np.int64)
                for one in (self._row_drivers[place], drivers[place])
            )
            pairs.append((theirs, ours, memory))
        for theirs, ours, within in pairs if (self._values == 0).any() else []:
            shares = self._zeros.summarise([Summary(statistic="mean", count=within)], points)[:, 0]
            flags |= are_closed(Occasions(self._rows, theirs), self._values, points, ours, shares, within)
        return flags

    def drivers_at(self, points: Points) -> Floats:
        """Give each driver's value at each point's outcome, as [drivers, points]."""
        return self.outlook.driver_values(self._table, points, self._holidays.dates)

    def day_factors(self, points: Points) -> Floats:
        """Give the factor of each point's holiday or date, which is 1 on an ordinary day."""
        if self._special is None:
            return np.ones(len(points))
        factors = self._special.factors(points, self.outlook.special_days or 0)
        return np.sign(factors) if self.outlook.only_closures else factors

    def _factors(self, points: Points, drivers: Floats, seasons: Sequence[int]) -> Floats:
        """Give what each point is expected to be, beside an ordinary one. It is 0 where the series is closed."""
        return np.asarray(self.day_factors(points) * ~self._closures(points, drivers, seasons))

    def _fitted(
        self, wanted: Sequence[Summary], origins: Anchors, which: Integers, distances: Integers, ahead: Floats
    ) -> dict[str, Floats]:
        """Work out the fitted summaries by statistic, and the smoothers' "factor". `which` is each point's origin."""
        by_name, seasons = {one.statistic: one for one in wanted if not one.is_plain}, self.outlook.seasons
        window = next((one for name, one in by_name.items() if name in SMOOTHING_WORDS), None)
        found = {name: np.ones(len(which)) for name in (*by_name, "factor")}
        order = np.argsort(which, kind="stable")
        starts = np.searchsorted(which[order], np.arange(len(origins.places) + 1))

        def cycles(one: Summary) -> tuple[int, int, int]:
            """Give an analogue's period and count, and the next season that is a multiple of its period."""
            longer = (season for season in seasons if season > one.period and season % one.period == 0)
            return one.period, one.count, next(longer, one.period)

        for part in batches(len(origins.places), window.reach if window else 1) if by_name else []:
            some, points = origins.take(part), order[starts[part.start] : starts[min(part.stop, len(starts) - 1)]]
            theirs, far, values = which[points] - part.start, distances[points], dict[str, Floats]()
            if window:
                past, *drivers = (some.window(line, window.reach) for line in (self._line, *self._drivers))
                values |= smooth(past, window.period, theirs, far, np.array(drivers), ahead[:, points])
            if one := by_name.get("alike_mean") or by_name.get("alike_median"):
                values |= alike(self._line, some.take(theirs), far, cycles(one), self._drivers, ahead[:, points])
            if one := by_name.get("same_shape"):
                values["same_shape"] = same_shape(self._line, some, theirs, far, cycles(one))
            for name in found.keys() & values.keys():
                found[name][points] = values[name]
        return found

    def _scale(self, summary: Summary, points: Points, ages: Integers, latest: Floats) -> Floats:
        """Work out the mean absolute change since any shift, over the summary's period or else over single steps.

        `ages` counts the steps since a shift, and `latest` is [`_FEW`, points], with the latest values.
        """
        scale = np.full(len(points), np.nan)
        for period in dict.fromkeys((summary.period, 1)):
            widths = np.clip(ages - period, 0, summary.count)
            change = self._cleaned.mean_change(points, period, widths) * np.sqrt(-(-points.distances // period))
            scale = np.where(np.isnan(scale), change, scale)
        counts = np.maximum((~np.isnan(latest)).sum(axis=0), 1)
        guess = _NEW_SPREAD * known_mean(np.abs(latest)) / counts
        is_new = self._cleaned.count(points, summary.count) < _FEW
        return np.where(is_new | np.isnan(scale), np.fmax(scale, guess), scale)

    def read(self, wanted: Sequence[Summary], points: Points) -> tuple[dict[Summary, Floats], Floats]:
        """Work out each summary at each point, with NaN where it has nothing to go on. Also give what may fill those.

        The summary `change` stands for the target's scale. It has no gaps, and follows the season as the errors do.
        """
        memory, (origins, which) = self.outlook.memory, self._grid.origins(points)
        restarts = self._restarts[origins.lasts]
        ages = np.where(restarts > 0, origins.places - restarts + 1, memory)[which]
        origins = origins._replace(firsts=np.maximum(origins.firsts, restarts))
        ahead = self.drivers_at(points)
        fitted = self._fitted(wanted, origins, which, points.distances, ahead)
        factors = self._factors(points, ahead, [one for one in self.outlook.seasons if one <= _MOST_CLOSED_SEASON])
        plain = [one for one in wanted if one.is_plain and one.statistic != "change"]
        latest, *values = self._cleaned.summarise([Summary(statistic="latest", count=memory), *plain], points).T
        found = dict(zip(plain, values, strict=True))
        for one in plain if restarts.any() else []:
            found[one][(ages < one.reach) & (one.statistic not in ("latest", "zero"))] = np.nan
        for one in wanted:
            if one.statistic == "change":
                scale = self._scale(one, points, ages, origins.window(self._line, _FEW)[:, which])
                found[one] = scale * (_FLAT_SHARE + (1 - _FLAT_SHARE) * fitted["factor"])
            elif not one.is_plain:
                found[one] = fitted[one.statistic]
        stand_in = np.where(np.isnan(fitted.get("blend", latest)), latest, fitted.get("blend", latest)) * factors
        for one in (one for one in found if one.statistic not in _TRAITS):
            found[one] *= factors
        return found, stand_in


def own_past(histories: Histories, column: str, outlook: Outlook, holidays: Holidays) -> OwnPast:
    """Give a target's cleaned past, which is made once for each table and outlook."""
    kept: OwnPast | None = histories.cleaned.get(column)
    if kept is None or kept.outlook != outlook:
        kept = histories.cleaned[column] = OwnPast(histories, column, outlook, holidays)
    return kept
