"""The pilot: a small adaptive run that is thrown away, leaving only its temperatures and step sizes.

It has its own random stream, so whatever it learns from the training rows is a constant to the
certified run, and costs nothing in the bound.
"""

import math
from collections.abc import Callable, Iterator

import torch
from torch import Tensor

from ergocert.core.backends.interface import Backend
from ergocert.core.sampler import smc
from ergocert.core.sampler.prior import Prior
from ergocert.core.sampler.randomness import Randomness
from ergocert.core.sampler.smc import Population
from ergocert.core.sampler.state import Target
from ergocert.core.sampler.sweep import Stage, sweep

_KEPT_SHARE = 0.7
_LEAST_GROWTH, _MOST_GROWTH = 1.15, 2.0
_ACCEPTANCE = 0.7

# The search for the tightest temperature ends this far past the best one so far.
_PATIENCE = 4.0
_MOST_TEMPERATURE_PER_ROW = 1000.0

Report = Callable[[float], None]


def _next_temperature(population: Population) -> float:
    """The highest temperature that keeps a fixed share of the effective sample, within the growth limits."""
    now = population.temperature
    low, high = (now * _LEAST_GROWTH, now * _MOST_GROWTH) if now else (1e-6, 1.0)
    for _ in range(12):
        middle = math.sqrt(low * high)
        if smc.reweight(population, middle).effective_share >= _KEPT_SHARE:
            low = middle
        else:
            high = middle
    return low


def _posterior_widths(target: Target, weights: Tensor) -> Tensor:
    """[D]: 1/√(mean squared slope of the energy), which for a Gaussian is its conditional deviation.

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


def _explore(
    random: Randomness, backend: Backend, prior: Prior, count: int, sweeps: int, last: float, report: Report
) -> Iterator[tuple[Stage, Population]]:
    population, step = smc.start(random, backend, prior, count), 1.0
    while population.temperature < last:
        temperature = min(_next_temperature(population), last)
        population = smc.resample(random, smc.reweight(population, temperature))
        target, particles = Target(backend, prior, temperature), population.particles
        widths = _posterior_widths(target, particles.weights)
        for _ in range(sweeps):
            particles, accepted = sweep(random, target, particles, step * widths)
            step = min(4.0, step * math.exp(float(accepted.double().mean()) - _ACCEPTANCE))
            report(temperature)
        population = population._replace(particles=particles)
        yield Stage(temperature, step * widths), population


def plan_to_temperature(
    random: Randomness, backend: Backend, prior: Prior, count: int, sweeps: int, temperature: float, report: Report
) -> list[Stage]:
    """Stages up to `temperature`. `report` hears each temperature on the way."""
    return [stage for stage, _ in _explore(random, backend, prior, count, sweeps, temperature, report)]


def plan_to_best(
    random: Randomness,
    backend: Backend,
    prior: Prior,
    count: int,
    sweeps: int,
    rows: int,
    judge: Callable[[Population], float],
    report: Report,
) -> list[Stage]:
    """Stages up to the temperature at which `judge` is lowest.

    A weak signal shows only once λ is of the order of the number of rows, so the search goes that far.
    """
    stages: list[Stage] = []
    best, best_score = 0, math.inf
    for stage, population in _explore(random, backend, prior, count, sweeps, rows * _MOST_TEMPERATURE_PER_ROW, report):
        stages.append(stage)
        if (score := judge(population)) < best_score:
            best, best_score = len(stages) - 1, score
        if stage.temperature >= max(rows, _PATIENCE * stages[best].temperature):
            break
    return stages[: best + 1]
