"""Both back ends against float64 autograd on an independent implementation."""

import os
import platform
import subprocess
import sys

import numpy as np
import pytest
import torch
from torch.nn import functional

from ergocert.core.backends.choice import choose_backend, choose_device, make_backend
from ergocert.core.compute import Compute
from ergocert.core.errors import SetupError
from ergocert.core.losses import loss_of
from ergocert.core.network import Network

needs_cuda = pytest.mark.skipif(not torch.cuda.is_available(), reason="there is no CUDA device")
COMPUTES = [
    pytest.param(Compute("cpu", "fused", 2), id="fused"),
    pytest.param(Compute("cpu", "torch"), id="torch"),
    pytest.param(Compute("cuda", "torch"), id="cuda", marks=needs_cuda),
]


def autograd(network, loss, weights, inputs, targets):
    weights, values, used = torch.tensor(weights, requires_grad=True), torch.tensor(inputs), 0
    for index, units in enumerate([network.width] * network.depth + [network.outputs]):
        matrix = weights[used : (used := used + units * (values.shape[1] + 1))].reshape(units, -1)
        values = functional.linear(values, matrix[:, :-1], matrix[:, -1])
        if index < network.depth:
            values = getattr(functional, network.activation)(values)
    outputs, targets = values.clamp(-network.output_bound, network.output_bound), torch.tensor(targets)
    risk = ((outputs - targets) ** 2 if loss == "square" else torch.log1p(torch.exp(-outputs * targets))).mean()
    if loss == "absolute":
        risk = (outputs - targets).abs().mean()
    if loss == "logistic" and network.outputs > 1:
        risk = functional.cross_entropy(outputs, targets.argmax(dim=1))
    risk.backward()
    return risk.item(), (weights.grad * (weights != 0)).numpy(), outputs.detach().numpy()


def example(network, loss, rows, particles=12):
    random = np.random.default_rng(0)
    shape = (particles, network.parameters)
    weights = random.normal(size=shape) * (random.random(shape) < np.linspace(0, 1, particles)[:, None])
    targets = random.normal(size=(rows, network.outputs))
    if loss == "logistic":
        targets = np.sign(targets) if network.outputs == 1 else np.eye(network.outputs)[targets.argmax(axis=1)]
    return weights, random.normal(size=(rows, network.inputs)), targets


@pytest.mark.parametrize("compute", COMPUTES)
@pytest.mark.parametrize(
    ("activation", "loss", "depth", "outputs", "rows"),
    [
        ("relu", "square", 1, 1, 1000),
        ("relu", "square", 2, 3, 33_000),
        ("relu", "logistic", 0, 1, 5),
        ("relu", "logistic", 3, 1, 129),
        ("relu", "logistic", 1, 4, 300),
        ("leaky_relu", "square", 2, 1, 300),
        ("relu", "absolute", 1, 2, 300),
        ("tanh", "logistic", 2, 1, 300),
        ("softplus", "square", 2, 1, 300),
    ],
)
def test_it_agrees_with_float64_autograd(compute, activation, loss, depth, outputs, rows):
    network = Network(4, depth, 5, activation, output_bound=3, outputs=outputs)
    weights, inputs, targets = example(network, loss, rows)
    backend = make_backend(compute, network, loss_of(loss, network.outputs), inputs, targets)
    on_device = torch.tensor(weights, device=backend.device)
    risks, gradients, predictions = map(
        np.array, zip(*(autograd(network, loss, one, inputs, targets) for one in weights), strict=True)
    )

    found_risks, found_gradients = backend.risk_and_gradient(on_device)
    np.testing.assert_allclose(found_risks.cpu(), risks, rtol=1e-5)
    np.testing.assert_allclose(found_gradients.cpu(), gradients, rtol=1e-3, atol=2e-4)
    if compute.backend == "fused":
        np.testing.assert_allclose(backend.evaluate(weights, with_outputs=True)[2], predictions, atol=1e-4)
    np.testing.assert_allclose([network.forward(one, inputs) for one in weights], predictions, atol=1e-7)
    assert torch.equal(backend.risk(on_device), found_risks)


def test_the_kernel_gives_the_same_bits_on_any_number_of_threads():
    network = Network(4, 2, 5)
    weights, inputs, targets = example(network, "square", 40_000, particles=13)
    one, *others = (
        make_backend(Compute("cpu", "fused", threads), network, loss_of("square"), inputs, targets).risk_and_gradient(
            torch.tensor(weights)
        )
        for threads in (1, 2, 3)
    )
    assert all(torch.equal(one[0], risks) and torch.equal(one[1], gradients) for risks, gradients in others)


def test_the_default_is_the_kernel_on_a_cpu_and_torch_with_cuda():
    assert choose_backend(Compute("cpu")) == "fused"
    assert choose_backend(Compute()) == ("torch" if torch.cuda.is_available() else "fused")


@pytest.mark.skipif(torch.cuda.is_available(), reason="there is a CUDA device")
def test_asking_for_cuda_without_it_is_a_clear_error():
    with pytest.raises(SetupError, match="finds no CUDA device"):
        choose_device(Compute("cuda"))


@pytest.mark.skipif(platform.machine() != "x86_64", reason="these are x86 features")
@pytest.mark.slow
def test_the_kernel_runs_without_avx_512():
    features = {"NUMBA_CPU_NAME": "haswell", "NUMBA_CPU_FEATURES": "+avx,+avx2,+fma,-avx512f"}
    case = f"{__file__}::{test_it_agrees_with_float64_autograd.__name__}[relu-logistic-3-1-129-fused]"
    subprocess.run([sys.executable, "-m", "pytest", "-q", case], env=os.environ | features, check=True)
