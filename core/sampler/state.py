"""This module holds what the sampler's moves act on, and the Metropolis-Hastings decision that they share."""

from typing import NamedTuple

import torch
from torch import Tensor

from ergocert.core.backends.interface import Backend
from ergocert.core.sampler.prior import Prior
from ergocert.core.sampler.randomness import Randomness


class Particles(NamedTuple):
    """The particles are the networks that the sampler is moving, each with its mean training loss."""

    weights: Tensor  # [particles, D]; zero outside each particle's set I
    risks: Tensor  # R̂ of each

    def take(self, indices: Tensor) -> "Particles":
        return Particles(self.weights[indices], self.risks[indices])


class Target(NamedTuple):
    """A target is the unnormalised Gibbs posterior at one temperature, exp(−λ·R̂(θ))·Π(dθ)."""

    backend: Backend
    prior: Prior
    temperature: float


class Proposal(NamedTuple):
    """A proposal holds new weights for each particle, with the ratio that Metropolis-Hastings needs to judge them."""

    weights: Tensor
    log_ratio: Tensor  # log of (density of the way back ÷ density of the way there), Jacobian included


def decide(
    random: Randomness, target: Target, particles: Particles, proposal: Proposal, risks: Tensor | None = None
) -> tuple[Particles, Tensor]:
    """Accept or refuse each proposal by Metropolis-Hastings. Return the new particles, and which ones accepted.

    `risks` is the proposals' R̂, if that is known already. A NaN anywhere refuses the proposal.
    """
    prior = target.prior
    log_odds = proposal.log_ratio + prior.log_density(proposal.weights) - prior.log_density(particles.weights)
    if risks is None:
        # An empty network is nearly free to evaluate, so it stands in for a hopeless proposal.
        risks = target.backend.risk(torch.where(log_odds.isfinite()[:, None], proposal.weights, 0.0))
    log_chance = log_odds - target.temperature * (risks - particles.risks)
    accepted = log_odds.isfinite() & (random.uniform(len(risks)).log() < log_chance)
    weights = torch.where(accepted[:, None], proposal.weights, particles.weights)
    return Particles(weights, torch.where(accepted, risks, particles.risks)), accepted
