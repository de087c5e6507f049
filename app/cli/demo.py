"""The demo uploads, fits and forecasts a real series over HTTP, against a temporary service."""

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

from ergocert.app.cli.terminal import note, progress_bar
from ergocert.app.library.client import Client, UnreachableError
from ergocert.core.certificate.records.certificate import Certificate
from ergocert.core.errors import ErgocertError

_START_SECONDS = 120
_LIMIT = 2.5  # °C


def _wait_until_up(client: Client, server: "subprocess.Popen[bytes]") -> None:
    """Wait until the service answers. Raise `UnreachableError` if its process ends or takes too long."""
    deadline = time.monotonic() + _START_SECONDS
    while True:
        try:
            client.request("GET", "/healthz")
            return
        except UnreachableError:
            if server.poll() is not None or time.monotonic() > deadline:
                raise
            time.sleep(0.1)


@contextmanager
def _service() -> Iterator[Client]:
    """Run a service on a free local port with a temporary database, and yield a client for it."""
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    # Whatever service the user has set up must not receive the demo's data.
    environment = os.environ | {"ERGOCERT_DATABASE_URL": "", "ERGOCERT_BROKER_URL": ""}
    with tempfile.TemporaryDirectory(prefix="ergocert-demo-") as folder, tempfile.TemporaryFile() as log:
        command = [sys.executable, "-P", "-m", "ergocert.app", "serve", "--port", str(port), "--data-dir", folder]
        with (
            subprocess.Popen(command, env=environment, stdout=log, stderr=log) as server,
            Client(f"http://127.0.0.1:{port}", retries=0, trust_env=False) as client,
        ):
            try:
                _wait_until_up(client, server)
                yield client
            except UnreachableError:
                log.seek(0)
                raise ErgocertError(f"The service stopped. Its log:\n{log.read().decode(errors='replace')}") from None
            finally:
                server.terminate()


def run_demo() -> tuple[Certificate, dict[str, Any]]:
    """Fit Seattle's lowest temperatures on a temporary service, and return the certificate and the forecast."""
    series = Path(str(distribution("vega_datasets").locate_file("vega_datasets/_data/seattle-weather.csv")))
    note("Starting a temporary service.")
    with _service() as client:
        dataset = client.upload(series)
        note(f"POST /v1/datasets: {dataset['rows']:,} days of Seattle's weather (NOAA, by way of vega_datasets).")
        note(f"POST /v1/fits: forecast three days' lowest temperature, to within {_LIMIT} °C on average.")
        asked = [{"name": "close enough", "at_most": _LIMIT}]
        fit = client.submit(dataset, "temp_min", steps=3, interval={"level": 0.9}, requirements=asked, effort="quick")
        with progress_bar() as report:
            client.wait(fit, progress=report)
        note(f"GET /v1/fits/{fit['id']}/certificate:\n")
        return client.certificate(fit), client.forecast(fit)
