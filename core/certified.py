"""A model with its certificate. The service, the library and the commands all predict through this."""

from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from ergocert.core.arrays import Flags, Floats, Integers
from ergocert.core.certificate.document import Certificate
from ergocert.core.errors import InputError, quote, steps
from ergocert.core.intervals.state import IntervalState
from ergocert.core.metrics.decision import Decision
from ergocert.core.model import Model, predict
from ergocert.core.model.forecast import Forecast, ForecastOptions, forecast
from ergocert.core.model.options import ExportOptions, Predictor, PredictorChoice
from ergocert.core.model.predict import Prediction
from ergocert.core.rows.baselines import BaselineFit, BaselineFitFacts
from ergocert.core.rows.inputs import lags_of
from ergocert.core.rows.series import Series
from ergocert.core.tables import conform
from ergocert.core.tables.conform import Record
from ergocert.core.tables.later import as_long
from ergocert.core.tables.table import Table
from ergocert.core.tables.text import match_name
from ergocert.core.tables.time.clock import Clock

_STRAY = Prediction(
    time=None, value=None, probabilities=None, spread=None, reason="This row's time is off the series' clock."
)


class CertifiedModel(NamedTuple):
    model: Model
    certificate: Certificate
    observed: IntervalState | None = None  # the intervals, where observations have moved them on

    @property
    def _intervals(self) -> IntervalState | None:
        return self.observed or self.model.intervals

    def predictor(self, choice: PredictorChoice) -> Predictor:
        return choice.predictor or self.certificate.default_predictor

    def conform(self, rows: Table | Sequence[Record], with_outcomes: bool = False) -> tuple[Table, Integers]:
        """The rows as the fitted file was read, in time order, and the place there of each.

        Intervals, and `with_outcomes`, also take those of the targets that the rows have but the model does not read.
        """
        encoding, present = self.model.encoding, rows.columns if isinstance(rows, Table) else rows[0]
        unread = [
            one for one in encoding.targets if one not in encoding.columns and match_name(one.name, present) in present
        ]
        columns = [*encoding.columns, *(unread if with_outcomes or self._intervals else [])]
        if isinstance(rows, Table):
            return conform.from_table(rows, encoding.clock, columns, encoding.series_by or ())
        options = self.certificate.dataset.read_options
        return conform.from_records(rows, encoding.clock, columns, options, encoding.series_by or ())

    def history(self, rows: Sequence[Record]) -> Table:
        """What a forecast starts from."""
        rows = as_long(rows, self.model.encoding.clock, self.certificate.dataset.read_options)
        return self.conform(rows, with_outcomes=True)[0]

    def with_future(self, latest: Table, rows: Sequence[Record]) -> Table:
        """With rows of what is known ahead. With no time column, they follow the last outcome."""
        spec, options = self.certificate.resolved_spec, self.certificate.dataset.read_options
        early = {item.column for item in self.model.encoding.inputs if item.is_lag and item.lag < spec.horizon}
        rows = conform.with_blanks(rows, latest.columns.keys() - early)
        by = latest.panel.by if latest.panel else ()
        future = conform.from_records(rows, latest.clock, list(latest.columns.values()), options, by)[0]
        if not latest.clock.columns:
            future = replace(future, times=future.times + latest.past(spec.targets).times[-1])
        return latest.with_later(future, spec.targets)

    def predict(self, rows: Table | Sequence[Record], choice: PredictorChoice) -> list[Prediction]:
        """In the order of the rows, which are also all that lags are taken from."""
        table, places = self.conform(rows)
        entries = predict.predict(self.model, self.predictor(choice), table, self._intervals)
        return [_STRAY if place == conform.STRAY else entries[place] for place in places]

    def forecast(self, latest: Table, options: ForecastOptions) -> Forecast:
        return forecast(self.model, self.predictor(options), latest, self._intervals, options)

    def inputs(self, rows: Table | Sequence[Record]) -> Floats:
        """With intervals, the last two are the distances from the prediction down and up to their ends."""
        (table, places), model = self.conform(rows), self.model
        values = predict.input_matrix(model, table, wanted := predict.rows_of(model, table))
        if self._intervals:
            (centres,) = predict.predict_values(model, model.leading, values)
            ends = predict.interval_ends(model, self._intervals, table, wanted, centres)
            values = np.column_stack([values, centres - ends[:, 0], ends[:, 1] - centres])
        return np.where((places == conform.STRAY)[:, None], np.nan, values[places])

    def to_onnx(self, options: ExportOptions) -> bytes:
        from ergocert.core.model.export import to_onnx  # onnx is slow to load

        return to_onnx(self.model, self.predictor(options), options.precision)

    def _unseen(self, clock: Clock, times: Integers) -> Flags:
        """The rows that are later than all that it was trained on."""
        bounds = self.certificate.bounds
        if starts := [one.start for one in bounds if (one.evidence, one.claim) == ("holdout", "observed") and one.rows]:
            return times >= clock.read_one("from", starts[0] or 0)
        # With no held-out rows, a last part of a block may have been trained on and not counted.
        last = max(clock.read_one("to", one.end or 0) for one in bounds)
        return times > clock.advance(last, self.certificate.resolved_spec.furthest - 1)

    def as_baseline(self, sha256: str) -> BaselineFit:
        """For the data set with this hash."""
        encoding, predictor = self.model.encoding, self.certificate.default_predictor
        if not encoding.clock.columns and sha256 != self.certificate.dataset.sha256:
            raise InputError(
                "The `baseline` fit has no time column, so it is unknown which rows of another file it trained on."
            )

        def predictions(table: Table, rows: Series, target: str) -> Floats:
            ours = {column.name: column for column in encoding.targets}
            if target not in ours or ours[target].labels != table.columns[target].labels:
                raise InputError(f"The `baseline` fit does not predict {quote(target)}, or not with the same labels.")
            if table.clock.step_text != encoding.clock.step_text:
                raise InputError(
                    f"The `baseline` fit has a time step of {encoding.clock.step_text}, and these rows another."
                )
            if rows.steps.max() > (encoding.steps or 1):
                raise InputError(
                    f"The `baseline` fit forecasts {steps(encoding.steps or 1)}. Give both the same `steps`."
                )
            known, places = self.conform(table)
            found = places[table.places(rows.ticks, rows.members)]
            wanted = replace(encoding.rows_of(known).take(found), steps=rows.steps)
            # Each origin too must be later than its training.
            firsts = table.places(rows.ticks - rows.steps + 1, rows.members)
            is_unseen = self._unseen(table.clock, table.times[firsts]) & (firsts >= 0) & (found != conform.STRAY)
            inputs = np.where(is_unseen[:, None], predict.input_matrix(self.model, known, wanted), np.nan)
            return predict.predict_values(self.model, predictor, inputs)[list(ours).index(target)]

        facts = BaselineFitFacts(
            certificate=self.certificate.id, draws_sha256=str(self.certificate.draws_sha256), predictor=predictor
        )
        lags, decision = lags_of(encoding.inputs), encoding.decision or Decision()
        return BaselineFit(
            facts, encoding.horizon, lags, encoding.history, encoding.is_of_classes, predictions, decision
        )
