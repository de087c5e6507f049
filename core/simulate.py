"""Simulate Markov data whose best predictor h* is known, at a chosen pseudo-spectral gap γ_ps.

Every input, and the noise, is a function of its own Gaussian autoregression with the coefficient √(1 − γ_ps). The
chain of them all has exactly that gap, and each row's inputs are uniform on the unit cube.

    simulation = Simulation(holder(beta=1.5, inputs=2), inputs=2, gamma_ps=0.3)
    table = simulation.table(rows=10_000, seed=0)
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy.signal import lfilter
from scipy.special import expit, ndtr

from ergocert.core.arrays import Floats
from ergocert.core.errors import InputError
from ergocert.core.losses import LossName, loss_of
from ergocert.core.tables.columns import Column
from ergocert.core.tables.table import Table
from ergocert.core.tables.time.clock import Clock
from ergocert.core.theory.smoothness import Composition

Function = Callable[[Floats], Floats]  # from points [rows, inputs] to [rows]

_OCTAVES = 12


def holder(beta: float, inputs: int, seed: int = 0) -> Function:
    """Make a random function of the first `inputs` coordinates, in [−1, 1], that is β-Hölder smooth and no smoother.

    It is a sum of waves, each of twice the frequency and 2^(−β) the height of the one before.
    """
    if beta <= 0:
        raise InputError(f"`beta` must be above 0, not {beta}.")
    phases = np.random.default_rng(seed).uniform(0, 2 * np.pi, (_OCTAVES, inputs))
    heights = 2.0 ** (-beta * np.arange(_OCTAVES))

    def function(points: Floats) -> Floats:
        waves = [
            np.cos(2**octave * np.pi * points[:, :inputs] + phase).prod(axis=1) for octave, phase in enumerate(phases)
        ]
        return np.asarray(heights @ np.array(waves) / heights.sum())

    return function


def composition(maps: Sequence[dict[str, Any]], inputs: int, seed: int = 0) -> Function:
    """Make a random function of `inputs` coordinates, in [−1, 1], that composes layers of Hölder functions.

    `maps` describes the layers, as in a spec's `smoothness`. A map's j-th output reads its inputs from the j-th on.
    """
    parsed = Composition.parse({"class": "composition", "maps": list(maps)})
    outputs = [*parsed.dimensions(inputs)[1:], 1]

    def function(points: Floats) -> Floats:
        for place, (one_map, count) in enumerate(zip(parsed.maps, outputs, strict=True)):
            parts = [holder(one_map.beta, one_map.variables, hash((seed, place, j)) % 2**32) for j in range(count)]
            points = (1 + np.column_stack([part(np.roll(points, -j, axis=1)) for j, part in enumerate(parts)])) / 2
        return 2 * points[:, 0] - 1

    return function


@dataclass(frozen=True)
class Simulation:
    """A simulation makes tables whose best predictor h* is the function `truth`.

    The target `y` is h* plus Gaussian noise. For the logistic loss it is 0 or 1, and h* is the logit of its being 1.
    """

    truth: Function
    inputs: int
    gamma_ps: float = 1.0
    loss: LossName = "square"
    noise_deviation: float = 0.25

    def __post_init__(self) -> None:
        """Raise an InputError unless `gamma_ps` lies in (0, 1]."""
        if not 0 < self.gamma_ps <= 1:
            raise InputError(f"`gamma_ps` must lie in (0, 1], not {self.gamma_ps}.")

    @property
    def names(self) -> list[str]:
        """List the names of the input columns: x1, x2 and so on."""
        return [f"x{place}" for place in range(1, self.inputs + 1)]

    def table(self, rows: int, seed: int = 0) -> Table:
        """Simulate a table of this many rows of the inputs and the target `y`, starting in the steady state."""
        shocks = np.random.default_rng(seed).normal(size=(self.inputs + 1, rows))
        shocks[:, 1:] *= self.gamma_ps**0.5
        noise, *states = lfilter([1], [1, -((1 - self.gamma_ps) ** 0.5)], shocks)
        points = ndtr(np.column_stack(states))
        columns = {name: Column(name=name, type="number") for name in [*self.names, "y"]}
        outcomes = self.truth(points) + self.noise_deviation * noise
        if loss_of(self.loss).is_of_classes:
            columns["y"] = Column(name="y", type="boolean", labels=["0", "1"])
            outcomes = np.asarray(ndtr(noise) < expit(self.truth(points)), float)
        return Table(Clock(), np.arange(1, rows + 1), columns, dict(zip(columns, [*points.T, outcomes], strict=True)))

    def spec(self) -> dict[str, Any]:
        """Give the fields of a spec that say what is known of such a table: inputs, ranges, dependence and noise."""
        return {
            "target": "y",
            "inputs": {name: [0] for name in self.names},
            "ranges": {name: [0, 1] for name in self.names},
            "dependence": {"basis": "declared", "gamma_ps": self.gamma_ps},
        } | ({} if loss_of(self.loss).is_of_classes else {"noise_deviation": self.noise_deviation})

    def excess_risk(self, predict: Function, points: int = 50_000, seed: int = 0) -> float:
        """Estimate how far the expected loss of `predict` exceeds that of h*, in the logistic loss or else the square.

        The noise is averaged exactly, and the inputs over fresh random points.
        """
        fresh = np.random.default_rng([1, seed]).random((points, self.inputs))
        best, predicted = self.truth(fresh), predict(fresh)
        if loss_of(self.loss).is_of_classes:
            return float(np.mean(np.logaddexp(0, predicted) - np.logaddexp(0, best) - expit(best) * (predicted - best)))
        return float(np.mean((predicted - best) ** 2))
