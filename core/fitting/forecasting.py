"""Forecast each shard of a large panel with the served model, so that the service can store the paths."""

from dataclasses import dataclass
from functools import partial

from ergocert.core.fitting.stages import Stages
from ergocert.core.fitting.training import Progress
from ergocert.core.model import Model
from ergocert.core.model.path_table import paths_to_bytes
from ergocert.core.tables.shards import Shards

NETWORK_PATHS, LEVEL_PATHS = "paths", "level_paths"


@dataclass(frozen=True)
class ShardForecaster:
    """This makes one fit's stored forecasts, as a piece for each shard of its `latest` rows."""

    latest: Shards
    stages: Stages
    progress: Progress

    def _paths(self, model: Model, place: int) -> bytes:
        self.progress("sampling", 1.0)
        return paths_to_bytes(model, self.latest.alone(place))

    def run_shard(self, kind: str, place: int) -> None:
        """Forecast one shard for the fit's own worker, and leave the paths in the checkpoints."""
        self.stages.result(
            f"{kind} {place}", partial(self._paths, Model.from_safetensors(self.stages.saved(kind)), place)
        )

    def paths(self, model: Model) -> list[bytes]:
        """Give each shard's paths, whichever workers make them."""
        self.stages.result(kind := LEVEL_PATHS if model.is_level else NETWORK_PATHS, model.to_safetensors)
        places = range(len(self.latest))
        return self.stages.gather({f"{kind} {place}": partial(self._paths, model, place) for place in places})
