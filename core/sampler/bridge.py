"""The bridge carries particles from a Gaussian q around a good network to the Gibbs posterior on its set I.

Its targets are q^(1 − β)·(exp(−λR̂)·Π)^β, as the blend β goes from 0 to 1. q takes its shape from the curvature of
R̂, and so does the move: in q's standard coordinates z, correlated inputs and high temperatures look like any other.
"""

import math
from collections.abc import Sequence
from typing import NamedTuple

import torch
from torch import Tensor
from torch.nn.utils.rnn import pad_sequence

from ergocert.core.sampler.randomness import Randomness
from ergocert.core.sampler.state import Particles, Proposal, Target, decide

BRIDGE_LEAPS = 5


class Gaussian(NamedTuple):
    """A Gaussian over weights, whose draws are θ = centre + (widths·z)·axes for a standard normal z.

    With a first axis more, it holds the Gaussians of several starts. Each then has an equal share of the particles.
    """

    centre: Tensor  # [D]
    axes: Tensor  # [k, D]: orthonormal, and 0 outside I
    widths: Tensor  # [k]

    @classmethod
    def together(cls, each: Sequence["Gaussian"]) -> "Gaussian":
        """Stack several Gaussians. Those with fewer axes are filled up with axes of 0, along which nothing moves."""
        if len(each) == 1:
            return each[0]
        axes = pad_sequence([one.axes for one in each], batch_first=True)
        widths = pad_sequence([one.widths for one in each], batch_first=True, padding_value=1.0)
        return cls(torch.stack([one.centre for one in each]), axes, widths)

    def to(self, device: torch.device) -> "Gaussian":
        return Gaussian(*(part.to(device) for part in self))

    @property
    def starts(self) -> int:
        """Count the Gaussians that this holds."""
        return math.prod(self.centre.shape[:-1])

    def by_start(self, values: Tensor) -> Tensor:
        """View [particles, x] as [starts, each one's particles, x]. With one Gaussian, there is no first axis."""
        return values.view(*self.centre.shape[:-1], -1, values.shape[-1])

    def place(self, standard: Tensor) -> Tensor:
        """Turn standard coordinates z [particles, k] into weights [particles, D]."""
        return (self.centre[..., None, :] + (self.by_start(standard) * self.widths[..., None, :]) @ self.axes).flatten(
            0, -2
        )

    def standardise(self, weights: Tensor) -> Tensor:
        """Turn weights [particles, D] into standard coordinates z [particles, k]."""
        along = (self.by_start(weights) - self.centre[..., None, :]) @ self.axes.mT
        return (along / self.widths[..., None, :]).flatten(0, -2)

    def slopes(self, gradients: Tensor) -> Tensor:
        """Turn gradients along the weights [particles, D] into gradients along z [particles, k]."""
        return (self.by_start(gradients) @ self.axes.mT * self.widths[..., None, :]).flatten(0, -2)

    def normal(self, random: Randomness, count: int) -> Tensor:
        """Draw `count` standard normal z in all, as [count, k]. They are 0 along any axis that only fills up."""
        draws = self.by_start(random.normal(count, self.widths.shape[-1]))
        return (draws * self.axes.any(dim=-1)[..., None, :]).flatten(0, -2)

    def sample(self, random: Randomness, count: int) -> Tensor:
        """Draw `count` networks' weights in all, as [count, D]."""
        return self.place(self.normal(random, count))

    def log_density(self, weights: Tensor) -> Tensor:
        """Return the log density of each particle's weights, in the dimensions that its Gaussian's axes span."""
        log_volumes = ((self.widths.log() + math.log(2 * math.pi) / 2) * self.axes.any(dim=-1)).sum(dim=-1)
        return (-self.by_start(self.standardise(weights)).square().sum(dim=-1) / 2 - log_volumes[..., None]).flatten()


class Span(NamedTuple):
    """A span is one stage of the bridge: its blend β and its move's step size. The pilot fixes it before the run."""

    blend: float
    step: float | Tensor  # or [starts, 1]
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
    momentum = first_momentum = start.normal(random, len(position))
    step = (span.step * (1 + random.uniform(len(position)).view(start.starts, -1)) / 2).view(-1, 1)

    def rotate(angle: Tensor) -> tuple[Tensor, Tensor]:
        return position * angle.cos() + momentum * angle.sin(), momentum * angle.cos() - position * angle.sin()

    for leap in range(span.leaps):
        position, momentum = rotate(step if leap else step / 2)
        gradient = start.slopes(target.backend.risk_and_gradient(start.place(position))[1])
        momentum = momentum - step * span.blend * (target.temperature * gradient - position)
    position, momentum = rotate(step / 2)

    gained = (
        (1 - span.blend) * (position.square() - first_position.square()) + momentum.square() - first_momentum.square()
    )
    # Π is flat on one set I, so its power does not matter.
    tempered = target._replace(temperature=span.blend * target.temperature)
    return decide(random, tempered, particles, Proposal(start.place(position), -gained.sum(dim=1) / 2))
