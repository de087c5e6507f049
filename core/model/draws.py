"""This module defines a fitted model: its weighted draws, its predictors, and its self-contained safetensors file."""

import json
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
import safetensors.numpy
from scipy.special import logsumexp

from ergocert.core.arrays import Floats, Integers
from ergocert.core.documents import Document, optional
from ergocert.core.errors import InputError
from ergocert.core.features.encoding import Encoding
from ergocert.core.features.feature import FeatureFacts
from ergocert.core.intervals.state import IntervalState
from ergocert.core.metrics.predictions import class_chances, logits_of
from ergocert.core.model.options import Predictor
from ergocert.core.network import Network

DRAWS_FORMAT = 3

_RECORD = "record"
_TENSORS = {"weights": "weights", "W": "shares", "log_w": "log_w", "runs": "runs", "log_zs": "log_zs"}


class Header(Document):
    """The metadata of a file of draws: all that a model holds apart from its tensors."""

    format: int
    network: Network
    encoding: Encoding
    temperature: float | None
    log_z: float | None
    network_index: int
    draw_index: int
    intervals: IntervalState | None = optional()
    usual: dict[str, float] | None = optional()
    importance: dict[str, float] | None = optional()
    trained_through: int | None = optional()
    folds: list["Header"] | None = optional()


class ModelFacts(Document):
    """A summary of a fitted model: its inputs, its size and its temperature."""

    inputs: list[FeatureFacts]
    network: Network
    parameters: int
    active_weights: int
    draws: int
    temperature: float | None
    log_z: float | None
    history: int | None = optional(description="The steps before a forecast that its inputs read.")
    importance: dict[str, float] | None = optional(description="As in `diagnostics`, which some fits do not have.")


