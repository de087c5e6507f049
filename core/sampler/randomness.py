"""This module draws seeded float64 random numbers on one device."""

from enum import IntEnum

import numpy as np
import torch
from torch import Tensor


class Stream(IntEnum):
    """Each part of a fit has its own random stream, since the pilot must share none with the run that it plans."""

    PILOT = 0
    RUN = 1
    SEARCH = 2
    PICK = 3


class Randomness:
    """This generator draws random tensors on one device. The seed, the stream and `part` together fix them."""

    def __init__(self, seed: int, stream: Stream, device: torch.device, part: int = 0) -> None:
        self._device = device
        self._generator = torch.Generator(device)
        self._generator.manual_seed(int(np.random.SeedSequence([int(stream), seed, part]).generate_state(1)[0]))

    def uniform(self, *shape: int) -> Tensor:
        return torch.rand(shape, generator=self._generator, dtype=torch.float64, device=self._device)

    def normal(self, *shape: int) -> Tensor:
        return torch.randn(shape, generator=self._generator, dtype=torch.float64, device=self._device)

    def coin(self, *shape: int) -> Tensor:
        """Draw flags that are each true with probability ½."""
        return self.uniform(*shape) < 0.5

    def choice(self, odds: Tensor) -> Tensor:
        """Draw one column's index for each row, in proportion to `odds`. A row of zeros gives the last column."""
        totals = odds.double().cumsum(dim=1)
        points = self.uniform(len(odds), 1) * totals[:, -1:]
        return (totals <= points).sum(dim=1).clamp(max=odds.shape[1] - 1)
