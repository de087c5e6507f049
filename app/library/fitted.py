"""This module holds a fitted model together with its certificate, and saves and loads the pair."""

from dataclasses import dataclass
from os import PathLike
from pathlib import Path

import pandas as pd

from ergocert.app.library.evidence import checked_evidence
from ergocert.app.library.frames import Frame, frame_of, rows_of
from ergocert.core.arrays import Floats
from ergocert.core.certificate.records.certificate import Certificate
from ergocert.core.certified import CertifiedModel
from ergocert.core.documents import parse_json
from ergocert.core.errors import InputError, quote
from ergocert.core.forecasters.earlier_fit import BaselineFit
from ergocert.core.model import Model
from ergocert.core.model.forecast import Forecast, ForecastOptions, require_whole
from ergocert.core.model.options import ExportOptions, Precision, Predictor, PredictorChoice
from ergocert.core.tables.table import Table
from ergocert.core.verification.mismatch import check_hash

_CERTIFICATE, _DRAWS, _EVIDENCE = "certificate.json", "draws.safetensors", "evidence.parquet"


class MissingFitError(InputError, FileNotFoundError):
    """A folder holds no saved fit."""


@dataclass(frozen=True, repr=False, eq=False)
class Fitted:
    """Holds a fitted model and its certificate, to predict with, export or save.

    Wherever `predictor` is left out, it is the one that the certificate's headline is about.
    """

    model: Model
    certificate: Certificate
    evidence_parquet: bytes | None = None

    @classmethod
    def of(cls, draws: bytes, certificate: Certificate, evidence: bytes | None = None) -> "Fitted":
        """Pair a safetensors file of draws with its certificate. Raise `InputError` if they are of different fits."""
        if list(check_hash("draws", certificate.draws_sha256, draws)):
            raise InputError("These draws are not the ones that the certificate is about. Take both from one fit.")
        return cls(Model.from_safetensors(draws), certificate, evidence)

    def __repr__(self) -> str:
        return f"<Fitted: {self.certificate.summary}>"

    @property
    def _certified(self) -> CertifiedModel:
        return CertifiedModel(self.model, self.certificate)

    def _history(self, frame: Frame, future: Frame | None) -> Table:
        """Read a frame as the table that a forecast starts from, adding any `future` values that are known ahead."""
        latest = self._certified.history(rows_of(frame))
        return latest if future is None else self._certified.with_future(latest, rows_of(future))

    def predict(self, frame: Frame, predictor: Predictor | None = None) -> pd.DataFrame:
        """Predict each row of a stretch of the series, under the same index. Lags come from the frame itself.

        `spread` is how much the posterior's draws disagree. It is no prediction interval, and no guarantee.
        """
        choice = PredictorChoice.parse({"predictor": predictor})
        return frame_of(self._certified.predict(rows_of(frame), choice), frame.index)

    def forecast(
        self,
        frame: Frame,
        predictor: Predictor | None = None,
        future: Frame | None = None,
        *,
        total: str | None = None,
        explain: bool = False,
    ) -> Forecast:
        """Forecast each series of the frame, starting `horizon` steps past its last outcome.

        Later rows of the frame, or `future`, supply what is known ahead. Intervals and quantiles adapt to the outcomes
        that are later than the fitted file's. `total` names one of the spec's `totals`, to forecast in place of each
        step. With `explain`, each step has each column's `contributions` to its value.
        """
        options = ForecastOptions.parse({"predictor": predictor, "total": total, "explain": explain})
        answer = self._certified.forecast(self._history(frame, future), options)
        return answer if future is None else require_whole(answer)

    def path(
        self,
        frame: Frame,
        predictor: Predictor | None = None,
        future: Frame | None = None,
        *,
        total: str | None = None,
        explain: bool = False,
    ) -> pd.DataFrame:
        """Give the path of `forecast` as a frame, with a row for each step. A missing future value is refused."""
        options = ForecastOptions.parse({"predictor": predictor, "total": total, "explain": explain})
        return self._certified.path(self._history(frame, future), options)

    @property
    def importance(self) -> dict[str, float]:
        """Give each other column's rise in held-out error when it is replaced by its usual value, the largest first."""
        return dict(self.model.importance or {})

    def inputs(self, frame: Frame) -> Floats:
        """Build the ONNX model's inputs, as [rows, inputs] in the frame's units, with NaN where one is lacking."""
        return self._certified.inputs(rows_of(frame))

    def to_onnx(self, predictor: Predictor | None = None, precision: Precision = "float32") -> bytes:
        """Export a predictor as the bytes of an ONNX file, whose input and output have this `precision`."""
        return self._certified.to_onnx(ExportOptions.parse({"predictor": predictor, "precision": precision}))

    def as_baseline(self, sha256: str) -> BaselineFit:
        """Wrap this fit as the baseline for another model's certificate, on the data whose hash is `sha256`."""
        return self._certified.as_baseline(sha256)

    @property
    def evidence(self) -> pd.DataFrame:
        """List every counted prediction beside its outcome, one to a row. Raise `InputError` if the fit has none."""
        return checked_evidence(self.certificate, self.evidence_parquet).to_frame()

    def save_evidence(self, file: str | PathLike[str]) -> None:
        """Write the evidence for `ergocert verify`: as Parquet if the name ends in .parquet, and otherwise as CSV."""
        checked_evidence(self.certificate, self.evidence_parquet).write(file)

    def save(self, folder: str | PathLike[str]) -> None:
        """Write certificate.json, draws.safetensors and evidence.parquet into `folder`, for `load` and `verify`."""
        (path := Path(folder)).mkdir(parents=True, exist_ok=True)
        (path / _DRAWS).write_bytes(self.model.to_safetensors())
        (path / _CERTIFICATE).write_bytes(self.certificate.to_json().encode())
        if self.evidence_parquet:
            (path / _EVIDENCE).write_bytes(self.evidence_parquet)
        else:
            (path / _EVIDENCE).unlink(missing_ok=True)  # that of a fit which was saved here before


def load(folder: str | PathLike[str]) -> Fitted:
    """Load the fit that `Fitted.save` wrote to `folder`. Nothing is unpickled, and torch is not loaded.

    It raises `MissingFitError` if the folder has no certificate, and `InputError` if the draws are of another fit.
    """
    if not isinstance(folder, str | PathLike) or not Path(folder, _CERTIFICATE).is_file():
        raise MissingFitError(f"{quote(folder)} is no folder that a fit was saved to: it has no {_CERTIFICATE}.")
    certificate = Certificate.from_stored(parse_json(Path(folder, _CERTIFICATE).read_bytes()))
    evidence = file.read_bytes() if (file := Path(folder, _EVIDENCE)).is_file() else None
    return Fitted.of(Path(folder, _DRAWS).read_bytes(), certificate, evidence)
