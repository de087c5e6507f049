"""The gradient move changes each particle's non-zero weights by Hamiltonian Monte Carlo, and keeps its set I."""

import torch
from torch import Tensor

from ergocert.core.sampler.randomness import Randomness
from ergocert.core.sampler.state import Particles, Proposal, Target, decide

LEAPFROG_STEPS = 6

# Particles differ in curvature, so each draws a step between 1/8 of the frozen one and all of it.
_STEP_SPREAD = 8.0


def _reflect(position: Tensor, momentum: Tensor, bound: float) -> tuple[Tensor, Tensor]:
    """Bounce positions off the walls at ±B, however many times. This keeps volume, and runs the same backwards."""
    bounces = torch.floor((position + bound) / (2 * bound))
    direction = 1 - 2 * torch.remainder(bounces, 2)
    return (position - 2 * bound * bounces) * direction, momentum * direction


def hamiltonian_move(
    random: Randomness, target: Target, particles: Particles, step_sizes: Tensor
) -> tuple[Particles, Tensor]:
    """Move the particles' non-zero weights once by Hamiltonian Monte Carlo, and say which particles accepted.

    It takes leapfrog steps under the energy λ·R̂(θ) + |p|²/2. `step_sizes` is [D], or [particles, D].
    """
    position = particles.weights
    active = position != 0
    steps = step_sizes * _STEP_SPREAD ** -random.uniform(len(position), 1) * active
    half_kicks = steps * (target.temperature / 2)
    momentum = first_momentum = random.normal(*position.shape) * active

    risks, gradient = target.backend.risk_and_gradient(position)
    for _ in range(LEAPFROG_STEPS):
        momentum = momentum - half_kicks * gradient
        position, momentum = _reflect(position + steps * momentum, momentum, target.prior.network.weight_bound)
        risks, gradient = target.backend.risk_and_gradient(position)
        momentum = momentum - half_kicks * gradient

    log_ratio = (first_momentum.square() - momentum.square()).sum(dim=1) / 2
    return decide(random, target, particles, Proposal(position, log_ratio), risks)
