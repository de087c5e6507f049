"""What must hold on the device before any timing counts."""

from functools import partial
from itertools import product

import numpy as np
import torch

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
from ergocert.core.search.descent import descend
from ergocert.core.search.objective import Objective
from ergocert.core.search.surgery import polish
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


def search_and_sampler(device, name="triton"):
    """The search finds a bent line, and the sampler finds the exact normaliser of a straight one."""
    random, network = np.random.default_rng(0), Network(2, depth=1, width=8)
    inputs = random.normal(size=(2000, 2))
    targets = np.abs(inputs[:, :1]) + 0.1 * random.normal(size=(2000, 1))
    objective = Objective(network, SQUARE, inputs, targets, np.zeros(2, bool), Compute(device.type, name))
    (weights,) = descend(objective, random, np.array([0.01]), 600, 20, lambda done: None).cpu().numpy()
    assert polish(objective, weights, 20).risk < 0.011

    # Only the slope is worth its price at this temperature, so the posterior is one Gaussian.
    line, temperature, column = Network(1, depth=0, max_weights=1), 2000.0, inputs[:, :1]
    backend = Objective(line, SQUARE, column, 0.5 * column, np.zeros(1, bool), objective.compute).backend
    target, width = Target(backend, Prior(line, device), temperature), (2 * temperature * np.mean(column**2)) ** -0.5
    start = Gaussian(*map(torch.tensor, (np.array([0.505, 0]), np.array([[1.0, 0]]), np.array([1.5 * width]))))
    plan = tuning.plan_from_gaussian(Randomness(0, Stream.PILOT, device), target, start.to(device), 256, 8, 1)
    run = smc.run(Randomness(0, Stream.RUN, device), backend, target.prior, plan, 768)
    exact = np.log(width * np.sqrt(2 * np.pi) / (2 * 2 * line.weight_bound))
    assert abs(run.population.log_z - exact) < 0.1, (run.population.log_z, exact)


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
