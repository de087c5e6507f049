"""This module tries a back end on the GPU, since torch lists a GPU even where it has no code for it."""

from dataclasses import replace

import numpy as np
import torch

from ergocert.core.arrays import Floats
from ergocert.core.backends.dense import TorchBackend
from ergocert.core.backends.tensors import TensorBackend
from ergocert.core.compute import BackendName
from ergocert.core.losses import Loss, loss_of
from ergocert.core.network import Network

_SMALL = Network(3, depth=2, width=4), loss_of("square")
_ROWS, _INPUTS = 300, 20  # more than one tile of rows, and more inputs than the kernel loads at once
_LEAST_CAPABILITY = (8, 0)  # the kernel multiplies in TF32, which came with sm_80

# Only passes are remembered. A fault may be a passing one, such as another process holding the GPU's memory.
_passed: set[tuple[object, ...]] = set()


def on_cuda(name: BackendName, network: Network, loss: Loss, inputs: Floats, targets: Floats) -> TensorBackend:
    """Make the named back end on the GPU."""
    if name == "triton":
        from ergocert.core.backends.gpu import TritonBackend  # Triton comes only with CUDA builds of torch

        return TritonBackend(network, loss, inputs, targets, torch.device("cuda"))
    return TorchBackend(network, loss, inputs, targets, torch.device("cuda"))


def _unsuited_to_triton(network: Network) -> str | None:
    """Say why the Triton kernel cannot run this network on this card, or return None if it may."""
    from ergocert.core.backends.gpu import fits_registers

    if (capability := torch.cuda.get_device_capability()) < _LEAST_CAPABILITY:
        return "it needs sm_80 or later, and this card is sm_{}{}".format(*capability)
    return None if fits_registers(network) else "the network is too large for its registers"


def _problem(network: Network, loss: Loss) -> tuple[Floats, Floats, Floats]:
    """Make up two networks' weights, and some inputs and targets that suit the loss."""
    random = np.random.default_rng(0)
    weights = random.normal(size=(2, network.parameters)) / np.sqrt(max(_INPUTS, network.width))
    inputs, targets = (random.normal(size=(_ROWS, count)) for count in (network.inputs, network.outputs))
    if loss.is_of_classes:
        targets = np.sign(targets) if network.outputs == 1 else 1.0 * (targets == targets.max(axis=1, keepdims=True))
    return weights, inputs, targets


def fault_of(name: BackendName, network: Network = _SMALL[0], loss: Loss = _SMALL[1]) -> str | None:
    """Try a back end on the GPU, and return why it does not work, or None if it does.

    Triton compiles a kernel for each depth, width, activation and loss, so a pass speaks only for those.
    """
    network = replace(network, inputs=_INPUTS, max_weights=None)
    if (variant := (name, network, loss.code, loss.tilt)) in _passed:
        return None
    weights, *rows = _problem(network, loss)
    try:
        if name == "triton" and (reason := _unsuited_to_triton(network)):
            return reason
        found = on_cuda(name, network, loss, *rows).evaluate(weights, with_gradient=True)
    except Exception as error:
        return f"{error!r:.300}"
    expected = TorchBackend(network, loss, rows[0], rows[1], torch.device("cpu")).evaluate(weights, with_gradient=True)
    if not all(np.allclose(*pair, rtol=1e-3, atol=1e-3) for pair in zip(found[:2], expected[:2], strict=True)):
        return "its answer to a small trial is wrong"
    _passed.add(variant)
    return None
