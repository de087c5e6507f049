"""Set the starting width of prediction intervals, and then run them over the rows that a certificate counts."""

import math
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from ergocert.core.arrays import Flags, Floats, Integers
from ergocert.core.errors import InputError
from ergocert.core.evidence.table import Evidence
from ergocert.core.evidence.targets import TargetRows
from ergocert.core.features.automatic import count_outcomes
from ergocert.core.intervals.record import SCALE_FORMAT, Record, Records
from ergocert.core.intervals.scales import ScaleModel, trust_in
from ergocert.core.intervals.state import IntervalState
from ergocert.core.intervals.tracker import POINTS_AT_ONCE, Tracker
from ergocert.core.origins.points import Points
from ergocert.core.tables.shards import Shards
from ergocert.core.tables.table import Table

_WARM_UP_SHARE, _MOST_WARM_UP, _LEAST_WARM_UP = 0.2, 2000, 20  # a share of origins, origins, and predictions
_ROWS_FOR_QUANTILE = 40  # the misses due among the neighbouring steps that are pooled to start one step's q
_LEAST_SIDE = 0.2
_FLOOR = 1 / 16  # of the starting q
_LEAST_START = 1e-3
_MOST_OPTIMISM = 1.5
_LEAST_MOVING = 8  # with fewer errors to go by, they are taken to be logistic, with a mean size of one scale
_USUAL_ERRORS = np.log(np.arange(1, 1000) / np.arange(999, 0, -1)) / math.log(4)


class Issued(NamedTuple):
    """This holds each point's interval as it was issued, and the intervals' state after the last point.

    The ends are NaN at the points that are not judged, such as those that set the starting width.
    """

    lower: Floats
    upper: Floats
    state: IntervalState


def _quantile(values: Floats, level: float) -> float:
    """Give the values' quantile, raised by one rank so that a further value like them is under it with that chance."""
    return float(np.quantile(values, min(1.0, level * (len(values) + 1) / len(values))))


def _starts(rows: Points, needed: Floats, level: float, steps: int) -> Floats:
    """Give the starting multiplier q for each step of a path, as the `level` quantile of what its points `needed`.

    `needed` is the least q whose interval holds each outcome. A step with few points pools those of its neighbours.
    """
    wanted = _ROWS_FOR_QUANTILE / (1 - level) * steps / len(needed)
    reach = max(0, math.ceil((wanted - 1) / 2))
    order = np.argsort(rows.steps, kind="stable")
    edges, needed = np.searchsorted(rows.steps[order], np.arange(steps + 1) + 1), needed[order]
    nearby = (needed[edges[max(step - reach, 0)] : edges[min(step + reach + 1, steps)]] for step in range(steps))
    return np.array([max(_quantile(part if len(part) else needed, level), _LEAST_START) for part in nearby])


