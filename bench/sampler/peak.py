"""The kernel beside the most multiply-adds that a core can do, and on two threads beside one."""

import statistics
from concurrent.futures import ThreadPoolExecutor

import numpy as np

from bench.kernel import ROUNDS, seconds_per_call
from bench.networks import INPUTS, NETWORK, PARTICLES, ROWS, sparse_network
from ergocert.core.backends.fused import HOST, FusedBackend
from ergocert.core.backends.kernel import aligned_zeros
from ergocert.core.backends.machine_code import Variable, compile_writer, loop, passed
from ergocert.core.backends.vectors import multiply_add
from ergocert.core.losses import loss_of

TURNS = 4_000_000
# Enough chains to hide a multiply-add's latency, and few enough for AVX2's sixteen registers.
CHAINS = 12
WIDTHS = (4, 8, 16)


def only_multiply_add(width):
    """A call that does TURNS × CHAINS × width multiply-adds, in registers alone if they are that wide."""

    def write(numbers):
        vectors = numbers.in_vectors(width)
        chains, factor = [Variable(vectors[place], vectors.element) for place in range(CHAINS)], vectors[CHAINS]
        with loop(0, TURNS):
            for chain in chains:
                chain.value = multiply_add(chain.value, factor, factor)
        for place, chain in enumerate(chains):
            vectors[place] = chain.value

    compiled = compile_writer(write, HOST, aligned_zeros(1))

    def call(_=None):
        numbers = aligned_zeros((CHAINS + 1) * width)
        numbers += 0.5
        compiled(*passed(numbers))

    return call


def measure_kernel():
    random = np.random.default_rng(0)
    rows = random.normal(size=(ROWS, INPUTS)), random.normal(size=(ROWS, 1))
    weights = np.stack([sparse_network(random)[0] for _ in range(PARTICLES)])
    # One for each weight going forward, one for its gradient, and one more to pass a slope back to a hidden unit.
    needed = ROWS * int(((weights != 0) * (2 + (NETWORK.sources > INPUTS))).sum())
    one, two = (FusedBackend(NETWORK, loss_of("square"), *rows, threads) for threads in (1, 2))
    loops = {width: only_multiply_add(width) for width in WIDTHS}
    width, pure = min(loops.items(), key=lambda pair: seconds_per_call(pair[1]) / pair[0])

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
        "peak": CHAINS * width * TURNS / peak,
        "speed_up": single / double,
        "peak_speed_up": 2 * peak / double_peak,
    }
