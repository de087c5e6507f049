"""Which device and back end a fit runs on."""

import torch

from ergocert.core.arrays import Floats
from ergocert.core.backends.dense import TorchBackend
from ergocert.core.backends.fused import FusedBackend
from ergocert.core.backends.interface import Backend
from ergocert.core.compute import BackendName, Compute, Device
from ergocert.core.errors import SetupError
from ergocert.core.losses import Loss
from ergocert.core.network import Network


def choose_device(compute: Compute) -> Device:
    if compute.device == "cpu" or compute.backend == "fused":
        if compute.device == "cuda":
            raise SetupError("The fused back end runs on a CPU only. Unset ERGOCERT_BACKEND to use CUDA.")
        return "cpu"
    if torch.cuda.is_available():
        return "cuda"
    if compute.device == "cuda":
        raise SetupError(
            f"ERGOCERT_DEVICE is cuda, but torch {torch.__version__} finds no CUDA device. "
            "Install a driver and a CUDA build of torch, or set it to auto or cpu."
        )
    return "cpu"


def choose_backend(compute: Compute) -> BackendName:
    if compute.backend != "auto":
        return compute.backend
    return "torch" if choose_device(compute) == "cuda" else "fused"


def make_backend(compute: Compute, network: Network, loss: Loss, inputs: Floats, targets: Floats) -> Backend:
    device = torch.device(choose_device(compute))
    if choose_backend(compute) == "fused":
        return FusedBackend(network, loss, inputs, targets, compute.threads)
    return TorchBackend(network, loss, inputs, targets, device)
