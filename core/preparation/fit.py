"""Turn a table and a spec into the rows of a fit, or raise the reason why there can be no fit."""

import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from ergocert.core.arrays import Flags, Floats
from ergocert.core.checks.leakage import input_leaks
from ergocert.core.checks.lost_rows import row_warnings, unevenly_lost_rows
from ergocert.core.errors import quote
from ergocert.core.evidence.caps import linear_predictions
from ergocert.core.evidence.metric_resolver import MetricResolver
from ergocert.core.evidence.targets import Notes, TargetRows, kept_history, take_target, watched_columns
from ergocert.core.features.encoding import Encoding
from ergocert.core.features.feature import Feature, lags_of
from ergocert.core.forecasters.earlier_fit import BaselineFit
from ergocert.core.limits import Limits
from ergocert.core.metrics.metric import Metric
from ergocert.core.network import Network
from ergocert.core.origins.backtest import BacktestOrigins
from ergocert.core.origins.cycles import Coverage
from ergocert.core.origins.split import Rows
from ergocert.core.preparation.data import fit_data
from ergocert.core.preparation.defaults import resolve
from ergocert.core.preparation.design import LEAST_TRAINING_ROWS, Design, Examples, design_fit, resolve_backtest
from ergocert.core.preparation.shapes import list_shapes
from ergocert.core.preparation.size_limits import check_size
from ergocert.core.spec import Spec
from ergocert.core.tables.shards import Shards
from ergocert.core.tables.table import Table

_LEAST_FOR_LAYERS = 400  # independent outcomes. With fewer, `auto` has no hidden layer unless the spec asks for one


@dataclass(frozen=True)
class FitRows(Rows):
    """This holds all that a fit needs: its points, scaled inputs, training examples and possible networks."""

    spec: Spec  # resolved
    inputs: Floats  # scaled
    targets: list[TargetRows]
    encoding: Encoding
    shapes: list[Network]  # among which the pilot picks
    shape_cost: float  # nats, for choosing the shape and the features
    ignored_inputs: Flags
    examples: Examples
    table: Table  # that the model trains on. Of a large panel, it has a sample of the series
    shards: Shards  # with every series
    tested: BacktestOrigins | None
    latest: Shards  # all the rows that a forecast, or the lags of later rows, can reach
    warnings: list[str]

    def example_guide(self, target: int) -> Metric:
        """Give the metric that the fit seeks for the target at this place, set up to score the training examples."""
        guide = self.targets[target].guide
        if "divisor" not in guide.parameters.columns:
            return guide
        divisors = np.ones(self.table.series_count)
        divisors[self.points.series_ids] = guide.parameters.columns["divisor"]
        return guide.reading({"divisor": divisors[self.examples.series_ids]})

    @property
    def has_varied(self) -> bool:
        """Say whether any target takes more than one value in the training examples."""
        return bool(np.ptp(self.examples.outcomes, axis=0).any())

    @property
    def suits_network(self) -> bool:
        """Say whether the training examples are enough to fit a network to. Otherwise the level is the forecast."""
        return self.examples.distinct >= LEAST_TRAINING_ROWS and self.has_varied

    @property
    def outcomes(self) -> Floats:
        """Give every target's outcome at every point, as [points, targets]."""
        return np.column_stack([target.outcomes for target in self.targets])


def _constant_warnings(inputs: list[Feature], ignored: Flags) -> Iterator[str]:
    """Yield a warning for each input that is ignored because it is constant in training, unless it is a summary."""
    for item in (item for item, is_constant in zip(inputs, ignored, strict=True) if is_constant and not item.summary):
        which = f" ({quote(item.label)})" if item.label else ""
        yield f"{quote(item.column)}{which} at lag {item.lag} is constant in the training rows, and is ignored."


def _first_guess(rows: FitRows, name: str) -> tuple[Callable[[], Floats], float | None]:
    """Return a function that gives rough training predictions of a target, to choose a cap from, and the cap's unit.

    The predictions are the target's level, with no unit. Without a level they are a linear fit's, and the unit is the
    target's scale, which the fit pays for anyway.
    """
    encoding, inputs = rows.encoding, rows.inputs[rows.training]
    if name in encoding.level_places:
        return lambda: inputs[:, encoding.level_places[name][0]], None
    scale = encoding.scale_of(name)
    return partial(linear_predictions, inputs, rows.points.values[name][0][rows.training], scale), scale.divisor


def target_rows(
    shards: Shards,
    spec: Spec,
    rows: Rows,
    name: str,
    trained: FitRows,
    whole: Coverage,
    notes: Notes,
    baseline_fit: BaselineFit | None,
) -> TargetRows:
    """Gather what one target's bounds need of `rows`. Their training points, which choose caps, are `trained`'s."""
    column, output_bound = shards.outline.columns[name], trained.shapes[0].output_bound
    resolver = MetricResolver(shards, spec, rows, column, output_bound, *_first_guess(trained, name))
    return take_target(resolver, whole, notes, baseline_fit)


