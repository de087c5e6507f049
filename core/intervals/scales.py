"""Predict how large an error to expect: the scale s of intervals and quantiles, from what is known at the origin.

log s is linear in the logs of a few sizes: the series' own recent changes and errors, those at this hour, and how far
the prediction strays from the past. So s follows each series' own size, and is 0 for one that has only ever been 0.
"""

from typing import NamedTuple, Self

import numpy as np

from ergocert.core.arrays import Flags, Floats, Integers
from ergocert.core.documents import Document
from ergocert.core.intervals.windows import Windows
from ergocert.core.origins.points import Points
from ergocert.core.tables.table import Table

OUTCOME, ERROR = "outcome", "error"
CYCLES = 14
LEAST_HISTORY = 4
_MOST_SEASON = 400
_STRIDE = 2**36  # between two series' keys
_SPIKE, _SPIKE_WINDOW = 20.0, 64  # a change counts for at most so many times the typical one of so many steps
_STILL = 1e-9  # of a series' size: a smaller change is rounding
_USUAL_SHARE = 0.1  # of a series' size, where no series has ever changed
_BY_CHANCE = 1e-4
_STEADYING = 0.1
_PRIOR_ROWS = 40.0  # what the coefficients below count for
# For each feature of `sizes_of`, a coefficient that suits most series.
_PRIOR = np.array([0.0, 0.4, 0.1, 0.1, 0.1, 0.1, 0.1, 0.15, 0.2, 0.05, 0.05, 0.0, 0.0, 0.0, 0.2, 0.0])
_STEPS = 40
_ENOUGH_OUTCOMES = 40
_MOST_LOG = 5.0


class Sizes(NamedTuple):
    """These are the features from which the size of each point's error is predicted."""

    base: Floats  # the series' own mean change and error. NaN where it has none
    stand_in: Floats  # the base is then taken to be in proportion to this
    logs: Floats  # [points, features], NaN where there is nothing to go on
    sparse: Floats  # [points, 3]: how intermittent the series is, from 0 to 1; its share of nonzeros; its recent mean

    @property
    def is_moving(self) -> Flags:
        """Flag the points whose series has a change or an error of its own to go by."""
        return ~np.isnan(self.base)

    def take(self, points: Flags | Integers) -> "Sizes":
        """Keep only these points."""
        return Sizes(*(part[points] for part in self))


def season_of(record: Table) -> int:
    """Give the length of the clock's season in steps, or 1 if it is too long for a scale to use."""
    return season if (season := record.clock.season()) <= _MOST_SEASON else 1


def window_of(record: Table) -> int:
    """Count the steps that a scale averages over."""
    return CYCLES * max(season_of(record), CYCLES)


def reach_of(record: Table) -> int:
    """Count the steps before an origin that a scale reads."""
    return window_of(record) + 5 * max(record.clock.season(), 16)


def log_ratio(values: Floats, typical: Floats) -> Floats:
    """Give log(|values|/typical), steadied near 0 and clipped, or NaN where `typical` is not above 0."""
    ratios = np.divide(np.abs(values), typical, out=np.full(len(values), np.nan), where=typical > 0)
    return np.asarray(np.clip(np.log(ratios + _STEADYING), -_MOST_LOG, _MOST_LOG))


def _at(keys: Integers, values: Floats, wanted: Integers) -> Floats:
    """Look up the value at each wanted key, or NaN where there is none."""
    places = np.searchsorted(keys, wanted, side="right") - 1
    return np.where(keys[places] == wanted, values[places], np.nan)


def _without_spikes(keys: Integers, sizes: Floats) -> Floats:
    """Cap each of `sizes` [columns, rows] that is far above the typical nonzero one, unless the last two were too."""
    roots = np.sqrt(np.sqrt(np.where(sizes > 0, sizes, np.nan)))
    caps = _SPIKE * np.square(np.square(Windows(keys, roots, _STRIDE).means(keys, _SPIKE_WINDOW)[0]))
    lasting = np.minimum(sizes[:, :-2], sizes[:, 1:-1]) * (keys[2:] - keys[:-2] < _SPIKE_WINDOW)
    caps[:, 2:] = np.fmax(caps[:, 2:], 2 * lasting)
    return np.where(sizes > caps, caps, sizes)


