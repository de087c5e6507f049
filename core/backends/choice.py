"""This module chooses the device and the back end that a fit runs on."""

import logging
from functools import cache

import numpy as np
import torch

from ergocert.core.arrays import Floats
from ergocert.core.backends.dense import TorchBackend
from ergocert.core.backends.interface import SearchBackend
from ergocert.core.compute import BackendName, Compute, Device
from ergocert.core.errors import SetupError
from ergocert.core.losses import Loss, loss_of
from ergocert.core.network import Network

_INSTEAD = {"torch": "the CPU", "triton": "dense torch, which is slower"}

logger = logging.getLogger(__name__)


def _on_cuda(name: BackendName, network: Network, loss: Loss, inputs: Floats, targets: Floats) -> SearchBackend:
    """Make a GPU back end: Triton if it is named and the network fits its kernel, and otherwise dense torch."""
    if name == "triton":
        from ergocert.core.backends import gpu  # Triton comes only with CUDA builds of torch

        if gpu.fits_registers(network):
            return gpu.TritonBackend(network, loss, inputs, targets, torch.device("cuda"))
    return TorchBackend(network, loss, inputs, targets, torch.device("cuda"))


@cache
def cuda_fault(name: BackendName) -> str | None:
    """Try a back end on this GPU, and return why it does not work, or None if it does.

    A trial is needed because torch lists a GPU even where it has no code for it.
    """
    network, random = Network(3, depth=2, width=4), np.random.default_rng(0)
    problem = network, loss_of("square"), random.normal(size=(300, 3)), random.normal(size=(300, 1))
    weights = random.normal(size=(2, network.parameters))
    try:
        found = _on_cuda(name, *problem).evaluate(weights, with_gradient=True)
    except Exception as error:
        return f"{error!r:.300}"
    expected = TorchBackend(*problem, torch.device("cpu")).evaluate(weights, with_gradient=True)
    is_right = all(np.allclose(*pair, rtol=1e-3, atol=1e-3) for pair in zip(found[:2], expected[:2], strict=True))
    return None if is_right else "its answer to a small trial is wrong"


@cache
def _works(name: BackendName, is_demanded: bool) -> bool:
    """Say whether a back end runs on this GPU. If not, raise `SetupError` when it is demanded, and otherwise warn."""
    if (fault := cuda_fault(name)) and is_demanded:
        raise SetupError(f"The {name} back end cannot run on this GPU with torch {torch.__version__} ({fault}).")
    if fault:
        logger.warning("The %s back end cannot run on this GPU (%s), so fits use %s.", name, fault, _INSTEAD[name])
    return fault is None


def choose_device(compute: Compute) -> Device:
    """Choose the CPU or CUDA, by the settings and by whether a GPU works here.

    Raises:
        SetupError: The settings contradict each other, or demand a GPU that does not work.
    """
    if compute.device == "cuda" and compute.backend == "fused":
        raise SetupError("The fused back end runs on a CPU only. Unset ERGOCERT_BACKEND to use CUDA.")
    if compute.device == "cpu" and compute.backend == "triton":
        raise SetupError("The triton back end runs on a GPU only. Unset ERGOCERT_BACKEND to use the CPU.")
    if compute.device == "cpu" or compute.backend == "fused":
        return "cpu"
    is_demanded = compute.device == "cuda" or compute.backend == "triton"
    if is_demanded and not torch.cuda.is_available():
        raise SetupError(
            f"ERGOCERT_DEVICE or ERGOCERT_BACKEND asks for a GPU, but torch {torch.__version__} finds no CUDA device. "
            "Install a driver and a CUDA build of torch, or set them to auto."
        )
    return "cuda" if torch.cuda.is_available() and _works("torch", is_demanded) else "cpu"


def choose_backend(compute: Compute) -> BackendName:
    """Name the fastest back end that the settings allow and that works here.

    Raises:
        SetupError: The settings demand a device or a back end that cannot run.
    """
    if choose_device(compute) == "cpu":
        return "torch" if compute.backend == "torch" else "fused"
    return "triton" if compute.backend != "torch" and _works("triton", compute.backend == "triton") else "torch"


def make_backend(compute: Compute, network: Network, loss: Loss, inputs: Floats, targets: Floats) -> SearchBackend:
    """Load `inputs` [rows, inputs] and `targets` [rows, outputs] into the back end that the settings choose.

    Raises:
        SetupError: The settings demand a device or a back end that cannot run.
    """
    if choose_device(compute) == "cuda":
        return _on_cuda(choose_backend(compute), network, loss, inputs, targets)
    if compute.backend == "torch":
        return TorchBackend(network, loss, inputs, targets, torch.device("cpu"))
    from ergocert.core.backends.fused import FusedBackend  # a bare GPU host has no llvmlite

    return FusedBackend(network, loss, inputs, targets, compute.threads)


def for_search(compute: Compute) -> Compute:
    """Return the compute settings for the search: the fit's GPU back end, or else the CPU kernel on one thread.

    One thread is enough, because the search's own threads each take whole searches.
    """
    return Compute("cuda", choose_backend(compute)) if choose_device(compute) == "cuda" else Compute("cpu")


def is_device_fault(error: BaseException) -> bool:
    """Say whether an error came from CUDA, after which every later CUDA call in this process fails too.

    cuBLAS and Triton give their errors no type, so the message is read.
    """
    signs = ("CUDA error", "CUDA driver error", "CUBLAS_STATUS", "Triton Error [CUDA]")
    is_told = isinstance(error, RuntimeError) and any(sign in str(error) for sign in signs)
    return is_told or isinstance(error, torch.AcceleratorError)
