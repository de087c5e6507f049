"""The bridge from a Gaussian q, around a good sparse network, to the Gibbs posterior on that network's set I.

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
    """θ = centre + (widths·z)·axes, for a standard normal z."""

    centre: Tensor  # [D]
    axes: Tensor  # [k, D]: orthonormal, and 0 outside I
    widths: Tensor  # [k]

    def to(self, device: torch.device) -> "Gaussian":
        return Gaussian(*(part.to(device) for part in self))

    def place(self, standard: Tensor) -> Tensor:
        return self.centre + (standard * self.widths) @ self.axes

    def standardise(self, weights: Tensor) -> Tensor:
        return (weights - self.centre) @ self.axes.T / self.widths

    def sample(self, random: Randomness, count: int) -> Tensor:
        return self.place(random.normal(count, len(self.widths)))

    def log_density(self, weights: Tensor) -> Tensor:
        log_volume = self.widths.log().sum() + len(self.widths) * math.log(2 * math.pi) / 2
        return -self.standardise(weights).square().sum(dim=1) / 2 - log_volume


class Span(NamedTuple):
    """One stage of the bridge. The pilot freezes it before the run."""

    blend: float
    step: float
    leaps: int = BRIDGE_LEAPS


def log_far_over_near(target: Target, start: Gaussian, particles: Particles) -> Tensor:
    """log(exp(−λR̂)·Π ÷ q), which is −∞ outside [−B, B]."""
    weights, risks = particles
    return target.prior.log_density(weights) - target.temperature * risks - start.log_density(weights)


def curvature_move(
    random: Randomness, target: Target, start: Gaussian, span: Span, particles: Particles
) -> tuple[Particles, Tensor]:
    """Hamiltonian Monte Carlo under the energy |z|²/2 + β·(λR̂ − |z|²/2) + |p|²/2.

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
