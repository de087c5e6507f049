"""Which nodes a batch of networks uses."""

import torch
from torch import Tensor

from ergocert.core.sampler.prior import Prior


def touched(prior: Prior, active: Tensor, ends: Tensor) -> Tensor:
    """[particles, nodes]: whether an active parameter has this node among `ends`."""
    counts = torch.zeros(len(active), prior.network.nodes, dtype=torch.float64, device=active.device)
    return counts.index_add_(1, ends, active.double()) > 0


def attachable(prior: Prior, active: Tensor) -> tuple[Tensor, Tensor]:
    """[particles, nodes] twice: the nodes that carry a signal, and those that something listens to."""
    network = prior.network
    speaks, heard = touched(prior, active, prior.destinations), touched(prior, active, prior.sources)
    speaks[:, : network.inputs + 1] = True
    heard[:, network.layers[-1].nodes] = True
    return speaks, heard
