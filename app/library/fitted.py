"""A model with its certificate."""

from dataclasses import dataclass
from os import PathLike
from pathlib import Path

import pandas as pd

from ergocert.app.library.frames import Frame, Json, frame_of, records_of
from ergocert.core.arrays import Floats, Integers
from ergocert.core.certificate.document import Certificate
from ergocert.core.documents import parse_json
from ergocert.core.errors import InputError
from ergocert.core.model import predict
from ergocert.core.model.draws import ExportOptions, Model, Precision, Predictor
from ergocert.core.rows.inputs import input_values
from ergocert.core.tables import conform
from ergocert.core.tables.options import ReadOptions
from ergocert.core.tables.table import Table
from ergocert.core.verification import arithmetic as verify

_CERTIFICATE, _DRAWS = "certificate.json", "draws.safetensors"


@dataclass(frozen=True, repr=False, eq=False)
class Fitted:
    """Wherever `predictor` is left out, it is the one that the certificate's headline is about."""

    model: Model
    certificate: Certificate

    @classmethod
    def of(cls, draws: bytes, certificate: Certificate) -> "Fitted":
        if list(verify.check_hash("draws", certificate.draws_sha256, draws)):
            raise InputError("These draws are not the ones that the certificate is about. Take both from one fit.")
        return cls(Model.from_safetensors(draws), certificate)

    def __repr__(self) -> str:
        return f"<Fitted: {self.certificate.summary}>"

    def _predictor(self, asked: Predictor | None) -> Predictor:
        return ExportOptions.parse({"predictor": asked}).predictor or self.certificate.default_predictor

    def _table(self, frame: Frame) -> tuple[Table, Integers]:
        encoding, options = self.model.encoding, ReadOptions.parse(self.certificate.dataset.upload)
        return conform.from_records(records_of(frame), encoding.clock, encoding.columns, options)

    def predict(self, frame: Frame, predictor: Predictor | None = None) -> pd.DataFrame:
        """A row for each row of a stretch of the series, under the same index. Lags come from the frame itself.

        `spread` is how much the posterior's draws disagree. It is no prediction interval, and no guarantee.
        """
        table, places = self._table(frame)
        entries = predict.predict(self.model, self._predictor(predictor), table)
        return frame_of([entries[place] for place in places], frame.index)

    def forecast(self, frame: Frame, predictor: Predictor | None = None) -> Json:
        """For `horizon` steps past the frame's latest row."""
        return predict.forecast(self.model, self._predictor(predictor), self._table(frame)[0])

    def inputs(self, frame: Frame) -> Floats:
        """What the ONNX model takes for each row: [rows, inputs] in the frame's units, NaN where one is lacking."""
        table, places = self._table(frame)
        return input_values(table, self.model.encoding.inputs, table.ticks, table.times)[places]

    def to_onnx(self, predictor: Predictor | None = None, precision: Precision = "float32") -> bytes:
        from ergocert.core.model.export import to_onnx

        return to_onnx(self.model, self._predictor(predictor), ExportOptions.parse({"precision": precision}).precision)

    def save(self, folder: str | PathLike[str]) -> None:
        """Writes certificate.json and draws.safetensors, which `load` and `ergocert verify` read."""
        (path := Path(folder)).mkdir(parents=True, exist_ok=True)
        (path / _DRAWS).write_bytes(self.model.to_safetensors())
        (path / _CERTIFICATE).write_bytes(self.certificate.model_dump_json(indent=2).encode())


def load(folder: str | PathLike[str]) -> Fitted:
    """What `Fitted.save` wrote. Nothing is unpickled, and torch is not loaded."""
    certificate = Certificate.from_stored(parse_json(Path(folder, _CERTIFICATE).read_bytes()))
    return Fitted.of(Path(folder, _DRAWS).read_bytes(), certificate)
