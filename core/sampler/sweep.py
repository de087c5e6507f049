"""A sweep makes every move in turn, and each move leaves the stage's target exactly invariant."""

import math
from collections.abc import Callable
from functools import partial
from typing import NamedTuple

from torch import Tensor

from ergocert.core.sampler import unit_moves, weight_moves
from ergocert.core.sampler.hamiltonian import hamiltonian_move
from ergocert.core.sampler.newborn import Newborn
from ergocert.core.sampler.prior import Prior
from ergocert.core.sampler.randomness import Randomness
from ergocert.core.sampler.state import Particles, Proposal, Target, decide

_JUMP_ROUNDS = 3

Move = Callable[[Randomness, Prior, Tensor], Proposal]


class Stage(NamedTuple):
    """A stage holds the settings of the moves at one temperature. The pilot fixes it before the run."""

    temperature: float
    step_sizes: Tensor  # [starts, D]


def sweep(
    random: Randomness, target: Target, particles: Particles, step_sizes: Tensor
) -> tuple[Particles, list[tuple[str, Tensor]]]:
    """Make every kind of move in turn. Return the moved particles, and each move's name with which ones accepted."""
    prior = target.prior
    hidden = prior.network.layers[:-1]
    # The energy λ·R̂ changes by about λ·w² for a new weight w on a column of unit size.
    narrowest = 1 / math.sqrt(1 + target.temperature)
    newborn = Newborn.between(narrowest, prior.network.weight_bound, prior.device)
    # Births and deaths act on whole paths, and in a deeper network also on single units between used ones.
    spans = [hidden] if len(hidden) == 1 else [hidden, *((layer,) for layer in hidden)]

    jumps: list[tuple[str, Move]] = [("weight_birth_or_death", partial(weight_moves.birth_or_death, newborn=newborn))]
    for layers in spans if hidden else []:
        jumps.append(("unit_birth_or_death", partial(unit_moves.path_birth_or_death, newborn=newborn, layers=layers)))
    moves = [*jumps * _JUMP_ROUNDS, ("swap", weight_moves.swap), *[("rescale", unit_moves.rescale)] * bool(hidden)]

    decisions = []
    for name, propose in moves:
        particles, accepted = decide(random, target, particles, propose(random, prior, particles.weights))
        decisions.append((name, accepted))
    particles, accepted = hamiltonian_move(random, target, particles, step_sizes)
    return particles, [*decisions, ("gradient", accepted)]
