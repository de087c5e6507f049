"""Name the hardware and the effort that a fit may use. This loads no torch, so that the API can name them too."""

from dataclasses import dataclass
from typing import Literal

Device = Literal["cpu", "cuda"]
BackendName = Literal["fused", "torch", "triton"]
EffortName = Literal["quick", "standard", "thorough"]


@dataclass(frozen=True)
class Compute:
    """This says which device and back end a fit runs on, and how many threads it may use."""

    device: Device | Literal["auto"] = "auto"
    backend: BackendName | Literal["auto"] = "auto"
    threads: int = 1

    @property
    def demands_gpu(self) -> bool:
        """Say whether these settings allow nothing but a GPU."""
        return self.device == "cuda" or self.backend == "triton"
