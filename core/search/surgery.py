"""This module uses curvature to polish (optimise), prune and regrow one sparse network.

Polishing is Levenberg and Marquardt's method. Pruning is the optimal brain surgeon's: drop the weight whose loss
the others can best make up for, w²/(2·[H⁻¹]_ww), and let them. Regrowing is the same test run backwards.
"""

from typing import NamedTuple

import numpy as np

from ergocert.core.arrays import Floats
from ergocert.core.backends.newton import ROUNDING, TRACE, Newton, Restraint
from ergocert.core.search.objective import Objective
from ergocert.core.search.structure import anchors, nodes_in_use, rescaled, tidy, vacancies, weights_lost_with

_STEPS_ON_ONE_CURVATURE = 6
_INSIDE = 0.95  # the share of the weight bound that polishing stays within
_FIRST_DAMPING = 1e-3
_MOST_VACANCIES = 64
_TRIAL_UNITS, _TRIAL_LINKS, _TRIAL_WEIGHT = 32, 2.5, 0.02


class Polished(NamedTuple):
    """This is a sparse network whose weights have been optimised, with its mean training loss and curvature."""

    weights: Floats
    risk: float
    curvature: Floats  # along the non-zero weights

    @property
    def size(self) -> int:
        """Count the non-zero weights."""
        return len(self.curvature)


def _damped(curvature: Floats, ridge: float, damping: float) -> Floats:
    """Return the curvature with the ridge, the damping and an allowance for rounding added to its diagonal."""
    damped = curvature.copy()
    damped.flat[:: len(damped) + 1] += ridge + damping + ROUNDING * curvature.diagonal()
    return damped


def _carried(near: Polished | None, given: Floats, weights: Floats) -> Floats | None:
    """Reuse the curvature of the larger network `near` for `weights`, or return None if their wiring differs.

    `weights` are those `given` but rescaled, and the curvature is converted to their units.
    """
    active = weights != 0
    if near is None or not (
        near.weights[active].all() and np.array_equal(np.sign(given[active]), np.sign(weights[active]))
    ):
        return None
    kept, factors = np.flatnonzero(active[near.weights != 0]), given[active] / weights[active]
    return np.asarray(near.curvature[np.ix_(kept, kept)] * np.outer(factors, factors))


def polish(objective: Objective, given: Floats, steps: int, near: Polished | None = None) -> Polished:
    """Optimise a network's non-zero weights by up to `steps` steps of Levenberg and Marquardt's method.

    The curvature is by far the dearest part, so it is measured seldom, and learnt from the gradients between. `near` is
    a larger network nearby, whose curvature may serve for the first steps.
    """
    network, limit = objective.network, _INSIDE * objective.network.weight_bound
    weights = np.clip(rescaled(network, tidy(network, given)), -limit, limit)
    if not weights.any():
        weights[-1] = TRACE
    risk, gradient = objective.risk_and_gradient(weights)
    state = Newton(weights, gradient, _carried(near, given, weights), risk, _FIRST_DAMPING, is_settled=False)
    for done in range(0, steps, _STEPS_ON_ONE_CURVATURE):
        if done or state.curvature is None:
            state = state._replace(curvature=objective.curvature(state.weights, state.risk))
        restraint = Restraint(objective.ridge(state.risk), limit)
        state = objective.backend.take_newton_steps(state, restraint, min(_STEPS_ON_ONE_CURVATURE, steps - done))
        if state.is_settled:
            break
    return Polished(state.weights, state.risk, objective.curvature(state.weights, state.risk))


def prune(objective: Objective, polished: Polished, count: int) -> Floats:
    """Return the weights with at least `count` of the least useful set to 0, and the rest adjusted to make up.

    Each ReLU unit's anchor is held still, so fewer are dropped if only those are left.
    """
    network, weights = objective.network, polished.weights.copy()
    active = np.flatnonzero(weights)
    is_free = ~np.isin(active, anchors(network, weights))
    free = active[is_free]
    stiffness = _damped(
        polished.curvature[np.ix_(is_free, is_free)], objective.ridge(polished.risk), 1e-2 * polished.risk
    )
    inverse = np.linalg.inv(stiffness)
    while count > 0 and (current := weights[free]).any():
        lost = weights_lost_with(network, weights)[free]
        place = int(
            np.argmin(np.where(current != 0, current**2 / np.maximum(inverse.diagonal(), 1e-300) / lost, np.inf))
        )
        adjustments = inverse[place] / inverse[place, place]
        weights[free] -= current[place] * adjustments * (current != 0)
        inverse -= np.outer(adjustments, inverse[place])
        weights[free[place]] = 0
        count -= int(lost[place])
    return weights


def regrow(objective: Objective, polished: Polished, count: int, random: np.random.Generator) -> Floats:
    """Return the weights with up to `count` more, placed where they would help most and given values next to 0."""
    weights = polished.weights
    places = random.permutation(np.flatnonzero(vacancies(objective.network, weights) & objective.allowed))
    probe = weights.copy()
    probe[places[:_MOST_VACANCIES]] = TRACE
    active = np.flatnonzero(probe)
    is_new, ridge = weights[active] == 0, objective.ridge(polished.risk)
    gradient = objective.risk_and_gradient(probe)[1] + ridge * probe[active]
    inverse = np.linalg.inv(_damped(objective.curvature(probe, polished.risk), ridge, 1e-2 * polished.risk))
    # The new weights' curvature and slope, once the old ones have made way for them.
    reduced = np.linalg.inv(inverse[np.ix_(is_new, is_new)])
    gains = (reduced @ (inverse @ gradient)[is_new]) ** 2 / reduced.diagonal()
    probe[active[is_new][np.argsort(-gains)[count:]]] = 0
    return probe


def add_unit(objective: Objective, weights: Floats, random: np.random.Generator) -> Floats:
    """Return the weights with one more hidden unit, or unchanged if there is no room for one.

    The unit is the best of several random ones, each judged by what it could explain on its own.
    """
    network = objective.network
    in_use = nodes_in_use(network, weights)
    if not len(spare := np.flatnonzero(~in_use)):
        return weights
    unit = random.choice(spare)
    incoming = np.flatnonzero((network.destinations == unit) & in_use[network.sources] & objective.allowed)
    outgoing = np.flatnonzero((network.sources == unit) & in_use[network.destinations])
    if not len(outgoing):
        return weights
    trials, each = np.tile(weights, (_TRIAL_UNITS, 1)), np.arange(_TRIAL_UNITS)
    chosen = random.random((_TRIAL_UNITS, len(incoming))) < _TRIAL_LINKS / len(incoming)
    chosen[:, -1] = True
    trials[:, incoming] = random.normal(size=chosen.shape) * chosen
    exits = random.choice(outgoing, _TRIAL_UNITS)
    trials[each, exits] = TRACE
    risks, gradients, _ = objective.backend.evaluate(trials, with_gradient=True)
    slopes = gradients[each, exits]
    trials[each, exits] = -np.sign(slopes) * _TRIAL_WEIGHT
    bends = np.maximum(objective.risks(trials) - risks + np.abs(slopes) * _TRIAL_WEIGHT, 1e-12)
    return np.asarray(trials[np.argmax(slopes**2 / bends)])
