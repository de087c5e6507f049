"""The GPU path. Fake tensors refuse to mix devices, and have no values for the host to wait for."""

import logging
from types import SimpleNamespace

import numpy as np
import pytest
import torch
from torch._subclasses.fake_tensor import DataDependentOutputException, FakeTensorMode

from bench.gpu.launches import counted_fit
from ergocert.core.backends import dense, tensors, trial
from ergocert.core.backends.choice import GpuError, listed_device, settle
from ergocert.core.backends.dense import TorchBackend
from ergocert.core.backends.fused import FusedBackend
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
from tests.core.backends.tensor_search import TensorSearch
from tests.core.backends.test_backends import needs_cuda
from tests.support.samples import entry, read, run_fit, weather

NETWORK, CPU = Network(3, depth=1, width=4), torch.device("cpu")
AUTO = Compute()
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
    start = bridge.Gaussian.together([bridge.Gaussian(*map(torch.tensor, parts))] * 2).to(ELSEWHERE)
    particles = resample(random, smc.from_gaussian(random, target.backend, start, 3)).particles
    particles, _ = bridge.curvature_move(random, target, start, bridge.Span(0.5, 0.1), particles)
    yield bridge.log_far_over_near(target, start, particles)
    yield relabelling.relabel(random, NETWORK, particles.weights)
    yield from sweep(
        random, target, smc.from_prior(random, target.backend, target.prior, 6).particles, start.centre[0]
    )[0]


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


def test_a_descent_and_a_polish_in_tensors_find_what_the_kernel_does(monkeypatch):
    inputs = example(NETWORK, "square", 1100)[1]
    problem = NETWORK, loss_of("square"), inputs, np.abs(inputs[:, :1]) + 0.1 * np.sin(9 * inputs[:, 1:2])

    def search():
        rows = objective.Objective(*problem, np.zeros(3, bool))
        found = descend(rows, np.random.default_rng(0), np.array([0.01, 0.02]), 100, 12, lambda done: None).numpy()
        return found, polish(rows, found[0], 3)

    weights, polished = search()
    monkeypatch.setattr(objective, "FusedBackend", TensorSearch)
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
    """torch lists an sm_90 card, on which both back ends work unless `is_wrong` says so of a name and a network."""
    if torch.cuda.is_available():
        pytest.skip("there is a real CUDA device")
    pytest.importorskip("triton")
    card = SimpleNamespace(is_wrong=lambda name, network: False, capability=(9, 0))

    def on_cuda(name, network, loss, inputs, targets):
        return TorchBackend(network, loss, inputs * (1.1 if card.is_wrong(name, network) else 1), targets, CPU)

    monkeypatch.setattr(torch.cuda, "is_available", lambda: True)
    monkeypatch.setattr(torch.cuda, "get_device_capability", lambda: card.capability)
    monkeypatch.setattr(trial, "on_cuda", on_cuda)
    monkeypatch.setattr(trial, "_passed", set())
    return card


def settled(compute=AUTO, shapes=(NETWORK,), is_large=True, loss="square"):
    found = settle(compute, shapes, loss_of(loss, shapes[0].outputs), is_large)
    return found.device, found.backend


def test_auto_leaves_a_small_fit_on_the_cpu(listed_gpu):
    assert (settled(is_large=False), settled()) == (("cpu", "fused"), ("cuda", "triton"))
    assert settled(Compute("cuda"), is_large=False) == ("cuda", "triton")


@pytest.mark.parametrize(("loss", "outputs"), [("absolute", 1), ("logistic", 1), ("logistic", 3)])
def test_one_variant_that_is_wrong_sends_the_whole_fit_to_dense_torch(listed_gpu, caplog, loss, outputs):
    listed_gpu.is_wrong = lambda name, network: name == "triton" and network.depth == 2
    shapes = [Network(3, depth, 4, outputs=outputs) for depth in (0, 1, 2)]
    assert settled(shapes=shapes[:2], loss=loss) == ("cuda", "triton")
    with caplog.at_level(logging.WARNING):
        assert settled(shapes=shapes, loss=loss) == ("cuda", "torch")
    assert "small trial is wrong" in caplog.text
    with pytest.raises(GpuError, match="triton back end cannot run"):
        settled(Compute("cuda", "triton"), shapes, loss=loss)


def test_an_old_card_or_a_wide_network_gets_dense_torch(listed_gpu, caplog):
    assert settled(shapes=[Network(3, 1, 100)]) == ("cuda", "torch")
    listed_gpu.capability = (7, 5)
    assert (settled(), "this card is sm_75" in caplog.text) == (("cuda", "torch"), True)


def test_a_failed_trial_is_tried_again(listed_gpu):
    listed_gpu.is_wrong = lambda name, network: True
    assert settled() == ("cpu", "fused")
    with pytest.raises(GpuError, match="torch back end cannot run"):
        settled(Compute("cuda"))
    listed_gpu.is_wrong = lambda name, network: False
    assert settled() == ("cuda", "triton")


@pytest.mark.skipif(torch.cuda.is_available(), reason="there is a CUDA device")
@pytest.mark.parametrize("compute", [Compute("cuda"), Compute(backend="triton")])
def test_asking_for_cuda_without_it_is_a_clear_error(compute):
    assert settled() == ("cpu", "fused")
    with pytest.raises(SetupError, match="finds no CUDA device"):
        listed_device(compute)


def test_a_gpu_runs_all_the_starts_and_replicas_in_one_batch(monkeypatch):
    pytest.importorskip("triton")
    batches, run = [], smc.run
    monkeypatch.setattr(smc, "run", lambda *given: batches.append(len(runs := run(*given))) or runs)
    table, fields = read(weather(600)), {"target": "heat", "inputs": {"heat": [1, 2]}, "network": {"width": 2}}
    fit, counts = counted_fit(table, **fields)
    assert (batches, fit.diagnostics.backend, len(fit.model.weights)) == ([4], "triton", 4 * 18)
    assert 0 < 20 * counts["waits"] < counts["launches"] < 20_000
    assert entry(fit.findings, "observed", "pac_bayes").bound == pytest.approx(
        entry(run_fit(table, **fields).findings, "observed", "pac_bayes").bound, rel=0.03
    )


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
