"""Newton's steps, in machine code and in tensors."""

import numpy as np
import pytest

from ergocert.core.backends.fused import FusedBackend
from ergocert.core.backends.newton import Newton, Restraint
from ergocert.core.losses import loss_of
from ergocert.core.network import Network
from tests.core.backends import tensor_search
from tests.core.backends.reference import example

BACKENDS = {"fused": FusedBackend, "tensors": tensor_search.TensorSearch}


def after_steps(backend, weights, restraint, steps, damping=1e-3):
    (risk,), (gradient,), _ = backend.evaluate(weights[None], with_gradient=True)
    curvature = backend.loss.bend(risk) * backend.curvature(weights)
    state = Newton(weights, gradient[weights != 0], curvature, float(risk), damping, is_settled=False)
    return backend.take_newton_steps(state, restraint, steps)


@pytest.mark.parametrize("name", BACKENDS)
def test_one_step_solves_a_ridge_regression_and_a_weight_at_its_limit_is_held(name):
    inputs = np.random.default_rng(0).normal(size=(500, 9)).cumsum(axis=1) / 4
    design, targets = np.column_stack([inputs, np.ones(500)]), 2 * inputs[:, :1] + 0.3 * np.sin(inputs[:, 5:6])
    backend = BACKENDS[name](Network(9, depth=0, output_bound=50), loss_of("square"), inputs, targets)

    def exact(columns, outcomes):
        return np.linalg.solve(columns.T @ columns / 250 + 0.01 * np.eye(columns.shape[1]), columns.T @ outcomes / 250)

    start = np.array([1.0, *[0.1] * 9])
    free, held = (after_steps(backend, start, Restraint(0.01, limit), 1, damping=0.0).weights for limit in (9.0, 1.0))
    np.testing.assert_allclose(free, exact(design, targets[:, 0]), atol=1e-3)
    np.testing.assert_allclose(held, [1, *exact(design[:, 1:], targets[:, 0] - inputs[:, 0])], atol=1e-3)


def check_the_two_agree(loss, outputs):
    network = Network(3, 2, 4, "tanh", output_bound=3, outputs=outputs)
    weights, inputs, targets = example(network, loss, 700)
    start, problem = weights[8].clip(-1.2, 1.2), (network, loss_of(loss, outputs), inputs, targets)
    ours, theirs = (after_steps(make(*problem), start, Restraint(0.02, 1.2), 5, 0.05) for make in BACKENDS.values())
    assert ours.risk < FusedBackend(*problem).evaluate(start[None]).risks[0]
    assert np.array_equal(ours.weights != 0, start != 0)
    for one, other in zip(ours, theirs, strict=True):
        np.testing.assert_allclose(one, other, rtol=1e-2, atol=2e-3)


@pytest.mark.parametrize(("loss", "outputs"), [("square", 2), ("absolute", 1), ("logistic", 1), ("logistic", 3)])
def test_machine_code_and_tensors_take_the_same_steps(loss, outputs):
    check_the_two_agree(loss, outputs)


def test_a_control_that_learns_no_curvature_differs(monkeypatch):
    monkeypatch.setattr(tensor_search, "_learnt", lambda curvature, move, change: curvature)
    with pytest.raises(AssertionError, match="Not equal"):
        check_the_two_agree("square", 2)
