"""This reads the settings from ERGOCERT_* variables. The API and the workers read the same ones."""

import os
import re
from pathlib import Path
from typing import Any, Literal

from pydantic import Field, PositiveFloat, PositiveInt, ValidationError, field_validator
from pydantic_settings import BaseSettings, SettingsConfigDict

from ergocert.core.compute import BackendName, Compute, Device
from ergocert.core.errors import SetupError
from ergocert.core.limits import Limits

_PREFIX = "ERGOCERT_"
_ORIGIN = re.compile(r"\*|https?://(\[[0-9a-f:]+\]|[\w.-]+)(:[0-9]+)?")
_ROOT_PATH = re.compile(r"(/[\w~-][\w.~-]*)*", re.ASCII)
_OWN_PATH = re.compile(r"/(docs|healthz|metrics|readyz|shared|static|swagger|v1(/.*)?)")


class Settings(BaseSettings, Limits):
    """These are the service's settings. Each comes from the variable ERGOCERT_ and its name in capitals."""

    model_config = SettingsConfigDict(env_prefix=_PREFIX, env_ignore_empty=True)

    database_url: str | None = None
    database_timeout_seconds: float = Field(default=20, ge=1, le=86_400)
    broker_url: str | None = None
    queue: str = "ergocert"
    data_dir: Path = Path("ergocert-data")
    signing_key_file: Path | None = None
    root_path: str = ""
    allowed_origins: str = ""
    webhook_hosts: str = ""
    webhook_retry_seconds: PositiveFloat = 5
    log_level: str = Field(default="info", pattern="^(?i)(debug|info|warning|error)$")

    device: Device | Literal["auto"] = "auto"
    backend: BackendName | Literal["auto"] = "auto"
    threads: PositiveInt = min(16, os.cpu_count() or 1)
    lease_seconds: float = Field(default=30, ge=1, le=86_400)
    max_fit_seconds: PositiveFloat = 6 * 3600
    max_fit_work: PositiveFloat = 1e11

    max_queued_fits: PositiveInt = 1_000
    max_stored_bytes: PositiveInt = 20 * 2**30
    max_writes_per_minute: PositiveInt = 3_000
    max_reads_per_minute: PositiveInt = 300_000

    max_json_bytes: PositiveInt = 32 * 2**20
    request_processes: PositiveInt = 2
    max_heavy_requests: PositiveInt = 32
    max_request_seconds: float = Field(default=120, gt=0, le=86_400)
    max_dependence_work: PositiveFloat = 1e9
    max_certificate_work: PositiveFloat = 6e7
    max_request_bytes: PositiveInt | None = None

    @field_validator("root_path")
    @classmethod
    def _as_a_prefix(cls, path: str) -> str:
        """Give the root path one leading slash and no trailing one, and refuse one of the service's own paths."""
        if not _ROOT_PATH.fullmatch(prefix := f"/{path.strip('/')}".rstrip("/")):
            raise ValueError("Give the path alone, such as /ergocert")
        if _OWN_PATH.fullmatch(prefix):
            raise ValueError("That is one of the service's own paths. Give another, such as /ergocert")
        return prefix

    @field_validator("allowed_origins")
    @classmethod
    def _as_browsers_send_them(cls, listed: str) -> str:
        """Write the allowed origins as browsers do: in lower case, with no default port or trailing slash."""
        origins = [origin.removesuffix("/") for origin in listed.lower().replace(",", " ").split()]
        if not all(map(_ORIGIN.fullmatch, origins)):
            raise ValueError("Give origins with no path, such as https://dash.example.org,http://localhost:3000")
        return " ".join(re.sub(r"^(http://.*):80$|^(https://.*):443$", r"\1\2", origin) for origin in origins)

    @property
    def origins(self) -> list[str]:
        """List the web origins that may call the service from a browser."""
        return self.allowed_origins.split()

    @property
    def compute(self) -> Compute:
        """Give the device, back end and count of threads that fits are to use."""
        return Compute(self.device, self.backend, self.threads)

    def as_environment(self) -> dict[str, str]:
        """Give this process's environment with these settings added as variables, to start a child process with."""
        values = self.model_dump(mode="json", exclude_none=True)
        return os.environ | {f"{_PREFIX}{name.upper()}": str(value) for name, value in values.items()}


def load_settings(**overrides: Any) -> Settings:
    """Read the settings from the environment and the overrides that are not None. Raise `SetupError` if one is bad."""
    try:
        return Settings(**{name: value for name, value in overrides.items() if value is not None})
    except ValidationError as error:
        first = error.errors()[0]
        cause = str(first["ctx"]["error"] if first["type"] == "value_error" else first["msg"])
        raise SetupError(f"{_PREFIX}{str(first['loc'][0]).upper()} is {first['input']!r}. {cause}.") from None
