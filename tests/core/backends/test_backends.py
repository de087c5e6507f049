"""The CPU kernel and dense torch, against the float64 reference."""

import platform
from contextlib import contextmanager
from functools import partial
from itertools import product

import numpy as np
import pytest
import torch

from ergocert.core.backends.choice import make_backend
from ergocert.core.backends.dense import TorchBackend
from ergocert.core.backends.fused import HOST, FusedBackend
from ergocert.core.backends.machine_code import Processor
from ergocert.core.compute import Compute
from ergocert.core.losses import loss_of
from ergocert.core.network import Network
from tests.core.backends.reference import CASES, check_agreement, example
from tests.core.backends.tensor_search import TensorSearch

needs_cuda = pytest.mark.skipif(not torch.cuda.is_available(), reason="there is no CUDA device")
COMPUTES = [
    pytest.param(Compute("cpu", "fused", 2), id="fused"),
    pytest.param(Compute("cpu", "torch"), id="torch"),
    pytest.param(Compute("cuda", "torch"), id="cuda", marks=needs_cuda),
    pytest.param(Compute("cuda", "triton"), id="triton", marks=needs_cuda),
]
NETWORK = Network(4, 2, 5)
OLDER_PROCESSORS = {"avx2": Processor("haswell", "+avx,+avx2,+fma"), "sse2": Processor("x86-64", "+sse2")}


@pytest.mark.parametrize("compute", COMPUTES)
@pytest.mark.parametrize("case", [*CASES, ("relu", "square", 2, 3, 33_000)], ids=str)
def test_it_agrees_with_float64_autograd(compute, case):
    check_agreement(partial(make_backend, compute), *case)


def test_the_kernel_gives_the_same_bits_on_any_number_of_threads():
    weights, inputs, targets = example(NETWORK, "square", 40_000, particles=13)
    one, *others = (
        FusedBackend(NETWORK, loss_of("square"), inputs, targets, threads).risk_and_gradient(torch.tensor(weights))
        for threads in (1, 2, 3)
    )
    assert all(torch.equal(one[0], risks) and torch.equal(one[1], gradients) for risks, gradients in others)


@pytest.mark.skipif(platform.machine() != "x86_64", reason="these are x86 processors")
@pytest.mark.parametrize("name", OLDER_PROCESSORS)
def test_the_kernel_runs_on_narrower_registers(name):
    if f"+{name}" not in HOST.features.split(","):
        pytest.skip(f"this processor has no {name}")
    make = partial(FusedBackend, processor=OLDER_PROCESSORS[name])
    check_agreement(make, "tanh", "logistic", 2, 3, 1100)
    weights, inputs, targets = example(NETWORK, "square", 2100)
    ours, theirs = (
        one(NETWORK, loss_of("square"), inputs, targets).curvature(weights[9]) for one in (make, TensorSearch)
    )
    np.testing.assert_allclose(ours, theirs, atol=1e-5 * theirs.max())


@contextmanager
def coarse_products(is_set_the_newer_way):
    products = torch.backends.mkldnn.matmul, torch.backends.cuda.matmul
    before = [one.fp32_precision for one in products]
    if is_set_the_newer_way:
        products[0].fp32_precision, products[1].fp32_precision = "bf16", "tf32"
    else:
        torch.set_float32_matmul_precision("medium")
    try:
        yield
        assert [one.fp32_precision for one in products] == ["bf16", "tf32"]
    finally:
        torch.set_float32_matmul_precision("highest")
        products[0].fp32_precision, products[1].fp32_precision = before


@pytest.mark.parametrize("device", ["cpu", pytest.param("cuda", marks=needs_cuda)])
def test_dense_torch_ignores_the_callers_settings_and_leaves_them(device, monkeypatch):
    weights, inputs, targets = example(NETWORK, "square", 300)
    forward, precisions = TorchBackend._forward, set()

    def watched(*arguments):
        precisions.update(one.matmul.fp32_precision for one in (torch.backends.cuda, torch.backends.mkldnn))
        return forward(*arguments)

    def answers():
        backend = TorchBackend(NETWORK, loss_of("square"), inputs, targets, torch.device(device))
        return backend.evaluate(weights, with_gradient=True)[:2]

    monkeypatch.setattr(TorchBackend, "_forward", watched)
    plain = answers()
    for mode, is_newer in product([torch.no_grad, torch.inference_mode], [False, True]):
        with mode(), torch.autocast(device), coarse_products(is_newer):
            assert all(map(np.array_equal, answers(), plain))
    assert precisions == {"ieee"}
