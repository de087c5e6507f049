"""Join a model with its certificate. The service, the library and the commands all predict through this."""

import math
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np
import pandas as pd

from ergocert.core.arrays import Floats, Integers
from ergocert.core.certificate.records.certificate import Certificate
from ergocert.core.errors import InputError, quote
from ergocert.core.forecasters.earlier_fit import BaselineFit, BaselineFitFacts
from ergocert.core.intervals.state import IntervalState
from ergocert.core.metrics.decision import Decision
from ergocert.core.model import Model, predict
from ergocert.core.model.bands import band_columns
from ergocert.core.model.forecast import Forecast, ForecastOptions, path_records, require_whole
from ergocert.core.model.forecaster import NetworkForecaster, input_matrix, predict_values
from ergocert.core.model.new_items import forecast_with_new, table_with_new
from ergocert.core.model.options import ExportOptions, Predictor, PredictorChoice
from ergocert.core.model.predict import Prediction
from ergocert.core.model.start import Start
from ergocert.core.model.totals import forecast_total
from ergocert.core.origins.backtest import LEAST_ORIGINS
from ergocert.core.origins.points import Points
from ergocert.core.tables import conform
from ergocert.core.tables.conform import SameForm, SentRows
from ergocert.core.tables.events import numbered_after
from ergocert.core.tables.later import as_long
from ergocert.core.tables.table import Table
from ergocert.core.tables.text import match_name
from ergocert.core.wording import counted

_STRAY = Prediction(
    time=None, value=None, probabilities=None, spread=None, reason="This row's time is off the series' clock."
)


class CertifiedModel(NamedTuple):
    """This is a fitted model with its certificate, ready to predict, forecast and be exported."""

    model: Model
    certificate: Certificate
    observed: IntervalState | None = None  # the intervals, where observations have moved them on

    @property
    def _intervals(self) -> IntervalState | None:
        """Give the latest state of the prediction intervals, or None if the model has none."""
        return self.observed or self.model.intervals

    def predictor(self, choice: PredictorChoice) -> Predictor:
        """Name the predictor that the caller chose, or else the certificate's default."""
        return choice.predictor or self.certificate.default_predictor

    def conform(self, rows: Table | SentRows, with_outcomes: bool = False) -> tuple[Table, Integers]:
        """Read new rows as the fitted file was read. Return them as a table in time order, and each one's place in it.

        The table has the columns that the model reads. With intervals, or `with_outcomes`, it also has any other
        targets that the rows hold. A row whose time is off the series' clock is left out, and its place is `STRAY`.
        """
        encoding = self.model.encoding
        present = set(rows.columns if isinstance(rows, Table | pd.DataFrame) else rows[0])
        unread = [
            one for one in encoding.targets if one not in encoding.columns and match_name(one.name, present) in present
        ]
        columns = [*encoding.columns, *(unread if with_outcomes or self._intervals else [])]
        if isinstance(rows, Table):
            return conform.from_table(rows, encoding.clock, columns, encoding.series_by or ())
        options = self.certificate.dataset.read_options
        return conform.from_records(rows, encoding.clock, columns, options, encoding.series_by or ())

    def history(self, rows: SameForm) -> Table:
        """Read a user's past rows, with their outcomes, into the table that a forecast starts from."""
        rows = as_long(rows, self.model.encoding.clock, self.certificate.dataset.read_options)
        return self.conform(rows, with_outcomes=True)[0]

    def with_future(self, latest: Table, rows: SameForm) -> Table:
        """Add to the `latest` table some future rows, which hold the columns that are known ahead.

        With no time column, they follow the last outcome.
        """
        spec, options = self.certificate.resolved_spec, self.certificate.dataset.read_options
        early = {item.column for item in self.model.encoding.inputs if item.is_lag and item.lag < spec.horizon}
        conform.refuse_new_labels(rows, [one for one in latest.columns.values() if one.name in early], options.missing)
        rows = conform.with_blanks(rows, latest.columns.keys() - early)
        by = latest.panel.by if latest.panel else ()
        future = conform.from_records(rows, latest.clock, list(latest.columns.values()), options, by)[0]
        if not latest.clock.columns:
            future = replace(future, times=future.times + latest.past(spec.targets).times[-1])
        return latest.with_later(numbered_after(latest, future), spec.targets)

    def predict(self, rows: Table | SentRows, choice: PredictorChoice) -> list[Prediction]:
        """Give a prediction for each of the rows, in their order. Lags are taken from these rows alone."""
        table, places = self.conform(rows)
        entries = predict.predict(self.model, self.predictor(choice), table, self._intervals)
        return [_STRAY if place == conform.STRAY else entries[place] for place in places]

    def start_at(self, latest: Table | Start) -> Start:
        """Give what forecasts from these latest rows start from."""
        return latest if isinstance(latest, Start) else Start(latest, self._intervals)

    def forecast(self, latest: Table | Start, options: ForecastOptions) -> Forecast:
        """Forecast the steps that follow the last outcome in `latest`, or the total that `options` name."""
        if options.total is not None:
            return forecast_total(self.model, self.start_at(latest), options)
        return forecast_with_new(self.model, self.predictor(options), self.start_at(latest), options)

    def path(self, latest: Table | Start, options: ForecastOptions, allows_holes: bool = False) -> pd.DataFrame:
        """Forecast every series, as a table with a row for each step. By default a missing future value is refused."""
        if options.total is not None or options.explain:
            return pd.DataFrame(path_records(require_whole(self.forecast(latest, options))))
        return table_with_new(self.model, self.predictor(options), self.start_at(latest), allows_holes)

    def inputs(self, rows: Table | SentRows) -> Floats:
        """Work out the model's inputs for each of the rows, as [rows, inputs] in the user's units.

        With intervals there are two more columns: the distances from the prediction down and up to the interval's ends.
        """
        (table, places), model = self.conform(rows), self.model
        values = input_matrix(model, table, wanted := predict.rows_of(model, table))
        if self._intervals and self._intervals.has_interval:
            (centres,) = predict_values(model, model.leading, values)
            ends = band_columns(model, self._intervals, table, wanted, centres)
            values = np.column_stack([values, centres - ends["lower"], ends["upper"] - centres])
        return np.where((places == conform.STRAY)[:, None], np.nan, values[places])

    def to_onnx(self, options: ExportOptions) -> bytes:
        """Export the chosen predictor as the bytes of an ONNX file."""
        from ergocert.core.model.export import to_onnx  # onnx is slow to load

        return to_onnx(self.model, self.predictor(options), options.precision)

    def as_baseline(self, sha256: str) -> BaselineFit:
        """Hand this fit over as the baseline of a certificate on the data set with this hash."""
        encoding, certificate = self.model.encoding, self.certificate
        if not encoding.clock.columns and sha256 != certificate.dataset.sha256:
            raise InputError(
                "The `baseline` fit has no time column, so it is unknown which rows of another file it trained on.",
                fields=["baseline"],
            )
        predictor = certificate.default_predictor
        return BaselineFit(
            BaselineFitFacts(
                certificate=certificate.id, draws_sha256=str(certificate.draws_sha256), predictor=predictor
            ),
            encoding.horizon,
            encoding.is_of_classes,
            encoding.decision or Decision(),
            self.trained_through,
            lambda target: _OnUnseenRows(self.model, predictor, target, certified=self),
        )

    @property
    def trained_through(self) -> int:
        """Give the time of the last row that the served model may have been trained on."""
        if self.model.trained_through is not None:
            return self.model.trained_through
        bounds, spec, clock = self.certificate.bounds, self.certificate.resolved_spec, self.model.encoding.clock
        held_out = [one for one in bounds if (one.evidence, one.claim) == ("holdout", "observed")]
        if starts := [one.start for one in held_out if one.rows]:
            return clock.advance(clock.read_one("from", starts[0] or 0), -spec.horizon)
        # With no held-out rows, a last part of a block may have been trained on and not counted.
        last = max(clock.read_one("to", one.end or 0) for one in bounds if one.claim == "observed")
        return clock.advance(last, spec.furthest - 1)


