"""Loss and gradient, and a whole fit, on a CUDA device beside the CPU's kernel.

    python -m bench.gpu

It needs only what the product needs, and says so and stops where there is no device.
"""

import os
import time

import numpy as np
import torch

from ergocert.core.backends.choice import make_backend
from ergocert.core.compute import Compute
from ergocert.core.losses import loss_of
from ergocert.core.network import Network

NETWORK, ROWS, LIVE_SHARE, CALLS = Network(8, depth=2, width=16), 16_384, 0.3, 10


def particle_rows_per_second(device, particles):
    random = np.random.default_rng(0)
    rows = random.normal(size=(ROWS, NETWORK.inputs)), random.normal(size=(ROWS, 1))
    backend, shape = (
        make_backend(Compute(device, threads=os.cpu_count()), NETWORK, loss_of("square"), *rows),
        (particles, NETWORK.parameters),
    )
    weights = torch.tensor(random.normal(size=shape) * (random.random(shape) < LIVE_SHARE), device=backend.device)
    backend.risk_and_gradient(weights)[0].cpu()
    start = time.perf_counter()
    [backend.risk_and_gradient(weights) for _ in range(CALLS)][-1][0].cpu()
    return CALLS * particles * ROWS / (time.perf_counter() - start)


def main(devices):
    for particles in (64, 1024, 4096):
        rates = (f"{device} {particle_rows_per_second(device, particles) / 1e6:,.0f}" for device in devices)
        print(f"{particles:,} particles, in millions of particle-rows a second:", ", ".join(rates), flush=True)

    from bench.sampler.fits import task

    for device in devices:
        print(f"laser on {device}:", task("laser", "tightest", "standard", 0, device), flush=True)


if __name__ == "__main__":
    if torch.cuda.is_available():
        print(torch.cuda.get_device_name())
        main(["cpu", "cuda"])
    else:
        print("Skipped: there is no CUDA device.")
