"""The Triton back end cuts the rows into tiles for the GPU kernel, and adds up the tiles' sums."""

from typing import Any

import torch
from torch import Tensor

from ergocert.core.backends.gpu_kernel import LEAST_BLOCK, kernel
from ergocert.core.backends.tensors import Sums, TensorBackend
from ergocert.core.losses import Loss
from ergocert.core.network import Network

OPTIONS = {"num_warps": 4, "enable_fp_fusion": True}
_STRIP_VALUES = 512  # in one layer's block. With more, the compiler reports registers spilt for the usual shapes
_MOST_WIDTH, _MOST_DEPTH = 64, 4  # whose activations fit the registers
_LEAST_TILE_ROWS, _MOST_TILES = 256, 128


def fits_registers(network: Network) -> bool:
    """Say whether a network is small enough for the GPU kernel, which keeps its activations in registers."""
    return network.depth <= _MOST_DEPTH and network.layers[0].units <= _MOST_WIDTH


def _block(units: int) -> int:
    """Round a number of units up to a block size that the kernel can use: a power of two, and at least 16."""
    return max(LEAST_BLOCK, 1 << (units - 1).bit_length())


def constants_of(network: Network, loss: Loss) -> dict[str, Any]:
    """Return the compile-time constants of the GPU kernel, for this network and loss."""
    width, outputs = _block(network.layers[0].units), _block(network.outputs)
    strip = max(LEAST_BLOCK, _STRIP_VALUES // max(width, outputs))
    blocks = {"DEPTH": network.depth, "WIDTH": width, "OUTPUTS": outputs, "STRIP": strip}
    return blocks | {"ACTIVATION": network.activation, "LOSS": loss.code, "TILT": loss.tilt}


class TritonBackend(TensorBackend):
    """This back end evaluates networks on a GPU by the fused Triton kernel."""

    @property
    def _tile_rows(self) -> int:
        """Return the rows in a tile. It depends on the number of rows alone, since it sets the order of the sums."""
        return _LEAST_TILE_ROWS * -(-self.rows // (_LEAST_TILE_ROWS * _MOST_TILES))

    @property
    def _tiles(self) -> int:
        """Count the tiles that the rows are cut into."""
        return -(-self.rows // self._tile_rows)

    def _bytes_per_particle(self) -> int:
        """Return one particle's working memory: each tile's gradient in float32, and again in float64 to be added."""
        return 12 * self._tiles * self.network.parameters

    def _sums(self, weights: Tensor, with_gradient: bool, with_outputs: bool) -> Sums:
        """Launch the kernel to sum each particle's loss over the rows, with its gradient and outputs if asked."""
        network, count, singles = self.network, len(weights), weights.float().contiguous()
        first = network.layers[0]
        is_read = singles[:, first.parameters].reshape(count, first.units, -1)[:, :, :-1].any(dim=1)
        losses = weights.new_empty(count, self._tiles)
        gradients = singles.new_zeros(count, self._tiles, with_gradient * network.parameters)
        outputs = singles.new_empty(count, network.outputs, with_outputs * self.rows)
        kernel[count, self._tiles](
            self.inputs,
            self.targets,
            singles,
            is_read.to(torch.uint8).argsort(dim=1, descending=True, stable=True),
            is_read.sum(dim=1, dtype=torch.int32),
            losses,
            gradients,
            outputs,
            float(network.output_bound),
            self.rows,
            self._tile_rows,
            network.inputs,
            first.units,
            network.outputs,
            network.parameters,
            int(with_gradient),
            int(with_outputs),
            **constants_of(network, self.loss),
            **OPTIONS,
        )
        return Sums(losses.sum(dim=1), gradients.sum(dim=1, dtype=torch.float64), outputs)
