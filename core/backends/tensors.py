"""This module holds what the torch and Triton back ends share, since both keep their rows in torch's tensors."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from ergocert.core.arrays import Floats
from ergocert.core.backends.interface import Evaluation
from ergocert.core.losses import Loss
from ergocert.core.network import LEAKY_SLOPE, Activation, Network

# The working memory of one evaluation. If it followed what is free, results would depend on other processes.
BUDGET_BYTES = {"cpu": 2**25, "cuda": 2**31}

ACTIVATIONS: dict[Activation, Callable[[Tensor], Tensor]] = {
    "relu": torch.relu,
    "leaky_relu": lambda sums: functional.leaky_relu(sums, LEAKY_SLOPE),
    "tanh": torch.tanh,
    "softplus": functional.softplus,
}


@contextmanager
def full_precision() -> Iterator[None]:
    """Keep TF32 and bfloat16 out of float32 matrix products within the block, and then restore the settings.

    torch keeps that setting in two places, and for the whole process.
    """
    products = torch.backends.cuda.matmul, torch.backends.mkldnn.matmul  # type: ignore[attr-defined]
    overall, each = "highest", [one.fp32_precision for one in products]
    # It refuses to answer where only the newer setting was changed.
    with suppress(RuntimeError):
        overall = torch.get_float32_matmul_precision()
    torch.set_float32_matmul_precision("highest")
    try:
        yield
    finally:
        torch.set_float32_matmul_precision(overall)
        for one, precision in zip(products, each, strict=True):
            one.fp32_precision = precision


@contextmanager
def own_settings(device: torch.device) -> Iterator[None]:
    """Run a block with gradients on, no autocast and full precision, whatever the caller set for its own models."""
    autocast = torch.autocast("cuda" if device.type == "cuda" else "cpu", enabled=False)
    with torch.inference_mode(False), torch.enable_grad(), autocast, full_precision():
        yield


class Sums(NamedTuple):
    """This holds each particle's loss and gradient, summed over the rows. What was not asked for is empty."""

    losses: Tensor
    gradients: Tensor
    outputs: Tensor  # [particles, outputs, rows], not summed


class TensorBackend(ABC):
    """This is the base of the back ends that keep their rows in tensors on the device.

    `risk` and `risk_and_gradient` never wait for the host.
    """

    def __init__(self, network: Network, loss: Loss, inputs: Floats, targets: Floats, device: torch.device) -> None:
        self.network, self.loss, self.device, self.rows = network, loss, device, len(inputs)
        with own_settings(device):
            self.inputs, self.targets = (
                torch.tensor(np.ascontiguousarray(part.T, np.float32), device=device) for part in (inputs, targets)
            )

    @abstractmethod
    def _bytes_per_particle(self) -> int: ...

    @abstractmethod
    def _sums(self, weights: Tensor, with_gradient: bool, with_outputs: bool) -> Sums: ...

    def _means(self, weights: Tensor, with_gradient: bool, with_outputs: bool = False) -> Sums:
        """Return each particle's mean loss and gradient, working in chunks that keep within the memory budget."""
        chunks = weights.split(max(1, BUDGET_BYTES[self.device.type] // self._bytes_per_particle()))
        parts = [self._sums(chunk, with_gradient, with_outputs) for chunk in chunks]
        losses, gradients, outputs = parts[0] if len(parts) == 1 else map(torch.cat, zip(*parts, strict=True))
        terms = self.rows * self.loss.terms(self.network.outputs)
        return Sums(losses / terms, gradients / terms * (weights != 0) if with_gradient else gradients, outputs)

    def risk(self, weights: Tensor) -> Tensor:
        """Return each network's mean training loss, as [particles]."""
        return self._means(weights, with_gradient=False).losses

    def risk_and_gradient(self, weights: Tensor) -> tuple[Tensor, Tensor]:
        return self._means(weights, with_gradient=True)[:2]

    def evaluate(self, weights: Floats, with_gradient: bool = False, with_outputs: bool = False) -> Evaluation:
        """Return the mean training loss of networks [particles, D], with their gradients and outputs if asked."""
        risks, gradients, outputs = self._means(torch.tensor(weights, device=self.device), with_gradient, with_outputs)
        return Evaluation(risks.cpu().numpy(), gradients.cpu().numpy(), outputs.cpu().numpy().transpose(0, 2, 1))
