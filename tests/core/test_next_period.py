"""The formulas of the promise about the next period."""

import numpy as np
import pytest
from scipy.stats import betabinom, t

from ergocert.core import next_period

RISING = [1.0, 1.1, 0.9, 1.05, 0.95, 1.2, 1.1, 1.3, 1.25, 1.2, 1.4, 1.35]


@pytest.mark.parametrize(
    ("z", "gap", "ahead", "tail", "ends"),
    [
        (RISING, 0, 3, 0.025, (1.04626991, 1.61341205)),
        (RISING, 0.5, 3, 0.005, (0.8895629, 1.78898292)),
        (RISING[:6], 0, 1.5, 0.025, (0.77356841, 1.4203515)),
    ],
)
def test_the_ends_are_those_of_an_independent_implementation(z, gap, ahead, tail, ends):
    assert next_period.ends(z, gap, ahead, tail) == pytest.approx(ends, abs=1e-7)


def test_with_white_noise_alone_they_are_students_interval_for_unequal_blocks(monkeypatch):
    monkeypatch.setattr(next_period, "_WALK_SHARES", np.zeros(1))
    z, lengths = np.array(RISING), np.resize([0.5, 1.5], 12)
    mean = np.average(z, weights=lengths)
    margin = t.ppf(0.975, 11) * np.sqrt((lengths * (z - mean) ** 2).sum() / 11 * (1 / 3 + 1 / 12))
    assert next_period.ends(z, 1, 3, 0.025, lengths) == pytest.approx((mean - margin, mean + margin))


def test_a_random_walk_seldom_passes_them_and_often_passes_those_for_white_noise(monkeypatch):
    means = np.random.default_rng(0).normal(size=(600, 150)).cumsum(axis=1).reshape(600, 15, 10).mean(axis=2)

    def passed():
        return np.mean(means[:, 12:].mean(axis=1) > next_period.ends(means[:, :12], 0, 3, 0.025)[1])

    assert passed() < 0.05
    monkeypatch.setattr(next_period, "_WALK_SHARES", np.zeros(1))
    assert passed() > 0.2


@pytest.mark.parametrize("size", [1e-150, 1e150])
def test_the_units_do_not_matter(size):
    plain = np.array(next_period.ends(RISING, 0, 3, 0.025))
    assert np.array(next_period.ends(size * np.array(RISING), 0, 3, 0.025)) / size == pytest.approx(plain)


@pytest.mark.parametrize(("events", "trials", "ahead"), [(0, 250, 62), (3, 250, 62), (400, 1000, 250), (9, 9, 2)])
def test_a_rates_ends_are_the_beta_binomial_quantiles(events, trials, ahead):
    expected = betabinom.ppf([0.025, 0.975], ahead, events + 0.5, trials - events + 0.5) / ahead
    assert next_period.rate_ends(events, trials, ahead, 0.025) == pytest.approx(expected)


def test_a_contrast_stands_for_a_ratio():
    z = next_period.contrast(np.array([0.0, 0, 1, 3, 2]), np.array([0.0, 2, 4, 1, 0]))
    assert [next_period.ratio_of(one) for one in z] == pytest.approx([1, 0, 0.25, 3, np.inf])