def without_questions(spec: Spec) -> Spec:
    """Copy a spec without its baseline, groups and requirements, which a back-test answers on rows of its own."""
    return spec.model_copy(update={"baseline": None, "by": None, "requirements": []})


def _leaks(table: Table, design: Design, name: str) -> list[str]:
    """Return a warning for each input that leaks this target, or none if the spec says `not_leaked`."""
    rows, encoding = design.rows, design.encoding
    nearest = {one.name: [design.spec.horizon] for one in encoding.columns} | lags_of(encoding.inputs)
    first_steps = rows.points.take(rows.points.steps == 1)
    return [] if design.spec.not_leaked else input_leaks(first_steps.reading(table, nearest), name, nearest)


def _aim_warnings(spec: Spec) -> Iterator[str]:
    """Yield a warning if the metric prices errors on one side more, but the loss seeks the middle."""
    if spec.priced_quantile not in (None, 0.5) and spec.loss != "pinball":
        yield (
            "The metric prices errors on one side more than on the other, but the network is trained to predict the "
            "middle. Its bound holds, and a forecast that leans to the cheap side would score better: set `loss` to "
            "pinball."
        )


def _for_every_series(design: Design, sample: Table, table: Table, warnings: list[str]) -> Design:
    """Make a design that was chosen on a sample of the series suit them all, and say that it was."""
    warnings.append(
        f"The network is trained on a fixed sample of {len(np.unique(sample.series_ids)):,} of the "
        f"{table.series_count:,} series. The back-test and the forecasts cover them all."
    )
    signs = [name for name in design.encoding.never_negative or [] if np.nanmin(table.values[name]) >= 0]
    return design._replace(encoding=design.encoding.model_copy(update={"never_negative": signs or None}))


def _latest(shards: Shards, steps: int, targets: list[str], names: list[str]) -> Shards:
    """Keep these columns of each series, from so many steps before its last outcome."""

    def kept(shard: Table) -> Table:
        return shard.latest(steps, targets, names) if len(shard) else shard.take(slice(0), names)

    return shards.map(kept, shards.outline.take(slice(0), names))


def prepare(
    data: Table | Shards,
    spec: Spec,
    limits: Limits,
    baseline_fit: BaselineFit | None = None,
    path_end: int | None = None,
    stored: Encoding | None = None,
) -> FitRows:
    """Check a spec against a table, fill in its defaults, and work out all that a fit needs before it trains.

    For a back-tested fit, these are the rows of the model that is served, and none is held out. `baseline_fit` is the
    earlier fit that the spec's baseline may name. `design_fit` describes `path_end` and `stored`.

    Raises:
        InputError: The spec does not suit the table, there are too few rows, or the fit is past one of the `limits`.
    """
    warnings = list[str]()
    (table, every_series, with_future, count, whole), spec = fit_data(
        data, spec, limits, warnings, path_end is not None
    )
    spec, tested = resolve(every_series.outline, spec, warnings), None
    warnings += _aim_warnings(spec)
    check_size(table, count, spec.lags, limits)
    if spec.backtest:
        spec, tested = resolve_backtest(every_series, spec, warnings)
    design = design_fit(table, spec, limits, warnings, path_end, stored)
    if len(table) < count:
        design = _for_every_series(design, table, every_series.outline, warnings)
    spec, rows, encoding, scaled, examples, cost = design
    inputs = encoding.network_inputs
    spec, shapes, shape_cost = list_shapes(spec, len(inputs), encoding.outputs, len(examples.inputs), limits)
    if spec.is_automatic and examples.distinct < _LEAST_FOR_LAYERS * math.sqrt(spec.furthest):
        shapes = shapes[:1]
    ignored = np.ptp(examples.inputs[:, : len(inputs)], axis=0) == 0
    warnings += _constant_warnings(inputs, ignored) if spec.lags else []
    trained = Shards.single(table)
    leaks, alerts = {name: _leaks(table, design, name) for name in spec.targets}, unevenly_lost_rows(trained, rows)
    lags = {column.name: [0] for column in encoding.columns} | spec.lags
    warnings += [
        line for name in spec.targets for line in (*leaks[name], *alerts, *row_warnings(table, rows, name, lags))
    ]
    names = list(dict.fromkeys([*spec.targets, *lags, *watched_columns(spec)]))
    prepared = FitRows(
        rows.points,
        rows.training_count,
        rows.left_out,
        rows.layout,
        spec,
        scaled,
        [],
        encoding,
        shapes,
        shape_cost + cost,
        ignored,
        examples,
        table,
        every_series,
        tested,
        latest=_latest(with_future, kept_history(table, spec, rows.points.longest_lag), spec.targets, names),
        warnings=list(dict.fromkeys(warnings)),
    )
    asked, targets = without_questions(spec) if spec.backtest else spec, []
    for name in spec.targets:
        notes = Notes(prepared.warnings, alerts, [], leaks[name])
        found = target_rows(trained, asked, rows, name, prepared, whole, notes, baseline_fit)
        targets.append(replace(found, spec=spec))
    return replace(prepared, targets=targets)
