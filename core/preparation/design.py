"""Build the design of a fit: its training and held-out forecast points, with the inputs of each.

One network serves every step of every series. One step of one series is simply the smallest case.
"""

import math
from dataclasses import replace
from itertools import count
from typing import NamedTuple

import numpy as np

from ergocert.core.arrays import Flags, Floats, Integers
from ergocert.core.errors import InputError, quote
from ergocert.core.features.automatic import count_outcomes
from ergocert.core.features.encoding import Encoding
from ergocert.core.features.feature import lags_of
from ergocert.core.features.history import Histories
from ergocert.core.limits import Limits
from ergocert.core.origins.backtest import BacktestOrigins, Tally
from ergocert.core.origins.holdout import Holdout
from ergocert.core.origins.paths import FAR
from ergocert.core.origins.points import Points
from ergocert.core.origins.split import Layout, Rows
from ergocert.core.preparation.defaults import resolve_seasons
from ergocert.core.preparation.encoder import choose_encoding, with_scales
from ergocert.core.spec import Spec
from ergocert.core.tables.shards import Shards
from ergocert.core.tables.table import Table
from ergocert.core.wording import counted

LEAST_TRAINING_ROWS = 16  # for a network


class Examples(NamedTuple):
    """These are the examples that the training loss is averaged over, oldest first."""

    inputs: Floats  # [examples, inputs], scaled
    outcomes: Floats  # [examples, targets]
    series_ids: Integers
    distinct: int  # outcomes, since one outcome may be an example at several steps
    ticks: Integers  # of their outcomes
    offered: Points  # the examples' points, with any that were dropped because their past never moves


class Design(NamedTuple):
    """A design holds all that a network is fitted to and judged on."""

    spec: Spec  # with its seasons, and any wider spacing of origins
    rows: Rows
    encoding: Encoding
    inputs: Floats  # [points, inputs], scaled
    examples: Examples
    cost: float  # nats, for what the training rows chose of the features


def _has_level(table: Table, spec: Spec) -> bool:
    """Say whether the targets are measured against a level, which can be forecast where no network can be fitted."""
    return (spec.is_automatic or table.panel is not None) and not spec.is_of_classes


def _require_rows(table: Table, spec: Spec, usable: int) -> None:
    """Raise an InputError if the `usable` training rows are too few for a network, and for a level too."""
    if usable >= (least := 1 if _has_level(table, spec) else LEAST_TRAINING_ROWS):
        return
    raise InputError(
        f"Too few rows: {counted(usable, 'row')} can be trained on, once the latest are kept for testing and each has "
        f"every input. A fit needs {least}. Send more rows, use columns with fewer gaps, or lower `steps`, the lags "
        f"or {'`holdout`' if spec.holdout else 'the `share` of `backtest`'}.",
        fields=["holdout" if spec.holdout else "backtest", "steps"],
    )


def _require_variation(training: Points, spec: Spec) -> None:
    """Raise an InputError if a target has only one value in the training rows."""
    for name in spec.targets:
        if np.ptp(outcomes := training.values[name][0]) == 0:
            only = quote(labels[int(outcomes[0])]) if (labels := training.columns[name].labels) else f"{outcomes[0]:g}"
            raise InputError(
                f"The target {quote(name)} has only one value, {only}, in the training rows, so there is nothing "
                "to learn."
            )


def known_points(table: Table, spec: Spec) -> Points:
    """Make a forecast point of each row that has its outcomes, and for one step, its named lags too."""
    known = Points.of(table, {name: [0] for name in spec.targets}, spec.horizon, spec.known_ahead)
    # Which value a lag reads depends on the step, so only with one step is it known here which rows are whole.
    return known.take(known.reading(table, spec.lags if spec.path_steps == 1 else {}).complete())


