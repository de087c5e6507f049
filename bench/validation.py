"""Study the leaderboard, and the promises about value at risk and classifiers, on simulated rows.

Run `python -m bench.validation leaderboard`, `promises` or `speed`.
"""

import argparse
import resource
import subprocess
import sys
import tempfile
import time
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
from scipy.special import expit, logit, ndtri

from ergocert.core.certificate.bounds.losses import Losses, Subject
from ergocert.core.certificate.bounds.needed_sides import Question
from ergocert.core.certificate.leaderboard.contest import Contest
from ergocert.core.certificate.next_period.entries import Outlook
from ergocert.core.preparation.own_model import prepare_candidates
from ergocert.core.spec import ExternalSpec
from tests.support.samples import autoregression, own_model, table_of


def persistent(random, rows, coefficient):
    """Give an autoregression with a variance of 1."""
    return autoregression(random, rows, coefficient) * np.sqrt(1 - coefficient**2)


def garch(random, rows, persistence=0.98):
    """Give losses with clustered volatility and Student t shocks, and each one's deviation given the past."""
    shocks, variances = random.standard_t(6, rows + 500) / np.sqrt(1.5), [1.0]
    for shock in shocks[:-1].tolist():
        variances.append(1 - persistence + (0.1 * shock**2 + persistence - 0.1) * variances[-1])
    return (shocks * np.sqrt(variances))[500:], np.sqrt(variances)[500:]


def contest(random, rows, memory, is_clustered):
    """Rank ten candidates whose errors share half their variance, and return the names of those that are dropped.

    `best` leads eight others by a hair, which is when it is most easily dropped. `worse` has twice its errors.
    """
    sizes = {"best": 1.0, **{f"rival {place}": 1.001 for place in range(8)}, "worse": 2.0}
    outcomes, shared = 100 * random.normal(size=rows), persistent(random, rows, memory)
    spread = garch(random, rows)[1] if is_clustered else 1.0
    columns = {
        name: outcomes + size * spread * (shared + persistent(random, rows, memory)) for name, size in sizes.items()
    }
    spec = ExternalSpec.parse({"dataset": "", "target": "y", "prediction": list(sizes), "horizon": 1})
    candidates = prepare_candidates(table_of(y=outcomes, **columns), spec)
    found = Contest(candidates.model("best").evidence.rows, candidates.predictions)
    return {one.candidate for one in found.leaderboards(found.whole)[0].leaderboard if not one.contender}


def leaderboard(runs):
    print("| rows | errors | best dropped | worse dropped |\n|--:|---|--:|--:|")
    cases = [(100, 0, False), (1000, 0, False), (1000, 0.8, False), (1000, 0.8, True), (5000, 0.98, True)]
    for rows, memory, is_clustered in cases:
        dropped = [contest(np.random.default_rng(seed), rows, memory, is_clustered) for seed in range(runs)]
        best, worse = (np.mean([name in one for one in dropped]) for name in ("best", "worse"))
        print(
            f"| {rows:,} | autocorrelation {memory}{', GARCH' * is_clustered} | {best:.1%} | {worse:.1%} |", flush=True
        )


def value_at_risk(random, rows, quantile, follows, persistence=0.98):
    """Give GARCH losses with a normal value at risk that either follows their volatility or ignores it."""
    losses, deviations = garch(random, rows, persistence)
    predictions = ndtri(quantile) * (deviations if follows else np.ones(rows))
    return losses, predictions, {"name": "exceedance_rate", "quantile": quantile}


def loans(random, rows, rate, cycle, metric="auc", strength=1.5):
    """Give events whose odds follow a score and a slow cycle, of the size `cycle`, that the model does not see."""
    logits = logit(rate) - strength**2 / 2.5 + strength * random.normal(size=rows)
    events = random.random(rows) < expit(logits + cycle * persistent(random, rows, 0.99))
    return events.astype(int), expit(logits), metric