def _history(record: Table, keys: Integers, places: Integers) -> Floats:
    """Give six columns for the record's rows at `places`, whose rising keys are `keys`.

    They are the size of the change over one step, that over a season, the error, the outcome's size, whether it is not
    0, and whether it has switched between 0 and not 0.
    """
    outcomes, season = record.values[OUTCOME][places], season_of(record)
    before, season_before = (_at(keys, outcomes, keys - back) for back in (1, season))
    moves = np.abs([outcomes - before, outcomes - season_before, record.values[ERROR][places]])
    is_active, blank = np.nan_to_num(outcomes) != 0, 0 * outcomes
    switches = (is_active != (before != 0)) + blank + 0 * before
    return np.vstack([_without_spikes(keys, moves), np.abs(outcomes), is_active + blank, switches])


def _by_phase(keys: Integers, season: int) -> Integers:
    """Renumber keys so that each phase of a series' season is a group, whose steps are whole seasons."""
    series_ids, ticks = np.divmod(keys, _STRIDE)
    return np.asarray((series_ids * season + ticks % season) * _STRIDE + ticks // season)


def _rows_read(record: Table, rows: Points) -> tuple[Integers, Integers]:
    """Find the record's rows that these points' scales read. Give their keys, in rising order, and their places."""
    first, last = np.full(record.series_count, _STRIDE), np.full(record.series_count, -_STRIDE)
    np.minimum.at(first, rows.series_ids, rows.origins - reach_of(record))
    np.maximum.at(last, rows.series_ids, rows.origins)
    places = np.flatnonzero((record.ticks >= first[record.series_ids]) & (record.ticks <= last[record.series_ids]))
    # One row that no point reads keeps the arrays from being empty.
    places = places[np.argsort(record.series_ids[places], kind="stable")] if len(places) else np.array([-1])
    return record.series_ids[places] * _STRIDE + _STRIDE // 2 + record.ticks[places], places


def sizes_of(record: Table, rows: Points, predictions: Floats) -> Sizes:
    """Work out the features that predict the size of each point's error, from what is known at its origin.

    `record` has each time's outcome, and the mean absolute error of the forecasts of it.
    """
    season, (keys, places) = season_of(record), _rows_read(record, rows)
    history, outcomes = _history(record, keys, places), record.values[OUTCOME][places]
    at_origin = rows.series_ids * _STRIDE + _STRIDE // 2 + rows.origins
    nearest = at_origin + rows.distances - -(-rows.distances // season) * season

    # What depends on the origin alone is worked out once for all its steps.
    origins, spread = np.unique(at_origin, return_inverse=True)
    windows, short = Windows(keys, history, _STRIDE), max(season, 8)
    (step, cycle, error, size, active, switches), counts = windows.means(origins, window_of(record))
    latest, few, recent, lately = (windows.means(origins, width)[0] for width in (1, 4, short, 3 * short))
    # Zeros that come and go at random switch this often. One long run of them, after a closure, hardly does.
    chance = np.maximum(2 * active * (1 - active), _STILL)
    intermittence = np.nan_to_num(np.minimum(switches / chance, 1) * np.minimum(4 * (1 - active), 1))
    # The zeros before a launch say nothing of the errors that follow it.
    dilution = np.where(recent[4] == 1, active ** (1 - intermittence), 1.0)
    step, cycle, error, size = (means / dilution for means in (step, cycle, error, size))
    base = np.nansum([step, cycle, error], axis=0) / np.maximum((counts[:3] > 0).sum(axis=0), 1)
    base = np.where((base > _STILL * size) & (counts[3] >= LEAST_HISTORY), base, np.nan)

    phases, by_phase = np.unique(_by_phase(nearest, season), return_inverse=True)
    order = np.argsort(regrouped := _by_phase(keys, season), kind="stable")
    usual, cycles = Windows(regrouped[order], history[[1, 2, 4]][:, order], _STRIDE).means(phases, CYCLES)
    (usual_cycle, usual_error, usual_active), cycles = usual[:, by_phase], cycles[2, by_phase]
    # A shop that is shut on Sundays has zeros, but none by chance.
    is_shut = (predictions == 0) & (usual_active == 0) & ((1 - active[spread]) ** cycles < _BY_CHANCE)
    is_sure = is_shut | ((usual_active == 1) & (cycles >= CYCLES // 2))

    ratios = [(cycle, base), (error, base), (recent[0], step), (lately[0], step), (recent[1], cycle)]
    ratios += [(lately[1], cycle), (lately[2], error)]
    closeness, logs = rows.steps**-0.5, np.empty((len(rows), len(_PRIOR)), order="F")
    features = (
        *(log_ratio(*pair)[spread] for pair in ratios),
        log_ratio(usual_cycle, (cycle * dilution)[spread]),
        log_ratio(usual_error, (error * dilution)[spread]),
        *(closeness * log_ratio(means[2], error)[spread] for means in (latest, few)),
        log_ratio(predictions, (size + base)[spread]),
        log_ratio(predictions - _at(keys, outcomes, nearest), base[spread]),
        (1 - lately[4])[spread],
        np.log(rows.distances),
        closeness,
    )
    np.stack(features, axis=1, out=logs)
    # A series that has kept still for long is likely to go on so.
    stillness = np.where(np.isnan(base), LEAST_HISTORY / np.maximum(counts[3], LEAST_HISTORY), 1.0)
    stand_in = np.fmax(np.abs(predictions), size[spread]) * stillness[spread] * ~is_shut
    sparse = np.column_stack([intermittence[spread] * ~is_sure, active[spread], lately[3][spread]])
    return Sizes(np.where(is_shut, np.nan, base[spread]), stand_in, logs, sparse)


def trust_in(outcomes: int) -> float:
    """Say how far the errors at so many outcomes show the size of later ones, from 0 to 1."""
    return min(outcomes / _ENOUGH_OUTCOMES, 1.0)


class ScaleModel(Document):
    """This is a log-linear model of the size of a forecast's error."""

    usual_base: float  # for each unit of the stand-in, where a series has no change of its own to go by
    centres: list[float]
    coefficients: list[float]
    intercept: float

    @classmethod
    def fit(cls, sizes: Sizes, misses: Floats, overlap: float) -> Self:
        """Fit the model to absolute errors, by a gamma regression with a log link and Fisher scoring.

        The coefficients are drawn towards their prior. `overlap` is the number of points that are worth about one.
        """
        if not misses[is_moving := sizes.is_moving].any():
            return cls(usual_base=_USUAL_SHARE, centres=[0.0] * len(_PRIOR), coefficients=_PRIOR.tolist(), intercept=0)
        sizes = sizes.take(is_moving)
        ratios = misses[is_moving] / sizes.base
        ratios = np.clip(ratios, 1e-9, np.quantile(ratios[ratios > 0], 0.995))
        centres = np.nansum(sizes.logs, axis=0) / np.maximum((~np.isnan(sizes.logs)).sum(axis=0), 1)
        design = np.column_stack([np.nan_to_num(sizes.logs - centres), np.ones(len(ratios))])
        ridge = np.diag([*[_PRIOR_ROWS * overlap] * len(centres), 0.0])
        prior, inverse = np.append(_PRIOR, np.log(ratios.mean())), np.linalg.inv(design.T @ design + ridge)
        found = prior.copy()
        for _ in range(_STEPS):
            residuals = np.minimum(ratios * np.exp(-design @ found), 20) - 1
            found += 0.5 * inverse @ (design.T @ residuals - ridge @ (found - prior))
        usual_base = float(np.median(sizes.base / np.maximum(sizes.stand_in, sizes.base)))
        return cls(
            usual_base=usual_base, centres=centres.tolist(), coefficients=found[:-1].tolist(), intercept=found[-1]
        )

    def doubted(self, trust: float) -> Self:
        """Draw the model towards errors as large as the series' changes, keeping the share `trust` of its own word."""
        return self.model_copy(update={"intercept": trust * self.intercept})

    def scales(self, sizes: Sizes) -> Floats:
        """Predict the size of each point's error, in the target's units."""
        logs = np.nan_to_num(sizes.logs - self.centres, copy=False) @ np.array(self.coefficients) + self.intercept
        return np.asarray(np.where(sizes.is_moving, sizes.base, self.usual_base * sizes.stand_in) * np.exp(logs))
