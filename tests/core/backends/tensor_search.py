"""The search's steps in plain torch, which the machine code is held against."""

from collections.abc import Callable, Iterator, Sequence
from copy import copy

import numpy as np
import torch
from torch import Tensor

from ergocert.core.arrays import Floats
from ergocert.core.backends.adam import Adam, Step, levelled, moved
from ergocert.core.backends.dense import TorchBackend
from ergocert.core.backends.newton import (
    AFTER_GAIN,
    AFTER_LOSS,
    CURVATURE_ROWS,
    LEAST_BEND,
    LEAST_GAIN,
    LEAST_SEEN_SHARE,
    ROUNDING,
    TRACE,
    Newton,
    Restraint,
    relative_gain,
)
from ergocert.core.backends.tensors import ACTIVATIONS, own_settings
from ergocert.core.losses import LOGISTIC, SOFTMAX, Loss


def _hessian_roots(loss: Loss, outputs: Tensor) -> Iterator[Tensor]:
    """Yield vectors [outputs, rows] whose outer products add up to the loss's Hessian on each row."""
    if loss.code == LOGISTIC:
        yield 0.5 / (outputs / 2).cosh()
        return
    chances = outputs.softmax(dim=0)
    for place, unit in enumerate(torch.eye(len(outputs), device=outputs.device)[:, :, None]):
        yield chances[place].sqrt() * (unit - chances) if loss.code == SOFTMAX else unit


def _learnt(curvature: Tensor, move: Tensor, change: Tensor) -> Tensor:
    """Return the curvature after a damped BFGS update, from a `move` of the weights and the gradient's `change`."""
    expected = curvature @ move
    bend, seen = move @ expected, move @ change
    share = torch.where(seen < LEAST_SEEN_SHARE * bend, (1 - LEAST_SEEN_SHARE) * bend / (bend - seen), 1.0)
    change, seen = expected + (change - expected) * share, seen.maximum(LEAST_SEEN_SHARE * bend)
    learnt = curvature + change.outer(change) / seen - expected.outer(expected) / bend
    return learnt.where(bend > LEAST_BEND, curvature)


def stepped(
    state: Newton, active: Tensor, restraint: Restraint, risk_and_gradient: Callable[[Tensor], tuple[Tensor, Tensor]]
) -> Newton:
    """Return the state after one Levenberg-Marquardt step on the `active` weights, which move only if that gains.

    The state is in tensors, and no value is read back from the device.
    """
    current, (ridge, limit) = state.weights[active], restraint
    slope = state.gradient + ridge * current
    is_free = (current.abs() < limit) | (slope * current > 0)
    stiffening = ROUNDING * state.curvature.diagonal() + ridge + state.damping * state.risk
    matrix = state.curvature * is_free.outer(is_free) + stiffening.diag()
    after_move = (current - torch.linalg.solve_ex(matrix, slope * is_free).result).clamp(-limit, limit)
    trial = state.weights.index_put((active,), after_move := after_move.where(after_move != 0, TRACE))
    (risk,), (gradient,) = risk_and_gradient(trial[None])
    gain = relative_gain((state.risk, current @ current), (risk, after_move @ after_move), ridge)
    after = Newton(
        trial.where(gain > 0, state.weights),
        gradient[active].where(gain > 0, state.gradient),
        _learnt(state.curvature, after_move - current, gradient[active] - state.gradient),
        risk.where(gain > 0, state.risk),
        (state.damping * AFTER_GAIN).where(gain > 0, state.damping * AFTER_LOSS),
        gain.abs() < LEAST_GAIN,
    )
    return Newton(*(old.where(state.is_settled, new) for old, new in zip(state, after, strict=True)))


def moved_on(state: Adam, step: Step, risks: Tensor, gradients: Tensor) -> None:
    """Take one step of Adam in place, from a batch's risks and gradients. No value is read back from the device."""
    state.levels.copy_(levelled(state.levels, risks))
    slopes = gradients + (state.penalties * state.levels * step.penalty_share)[:, None] * state.weights.sign()
    is_live = state.weights != 0
    for old, new in zip(
        state, moved(state.weights, state.means, state.squares, slopes, step, Tensor.sqrt), strict=False
    ):
        old.copy_(new * is_live)


class TensorSearch(TorchBackend):
    def __init__(self, network, loss, inputs, targets):
        super().__init__(network, loss, inputs, targets, torch.device("cpu"))

    def curvature(self, weights: Floats) -> Floats:
        """Return one network's Gauss-Newton matrix [k, k] along its non-zero weights, without `Loss.bend`."""
        network, active, inputs = self.network, np.flatnonzero(weights), self.inputs[:, :CURVATURE_ROWS]
        with own_settings(self.device):
            singles = torch.tensor(weights, dtype=torch.float32, device=self.device, requires_grad=True)
            values, sums = [inputs], []
            for layer in network.layers:
                matrix = singles[layer.parameters].reshape(layer.units, layer.fan_in + 1)
                sums.append(torch.addmm(matrix[:, -1:], matrix[:, :-1], values[-1]))
                values.append(ACTIVATIONS[network.activation](sums[-1]))
            read = torch.cat([inputs, torch.ones_like(inputs[:1]), *values[1:]]).detach()[network.sources[active]]
            outputs, bound, products = sums[-1].detach(), network.output_bound, []
            for root in _hessian_roots(self.loss, outputs.clamp(-bound, bound)):
                slopes = torch.autograd.grad(sums[-1], sums, root * (outputs.abs() < bound), retain_graph=True)
                rows = read * torch.cat(slopes)[network.destinations[active] - network.inputs - 1]
                products.append((rows @ rows.T).double())
            total = torch.stack(products).sum(dim=0) / (inputs.shape[1] * self.loss.terms(network.outputs))
            return np.asarray(total.cpu().numpy())

    def take_newton_steps(self, state: Newton, restraint: Restraint, steps: int) -> Newton:
        """Take up to `steps` Levenberg-Marquardt steps on one network, on the device."""
        active = torch.tensor(np.flatnonzero(state.weights), device=self.device)
        state = Newton(*(torch.tensor(np.asarray(part), device=self.device) for part in state))
        for _ in range(steps):
            state = stepped(state, active, restraint, self.risk_and_gradient)
        return Newton(*(part.cpu().numpy() if part.dim() else part.item() for part in state))

    def take_steps(self, state: Adam, steps: Sequence[Step]) -> None:
        """Take these steps of Adam on the device, each on its own batch of rows, changing `state` in place."""
        batch = copy(self)
        for step in steps:
            rows = slice(step.first_row, step.first_row + step.rows)
            batch.inputs, batch.targets = (part[:, rows].contiguous() for part in (self.inputs, self.targets))
            batch.rows = step.rows
            moved_on(state, step, *batch.risk_and_gradient(state.weights))
