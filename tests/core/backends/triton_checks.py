"""Checks of the Triton kernel that need a process of their own."""

import sys
from functools import partial

import numpy as np
import torch
import triton
from triton.backends.compiler import GPUTarget
from triton.compiler import ASTSource

from ergocert.core.backends import gpu_kernel
from ergocert.core.backends.gpu import OPTIONS, TritonBackend, constants_of
from ergocert.core.losses import loss_of
from ergocert.core.network import Network
from tests.core.backends.reference import CASES, check_agreement

POINTERS = {"read_inputs": "*i64", "read_counts": "*i32", "loss_sums": "*fp64"}


def interpret():
    check = partial(check_agreement, partial(TritonBackend, device=torch.device("cpu")), particles=3)
    for *case, rows in CASES:
        check(*case, min(rows, 33))
    # More inputs than are loaded at once, with wider blocks. Then two tiles.
    check("relu", "logistic", 1, 17, 20, inputs=35, width=18)
    check("relu", "square", 0, 1, 260, particles=2)
    gpu_kernel._LEAKY_SLOPE = triton.language.constexpr(0.02)
    with np.testing.assert_raises(AssertionError):
        check("leaky_relu", "square", 1, 1, 20)


def compiled(network, loss, capability):
    constants, kernel = constants_of(network, loss_of(loss, network.outputs)), gpu_kernel.kernel
    types = dict.fromkeys(kernel.arg_names, "*fp32") | POINTERS | dict.fromkeys(gpu_kernel.RUN_TIME_NUMBERS, "i32")
    types |= {"output_bound": "fp32"} | dict.fromkeys(constants, "constexpr")
    return triton.compile(
        ASTSource(kernel, types, constants), target=GPUTarget("cuda", capability, 32), options=OPTIONS
    )


def compile_some():
    """Between them, every activation and every loss."""
    for network, loss, capability in [
        (Network(8, 2, 16), "square", 90),
        (Network(8, 1, 16, "tanh", outputs=3), "logistic", 80),
        (Network(8, 1, 8, "softplus"), "logistic", 90),
        (Network(8, 1, 8, "leaky_relu"), "absolute", 80),
    ]:
        code = compiled(network, loss, capability).asm
        assert code["cubin"]
        assert f".target sm_{capability}" in code["ptx"]
        assert "atom." not in code["ptx"]


def on_a_bare_host():
    """As much of `bench.gpu` as runs with no GPU, with every other package hidden, and ours too."""
    for name in [name for name in sys.modules if name.startswith("ergocert")]:
        del sys.modules[name]
    sys.meta_path[:] = [finder for finder in sys.meta_path if "ergocert" not in repr(finder)]
    sys.modules |= dict.fromkeys(["llvmlite", "pandas", "pyarrow", "pydantic", "pytest", "safetensors", "scipy"])
    from bench.gpu import checks, timings

    assert sys.modules["ergocert"].__spec__ is None
    checks.sampler(torch.device("cpu"), "torch")
    timings.kernels(torch.device("cpu"), sizes=[(8, 1)], calls=1)
    timings.whole_fit()