def _first_rows(rows: TargetRows) -> tuple[Flags, Flags]:
    """Flag the points that set the intervals' starting width, and then those on which the intervals are judged.

    A fit starts from its training points. A user's own model starts from its first origins, and raises an InputError if
    it has too few.
    """
    points, places = rows.points, np.arange(len(rows))
    if rows.training_count:
        return places < rows.training_count, places >= rows.training_count
    origins = np.unique(points.origins)
    count = max(
        min(round(_WARM_UP_SHARE * len(origins)), _MOST_WARM_UP), -(-_LEAST_WARM_UP * len(origins) // len(rows))
    )
    is_first = points.origins <= origins[min(count, len(origins)) - 1]
    if is_first.sum() < _LEAST_WARM_UP:
        raise InputError(
            f"`interval` needs at least {_LEAST_WARM_UP} past predictions, and there are {len(rows)}.",
            fields=["interval"],
        )
    return is_first, points.origins >= points.ticks[is_first].max()


def by_origins(origins: Integers) -> list[slice]:
    """Cut points, whose origins these are, into stretches of whole origins that are small enough to work on at once."""
    cuts = np.unique(np.searchsorted(origins, origins[::POINTS_AT_ONCE])).tolist()
    return [slice(*ends) for ends in pairwise([*cuts, len(origins)])]


def first_state(table: Table, rows: TargetRows) -> IntervalState:
    """Make the state from before any outcome, which has as yet no interval and no quantile."""
    return IntervalState(
        predictor=rows.spec.judged_predictor,
        horizon=rows.spec.horizon,
        every=rows.layout.every,
        path_end=int(table.times[-1]) if rows.layout.last_path_end is None else rows.layout.last_path_end,
        through=int(table.times[0]),
        ends=rows.spec.ranges.get(rows.target.name),
        negative_since=None,
        record="",
        scale_format=SCALE_FORMAT,
    )


def issue_intervals(data: Table | Shards, evidence: Evidence, fitted_weights: int = 0) -> Issued | None:
    """Put intervals around the judged predictor's held-out predictions, if the spec asks for them.

    Training errors are smaller than later ones, by about √((n − k)/(n + k)) for k weights, so q starts higher.
    """
    rows, spec, predictor = evidence.rows, evidence.rows.spec, evidence.rows.spec.judged_predictor
    if spec.interval is None:
        return None
    shards = data if isinstance(data, Shards) else Shards.of(data).on_one_clock()
    table, predictions, (first, judged) = shards.outline, evidence.predictions[predictor], _first_rows(rows)
    records = Records(shards, rows.target.name, rows.points, predictions, judged)
    level, errors, points = spec.interval.level, rows.outcomes - predictions, rows.points.take(first)
    distinct, sizes = count_outcomes(points), records.sizes(np.flatnonzero(first))
    scale = ScaleModel.fit(sizes, np.abs(errors[first]), len(points) / distinct)
    # A series that has kept still says nothing of how errors compare with their scale.
    scaled, points = errors[first][sizes.is_moving] / scale.scales(sizes)[sizes.is_moving], points.take(sizes.is_moving)
    if len(scaled) < _LEAST_MOVING:
        scaled, points = _USUAL_ERRORS, rows.points.take(np.zeros(len(_USUAL_ERRORS), np.int64))
    sides = np.maximum([_quantile(sign * scaled, (1 + level) / 2) for sign in (-1, 1)], 0)
    below, above = np.maximum(sides, _LEAST_SIDE * sides.max()) if sides.any() else np.ones(2)
    starts = _starts(points, np.maximum(scaled / above, -scaled / below), level, spec.path_steps)
    if rows.training_count and (trust := trust_in(distinct)) < 1:
        # So few errors may be far smaller or larger than later ones. Errors as large as the series' changes are usual.
        usual = _quantile(_USUAL_ERRORS, (1 + level) / 2) ** (1 - trust)
        below, above, starts = below**trust * usual, above**trust * usual, starts**trust
        scale = scale.doubted(trust)
    starts *= min(math.sqrt((distinct + fitted_weights) / max(distinct - fitted_weights, 1)), _MOST_OPTIMISM)
    interval = {"level": level, "scale": scale, "below": float(below), "above": float(above)}
    history = {"floors": np.log(_FLOOR * starts).tolist(), "moments": [[(0, one)] for one in np.log(starts).tolist()]}
    state = first_state(table, rows).model_copy(update=interval | history)
    tracker, ends = Tracker(state, Record(table, rows.target.name)), np.full((2, len(rows)), np.nan)
    if len(places := np.flatnonzero(judged)):
        scales = records.scales(state, places)
        for part in by_origins(rows.points.origins[places]):
            some = places[part]
            ends[:, some] = tracker.ends(rows.points.take(some), predictions[some], scales[part], rows.outcomes[some])
    state = tracker.state(records.packed(state.furthest))
    return Issued(ends[0], ends[1], state.model_copy(update={"judged": 0, "missed": 0}))
