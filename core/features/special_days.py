"""Work out how a day differs from an ordinary one, as a factor: 0 where a shop is closed, or 1.4 before a holiday.

Each factor is measured on the same series' earlier days of that kind, and is 1 unless they clearly differed.
"""

from typing import NamedTuple

import numpy as np

from ergocert.core.arrays import Flags, Floats, Integers
from ergocert.core.features.calendar import Holidays
from ergocert.core.features.grid import batches, known_mean, ratio
from ergocert.core.features.history import History, Summary
from ergocert.core.origins.points import Points
from ergocert.core.tables.time.instants import SECOND

NO_KIND = -1
_USUAL_WEEKS = 5
_AROUND = 3  # days on either side of a holiday
_DAY_SECONDS = 86_400
_CLOSED_TIMES, _LEAST_CLOSED_TIMES = 12, 3
_BY_CHANCE = 1e-3  # the most chance that a run of zeros may have, to count as closure


class Occasions:
    """This finds the latest rows of a series that were of the same kind as an outcome, such as the same holiday."""

    def __init__(self, rows: Points, kinds: Integers) -> None:
        self._kinds, self._stride = np.unique(kinds[kinds != NO_KIND]), int(rows.ticks.max(initial=0)) + 2
        chosen = np.flatnonzero(kinds != NO_KIND)
        keys = self._starts(rows.series_ids[chosen], kinds[chosen]) + rows.ticks[chosen]
        order = np.argsort(keys)
        self._keys, self._rows = np.append(-1, keys[order]), np.append(-1, chosen[order])

    def _starts(self, series_ids: Integers, kinds: Integers) -> Integers:
        """Give the key of tick 0 for each of these series and kinds."""
        return (series_ids * len(self._kinds) + np.searchsorted(self._kinds, kinds)) * self._stride

    def latest(self, points: Points, kinds: Integers, count: int, within: int) -> Integers:
        """List the latest `count` rows of each point's kind in the `within` steps to its origin, or −1 for none.

        The result is [count, points], and holds places among the rows.
        """
        starts, origins = self._starts(points.series_ids, kinds), points.origins
        ends = starts + np.minimum(origins, self._stride - 1)
        places = np.maximum(np.searchsorted(self._keys, ends, side="right") - 1 - np.arange(count)[:, None], 0)
        is_found = (self._keys[places] >= starts + np.maximum(origins - within + 1, 0)) & np.isin(kinds, self._kinds)
        return np.where(is_found, self._rows[places], -1)


def ordinary_reach(week: int) -> int:
    """Count the steps before a special day from which an ordinary day's value is worked out."""
    return (_USUAL_WEEKS + 1) * week + 1


class _Sort(NamedTuple):
    """This is one way to sort days into kinds, with how much it takes to believe that a kind differs."""

    most: int  # earlier days that are compared
    least: int
    doubt: float  # variances of an estimate, under which its distance from the prior is taken for noise


# From the general to the particular: each one's factor is the prior of the next.
_DATE, _ANY_HOLIDAY, _SAME_HOLIDAY = _Sort(3, 2, 16.0), _Sort(10, 2, 4.0), _Sort(3, 1, 6.0)


