"""Settings, from ERGOCERT_* variables. The API and the workers read the same ones."""

import os
from pathlib import Path
from typing import Any, Literal

from pydantic import Field, PositiveInt, ValidationError
from pydantic_settings import BaseSettings, SettingsConfigDict

from ergocert.core.compute import BackendName, Compute, Device
from ergocert.core.errors import SetupError
from ergocert.core.limits import Limits

_PREFIX = "ERGOCERT_"


class Settings(BaseSettings, Limits):
    model_config = SettingsConfigDict(env_prefix=_PREFIX, env_ignore_empty=True)

    database_url: str | None = None
    broker_url: str | None = None
    queue: str = "ergocert"
    data_dir: Path = Path("ergocert-data")

    device: Device | Literal["auto"] = "auto"
    backend: BackendName | Literal["auto"] = "auto"
    threads: PositiveInt = min(16, os.cpu_count() or 1)
    lease_seconds: float = Field(default=30, ge=1)

    max_json_bytes: PositiveInt = 32 * 2**20
    request_processes: PositiveInt = 2
    max_heavy_requests: PositiveInt = 32

    @property
    def compute(self) -> Compute:
        return Compute(self.device, self.backend, self.threads)

    def as_environment(self) -> dict[str, str]:
        """For a child process."""
        values = self.model_dump(mode="json", exclude_none=True)
        return os.environ | {f"{_PREFIX}{name.upper()}": str(value) for name, value in values.items()}


def load_settings(**overrides: Any) -> Settings:
    try:
        return Settings(**{name: value for name, value in overrides.items() if value is not None})
    except ValidationError as error:
        first = error.errors()[0]
        raise SetupError(f"{_PREFIX}{str(first['loc'][0]).upper()} is {first['input']!r}. {first['msg']}.") from None
