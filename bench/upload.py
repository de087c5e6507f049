"""How reading a file grows with its size, beside pandas, and what a large upload does to /healthz.

    python -m bench.upload [--megabytes 16 64 250] [--forms csv parquet]

Each reading runs in a fresh process. Memory is its peak resident size above that after the imports.
pandas is told the separator, the decimal mark and the time's format, which Ergocert has to find.
"""

import argparse
import gzip
import multiprocessing
import statistics
import tempfile
import time
from concurrent.futures import ProcessPoolExecutor, ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pandas as pd

from ergocert.core.limits import Limits
from ergocert.core.tables.options import ReadOptions
from ergocert.core.tables.read import read_table
from tests.support.running import Client, body_of, running

GERMAN = {"sep": ";", "decimal": ",", "date_format": "%d.%m.%Y %H:%M"}
CSV_ROW_BYTES = 59

# The share of the CSV file's rows that stays within the limit of bytes, how to write them, and how pandas reads them.
FORMS = {
    "csv": (
        1,
        lambda frame, path: frame.to_csv(path, index=False),
        lambda path: pd.read_csv(path, parse_dates=["time"]),
    ),
    "german csv": (
        1,
        lambda frame, path: frame.to_csv(path, index=False, **GERMAN),
        lambda path: pd.read_csv(path, parse_dates=["time"], **GERMAN),
    ),
    "gzip": (
        1,
        lambda frame, path: path.write_bytes(gzip.compress(frame.to_csv(index=False).encode(), 1)),
        lambda path: pd.read_csv(path, parse_dates=["time"], compression="gzip"),
    ),
    "parquet": (1, lambda frame, path: frame.to_parquet(path), pd.read_parquet),
    "json lines": (
        0.4,
        lambda frame, path: frame.to_json(path, orient="records", lines=True, date_format="iso"),
        lambda path: pd.read_json(path, lines=True, convert_dates=["time"]),
    ),
    "xlsx": (0.02, lambda frame, path: frame.to_excel(path, index=False), pd.read_excel),
}


def write(form, megabytes, path):
    share, save, _ = FORMS[form]
    rows, random = int(share * megabytes * 2**20 / CSV_ROW_BYTES), np.random.default_rng(0)
    frame = pd.DataFrame({"time": pd.date_range("2010-01-01", periods=rows, freq="min")})
    for name in "abcd":
        frame[name] = random.normal(500, 100, rows).round(3)
    frame["sky"] = random.choice(["sunny", "cloudy", "foggy"], rows)
    save(frame, path)
    return rows


def resident_megabytes(field):
    """From Linux. Unlike getrusage, it does not inherit the parent's peak."""
    line = next(line for line in Path("/proc/self/status").read_text().splitlines() if line.startswith(field))
    return int(line.split()[1]) / 1024


def measure(reader, form, path):
    before, start = resident_megabytes("VmRSS"), time.perf_counter()
    table = FORMS[form][2](path) if reader == "pandas" else read_table(path.read_bytes(), ReadOptions(), Limits())[0]
    return len(table), time.perf_counter() - start, resident_megabytes("VmHWM") - before


def in_fresh_process(work, *arguments):
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as executor:
        return executor.submit(work, *arguments).result()


def growth(forms, sizes, folder):
    print("| form | rows | file, MB | Ergocert, s | MB | pandas, s | MB |\n|---|--:|--:|--:|--:|--:|--:|")
    for form in forms:
        for megabytes in sizes:
            path = folder / ("table.xlsx" if form == "xlsx" else "table")
            rows = in_fresh_process(write, form, megabytes, path)
            line = f"| {form} | {rows:,} | {path.stat().st_size / 2**20:.1f} |"
            for reader in ("ergocert", "pandas"):
                read, seconds, memory = in_fresh_process(measure, reader, form, path)
                assert read == rows
                line += f" {seconds:.2f} | {memory:.0f} |"
            print(line, flush=True)


def poll(client, path, goes_on):
    waits = []
    while not waits or goes_on(waits):
        start = time.perf_counter()
        body_of(client.get(path))
        waits.append(1000 * (time.perf_counter() - start))
        time.sleep(0.02)
    return f"median {statistics.median(waits):.1f} ms, worst {max(waits):.0f} ms, of {len(waits)} requests"


def stalls(megabytes, folder):
    """/v1/datasets is polled too, since it needs the database that the upload writes to."""
    rows, routes = in_fresh_process(write, "csv", megabytes, path := folder / "table"), ("/healthz", "/v1/datasets")
    with running("embedded", folder) as service, ThreadPoolExecutor() as threads, Client(service.port) as other:
        service.client.upload(b"y\n1\n2\n")  # the service's processes are up after this
        for route in routes:
            print(f"{route} when idle: {poll(other, route, lambda waits: len(waits) < 50)}")
        with path.open("rb") as file:
            start, upload = time.perf_counter(), threads.submit(service.client.post, "/v1/datasets", content=file)
            polls = [threads.submit(poll, other, route, lambda _: not upload.done()) for route in routes]
            assert body_of(upload.result(), 201)["rows"] == rows
        print(f"An upload of {path.stat().st_size / 2**20:.0f} MB took {time.perf_counter() - start:.1f} s.")
        for route, polled in zip(routes, polls, strict=True):
            print(f"{route} meanwhile: {polled.result()}")


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--megabytes", type=float, nargs="+", default=[16, 64, 250], help="sizes of the CSV file")
    parser.add_argument("--forms", nargs="+", choices=FORMS, default=list(FORMS))
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        growth(arguments.forms, arguments.megabytes, Path(folder))
        stalls(max(arguments.megabytes), Path(folder))


if __name__ == "__main__":
    main()
