"""The results of a fit's stages, kept so that an interrupted fit goes on from the last one, to the same numbers.

A stage has random streams of its own, and later stages see only its stored form, whether or not it was interrupted.
"""

import hashlib
import json
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple, Protocol

import numpy as np
import torch
from safetensors.numpy import load, save

from ergocert.core.fitting.result import TemperatureEstimate
from ergocert.core.network import Network
from ergocert.core.pilot.candidate import Candidate
from ergocert.core.preparation.fit import FitRows
from ergocert.core.sampler.population import Population
from ergocert.core.sampler.smc import Run
from ergocert.core.sampler.state import Particles
from ergocert.core.search.surgery import Polished

_FORMAT = 1


class Checkpoints(Protocol):
    """Of one fit. Several threads may call it at once."""

    def load(self, name: str) -> bytes | None: ...

    def save(self, name: str, data: bytes) -> None: ...


class Stages:
    def __init__(self, checkpoints: Checkpoints | None, rows: FitRows) -> None:
        """Names hold a digest of the problem, so that a release that poses it otherwise starts again."""
        self._checkpoints, examples = checkpoints, rows.examples
        digest = hashlib.sha256(f"{_FORMAT} {rows.shapes} {rows.spec.to_dict()}".encode())
        for array in (examples.inputs, rows.encoding.scale_targets(examples.outcomes, examples.inputs)):
            digest.update(np.ascontiguousarray(array).data)
        self._problem = digest.hexdigest()[:16]

    def result(self, stage: str, work: Callable[[], bytes]) -> bytes:
        if self._checkpoints is None:
            return work()
        if (data := self._checkpoints.load(name := f"{stage} {self._problem}")) is None:
            self._checkpoints.save(name, data := work())
        return data


def _packed(facts: object, arrays: Sequence[Any]) -> bytes:
    named = {str(place): np.ascontiguousarray(array) for place, array in enumerate(arrays)}
    return save(named | {"facts": np.frombuffer(json.dumps(facts).encode(), np.uint8)})


def _unpacked(data: bytes, each: int) -> tuple[Any, list[list[Any]]]:
    """With the arrays in groups of `each`."""
    named = load(data)
    facts = json.loads(named.pop("facts").tobytes())
    return facts, [[named[str(first + step)].copy() for step in range(each)] for first in range(0, len(named), each)]


class Pilot(NamedTuple):
    """All that later stages need of the pilot."""

    temperature: float
    starts: list[Candidate]  # best first
    shrinkage: float | None
    scores: list[float]  # of the search's best networks
    path: list[TemperatureEstimate]

    @property
    def shape(self) -> Network:
        return self.starts[0].network

    def to_bytes(self, shapes: Sequence[Network]) -> bytes:
        risks, path = [start.polished.risk for start in self.starts], [point.to_dict() for point in self.path]
        arrays = [array for start in self.starts for array in (start.polished.weights, start.polished.curvature)]
        return _packed([self.temperature, self.shrinkage, self.scores, path, shapes.index(self.shape), risks], arrays)

    @classmethod
    def from_bytes(cls, data: bytes, shapes: Sequence[Network]) -> "Pilot":
        (temperature, shrinkage, scores, path, shape, risks), arrays = _unpacked(data, each=2)
        starts = [
            Candidate(shapes[shape], Polished(weights, risk, curvature))
            for risk, (weights, curvature) in zip(risks, arrays, strict=True)
        ]
        return cls(temperature, starts, shrinkage, scores, [TemperatureEstimate.read(point) for point in path])


def runs_to_bytes(runs: Sequence[Run]) -> bytes:
    tensors = [tensor for run in runs for tensor in (*run.population.particles, run.population.log_masses)]
    facts = [[run.population.log_z, run.acceptance, run.least_effective_fraction] for run in runs]
    return _packed(facts, [tensor.cpu().numpy() for tensor in tensors])


def runs_from_bytes(data: bytes) -> list[Run]:
    """On the CPU."""
    facts, arrays = _unpacked(data, each=3)
    tensors = (map(torch.from_numpy, group) for group in arrays)
    return [
        Run(Population(Particles(weights, risks), log_masses, log_z), acceptance, least)
        for (log_z, acceptance, least), (weights, risks, log_masses) in zip(facts, tensors, strict=True)
    ]
