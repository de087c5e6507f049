"""These proposals act on whole hidden units: the birth or death of a path of units, and a rescaling."""

import torch
from torch import Tensor

from ergocert.core.network import Layer
from ergocert.core.sampler.newborn import Newborn
from ergocert.core.sampler.prior import Prior
from ergocert.core.sampler.randomness import Randomness
from ergocert.core.sampler.state import Proposal
from ergocert.core.sampler.wiring import attachable, touched

_EXPECTED_LINKS = 1.5
_MOST_LINK_CHANCE = 0.75
_BIAS_CHANCE = 0.5
_RESCALE_SPREAD = 0.4


def _in_use(prior: Prior, active: Tensor) -> Tensor:
    """Mark the nodes that have any non-zero weight in or out, as [particles, nodes]."""
    return touched(prior, active, prior.sources) | touched(prior, active, prior.destinations)


def _pick_units(random: Randomness, eligible: Tensor, layers: tuple[Layer, ...]) -> Tensor:
    """Pick one eligible unit of each layer at random, and return them as flags [particles, nodes]."""
    path = torch.zeros_like(eligible)
    for layer in layers:
        path.scatter_(1, layer.nodes.start + random.choice(eligible[:, layer.nodes])[:, None], True)
    return path


def _log_pick_chance(eligible: Tensor, path: Tensor, layers: tuple[Layer, ...]) -> Tensor:
    """Return the log of the chance that `_pick_units` picks `path`, for each particle."""
    counts = torch.stack([eligible[:, layer.nodes].sum(dim=1) for layer in layers]).double()
    return torch.where((path & ~eligible).any(dim=1), -torch.inf, -counts.log().sum(dim=0))


def _link_chances(prior: Prior, smaller: Tensor, path: Tensor) -> Tensor:
    """Return the chance [particles, D] that each weight is born when `path` is added to the network `smaller`."""
    leaves, enters = path[:, prior.sources], path[:, prior.destinations]
    is_bias = prior.sources == prior.network.inputs
    speaks, heard = attachable(prior, smaller)
    incoming = enters & speaks[:, prior.sources] & prior.allowed & ~is_bias
    outgoing = leaves & heard[:, prior.destinations]

    def density(links: Tensor) -> Tensor:
        """Share the expected number of links evenly among the possible `links`."""
        return links * (_EXPECTED_LINKS / links.sum(dim=1, keepdim=True).clamp(min=1).double())

    chances = (density(incoming) + density(outgoing)).clamp(max=_MOST_LINK_CHANCE)
    only_exit = outgoing & (outgoing.sum(dim=1, keepdim=True) == 1)
    return torch.where((leaves & enters) | only_exit, 1.0, torch.where(enters & is_bias, _BIAS_CHANCE, chances))


def path_birth_or_death(
    random: Randomness, prior: Prior, weights: Tensor, newborn: Newborn, layers: tuple[Layer, ...]
) -> Proposal:
    """Propose, by a coin, to wire up one unused unit in each of `layers`, or to clear one used unit in each.

    A single weight into an unused unit changes nothing, so a new unit must arrive whole. The weights
    that leave the path come from `newborn`, and the rest are uniform in [−B, B].

    A birth's ratio is (chance that a death picks this path) ÷ (chance of the path × chance of its
    links × density of their values); a death's is the inverse.
    """
    count, active, bound = len(weights), weights != 0, prior.network.weight_bound
    is_birth = random.coin(count, 1)
    eligible = _in_use(prior, active) != is_birth
    path = _pick_units(random, eligible, layers)
    enters = path[:, prior.destinations]
    block = path[:, prior.sources] | enters
    smaller = torch.where(block, 0.0, weights)

    chances = _link_chances(prior, smaller != 0, path)
    values = torch.where(
        enters, (2 * random.uniform(*weights.shape) - 1) * bound, newborn.sample(random, *weights.shape)
    )
    larger = torch.where(is_birth, smaller + values * (random.uniform(*weights.shape) < chances), weights)

    born = block & (larger != 0)
    log_values = torch.where(enters, -(2 * newborn.half_widths[0]).log(), newborn.log_density(larger))
    log_links = torch.where(born, chances.log() + log_values, torch.log1p(-chances)).sum(dim=1)
    log_there = _log_pick_chance(~_in_use(prior, smaller != 0), path, layers) + log_links
    log_birth = _log_pick_chance(_in_use(prior, larger != 0), path, layers) - log_there
    log_ratio = torch.where(is_birth[:, 0], log_birth, -log_birth)
    possible = ~(path & ~eligible).any(dim=1)
    return Proposal(torch.where(is_birth, larger, smaller), torch.where(possible, log_ratio, -torch.inf))


def rescale(random: Randomness, prior: Prior, weights: Tensor) -> Proposal:
    """Propose to multiply one hidden unit's incoming weights by a random c, and divide its outgoing ones by c.

    A ReLU network's output stays the same, so this travels along a ridge that gradient moves cannot
    follow. The Jacobian is c^(weights in − weights out), and the set of used units does not change.
    """
    active, hidden = weights != 0, prior.network.hidden
    unit = hidden.start + random.choice(_in_use(prior, active)[:, hidden])[:, None]
    powers = ((prior.destinations == unit).double() - (prior.sources == unit).double()) * active
    log_factors = powers * _RESCALE_SPREAD * random.normal(len(weights), 1)
    return Proposal(weights * log_factors.exp(), log_factors.sum(dim=1))