@dataclass(frozen=True, kw_only=True)
class _OnUnseenRows(NetworkForecaster):
    """This is a fit as the forecaster of another table. No model predicts a row that it was trained on."""

    certified: CertifiedModel
    # Its own held-out rows, which may be among these, picked one of its two predictors.
    cost: float = math.log(2)

    def _check_same_task(self, table: Table, points: Points) -> None:
        """Raise an InputError if the fit has another target, other labels, another time step or a shorter path."""
        encoding, target = self.model.encoding, self.target
        if not any((one.name, one.labels) == (target, table.columns[target].labels) for one in encoding.targets):
            raise InputError(
                f"The `baseline` fit does not predict {quote(target)}, or not with the same labels.",
                fields=["baseline"],
            )
        if table.clock.step_text != encoding.clock.step_text:
            raise InputError(
                f"The `baseline` fit has a time step of {encoding.clock.step_words}, and these rows another.",
                fields=["baseline"],
            )
        if points.steps.max() > (encoding.steps or 1):
            raise InputError(
                f"The `baseline` fit forecasts {counted(encoding.steps or 1, 'step')}. Give both the same `steps`.",
                fields=["baseline", "steps"],
            )

    def predict(self, table: Table, points: Points) -> Floats:
        """Predict each point with a model that was trained before its origin, or give NaN where there is none.

        That is the served model. Only if it can predict too few origins do the models of its back-test take the earlier
        ones, so that two fits to the same rows can be compared.
        """
        self._check_same_task(table, points)
        known, places = self.certified.conform(table)
        found, origins = places[table.places(points.ticks, points.series_ids)], points.origins
        wanted = replace(self.model.encoding.rows_of(known).take(found), steps=points.steps)
        is_open, end = found != conform.STRAY, table.tick_of(self.certified.trained_through)
        folds = self.model.folds if len(np.unique(origins[origins >= end])) < LEAST_ORIGINS else ()
        outputs = self.model.encoding.outputs if self.model.encoding.is_of_classes else 1
        predictions = np.full((len(points), outputs) if outputs > 1 else len(points), np.nan)
        for model in (self.model, *folds[::-1]):
            first = end if model.trained_through is None else table.tick_of(model.trained_through)
            is_its = is_open & (origins >= first)
            if is_its.any() and all(column.name in known.columns for column in model.encoding.columns):
                forecaster = NetworkForecaster(model, self.predictor, self.target)
                predictions[is_its], is_open = forecaster.predict(known, wanted.take(is_its)), is_open & ~is_its
        return predictions
