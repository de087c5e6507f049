"""What every back end is held to: float64 autograd, on an implementation of its own. It needs only torch and numpy."""

import numpy as np
import torch
from torch.nn import functional

from ergocert.core.losses import loss_of
from ergocert.core.network import Network

QUANTILE = 0.9
# The activation, the loss, the depth, the outputs and the rows.
CASES = [
    ("relu", "square", 1, 1, 1000),
    ("relu", "square", 2, 3, 300),
    ("relu", "logistic", 0, 1, 5),
    ("relu", "logistic", 3, 1, 129),
    ("relu", "logistic", 1, 4, 300),
    ("leaky_relu", "square", 2, 1, 300),
    ("relu", "absolute", 1, 2, 300),
    ("relu", "pinball", 1, 1, 300),
    ("tanh", "logistic", 2, 1, 300),
    ("softplus", "square", 2, 1, 300),
]


def autograd(network, loss, weights, inputs, targets):
    weights, values, used = torch.tensor(weights, requires_grad=True), torch.tensor(inputs), 0
    for index, units in enumerate([network.width] * network.depth + [network.outputs]):
        matrix = weights[used : (used := used + units * (values.shape[1] + 1))].reshape(units, -1)
        values = functional.linear(values, matrix[:, :-1], matrix[:, -1])
        if index < network.depth:
            values = getattr(functional, network.activation)(values)
    outputs, targets = values.clamp(-network.output_bound, network.output_bound), torch.tensor(targets)
    risk = ((outputs - targets) ** 2 if loss == "square" else torch.log1p(torch.exp(-outputs * targets))).mean()
    if loss == "absolute":
        risk = (outputs - targets).abs().mean()
    if loss == "pinball":
        risk = 2 * torch.maximum(QUANTILE * (targets - outputs), (1 - QUANTILE) * (outputs - targets)).mean()
    if loss == "logistic" and network.outputs > 1:
        risk = functional.cross_entropy(outputs, targets.argmax(dim=1))
    risk.backward()
    return risk.item(), (weights.grad * (weights != 0)).numpy(), outputs.detach().numpy()


def example(network, loss, rows, particles=12):
    random = np.random.default_rng(0)
    shape = (particles, network.parameters)
    weights = random.normal(size=shape) * (random.random(shape) < np.linspace(0, 1, particles)[:, None])
    targets = random.normal(size=(rows, network.outputs))
    if loss == "logistic":
        targets = np.sign(targets) if network.outputs == 1 else np.eye(network.outputs)[targets.argmax(axis=1)]
    return weights, random.normal(size=(rows, network.inputs)), targets


def check_agreement(make, activation, loss, depth, outputs, rows, inputs=4, width=5, particles=12):
    """`make` takes a network, a loss, inputs and targets to a back end."""
    network = Network(inputs, depth, width, activation, output_bound=3, outputs=outputs)
    weights, inputs, targets = example(network, loss, rows, particles)
    backend = make(network, loss_of(loss, network.outputs, QUANTILE), inputs, targets)
    on_device = torch.tensor(weights, device=backend.device)
    risks, gradients, predictions = map(
        np.array, zip(*(autograd(network, loss, one, inputs, targets) for one in weights), strict=True)
    )

    found = backend.evaluate(weights, with_gradient=True, with_outputs=True)
    np.testing.assert_allclose(found.risks, risks, rtol=1e-5)
    np.testing.assert_allclose(found.gradients, gradients, rtol=1e-3, atol=2e-4)
    np.testing.assert_allclose(found.outputs, predictions, atol=1e-4)
    np.testing.assert_allclose([network.forward(one, inputs) for one in weights], predictions, atol=1e-7)
    assert np.array_equal(backend.risk(on_device).cpu().numpy(), found.risks)
