"""The errors' own dependence."""

import numpy as np
import pytest

from ergocert.core.dependence.errors import inflation_of
from tests.support.samples import autoregression, certify, entry, table_of


def long_run(misses, level=0.0, **fields):
    table = table_of(y=level + misses, guess=level + np.zeros(len(misses)))
    return entry(certify(table, target="y", prediction="guess", **fields), "long_run")


@pytest.mark.parametrize("coefficient", [0.0, 0.5, 0.9])
def test_an_autoregressions_inflation_is_found_and_the_estimate_errs_upwards(coefficient):
    truth = (1 + coefficient) / (1 - coefficient)
    paths = (autoregression(np.random.default_rng(seed), 24_000, coefficient) for seed in range(40))
    found = [inflation_of(path, np.arange(24_000), []) for path in paths]
    assert np.mean([one.windows[2].inflation for one in found]) == pytest.approx(truth, rel=0.1)
    assert min(one.value for one in found) > 0.95 * truth


def test_a_drifting_input_and_a_long_lag_cost_nothing_where_the_state_is_withheld():
    random = np.random.default_rng(0)
    misses, level = random.normal(size=4000), random.normal(size=4000).cumsum()
    found = long_run(misses, level)
    assert (found.status, found.dependence_of, found.method, found.lag) == ("conditional", "errors", "variance", 1)
    assert found.bound < 1.12 * found.empirical
    assert "these errors depend on each other" in found.ground
    assert long_run(misses, level, dependence={"of": "state"}).status == "withheld"


def test_a_season_is_removed_only_where_the_rows_hold_twelve_of_its_cycles():
    steps, noise = np.arange(6000), np.random.default_rng(0).normal(size=6000)
    for length, is_removed in ((500, True), (1500, False)):
        misses = noise * (1.2 + np.sin(2 * np.pi * steps / length))
        assert (inflation_of(np.abs(misses), steps, [length]).value < 3) == is_removed


@pytest.mark.parametrize(
    ("size", "cause"),
    [
        (np.linspace(1, 3, 4000), "The errors themselves drift: the error of your model has a trend"),
        (1 + 2 * (np.arange(4000) > 2500), "The errors themselves drift: the error of your model has a level shift"),
        (np.ones(15), "15 rows are too few"),
    ],
)
def test_it_is_withheld_with_its_cause(size, cause):
    assert long_run(size * np.random.default_rng(0).normal(size=len(size))).reason.startswith(cause)


def test_errors_that_never_vary_fall_back_on_the_state():
    outcomes = np.random.default_rng(0).integers(0, 2, 3000)
    found = entry(certify(table_of(y=outcomes, guess=outcomes), target="y", prediction="guess"), "long_run")
    assert (found.dependence_of, found.method, found.empirical) == ("state", "two_state", 0)


def test_rows_in_which_nothing_ever_happens_give_no_long_run_bound():
    table = table_of(y=np.r_[np.ones(5, int), np.zeros(3000, int)])
    findings = certify(table, target="y", prediction={"lag": 1}, **{"from": 10})
    assert "never changes" in entry(findings, "long_run").reason
