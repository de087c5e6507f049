"""The design of a fit to one series, one step at a time, from plain lags."""

import math
from fractions import Fraction

from ergocert.core.errors import InputError
from ergocert.core.rows.automatic import holiday_inputs
from ergocert.core.rows.calendar import holiday_dates
from ergocert.core.rows.design import Design, Examples, check_targets_vary, outcomes_of, unscaled_encoding, with_scales
from ergocert.core.rows.inputs import list_inputs
from ergocert.core.rows.resolve import resolve_seasons
from ergocert.core.rows.series import Series, join_lags
from ergocert.core.rows.split import Layout, Rows
from ergocert.core.spec import Spec
from ergocert.core.tables.table import Table

LEAST_TRAINING_ROWS = 30


def is_plain(table: Table, spec: Spec) -> bool:
    is_one_step = spec.path_steps == spec.origin_spacing == 1
    return is_one_step and spec.inputs != "auto" and isinstance(spec.holdout, float) and table.panel is None


def _split(table: Table, spec: Spec) -> Rows:
    series = Series.of(table, join_lags({name: [0] for name in spec.targets}, spec.lags), spec.horizon)
    series = series.take(series.complete())
    count = len(series) - math.ceil(Fraction(str(spec.holdout)) * len(series))
    if count < (least := max(LEAST_TRAINING_ROWS, spec.horizon)):
        raise InputError(
            f"Too few rows: of {len(table):,} in the table, {len(series):,} have the target and every input at its "
            f"lag, which leaves {count:,} to train on. A fit needs at least {least}. "
            "Send more rows, or use shorter lags and columns with fewer gaps."
        )
    return Rows(series, count, len(table) - len(series), Layout(len(table)))


def plain_design(table: Table, spec: Spec, warnings: list[str]) -> Design:
    holidays = holiday_dates(spec.holidays, table) if spec.holidays else None
    rows = _split(table, spec)
    series, training = rows.series, rows.series.take(rows.training)
    check_targets_vary(training, spec)
    spec = resolve_seasons(series, spec, warnings)
    inputs = list_inputs(series, spec.lags, spec.calendar) + (holiday_inputs(series, spec, False) if holidays else [])
    encoding = unscaled_encoding(table, spec, inputs, holidays)
    values = encoding.input_values(table, series)
    encoding = with_scales(encoding, spec, training, values[rows.training])
    scaled = encoding.scale_inputs(values, values)
    return Design(
        spec,
        rows,
        encoding,
        scaled,
        Examples(scaled[rows.training], outcomes_of(training, spec), training.members, len(training)),
    )
