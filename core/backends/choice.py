"""This module chooses the device and the back end that a fit's sampler runs on. The search always runs on the CPU."""

import logging
from collections.abc import Sequence
from dataclasses import replace

import torch

from ergocert.core.arrays import Floats
from ergocert.core.backends import trial
from ergocert.core.backends.dense import TorchBackend
from ergocert.core.backends.interface import Backend
from ergocert.core.compute import BackendName, Compute, Device
from ergocert.core.errors import SetupError
from ergocert.core.losses import Loss
from ergocert.core.network import Network

logger = logging.getLogger(__name__)


class GpuError(SetupError):
    """A back end that was demanded cannot run on this GPU, or cannot just now."""

    @classmethod
    def of(cls, name: BackendName, fault: str) -> "GpuError":
        """Make the error for a back end that failed its trial."""
        return cls(f"The {name} back end cannot run on this GPU with torch {torch.__version__} ({fault}).")


def listed_device(compute: Compute) -> Device:
    """Choose CUDA if the settings allow it and torch lists a GPU, and otherwise the CPU. Nothing is tried on it.

    Raises:
        SetupError: The settings contradict each other, or demand a GPU where there is none.
    """
    if compute.device == "cuda" and compute.backend == "fused":
        raise SetupError("The fused back end runs on a CPU only. Unset ERGOCERT_BACKEND to use CUDA.")
    if compute.device == "cpu" and compute.backend == "triton":
        raise SetupError("The triton back end runs on a GPU only. Unset ERGOCERT_BACKEND to use the CPU.")
    if compute.device == "cpu" or compute.backend == "fused":
        return "cpu"
    if compute.demands_gpu and not torch.cuda.is_available():
        raise GpuError(
            f"ERGOCERT_DEVICE or ERGOCERT_BACKEND asks for a GPU, but torch {torch.__version__} finds no CUDA device. "
            "Install a driver and a CUDA build of torch, or set them to auto."
        )
    return "cuda" if torch.cuda.is_available() else "cpu"


def require_gpu(compute: Compute) -> None:
    """Try the GPU on a small problem, with the back end that the settings name or else with dense torch.

    Raises:
        GpuError: There is no GPU, or it fails.
    """
    listed_device(replace(compute, device="cuda"))
    name: BackendName = "triton" if compute.backend == "triton" else "torch"
    if fault := trial.fault_of(name):
        raise GpuError.of(name, fault)


def settle(compute: Compute, shapes: Sequence[Network], loss: Loss, is_large: bool) -> Compute:
    """Fix the device and the back end for one fit, after trying on the GPU every shape that it may sample.

    With both settings at `auto`, only a fit that `is_large` goes to the GPU. A back end that is not demanded and fails
    is passed over for the next.

    Raises:
        SetupError: The settings contradict each other, or demand a device or a back end that cannot run this fit.
    """
    if listed_device(compute) == "cpu":
        return replace(compute, device="cpu", backend="torch" if compute.backend == "torch" else "fused")
    if is_large or (compute.device, compute.backend) != ("auto", "auto"):
        names: list[BackendName] = ["triton", "torch"] if compute.backend == "auto" else [compute.backend]
        for name in names:
            if not (fault := next(filter(None, (trial.fault_of(name, shape, loss) for shape in shapes)), None)):
                return replace(compute, device="cuda", backend=name)
            if name == names[-1] and compute.demands_gpu:
                raise GpuError.of(name, fault)
            logger.warning("The %s back end cannot run this fit on the GPU (%s), so it is passed over.", name, fault)
    return replace(compute, device="cpu", backend="fused")


def make_backend(compute: Compute, network: Network, loss: Loss, inputs: Floats, targets: Floats) -> Backend:
    """Load `inputs` [rows, inputs] and `targets` [rows, outputs] into the back end of settings that are settled."""
    if compute.device == "cuda":
        return trial.on_cuda("triton" if compute.backend == "triton" else "torch", network, loss, inputs, targets)
    if compute.backend == "torch":
        return TorchBackend(network, loss, inputs, targets, torch.device("cpu"))
    from ergocert.core.backends.fused import FusedBackend  # a bare GPU host has no llvmlite

    return FusedBackend(network, loss, inputs, targets, compute.threads)


def is_device_fault(error: BaseException) -> bool:
    """Say whether an error came from the GPU. After one from CUDA, every later CUDA call in this process fails too.

    cuBLAS and Triton give their errors no type, so the message is read.
    """
    signs = ("CUDA error", "CUDA driver error", "CUBLAS_STATUS", "Triton Error [CUDA]")
    is_told = isinstance(error, RuntimeError) and any(sign in str(error) for sign in signs)
    return is_told or isinstance(error, torch.AcceleratorError | GpuError)
