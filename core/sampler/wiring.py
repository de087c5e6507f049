"""This module finds which nodes each of a batch of networks uses."""

import torch
from torch import Tensor

from ergocert.core.sampler.prior import Prior


def touched(prior: Prior, active: Tensor, ends: Tensor) -> Tensor:
    """Mark the nodes [particles, nodes] at one end of any active parameter. `ends` [D] gives that end of each."""
    counts = torch.zeros(len(active), prior.network.nodes, dtype=torch.float64, device=active.device)
    return counts.index_add_(1, ends, active.double()) > 0


def attachable(prior: Prior, active: Tensor) -> tuple[Tensor, Tensor]:
    """Mark the nodes that a new weight could usefully read, and those that it could usefully feed.

    The first carry a signal. The second are outputs, or are read by another node. Each is [particles, nodes].
    """
    network = prior.network
    speaks, heard = touched(prior, active, prior.destinations), touched(prior, active, prior.sources)
    speaks[:, : network.inputs + 1] = True
    heard[:, network.layers[-1].nodes] = True
    return speaks, heard
