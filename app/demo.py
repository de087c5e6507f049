"""The whole job over HTTP, on a real series, against a service that lives only that long."""

import os
import socket
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager
from importlib.metadata import distribution
from pathlib import Path
from typing import Any

import httpx

from ergocert.app.terminal import note, progress_bar
from ergocert.core.certificate.document import Certificate
from ergocert.core.errors import ErgocertError

_SPEC = {"target": "temp_min", "inputs": {"temp_min": [1], "temp_max": [1]}}
_START_SECONDS = 120


def _wait_until_up(client: httpx.Client, server: "subprocess.Popen[bytes]") -> bool:
    deadline = time.monotonic() + _START_SECONDS
    while server.poll() is None and time.monotonic() < deadline:
        try:
            return client.get("/healthz").is_success
        except httpx.TransportError:
            time.sleep(0.1)
    return False


@contextmanager
def _service() -> Iterator[httpx.Client]:
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    # Whatever service the user has set up must not receive the demo's data.
    environment = os.environ | {"ERGOCERT_DATABASE_URL": "", "ERGOCERT_BROKER_URL": ""}
    with tempfile.TemporaryDirectory(prefix="ergocert-demo-") as folder, tempfile.TemporaryFile() as log:
        command = [sys.executable, "-P", "-m", "ergocert.app", "serve", "--port", str(port), "--data-dir", folder]
        with (
            subprocess.Popen(command, env=environment, stdout=log, stderr=log) as server,
            httpx.Client(base_url=f"http://127.0.0.1:{port}", timeout=120, trust_env=False) as client,
        ):
            try:
                if not _wait_until_up(client, server):
                    raise httpx.ConnectError("no answer")
                yield client
            except httpx.TransportError:
                log.seek(0)
                raise ErgocertError(f"The service stopped. Its log:\n{log.read().decode(errors='replace')}") from None
            finally:
                server.terminate()


def _json(response: httpx.Response) -> Any:
    if response.is_error:
        raise ErgocertError(response.json()["detail"])
    return response.json()


def run_demo() -> tuple[Certificate, dict[str, Any]]:
    """The certificate, and the forecast."""
    series = Path(str(distribution("vega_datasets").locate_file("vega_datasets/_data/seattle-weather.csv")))
    note("Starting a temporary service.")
    with _service() as client:
        dataset = _json(client.post("/v1/datasets", params={"name": "seattle-weather"}, content=series.read_bytes()))
        note(f"POST /v1/datasets: {dataset['rows']:,} days of Seattle's weather (NOAA, by way of vega_datasets).")
        fit = _json(client.post("/v1/fits", json={"dataset": dataset["id"], **_SPEC}))
        note("POST /v1/fits: predict tomorrow's lowest temperature, in °C, from today's lowest and highest.")
        with progress_bar() as report:
            while not fit["done"]:
                fit = _json(client.get(f"/v1/fits/{fit['id']}", params={"wait": 0.5}))
                report(fit["progress"]["stage"], fit["progress"]["fraction"])
        note(f"GET /v1/fits/{fit['id']}/certificate:\n")
        certificate = Certificate.parse(_json(client.get(f"/v1/fits/{fit['id']}/certificate")))
        return certificate, _json(client.get(f"/v1/fits/{fit['id']}/forecast"))
