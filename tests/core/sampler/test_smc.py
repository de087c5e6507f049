"""The sampler against quadrature, with broken controls that the same test must catch."""

from collections import Counter

import numpy as np
import pytest
import torch

from ergocert.core.backends.choice import make_backend
from ergocert.core.compute import Compute
from ergocert.core.losses import loss_of
from ergocert.core.network import Network
from ergocert.core.sampler import smc, tuning, unit_moves, weight_moves
from ergocert.core.sampler.prior import Prior
from ergocert.core.sampler.randomness import Randomness, Stream
from ergocert.core.sampler.state import Target
from tests.core.backends.test_backends import COMPUTES
from tests.core.sampler.quadrature import exact_posterior, tiny_rows

FUSED = Compute("cpu", "fused")
LINEAR = Network(2, depth=0, weight_bound=2)
ONE_UNIT = Network(1, depth=1, width=1, weight_bound=2, max_weights=3)
TWO_UNITS = Network(1, depth=1, width=2, weight_bound=2, max_weights=3)
TWO_LAYERS = Network(1, depth=2, width=1, weight_bound=2, max_weights=3)
TEMPERATURE = 6.0
PARTICLES = 12_000


def prepare(network, loss="square", compute=FUSED, temperature=TEMPERATURE):
    backend = make_backend(compute, network, loss_of(loss, network.outputs), *tiny_rows(network, loss))
    return Target(backend, Prior(network, backend.device), temperature), Randomness(0, Stream.PILOT, backend.device)


def run(target, plan, count=PARTICLES, seed=0):
    return smc.run(Randomness(seed, Stream.RUN, target.prior.device), target.backend, target.prior, plan, count)[
        0
    ].population


def law_of_sets(population):
    found = Counter()
    for one, share in zip(
        population.particles.weights.cpu().numpy(), population.log_masses.exp().tolist(), strict=True
    ):
        found[tuple(np.flatnonzero(one))] += share
    return found


def distance(population, exact):
    """The largest of the errors in log Z, in the law of I (total variation), and in each parameter's mean size."""
    (log_z, chances, sizes), found = exact, law_of_sets(population)
    assert set(found) <= set(chances)
    variation = sum(abs(found[chosen] - chance) for chosen, chance in chances.items()) / 2
    found_sizes = (population.log_masses.exp() @ population.particles.weights.abs()).cpu().numpy()
    return max(abs(population.log_z - log_z) / 2, variation, np.abs(found_sizes - sizes).max())


def distance_from_exact(network, loss="square", compute=FUSED):
    # With one unit, 12,000 particles leave noise of up to 0.03 under some processors' rounding.
    count = 2 * PARTICLES if network == ONE_UNIT else PARTICLES
    target, random = prepare(network, loss, compute)
    plan, _ = tuning.plan_from_prior(random, target, 200, 1)
    return distance(run(target, plan._replace(sweeps=3), count), exact_posterior(network, loss, TEMPERATURE))


@pytest.mark.parametrize("compute", COMPUTES)
def test_it_agrees_with_quadrature_on_each_back_end(compute):
    assert distance_from_exact(LINEAR, compute=compute) < 0.03


@pytest.mark.parametrize(
    ("network", "loss"),
    [(Network(1, depth=0), "logistic"), (ONE_UNIT, "square"), (TWO_UNITS, "square"), (TWO_LAYERS, "square")],
)
def test_it_agrees_with_quadrature_on_each_shape(network, loss):
    assert distance_from_exact(network, loss) < 0.03


@pytest.mark.parametrize(
    ("module", "name", "network"),
    [(weight_moves, "birth_or_death", LINEAR), (unit_moves, "path_birth_or_death", TWO_UNITS)],
    ids=["weight", "path"],
)
def test_a_control_with_a_wrong_birth_ratio_fails(monkeypatch, module, name, network):
    right = getattr(module, name)

    def wrong(random, prior, weights, **rest):
        proposal = right(random, prior, weights, **rest)
        born = (proposal.weights != 0).sum(dim=1) - (weights != 0).sum(dim=1)
        return proposal._replace(log_ratio=proposal.log_ratio + np.log(2) * born)

    monkeypatch.setattr(module, name, wrong)
    assert distance_from_exact(network) > 0.06


def test_with_only_four_particles_the_estimate_of_z_is_still_unbiased():
    """The contract is about means, so it must hold however poor one run is."""
    target, random = prepare(LINEAR, temperature=1.0)
    plan, _ = tuning.plan_from_prior(random, target, 200, 1)
    log_z = exact_posterior(LINEAR, "square", 1.0)[0]
    runs = smc.run(Randomness(0, Stream.RUN, target.prior.device), target.backend, target.prior, plan, 4, replicas=400)
    populations = [one.population for one in runs]
    ratios = [float((one.log_w(1.0) - one.particles.risks - log_z).exp().sum()) for one in populations]
    assert np.mean(ratios) == pytest.approx(1, abs=3 * np.std(ratios) / np.sqrt(len(ratios)))
    assert np.std(ratios) / np.sqrt(len(ratios)) < 0.04


def test_an_ignored_input_is_never_read_and_the_prior_is_not_scaled_up_for_it():
    prior = Prior(LINEAR, torch.device("cpu"), np.array([True, False]))
    weights = prior.sample(Randomness(0, Stream.RUN, prior.device), 500)
    assert not weights[:, 0].any()
    # Sizes have chances 4/7, 2/7 and 1/7, and 2/3, 1/3 and none of their sets avoid one parameter.
    assert np.exp(prior.log_mass) == pytest.approx(4 / 7 * 2 / 3 + 2 / 7 / 3)
