"""The pilot's search, and what it lets a fit reach."""

import math

import numpy as np
import pytest
import torch
from torch.nn import functional

from ergocert.core.compute import Compute
from ergocert.core.fitting.diagnostics import effort_warnings
from ergocert.core.losses import loss_of
from ergocert.core.network import Network
from ergocert.core.pilot.candidate import Candidate
from ergocert.core.search.objective import Objective
from ergocert.core.search.structure import rescaled, tidy
from ergocert.core.search.surgery import polish, prune, regrow
from tests.core.backends.reference import example
from tests.core.backends.tensor_search import TensorSearch
from tests.support.samples import autoregression, entry, run_fit, spec, table_of

LOSSES = {
    ("square", 2): lambda outputs: outputs.square().mean(),
    ("logistic", 1): lambda outputs: functional.softplus(outputs[0]),
    ("logistic", 3): lambda outputs: outputs.logsumexp(0),
}


@pytest.mark.parametrize("activation", ["relu", "tanh"])
@pytest.mark.parametrize(("loss", "outputs"), LOSSES)
def test_the_curvature_is_the_gauss_newton_matrix(loss, outputs, activation):
    network = Network(3, 2, 4, activation, output_bound=2, outputs=outputs)
    weights, inputs, targets = example(network, loss, 150)
    weights, backend = (
        weights[9],
        TensorSearch(network, loss_of(loss, network.outputs), inputs, targets),
    )

    def forward(parameters):
        return backend._forward(parameters[None], torch.tensor(inputs.T))[0].T

    jacobians = torch.func.jacrev(forward)(torch.tensor(weights))[:, :, weights != 0]
    hessians = torch.func.vmap(torch.func.jacrev(torch.func.grad(LOSSES[loss, outputs])))(
        forward(torch.tensor(weights))
    )
    found = Objective(network, loss_of(loss, network.outputs), inputs, targets, np.zeros(3, bool)).curvature(weights, 1)
    for one in (found, backend.loss.bend(1) * backend.curvature(weights)):
        np.testing.assert_allclose(one, (jacobians.mT @ hessians @ jacobians).mean(0), atol=1e-4)


@pytest.mark.parametrize("activation", ["relu", "softplus"])
def test_tidying_and_rescaling_keep_the_outputs(activation):
    network = Network(3, 3, 4, activation, output_bound=50)
    draws, inputs, _ = example(network, "square", 20, particles=40)
    for weights in draws:
        changed = rescaled(network, tidy(network, weights), for_volume=True)
        np.testing.assert_allclose(network.forward(changed, inputs), network.forward(weights, inputs), atol=1e-9)
    assert sum(np.count_nonzero(tidy(network, weights)) for weights in draws) < np.count_nonzero(draws)


def test_a_start_keeps_near_its_network_when_wide_draws_all_kill_a_unit():
    network, random, temperature = Network(1, 3, 1, weight_bound=16), np.random.default_rng(0), 2000
    for _ in range(40):
        inputs = random.normal(size=(500, 1))
        targets = np.sign(np.maximum(3 * inputs, 0) - 1 + random.logistic(size=inputs.shape))
        objective = Objective(network, loss_of("logistic"), inputs, targets, np.zeros(1, bool))
        candidate = Candidate(network, polish(objective, np.array([1, 0, 1, 0, 1, 0, 1, -0.1]), 20))
        risks = objective.risks(candidate.draws(candidate.best_widths(objective, temperature), 50))
        assert temperature * (np.median(risks) - candidate.polished.risk) < 2 * candidate.size


def test_pruning_and_regrowing_go_by_curvature_not_by_size():
    random = np.random.default_rng(0)
    inputs = random.normal(size=(2000, 4)) * [1, 1, 0.001, 1]
    targets = inputs @ [[1], [0.1], [2], [0]] + 0.01 * random.normal(size=(2000, 1))
    objective = Objective(Network(4, depth=0), loss_of("square"), inputs, targets, np.zeros(4, bool))
    assert np.flatnonzero(prune(objective, polish(objective, np.ones(5), 20), 3)).tolist() == [0, 1]
    assert np.flatnonzero(regrow(objective, polish(objective, np.eye(5)[0], 20), 1, random)).tolist() == [0, 1]


