"""The design of a fit. One network serves every step and every series."""

import math
from dataclasses import replace
from itertools import count

import numpy as np

from ergocert.core.arrays import Floats
from ergocert.core.errors import InputError, steps
from ergocert.core.limits import Limits
from ergocert.core.rows.automatic import choose_level, column_inputs, count_outcomes, holiday_inputs, other_columns
from ergocert.core.rows.calendar import holiday_dates
from ergocert.core.rows.candidates import Candidates
from ergocert.core.rows.design import Design, Examples, check_targets_vary, outcomes_of, unscaled_encoding, with_scales
from ergocert.core.rows.encoding import TRUSTS, Encoding
from ergocert.core.rows.holdout import Holdout
from ergocert.core.rows.inputs import Input, labels_of, lags_of, list_inputs, reach_of
from ergocert.core.rows.origins import FAR
from ergocert.core.rows.resolve import resolve_seasons
from ergocert.core.rows.series import Series
from ergocert.core.rows.split import Layout, Rows
from ergocert.core.rows.summaries import Summariser
from ergocert.core.spec import Spec
from ergocert.core.tables.table import Table

LEAST_TRAINING_ROWS = 16


def _too_few(table: Table, spec: Spec, usable: int) -> InputError:
    path = f", with a whole path of {steps(spec.path_steps)} among them" if spec.path_steps > 1 else ""
    return InputError(
        f"Too few rows: of {len(table):,} in the table, {usable:,} are left to train on, once some are held out "
        f"and each has every input. A fit needs {LEAST_TRAINING_ROWS}{path}. Send more rows, use columns with fewer "
        "gaps, or lower `holdout`, `steps` or the lags."
    )


