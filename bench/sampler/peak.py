"""The kernel beside the most multiply-adds that a core can do, and on two threads beside one."""

import statistics
from concurrent.futures import ThreadPoolExecutor

import numpy as np
from numba import njit

from bench.kernel import INPUTS, NETWORK, PARTICLES, ROUNDS, ROWS, seconds_per_call, sparse_network
from ergocert.core.backends.fused import FusedBackend
from ergocert.core.backends.kernel import aligned_zeros
from ergocert.core.backends.vectors import TILE, load, multiply_add, store

TURNS = 1_000_000


@njit(nogil=True)
def only_multiply_add(numbers, factor):
    """Independent chains, in registers alone."""
    first, second = load(numbers, 0), load(numbers, 1)
    for _ in range(TURNS):
        first, second = multiply_add(first, factor, factor), multiply_add(second, factor, factor)
    store(numbers, 0, first)
    store(numbers, 1, second)


def measure_kernel():
    random = np.random.default_rng(0)
    rows = random.normal(size=(ROWS, INPUTS)), random.normal(size=(ROWS, 1))
    weights = np.stack([sparse_network(random)[0] for _ in range(PARTICLES)])
    # One for each weight going forward, one for its gradient, and one more to pass a slope back to a hidden unit.
    needed = ROWS * int(((weights != 0) * (2 + (NETWORK.sources > INPUTS))).sum())
    one, two = (FusedBackend(NETWORK, "square", *rows, threads) for threads in (1, 2))

    def pure(_=None):
        only_multiply_add(aligned_zeros(2, TILE), np.float32(0.5))

    with ThreadPoolExecutor(2) as threads:
        calls = [
            lambda: one.evaluate(weights, True),
            lambda: two.evaluate(weights, True),
            pure,
            lambda: list(threads.map(pure, range(2))),
        ]
        rounds = [[seconds_per_call(call) for call in calls] for _ in range(ROUNDS)]
    single, double, peak, double_peak = map(statistics.median, zip(*rounds, strict=True))
    return {
        "kernel": needed / single,
        "peak": 2 * TILE * TURNS / peak,
        "speed_up": single / double,
        "peak_speed_up": 2 * peak / double_peak,
    }
