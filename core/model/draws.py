"""A fitted model: its weighted draws, its predictors, and its self-contained safetensors file."""

import json
from dataclasses import asdict, dataclass
from typing import Any, Literal

import numpy as np
import safetensors.numpy
from pydantic import Field
from scipy.special import logsumexp

from ergocert.core.arrays import Floats, Integers
from ergocert.core.documents import Document
from ergocert.core.errors import InputError
from ergocert.core.metrics.metric import class_chances, logits_of
from ergocert.core.network import Network
from ergocert.core.rows.encoding import Encoding

DRAWS_FORMAT = 1

Predictor = Literal["mean", "network", "draw"]
Precision = Literal["float32", "float64"]


class PredictorChoice(Document):
    predictor: Predictor | None = Field(default=None, description="By default, that of the certificate's headline.")


class ExportOptions(PredictorChoice):
    precision: Precision = Field(
        default="float32", description="Of the input and output. Values with a large offset need float64."
    )


@dataclass(frozen=True)
class Model:
    """The erm estimator has one network, no temperature, and an empty `log_w` and `log_zs`."""

    network: Network
    encoding: Encoding
    weights: Floats  # [draws, D]
    shares: Floats  # W
    log_w: Floats
    temperature: float | None
    runs: Integers  # which independent run each draw came from
    log_zs: Floats  # log Ẑ of each run
    network_index: int  # the draw with the lowest pac_bayes bound
    draw_index: int  # the draw picked by W

    @classmethod
    def of_one(cls, network: Network, encoding: Encoding, weights: Floats) -> "Model":
        return cls(network, encoding, weights[None], np.ones(1), np.empty(0), None, np.zeros(1, int), np.empty(0), 0, 0)

    @property
    def log_z(self) -> float | None:
        """Of the pooled runs."""
        return float(logsumexp(self.log_zs) - np.log(len(self.log_zs))) if len(self.log_zs) else None

    @property
    def active_weights(self) -> int:
        """Of the `network` predictor."""
        return int(np.count_nonzero(self.weights[self.network_index]))

    def index_of(self, predictor: Predictor) -> int | None:
        """The one draw that a predictor is, or None for a mean of several."""
        if predictor == "mean" and len(self.weights) > 1:
            return None
        return self.draw_index if predictor == "draw" else self.network_index

    def predict(self, predictor: Predictor, inputs: Floats) -> list[Floats]:
        """For each target, exact float64 predictions from scaled inputs."""
        if (only := self.index_of(predictor)) is not None:
            return self._predict_one(only, inputs)
        each = ((share, self._predict_one(index, inputs)) for index, share in enumerate(self.shares))
        if self.encoding.loss == "square":
            return list(np.asarray(sum(share * np.array(predictions) for share, predictions in each)))
        # Every class is summed, so that neither a small probability nor an exact tie is lost to rounding.
        return [logits_of(np.asarray(sum(share * class_chances(logits) for share, (logits,) in each)))]

    def spread(self, inputs: Floats) -> Floats:
        """The draws' standard deviation under W: [rows, targets] of values, or [rows, classes] of probabilities."""

        def shown(index: int) -> Floats:
            predictions = self._predict_one(index, inputs)
            return np.column_stack(predictions) if self.encoding.loss == "square" else class_chances(predictions[0])

        # Measured from one draw, so that a large offset does not swamp the differences.
        centre = shown(self.draw_index)
        first, second = np.zeros_like(centre), np.zeros_like(centre)
        for index, share in enumerate(self.shares):
            gaps = shown(index) - centre
            first += share * gaps
            second += share * gaps**2
        return np.asarray(np.sqrt(np.maximum(second - first**2, 0)))

    def _predict_one(self, index: int, inputs: Floats) -> list[Floats]:
        return self.encoding.predictions(self.network.forward(self.weights[index], inputs))

    def describe(self) -> dict[str, Any]:
        return {
            "inputs": [item.describe() for item in self.encoding.inputs],
            "network": asdict(self.network),
            "parameters": self.network.parameters,
            "active_weights": self.active_weights,
            "draws": len(self.weights),
            "temperature": self.temperature,
            "log_z": self.log_z,
        }

    def _header(self) -> dict[str, Any]:
        return {
            "format": DRAWS_FORMAT,
            "network": asdict(self.network),
            "encoding": self.encoding.to_dict(),
            "temperature": self.temperature,
            "log_z": self.log_z,
            "network_index": self.network_index,
            "draw_index": self.draw_index,
        }

    def _tensors(self) -> dict[str, Floats | Integers]:
        return {
            "weights": self.weights,
            "W": self.shares,
            "log_w": self.log_w,
            "runs": self.runs,
            "log_zs": self.log_zs,
        }

    def to_dict(self) -> dict[str, Any]:
        return self._header() | {name: tensor.tolist() for name, tensor in self._tensors().items()}

    def to_safetensors(self) -> bytes:
        """The header is one key: safetensors writes several in any order, which would change the file's hash."""
        tensors = {name: np.ascontiguousarray(tensor) for name, tensor in self._tensors().items()}
        return safetensors.numpy.save(tensors, metadata={"ergocert": json.dumps(self._header())})

    @classmethod
    def from_safetensors(cls, data: bytes) -> "Model":
        try:
            tensors = safetensors.numpy.load(data)
            # The library reads metadata only from a path.
            header = json.loads(
                json.loads(data[8 : 8 + int.from_bytes(data[:8], "little")])["__metadata__"]["ergocert"]
            )
        except (safetensors.SafetensorError, KeyError):
            raise InputError("This is not a file of Ergocert draws.") from None
        if (found := header.pop("format")) > DRAWS_FORMAT:
            raise InputError(f"These draws have format {found}, which needs a newer Ergocert.")
        network, encoding = Network(**header.pop("network")), Encoding.parse(header.pop("encoding"))
        del header["log_z"]
        header |= {"shares": tensors.pop("W"), **tensors}
        return cls(network, encoding, **header)
