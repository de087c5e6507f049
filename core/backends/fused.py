"""The CPU back end: it lays the rows out for the fused kernel, and shares particles among threads."""

from concurrent.futures import ThreadPoolExecutor

import numpy as np
import torch
from torch import Tensor

from ergocert.core.arrays import Floats
from ergocert.core.backends.kernel import Singles, aligned_zeros, compiled_kernel, make_scratch, make_wiring
from ergocert.core.backends.vector_maths import ACTIVATION_CODES
from ergocert.core.backends.vectors import TILE
from ergocert.core.losses import Loss
from ergocert.core.network import Network

# Below this many particle-rows, waking a thread costs more than it saves.
_WORK_PER_THREAD = 100_000


class FusedBackend:
    """The kernel releases the GIL, so plain threads serve, and numba's threading layer is never loaded."""

    def __init__(self, network: Network, loss: Loss, inputs: Floats, targets: Floats, threads: int = 1) -> None:
        self.device = torch.device("cpu")
        self.network, self.loss, self.rows = network, loss, len(inputs)
        self._kernel = compiled_kernel(ACTIVATION_CODES[network.activation], loss.code)
        self._incoming = make_wiring(network.destinations, network.sources, backward=False)
        self._outgoing = make_wiring(network.sources, network.destinations, backward=True)
        self._scratches = [make_scratch(network.nodes, network.parameters) for _ in range(threads)]
        self._helpers = ThreadPoolExecutor(max(1, threads - 1))

        columns = [*inputs.T, np.ones(self.rows), *targets.T]
        self.tiles = aligned_zeros(-(-self.rows // TILE), len(columns), TILE)
        padded = np.zeros(len(self.tiles) * TILE, np.float32)
        for index, column in enumerate(columns):
            padded[: self.rows] = column
            self.tiles[:, index] = padded.reshape(-1, TILE)

    def risk(self, weights: Tensor) -> Tensor:
        return torch.from_numpy(self.evaluate(weights.numpy())[0])

    def risk_and_gradient(self, weights: Tensor) -> tuple[Tensor, Tensor]:
        risks, gradients, _ = self.evaluate(weights.numpy(), with_gradient=True)
        return torch.from_numpy(risks), torch.from_numpy(gradients)

    def evaluate(
        self, weights: Floats, with_gradient: bool = False, with_outputs: bool = False
    ) -> tuple[Floats, Floats, Singles]:
        """Risks, gradients and outputs, in numpy. What was not asked for is empty."""
        network, particles = self.network, len(weights)
        losses = np.zeros(particles)
        gradients = np.zeros((particles, with_gradient * network.parameters))
        outputs = np.empty((particles, network.outputs, with_outputs * len(self.tiles) * TILE), np.float32)
        by_particle = (np.ascontiguousarray(weights), losses, gradients, outputs)
        threads = max(1, min(len(self._scratches), particles * self.rows // _WORK_PER_THREAD))

        def run_part(thread: int) -> None:
            part = slice(particles * thread // threads, particles * (thread + 1) // threads)
            self._kernel(
                self.tiles,
                self._incoming,
                self._outgoing,
                network.outputs,
                float(network.output_bound),
                self._scratches[thread],
                *(array[part] for array in by_particle),
            )

        others = [self._helpers.submit(run_part, thread) for thread in range(1, threads)]
        run_part(0)
        for other in others:
            other.result()
        terms = self.rows * self.loss.terms(network.outputs)
        return losses / terms, gradients / terms, outputs[:, :, : self.rows].transpose(0, 2, 1)
