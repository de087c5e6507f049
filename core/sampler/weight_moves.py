"""These proposals change one or two weights of a unit: a birth or a death, and a swap."""

import torch
from torch import Tensor

from ergocert.core.sampler.newborn import Newborn
from ergocert.core.sampler.prior import Prior
from ergocert.core.sampler.randomness import Randomness
from ergocert.core.sampler.state import Proposal
from ergocert.core.sampler.wiring import attachable

# A weight that cannot change the output is proposed too, but seldom.
_IDLE_ODDS = 0.02


def _birth_odds(prior: Prior, active: Tensor) -> Tensor:
    """Return the odds [particles, D] of adding each absent weight, which favour those that can change the output."""
    speaks, heard = attachable(prior, active)
    useful = speaks[:, prior.sources] & heard[:, prior.destinations]
    return (_IDLE_ODDS + useful.double()) * (prior.allowed & ~active)


def _siblings(prior: Prior, chosen: Tensor) -> Tensor:
    """Mark the other parameters of the unit that the parameter `chosen` feeds, as [particles, D]."""
    places = torch.arange(prior.network.parameters, device=chosen.device)
    return (prior.destinations == prior.destinations[chosen]) & (places != chosen)


def birth_or_death(random: Randomness, prior: Prior, weights: Tensor, newborn: Newborn) -> Proposal:
    """Propose, by a coin, to add one weight to each particle or to drop one.

    Half the time a sibling gives up what is born, or takes over what dies, with a random sign. Between
    correlated inputs that barely changes the output. It is a shear, so its Jacobian is 1, and both
    directions pick the sibling from the same set.

    A birth's ratio is (1/|I'|) ÷ (chance of the place × density of the value); a death's is the inverse.
    """
    count, active = len(weights), weights != 0
    is_birth = random.coin(count, 1)
    odds = torch.where(is_birth, _birth_odds(prior, active), active)
    chosen = random.choice(odds)[:, None]
    value = torch.where(is_birth, newborn.sample(random, count, 1), weights.gather(1, chosen))
    change = torch.where(is_birth, value, -value)

    helpers = _siblings(prior, chosen) & active
    helps = random.coin(count, 1) & helpers.any(dim=1, keepdim=True)
    shift = torch.where(random.coin(count, 1), change, -change) * helps
    proposed = weights.scatter_add(1, chosen, change).scatter_add(1, random.choice(helpers)[:, None], shift)

    smaller = active.scatter(1, chosen, False)
    place_odds = _birth_odds(prior, smaller)
    log_place = (place_odds.gather(1, chosen) / place_odds.sum(dim=1, keepdim=True)).log()
    log_birth = -(smaller.sum(dim=1, keepdim=True) + 1.0).double().log() - log_place - newborn.log_density(value)
    log_ratio = torch.where(is_birth, log_birth, -log_birth)[:, 0]
    return Proposal(proposed, torch.where(odds.any(dim=1), log_ratio, -torch.inf))


def swap(random: Randomness, prior: Prior, weights: Tensor) -> Proposal:
    """Propose to swap a non-zero weight with another of the same unit, such as one lag for another. It is symmetric."""
    chosen = random.choice(weights != 0)[:, None]
    other = random.choice(_siblings(prior, chosen))[:, None]
    proposed = weights.scatter(1, chosen, weights.gather(1, other)).scatter(1, other, weights.gather(1, chosen))
    return Proposal(proposed, torch.zeros_like(weights[:, 0]))
