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
from ergocert.core.sampler.population import Populations, resample, reweight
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


def _adapted(steps: Tensor, accepted: Tensor, longest: float) -> Tensor:
    """Move each start's step [starts, 1] to bring its acceptance rate towards the goal, but not beyond `longest`."""
    rates = accepted.view(len(steps), -1).double().mean(dim=1, keepdim=True)
    return (steps * (rates - _ACCEPTANCE).exp()).clamp(max=longest)


def _next_temperature(population: Populations, now: float) -> float:
    """Find the highest next temperature that keeps a fixed share of the effective sample, within growth limits."""
    low, high = (now * _LEAST_GROWTH, now * _MOST_GROWTH) if now else (1e-6, 1.0)
    for _ in range(12):
        middle = math.sqrt(low * high)
        if reweight(population, (now - middle) * population.particles.risks).effective_fractions >= _KEPT_SHARE:
            low = middle
        else:
            high = middle
    return low


def _posterior_widths(target: Target, weights: Tensor, starts: int = 1) -> Tensor:
    """Estimate the posterior's width along each parameter [starts, D], as 1/√(mean squared slope of the energy).

    For a Gaussian, that is the conditional standard deviation. Units are interchangeable, so the estimate is pooled
    over each layer's weights, and over its biases.
    """
    network = target.prior.network
    squares = (target.temperature * target.backend.risk_and_gradient(weights)[1]).square().unflatten(0, (starts, -1))
    is_bias = target.prior.sources == network.inputs
    curvatures = torch.zeros_like(squares[:, 0])
    for layer in network.layers:
        for kind in (is_bias[layer.parameters], ~is_bias[layer.parameters]):
            pooled = (squares[..., layer.parameters] * kind).flatten(1)
            means = pooled.sum(dim=1) / (pooled > 0).sum(dim=1).clamp(min=1)
            curvatures[:, layer.parameters] += kind * means[:, None]
    return (curvatures + network.weight_bound**-2).rsqrt()


def plan_from_prior(
    random: Randomness, last: Target, count: int, sweeps: int, check: Callable[[], None] = lambda: None
) -> tuple[Plan, float]:
    """Plan the temperatures and step sizes from the prior up to the target `last`, by a trial run.

    The trial has `count` particles, and the plan has about `sweeps` sweeps in all. `check` may raise, to stop.

    Returns:
        The plan, and the trial run's log Ẑ.
    """
    population, stages, now = smc.from_prior(random, last.backend, last.prior, count), [], 0.0
    step = population.log_z.new_ones(1, 1)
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
    return Plan(stages, max(1, round(sweeps / len(stages)))), float(population.log_z)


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
    shortest where it leaves the Gaussian. `sweeps` sweeps follow the bridge. `check` may raise, to stop. Several
    Gaussians each get a trial and steps of their own, and all get the spans that the furthest needs.
    """
    population = smc.from_gaussian(random, target.backend, start, count)
    by_start = log_far_over_near(target, start, population.particles).view(start.starts, -1).cpu()
    deviation = max(float(one[one.isfinite()].std(correction=0).nan_to_num()) for one in by_start)
    length = min(most_spans, _LEAST_SPANS + round(_SPANS_PER_DEVIATION * deviation))
    spans, steps = [Span(0.0, 0.0)], population.log_z.new_full((start.starts, 1), _QUARTER_TURN)
    for place in range(1, length + 1):
        check()
        span = Span((place / length) ** 2, steps, leaps)
        log_ratios = log_far_over_near(target, start, population.particles)
        population = resample(random, reweight(population, (span.blend - spans[-1].blend) * log_ratios))
        particles, accepted = curvature_move(random, target, start, span, population.particles)
        population = population._replace(particles=particles)
        steps = _adapted(steps, accepted, _QUARTER_TURN)
        spans.append(span._replace(step=steps))
    widths = _posterior_widths(target, population.particles.weights, start.starts)
    return Plan([Stage(target.temperature, _SWEEP_STEP * widths)], sweeps, start, spans[1:])
