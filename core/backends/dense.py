"""The torch back end: dense batched layers and autograd, on any device."""

from collections.abc import Callable

import torch
from torch import Tensor
from torch.nn import functional

from ergocert.core.arrays import Floats
from ergocert.core.losses import ABSOLUTE, LOGISTIC, SOFTMAX, SQUARE, Loss
from ergocert.core.network import LEAKY_SLOPE, Activation, Network

_ACTIVATIONS: dict[Activation, Callable[[Tensor], Tensor]] = {
    "relu": torch.relu,
    "leaky_relu": lambda sums: functional.leaky_relu(sums, LEAKY_SLOPE),
    "tanh": torch.tanh,
    "softplus": functional.softplus,
}
_LOSSES: dict[int, Callable[[Tensor, Tensor], Tensor]] = {
    SQUARE: lambda outputs, targets: (outputs - targets).square(),
    ABSOLUTE: lambda outputs, targets: (outputs - targets).abs(),
    LOGISTIC: lambda outputs, targets: functional.softplus(-outputs * targets),
    SOFTMAX: lambda outputs, targets: -outputs.log_softmax(dim=1) * targets,
}

# The rows in a tile set the order of the sums, and so the numbers. Only the particles in a chunk follow free memory.
_TILE_ROWS = {"cpu": 1024, "cuda": 16_384}
_MOST_BYTES = {"cpu": 2**25, "cuda": 2**32}
_BYTES_PER_VALUE = 16  # a float32 sum, its activation, and the gradient of each


def free_bytes(device: torch.device) -> int:
    """With what torch's allocator holds and does not use."""
    if device.type != "cuda":
        return 2 * _MOST_BYTES["cpu"]
    return torch.cuda.mem_get_info(device)[0] + torch.cuda.memory_reserved(device) - torch.cuda.memory_allocated(device)


class TorchBackend:
    """The rows stay on the device, and no call waits for the host."""

    def __init__(self, network: Network, loss: Loss, inputs: Floats, targets: Floats, device: torch.device) -> None:
        self.device = device
        self._network = network
        self._loss = _LOSSES[loss.code]
        self._terms = len(inputs) * loss.terms(network.outputs)
        rows = min(len(inputs), _TILE_ROWS[device.type])
        columns = (torch.tensor(part.T, dtype=torch.float32, device=device) for part in (inputs, targets))
        self._tiles = list(zip(*(part.split(rows, dim=1) for part in columns), strict=True))
        room = min(_MOST_BYTES[device.type], free_bytes(device) // 2)
        self._chunk = max(1, room // (rows * network.nodes * _BYTES_PER_VALUE))

    def risk(self, weights: Tensor) -> Tensor:
        return torch.cat([self._sums(chunk, False)[0] for chunk in weights.split(self._chunk)])

    def risk_and_gradient(self, weights: Tensor) -> tuple[Tensor, Tensor]:
        risks, gradients = zip(*(self._sums(chunk, True) for chunk in weights.split(self._chunk)), strict=True)
        return torch.cat(risks), torch.cat(gradients) * (weights != 0)

    def _sums(self, weights: Tensor, with_gradient: bool) -> tuple[Tensor, Tensor]:
        singles = weights.float().requires_grad_(with_gradient)
        risks, gradient = torch.zeros_like(weights[:, 0]), torch.zeros_like(weights)
        for inputs, targets in self._tiles:
            losses = self._loss(self._forward(singles, inputs), targets)
            risks += losses.detach().sum(dim=(1, 2), dtype=torch.float64)
            if with_gradient:
                gradient += torch.autograd.grad(losses.sum(), singles)[0]
        return risks / self._terms, gradient / self._terms

    def _forward(self, weights: Tensor, inputs: Tensor) -> Tensor:
        """[particles, outputs, rows]."""
        network, values = self._network, inputs.expand(len(weights), -1, -1)
        for index, layer in enumerate(network.layers):
            matrices = weights[:, layer.parameters].reshape(-1, layer.units, layer.fan_in + 1)
            values = torch.baddbmm(matrices[:, :, -1:], matrices[:, :, :-1], values)
            if index < network.depth:
                values = _ACTIVATIONS[network.activation](values)
        return values.clamp(-network.output_bound, network.output_bound)
