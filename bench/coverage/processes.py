"""Processes whose true risk is known, each with an outside model to certify."""

from collections.abc import Callable
from dataclasses import dataclass, field
from functools import partial
from typing import NamedTuple

import numpy as np
from numba import njit
from scipy.stats import norm

from ergocert.core.tables.columns import Column
from ergocert.core.tables.table import Table
from ergocert.core.tables.time.clock import Clock

BURN_IN = 480
QUANTILES = norm.ppf((np.arange(64) + 0.5) / 64)


class Path(NamedTuple):
    """With each row, the outcomes that could have come after the same history, and their chances."""

    columns: dict
    redraws: np.ndarray
    chances: np.ndarray

    def table(self):
        is_binary = self.redraws.shape[1] == 2
        kind = {"type": "boolean", "labels": ["0", "1"]} if is_binary else {"type": "number"}
        values = {name: np.asarray(column, float) for name, column in self.columns.items()}
        return Table(
            Clock(), np.arange(1, len(self.redraws) + 1), {name: Column(name=name, **kind) for name in values}, values
        )

    def expected(self, metric, predictions):
        """Of the metric at each of the last rows, given its history, in the user's units."""
        rows = slice(len(self.redraws) - len(predictions), None)
        metrics = np.column_stack([metric.per_row(predictions, outcomes) for outcomes in self.redraws[rows].T])
        return metric.range * (metrics * self.chances[rows]).sum(axis=1)


def _binary(columns, chance_of_one):
    both = np.column_stack([1 - chance_of_one, chance_of_one])
    return Path(columns, np.broadcast_to([0.0, 1.0], both.shape), both)


def _gaussian(values, means, deviations):
    redraws = means[:, None] + np.reshape(deviations, (-1, 1)) * QUANTILES
    return Path({"y": values}, redraws, np.broadcast_to(1 / len(QUANTILES), redraws.shape))


def regimes(random, rows, rho):
    """Two equally likely states, whose correlation one step apart is `rho`."""
    return (random.integers(2) + np.cumsum(random.random(rows) < (1 - rho) / 2)) % 2


def _guessed(random, guesses, error_chances):
    chance_of_one = np.abs(guesses - error_chances)
    return _binary({"y": random.random(len(guesses)) < chance_of_one, "guess": guesses}, chance_of_one)


def sticky(random, rows):
    state = regimes(random, rows, 0.99)
    return _guessed(random, state, np.where(state, 0.45, 0.05))


def hidden(random, rows, rho, rates=(0.12, 0.32)):
    return _guessed(random, random.integers(0, 2, rows), np.array(rates)[regimes(random, rows, rho)])


@njit
def _binary_recursion(uniforms, chances):
    """`chances` is by phase, then by the last two values."""
    values, used = np.zeros(len(uniforms)), np.zeros(len(uniforms))
    for t in range(2, len(uniforms)):
        used[t] = chances[t % len(chances), int(2 * values[t - 2] + values[t - 1])]
        values[t] = uniforms[t] < used[t]
    return values, used


# The last two values go round 00, 01, 11, 10, and seldom back.
CYCLE_CHANCES = np.array([[0.2, 0.95, 0.05, 0.7]])
SEASON, MEMORY = 24, 0.6
SEASON_MEANS = 0.5 + 0.4 * np.sin(2 * np.pi * np.arange(SEASON) / SEASON)


def cycle(random, rows):
    values, chances = _binary_recursion(random.random(rows + BURN_IN), CYCLE_CHANCES)
    return _binary({"y": values[BURN_IN:], "guess": values[BURN_IN - 1 : -1]}, chances[BURN_IN:])


def seasonal(random, rows):
    by_phase = (1 - MEMORY) * SEASON_MEANS[:, None] + MEMORY * np.array([0, 1, 0, 1])
    values, chances = _binary_recursion(random.random(rows + BURN_IN), by_phase)
    return _binary({"y": values[BURN_IN:]}, chances[BURN_IN:])


@njit
def _drift(value):
    return 0.5 * value + np.sin(2 * value)


@njit
def _nonlinear_recursion(noise):
    values = np.zeros(len(noise))
    for t in range(1, len(noise)):
        values[t] = _drift(values[t - 1]) + 0.6 * noise[t]
    return values