@pytest.fixture(scope="module")
def bent():
    """It bends in x1, and ignores x2."""
    random = np.random.default_rng(0)
    x1, x2 = random.normal(size=(2, 3000))
    table = table_of(x1=x1, x2=x2, y=np.abs(x1 - 0.5) + 0.1 * random.normal(size=3000))
    return lambda **fields: run_fit(table, **{"target": "y", "inputs": {"x1": [0], "x2": [0]}} | fields)


@pytest.fixture(scope="module")
def fit(bent):
    return bent()


def test_a_sparse_truth_is_found_and_its_shape_is_paid_for(bent, fit):
    assert fit.findings.scores["holdout"]["mean"]["rmse"] < 0.11
    assert fit.model.active_weights <= 10
    fixed = bent(network={"depth": fit.model.network.depth, "width": fit.model.network.width})
    paid, free = (entry(one.findings, "observed", "pac_bayes").complexity.choices for one in (fit, fixed))
    assert paid - free == pytest.approx(math.log(4))

    assert "are known 1 step ahead" in fit.findings.bounds[0].assumptions[1]

    diagnostics = fit.diagnostics
    assert [round(item.used) for item in diagnostics.inputs] == [1, 0]
    assert diagnostics.acceptance["curvature"] > 0.5
    best = min(diagnostics.path, key=lambda point: point.bound)
    assert best.bound == pytest.approx(entry(fit.findings, "observed", "pac_bayes").bound, rel=0.05)


def test_pooled_draws_divide_their_w_by_the_number_of_runs(bent):
    model = bent(temperature="most_accurate", holdout=0, compute=Compute("cpu", threads=2)).model
    random = np.random.default_rng(0)
    x1, x2 = random.normal(size=(2, 3000))
    inputs = model.encoding.scale_inputs(np.column_stack([x1, x2]))
    outcomes = np.abs(x1 - 0.5) + 0.1 * random.normal(size=3000)
    targets = model.encoding.scale_targets(outcomes[:, None], np.column_stack([x1, x2]))
    risks = np.array([np.mean((model.network.forward(one, inputs) - targets) ** 2) for one in model.weights])
    assert np.bincount(model.runs, model.shares) == pytest.approx(np.full(len(model.log_zs), 1 / len(model.log_zs)))
    assert model.log_w == pytest.approx(
        model.log_zs[model.runs] + np.log(model.shares) + model.temperature * risks, abs=0.05
    )


def test_the_most_weights_allowed_are_kept_to(bent):
    assert np.count_nonzero(bent(network={"width": 4, "max_weights": 3}).model.weights, axis=1).max() == 3


def test_on_strongly_correlated_lags_it_matches_least_squares():
    values = autoregression(np.random.default_rng(0), 5000, 0.7)
    values = np.convolve(values, 0.99 ** np.arange(1000))[:5000]
    design = np.column_stack([np.ones(4996), *(values[4 - lag : -lag] for lag in range(1, 5))])
    assert np.corrcoef(design[:, 1], design[:, 2])[0, 1] > 0.99
    errors = design[-1000:] @ np.linalg.lstsq(design[:-1000], values[4:-1000])[0] - values[-1000:]
    fit = run_fit(table_of(y=values), target="y", inputs={"y": [1, 2, 3, 4]}, temperature="most_accurate")
    assert fit.findings.scores["holdout"]["mean"]["rmse"] < 1.02 * np.sqrt(np.mean(errors**2))


def test_more_effort_is_advised_only_where_the_runs_or_the_search_have_not_settled(fit):
    def advice(spread, second_best):
        return " ".join(effort_warnings(spec(target="y"), [1, second_best], spread, fit.findings))

    assert advice(1, 1.01) == ""
    assert "differ by 20 nats" in advice(20, 1.01)
    assert "10% higher" in advice(1, 1.1)
