"""The classical tests and the measures of probabilities, against published tables and other libraries' answers."""

import numpy as np
import pytest
from scipy.special import logit

from ergocert.core.metrics import classical
from ergocert.core.metrics.probabilities import Scored, auc, binned, calibration_error


def test_the_basel_zones_are_the_committees_for_250_days():
    zones = [classical.basel_zone(count, 250, 0.01) for count in range(13)]
    assert zones == ["green"] * 5 + ["yellow"] * 5 + ["red"] * 3


@pytest.mark.parametrize(("rows", "rate", "yellow", "red"), [(500, 0.01, 9, 15), (1000, 0.01, 15, 24), (3, 0.01, 1, 2)])
def test_the_zones_of_other_lengths_follow_the_binomial_rule(rows, rate, yellow, red):
    zones = [classical.basel_zone(count, rows, rate) for count in range(red + 1)]
    assert (zones.index("yellow"), zones.index("red")) == (yellow, red)


# Kupiec's (1995) regions of non-rejection at 5%, as Jorion's Value at Risk tabulates them.
@pytest.mark.parametrize(
    ("rate", "rows", "least", "most"),
    [(0.01, 510, 2, 10), (0.01, 1000, 5, 16), (0.025, 255, 3, 11), (0.05, 255, 7, 20), (0.1, 1000, 82, 119)],
)
def test_kupiecs_published_regions(rate, rows, least, most):
    accepted = [count for count in range(rows + 1) if classical.kupiec(count, rows, rate).p_value > 0.05]
    assert accepted == list(range(least, most + 1))


def test_kupiec_agrees_with_vartests_and_takes_a_count_of_none():
    assert classical.kupiec(8, 250, 0.01) == pytest.approx((7.7335507244945205, 0.0054204051941277994))
    assert classical.kupiec(0, 250, 0.01).statistic == pytest.approx(-500 * np.log(0.99))


def test_christoffersen_is_scipys_likelihood_ratio_for_the_table_of_transitions():
    earlier, later = np.repeat([[False, False, True, True], [False, True, False, True]], [218, 14, 14, 3], axis=1)
    assert classical.christoffersen(earlier, later) == pytest.approx((2.479485703772082, 0.11533996231942313))
    assert classical.christoffersen(np.zeros(9, bool), np.zeros(9, bool)) == (0, 1)


# statsmodels 0.15 gives the first, and the dieboldmariano package gives both.
@pytest.mark.parametrize(("horizon", "expected"), [(1, (-1.80955455, 0.07545954)), (4, (-2.34505737, 0.02240758))])
def test_diebold_mariano_agrees_with_other_libraries(horizon, expected):
    _, ours, theirs = np.random.default_rng(0).normal(size=(3, 60))
    assert classical.diebold_mariano(np.abs(ours) - np.abs(1.4 * theirs), horizon) == pytest.approx(expected)


def test_diebold_mariano_with_no_usable_variance():
    assert classical.diebold_mariano(np.full(30, 2.0), 1) is None
    assert classical.diebold_mariano(np.arange(3.0), 3) is None
    # The plain variance is negative. Bartlett's is 1 − 29/30, and the correction is 30 + 1 − 4 + 2/30.
    found = classical.diebold_mariano(np.tile([2.0, 0.0], 15), 2)
    assert found.statistic == pytest.approx(np.sqrt((27 + 2 / 30) * 30))


def test_auc_and_the_bins_agree_with_scikit_learn_where_probabilities_tie():
    random = np.random.default_rng(0)
    chances = random.beta(1, 3, 2000).round(2)
    rows = Scored.of(logit(chances), 1.0 * (random.random(2000) < chances**1.3))
    assert auc(rows) == pytest.approx([0.839437220783836])
    bins = binned(rows)
    shares = [0.0143113, 0.0798226, 0.2058824, 0.2297872, 0.3934426, 0.5283019, 0.7096774, 0.7619048, 0.8947368, 1]
    assert bins.observed[0] / bins.rows[0] == pytest.approx(shares, abs=1e-7)


def test_auc_and_calibration_error_by_hand_for_each_of_several_sets():
    chances, outcomes = np.array([0.3, 0.2, 0.2, 0.9, 0.6, 0.5]), np.array([1.0, 0, 1, 1, 0, 1])
    rows = Scored(chances, outcomes, np.array([1.0, 2, 1, 1, 1, 1]), np.array([1, 0, 0, 0, 1, 2]), 4)
    assert auc(rows) == pytest.approx([0.75, 0, np.nan, np.nan], nan_ok=True)
    assert calibration_error(rows) == pytest.approx([(0.4 + 0.1) / 4, 0.65, 0.5, np.nan], nan_ok=True)
