"""A candidate is a sparse network that the sampler might start from, with a Gaussian around it."""

import math
from dataclasses import dataclass
from functools import cached_property, lru_cache

import numpy as np
import torch

from ergocert.core.arrays import Floats
from ergocert.core.network import Network
from ergocert.core.sampler.bridge import Gaussian
from ergocert.core.sampler.prior import log_densities_by_size
from ergocert.core.sampler.relabelling import log_distinct_sets
from ergocert.core.search.objective import Objective
from ergocert.core.search.structure import rescaled
from ergocert.core.search.surgery import Polished

# Along a flat axis, curvature sets no width. These limits on it are tried, as shares of the weight bound.
_WIDEST = 2.0 ** -np.arange(1, 13)
_USUAL_WIDEST = 0.05
_TRIAL_DRAWS = 16


@lru_cache(maxsize=256)
def _paired_normals(count: int, size: int) -> Floats:
    """Return fixed standard normal numbers [count, size], whose second half is the first half negated."""
    half = np.random.default_rng(0).normal(size=(-(-count // 2), size))
    return np.concatenate([half, -half])[:count]


@dataclass(frozen=True, eq=False)
class Candidate:
    """A candidate is an optimised sparse network, with a Gaussian approximation to the posterior around it."""

    network: Network
    polished: Polished

    @property
    def size(self) -> int:
        """Count the non-zero weights."""
        return self.polished.size

    @cached_property
    def centre(self) -> Floats:
        """Return the Gaussian's mean: the optimised weights, with their units rescaled to cost the fewest nats."""
        return rescaled(self.network, self.polished.weights, for_volume=True)

    def _curvature(self) -> Floats:
        """Return the curvature [k, k] of the training loss at `centre`."""
        active = self.centre != 0
        shrunk = self.polished.weights[active] / self.centre[active]
        return np.asarray(self.polished.curvature * np.outer(shrunk, shrunk))

    @cached_property
    def _principal(self) -> tuple[Floats, Floats]:
        """Return the curvature's eigenvalues [k], and its principal axes as the rows of [k, k]."""
        curvatures, axes = np.linalg.eigh(self._curvature())
        return np.maximum(curvatures, 0), axes.T

    @cached_property
    def _spectrum(self) -> Floats:
        """Return the curvature's eigenvalues alone, which is under half the work. Most candidates need no more."""
        return np.asarray(np.maximum(np.linalg.eigvalsh(self._curvature()), 0))

    @cached_property
    def _log_prior(self) -> float:
        """Return the log prior density of this network and all its relabellings together."""
        return float(log_densities_by_size(self.network)[self.size]) + log_distinct_sets(self.network, self.centre != 0)

    def _widths(self, temperature: float, widest: float) -> Floats:
        """Return the Gaussian's deviation along each principal axis, at most `widest` times the weight bound."""
        return np.asarray((temperature * self._principal[0] + (widest * self.network.weight_bound) ** -2) ** -0.5)

    def nats(self, widths: Floats) -> float:
        """Return the KL divergence from the prior of a Gaussian with these widths: about the `sampler` term."""
        return -self._log_prior - float(np.log(widths * math.sqrt(2 * math.pi * math.e)).sum())

    def log_z(self, temperature: float) -> float:
        """Estimate the log of the Gibbs posterior's unnormalised mass near this network, by Laplace's method."""
        return float(self.log_zs(np.array([temperature]))[0])

    def log_zs(self, temperatures: Floats) -> Floats:
        """Estimate the log of the posterior's unnormalised mass near this network, at each temperature."""
        precisions = np.outer(temperatures, self._spectrum) + (_USUAL_WIDEST * self.network.weight_bound) ** -2
        log_volumes = (self.size * math.log(2 * math.pi) - np.log(precisions).sum(axis=1)) / 2
        return np.asarray(self._log_prior + log_volumes - temperatures * self.polished.risk)

    def draws(self, widths: Floats, count: int) -> Floats:
        """Draw networks [count, D] from the Gaussian around the centre that has these widths.

        They come in opposite pairs, always from the same normal numbers, so that a comparison has little noise.
        """
        draws = np.repeat(self.centre[None], count, axis=0)
        draws[:, self.centre != 0] += (_paired_normals(count, self.size) * widths) @ self._principal[1]
        return draws

    def best_widths(self, objective: Objective, temperature: float) -> Floats:
        """Find the widths [k] that bring the Gaussian nearest to the posterior, with most draws inside the bounds.

        Only the rise in risk over the centre's counts, so `objective` may hold a sample of the rows.
        """
        best, least = self._widths(temperature, _WIDEST[-1]), math.inf
        (centre_risk,) = objective.risks(self.centre[None])
        for widest in _WIDEST:
            draws = self.draws(widths := self._widths(temperature, widest), _TRIAL_DRAWS)
            if (inside := np.count_nonzero(np.abs(draws).max(axis=1) <= self.network.weight_bound) / len(draws)) < 0.8:
                continue
            nats = self.nats(widths)
            divergence = temperature * (objective.risks(draws).mean() - centre_risk) + nats - math.log(inside)
            if divergence < least:
                best, least = widths, divergence
            # A rise alone is no reason to stop: widths that wreck the network are all about equally bad.
            elif least < nats + self.size:
                break
        return best

    def gaussian(self, widths: Floats) -> Gaussian:
        """Return the Gaussian around this network with these widths, in the form that the sampler starts from."""
        axes = np.zeros((self.size, self.network.parameters))
        axes[:, self.centre != 0] = self._principal[1]
        return Gaussian(*map(torch.from_numpy, (self.centre, axes, widths)))