def resolve_backtest(shards: Shards, spec: Spec, warnings: list[str]) -> tuple[Spec, BacktestOrigins]:
    """Lay out a back-test's origins. The spec gains its seasons, the share that is tested, and any wider spacing."""
    asked, steps, every = spec.backtest, spec.path_steps, spec.origin_spacing
    assert asked is not None
    tally = Tally.of((known_points(shard, spec) for shard in shards), steps)
    _require_rows(shards.outline, spec, int(tally.counts.sum()) if tally else 0)
    assert tally is not None
    spec = resolve_seasons(tally.points, spec, warnings)
    if (share := asked.share) is None:
        share, tested = BacktestOrigins.by_default(tally, steps, every)
    else:
        tested = BacktestOrigins.of(tally, share, steps, every)
    if not spec.every and steps > 1 and (tested := tested.spread_out(spec.seasons or [])).every > 1:
        warnings.append(f"`every` is {tested.every}, to keep the back-test quick. Give 1 to test every origin.")
        spec = spec.model_copy(update={"every": tested.every})
    tested.check_size()
    return spec.model_copy(update={"backtest": asked.model_copy(update={"share": share})}), tested


def _split(table: Table, spec: Spec, warnings: list[str]) -> tuple[Spec, Holdout]:
    """Part the rows that have their outcomes into training and held out. A back-tested fit trains on them all.

    The spec gains the seasons that they cover.
    """
    known = known_points(table, spec)
    _require_rows(table, spec, len(known))
    # Named lags of one step make few cells, which the limits have allowed, and the oracle bound needs every row.
    keeps_every_row = spec.path_steps == 1 and not spec.is_automatic
    holdout = Holdout.of(known, spec.holdout or 0, spec.path_steps, keeps_every_row)
    _require_rows(table, spec, int(holdout.trains.sum()))
    if not _has_level(table, spec):
        _require_variation(known.take(holdout.trains), spec)
    return resolve_seasons(known, spec, warnings), holdout


