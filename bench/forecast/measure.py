"""Whole fits in a process of their own, for their time and memory, and the peers in theirs."""

import json
import multiprocessing
import subprocess
import sys
import tempfile
import time
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

from bench.upload import resident_megabytes
from ergocert.core.compute import Compute
from tests.support.samples import read, run_fit

PEERS = Path(__file__).parents[1] / "results" / "peers"
PACKAGES = ("mlforecast", "lightgbm", "statsforecast", "mapie", "pyarrow")


def peer(kind, frame, *numbers):
    if not (python := PEERS / "bin" / "python").exists():
        subprocess.run([sys.executable, "-m", "venv", PEERS], check=True)
        subprocess.run([python, "-m", "pip", "install", "--quiet", *PACKAGES], check=True)
    with tempfile.NamedTemporaryFile(suffix=".parquet") as file:
        frame.to_parquet(file.name)
        command = [python, Path(__file__).with_name("peers.py"), kind, file.name, *map(str, numbers)]
        return json.loads(subprocess.run(command, check=True, stdout=subprocess.PIPE).stdout.splitlines()[-1])


def fitted(frame, threads=2, **fields):
    return run_fit(
        table := read(frame, time="ds"), Compute("cpu", threads=threads), target="y", effort="standard", **fields
    ), table


def _timed(frame, fields):
    start = time.perf_counter()
    findings = fitted(frame, **fields)[0].findings
    return findings.scores["holdout"], findings.rows, time.perf_counter() - start, resident_megabytes("VmHWM")


def alone(function, *arguments):
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
        return pool.submit(function, *arguments).result()


def timed_fit(frame, **fields):
    """The held-out scores, the counts of rows, the seconds, and the peak of memory in MB."""
    return alone(_timed, frame, fields)
