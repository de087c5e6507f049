"""The CPU back end: it lays the rows out for the fused kernel, and shares particles among threads."""

from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from typing import Any

import numpy as np
import torch
from torch import Tensor

from ergocert.core.arrays import Floats
from ergocert.core.backends.adam import Adam, Step
from ergocert.core.backends.edges import wirings_of
from ergocert.core.backends.fused_adam import write_adam
from ergocert.core.backends.interface import Evaluation
from ergocert.core.backends.jacobian import STRIDE, Jacobian, square_side, write_jacobian
from ergocert.core.backends.kernel import Batch, Scratch, Shape, aligned_zeros, write_kernel
from ergocert.core.backends.machine_code import Processor, compile_writer, passed
from ergocert.core.losses import Loss, Outputs
from ergocert.core.network import Network

HOST = Processor.host()
# Below this many particle-rows, waking a thread costs more than it saves.
_WORK_PER_THREAD = 50_000

_kernels: dict[tuple[Any, ...], Callable[..., None]] = {}


class FusedBackend:
    """The kernel releases the GIL, so plain threads serve."""

    def __init__(
        self,
        network: Network,
        loss: Loss,
        inputs: Floats,
        targets: Floats,
        threads: int = 1,
        processor: Processor = HOST,
    ) -> None:
        self.device, self._processor = torch.device("cpu"), processor
        self.network, self.loss, self.rows = network, loss, len(inputs)
        self._tiles = self._in_tiles([*inputs.T, np.ones(self.rows), *targets.T])
        counts = len(self._tiles), network.inputs, network.outputs, network.nodes, network.parameters
        self._shape = Shape(*counts, float(network.output_bound))
        self._by_thread = [
            (self._shape, self._tiles, wirings_of(network), Scratch.room_for(network, processor))
            for _ in range(threads)
        ]
        example = Batch(0, 0, np.zeros(0), np.zeros(0, np.float32), 0, 0)
        kernel = self._compiled(write_kernel, (network.activation, loss.code), *self._by_thread[0], example)
        self._calls = [partial(kernel, *passed(*fixed)) for fixed in self._by_thread]
        self._jacobian: Callable[..., None] | None = None
        self._padded_rows = len(self._tiles) * processor.tile
        self._helpers = ThreadPoolExecutor(max(1, threads - 1))

    def _compiled(self, writer: Callable[..., None], constants: tuple[Any, ...], *examples: Any) -> Callable[..., None]:
        if (key := (writer, constants, self._processor)) not in _kernels:
            _kernels[key] = compile_writer(partial(writer, *constants, self._processor), self._processor, *examples)
        return _kernels[key]

    def _in_tiles(self, columns: Any) -> Any:
        tile = self._processor.tile
        tiles = aligned_zeros(-(-self.rows // tile), len(columns), tile)
        padded = np.zeros(len(tiles) * tile, np.float32)
        for index, column in enumerate(columns):
            padded[: self.rows] = column
            tiles[:, index] = padded.reshape(-1, tile)
        return tiles

    def risk(self, weights: Tensor) -> Tensor:
        return torch.from_numpy(self.evaluate(weights.numpy()).risks)

    def risk_and_gradient(self, weights: Tensor) -> tuple[Tensor, Tensor]:
        risks, gradients, _ = self.evaluate(weights.numpy(), with_gradient=True)
        return torch.from_numpy(risks), torch.from_numpy(gradients)

    def evaluate(self, weights: Floats, with_gradient: bool = False, with_outputs: bool = False) -> Evaluation:
        count, size, outputs = len(weights), self.network.parameters, self.network.outputs
        # One block, since asking numpy for an address costs as much as a small evaluation.
        block = np.zeros((count, 2 * size + 1))
        block[:, :size] = weights
        predictions = np.empty((count, outputs, with_outputs * self._padded_rows), np.float32)
        addresses = block.ctypes.data, predictions.ctypes.data if with_outputs else 0
        threads = max(1, min(len(self._calls), count, count * self.rows // _WORK_PER_THREAD))
        first_part, *parts = (
            (count * thread // threads, count * (thread + 1) // threads, *addresses, with_gradient, with_outputs)
            for thread in range(threads)
        )
        others = [self._helpers.submit(call, *part) for call, part in zip(self._calls[1:], parts, strict=False)]
        self._calls[0](*first_part)
        for other in others:
            other.result()
        means = block[:, size:] / (self.rows * self.loss.terms(outputs))
        gradients = means[:, : size * with_gradient]
        return Evaluation(means[:, size], gradients, predictions[:, :, : self.rows].transpose(0, 2, 1))

    def jacobian_products(self, weights: Floats, seeds: Outputs) -> Floats:
        network, active, side = self.network, np.flatnonzero(weights), square_side(self._processor)
        size = -(-len(active) // side) * side
        jacobian = Jacobian(
            np.searchsorted(network.destinations[active], np.arange(network.nodes + 1)),
            network.sources[active],
            weights[active].astype(np.float32),
            self._in_tiles(seeds.T),
            size,
            aligned_zeros(size, STRIDE),
            np.zeros((size, size)),
        )
        if self._jacobian is None:
            fixed = self._shape, self._tiles, self._by_thread[0][-1]
            kernel = self._compiled(write_jacobian, (network.activation,), *fixed, jacobian)
            self._jacobian = partial(kernel, *passed(*fixed))
        self._jacobian(*passed(jacobian))
        lower = jacobian.products[: len(active), : len(active)]
        return np.asarray(np.where(np.tri(len(active), dtype=bool), lower, lower.T))

    def take_steps(self, state: Adam, steps: Sequence[Step]) -> None:
        schedule, room = Step(*map(np.array, zip(*steps, strict=True))), np.zeros(2 * self.network.parameters + 1)
        shares = 1 / (schedule.rows * self.loss.terms(self.network.outputs))
        arrays = Adam(*(part.numpy() for part in state))
        arguments = *self._by_thread[0], arrays, len(arrays.weights), schedule, shares, len(steps), room
        self._compiled(write_adam, (self.network.activation, self.loss.code), *arguments)(*passed(*arguments))
