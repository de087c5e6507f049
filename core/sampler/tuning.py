"""Tuning makes small adaptive runs and keeps only their plan: the temperatures, blends and step sizes.

They have their own random stream, so whatever they learn from the training rows is a constant to the certified
run, and costs nothing in the bound.
"""

import math
from collections.abc import Callable

import torch
from torch import Tensor

from ergocert.core.sampler import smc
from ergocert.core.sampler.bridge import BRIDGE_LEAPS, Gaussian, Span, curvature_move, log_far_over_near
from ergocert.core.sampler.population import Population, resample, reweight
from ergocert.core.sampler.randomness import Randomness
from ergocert.core.sampler.smc import Plan
from ergocert.core.sampler.state import Target
from ergocert.core.sampler.sweep import Stage, sweep

_KEPT_SHARE = 0.7
_LEAST_GROWTH, _MOST_GROWTH = 1.15, 2.0
_ACCEPTANCE = 0.7
_LEAST_SPANS, _SPANS_PER_DEVIATION = 4, 12
_QUARTER_TURN = 1.3 * math.pi / 2 / BRIDGE_LEAPS  # about the step at which a move forgets where it began
_SWEEP_STEP = 0.3  # after a bridge, in posterior widths


def _adapted(step: float, accepted: Tensor, longest: float) -> float:
    """Lengthen or shorten a step to bring its acceptance rate towards the goal, but not beyond `longest`."""
    return min(longest, step * math.exp(float(accepted.double().mean()) - _ACCEPTANCE))


def _next_temperature(population: Population, now: float) -> float:
    """Find the highest next temperature that keeps a fixed share of the effective sample, within growth limits."""
    low, high = (now * _LEAST_GROWTH, now * _MOST_GROWTH) if now else (1e-6, 1.0)
    for _ in range(12):
        middle = math.sqrt(low * high)
        if reweight(population, (now - middle) * population.particles.risks).effective_fraction >= _KEPT_SHARE:
            low = middle
        else:
            high = middle
    return low


def _posterior_widths(target: Target, weights: Tensor) -> Tensor:
    """Estimate the posterior's width along each parameter [D], as 1/√(mean squared slope of the energy).

    For a Gaussian, that is the conditional standard deviation. Units are interchangeable, so the estimate is pooled
    over each layer's weights, and over its biases.

    Units are interchangeable, so it is pooled over each layer's weights, and over its biases.
    """
    network = target.prior.network
    squares = (target.temperature * target.backend.risk_and_gradient(weights)[1]).square()
    is_bias = target.prior.sources == network.inputs
    curvatures = torch.zeros_like(weights[0])
    for layer in network.layers:
        for kind in (is_bias[layer.parameters], ~is_bias[layer.parameters]):
            pooled = squares[:, layer.parameters] * kind
            curvatures[layer.parameters] += kind * pooled.sum() / (pooled > 0).sum().clamp(min=1)
    return (curvatures + network.weight_bound**-2).rsqrt()


def plan_from_prior(
    random: Randomness, last: Target, count: int, sweeps: int, check: Callable[[], None] = lambda: None
) -> tuple[Plan, float]:
    """Plan the temperatures and step sizes from the prior up to the target `last`, by a trial run.

    The trial has `count` particles, and the plan has about `sweeps` sweeps in all. `check` may raise, to stop.

    Returns:
        The plan, and the trial run's log Ẑ.
    """
    population, stages, now, step = smc.from_prior(random, last.backend, last.prior, count), [], 0.0, 1.0
    while now < last.temperature:
        check()
        target = last._replace(temperature=min(_next_temperature(population, now), last.temperature))
        population = resample(random, reweight(population, (now - target.temperature) * population.particles.risks))
        particles, now = population.particles, target.temperature
        widths = _posterior_widths(target, particles.weights)
        for _ in range(2):
            particles, decisions = sweep(random, target, particles, step * widths)
            step = _adapted(step, dict(decisions)["gradient"], longest=4.0)
        population = population._replace(particles=particles)
        stages.append(Stage(now, step * widths))
    return Plan(stages, max(1, round(sweeps / len(stages)))), population.log_z


def plan_from_gaussian(
    random: Randomness,
    target: Target,
    start: Gaussian,
    count: int,
    most_spans: int,
    sweeps: int,
    check: Callable[[], None] = lambda: None,
    leaps: int = BRIDGE_LEAPS,
) -> Plan:
    """Plan a bridge from the Gaussian `start` to `target`, by a trial run with `count` particles.

    The further the Gaussian is from the posterior, the more spans the bridge gets, up to `most_spans`. They are
    shortest where it leaves the Gaussian. `sweeps` sweeps follow the bridge. `check` may raise, to stop.
    """
    population = smc.from_gaussian(random, target.backend, start, count)
    log_ratios = log_far_over_near(target, start, population.particles)
    deviation = float(log_ratios[log_ratios.isfinite()].std(correction=0).nan_to_num())
    length = min(most_spans, _LEAST_SPANS + round(_SPANS_PER_DEVIATION * deviation))
    spans = [Span(0.0, _QUARTER_TURN)]
    for place in range(1, length + 1):
        check()
        span = Span((place / length) ** 2, spans[-1].step, leaps)
        log_ratios = log_far_over_near(target, start, population.particles)
        population = resample(random, reweight(population, (span.blend - spans[-1].blend) * log_ratios))
        particles, accepted = curvature_move(random, target, start, span, population.particles)
        population = population._replace(particles=particles)
        spans.append(span._replace(step=_adapted(span.step, accepted, _QUARTER_TURN)))
    stage = Stage(target.temperature, _SWEEP_STEP * _posterior_widths(target, population.particles.weights))
    return Plan([stage], sweeps, start, spans[1:])
