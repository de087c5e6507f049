"""The CPU back end lays the rows out for the fused kernel, and shares particles among threads."""

import threading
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
from ergocert.core.backends.fused_newton import Room, write_newton
from ergocert.core.backends.interface import Evaluation
from ergocert.core.backends.jacobian import Jacobian, write_jacobian
from ergocert.core.backends.kernel import Batch, RowBlock, Scratch, Shape, aligned_zeros, write_kernel
from ergocert.core.backends.machine_code import Processor, compile_writer, passed
from ergocert.core.backends.newton import CURVATURE_ROWS, Newton, Restraint
from ergocert.core.losses import Loss
from ergocert.core.network import Network

HOST = Processor.host()
# Below this many particle-rows, waking a thread costs more than it saves.
_WORK_PER_THREAD = 50_000

# A kernel is never replaced, since others hold its address.
_looking = threading.Lock()
_kernels: dict[tuple[Any, ...], Callable[..., None]] = {}


class FusedBackend:
    """This back end evaluates sparse networks by compiled CPU code. That releases the GIL, so threads can share it."""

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
        tiles = self._in_tiles([*inputs.T, np.ones(self.rows), *targets.T])
        counts = len(tiles), network.inputs, network.outputs, network.nodes, network.parameters
        shape = Shape(*counts, float(network.output_bound))
        self._by_thread = [
            RowBlock(shape, tiles, wirings_of(network), Scratch.room_for(network, processor)) for _ in range(threads)
        ]
        self._addresses = [passed(rows) for rows in self._by_thread]
        self._kind = network.activation, loss.code, loss.tilt, processor
        constants = network.activation, loss, processor
        self._kernel = self._compiled(write_kernel, constants, Batch(0, 0, np.zeros(0), tiles, 0, 0))
        self._jacobian = Jacobian.room_for(network, 0, processor)
        self._padded_rows = len(tiles) * processor.tile
        self._helpers = ThreadPoolExecutor(max(1, threads - 1))

    def _compiled(self, writer: Callable[..., None], constants: tuple[Any, ...], *examples: Any) -> Callable[..., None]:
        """Return a writer's machine code, compiling it once for each activation, loss and processor."""
        with _looking:
            if (key := (writer, self._kind)) not in _kernels:
                rows = self._by_thread[0]
                _kernels[key] = compile_writer(partial(writer, *constants), self._processor, rows, *examples)
        return _kernels[key]

    def _run(self, writer: Callable[..., None], constants: tuple[Any, ...], *arguments: Any) -> None:
        """Call a writer's machine code on the rows and these arguments, in this thread, compiling it if need be."""
        compiled = _kernels.get((writer, self._kind)) or self._compiled(writer, constants, *arguments)
        compiled(*self._addresses[0], *passed(*arguments))

    def _in_tiles(self, columns: Any) -> Any:
        """Lay columns out as float32 tiles [tile, column, rows], with zeros to fill the last tile."""
        tile = self._processor.tile
        tiles = aligned_zeros(-(-self.rows // tile), len(columns), tile)
        padded = np.zeros(len(tiles) * tile, np.float32)
        for index, column in enumerate(columns):
            padded[: self.rows] = column
            tiles[:, index] = padded.reshape(-1, tile)
        return tiles

    def risk(self, weights: Tensor) -> Tensor:
        """Return each network's mean training loss, as [particles]."""
        return torch.from_numpy(self.evaluate(weights.numpy()).risks)

    def risk_and_gradient(self, weights: Tensor) -> tuple[Tensor, Tensor]:
        risks, gradients, _ = self.evaluate(weights.numpy(), with_gradient=True)
        return torch.from_numpy(risks), torch.from_numpy(gradients)

    def evaluate(self, weights: Floats, with_gradient: bool = False, with_outputs: bool = False) -> Evaluation:
        """Return the mean training loss of networks [particles, D], with their gradients and outputs if asked."""
        count, size, outputs = len(weights), self.network.parameters, self.network.outputs
        # One block, since asking numpy for an address costs as much as a small evaluation.
        block = np.zeros((count, 2 * size + 1))
        block[:, :size] = weights
        predictions = np.empty((count, outputs, with_outputs * self._padded_rows), np.float32)
        wanted = block.ctypes.data, predictions.ctypes.data if with_outputs else 0, with_gradient, with_outputs
        threads = max(1, min(len(self._by_thread), count, count * self.rows // _WORK_PER_THREAD))
        first_part, *parts = (
            (*self._addresses[thread], count * thread // threads, count * (thread + 1) // threads, *wanted)
            for thread in range(threads)
        )
        others = [self._helpers.submit(self._kernel, *part) for part in parts]
        self._kernel(*first_part)
        for other in others:
            other.result()
        means = block[:, size:] / (self.rows * self.loss.terms(outputs))
        gradients = means[:, : size * with_gradient]
        return Evaluation(means[:, size], gradients, predictions[:, :, : self.rows].transpose(0, 2, 1))

    def curvature(self, weights: Floats) -> Floats:
        """Return one network's Gauss-Newton matrix [k, k] along its non-zero weights, without `Loss.bend`.

        It is the mean of Jᵀ·(the loss's Hessian)·J over the first `CURVATURE_ROWS` rows, for J = ∂outputs/∂θ.
        """
        if (size := int(np.count_nonzero(weights))) > self._jacobian.most:
            self._jacobian = Jacobian.room_for(self.network, size + size // 4, self._processor)
        sums = np.empty((size, size))
        constants = self.network.activation, self.loss.code, self._processor
        self._run(write_jacobian, constants, self._jacobian, np.ascontiguousarray(weights, float), sums)
        return sums / (min(self.rows, CURVATURE_ROWS) * self.loss.terms(self.network.outputs))

    def take_newton_steps(self, state: Newton, restraint: Restraint, steps: int) -> Newton:
        """Take up to `steps` Levenberg-Marquardt steps on one network, in one call of machine code."""
        room = Room.of(state, restraint, 1 / (self.rows * self.loss.terms(self.network.outputs)))
        self._run(write_newton, (self._kernel,), room, steps)
        return room.state()

    def take_steps(self, state: Adam, steps: Sequence[Step]) -> None:
        """Take these steps of Adam in one call of machine code, changing `state` in place."""
        schedule, room = Step(*map(np.array, zip(*steps, strict=True))), np.zeros(2 * self.network.parameters + 1)
        shares = 1 / (schedule.rows * self.loss.terms(self.network.outputs))
        arrays = Adam(*(part.numpy() for part in state))
        arguments = arrays, len(arrays.weights), schedule, shares, len(steps), room
        self._run(write_adam, (self._kernel, self._processor.tile), *arguments)