def nonlinear(random, rows):
    values = _nonlinear_recursion(random.normal(size=rows + BURN_IN))
    return _gaussian(values[BURN_IN:], _drift(values[BURN_IN - 1 : -1]), 0.6)


@njit
def _garch_recursion(noise):
    values, variances = np.zeros(len(noise)), np.ones(len(noise))
    for t in range(1, len(noise)):
        variances[t] = 0.05 + 0.12 * variances[t - 1] * noise[t - 1] ** 2 + 0.83 * variances[t - 1]
        values[t] = 0.5 * values[t - 1] + np.sqrt(variances[t]) * noise[t]
    return values, np.sqrt(variances)


def garch(random, rows):
    values, deviations = _garch_recursion(random.normal(size=rows + BURN_IN))
    return _gaussian(values[BURN_IN:], 0.5 * values[BURN_IN - 1 : -1], deviations[BURN_IN:])


def exact_gap(transitions):
    """γ_ps of a stationary finite chain."""
    root = np.sqrt(np.linalg.matrix_power(transitions, 2**16)[0])
    powers = (np.linalg.matrix_power(transitions, step) for step in range(1, 20))
    rhos = np.array([np.linalg.svd(root[:, None] * power / root, compute_uv=False)[1] for power in powers])
    return float(np.max((1 - rhos**2) / np.arange(1, 20)))


def _cycle_gap():
    transitions = np.zeros((4, 4))
    for state, chance in enumerate(CYCLE_CHANCES[0]):
        transitions[state, 2 * (state % 2) + np.arange(2)] = 1 - chance, chance
    return exact_gap(transitions)


def _nonlinear_gap():
    grid = np.linspace(-4.5, 4.5, 150)
    kernel = norm.pdf(grid, _drift.py_func(grid)[:, None], 0.6)
    return exact_gap(kernel / kernel.sum(axis=1, keepdims=True))


def _seasonal_rho():
    chances = [0.5]
    for mean in np.tile(SEASON_MEANS, 4):
        chances.append(MEMORY * chances[-1] + (1 - MEMORY) * mean)
    variances = np.array(chances[-SEASON - 1 :]) * (1 - np.array(chances[-SEASON - 1 :]))
    return float(MEMORY * np.sqrt(variances[:-1] / variances[1:]).max())


@dataclass(frozen=True, eq=False)
class Process:
    simulate: Callable
    prediction: object
    inputs: dict
    declared: dict | None = None  # the truth, where it is known
    is_finite: bool = False
    spec: dict = field(default_factory=dict)
    risk: float | None = None  # of the outside model, where it has a closed form

    @property
    def bases(self):
        """By name. The last fits only some: for a hidden state it is false, and the check must notice."""
        declared = {"declared": {"basis": "declared", **self.declared}} if self.declared else {}
        finite = {"finite_state": {"basis": "finite_state"}} if self.is_finite else {}
        return {"errors": {"of": "errors"}, "state": {"of": "state"}} | declared | finite


def hidden_state(spell, rates=(0.12, 0.32)):
    """An error rate that switches every `spell` rows on average."""
    rho = 1 - 2 / spell
    simulate = partial(hidden, rho=rho, rates=rates)
    return Process(simulate, "guess", {"guess": [0]}, {"gamma_ps": 1 - rho**2}, True, risk=sum(rates) / 2)


_CAPPED = {"metric": {"name": "absolute_error", "cap": 4}}
PROCESSES = {
    "sticky regimes": Process(sticky, "guess", {"guess": [0]}, {"lag": 1, "rho": 0.99}, True, risk=0.25),
    "non-reversible cycle": Process(cycle, "guess", {"guess": [0, 1]}, {"gamma_ps": _cycle_gap()}, True),
    "nonlinear autoregression": Process(
        nonlinear, {"lag": 1}, {"y": [1, 2]}, {"gamma_ps": _nonlinear_gap()}, spec=_CAPPED
    ),
    "GARCH noise": Process(garch, {"lag": 1}, {"y": [1]}, spec=_CAPPED),
    "seasonal chain": Process(
        seasonal, {"lag": 1}, {"y": [1]}, {"lag": 1, "rho": _seasonal_rho()}, spec={"seasons": [SEASON]}
    ),
    "faint hidden state": hidden_state(100),
}
