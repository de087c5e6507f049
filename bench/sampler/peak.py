"""The kernel beside the most multiply-adds that a core can do, and on two threads beside one."""

import statistics
from concurrent.futures import ThreadPoolExecutor

import numpy as np
from llvmlite import ir
from numba import njit, types
from numba.core import cgutils
from numba.extending import intrinsic

from bench.kernel import INPUTS, NETWORK, PARTICLES, ROUNDS, ROWS, seconds_per_call, sparse_network
from ergocert.core.backends.fused import FusedBackend
from ergocert.core.backends.kernel import aligned_zeros
from ergocert.core.losses import loss_of

TURNS = 4_000_000
# Enough chains to hide a multiply-add's latency, and few enough for AVX2's sixteen registers.
CHAINS = 12
WIDTHS = (4, 8, 16)


def only_multiply_add(width):
    """A call that does TURNS × CHAINS × width multiply-adds, in registers alone if they are that wide."""
    vector = ir.VectorType(ir.FloatType(), width)

    @intrinsic
    def turn(typing_context, array):
        def generate(context, builder, signature, arguments):
            data = context.make_array(array)(context, builder, arguments[0]).data
            first = builder.bitcast(data, vector.as_pointer())
            *chains, factor = (builder.gep(first, [cgutils.intp_t(place)]) for place in range(CHAINS + 1))
            factor = builder.load(factor)
            kind = ir.FunctionType(vector, [vector] * 3)
            multiply_add = cgutils.get_or_insert_function(builder.module, kind, f"llvm.fmuladd.v{width}f32")
            with cgutils.for_range(builder, cgutils.intp_t(TURNS)):
                for chain in chains:
                    builder.store(builder.call(multiply_add, [builder.load(chain), factor, factor]), chain)

        return types.void(array), generate

    compiled = njit("void(float32[::1])", nogil=True)(lambda numbers: turn(numbers))

    def call(_=None):
        numbers = aligned_zeros((CHAINS + 1) * width)
        numbers += 0.5
        compiled(numbers)

    return call


def measure_kernel():
    random = np.random.default_rng(0)
    rows = random.normal(size=(ROWS, INPUTS)), random.normal(size=(ROWS, 1))
    weights = np.stack([sparse_network(random)[0] for _ in range(PARTICLES)])
    # One for each weight going forward, one for its gradient, and one more to pass a slope back to a hidden unit.
    needed = ROWS * int(((weights != 0) * (2 + (NETWORK.sources > INPUTS))).sum())
    one, two = (FusedBackend(NETWORK, loss_of("square"), *rows, threads) for threads in (1, 2))
    loops = {width: only_multiply_add(width) for width in WIDTHS}
    width, pure = min(loops.items(), key=lambda loop: seconds_per_call(loop[1]) / loop[0])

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
