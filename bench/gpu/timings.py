"""The Triton kernel beside dense torch, and a whole fit beside two cores."""

import statistics
import time

import numpy as np
import torch

from bench.networks import INPUTS, NETWORK, sparse_network
from ergocert.core.backends.dense import TorchBackend
from ergocert.core.backends.gpu import TritonBackend
from ergocert.core.losses import loss_of


def _seconds(backend, weights, calls):
    start = time.perf_counter()
    [backend.risk_and_gradient(weights) for _ in range(calls)][-1][0].cpu()
    return (time.perf_counter() - start) / calls


def kernels(device, sizes=((16_384, 64), (16_384, 768), (262_144, 768)), calls=10):
    random = np.random.default_rng(0)
    networks = np.stack([sparse_network(random)[0] for _ in range(8)])
    for rows, particles in sizes:
        problem = NETWORK, loss_of("square"), random.normal(size=(rows, INPUTS)), random.normal(size=(rows, 1))
        weights = torch.tensor(np.resize(networks, (particles, NETWORK.parameters)), device=device)
        backends = TritonBackend(*problem, device), TorchBackend(*problem, device)
        rounds = [[_seconds(backend, weights, calls) for backend in backends] for _ in range(4)][1:]
        ours, dense = (particles * rows / statistics.median(each) / 1e6 for each in zip(*rounds, strict=True))
        print(
            f"{rows:,} rows, {particles} particles: Triton {ours:,.0f} and dense torch {dense:,.0f} million "
            f"particle-rows a second, which is {ours / dense:.1f} times (target 10)",
            flush=True,
        )


def whole_fit(count=1_000_000):
    try:
        from bench.sampler.fits import rows
    except ImportError as error:
        print(f"No whole fit, since {error.name} is not installed.")
        return
    ours, theirs = (rows(count, device, threads=2)["seconds"] for device in ("cuda", "cpu"))
    print(
        f"A fit of {count:,} rows: {ours:.0f} s, and {theirs:.0f} s on two cores: {theirs / ours:.1f} times (target 10)"
    )
