"""Time loss and gradient in the fused kernel, beside JAX and torch, in one run.

    python -m bench.kernel [--cores N]

Every contender gets the same rows, networks and cores, and must give the same answer first.
Rounds are interleaved, so that a noisy spell hits all alike. Exits 1 if a target is missed.
"""

import argparse
import os
import statistics
import sys
import time

import jax
import jax.numpy as jnp
import numpy as np
import torch

from bench.networks import INPUTS, NETWORK, PARTICLES, ROWS, sparse_network
from ergocert.core.backends.dense import TorchBackend
from ergocert.core.backends.fused import FusedBackend
from ergocert.core.losses import loss_of

ROUNDS = 15
TARGETS = {"JAX vmap, dense": 40, "JAX lax.map, dead units dropped": 3}


def jax_risk(matrices, inputs, targets):
    values = inputs
    for matrix in matrices[:-1]:
        values = jax.nn.relu(matrix[:, :-1] @ values + matrix[:, -1:])
    outputs = matrices[-1][:, :-1] @ values + matrices[-1][:, -1:]
    return jnp.mean((jnp.clip(outputs, -NETWORK.output_bound, NETWORK.output_bound) - targets) ** 2)


def contenders(cores):
    random = np.random.default_rng(0)
    inputs, targets = random.normal(size=(ROWS, INPUTS)), random.normal(size=(ROWS, 1))
    full, compact = zip(*(sparse_network(random) for _ in range(PARTICLES)), strict=True)
    weights = torch.tensor(np.stack(full))

    rows_last = jnp.asarray(inputs.T, jnp.float32), jnp.asarray(targets.T, jnp.float32)
    dense = [
        jnp.asarray(np.stack(full)[:, layer.parameters].reshape(PARTICLES, layer.units, -1), jnp.float32)
        for layer in NETWORK.layers
    ]
    dropped = [jnp.asarray(np.stack(matrices), jnp.float32) for matrices in zip(*compact, strict=True)]
    step = jax.value_and_grad(jax_risk)
    vmapped = jax.jit(jax.vmap(step, in_axes=(0, None, None)))
    mapped = jax.jit(lambda batch, *rows: jax.lax.map(lambda one: step(one, *rows), batch))
    fused = FusedBackend(NETWORK, loss_of("square"), inputs, targets, cores)
    autograd = TorchBackend(NETWORK, loss_of("square"), inputs, targets, torch.device("cpu"))
    return {
        "fused kernel": lambda: fused.risk_and_gradient(weights),
        "JAX lax.map, dead units dropped": lambda: jax.block_until_ready(mapped(dropped, *rows_last)),
        "JAX vmap, dense": lambda: jax.block_until_ready(vmapped(dense, *rows_last)),
        "torch back end, dense": lambda: autograd.risk_and_gradient(weights),
    }


def seconds_per_call(call):
    calls, start = 0, time.perf_counter()
    while (elapsed := time.perf_counter() - start) < 0.2:
        call()
        calls += 1
    return elapsed / calls


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--cores", type=int, default=1)
    cores = parser.parse_args().cores
    os.sched_setaffinity(0, sorted(os.sched_getaffinity(0))[:cores])
    torch.set_num_threads(cores)

    calls = contenders(cores)
    expected = np.asarray(calls["fused kernel"]()[0])
    for call in calls.values():
        np.testing.assert_allclose(np.asarray(call()[0]), expected, rtol=1e-4)
    rounds = [{name: seconds_per_call(call) for name, call in calls.items()} for _ in range(ROUNDS)]
    seconds = {name: statistics.median(timings[name] for timings in rounds) for name in calls}

    print(f"{cores} core(s), JAX {jax.__version__}, median of {ROUNDS} rounds")
    print(f"{'':34}{'M particle-rows/s':>18}{'kernel is':>12}{'target':>8}")
    ratios = {name: taken / seconds["fused kernel"] for name, taken in seconds.items()}
    for name, taken in seconds.items():
        print(f"{name:34}{PARTICLES * ROWS / taken / 1e6:18.1f}{ratios[name]:11.1f}x{TARGETS.get(name, ''):>8}")
    sys.exit(any(ratios[name] < target for name, target in TARGETS.items()))


if __name__ == "__main__":
    main()