@dataclass(frozen=True)
class Model:
    """Holds a fit's weighted draws of a network's weights, with the encoding that turns rows into its inputs.

    The erm estimator has one network, no temperature, and an empty `log_w` and `log_zs`.
    """

    network: Network
    encoding: Encoding
    weights: Floats  # [draws, D]
    shares: Floats  # W, each draw's mass in the mean
    log_w: Floats
    temperature: float | None
    runs: Integers  # which independent run each draw came from
    log_zs: Floats  # log Ẑ of each run
    network_index: int  # the draw with the lowest pac_bayes bound
    draw_index: int  # the draw picked by W
    intervals: IntervalState | None = None
    usual: dict[str, float] | None = None  # the usual value of each other column, unless each series has its own
    importance: dict[str, float] | None = None  # each other column's rise in held-out error when it is made usual
    trained_through: int | None = None  # in a back-tested fit, the time of the last row that it saw
    folds: tuple["Model", ...] = ()  # the back-test's models, oldest first. They serve no forecast
    format: int = DRAWS_FORMAT  # that of the file which it was read from
    # A certificate names the hash of the file, which another version might not write to the byte.
    _file: bytes | None = field(default=None, init=False, repr=False, compare=False)

    @classmethod
    def of_one(cls, network: Network, encoding: Encoding, weights: Floats) -> "Model":
        """Make a model of a single weight vector, with no posterior."""
        return cls(network, encoding, weights[None], np.ones(1), np.empty(0), None, np.zeros(1, int), np.empty(0), 0, 0)

    @classmethod
    def of_level(cls, network: Network, encoding: Encoding) -> "Model":
        """Make a model that forecasts its level. No weight changes its predictions, so a bound pays for none."""
        encoding = encoding.model_copy(update={"shrinkage": 0.0})
        return replace(cls.of_one(network, encoding, np.zeros(network.parameters)), log_w=np.zeros(1))

    @property
    def is_level(self) -> bool:
        """Say whether no network was fitted, so that the model forecasts its level."""
        return not self.weights.any()

    @property
    def log_z(self) -> float | None:
        """Return the log of the mean of the runs' estimates of the normalising constant, or None with no posterior."""
        return float(logsumexp(self.log_zs) - np.log(len(self.log_zs))) if len(self.log_zs) else None

    @property
    def active_weights(self) -> int:
        """Count the weights of the `network` predictor that are not zero."""
        return int(np.count_nonzero(self.weights[self.network_index]))

    @property
    def leading(self) -> Predictor:
        """Return the predictor that the intervals are centred on."""
        return "network" if self.intervals and self.intervals.predictor == "network" else "mean"

    @property
    def has_interval(self) -> bool:
        """Say whether its predictions come with prediction intervals."""
        return bool(self.intervals and self.intervals.has_interval)

    def index_of(self, predictor: Predictor) -> int | None:
        """Return the index of the one draw that a predictor uses, or None if it is a mean of several."""
        if predictor == "mean" and len(self.weights) > 1:
            return None
        return self.draw_index if predictor == "draw" else self.network_index

    def predict(self, predictor: Predictor, inputs: Floats) -> list[Floats]:
        """Predict each target in exact float64 from scaled inputs [rows, inputs]. Classes are predicted as logits."""
        if (only := self.index_of(predictor)) is not None:
            return self._predict_one(only, inputs)
        each = ((mass, self._predict_one(index, inputs)) for index, mass in enumerate(self.shares))
        if not self.encoding.is_of_classes:
            return list(np.asarray(sum(mass * np.array(predictions) for mass, predictions in each)))
        # Every class is summed, so that neither a small probability nor an exact tie is lost to rounding.
        return [logits_of(np.asarray(sum(mass * class_chances(logits) for mass, (logits,) in each)))]

    def spread(self, inputs: Floats) -> Floats:
        """Return the weighted standard deviation of the draws' predictions, from scaled inputs [rows, inputs].

        It is [rows, targets] for values, and [rows, classes] for probabilities.
        """

        def shown(index: int) -> Floats:
            """Return one draw's values or probabilities, as a matrix with a row for each input row."""
            predictions = self._predict_one(index, inputs)
            return class_chances(predictions[0]) if self.encoding.is_of_classes else np.column_stack(predictions)

        # Measured from one draw, so that a large offset does not swamp the differences.
        centre = shown(self.draw_index)
        first, second = np.zeros_like(centre), np.zeros_like(centre)
        for index, mass in enumerate(self.shares):
            gaps = shown(index) - centre
            first += mass * gaps
            second += mass * gaps**2
        return np.asarray(np.sqrt(np.maximum(second - first**2, 0)))

    def _predict_one(self, index: int, inputs: Floats) -> list[Floats]:
        """Predict each target from scaled inputs with the draw at `index`."""
        return self.encoding.predictions(self.network.forward(self.weights[index], inputs), inputs)

    @property
    def facts(self) -> ModelFacts:
        """Summarise the model's inputs, size and temperature."""
        return ModelFacts(
            inputs=[item.facts for item in self.encoding.inputs],
            network=self.network,
            parameters=self.network.parameters,
            active_weights=self.active_weights,
            draws=len(self.weights),
            temperature=self.temperature,
            log_z=self.log_z,
            history=self.encoding.history,
            importance=self.importance,
        )

    def describe(self) -> dict[str, Any]:
        """Return the model's `facts` as a dictionary for JSON."""
        return self.facts.to_dict()

    def _header(self) -> Header:
        """Make the file's header, which holds those of the folds."""
        fields = {name: getattr(self, name) for name in Header.model_fields}
        return Header(**fields | {"folds": [fold._header() for fold in self.folds] or None})

    def _tensors(self, prefix: str = "") -> dict[str, Floats | Integers]:
        """Return the arrays of the model and its folds, under their names in the file."""
        tensors = {prefix + name: getattr(self, attribute) for name, attribute in _TENSORS.items()}
        for place, fold in enumerate(self.folds):
            tensors |= fold._tensors(f"folds.{place}.")
        return tensors

    @classmethod
    def _from_parts(cls, header: Header, tensors: dict[str, Any], prefix: str = "") -> "Model":
        """Put a model and its folds together from a file's header and tensors."""
        fields = {name: getattr(header, name) for name in Header.model_fields.keys() - {"log_z", "folds"}}
        folds = (cls._from_parts(one, tensors, f"folds.{place}.") for place, one in enumerate(header.folds or []))
        arrays = {attribute: tensors[prefix + name] for name, attribute in _TENSORS.items()}
        return cls(**fields, **arrays, folds=tuple(folds))

    def to_dict(self) -> dict[str, Any]:
        """Return the whole model for JSON: its header, and its tensors as lists."""
        return self._header().to_dict() | {name: tensor.tolist() for name, tensor in self._tensors().items()}

    def to_safetensors(self) -> bytes:
        """Write the model as a safetensors file, or return the very bytes that it was read from.

        The header is one key, since safetensors writes several in any order, which would change the file's hash.
        """
        if self._file is not None:
            return self._file
        tensors: dict[str, Any] = {name: np.ascontiguousarray(tensor) for name, tensor in self._tensors().items()}
        header = self._header()
        if self.intervals:
            # A large panel's record would pass the limit on a header's size.
            tensors[_RECORD] = np.frombuffer(self.intervals.record_parquet, np.uint8)
            header = header.model_copy(update={"intervals": self.intervals.with_record(b"")})
        return safetensors.numpy.save(tensors, metadata={"ergocert": json.dumps(header.to_dict())})

    @classmethod
    def from_safetensors(cls, data: bytes) -> "Model":
        """Read a model from its file's bytes. Raise `InputError` if they are not draws, or are of a newer format."""
        try:
            tensors = safetensors.numpy.load(data)
            # The library reads metadata only from a path.
            stored = json.loads(
                json.loads(data[8 : 8 + int.from_bytes(data[:8], "little")])["__metadata__"]["ergocert"]
            )
            if stored["format"] > DRAWS_FORMAT:
                raise InputError(f"These draws have format {stored['format']}, which needs a newer Ergocert.")
            model = cls._from_parts(Header.read(stored), tensors)
            if model.intervals and not model.intervals.record:
                model = replace(model, intervals=model.intervals.with_record(tensors[_RECORD].tobytes()))
        except (safetensors.SafetensorError, KeyError):
            raise InputError("This is not a file of Ergocert draws.") from None
        object.__setattr__(model, "_file", data)
        return model