PROMISES = {
    "99% value at risk that follows GARCH": (1000, partial(value_at_risk, quantile=0.99, follows=True)),
    "99% value at risk that ignores GARCH": (1000, partial(value_at_risk, quantile=0.99, follows=False)),
    "the same, on one year": (250, partial(value_at_risk, quantile=0.99, follows=False)),
    "the same, on ten years": (2500, partial(value_at_risk, quantile=0.99, follows=False)),
    "99.9% value at risk that ignores GARCH": (2500, partial(value_at_risk, quantile=0.999, follows=False)),
    "95% value at risk that ignores GARCH": (1000, partial(value_at_risk, quantile=0.95, follows=False)),
    "AUC, 30% events": (1000, partial(loans, rate=0.3, cycle=0)),
    "AUC, 10% events in clusters": (4000, partial(loans, rate=0.1, cycle=1)),
    "AUC, 1% events": (5000, partial(loans, rate=0.01, cycle=0)),
    "AUC, 1% events in clusters": (20_000, partial(loans, rate=0.01, cycle=1)),
    "calibration error, true probabilities": (4000, partial(loans, rate=0.2, cycle=0, metric="calibration_error")),
    "calibration error, events in clusters": (4000, partial(loans, rate=0.1, cycle=0.7, metric="calibration_error")),
}


def promise(random, rows, process):
    """Promise a metric from the first rows, and return its two ends and what the period then measured."""
    outcomes, predictions, metric = process(random, rows + rows // 4)
    table = table_of(y=outcomes[:rows], p=predictions[:rows])
    evidence = own_model(table, target="y", prediction="p", metric=metric, horizon=1).evidence
    past = evidence.rows
    scored = Losses.of(past.main, evidence.predictions["external"], past.outcomes)
    entry = Outlook(Subject.held_out(past, past.main, scored, "external"), Question.of(past.metric)).entry()
    if not entry.stands:
        return np.nan, np.nan, np.nan
    later = slice(rows, rows + entry.period.steps)
    ahead = logit(predictions[later]) if past.spec.is_of_classes else predictions[later]
    return entry.lower, past.metric.measure_uncapped(ahead, 1.0 * outcomes[later]), entry.bound


def promises(runs):
    print("| case | rows | given | under the lower end | over the upper end | median ends |\n|---|--:|--:|--:|--:|---|")
    for name, (rows, process) in PROMISES.items():
        found = np.array([promise(np.random.default_rng(seed), rows, process) for seed in range(runs)])
        lower, measured, upper = (given := found[~np.isnan(found[:, 0])]).T
        shares = " | ".join(
            f"{one:.1%}" for one in (len(given) / runs, np.mean(measured < lower), np.mean(measured > upper))
        )
        print(f"| {name} | {rows:,} | {shares} | {np.median(lower):.3f} to {np.median(upper):.3f} |", flush=True)


def speed(_):
    """Time `ergocert certify` on twenty candidates and a million rows: of one series, and of a cross-validation."""
    random, names = np.random.default_rng(0), [f"model_{place}" for place in range(20)]
    series, origins, steps = np.indices((1000, 100, 10)).reshape(3, -1)
    days = pd.date_range("2020", periods=1001).strftime("%F").to_numpy()
    layouts = {
        "one series": {"time": pd.date_range("2020", periods=len(series), freq="min")},
        "1,000 series": {"unique_id": series, "cutoff": days[10 * origins], "ds": days[10 * origins + steps + 1]},
    }
    for layout, columns in layouts.items():
        frame = pd.DataFrame(columns | {"y": random.normal(100, 20, len(series)).round(1)})
        for place, name in enumerate(names):
            frame[name] = (frame.y + random.normal(0, 5 + place / 4, len(frame))).round(1)
        with tempfile.TemporaryDirectory() as folder:
            frame.to_parquet(file := Path(folder) / "backtest.parquet")
            command = [sys.executable, "-m", "ergocert.app", "certify", file, "--target", "y"]
            before, started = resource.getrusage(resource.RUSAGE_CHILDREN), time.perf_counter()
            subprocess.run([*command, *(f"--prediction={name}" for name in names)], check=True, stdout=subprocess.PIPE)
            after, wall = resource.getrusage(resource.RUSAGE_CHILDREN), time.perf_counter() - started
        used = after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime
        print(f"{layout}: {used:.1f} s of CPU, {wall:.1f} s in all, at most {after.ru_maxrss / 2**20:.2f} GB so far")


if __name__ == "__main__":
    studies, parser = {one.__name__: one for one in (leaderboard, promises, speed)}, argparse.ArgumentParser()
    parser.add_argument("study", choices=studies)
    parser.add_argument("--runs", type=int, default=400)
    options = parser.parse_args()
    studies[options.study](options.runs)
