"""The bound against reference values, and against exact moment generating functions."""

import math

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from ergocert.core.bound.two_state import (
    TILTS,
    bernstein,
    bound,
    bound_from_growths,
    growths,
    levels,
    optimistic_growths,
    running_sums,
)
from tests.support.reference import reference


def test_reference_values_for_a_0_1_metric():
    for case in reference("bound_of_0_1_metric"):
        found = bound_from_growths(-TILTS * case["r"], case["K"], case["m"], case["rho"])
        assert found.value == pytest.approx(case["bound"], rel=2e-9)


def test_reference_values_for_other_metrics():
    for case in reference("bound"):
        found = bound(np.array(case["metrics_in_equal_shares"], float), case["K"], case["m"], case["rho"])
        assert found.value == pytest.approx(case["bound"], rel=2e-9)


def test_reference_values_for_bernstein():
    for case in reference("bernstein"):
        assert bernstein(case["r"], case["K"], case["n"], case["gamma_ps"]) == pytest.approx(case["bound"], rel=2e-9)


def random_chain(random, kind, length):
    """The start, each step's transitions, and each step's metric by state."""
    size = random.integers(2, 5)

    def transitions():
        habit = np.roll(np.eye(size), int(kind == "cyclic"), axis=1)
        stickiness = random.uniform(0.3, 0.95)
        return stickiness * habit + (1 - stickiness) * random.dirichlet(np.ones(size), size)

    metric = random.permutation(size) % 2.0 if random.random() < 0.5 else random.random(size)
    if kind == "time-varying":
        metrics = [metric * random.uniform(0.6, 1) for _ in range(length)]
        return random.dirichlet(np.ones(size)), [transitions() for _ in range(length - 1)], metrics
    steps = transitions()
    return np.linalg.matrix_power(steps, 4096)[0], [steps] * (length - 1), [metric] * length


def exact_facts(start, steps, metrics, lag):
    """The mean expected metric, the maximal correlation at `lag`, and E Π (1 − (1 − u)ℓ)^(1/lag) at each tilt."""
    laws = [start]
    for step in steps:
        laws.append(laws[-1] @ step)
    rho = 0.0
    for first in range(len(laws) - lag):
        joint = laws[first][:, None] * np.linalg.multi_dot([np.eye(len(start)), *steps[first : first + lag]])
        rho = max(rho, np.linalg.svd(joint / np.sqrt(np.outer(laws[first], laws[first + lag])), compute_uv=False)[1])
    factors = [((1 - metric) + np.exp(-TILTS)[:, None] * metric) ** (1 / lag) for metric in metrics]
    mass = start * factors[0]
    for step, factor in zip(steps, factors[1:], strict=True):
        mass = mass @ step * factor
    return np.mean([law @ metric for law, metric in zip(laws, metrics, strict=True)]), rho, mass.sum(axis=1)


def worst_shortfall(kind, shrink_rho):
    """The bound fails with chance at most e^(−K) exactly when b(t) ≥ the true mean at v = (the exact moment)^(1/m)."""
    random, shortfalls = np.random.default_rng(1), []
    for _ in range(150):
        lag, blocks = random.integers(1, 4), random.integers(2, 14)
        mean, rho, moments = exact_facts(*random_chain(random, kind, lag * blocks), lag)
        shortfalls.append(mean - levels(np.log(moments) / blocks, rho * shrink_rho).min())
    return max(shortfalls)


@pytest.mark.parametrize("kind", ["sticky", "cyclic", "time-varying"])
def test_it_holds_against_exact_moment_generating_functions(kind):
    assert worst_shortfall(kind, shrink_rho=1) < 1e-9


@pytest.mark.parametrize("kind", ["sticky", "time-varying"])
def test_a_control_that_understates_the_correlation_fails(kind):
    assert worst_shortfall(kind, shrink_rho=0.3) > 0.003


@given(
    st.lists(st.floats(0, 1), min_size=1, max_size=30), st.floats(0.1, 200), st.integers(1, 10**7), st.floats(0, 0.99)
)
def test_it_lies_above_the_mean_and_rises_with_complexity_and_correlation(metrics, nats, blocks, rho):
    metrics = np.array(metrics)
    value = bound(metrics, nats, blocks, rho).value
    assert metrics.mean() - 1e-12 <= bound(metrics, nats, blocks).value <= value + 1e-12
    assert value <= bound(metrics, 2 * nats, blocks, rho).value <= 1
    assert (optimistic_growths(metrics) >= growths(metrics) - 1e-12).all()
    assert running_sums(metrics, np.array([len(metrics)]))[0] / len(metrics) == pytest.approx(growths(metrics))


@pytest.mark.parametrize("metric", [-0.1, 1.1, math.nan])
def test_a_metric_outside_its_range_is_never_bounded(metric):
    with pytest.raises(ValueError, match="must lie in"):
        bound(np.array([0.5, metric]), 5, 100)


def test_growths_of_many_rows_are_those_of_the_plain_formula():
    metrics = np.random.default_rng(0).beta(0.05, 0.05, 120_000)
    plain = [np.log((1 - metrics) + np.exp(-tilt) * metrics).mean() for tilt in TILTS]
    assert growths(metrics) == pytest.approx(plain, rel=1e-11)