def _encoding(
    summariser: Summariser, holdout: Holdout, examples: Series, warnings: list[str]
) -> tuple[Encoding, float]:
    """With the nats for what the training rows chose."""
    table, spec, rows = summariser.table, holdout.spec, holdout.rows
    candidates = Candidates.of(table.clock, spec.seasons or [], holdout.length, spec.furthest)
    is_automatic, cost = spec.inputs == "auto", 0.0
    is_relative = (is_automatic or table.panel is not None) and not spec.is_of_classes
    calendar = list(dict.fromkeys([*spec.calendar, *(candidates.calendar(table.clock) if is_automatic else [])]))
    inputs = list_inputs(rows.take(slice(0)).reading(table, spec.lags), spec.lags, calendar)
    levels = {name: choose_level(summariser, examples, name, spec, candidates) for name in spec.targets if is_relative}
    if is_automatic:
        for name in spec.targets:
            summaries = [one for one in candidates.forecasts() if one != levels[name].level] if levels else []
            for label in labels_of(table.columns[name]):
                inputs += [
                    Input(column=name, lag=spec.horizon, label=label, summary=summary)
                    for summary in summaries or candidates.shares()
                ]
        training = table.take(table.places(rows.ticks, rows.members)[holdout.trains])
        others, cost = other_columns(table, training, spec, warnings)
        chosen_levels = [one.level for one in levels.values()]
        inputs += [item for name in others for item in column_inputs(table, name, spec, candidates, chosen_levels)]
    inputs += holiday_inputs(rows, spec, is_relative) if summariser.holidays else []
    inputs += [Input(column=spec.targets[0], lag=0, role="step")] * (spec.path_steps > 1)
    for name, chosen in levels.items():
        inputs.append(Input(column=name, lag=spec.horizon, summary=chosen.level, role="level"))
        inputs.append(Input(column=name, lag=spec.horizon, summary=chosen.scale, role="scale"))
        cost += chosen.cost + math.log(2 * len(TRUSTS))
    least = max([candidates.least_history, *(chosen.level.period * 9 // 8 for chosen in levels.values())])
    facts = {
        "least_history": least if is_automatic or levels else None,
        "full_history": min(reach_of(inputs, spec.horizon), holdout.length) // 2 if is_automatic or levels else None,
        "never_negative": [name for name in levels if rows.values[name][0][holdout.trains].min() >= 0] or None,
    }
    return unscaled_encoding(table, spec, inputs, list(summariser.holidays) or None).model_copy(update=facts), cost


def _spaced(holdout: Holdout, inputs: int, limits: Limits, warnings: list[str]) -> int:
    """`every`, which where it is not given grows until the held-out forecasts are within the limit."""
    spec, room = holdout.spec, limits.max_cells // inputs
    if inputs > limits.max_inputs:
        raise InputError(f"The spec makes {inputs:,} inputs, and the limit is {limits.max_inputs:,}. Name fewer.")
    if (wanted := holdout.held_out(spec.origin_spacing).count(holdout.rows)) <= room:
        return spec.origin_spacing
    cycles = [round(season) for season in spec.seasons or []]
    every = next(one for one in count(-(-2 * wanted // room)) if all(math.gcd(one, cycle) == 1 for cycle in cycles))
    if spec.every or holdout.held_out(every).count(holdout.rows) > room:
        raise InputError(
            f"{wanted:,} held-out predictions × {inputs:,} inputs is past the limit of {limits.max_cells:,} cells. "
            "Raise `every`, or lower `holdout` or `steps`."
        )
    warnings.append(f"`every` is {every}: a forecast from each held-out origin would pass the limit of cells.")
    return every


def _usable(summariser: Summariser, encoding: Encoding, rows: Series) -> tuple[Series, Floats]:
    """Those that have every input, and their values."""
    rows = replace(rows.reading(summariser.table, lags_of(encoding.inputs)), reach=encoding.history)
    values = encoding.input_values(summariser.table, rows, summariser)
    complete = np.asarray(~np.isnan(values).any(axis=1))
    return (rows, values) if complete.all() else (rows.take(complete), np.asfortranarray(values[complete]))


def _left_out(table: Table, holdout: Holdout, used: Series, layout: Layout) -> int:
    """Count the table's rows that lack a value or an input. Those that no origin was meant to forecast do not count."""
    if layout.last_path_end is None:
        return len(table) - len(used)
    known = holdout.rows
    is_used = np.isin(table.places(known.ticks, known.members), table.places(used.ticks, used.members))
    return (
        len(table) - len(known) + int((~is_used & ~holdout.trains & holdout.held_out(layout.every).covers(known)).sum())
    )


def path_design(table: Table, spec: Spec, limits: Limits, warnings: list[str]) -> Design:
    known = Series.of(table, {name: [0] for name in spec.targets}, spec.horizon, spec.known_ahead)
    # Which value a lag reads depends on the step, so only with one step is it known here which rows are whole.
    is_whole = known.reading(table, spec.lags if spec.path_steps == 1 else {}).complete()
    if len(known := known.take(is_whole)) < LEAST_TRAINING_ROWS:
        raise _too_few(table, spec, len(known))
    spec = resolve_seasons(known, spec, warnings)
    holdout = Holdout.of(known, spec)
    if holdout.trains.sum() < LEAST_TRAINING_ROWS:
        raise _too_few(table, spec, int(holdout.trains.sum()))
    check_targets_vary(known.take(holdout.trains), spec)
    summariser = Summariser(table, holiday_dates(spec.holidays, table) if spec.holidays else ())
    examples = holdout.examples(spec.origin_spacing)
    encoding, cost = _encoding(summariser, holdout, examples, warnings)
    if (every := _spaced(holdout, len(encoding.inputs), limits, warnings)) != spec.origin_spacing:
        return path_design(table, spec.model_copy(update={"every": every}), limits, warnings)
    examples, example_values = _usable(summariser, encoding, examples)
    origins = holdout.training(every, [round(season) for season in spec.seasons or []])
    series, values = _usable(
        summariser, encoding, origins.paths(known).followed_by(holdout.held_out(every).paths(known))
    )
    cuts = np.full(table.series_count, -FAR)
    cuts[known.members] = holdout.cuts
    training_count = int((series.ticks <= cuts[series.members]).sum())
    usable = count_outcomes(examples) if len(examples) else 0
    if usable < LEAST_TRAINING_ROWS or not training_count:
        raise _too_few(table, spec, usable)
    encoding = with_scales(encoding, spec, examples, example_values)
    # Where the past never moves, the prediction is the level whatever the network says.
    moves = np.all([example_values[:, scale] > 0 for _, scale in encoding.frames.values()], axis=0)
    kept = moves if encoding.frames and moves.sum() >= LEAST_TRAINING_ROWS else slice(None)
    fitted = Examples(
        encoding.scale_inputs(example_values[kept]),
        outcomes_of(examples, spec)[kept],
        examples.members[kept],
        count_outcomes(examples.take(kept)),
    )
    is_pooled = spec.path_steps > 1 or table.panel is not None
    layout = Layout(
        len(table),
        is_pooled,
        every=every,
        training_every=origins.every,
        last_path_end=int(known.times[-1]) if is_pooled or every > 1 else None,
        first_counted=int(known.ticks[holdout.trains].max()),
    )
    rows = Rows(series, training_count, _left_out(table, holdout, series, layout), layout)
    return Design(spec, rows, encoding, encoding.scale_inputs(values, values), fitted, cost)
