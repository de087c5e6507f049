"""The torch back end: dense batched layers and autograd, on any device."""

from collections.abc import Callable, Iterator

import torch
from torch import Tensor
from torch.nn import functional

from ergocert.core.arrays import Floats
from ergocert.core.network import LEAKY_SLOPE, Activation, Loss, Network

_ACTIVATIONS: dict[Activation, Callable[[Tensor], Tensor]] = {
    "relu": torch.relu,
    "leaky_relu": lambda sums: functional.leaky_relu(sums, LEAKY_SLOPE),
    "tanh": torch.tanh,
    "softplus": functional.softplus,
}
_LOSSES: dict[Loss, Callable[[Tensor, Tensor], Tensor]] = {
    "square": lambda outputs, targets: (outputs - targets).square(),
    "logistic": lambda outputs, targets: functional.softplus(-outputs * targets),
}

# Chunks never follow free memory: their size sets the order of the sums, and so the numbers.
_VALUES_AT_ONCE = {"cpu": 2**21, "cuda": 2**27}


class TorchBackend:
    def __init__(self, network: Network, loss: Loss, inputs: Floats, targets: Floats, device: torch.device) -> None:
        self.device = device
        self._network = network
        self._loss = _LOSSES[loss]
        self._inputs = torch.tensor(inputs.T, dtype=torch.float32, device=device)
        self._targets = torch.tensor(targets.T, dtype=torch.float32, device=device)

    def risk(self, weights: Tensor) -> Tensor:
        singles = weights.float()
        return torch.stack([self._share_of_risk(singles, rows) for rows in self._chunks(weights)]).sum(0)

    def risk_and_gradient(self, weights: Tensor) -> tuple[Tensor, Tensor]:
        singles = weights.float().requires_grad_()
        shares, gradient = [], torch.zeros_like(weights)
        for rows in self._chunks(weights):
            share = self._share_of_risk(singles, rows)
            gradient += torch.autograd.grad(share.sum(), singles)[0]
            shares.append(share.detach())
        return torch.stack(shares).sum(0), gradient * (weights != 0)

    def outputs(self, weights: Tensor) -> Tensor:
        singles = weights.float()
        return torch.cat([self._forward(singles, rows) for rows in self._chunks(weights)], dim=2).transpose(1, 2)

    def _chunks(self, weights: Tensor) -> Iterator[slice]:
        size = max(1, _VALUES_AT_ONCE[self.device.type] // (len(weights) * self._network.nodes))
        return (slice(start, start + size) for start in range(0, self._inputs.shape[1], size))

    def _forward(self, weights: Tensor, rows: slice) -> Tensor:
        """[particles, outputs, rows]."""
        network = self._network
        values = self._inputs[:, rows].expand(len(weights), -1, -1)
        for index, layer in enumerate(network.layers):
            matrices = weights[:, layer.parameters].reshape(-1, layer.units, layer.fan_in + 1)
            values = torch.baddbmm(matrices[:, :, -1:], matrices[:, :, :-1], values)
            if index < network.depth:
                values = _ACTIVATIONS[network.activation](values)
        return values.clamp(-network.output_bound, network.output_bound)

    def _share_of_risk(self, weights: Tensor, rows: slice) -> Tensor:
        losses = self._loss(self._forward(weights, rows), self._targets[:, rows])
        return losses.sum(dim=(1, 2), dtype=torch.float64) / self._targets.numel()
