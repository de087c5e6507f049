"""What must hold on the device before any timing counts."""

from functools import partial
from itertools import product

import numpy as np
import torch

from ergocert.core.backends.choice import make_backend
from ergocert.core.backends.dense import TorchBackend
from ergocert.core.backends.gpu import TritonBackend
from ergocert.core.compute import Compute
from ergocert.core.losses import loss_of
from ergocert.core.network import Network
from ergocert.core.sampler import smc, tuning
from ergocert.core.sampler.bridge import Gaussian
from ergocert.core.sampler.prior import Prior
from ergocert.core.sampler.randomness import Randomness, Stream
from ergocert.core.sampler.state import Target
from ergocert.core.sampler.sweep import sweep
from tests.core.backends.reference import CASES, check_agreement, example

NETWORK, SQUARE = Network(8, depth=2, width=16), loss_of("square")


def agreement(device):
    """Both back ends agree with float64, for every loss and activation."""
    for kind, case in product((TritonBackend, TorchBackend), [*CASES, ("relu", "square", 2, 3, 33_000)]):
        check_agreement(partial(kind, device=device), *case)
    check_agreement(partial(TritonBackend, device=device), "relu", "logistic", 1, 17, 700, inputs=35, width=40)


def repeats(device):
    """The kernel gives the same bits each time."""
    weights, inputs, targets = example(NETWORK, "square", 50_000, particles=200)
    backend = TritonBackend(NETWORK, SQUARE, inputs, targets, device)
    first, *others = (backend.evaluate(weights, with_gradient=True) for _ in range(10))
    assert all(np.array_equal(*pair) for other in others for pair in zip(first, other, strict=True))


def sampler(device, name="triton"):
    """The sampler finds the exact normaliser of a straight line, in each of several runs that are made together."""
    # Only the slope is worth its price at this temperature, so the posterior is one Gaussian.
    line, temperature = Network(1, depth=0, max_weights=1), 2000.0
    column = np.random.default_rng(0).normal(size=(2000, 1))
    backend = make_backend(Compute(device.type, name), line, SQUARE, column, 0.5 * column)
    target, width = Target(backend, Prior(line, device), temperature), (2 * temperature * np.mean(column**2)) ** -0.5
    start = Gaussian(*map(torch.tensor, (np.array([0.505, 0]), np.array([[1.0, 0]]), np.array([1.5 * width]))))
    starts = Gaussian.together([start, start]).to(device)
    plan = tuning.plan_from_gaussian(Randomness(0, Stream.PILOT, device), target, starts, 256, 8, 1)
    runs = smc.run(Randomness(0, Stream.RUN, device), backend, target.prior, plan, 768, replicas=2)
    exact = np.log(width * np.sqrt(2 * np.pi) / (2 * 2 * line.weight_bound))
    np.testing.assert_allclose([run.population.log_z for run in runs], [exact] * 4, atol=0.1)


def no_waits(device):
    """A sweep of moves never waits for the host."""
    backend = TritonBackend(NETWORK, SQUARE, *example(NETWORK, "square", 1000)[1:], device)
    random, target = Randomness(0, Stream.RUN, device), Target(backend, Prior(NETWORK, device), 10.0)
    particles, steps = smc.from_prior(random, backend, target.prior, 64).particles, random.uniform(NETWORK.parameters)
    torch.cuda.set_sync_debug_mode("error")
    try:
        sweep(random, target, particles, steps)
    finally:
        torch.cuda.set_sync_debug_mode("default")
