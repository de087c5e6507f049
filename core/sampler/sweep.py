"""One sweep: every move in turn, each leaving the stage's target exactly invariant."""

import math
from typing import NamedTuple

from torch import Tensor

from ergocert.core.sampler import unit_moves, weight_moves
from ergocert.core.sampler.hamiltonian import hamiltonian_move
from ergocert.core.sampler.newborn import Newborn
from ergocert.core.sampler.randomness import Randomness
from ergocert.core.sampler.state import Particles, Target, decide

_JUMP_ROUNDS = 3


class Stage(NamedTuple):
    """All that the moves at one temperature need. The pilot freezes it before the run."""

    temperature: float
    step_sizes: Tensor  # [D]


def sweep(random: Randomness, target: Target, particles: Particles, step_sizes: Tensor) -> tuple[Particles, Tensor]:
    """The moved particles, and which of them accepted the gradient move."""
    prior = target.prior
    hidden = prior.network.layers[:-1]
    # The energy λ·R̂ changes by about λ·w² for a new weight w on a column of unit size.
    narrowest = 1 / math.sqrt(1 + target.temperature)
    newborn = Newborn.between(narrowest, prior.network.weight_bound, prior.device)
    # Whole paths, and in a deeper network single units between used ones.
    spans = [hidden] if len(hidden) == 1 else [hidden, *((layer,) for layer in hidden)]

    for _ in range(_JUMP_ROUNDS):
        proposal = weight_moves.birth_or_death(random, prior, particles.weights, newborn)
        particles, _ = decide(random, target, particles, proposal)
        for layers in spans if hidden else []:
            proposal = unit_moves.path_birth_or_death(random, prior, particles.weights, newborn, layers)
            particles, _ = decide(random, target, particles, proposal)
    particles, _ = decide(random, target, particles, weight_moves.swap(random, prior, particles.weights))
    if hidden:
        particles, _ = decide(random, target, particles, unit_moves.rescale(random, prior, particles.weights))
    return hamiltonian_move(random, target, particles, step_sizes)