def _origin_spacing(spec: Spec, holdout: Holdout, inputs: int, limits: Limits, warnings: list[str]) -> int:
    """Give the steps between certified origins. Unless the spec fixes them, they grow until the cells are allowed."""
    if inputs > limits.max_inputs:
        raise InputError(f"The spec makes {inputs:,} inputs, and the limit is {limits.max_inputs:,}. Name fewer.")
    room = limits.max_cells // inputs
    if (wanted := holdout.held_out(spec.origin_spacing).count(holdout.points)) <= room:
        return spec.origin_spacing
    cycles = [round(season) for season in spec.seasons or []]
    every = next(one for one in count(-(-2 * wanted // room)) if all(math.gcd(one, cycle) == 1 for cycle in cycles))
    if spec.every or holdout.held_out(every).count(holdout.points) > room:
        raise InputError(
            f"{wanted:,} held-out predictions × {inputs:,} inputs is past the limit of {limits.max_cells:,} cells. "
            "Raise `every`, or lower `holdout` or `steps`.",
            fields=["every", "holdout", "steps"],
        )
    warnings.append(f"`every` is {every}: a forecast from each held-out origin would pass the limit of cells.")
    return every


def reading_inputs(table: Table, encoding: Encoding, points: Points) -> Points:
    """Give the points with the lags that an encoding reads, and with how far back its other inputs reach."""
    return replace(points.reading(table, lags_of(encoding.inputs)), reach=encoding.history)


def complete_inputs(histories: Histories, encoding: Encoding, points: Points) -> tuple[Flags, Floats]:
    """Flag the points that have every input, and give their inputs as [points, inputs] in the user's units."""
    values = encoding.input_values(histories.table, points, histories)
    complete = np.asarray(~np.isnan(values).any(axis=1))
    return complete, values if complete.all() else np.asfortranarray(values[complete])


def _with_inputs(histories: Histories, encoding: Encoding, points: Points) -> tuple[Points, Floats]:
    """Keep the points that have every input, and give those inputs."""
    points = reading_inputs(histories.table, encoding, points)
    complete, values = complete_inputs(histories, encoding, points)
    return points if complete.all() else points.take(complete), values


def _examples(encoding: Encoding, points: Points, values: Floats) -> Examples:
    """Make the training examples from points and their unscaled inputs [points, inputs].

    Points whose past never moves are dropped, so long as enough others are left.
    """
    # Where the past never moves, the prediction is the level whatever the network says.
    moves = np.all([values[:, scale] > 0 for _, scale in encoding.level_places.values()], axis=0)
    offered = replace(points, values={})
    if encoding.level_places and moves.sum() >= LEAST_TRAINING_ROWS:
        points, values = points.take(moves), values[moves]
    outcomes = np.column_stack([points.values[target.name][0] for target in encoding.targets])
    return Examples(
        encoding.scale_inputs(values), outcomes, points.series_ids, count_outcomes(points), points.ticks, offered
    )


def rows_left_out(table: Table, holdout: Holdout, points: Points, every: int) -> int:
    """Count the table's rows that are not among the certified `points` for lack of an outcome or an input."""
    known = holdout.points
    if holdout.steps == every == 1 and table.panel is None:
        return len(table) - len(points)
    is_used = np.zeros(len(table), bool)
    is_used[table.places(points.ticks, points.series_ids)] = True
    # A row that no origin was meant to forecast is not lost.
    is_due = ~holdout.trains & holdout.held_out(every).covers(known)
    return len(table) - len(known) + int((~is_used[table.places(known.ticks[is_due], known.series_ids[is_due])]).sum())


def layout_of(holdout: Holdout, table_rows: int, every: int, training_every: int) -> Layout:
    """Say how the points of a holdout's origins are gathered into a bound's rows."""
    known = holdout.points
    is_pooled = holdout.steps > 1 or known.panel is not None
    last_path_end = int(known.times[-1]) if is_pooled or every > 1 else None
    return Layout(table_rows, is_pooled, every, training_every, last_path_end, int(known.ticks[holdout.trains].max()))


def _rows_of(table: Table, holdout: Holdout, points: Points, every: int, training_every: int) -> Rows:
    """Make the `Rows` of the certified points, counting those that train and the table's rows that were lost."""
    cuts = np.full(table.series_count, -FAR)
    cuts[holdout.points.series_ids] = holdout.cuts
    training_count = int((points.ticks <= cuts[points.series_ids]).sum())
    layout = layout_of(holdout, len(table), every, training_every)
    return Rows(points, training_count, rows_left_out(table, holdout, points, every), layout)


def design_fit(
    table: Table,
    spec: Spec,
    limits: Limits,
    warnings: list[str],
    path_end: int | None = None,
    stored: Encoding | None = None,
) -> Design:
    """Split a table, choose the features and scales from its training rows, and work out every input.

    `path_end` is for a fold of a back-test, whose origins keep to the beat of a path that ends at that later time.
    `stored` is an earlier release's encoding, to be used in place of the one that would be chosen today.

    Raises:
        InputError: There are too few rows, the target never changes, or the design is past a limit.
    """
    spec, holdout = _split(table, spec, warnings)
    if path_end is not None:
        holdout = holdout._replace(ends=np.full(len(holdout.ends), table.tick_of(path_end)))
    histories, examples = Histories(table), holdout.examples(spec.origin_spacing)
    encoding, cost = choose_encoding(histories, spec, holdout, examples, warnings)
    encoding = stored or encoding
    if (every := _origin_spacing(spec, holdout, len(encoding.inputs), limits, warnings)) != spec.origin_spacing:
        return design_fit(table, spec.model_copy(update={"every": every}), limits, warnings, stored=stored)

    examples, example_values = _with_inputs(histories, encoding, examples)
    _require_rows(table, spec, count_outcomes(examples) if len(examples) else 0)
    training = holdout.training(every, [round(season) for season in spec.seasons or []])
    certified = training.paths(holdout.points).followed_by(holdout.held_out(every).paths(holdout.points))
    certified, values = _with_inputs(histories, encoding, certified)
    if not (rows := _rows_of(table, holdout, certified, every, training.every)).training_count:
        # The training rows hold no whole path, so the parts of paths that they do hold stand in.
        certified, values = examples.followed_by(certified), np.asfortranarray(np.vstack([example_values, values]))
        rows = _rows_of(table, holdout, certified, every, 1)
    encoding = stored or with_scales(encoding, spec, examples, example_values)
    inputs = encoding.scale_inputs(values, out=values)
    return Design(spec, rows, encoding, inputs, _examples(encoding, examples, example_values), cost)
