"""The GPU path. Fake tensors refuse to mix devices, and have no values for the host to wait for."""

import numpy as np
import pytest
import torch
from torch._subclasses.fake_tensor import DataDependentOutputException, FakeTensorMode

from ergocert.core.backends import dense
from ergocert.core.backends.dense import TorchBackend
from ergocert.core.compute import Compute
from ergocert.core.losses import loss_of
from ergocert.core.network import Network
from ergocert.core.sampler import bridge, relabelling, smc
from ergocert.core.sampler.population import resample
from ergocert.core.sampler.prior import Prior
from ergocert.core.sampler.randomness import Randomness, Stream
from ergocert.core.sampler.state import Target
from ergocert.core.sampler.sweep import sweep
from tests.core.backends.test_backends import example, needs_cuda
from tests.support.samples import entry, read, run_fit, weather

NETWORK = Network(3, depth=2, width=4)
# Autograd needs a real driver for fake CUDA tensors, so another device that is not the CPU stands in.
ELSEWHERE = torch.device("meta")


@pytest.fixture
def elsewhere(monkeypatch):
    monkeypatch.setitem(dense._TILE_ROWS, ELSEWHERE.type, 40)
    monkeypatch.setitem(dense._MOST_BYTES, ELSEWHERE.type, 2**15)
    random = Randomness(0, Stream.RUN, torch.device("cpu"))
    random._device, random._generator = ELSEWHERE, None
    with FakeTensorMode():
        backend = TorchBackend(NETWORK, loss_of("square"), *example(NETWORK, "square", 100)[1:], ELSEWHERE)
        yield random, Target(backend, Prior(NETWORK, ELSEWHERE), 10.0)


def one_stage_of_each_kind(random, target):
    parts = np.ones(NETWORK.parameters), np.eye(NETWORK.parameters)[:5], np.ones(5)
    start = bridge.Gaussian(*map(torch.tensor, parts)).to(ELSEWHERE)
    particles = resample(random, smc.from_gaussian(random, target.backend, start, 6)).particles
    particles, _ = bridge.curvature_move(random, target, start, bridge.Span(0.5, 0.1), particles)
    yield bridge.log_far_over_near(target, start, particles)
    yield relabelling.relabel(random, NETWORK, particles.weights)
    yield from sweep(random, target, smc.from_prior(random, target.backend, target.prior, 6).particles, start.centre)[0]


def test_no_tensor_is_on_the_wrong_device_and_no_move_waits_for_the_host(elsewhere):
    assert {tensor.device for tensor in one_stage_of_each_kind(*elsewhere)} == {ELSEWHERE}


@pytest.mark.parametrize(
    ("slip", "error"),
    [
        (lambda risks: risks + torch.zeros(len(risks)), RuntimeError),
        (lambda risks: risks * float(risks[0]), DataDependentOutputException),
    ],
    ids=["a tensor on the CPU", "a wait for the host"],
)
def test_a_control_with_a_slip_fails(elsewhere, monkeypatch, slip, error):
    risk = TorchBackend.risk
    monkeypatch.setattr(TorchBackend, "risk", lambda *arguments: slip(risk(*arguments)))
    with pytest.raises(error, match=r"device|scalar"):
        list(one_stage_of_each_kind(*elsewhere))


@pytest.mark.parametrize("device", ["cpu", pytest.param("cuda", marks=needs_cuda)])
def test_free_memory_changes_the_chunks_and_not_the_numbers(monkeypatch, device):
    weights, inputs, targets = example(NETWORK, "square", 40_000)
    found = []
    for free in (2**40, 2**20):
        monkeypatch.setattr(dense, "free_bytes", lambda _, free=free: free)
        backend = TorchBackend(NETWORK, loss_of("square"), inputs, targets, torch.device(device))
        found.append((backend._chunk, *backend.risk_and_gradient(torch.tensor(weights, device=device))))
    assert found[0][0] > len(weights) > found[1][0]
    assert all(torch.equal(roomy, tight) for roomy, tight in zip(found[0][1:], found[1][1:], strict=True))


@pytest.mark.parametrize("device", ["cpu", pytest.param("cuda", marks=needs_cuda)])
def test_a_whole_fit_on_torch_repeats_and_is_as_tight_as_on_the_kernel(device):
    computes = Compute("cpu", "fused"), Compute(device, "torch"), Compute(device, "torch")
    fused, first, second = (
        run_fit(read(weather()), compute, target="heat", network={"width": 4}).findings for compute in computes
    )
    assert first == second
    assert entry(first, "observed", "pac_bayes").bound == pytest.approx(
        entry(fused, "observed", "pac_bayes").bound, rel=0.03
    )
