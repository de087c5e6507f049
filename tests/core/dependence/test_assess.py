"""γ_ps against chains whose gap is known, and the refusals."""

import numpy as np
import pytest

from ergocert.core.dependence import features
from ergocert.core.dependence.assess import assess_columns
from ergocert.core.dependence.curve import estimate_curve
from ergocert.core.dependence.trajectory import Trajectory
from ergocert.core.limits import Limits
from ergocert.core.origins.points import Points
from ergocert.core.preparation.columns import prepare_columns
from ergocert.core.spec import DependenceQuestion
from tests.support.reference import reference
from tests.support.samples import autoregression, certify, chain, entry, read, table_of
from tests.support.shared import shared_file

FINITE = {"basis": "finite_state"}


def measure(table, **fields):
    table = table_of(y=table) if isinstance(table, np.ndarray) else table
    return assess_columns(prepare_columns(table, DependenceQuestion.parse({"dataset": ""} | fields), Limits()))


@pytest.mark.parametrize("basis", ["estimated", "finite_state"])
def test_the_gap_of_a_finite_chain_is_found_to_a_tenth(basis):
    for case in reference("gamma_ps"):
        found = measure(chain(np.random.default_rng(0), case["transitions"], 100_000), dependence={"basis": basis})
        assert found.gamma_ps == pytest.approx(case["gamma_ps"], rel=0.1)
        assert basis == "estimated" or 0 < found.gamma_ps_lower < case["gamma_ps"]


@pytest.mark.parametrize("coefficient", [0.5, 0.9])
def test_the_gap_of_an_autoregression_is_found_to_a_tenth(coefficient):
    found = measure(autoregression(np.random.default_rng(0), 100_000, coefficient))
    assert found.gamma_ps == pytest.approx(1 - coefficient**2, rel=0.1)


def test_working_in_blocks_of_rows_changes_no_estimate(monkeypatch):
    random = np.random.default_rng(0)
    ticks = np.flatnonzero(random.random(3000) < 0.9)
    table = table_of(y=autoregression(random, 3000, 0.8) + np.sin(np.arange(3000) * 2 * np.pi / 30.5))
    series = Trajectory(Points.of(table, {"y": [0]}).take(ticks), [30.5])
    whole = estimate_curve(series)
    monkeypatch.setattr(features, "_ROWS_AT_ONCE", 700)
    assert whole.rhos[0] == pytest.approx(0.8, abs=0.05)
    assert estimate_curve(series).rhos == pytest.approx(whole.rhos)


def test_the_guarantee_is_positive_and_holds_where_the_point_estimate_does_not():
    paths = (chain(np.random.default_rng(seed), [[0.9, 0.1], [0.2, 0.8]], 20_000) for seed in range(30))
    found = [measure(path, dependence=FINITE) for path in paths]
    assert all(one.status == "certified" and 0 < one.gamma_ps_lower < 0.51 for one in found)
    assert sum(one.gamma_ps > 0.51 for one in found) > 5


@pytest.mark.parametrize("basis", ["estimated", "finite_state"])
def test_a_real_chain_of_three_classes_gets_an_estimate(basis):
    assert (
        0.5 < measure(read(shared_file("data/alofi-rain.csv").read_bytes()), dependence={"basis": basis}).gamma_ps < 1
    )


def test_a_state_that_was_never_left_makes_the_guarantee_conditional():
    path = chain(np.random.default_rng(0), [[0.6, 0.4], [0.4, 0.6]], 20_000)
    assert measure(np.append(path, 2), dependence=FINITE).status == "conditional"


def test_the_stated_order_is_tested():
    path = chain(np.random.default_rng(0), [[0.9, 0.1], [0.1, 0.9]], 40_000).reshape(2, -1).T.ravel()
    assert measure(path, dependence=FINITE).cause == "contradicted"
    assert measure(path, dependence=FINITE | {"order": 2}).status == "certified"