def _kinds(points: Points, holidays: Holidays | None, by_date: bool) -> dict[_Sort, Integers]:
    """Give each point's kind of day under each sort, or `NO_KIND`. Each time of day is a kind of its own."""
    days, seconds = np.divmod(points.clock.wall(points.times) // SECOND, _DAY_SECONDS)
    dates = days.astype("datetime64[D]")
    months = dates.astype("datetime64[M]")
    kinds = {_DATE: months.astype(int) % 12 * 31 + (dates - months).astype(int)} if by_date else {}
    if holidays:
        names, offsets = holidays.nearest(days)
        is_near = np.abs(offsets) <= _AROUND
        kinds = {sort: np.where(is_near, NO_KIND, kind) for sort, kind in kinds.items()}
        kinds[_ANY_HOLIDAY] = np.where(np.abs(offsets) <= 1, offsets + 1, NO_KIND)
        kinds[_SAME_HOLIDAY] = np.where(is_near, names * (2 * _AROUND + 1) + offsets + _AROUND, NO_KIND)
    return {sort: np.where(kind == NO_KIND, NO_KIND, kind * _DAY_SECONDS + seconds) for sort, kind in kinds.items()}


class SpecialDays:
    """This measures holidays, the days around them and fixed dates, against the ordinary weeks before each."""

    def __init__(
        self, history: History, rows: Points, values: Floats, week: int, holidays: Holidays | None, by_date: bool
    ) -> None:
        self._holidays, self._by_date = holidays, by_date
        kinds = _kinds(rows, holidays, by_date)
        self._occasions = {sort: Occasions(rows, kind) for sort, kind in kinds.items()}
        usual = Summary(statistic="median", period=week, count=_USUAL_WEEKS)
        error = Summary(statistic="change", period=week, count=_USUAL_WEEKS * week)
        mean = Summary(statistic="mean", count=_USUAL_WEEKS * week)
        is_special = np.any([kind != NO_KIND for kind in kinds.values()], axis=0)
        # The last column answers for a place of −1.
        self._measures = np.full((3, len(rows) + 1), np.nan)
        self._measures[0, :-1] = values
        usuals, errors, means = history.summarise([usual, error, mean], rows.take(is_special)).T
        # A busy hour errs by more than the mean of all hours.
        self._measures[1:, np.flatnonzero(is_special)] = usuals, errors * np.maximum(1, ratio(usuals, means))

    def factors(self, points: Points, within: int) -> Floats:
        """Give each point's factor, from the days of its kind in the `within` steps up to its origin."""
        factors = np.ones(len(points))
        for sort, kinds in _kinds(points, self._holidays, self._by_date).items():
            chosen = np.flatnonzero(kinds != NO_KIND)
            for part in (chosen[part] for part in batches(len(chosen), sort.most)):
                earlier = self._occasions[sort].latest(points.take(part), kinds[part], sort.most, within)
                outcomes, usual, errors = self._measures[:, earlier]
                factors[part] = _measured_factor(outcomes, usual, errors, factors[part], sort)
        return factors


def _measured_factor(outcomes: Floats, usual: Floats, errors: Floats, prior: Floats, sort: _Sort) -> Floats:
    """Compare earlier outcomes [occasions, points] with what was usual then, and shrink that ratio towards `prior`.

    With too few occasions, or ones that disagree, the result is the prior.
    """
    is_known = ~np.isnan(outcomes + usual + errors) & (usual > 0) & (outcomes >= 0)
    outcomes, usual, errors = (np.where(is_known, one, np.nan) for one in (outcomes, usual, errors))
    count, size = is_known.sum(axis=0), known_mean(usual)
    factor = ratio(known_mean(outcomes), size)
    disagreement = ratio(known_mean((outcomes - factor * usual) ** 2), count - 1.0)
    # The errors of a day shrink with the day itself.
    noise = ratio(known_mean(errors**2), count + 0.0) * np.clip((factor + prior) / 2, 0.25, 1)
    variance = ratio(np.maximum(disagreement, noise), size**2)
    kept = np.clip(1 - ratio(sort.doubt * variance, (factor - prior) ** 2, 1.0), 0, 1) * (count >= sort.least)
    return np.where((factor == 0) & (kept > 0.5), 0, prior + kept * (factor - prior))


def are_closed(
    occasions: Occasions, values: Floats, points: Points, kinds: Integers, zero_shares: Floats, within: int
) -> Flags:
    """Flag the points whose latest rows of the same kind were all 0, which chance could hardly explain.

    `values` are those of the occasions' rows, and `zero_shares` is how often each point's series has lately been 0.
    """
    flags = (zero_shares > 0) & (zero_shares**_CLOSED_TIMES < _BY_CHANCE)
    chosen = np.flatnonzero(flags)
    for part in (chosen[part] for part in batches(len(chosen), _CLOSED_TIMES)):
        earlier = occasions.latest(points.take(part), kinds[part], _CLOSED_TIMES, within)
        count, is_all_zero = (earlier >= 0).sum(axis=0), ((values[earlier] == 0) | (earlier < 0)).all(axis=0)
        flags[part] = is_all_zero & (count >= _LEAST_CLOSED_TIMES) & (zero_shares[part] ** count < _BY_CHANCE)
    return flags
