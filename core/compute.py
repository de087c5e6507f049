"""The hardware that a fit may use. It loads no torch, so that the API can name it too."""

from dataclasses import dataclass
from typing import Literal

Device = Literal["cpu", "cuda"]
BackendName = Literal["fused", "torch"]


@dataclass(frozen=True)
class Compute:
    device: Device | Literal["auto"] = "auto"
    backend: BackendName | Literal["auto"] = "auto"
    threads: int = 1
