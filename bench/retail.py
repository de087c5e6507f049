"""A shop's panel on the full service: what each request takes, and what a second worker gains.

    python -m bench.retail [requests] [workers] [--series 500 5000] [--days 400]

The sales are made up. Each fit forecasts 28 days with quantiles, at default settings, on workers of one thread.
Memory is the highest peak resident size of any of the service's processes.
"""

import argparse
import io
import re
import tempfile
import time
from contextlib import contextmanager, suppress
from pathlib import Path

import numpy as np
import pandas as pd

from tests.support.running import body_of, eventually, running

SPEC = {"target": "y", "steps": 28, "quantiles": [0.1, 0.5, 0.9]}


def sales(series, days):
    random, times = np.random.default_rng(0), pd.date_range("2011-01-29", periods=days)
    means = random.gamma(0.7, 3, (series, 1)) * (1 + 0.3 * np.sin(times.day_of_week.to_numpy()))
    names = pd.Categorical.from_codes(np.repeat(np.arange(series), days), [f"item {one}" for one in range(series)])
    return pd.DataFrame({"unique_id": names, "ds": np.tile(times, series), "y": random.poisson(means).ravel()})


def parquet(frame):
    frame.to_parquet(file := io.BytesIO(), index=False)
    return file.getvalue()


@contextmanager
def serving(workers):
    with (
        tempfile.TemporaryDirectory() as folder,
        running("full", Path(folder), workers, threads=1, lease_seconds=3) as service,
    ):
        service.client.timeout = 3600
        yield service


def peak_megabytes(service):
    sessions, peaks = {process.popen.pid for process in (service.api, *service.workers)}, [0]
    for status in Path("/proc").glob("[0-9]*/status"):
        with suppress(OSError, TypeError):
            if int(re.search(r"NSsid:\s+(\d+)", text := status.read_text())[1]) in sessions:
                peaks.append(int(re.search(r"VmHWM:\s+(\d+)", text)[1]) / 1024)
    return max(peaks)


def finished(client, fit_id):
    fit = eventually(lambda: (found := client.fit(fit_id, wait=10))["done"] and found, 7200)
    assert fit["state"] == "succeeded", fit["error"]
    return fit


def submitted(client, dataset):
    return body_of(client.post("/v1/fits", json={"dataset": dataset} | SPEC), 202)["id"]


def posted(client, certificate, rows, **options):
    """Post rows to a monitor, and wait until they are counted."""
    status = body_of(client.post(f"{certificate}/observations", content=parquet(rows), params=options))
    while status["counting"]:
        assert "counting_error" not in status, status["counting_error"]
        time.sleep(1)
        status = body_of(client.get(f"{certificate}/monitor"))
    return status


def measure_requests(series, days):
    """The seconds that each step takes, and then the peak memory."""
    frame, seconds = sales(series, days + 1), {}
    is_later = frame["ds"] == frame["ds"].max()
    data, later = parquet(frame[~is_later]), frame[is_later]
    del frame

    def timed(name, step):
        start = time.perf_counter()
        found = step()
        seconds[name] = time.perf_counter() - start
        assert getattr(found, "is_success", True), found.text
        print(f"{series:,} series, {name}: {seconds[name]:.2f} s, {peak_megabytes(service):,.0f} MB so far", flush=True)
        return found

    with serving(workers=2) as service:
        client = service.client
        dataset = timed("upload", lambda: client.upload(data))
        fit_id = timed("submit", lambda: submitted(client, dataset))
        fit = timed("fit and certify", lambda: finished(client, fit_id))
        forecast, certificate = f"/v1/fits/{fit_id}/forecast", f"/v1/certificates/{fit['certificate']}"
        timed("one series' forecast, first", lambda: client.get(forecast, params={"series": "unique_id=item 7"}))
        timed("one series' forecast, next", lambda: client.get(forecast, params={"series": "unique_id=item 8"}))
        timed("all forecasts", lambda: client.get(forecast, params={"format": "csv"}))
        timed("report", lambda: client.get(f"{certificate}/report"))
        timed("a day's observations", lambda: posted(client, certificate, later))
        timed("one correction", lambda: posted(client, certificate, later[:1].assign(y=99), replace=True))
        return seconds | {"peak memory, MB": peak_megabytes(service)}


def measure_workers(series, days):
    """The last case has no piece to share. It shows the most that this machine's second core can gain."""
    data = parquet(sales(series, days))
    print("| workers | seconds for each fit | times as fast | same draws |\n|---|--:|--:|---|")
    first = None
    for name, count, fits in (("one", 1, 1), ("two", 2, 1), ("two, one killed", 2, 1), ("two, with a fit each", 2, 2)):
        with serving(count) as service:
            client = service.client
            dataset, start = client.upload(data), time.perf_counter()
            fit_ids = [submitted(client, dataset) for _ in range(fits)]
            if "killed" in name:
                time.sleep(first[0] / 4)
                service.workers[0].kill()
            certificate, *_ = [finished(client, fit_id)["certificate"] for fit_id in fit_ids]
            seconds = (time.perf_counter() - start) / fits
            found = body_of(client.get(f"/v1/certificates/{certificate}"))
        hashes = found["draws_sha256"], found["evidence_sha256"]
        first = first or (seconds, hashes)
        print(f"| {name} | {seconds:.0f} | {first[0] / seconds:.2f} | {hashes == first[1]} |", flush=True)


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("parts", nargs="*", default=["requests", "workers"])
    parser.add_argument("--series", type=int, nargs="+", default=[500, 5000])
    parser.add_argument("--days", type=int, default=400)
    arguments = parser.parse_args()
    if "requests" in arguments.parts:
        found = {f"{count:,} series": measure_requests(count, arguments.days) for count in arguments.series}
        print(pd.DataFrame(found).round(2).to_string(), flush=True)
    if "workers" in arguments.parts:
        measure_workers(arguments.series[-1], arguments.days)


if __name__ == "__main__":
    main()
