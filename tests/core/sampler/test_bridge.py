"""The Gaussian start, its bridge and its relabelling against quadrature, with broken controls."""

import math
from itertools import permutations, product

import numpy as np
import pytest
import torch

from ergocert.core.backends.choice import make_backend
from ergocert.core.losses import loss_of
from ergocert.core.network import Network
from ergocert.core.sampler import bridge, relabelling, smc, tuning
from ergocert.core.sampler.bridge import Gaussian, Span
from ergocert.core.sampler.hamiltonian import hamiltonian_move
from ergocert.core.sampler.prior import Prior
from ergocert.core.sampler.randomness import Randomness, Stream
from ergocert.core.sampler.state import Particles, Target
from tests.core.backends.test_backends import COMPUTES
from tests.core.sampler.quadrature import exact_posterior
from tests.core.sampler.test_smc import FUSED, LINEAR, TEMPERATURE, TWO_UNITS, distance, law_of_sets, prepare, run

# A start's set I and its relabellings, and its centre. The Gaussians are slanted, off centre and partly outside ±B.
STARTS = {LINEAR: (((0, 1, 2),), [1.2, 0.2, -0.3]), TWO_UNITS: (((0, 4, 6), (2, 5, 6)), [1.2, 1.0, 0.1])}


def bridged(network, compute=FUSED, sweeps=0):
    (sets, centre), (target, random) = STARTS[network], prepare(network, compute=compute)
    embedding = np.eye(network.parameters)[list(sets[0])]
    axes = np.linalg.qr(np.random.default_rng(0).normal(size=(3, 3)))[0] @ embedding
    start = Gaussian(*map(torch.tensor, (centre @ embedding, axes, np.array([0.5, 0.8, 1.0])))).to(target.prior.device)
    return run(target, tuning.plan_from_gaussian(random, target, start, 200, 12, sweeps))


def distance_on_its_sets(network, compute=FUSED):
    return distance(bridged(network, compute), exact_posterior(network, "square", TEMPERATURE, STARTS[network][0]))


@pytest.mark.parametrize("compute", COMPUTES)
@pytest.mark.parametrize("network", STARTS, ids=["linear", "two units"])
def test_it_agrees_with_quadrature_on_the_starts_set_and_its_relabellings(network, compute):
    assert distance_on_its_sets(network, compute) < 0.03


def worst_excess(population, network):
    """The contract, set by set: Ẑ·W(I) may not pass the posterior's own mass on I. In units of Ẑ."""
    log_z, chances, _ = exact_posterior(network, "square", TEMPERATURE)
    return max(
        share - chances[one] * math.exp(log_z - population.log_z) for one, share in law_of_sets(population).items()
    )


@pytest.mark.parametrize("network", STARTS, ids=["linear", "two units"])
def test_births_and_deaths_after_the_bridge_keep_the_contract_on_every_set(network):
    population = bridged(network, sweeps=3)
    assert len(law_of_sets(population)) > len(STARTS[network][0])
    assert worst_excess(population, network) < 0.01


def test_a_control_that_takes_the_relabellings_credit_without_spreading_over_them_fails(monkeypatch):
    monkeypatch.setattr(relabelling, "relabel", lambda random, network, weights: weights)
    assert worst_excess(bridged(TWO_UNITS), TWO_UNITS) > 0.2


def test_a_control_that_clips_the_start_to_the_bounds_fails(monkeypatch):
    sample = Gaussian.sample
    monkeypatch.setattr(Gaussian, "sample", lambda *arguments: sample(*arguments).clamp(-2, 2))
    assert distance_on_its_sets(LINEAR) > 0.06


def test_a_control_whose_curvature_move_forgets_the_momentum_fails(monkeypatch):
    decide = bridge.decide
    monkeypatch.setattr(
        bridge, "decide", lambda *rest: decide(*rest[:3], rest[3]._replace(log_ratio=0 * rest[3].log_ratio))
    )
    assert distance_on_its_sets(LINEAR) > 0.06


