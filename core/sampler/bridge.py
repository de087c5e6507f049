"""The bridge carries particles from a Gaussian q around a good network to the Gibbs posterior on its set I.

Its targets are q^(1 − β)·(exp(−λR̂)·Π)^β, as the blend β goes from 0 to 1. q takes its shape from the curvature of
R̂, and so does the move: in q's standard coordinates z, correlated inputs and high temperatures look like any other.
"""

import math
from typing import NamedTuple

import torch
from torch import Tensor

from ergocert.core.sampler.randomness import Randomness
from ergocert.core.sampler.state import Particles, Proposal, Target, decide

BRIDGE_LEAPS = 5


class Gaussian(NamedTuple):
    """A Gaussian over weights, whose draws are θ = centre + (widths·z)·axes for a standard normal z."""

    centre: Tensor  # [D]
    axes: Tensor  # [k, D]: orthonormal, and 0 outside I
    widths: Tensor  # [k]

    def to(self, device: torch.device) -> "Gaussian":
        return Gaussian(*(part.to(device) for part in self))

    def place(self, standard: Tensor) -> Tensor:
        """Turn standard coordinates z [particles, k] into weights [particles, D]."""
        return self.centre + (standard * self.widths) @ self.axes

    def standardise(self, weights: Tensor) -> Tensor:
        """Turn weights [particles, D] into standard coordinates z [particles, k]."""
        return (weights - self.centre) @ self.axes.T / self.widths

    def sample(self, random: Randomness, count: int) -> Tensor:
        """Draw `count` networks' weights, as [count, D]."""
        return self.place(random.normal(count, len(self.widths)))

    def log_density(self, weights: Tensor) -> Tensor:
        """Return the log density of each particle's weights, in the k dimensions that the axes span."""
        log_volume = self.widths.log().sum() + len(self.widths) * math.log(2 * math.pi) / 2
        return -self.standardise(weights).square().sum(dim=1) / 2 - log_volume


class Span(NamedTuple):
    """A span is one stage of the bridge: its blend β and its move's step size. The pilot fixes it before the run."""

    blend: float
    step: float
    leaps: int = BRIDGE_LEAPS


def log_far_over_near(target: Target, start: Gaussian, particles: Particles) -> Tensor:
    """Return log(exp(−λR̂)·Π ÷ q) for each particle: the log ratio of the bridge's last target to its first.

    It is −∞ for a particle with a weight outside [−B, B].
    """
    weights, risks = particles
    return target.prior.log_density(weights) - target.temperature * risks - start.log_density(weights)


def curvature_move(
    random: Randomness, target: Target, start: Gaussian, span: Span, particles: Particles
) -> tuple[Particles, Tensor]:
    """Move the particles once by Hamiltonian Monte Carlo on a span's target, and say which of them accepted.

    The energy is |z|²/2 + β·(λR̂ − |z|²/2) + |p|²/2.

    The Gaussian part is a rotation, made exactly. Only the rest is taken in kicks, so a good q allows long steps.
    """
    position = first_position = start.standardise(particles.weights)
    momentum = first_momentum = random.normal(*position.shape)
    step = span.step * (1 + random.uniform(len(position), 1)) / 2

    def rotate(angle: Tensor) -> tuple[Tensor, Tensor]:
        return position * angle.cos() + momentum * angle.sin(), momentum * angle.cos() - position * angle.sin()

    for leap in range(span.leaps):
        position, momentum = rotate(step if leap else step / 2)
        gradient = target.backend.risk_and_gradient(start.place(position))[1] @ start.axes.T * start.widths
        momentum = momentum - step * span.blend * (target.temperature * gradient - position)
    position, momentum = rotate(step / 2)

    gained = (
        (1 - span.blend) * (position.square() - first_position.square()) + momentum.square() - first_momentum.square()
    )
    # Π is flat on one set I, so its power does not matter.
    tempered = target._replace(temperature=span.blend * target.temperature)
    return decide(random, tempered, particles, Proposal(start.place(position), -gained.sum(dim=1) / 2))
