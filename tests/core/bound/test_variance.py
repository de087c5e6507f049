"""The bound that uses the variance, against exact products on small chains."""

import numpy as np
import pytest

from ergocert.core.bound import two_state, variance
from ergocert.core.bound.tilts import likely_tilt, tilt_costs
from ergocert.core.bound.two_state import TILTS
from ergocert.core.bound.variance import MULTIPLES, Histogram
from tests.support.reference import reference


def factors(metrics, mean, tilt, rho):
    a = 1 - np.exp(-tilt)
    ratio = (1 - a * metrics) / (1 - a * mean)
    return ratio / (1 - rho + rho * ratio)


def slack(mean, tilt, rho):
    return float(variance.slack(np.array(mean), np.array(tilt), rho))


def by_every_multiple(histogram, complexity, blocks, rho):
    means = np.arange(MULTIPLES) / MULTIPLES
    gains = np.log(factors(histogram.nodes, means[:, None, None], TILTS[:, None], rho)) @ histogram.weights
    rejected = (gains - variance.slack(means[:, None], TILTS, rho) >= complexity / blocks).any(axis=1)
    return (np.flatnonzero(~rejected)[-1] + 1) / MULTIPLES


def test_reference_values():
    for case in reference("variance_bound"):
        histogram = Histogram.of(np.array(case["metrics_in_equal_shares"]))
        assert variance.bound(histogram, case["K"], case["m"], case["rho"]).value == case["bound"]


def test_the_search_finds_what_testing_every_multiple_does():
    random = np.random.default_rng(0)
    for _ in range(10):
        histogram = Histogram.of(random.beta(*random.uniform(0.2, 8, 2), size=5))
        costs = random.uniform(2, 60) + tilt_costs(random.choice(TILTS), is_picked=True)
        given = (histogram, costs, int(10 ** random.uniform(1, 6)), 1 - 10 ** random.uniform(-3, 0))
        assert variance.bound(*given).value == by_every_multiple(*given)


def test_a_histogram_keeps_the_mean_and_costs_next_to_nothing():
    metrics = np.minimum(np.random.default_rng(0).exponential(0.15, 5000), 1)
    exact, binned = Histogram(metrics, np.full(5000, 1 / 5000)), Histogram.of(metrics)
    assert (len(binned.nodes) <= 48, binned.mean) == (True, pytest.approx(metrics.mean()))
    tight, ours = (variance.bound(one, 10, 5000, 0.8).value - metrics.mean() for one in (exact, binned))
    assert tight <= ours <= 1.01 * tight
    assert ours < 0.6 * (two_state.bound(metrics, 10, 5000, 0.8).value - metrics.mean())


def test_with_no_correlation_it_is_the_other_bound():
    metrics = np.array([0.1, 0.2, 0.7])
    found = variance.bound(Histogram.of(metrics), 9, 400, 0.0).value
    assert 0 <= found - two_state.bound(metrics, 9, 400).value <= 1 / MULTIPLES


def test_each_steps_eigenvalue_keeps_under_its_tangent_but_not_without_the_slack():
    random, without = np.random.default_rng(1), 0.0
    for _ in range(2000):
        law, metrics = random.dirichlet(np.full(3, 0.5)), np.array([0, random.random(), 1])
        mean, tilt, rho = random.random(), random.choice(TILTS[12:]), random.uniform(0.05, 0.99)
        step = (rho * np.eye(3) + (1 - rho) * law) * factors(metrics, mean, tilt, rho)
        a = 1 - np.exp(-tilt)
        excess = np.log(np.linalg.eigvals(step).real.max()) - (1 - rho) * a / (1 - a * mean) * (mean - law @ metrics)
        assert excess <= slack(mean, tilt, rho) + 1e-9
        without = max(without, excess)
    assert without > 0.01


def exact_log_product(laws, transitions, metrics, tilt, rho):
    """log E Π ψ, at the true mean, for a chain that changes at every step."""
    mean = np.mean([law @ values for law, values in zip(laws, metrics, strict=True)])
    masses = laws[0] * factors(metrics[0], mean, tilt, rho)
    for step, values in zip(transitions, metrics[1:], strict=True):
        masses = masses @ step * factors(values, mean, tilt, rho)
    return np.log(masses.sum()), len(laws) * slack(mean, tilt, rho)


def test_the_product_has_mean_at_most_one_on_chains_that_change_with_time():
    random = np.random.default_rng(2)
    for _ in range(300):
        stickiness, laws, transitions, rho = random.random(), [random.dirichlet(np.ones(4))], [], 0.0
        for _ in range(20):
            kept = np.eye(4)[random.permutation(4) if random.random() < 0.3 else slice(None)]
            transitions.append(stickiness * kept + (1 - stickiness) * random.dirichlet(np.ones(4), 4))
            laws.append(laws[-1] @ transitions[-1])
            joint = np.sqrt(laws[-2])[:, None] * transitions[-1] / np.sqrt(laws[-1])
            rho = max(rho, np.linalg.svd(joint, compute_uv=False)[1])
        found, allowed = exact_log_product(laws, transitions, random.random((21, 4)), random.choice(TILTS[14:]), rho)
        assert found <= allowed + 1e-9


@pytest.mark.parametrize("seasons", [[[0, 1], [0, 1]], [[0, 1], [1, 0]], [[0, 0.6], [0.1, 0.1]]])
def test_a_sticky_chain_with_seasons_keeps_to_it_but_not_with_half_its_correlation(seasons):
    law, metrics = np.array([0.7, 0.3]), np.repeat(np.array(seasons, float), 200, axis=0)
    chain = ([law] * 400, [0.9 * np.eye(2) + 0.1 * law] * 399, metrics)
    for rho, holds in ((0.9, True), (0.45, False)):
        excess = max(np.subtract(*exact_log_product(*chain, tilt, rho)) for tilt in TILTS[14:28])
        assert (excess <= 1e-9) == holds


@pytest.mark.parametrize(("centre", "is_picked"), [(None, False), (likely_tilt(50, True), False), (0.25, True)])
def test_the_tilts_weights_sum_to_one(centre, is_picked):
    assert np.exp(-tilt_costs(centre, is_picked)).sum() == pytest.approx(1)


@pytest.mark.parametrize("rho", [0.0, 0.6])
def test_rates_give_the_blocks_at_which_a_bound_reaches_a_level(rho):
    metrics = np.array([0.1, 0.2, 0.7])
    growth, histogram = two_state.growths(metrics), Histogram.of(metrics)
    assert two_state.bound_from_growths(
        growth, 9, 9 / two_state.rates(growth, 0.4, rho).max(), rho
    ).value == pytest.approx(0.4)
    blocks = 9 / variance.rates(histogram, 0.4, rho).max()
    assert variance.bound(histogram, 9, blocks, rho).value == pytest.approx(0.4, abs=1 / MULTIPLES)
