"""The CPU back end: it lays the rows out for the fused kernel, and shares particles among threads."""

from concurrent.futures import ThreadPoolExecutor

import numpy as np
import torch
from torch import Tensor

from ergocert.core.arrays import Floats
from ergocert.core.backends.kernel import aligned_zeros, compiled_kernel, make_scratch, make_wiring
from ergocert.core.backends.vector_maths import ACTIVATION_CODES, LOSS_CODES
from ergocert.core.backends.vectors import TILE
from ergocert.core.network import Loss, Network

# Below this many particle-rows, waking a thread costs more than it saves.
_WORK_PER_THREAD = 100_000


class FusedBackend:
    """The kernel releases the GIL, so plain threads serve, and numba's threading layer is never loaded."""

    def __init__(self, network: Network, loss: Loss, inputs: Floats, targets: Floats, threads: int = 1) -> None:
        self.device = torch.device("cpu")
        self._network = network
        self._rows = len(inputs)
        self._kernel = compiled_kernel(ACTIVATION_CODES[network.activation], LOSS_CODES[loss])
        self._incoming = make_wiring(network.destinations, network.sources, backward=False)
        self._outgoing = make_wiring(network.sources, network.destinations, backward=True)
        self._scratches = [make_scratch(network.nodes, network.parameters) for _ in range(threads)]
        self._helpers = ThreadPoolExecutor(max(1, threads - 1))

        columns = [*inputs.T, np.ones(self._rows), *targets.T]
        self._tiles = aligned_zeros(-(-self._rows // TILE), len(columns), TILE)
        for index, column in enumerate(columns):
            self._tiles[:, index] = np.pad(column, (0, -self._rows % TILE)).reshape(-1, TILE)

    def risk(self, weights: Tensor) -> Tensor:
        return self._evaluate(weights)[0]

    def risk_and_gradient(self, weights: Tensor) -> tuple[Tensor, Tensor]:
        return self._evaluate(weights, gradient_size=self._network.parameters)[:2]

    def outputs(self, weights: Tensor) -> Tensor:
        padded = self._evaluate(weights, predicted_rows=len(self._tiles) * TILE)[2]
        return padded[:, :, : self._rows].transpose(1, 2)

    def _evaluate(
        self, weights: Tensor, gradient_size: int = 0, predicted_rows: int = 0
    ) -> tuple[Tensor, Tensor, Tensor]:
        network, particles = self._network, len(weights)
        losses = np.zeros(particles)
        gradients = np.zeros((particles, gradient_size))
        predictions = np.empty((particles, network.outputs, predicted_rows), np.float32)
        by_particle = (weights.contiguous().numpy(), losses, gradients, predictions)
        threads = max(1, min(len(self._scratches), particles * self._rows // _WORK_PER_THREAD))

        def run_share(thread: int) -> None:
            share = slice(particles * thread // threads, particles * (thread + 1) // threads)
            self._kernel(
                self._tiles,
                self._incoming,
                self._outgoing,
                network.outputs,
                float(network.output_bound),
                self._scratches[thread],
                *(array[share] for array in by_particle),
            )

        others = [self._helpers.submit(run_share, thread) for thread in range(1, threads)]
        run_share(0)
        for other in others:
            other.result()
        terms = self._rows * network.outputs
        return torch.from_numpy(losses / terms), torch.from_numpy(gradients / terms), torch.from_numpy(predictions)
