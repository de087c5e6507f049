"""The benchmark's pieces. Each runs alone, in a new process, on every core."""

import json
import os
import resource
import time

import numpy as np
from scipy.signal import lfilter

from ergocert.core.compute import Compute
from ergocert.core.limits import Limits
from ergocert.core.preparation.fit import prepare
from tests.support.samples import entry, read, run_fit, spec, table_of
from tests.support.shared import SHARED


def tasks():
    return json.loads((SHARED / "tasks.json").read_text())["tasks"]


def load(name):
    task = tasks()[name]
    return task, read((SHARED / "data" / task["file"]).read_bytes(), **task["upload"])


def timed_fit(table, device="cpu", threads=None, **fields):
    """A tiny fit comes first, so that loading the compiled kernel is not timed."""
    compute = Compute(device, threads=threads or os.cpu_count())
    run_fit(table.take(slice(600)), compute, **fields | {"effort": "quick", "network": {"depth": 0}})
    start = time.perf_counter()
    fit = run_fit(table, compute, **fields)
    return fit, time.perf_counter() - start


def task(name, temperature, effort, seed, device="cpu"):
    found, table = load(name)
    fit, seconds = timed_fit(table, device, **found["spec"], temperature=temperature, effort=effort, seed=seed)
    return {
        "tightest_bound": entry(fit.findings, "observed", "pac_bayes").bound,
        "long_run_bound": entry(fit.findings, "long_run", "pac_bayes").bound,
        "holdout_score": fit.findings.scores["holdout"]["mean"][found["score"]],
        "shape": [fit.model.network.depth, fit.model.network.width],
        "seconds": seconds,
    }


def rows_of(name):
    found, table = load(name)
    return prepare(table, spec(**found["spec"]), Limits())


def boosting(name):
    from sklearn import ensemble

    rows = rows_of(name)
    is_square = not rows.spec.is_of_classes
    model = (ensemble.HistGradientBoostingRegressor if is_square else ensemble.HistGradientBoostingClassifier)(
        random_state=0
    )
    model.fit(rows.inputs[rows.training], rows.outcomes[rows.training, 0])
    errors = model.predict(rows.inputs[rows.held_out]) - rows.outcomes[rows.held_out, 0]
    return float(np.sqrt(np.mean(errors**2)) if is_square else np.mean(errors != 0))


def linear(seed):
    noise = np.random.default_rng(seed).normal(size=10_000)
    values = lfilter([1], np.poly([0.98, 0.8]), noise)
    table, fields = (
        table_of(y=values + 0.3 * np.tanh(values / 20)),
        {"target": "y", "inputs": {"y": [1, 2, 3, 4, 5, 6]}},
    )
    fit, seconds = timed_fit(table, **fields, temperature="most_accurate", effort="standard", seed=seed)
    rows = prepare(table, spec(**fields), Limits())
    design = np.column_stack([rows.inputs, np.ones(len(rows))])
    errors = design @ np.linalg.lstsq(design[rows.training], rows.outcomes[rows.training, 0])[0] - rows.outcomes[:, 0]
    ratio = fit.findings.scores["holdout"]["mean"]["rmse"] / np.sqrt(np.mean(errors[rows.held_out] ** 2))
    return {"ratio": ratio, "correlation": np.corrcoef(rows.inputs[:, :2].T)[0, 1], "seconds": seconds}


def rows(count, device="cpu", threads=None):
    drivers = lfilter([1], [1, -0.5], np.random.default_rng(0).normal(size=(5, count)))
    outcomes = np.sin(drivers[0]) + np.abs(drivers[1]) * np.tanh(drivers[2]) + 0.3 * drivers[4]
    table = table_of(y=outcomes, **{f"x{index}": driver for index, driver in enumerate(drivers[:4])})
    inputs = {"y": [1, 2, 3, 4]} | {f"x{index}": [0] for index in range(4)}
    _, seconds = timed_fit(table, device, threads, target="y", inputs=inputs, effort="quick")
    return {"seconds": seconds, "bytes": 1024 * resource.getrusage(resource.RUSAGE_SELF).ru_maxrss}


def peer(name, depth, width, method, setting):
    from bench.sampler.peers import run_peer

    return run_peer(rows_of(name), depth, width, method, setting)


def kernel():
    from bench.sampler.peak import measure_kernel

    return measure_kernel()


def run_piece(kind, *arguments):
    return {work.__name__: work for work in (task, boosting, linear, rows, peer, kernel)}[kind](*arguments)
