"""Smoothness classes, the erm estimator, and the simulators."""

import math

import numpy as np
import pytest
from pydantic import TypeAdapter

from ergocert.core.errors import InputError
from ergocert.core.fitting.plan import plan_fit
from ergocert.core.limits import Limits
from ergocert.core.network import Network
from ergocert.core.simulate import Simulation, composition, holder
from ergocert.core.theory.minimiser import minimiser_remainder
from ergocert.core.theory.smoothness import Smoothness
from tests.core.dependence.test_assess import measure
from tests.support.samples import run_fit, spec

ROWS = 10**7
CURVE = Simulation(holder(1.5, 1), inputs=3, gamma_ps=0.5)
CLASSES = Simulation(lambda points: 6 * np.abs(points[:, 0] - 0.5) - 1.5, inputs=2, loss="logistic")
MAXIMA = {"class": "composition_with_maxima", "beta": 1, "variables": 1}


def orders(fields, inputs):
    return TypeAdapter(Smoothness).validate_python(fields).orders(ROWS, inputs)


def boundary(noise, margin):
    return orders({"class": "smooth_boundary", "beta": 2, "noise_exponent": noise, "margin_exponent": margin}, 4)


def test_each_class_gives_its_theorems_orders():
    found = orders({"class": "holder", "beta": 2}, 3)
    assert (found.exponent, found.width, found.log_weight_bound) == pytest.approx(
        (4 / 7, ROWS ** (3 / 7), 20 / 7 * math.log(ROWS))
    )
    # The rough second map halves the first one's smoothness.
    found = orders({"class": "composition", "maps": [{"beta": 2, "variables": 3}, {"beta": 0.5, "variables": 1}]}, 20)
    assert (found.exponent, found.floor) == pytest.approx((2 / 5, 2 / 5))
    found = orders(MAXIMA | {"beta": 0.5, "variables": 2, "maps": 2}, 9)
    assert (found.rate, found.output_bound) == pytest.approx(
        ((math.log(ROWS) ** 5 / ROWS) ** (1 / 9), math.log(ROWS) / 9)
    )
    base, total = ROWS / math.log(ROWS) ** 3, 3 + 2 * (3 + 1.5)
    assert (boundary(1, 3).rate, boundary(1, 3).width) == pytest.approx((base ** (-3 / total), base ** (3 / total)))


def test_infinite_exponents_are_limits():
    assert boundary("infinite", 3).exponent == pytest.approx(boundary(1e6, 3).exponent, rel=1e-5)
    assert boundary(1, "infinite").exponent == pytest.approx(boundary(1, 1e6).exponent, rel=1e-5)


@pytest.mark.parametrize(
    ("fields", "cause"),
    [
        ({"smoothness": {"class": "holder", "beta": 0}}, "beta"),
        ({"smoothness": {"class": "composition", "maps": [{"beta": 1, "variables": 4}]}}, "maps.0.variables is 4"),
        ({"smoothness": MAXIMA}, "two classes"),
        ({"estimator": "erm", "holdout": 0}, "holdout"),
        ({"estimator": "erm", "temperature": 5}, "no `temperature`"),
        ({"temperature": "theory", "dependence": {"basis": "declared", "gamma_ps": 1e-4}}, "the theorem needs"),
    ],
)
def test_a_class_or_constant_that_makes_no_sense_is_named(fields, cause):
    with pytest.raises(InputError, match=cause):
        plan_fit(CURVE.table(500), spec(**CURVE.spec() | fields), Limits())


def test_a_class_sets_the_shape_and_its_rate_is_marked_as_no_guarantee():
    fit = run_fit(CURVE.table(1000), **CURVE.spec(), smoothness={"class": "holder", "beta": 6}, temperature="theory")
    rates, network = fit.findings.smoothness, fit.model.network
    assert rates.theory_shape["width"] == pytest.approx(800**0.2)
    assert (network.width, network.max_weights) == (8, math.ceil(8 * math.log(800)))
    assert rates.used_shape["weight_bound"] == network.weight_bound < rates.theory_shape["weight_bound"]
    assert "orders of growth, not guarantees" in rates.statement
    assert "Gaussian" in fit.findings.oracle.assumptions[-1]
    assert plan_fit(CURVE.table(1000), spec(**fit.findings.spec), Limits()).rows.shapes == [network]


def test_the_minimiser_keeps_to_its_class_beats_the_truth_on_its_rows_and_gets_holdout_bounds_only():
    table, fields = CLASSES.table(3000), CLASSES.spec() | {"dependence": {"basis": "declared", "independent": True}}
    fit = run_fit(table, **fields, estimator="erm", network={"max_weights": 12, "weight_bound": 3})
    findings, (weights,) = fit.findings, fit.model.weights
    assert np.count_nonzero(weights) <= 12
    assert np.abs(weights).max() <= 3
    truth = CLASSES.truth(table.values["x1"][:2400, None]) * (2 * table.values["y"][:2400] - 1)
    assert findings.scores["training"]["network"]["log_loss"] <= np.logaddexp(0, -truth).mean()
    assert [(one.predictor, one.evidence) for one in findings.bounds] == [("network", "holdout")] * 3
    assert (findings.shares, findings.oracle, findings.minimiser.applies, findings.minimiser.vacuous) == (
        2,
        None,
        True,
        True,
    )


def test_the_minimisers_remainder_by_hand():
    span, rows = math.log(1 + math.exp(2)), 1e15

    def at(radius):
        covering = (11 + 3 + 1) * 7 * math.log(6 * 4 * 4 / radius) / rows
        variance = 125_000 * span**2 * covering
        return (
            360 * variance + 30 * ((span + math.log(10 * span)) * covering + math.sqrt(radius * variance)) + 4 * radius
        )

    found = minimiser_remainder(Network(3, 1, 4, output_bound=2, max_weights=10), rows)
    assert found == pytest.approx(min(map(at, np.geomspace(1e-12, 0.9, 5000))), rel=1e-5)


@pytest.mark.parametrize("gap", [0.2, 0.7])
def test_a_simulation_has_its_gap_and_its_best_predictor(gap):
    simulation = Simulation(composition([{"beta": 1.5, "variables": 2}] * 2, 3), 3, gap)
    table = simulation.table(100_000)
    assert measure(table, columns=["x1", "y"]).gamma_ps == pytest.approx(gap, rel=0.1)
    points = np.column_stack([table.values[name] for name in simulation.names])
    noise = table.values["y"] - simulation.truth(points)
    assert (noise.mean(), noise.std(), points.mean()) == pytest.approx((0, 0.25, 0.5), abs=0.01)
    assert simulation.excess_risk(lambda points: simulation.truth(points) + 0.1) == pytest.approx(0.01)


def test_a_simulations_excess_logistic_risk_is_what_its_rows_show():
    table = CLASSES.table(200_000)
    margins = CLASSES.truth(table.values["x1"][:, None]) * (2 * table.values["y"] - 1)
    measured = math.log(2) - np.logaddexp(0, -margins).mean()
    assert CLASSES.excess_risk(lambda points: 0 * points[:, 0]) == pytest.approx(measured, abs=0.003)


@pytest.mark.parametrize("beta", [0.5, 1.5])
def test_a_holder_function_is_as_smooth_as_asked_and_no_smoother(beta):
    function, points, steps = holder(beta, 1), np.linspace(0, 1, 5000)[:, None], 2.0 ** -np.arange(5, 10)
    bends = [np.abs(function(points + step) - 2 * function(points) + function(points - step)).max() for step in steps]
    assert np.polyfit(np.log(steps), np.log(bends), 1)[0] == pytest.approx(beta, abs=0.12)
