"""List the inputs that `auto` offers the sparse prior, from the clock, the spec and the series' length alone."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple, get_args

from ergocert.core.features.history import Summary
from ergocert.core.features.smoothing import Smoother, Trait
from ergocert.core.spec import CalendarUnit
from ergocert.core.tables.time.clock import Clock

_MOST_YEAR = 400  # steps. A longer year is left to the calendar, since all that an input reads must be kept
_MOST_REACH = 4000
_LEAST_CYCLES = 2
_PLAIN_WINDOWS = (4, 12, 48)
_SMOOTHED_STEPS, _MOST_SMOOTHED_SEASON = 340, 168
_ALIKE_CYCLES, _SHAPE_CYCLES, _LEAST_ALIKE = 56, 28, 12
_LEAST_SHAPED = 20  # steps in a cycle


class Candidates(NamedTuple):
    """This lists the summaries and calendar units that suit series of some seasons and length."""

    seasons: list[int]  # rising
    length: int  # of a series' training rows, in steps
    furthest: int  # the steps from an origin to its path's end

    @classmethod
    def of(cls, clock: Clock, named: Sequence[float], length: int, furthest: int) -> "Candidates":
        """Take the clock's cycles and the `named` seasons, keeping those that fit twice into the training rows."""
        cycles = clock.named_cycles()
        year = cycles.pop("year", None)
        seasons = {round(season) for season in (*cycles.values(), *named) if season != year}
        if year and year <= _MOST_YEAR:
            seasons.add(52 * round(cycles["week"]) if "week" in cycles else round(year))
        kept = sorted(season for season in seasons if _LEAST_CYCLES * season <= min(length, _MOST_REACH))
        return cls(kept, length, furthest)

    def _cycles(self, period: int, most: int) -> int:
        """Count the cycles of this period that a summary may look back over: at least 1, and at most `most`."""
        return max(1, min(most, self.length // period - 1, _MOST_REACH // period))

    @property
    def _main(self) -> int:
        """Give the longest season that has four cycles to average, or else the shortest season."""
        return max((season for season in self.seasons if self._cycles(season, 4) == 4), default=min(self.seasons))

    @property
    def _windows(self) -> list[int]:
        """List the widths of the rolling windows, in steps and in rising order."""
        wanted = {*self.seasons, 4 * self._main, 4} if self.seasons else set(_PLAIN_WINDOWS)
        wanted.add(max(*wanted, _MOST_YEAR))
        return sorted({max(2, min(window, self.length, _MOST_REACH)) for window in wanted})

    @property
    def least_history(self) -> int:
        """Count the steps of history that a series needs at an origin before its summaries are used."""
        return max(2, min(min(self.seasons, default=2) + 1, self.length // 4))

    def scale(self, level: Summary) -> Summary:
        """Give the summary that serves as the scale of this level.

        It is the mean absolute change over the level's own period, which is about as large as the level's errors.
        """
        count = max(4 * self._main if self.seasons else 0, 100)
        return Summary(statistic="change", period=level.period, count=min(count, _MOST_REACH))

    def _seasonal(self, season: int) -> Iterator[Summary]:
        """Yield the simple forecasts that look back by whole cycles of this season. Some may come twice."""
        shortest, is_main = self.seasons[0], season == self._main
        # A day's mean is over a whole week.
        count = next((longer // season for longer in self.seasons if season < longer <= 7 * season), 4)
        latest, mean = (Summary(statistic="mean", period=season, count=self._cycles(season, n)) for n in (1, count))
        median = Summary(statistic="median", period=season, count=self._cycles(season, 8))
        yield from (latest, mean, median)
        if self._cycles(season, 2) == 2:
            yield latest.model_copy(update={"skip": 1})
        for recent in (1, shortest):
            yield latest.model_copy(update={"recent": recent})
        for recent in (1, 3, shortest, season) if is_main else (1, shortest):
            yield mean.model_copy(update={"recent": recent})
        if is_main:
            yield Summary(statistic="drift", period=season, count=4 * season)
            for recent in (1, 3, shortest, season):
                yield median.model_copy(update={"recent": recent, "by_ratio": True})
            for half_life in (half_life for half_life in (2, 8) if half_life < self.furthest):
                yield mean.model_copy(update={"recent": 1, "half_life": half_life})
                yield median.model_copy(update={"recent": 2, "half_life": half_life, "by_ratio": True})

    def forecasts(self) -> list[Summary]:
        """List simple forecasts of a number, the naive one first. One becomes the level, and the rest are inputs."""
        windows = self._windows
        found = [Summary(statistic="latest", count=windows[-1])]
        found += [Summary(statistic="mean", skip=skip) for skip in range(1, 3 if self.seasons else 8)]
        found += [Summary(statistic="mean", count=window) for window in windows]
        found += [Summary(statistic="median", count=min(windows[1 % len(windows)], 25)), Summary(statistic="zero")]
        found += [Summary(statistic="drift", count=window) for window in (windows[len(windows) // 2], windows[-1])]
        if self.furthest > 2:
            found += [
                Summary(statistic="mean", count=windows[-1], recent=1, half_life=half_life) for half_life in (2, 8)
            ]
        return _distinct([*found, *(one for season in self.seasons for one in self._seasonal(season))])

    def _smoothed(self, has_drivers: bool) -> Summary:
        """Give the blend of the smoothers. They all share its window, of whole cycles of the shortest season."""
        period = next((season for season in self.seasons[:1] if season <= _MOST_SMOOTHED_SEASON), 1)
        wanted = _SMOOTHED_STEPS if has_drivers else min(_SMOOTHED_STEPS, max(_PLAIN_WINDOWS[-1], 14 * period))
        return Summary(statistic="blend", period=period, count=max(4, min(wanted, 2 * self.length) // period))

    def fitted(self, has_drivers: bool) -> list[Summary]:
        """List the forecasts that are fitted afresh at each origin, the blend of the smoothers first."""
        blend = self._smoothed(has_drivers)
        found = [blend.model_copy(update={"statistic": name}) for name in get_args(Smoother)]
        period = self.seasons[0] if self.seasons and self.seasons[0] * _LEAST_ALIKE <= _MOST_REACH else 1
        if has_drivers:
            # A cycle that is as long as a year comes too seldom to find like ones among.
            apart = period if self._cycles(period, _LEAST_ALIKE) == _LEAST_ALIKE else 1
            count = self._cycles(apart, _ALIKE_CYCLES)
            found += [Summary(statistic=name, period=apart, count=count) for name in ("alike_mean", "alike_median")]
        if period >= _LEAST_SHAPED and self._cycles(period, _LEAST_ALIKE) == _LEAST_ALIKE:
            found += [Summary(statistic="same_shape", period=period, count=self._cycles(period, _SHAPE_CYCLES))]
        return found

    def traits(self, has_drivers: bool) -> list[Summary]:
        """List the summaries that say what kind of series this is, so that the network can tell which to follow."""
        names = [name for name in get_args(Trait) if has_drivers or name != "effect"]
        return [self._smoothed(has_drivers).model_copy(update={"statistic": name}) for name in names]

    def shares(self) -> list[Summary]:
        """List the summaries for a target of classes, each of which says how often a class has lately come."""
        found = [Summary(statistic="latest", count=self._windows[-1]), Summary(statistic="mean", skip=1)]
        found += [Summary(statistic="mean", count=window) for window in self._windows]
        for season in self.seasons:
            found += [Summary(statistic="mean", period=season, count=self._cycles(season, n)) for n in (1, 8)]
        return _distinct(found)

    def of_column(self, is_number: bool) -> list[Summary]:
        """List the summaries for a column that is no target: its latest value, and for numbers a recent mean."""
        window = self.seasons[0] if self.seasons else _PLAIN_WINDOWS[0]
        latest = Summary(statistic="latest", count=4 * window)
        return [latest, Summary(statistic="mean", count=window)] if is_number else [latest]

    def usual_values(self, levels: Sequence[Summary]) -> list[Summary]:
        """List the summaries that stand for the usual value of a column that is known ahead.

        They mirror the targets' `levels`, since a forecast from the past already holds the effect of its past values.
        """
        period = self._main if self.seasons else 1
        found = [
            one.model_copy(update={"by_ratio": None}) for one in levels if one.is_plain and one.statistic != "zero"
        ]
        found += [Summary(statistic="latest", count=self._windows[-1])]
        found += [Summary(statistic="mean", period=period, count=self._cycles(period, count)) for count in (1, 4)]
        return _distinct(found)

    def calendar(self, clock: Clock) -> list[CalendarUnit]:
        """List the calendar units whose cycle fits at least twice into the training rows."""
        cycles = clock.named_cycles()
        units: dict[str, CalendarUnit] = {"day": "hour", "week": "weekday", "year": "day_of_year"}
        return [units[name] for name, steps in cycles.items() if _LEAST_CYCLES * steps <= self.length]


def _distinct(summaries: Sequence[Summary]) -> list[Summary]:
    """Drop repeated summaries, keeping the order in which they first come."""
    return list({one.model_dump_json(): one for one in summaries}.values())
