"""The torch back end uses dense batched layers and autograd, on any device. It is the reference for the others."""

from collections.abc import Callable

import torch
from torch import Tensor
from torch.nn import functional

from ergocert.core.backends.tensors import ACTIVATIONS, Sums, TensorBackend, own_settings
from ergocert.core.losses import ABSOLUTE, LOGISTIC, SOFTMAX, SQUARE

_LOSSES: dict[int, Callable[[Tensor, Tensor], Tensor]] = {
    SQUARE: lambda outputs, targets: (outputs - targets).square(),
    ABSOLUTE: lambda outputs, targets: (outputs - targets).abs(),
    LOGISTIC: lambda outputs, targets: functional.softplus(-outputs * targets),
    SOFTMAX: lambda outputs, targets: -outputs.log_softmax(dim=1) * targets,
}
_TILE_ROWS = {"cpu": 1024, "cuda": 16_384}
_BYTES_PER_VALUE = 16  # a float32 sum, its activation, and the gradient of each


class TorchBackend(TensorBackend):
    """This back end evaluates networks as dense batched layers, and takes their gradients by autograd."""

    def _bytes_per_particle(self) -> int:
        return min(self.rows, _TILE_ROWS[self.device.type]) * self.network.nodes * _BYTES_PER_VALUE

    def _sums(self, weights: Tensor, with_gradient: bool, with_outputs: bool) -> Sums:
        """Sum each particle's loss over the rows, a tile at a time, with its gradient and outputs if asked."""
        tiles = (part.split(_TILE_ROWS[self.device.type], dim=1) for part in (self.inputs, self.targets))
        with own_settings(self.device):
            singles, kept = weights.float().requires_grad_(with_gradient), []
            totals = torch.zeros_like(weights[:, 0])
            gradients = torch.zeros_like(weights[:, : with_gradient * weights.shape[1]])
            for inputs, targets in zip(*tiles, strict=True):
                outputs = self._forward(singles, inputs)
                losses = _LOSSES[self.loss.code](outputs, targets)
                if self.loss.tilt:
                    losses = losses + self.loss.tilt * (outputs - targets)
                totals += losses.detach().sum(dim=(1, 2), dtype=torch.float64)
                kept.append(outputs.detach() if with_outputs else singles.new_empty(*outputs.shape[:2], 0))
                if with_gradient:
                    gradients += torch.autograd.grad(losses.sum(), singles)[0]
            return Sums(totals, gradients, torch.cat(kept, dim=2))

    def _forward(self, weights: Tensor, inputs: Tensor) -> Tensor:
        """Return the clipped outputs [particles, outputs, rows], from `inputs` [inputs, rows]."""
        network, values = self.network, inputs.expand(len(weights), -1, -1)
        for index, layer in enumerate(network.layers):
            matrices = weights[:, layer.parameters].reshape(-1, layer.units, layer.fan_in + 1)
            values = torch.baddbmm(matrices[:, :, -1:], matrices[:, :, :-1], values)
            if index < network.depth:
                values = ACTIVATIONS[network.activation](values)
        return values.clamp(-network.output_bound, network.output_bound)
