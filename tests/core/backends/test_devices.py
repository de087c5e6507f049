"""The GPU path. Fake tensors refuse to mix devices, and have no values for the host to wait for."""

import logging
from types import SimpleNamespace

import numpy as np
import pytest
import torch
from torch._subclasses.fake_tensor import DataDependentOutputException, FakeTensorMode

from ergocert.core.backends import choice, dense, tensors
from ergocert.core.backends.choice import choose_backend, choose_device
from ergocert.core.backends.dense import TorchBackend
from ergocert.core.backends.fused import FusedBackend
from ergocert.core.backends.newton import Newton, Restraint, stepped
from ergocert.core.compute import Compute
from ergocert.core.errors import ErgocertError, SetupError
from ergocert.core.losses import loss_of
from ergocert.core.network import Network
from ergocert.core.sampler import bridge, relabelling, smc
from ergocert.core.sampler.population import resample
from ergocert.core.sampler.prior import Prior
from ergocert.core.sampler.randomness import Randomness, Stream
from ergocert.core.sampler.state import Target
from ergocert.core.sampler.sweep import sweep
from ergocert.core.search import objective
from ergocert.core.search.descent import descend
from ergocert.core.search.surgery import polish
from tests.core.backends.reference import example
from tests.core.backends.test_backends import needs_cuda
from tests.support.samples import entry, read, run_fit, weather

NETWORK, CPU = Network(3, depth=1, width=4), torch.device("cpu")
# Autograd needs a real driver for fake CUDA tensors, so another device that is not the CPU stands in.
ELSEWHERE = torch.device("meta")


@pytest.fixture
def elsewhere(monkeypatch):
    monkeypatch.setitem(dense._TILE_ROWS, ELSEWHERE.type, 100)
    monkeypatch.setitem(tensors.BUDGET_BYTES, ELSEWHERE.type, 2**20)
    random = Randomness(0, Stream.RUN, CPU)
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
    problem = SimpleNamespace(network=NETWORK, backend=target.backend, allowed=True, inputs=range(100))
    yield descend(problem, np.random.default_rng(0), np.ones(2), 2, 5, lambda done: None)
    weights, risk, active = start.centre, particles.risks[0], torch.arange(NETWORK.parameters, device=ELSEWHERE)
    state = Newton(weights, weights, weights.diag(), risk, risk, risk < 0)
    yield from stepped(state, active, Restraint(0.1, 2.0), target.backend.risk_and_gradient)


def test_no_tensor_is_on_the_wrong_device_and_no_move_or_step_of_the_search_waits_for_the_host(elsewhere):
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


def test_a_descent_and_a_polish_in_tensors_find_what_the_kernel_does(monkeypatch):
    inputs = example(NETWORK, "square", 1100)[1]
    problem = NETWORK, loss_of("square"), inputs, np.abs(inputs[:, :1]) + 0.1 * np.sin(9 * inputs[:, 1:2])

    def search():
        rows = objective.Objective(*problem, np.zeros(3, bool))
        found = descend(rows, np.random.default_rng(0), np.array([0.01, 0.02]), 100, 12, lambda done: None).numpy()
        return found, polish(rows, found[0], 3)

    weights, polished = search()
    monkeypatch.setattr(objective, "make_backend", lambda *_: TorchBackend(*problem, CPU))
    their_weights, theirs = search()
    np.testing.assert_allclose(their_weights, weights, atol=1e-3)
    np.testing.assert_allclose(theirs.curvature, polished.curvature, atol=1e-2)
    assert np.count_nonzero(weights, axis=1).max() <= 12
    assert theirs.risk == pytest.approx(polished.risk, rel=1e-3)


def test_particles_are_taken_in_chunks_that_keep_to_the_budget(monkeypatch):
    weights, inputs, targets = example(NETWORK, "square", 2000)
    backend, sums, sizes = TorchBackend(NETWORK, loss_of("square"), inputs, targets, CPU), TorchBackend._sums, []
    whole = backend.evaluate(weights, with_gradient=True, with_outputs=True)
    monkeypatch.setitem(tensors.BUDGET_BYTES, "cpu", 5 * 1024 * NETWORK.nodes * 16)
    monkeypatch.setattr(TorchBackend, "_sums", lambda *given: sizes.append(len(given[1])) or sums(*given))
    for ours, theirs in zip(backend.evaluate(weights, with_gradient=True, with_outputs=True), whole, strict=True):
        np.testing.assert_allclose(ours, theirs, atol=1e-6)
    assert sizes == [5, 5, 2]


def test_running_out_of_gpu_memory_is_named(monkeypatch):
    def exhausted(*_, **__):
        raise torch.OutOfMemoryError("CUDA out of memory.")

    monkeypatch.setattr(FusedBackend, "evaluate", exhausted)
    with pytest.raises(ErgocertError, match=r"GPU ran out of memory\. A fit needs 2 GiB"):
        run_fit(read(weather(200)), target="heat")


@pytest.fixture
def listed_gpu(monkeypatch):
    """torch lists a GPU. Unless a test says otherwise, this build of torch has no code for it."""
    if torch.cuda.is_available():
        pytest.skip("there is a real CUDA device")
    monkeypatch.setattr(torch.cuda, "is_available", lambda: True)
    yield
    choice.cuda_fault.cache_clear()
    choice._works.cache_clear()


def test_a_gpu_that_torch_cannot_run_on_is_passed_over_with_a_warning(listed_gpu, caplog):
    with caplog.at_level(logging.WARNING):
        assert (choose_device(Compute()), choose_backend(Compute())) == ("cpu", "fused")
    assert ["so fits use the CPU" in record.message for record in caplog.records] == [True]
    with pytest.raises(SetupError, match="cannot run on this GPU"):
        choose_device(Compute("cuda"))


def test_a_kernel_that_gives_wrong_answers_is_passed_over_for_dense_torch(listed_gpu, monkeypatch, caplog):
    def on_gpu(name, network, loss, inputs, targets):
        return TorchBackend(network, loss, inputs, targets * (1.1 if name == "triton" else 1), CPU)

    monkeypatch.setattr(choice, "_on_cuda", on_gpu)
    assert (choose_device(Compute()), choose_backend(Compute())) == ("cuda", "torch")
    assert "small trial is wrong" in caplog.text


@pytest.mark.skipif(torch.cuda.is_available(), reason="there is a CUDA device")
@pytest.mark.parametrize("compute", [Compute("cuda"), Compute(backend="triton")])
def test_asking_for_cuda_without_it_is_a_clear_error(compute):
    assert choose_backend(Compute()) == "fused"
    with pytest.raises(SetupError, match="finds no CUDA device"):
        choose_device(compute)


@pytest.mark.parametrize(
    "compute",
    [Compute("cpu", "torch"), *(pytest.param(Compute("cuda", name), marks=needs_cuda) for name in ("torch", "triton"))],
    ids=["cpu", "cuda", "triton"],
)
def test_a_whole_fit_in_tensors_repeats_and_is_as_tight_as_on_the_kernel(compute):
    fused, first, second = (
        run_fit(read(weather(1000)), one, target="heat", inputs={"heat": [1, 2]}, network={"width": 2}).findings
        for one in (Compute("cpu", "fused"), compute, compute)
    )
    assert first == second
    assert entry(first, "observed", "pac_bayes").bound == pytest.approx(
        entry(fused, "observed", "pac_bayes").bound, rel=0.03
    )
