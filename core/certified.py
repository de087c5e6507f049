"""A model with its certificate. The service, the library and the commands all predict through this."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from ergocert.core.arrays import Flags, Floats, Integers
from ergocert.core.certificate.document import Certificate
from ergocert.core.errors import InputError, quote
from ergocert.core.model import Model, predict
from ergocert.core.model.options import ExportOptions, Predictor, PredictorChoice
from ergocert.core.model.predict import Forecast, Prediction
from ergocert.core.rows.baselines import BaselineFit, BaselineFitFacts
from ergocert.core.rows.inputs import lags_of
from ergocert.core.tables import conform
from ergocert.core.tables.conform import Record
from ergocert.core.tables.table import Table
from ergocert.core.tables.text import match_name

_STRAY = Prediction(
    time=None, value=None, probabilities=None, spread=None, reason="This row's time is off the series' clock."
)


class CertifiedModel(NamedTuple):
    model: Model
    certificate: Certificate

    def predictor(self, choice: PredictorChoice) -> Predictor:
        return choice.predictor or self.certificate.default_predictor

    def conform(self, rows: Table | Sequence[Record]) -> tuple[Table, Integers]:
        """The rows as the fitted file was read, in time order, and the place there of each."""
        clock, columns = self.model.encoding.clock, self.model.encoding.columns
        if isinstance(rows, Table):
            return conform.from_table(rows, clock, columns)
        return conform.from_records(rows, clock, columns, self.certificate.dataset.read_options)

    def with_outcomes(self, rows: Sequence[Record]) -> Table:
        """With those of the targets that the rows have, though the model may not read them."""
        encoding = self.model.encoding
        targets = [
            one for one in encoding.targets if one not in encoding.columns and match_name(one.name, rows[0]) in rows[0]
        ]
        return conform.from_records(
            rows, encoding.clock, [*encoding.columns, *targets], self.certificate.dataset.read_options
        )[0]

    def predict(self, rows: Table | Sequence[Record], choice: PredictorChoice) -> list[Prediction]:
        """In the order of the rows, which are also all that lags are taken from."""
        table, places = self.conform(rows)
        predictions = predict.predict(self.model, self.predictor(choice), table)
        return [_STRAY if place == conform.STRAY else predictions[place] for place in places]

    def forecast(self, latest: Table, choice: PredictorChoice) -> Forecast:
        return predict.forecast(self.model, self.predictor(choice), latest)

    def inputs(self, rows: Table | Sequence[Record]) -> Floats:
        table, places = self.conform(rows)
        return np.where((places == conform.STRAY)[:, None], np.nan, predict.inputs_of(self.model, table)[places])

    def to_onnx(self, options: ExportOptions) -> bytes:
        from ergocert.core.model.export import to_onnx  # onnx is slow to load

        return to_onnx(self.model, self.predictor(options), options.precision)

    def _unseen(self, table: Table) -> Flags:
        """The rows that are later than all that it was trained on."""
        bounds = self.certificate.bounds
        if starts := [one.start for one in bounds if (one.evidence, one.claim) == ("holdout", "observed") and one.rows]:
            return table.times >= table.clock.read_one("from", starts[0] or 0)
        # With no held-out rows, a last part of a block may have been trained on and not counted.
        last = max(table.clock.read_one("to", one.end or 0) for one in bounds)
        return table.times > table.clock.advance(last, self.model.encoding.horizon - 1)

    def as_baseline(self, sha256: str) -> BaselineFit:
        """For the data set with this hash."""
        encoding, predictor = self.model.encoding, self.certificate.default_predictor
        if not encoding.clock.columns and sha256 != self.certificate.dataset.sha256:
            raise InputError(
                "The `baseline` fit has no time column, so it is unknown which rows of another file it trained on."
            )

        def predictions(table: Table, target: str) -> Floats:
            ours = {column.name: column for column in encoding.targets}
            if target not in ours or ours[target].labels != table.columns[target].labels:
                raise InputError(f"The `baseline` fit does not predict {quote(target)}, or not with the same labels.")
            if table.clock.step_text != encoding.clock.step_text:
                raise InputError(
                    f"The `baseline` fit has a time step of {encoding.clock.step_text}, and these rows another."
                )
            inputs = np.where(self._unseen(table)[:, None], self.inputs(table), np.nan)
            return predict.predict_values(self.model, predictor, inputs)[list(ours).index(target)]

        facts = BaselineFitFacts(
            certificate=self.certificate.id, draws_sha256=str(self.certificate.draws_sha256), predictor=predictor
        )
        return BaselineFit(facts, encoding.horizon, lags_of(encoding.inputs), encoding.is_of_classes, predictions)
