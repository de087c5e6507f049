"""The trial search, on problems whose right network is known."""

import numpy as np
import pytest
from scipy.special import logsumexp

from ergocert.core.compute import Compute
from ergocert.core.limits import Limits
from ergocert.core.pilot.candidate import Candidate
from ergocert.core.pilot.choose import choose, objective_of
from ergocert.core.pilot.goals import TEMPERATURES, dominants
from ergocert.core.preparation.fit import prepare
from ergocert.core.sampler.effort import EFFORTS
from ergocert.core.sampler.prior import log_densities_by_size
from ergocert.core.search.surgery import polish
from tests.support.samples import autoregression, spec, table_of

CPU = Compute("cpu")
LITTLE = EFFORTS["quick"]._replace(scouts=1, descents=2, descent_steps=600, most_weights=30, refinements=3)
X = np.random.default_rng(0).normal(size=(6, 600))
NOISE, INPUTS = 0.3 * X[5], {f"x{place}": X[place] for place in range(5)}
LINEAR = {"network": {"depth": 0}}


def rows_of(y, **fields):
    lags = {name: [0] for name in INPUTS}
    return prepare(table_of(y=y, **INPUTS), spec(**{"target": "y", "inputs": lags} | fields), Limits())


def chosen(rows, temperature=None, compute=CPU):
    return choose(rows, temperature, LITTLE, compute, lambda fraction: None)


def inputs_read(choice):
    start = choice.starts[0]
    return np.flatnonzero(start.network.inputs_read(start.centre[None])[0]).tolist()


@pytest.fixture(scope="module")
def sparse():
    return rows_of(X[0] - X[3] + NOISE, **LINEAR)


@pytest.mark.parametrize("goal", ["tightest", "most_accurate"])
def test_it_keeps_the_inputs_that_matter_and_drops_the_rest(goal):
    assert inputs_read(chosen(rows_of(X[0] - X[3] + NOISE, temperature=goal, **LINEAR))) == [0, 3]


def test_it_takes_a_hidden_layer_only_where_one_is_needed():
    bent, straight = (chosen(rows_of(2 * y + NOISE)).starts[0] for y in (np.abs(X[0]), X[0]))
    assert (bent.network.depth > 0, straight.network.depth) == (True, 0)
    assert bent.polished.risk < 0.2


def test_a_given_temperature_is_kept_and_a_higher_one_favours_a_larger_network(sparse):
    choice = chosen(sparse, temperature=300.0)
    sizes = [one.size for one in dominants(choice.candidates, TEMPERATURES)]
    assert (choice.temperature, sizes) == (300.0, sorted(sizes))
    assert sizes[0] < sizes[-1]


def test_threads_change_no_number(sparse):
    one, two = chosen(sparse), chosen(sparse, compute=Compute("cpu", threads=2))
    assert (one.temperature, one.starts[0].centre.tolist()) == (two.temperature, two.starts[0].centre.tolist())


def test_a_correction_is_kept_only_where_the_last_training_rows_show_that_it_helps():
    walk = np.cumsum(X[5])
    driven = autoregression(np.random.default_rng(1), 600, 0.5) + 5 * np.roll(X[0], 1)
    found = [chosen(rows_of(y, inputs="auto", **LINEAR)).shrinkage for y in (walk, driven)]
    assert found[0] == 0 < 0.5 < found[1]


def test_laplaces_approximation_gives_the_posterior_mass_around_one_weight(sparse):
    network, temperature = sparse.shapes[0], 2000.0
    objective = objective_of(sparse, network)
    candidate = Candidate(network, polish(objective, np.eye(network.parameters)[0], 20))
    grid = np.linspace(-0.3, 0.3, 601)
    risks = objective.risks(candidate.centre + np.outer(grid, np.eye(network.parameters)[0]))
    log_peak = log_densities_by_size(network)[1] - temperature * candidate.polished.risk
    exact = log_densities_by_size(network)[1] + logsumexp(-temperature * risks) + np.log(grid[1] - grid[0])
    assert candidate.log_z(temperature) == pytest.approx(exact, abs=0.02)
    assert log_peak != pytest.approx(exact, abs=1)
