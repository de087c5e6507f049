"""Keep the results of a fit's stages, so that an interrupted fit goes on from the last one, to the same numbers.

A stage has random streams of its own, and later stages see only its stored form, whether or not it was interrupted.
So other workers can run some stages, which are then called pieces, and the numbers stay the same.
"""

import hashlib
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import NamedTuple, Protocol

import numpy as np
import torch

from ergocert.core.certificate.backtest import Predicted
from ergocert.core.fitting.result import TemperatureEstimate
from ergocert.core.network import Network
from ergocert.core.packing import in_groups, packed, unpacked
from ergocert.core.pilot.candidate import Candidate
from ergocert.core.preparation.fit import FitRows
from ergocert.core.sampler.population import Population
from ergocert.core.sampler.smc import Run
from ergocert.core.sampler.state import Particles
from ergocert.core.search.surgery import Polished

_FORMAT = 1


class Checkpoints(Protocol):
    """This stores the finished stages of one fit, by name. Several threads may call it at once."""

    def load(self, name: str) -> bytes | None:
        """Return the bytes that were saved under this name, or None if there are none."""
        ...

    def save(self, name: str, data: bytes) -> None:
        """Store these bytes under this name."""
        ...

    def offer(self, names: Sequence[str]) -> None:
        """Let other workers run the pieces of these names."""
        ...

    def withdraw(self, name: str, wait: bool) -> bool:
        """End the offer of a piece. While another worker runs it, either `wait` for that to end, or return False."""
        ...


class Stages:
    """This runs each stage of a fit at most once, by keeping its result in the checkpoints."""

    def __init__(self, checkpoints: Checkpoints | None, rows: FitRows, is_shared: bool = False) -> None:
        """Hash the problem into the checkpoints' names, so that a release that poses it otherwise starts again."""
        self._checkpoints, self._shared, examples = checkpoints, checkpoints if is_shared else None, rows.examples
        digest = hashlib.sha256(f"{_FORMAT} {rows.shapes} {rows.spec.to_dict()}".encode())
        for array in (examples.inputs, rows.encoding.scale_targets(examples.outcomes, examples.inputs)):
            digest.update(np.ascontiguousarray(array).data)
        self._problem = digest.hexdigest()[:16]

    def result(self, stage: str, work: Callable[[], bytes]) -> bytes:
        """Return a stage's saved result, or else call `work` and save what it returns, if there are checkpoints."""
        if self._checkpoints is None:
            return work()
        if (data := self._checkpoints.load(name := f"{stage} {self._problem}")) is None:
            self._checkpoints.save(name, data := work())
        return data

    def saved(self, stage: str) -> bytes:
        """Return the result of a stage that is known to have finished."""
        data = self._checkpoints.load(f"{stage} {self._problem}") if self._checkpoints else None
        assert data is not None, stage
        return data

    def offer(self, names: Sequence[str]) -> None:
        """Let other workers run these stages, if this model's stages are shared."""
        if self._shared:
            self._shared.offer(names)

    def gather(
        self, works: Mapping[str, Callable[[], bytes]], each: Callable[..., Iterable[bytes | None]] = map
    ) -> list[bytes]:
        """Give the results of several stages. Those that no other worker has taken are run here, by `each`."""

        def unless_taken(name: str, wait: bool = False) -> bytes | None:
            is_ours = self._shared is None or self._shared.withdraw(name, wait)
            return self.result(name, works[name]) if is_ours else None

        self.offer(list(works)[1:])
        found = list(each(unless_taken, works))
        return [data or unless_taken(name, wait=True) or b"" for name, data in zip(works, found, strict=True)]


class Pilot(NamedTuple):
    """This holds what the pilot search chose, which is all that later stages need of it."""

    temperature: float
    starts: list[Candidate]  # best first
    shrinkage: float | None
    scores: list[float]  # of the search's best networks
    path: list[TemperatureEstimate]

    @property
    def shape(self) -> Network:
        """Give the shape of network that the pilot chose."""
        return self.starts[0].network

    def to_bytes(self, shapes: Sequence[Network]) -> bytes:
        """Write this as bytes for a checkpoint. Its shape is stored as a place in `shapes`."""
        risks, path = [start.polished.risk for start in self.starts], [point.to_dict() for point in self.path]
        arrays = [array for start in self.starts for array in (start.polished.weights, start.polished.curvature)]
        return packed([self.temperature, self.shrinkage, self.scores, path, shapes.index(self.shape), risks], arrays)

    @classmethod
    def from_bytes(cls, data: bytes, shapes: Sequence[Network]) -> "Pilot":
        """Read back what `to_bytes` wrote, given the same `shapes`."""
        (temperature, shrinkage, scores, path, shape, risks), arrays = unpacked(data)
        starts = [
            Candidate(shapes[shape], Polished(weights, risk, curvature))
            for risk, (weights, curvature) in zip(risks, in_groups(arrays, 2), strict=True)
        ]
        return cls(temperature, starts, shrinkage, scores, [TemperatureEstimate.read(point) for point in path])


def runs_to_bytes(runs: Sequence[Run]) -> bytes:
    """Write the sampler's runs as bytes for a checkpoint."""
    tensors = [tensor for run in runs for tensor in (*run.population.particles, run.population.log_masses)]
    facts = [[run.population.log_z, run.acceptance, run.least_effective_fraction] for run in runs]
    return packed(facts, [tensor.cpu().numpy() for tensor in tensors])


def runs_from_bytes(data: bytes) -> list[Run]:
    """Read back the runs that `runs_to_bytes` wrote, with their tensors on the CPU."""
    facts, arrays = unpacked(data)
    tensors = (map(torch.from_numpy, group) for group in in_groups(arrays, 3))
    return [
        Run(Population(Particles(weights, risks), log_masses, log_z), acceptance, least)
        for (log_z, acceptance, least), (weights, risks, log_masses) in zip(facts, tensors, strict=True)
    ]


def predicted_to_bytes(predicted: Predicted) -> bytes:
    """Write one batch's predictions as bytes for a checkpoint."""
    arrays = [values for by_target in predicted.values.values() for values in by_target]
    return packed(list(predicted.values), [predicted.has_inputs, *arrays])


def predicted_from_bytes(data: bytes) -> Predicted:
    """Read back the predictions that `predicted_to_bytes` wrote."""
    names, (has_inputs, *arrays) = unpacked(data)
    return Predicted(has_inputs, dict(zip(names, in_groups(arrays, len(arrays) // len(names)), strict=True)))