def test_the_count_of_relabellings_is_never_too_high_and_nearly_always_exact():
    network, random, shortfalls = Network(2, depth=2, width=3), np.random.default_rng(0), []
    for _ in range(200):
        active = random.random(network.parameters) < random.uniform(0.05, 0.6)
        edges, found = list(zip(network.sources[active], network.destinations[active], strict=True)), set()
        for first, second in product(permutations([3, 4, 5]), permutations([6, 7, 8])):
            names = [0, 1, 2, *first, *second, 9]
            found.add(frozenset((names[source], names[destination]) for source, destination in edges))
        shortfalls.append(math.log(len(found)) - relabelling.log_distinct_sets(network, active))
    assert min(shortfalls) > -1e-9
    assert np.mean(np.array(shortfalls) < 1e-9) > 0.95


def test_relabelling_keeps_the_outputs():
    network, random = Network(3, depth=3, width=4), np.random.default_rng(0)
    weights, inputs = random.normal(size=(1, network.parameters)), random.normal(size=(20, 3))
    other = relabelling.relabel(Randomness(0, Stream.RUN, torch.device("cpu")), network, torch.tensor(weights)).numpy()
    assert (other != weights).any()
    np.testing.assert_allclose(network.forward(other[0], inputs), network.forward(weights[0], inputs))


def test_the_curvature_move_mixes_on_correlated_inputs_where_the_plain_one_crawls():
    random, network, temperature = np.random.default_rng(0), Network(2, depth=0), 1e7
    inputs = random.normal(size=(500, 1)) + 0.003 * random.normal(size=(500, 2))
    design, centre = np.column_stack([inputs, np.ones(500)]), np.array([0.5, 0.4, 0.1])
    backend = make_backend(FUSED, network, loss_of("square"), inputs, design @ centre[:, None])
    curvatures, axes = np.linalg.eigh(2 * temperature * design.T @ design / 500)
    start = Gaussian(*map(torch.tensor, (centre, axes.T.copy(), curvatures**-0.5)))
    target, draws = (
        Target(backend, Prior(network, backend.device), temperature),
        Randomness(0, Stream.RUN, backend.device),
    )
    before = smc.from_gaussian(draws, backend, start, 500).particles

    def memory(after: Particles):
        return np.corrcoef([start.standardise(one.weights)[:, 0] for one in (before, after)])[0, 1]

    assert abs(memory(bridge.curvature_move(draws, target, start, Span(1.0, 0.4), before)[0])) < 0.2
    assert memory(hamiltonian_move(draws, target, before, start.widths.min().expand(3))[0]) > 0.99


def distances_of_starts_run_together():
    """Two starts on sets of different sizes, with two replicas of each, and each run resampled down at its end."""
    (target, random), sets = prepare(LINEAR), [(0, 1, 2), (0,)]
    parts = [([1.2, 0.2, -0.3], np.eye(3), [0.5, 0.8, 1.0]), ([0.7, 0, 0], np.eye(3)[:1], [0.6])]
    start = Gaussian.together([Gaussian(*(torch.tensor(np.array(part, float)) for part in one)) for one in parts])
    plan = tuning.plan_from_gaussian(random, target, start, 200, 12, 0)
    runs = smc.run(random, target.backend, target.prior, plan, 8000, replicas=2, stored=6000)
    assert [len(one.population.log_masses) for one in runs] == [6000] * 4
    assert len({one.population.log_z for one in runs}) == 4
    exact = [exact_posterior(LINEAR, "square", TEMPERATURE, (one,)) for one in sets]
    return [distance(one.population, exact[place // 2]) for place, one in enumerate(runs)]


def test_starts_that_are_run_together_each_agree_with_quadrature():
    assert max(distances_of_starts_run_together()) < 0.03


def test_a_control_that_counts_the_axes_which_only_fill_up_fails(monkeypatch):
    def log_density(start, weights):
        log_volumes = (start.widths.log() + math.log(2 * math.pi) / 2).sum(dim=-1, keepdim=True)
        return (-start.by_start(start.standardise(weights)).square().sum(dim=-1) / 2 - log_volumes).flatten()

    monkeypatch.setattr(Gaussian, "log_density", log_density)
    assert distances_of_starts_run_together()[2] > 0.5
