"""One team floods every heavy route, while another polls and forecasts: python -m bench.flood [--seconds 20]

It makes its own database and queue, and exits with 1 if a target is missed. `bench.load` runs it too, for longer.
"""

import argparse
import asyncio
import gc
import json
import multiprocessing
import statistics
import sys
import tempfile
import time
import timeit
from collections import Counter
from concurrent.futures import ProcessPoolExecutor
from contextlib import suppress
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd

from bench.connection import Connection, address_of, store_copies
from ergocert.store.tables import StoredCertificate
from tests.support.running import body_of, running
from tests.support.samples import csv, weather

CLIENTS_FOR_A_ROUTE, LISTED, GROUPS, ROWS = 3, 36, 400, 40_000
POLL_TARGET, FORECAST_TARGET = 0.2, 2.0
SMALL = {"target": "heat", "inputs": {"heat": [1]}, "network": {"depth": 0}}


def _hourly(rows, columns):
    frame = pd.DataFrame(np.random.default_rng(0).normal(size=(rows, columns)).round(3)).add_prefix("c")
    return frame.assign(time=pd.date_range("2000", periods=rows, freq="h"))


def measure_shapes(client):
    """A wide table against a long one, each uploaded three times."""
    lines = []
    for rows, columns in ((1000, 999), (200_000, 9)):
        data = csv(_hourly(rows, columns))
        seconds = min(timeit.repeat(partial(client.upload, data), number=1, repeat=3))
        lines.append(f"{rows:,} rows × {columns + 1:,} columns upload in {seconds:.2f} s")
    return "; ".join(lines)


def heavy_requests(service, client):
    """By name, each as its method, path and body."""
    frame = _hourly(ROWS + 5000, 2).rename(columns={"c0": "heat"})
    frame["group"] = [f"g{row % GROUPS}" for row in range(len(frame))]
    dataset, wide, later = client.upload(frame[:ROWS]), client.upload(_hourly(20_000, 100)), csv(frame[ROWS:])
    fit = client.finished(client.submit(dataset, **SMALL))
    question = {"dataset": dataset, "target": "heat", "prediction": "c1", "horizon": 1, "by": "group", "interval": {}}
    large = body_of(client.post("/v1/certificates", json=question), 201)["id"]
    store_copies(service, StoredCertificate, large, LISTED - 1)
    client.post(f"/v1/certificates/{fit['certificate']}/observations", content=later).raise_for_status()
    coming = frame[ROWS:].astype({"time": str})[["time", "c1"]][:1].to_dict("records")
    fits, certificates = f"fits/{fit['id']}", f"certificates/{large}"
    posts = {
        "datasets": csv(_hourly(200_000, 5)),
        "datasets?name=wide": csv(_hourly(1000, 999)),
        f"datasets/{dataset}/rows": later,
        "certificates": question,
        "dependence": {"dataset": wide},
        "oracle-bounds": {"loss": "logistic", "rows": 20_000, "gamma_ps": 0.25, "inputs": 5, "size": 10},
        "fits?dry_run=true": {"dataset": wide, "target": "c0", "inputs": "auto"},
        f"{fits}/predict": {"dataset": dataset},
        f"{fits}/refit": {},
        f"certificates/{fit['certificate']}/observations": later,
        f"{certificates}/interval": {"rows": coming},
    }
    gets = ["certificates", "monitors", "datasets", certificates, f"{certificates}/report", f"{certificates}/monitor"]
    gets += [f"{fits}/forecast", f"{fits}/model.onnx", f"{fits}/draws?format=json", f"datasets/{wide}/table"]
    gets += [f"datasets/{dataset}/values?column=heat"]
    gets += [f"datasets/{dataset}/series", f"certificates/{fit['certificate']}/observations?format=csv"]
    return [
        *(
            ("POST", path, body if isinstance(body, bytes) else json.dumps(body).encode())
            for path, body in posts.items()
        ),
        *(("GET", path, b"") for path in gets),
    ]


async def _flood(address, requests, seconds):
    statuses, served = Counter(), set()

    async def keep_asking(method, path, body):
        while True:
            async with Connection(*address) as connection:
                status, _ = await connection.ask(method, f"/v1/{path}", body)
            statuses[status] += 1
            if status < 300:
                served.add((method, path))
            else:
                await asyncio.sleep(0.5)

    with suppress(TimeoutError):
        async with asyncio.timeout(seconds):
            await asyncio.gather(*(keep_asking(*request) for request in requests * CLIENTS_FOR_A_ROUTE))
    return statuses, len(served)


def flood(address, requests, seconds):
    return asyncio.run(_flood(address, requests, seconds))


async def delays_of(address, path, pause, seconds):
    delays, deadline = [], time.monotonic() + seconds
    async with Connection(*address) as connection:
        while time.monotonic() < deadline:
            asked = time.perf_counter()
            status, body = await connection.get(path)
            assert status == 200, body
            delays.append(time.perf_counter() - asked)
            await asyncio.sleep(pause)
    return delays


async def _poll_and_forecast(client, fit, seconds):
    asks = ((f"/v1/fits/{fit}", 0.05), (f"/v1/fits/{fit}/forecast", 0.25))
    return await asyncio.gather(*(delays_of(address_of(client), path, pause, seconds) for path, pause in asks))


def told(delays):
    return f"{1000 * statistics.median(delays):,.0f} ms in the median and {1000 * max(delays):,.0f} ms at worst"


def measure_flood(service, seconds):
    """Whether the targets were met, and the figures."""
    flooding, other = service.team(), service.team()
    fit = other.finished(other.submit(other.upload(weather(1500)), target="heat"))["id"]
    requests = heavy_requests(service, flooding)
    gc.freeze()  # or this process's own pauses would count as the service's
    calm = asyncio.run(_poll_and_forecast(other, fit, 3))
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as apart:
        apart.submit(flood, address_of(flooding), [], 0).result()  # its imports are no part of the flood
        flooded = apart.submit(flood, address_of(flooding), requests, seconds)
        polls, forecasts = asyncio.run(_poll_and_forecast(other, fit, seconds))
        statuses, served = flooded.result()
    return max(polls) < POLL_TARGET and max(forecasts) < FORECAST_TARGET and 500 not in statuses, (
        f"{len(requests) * CLIENTS_FOR_A_ROUTE} clients of one team sent {len(requests)} kinds of heavy request for "
        f"{seconds:g} s, and {served} kinds were served: {dict(statuses)}. "
        f"Another's {len(polls)} polls took {told(polls)} (target {POLL_TARGET} s; calm, {told(calm[0])}). "
        f"Its {len(forecasts)} forecasts took {told(forecasts)} (target {FORECAST_TARGET} s; calm, {told(calm[1])})"
    )


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seconds", type=float, default=20)
    seconds = parser.parse_args().seconds
    with tempfile.TemporaryDirectory() as folder, running("full", Path(folder), threads=1) as service:
        is_met, figures = measure_flood(service, seconds)
    print(figures)
    sys.exit(not is_met)


if __name__ == "__main__":
    main()
