"""A model with its certificate. The service, the library and the commands all predict through this."""

from collections.abc import Sequence
from typing import NamedTuple

from ergocert.core.arrays import Floats, Integers
from ergocert.core.certificate.document import Certificate
from ergocert.core.model import Model, predict
from ergocert.core.model.options import ExportOptions, Predictor, PredictorChoice
from ergocert.core.model.predict import Forecast, Prediction
from ergocert.core.tables import conform
from ergocert.core.tables.conform import Record
from ergocert.core.tables.table import Table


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

    def predict(self, rows: Table | Sequence[Record], choice: PredictorChoice) -> list[Prediction]:
        """In the order of the rows, which are also all that lags are taken from."""
        table, places = self.conform(rows)
        predictions = predict.predict(self.model, self.predictor(choice), table)
        return [predictions[place] for place in places]

    def forecast(self, latest: Table, choice: PredictorChoice) -> Forecast:
        return predict.forecast(self.model, self.predictor(choice), latest)

    def inputs(self, rows: Table | Sequence[Record]) -> Floats:
        table, places = self.conform(rows)
        return predict.inputs_of(self.model, table)[places]

    def to_onnx(self, options: ExportOptions) -> bytes:
        from ergocert.core.model.export import to_onnx  # onnx is slow to load

        return to_onnx(self.model, self.predictor(options), options.precision)