STEPS = np.arange(4000)
UNSTEADY = {
    "random_walk": lambda noise: noise.cumsum(),
    "trend": lambda noise: noise + STEPS / 800,
    "level_shift": lambda noise: noise + 3 * (STEPS > 2500),
    "cycle": lambda noise: noise + 2 * np.sin(2 * np.pi * STEPS / 50),
}


def persistence(values, **fields):
    return certify(table_of(y=values), target="y", prediction={"lag": 1}, **{"dependence": {"of": "state"}} | fields)


@pytest.mark.parametrize("cause", UNSTEADY)
def test_long_run_is_withheld_with_the_right_cause(cause):
    """Now and then a walk comes back to its level as often as a slow steady series does, and is not named."""
    runs = [persistence(UNSTEADY[cause](np.random.default_rng(seed).normal(size=len(STEPS)))) for seed in range(10)]
    causes = [findings.dependence.cause for findings in runs]
    assert causes.count(cause) >= (8 if cause == "random_walk" else 10)
    assert set(causes) <= {cause, "too_few_rows", "unexplained"}
    for findings in runs:
        assert entry(findings, "long_run").bound is None
        assert "long run" not in findings.summary


def test_a_cycle_is_named_and_does_no_harm_once_declared():
    values = UNSTEADY["cycle"](np.random.default_rng(0).normal(size=len(STEPS)))
    assert "cycle of about 50 steps" in entry(persistence(values), "long_run").reason
    assert entry(persistence(values, seasons=[50]), "long_run").status == "conditional"


@pytest.mark.parametrize("coefficient", [0.0, 0.5, 0.9])
def test_long_run_is_nearly_always_given_for_a_stationary_autoregression(coefficient):
    runs = [persistence(autoregression(np.random.default_rng(seed), 4000, coefficient)) for seed in range(20)]
    assert np.mean([entry(findings, "long_run").stands for findings in runs]) >= 0.95


def declared(values, **declaration):
    return entry(persistence(values, dependence={"basis": "declared"} | declaration), "long_run")


def test_each_form_of_declaration_adds_the_lags_of_the_rows():
    values = np.random.default_rng(0).normal(size=4000)
    assert ((found := declared(values, independent=True)).status, found.lag, found.rho) == ("declared", 2, 0)
    assert ((found := declared(values, lag=3, rho=0.2)).lag, found.rho) == (4, 0.2)
    assert declared(values, mixing_time=2).bound == declared(values, gamma_ps=0.25).bound


def test_a_declared_gap_takes_the_worst_of_its_lags():
    values = np.random.default_rng(0).normal(size=4000)
    each = [declared(values, lag=lag, rho=(1 - lag / 4) ** 0.5).bound for lag in range(1, 5)]
    assert declared(values, gamma_ps=0.25).bound == pytest.approx(max(each))
    assert declared(values, gamma_ps=1e-6).status == "vacuous"


def test_a_declaration_that_the_data_contradict_is_not_believed():
    """It has no autocorrelation at lag 1."""
    values = autoregression(np.random.default_rng(0), 8000, 0.99).reshape(2, -1).T.ravel()
    assert "contradict" in declared(values, independent=True).reason
    assert declared(values, gamma_ps=0.9).status == "withheld"


@pytest.mark.parametrize("dependence", [{"of": "state"}, {"basis": "declared", "independent": True}])
def test_one_bad_spell_that_the_correlations_miss_withholds_long_run(dependence):
    random, outcomes = np.random.default_rng(0), np.random.default_rng(1).integers(0, 2, 5000)
    wrong = random.random(5000) < np.where(abs(np.arange(5000) - 3000) < 80, 0.36, 0.12)
    table = table_of(y=outcomes, guess=outcomes ^ wrong, rival=outcomes ^ (wrong | (random.random(5000) < 0.2)))
    findings = certify(table, target="y", prediction="guess", baseline={"column": "rival"}, dependence=dependence)
    assert [one.status for one in findings.comparisons[:2]] == ["certified", "withheld"]
    assert "slow regime" in entry(findings, "long_run").reason
