"""The sampler against its targets. It can be interrupted and run again. Keep the machine quiet.

    python -m bench.sampler [tasks] [linear] [peers] [kernel] [rows]

Exits 1 if a target is missed.
"""

import argparse
import statistics
import sys

from bench.resume import run_pieces
from bench.sampler import fits

SEEDS = (0, 1, 2)
PEERS = (("NUTS", 7), ("NUTS", 10), ("tempered SMC", 64), ("tempered SMC", 256))


def measure(pieces):
    return list(run_pieces("sampler", fits.run_piece, pieces, alone=True).values())


def row(what, found, target, seconds=None, beside=""):
    met = found <= target
    taken = "" if seconds is None else f"{seconds:.0f}"
    print(f"| {what} | {found:.4g} | {target:.4g} | {'yes' if met else 'NO'} | {taken} | {beside} |", flush=True)
    return met


def median(runs, name):
    return statistics.median(run[name] for run in runs)


def tasks():
    for name, task in fits.tasks().items():
        tight, accurate = (
            measure([("task", name, goal, "standard", seed) for seed in SEEDS])
            for goal in ("tightest", "most_accurate")
        )
        (boosting,) = measure([("boosting", name)])
        for figure, target in task["target"].items():
            runs, beside = (accurate, f"boosting {boosting:.4g}") if figure == "holdout_score" else (tight, "")
            yield row(f"{name}: {figure}", median(runs, figure), target, median(runs, "seconds"), beside)


def linear():
    runs = measure([("linear", seed) for seed in SEEDS])
    beside = f"lags correlated {min(run['correlation'] for run in runs):.4f}"
    yield row("nearly linear: RMSE ÷ least squares'", median(runs, "ratio"), 1.02, median(runs, "seconds"), beside)


def peers():
    """Each peer is judged at its best setting. Ours is the least effort that matches it, as the median of the seeds."""
    ours = [
        measure([("task", "laser", "most_accurate", effort, seed) for seed in SEEDS])
        for effort in ("quick", "standard")
    ]
    shape = ours[-1][0]["shape"]
    theirs = measure([("peer", "laser", *shape, *setting) for setting in PEERS])
    for peer in dict(PEERS):
        settings = [run for run, (name, _) in zip(theirs, PEERS, strict=True) if name == peer]
        best = min(settings, key=lambda run: run["holdout_score"])
        runs = next((runs for runs in ours if median(runs, "holdout_score") <= best["holdout_score"]), ours[-1])
        beside = "; ".join(f"{run['holdout_score']:.3g} in {run['seconds']:.0f} s" for run in settings)
        yield row(
            f"laser: RMSE beside {peer}",
            median(runs, "holdout_score"),
            best["holdout_score"],
            median(runs, "seconds"),
            beside,
        )
        yield row(f"laser: time ÷ that of {peer}", median(runs, "seconds") / best["seconds"], 0.1)


def kernel():
    """The targets are lower limits, so their inverses are shown."""
    (found,) = measure([("kernel",)])
    beside = f"{found['kernel'] / 1e9:.0f} of {found['peak'] / 1e9:.0f} billion a second"
    yield row("kernel: multiply-add peak ÷ its rate", found["peak"] / found["kernel"], 2, beside=beside)
    beside = f"{found['speed_up']:.2f} times faster; pure multiply-adds {found['peak_speed_up']:.2f}"
    yield row("kernel: time on two threads ÷ on one", 1 / found["speed_up"], 1 / 1.7, beside=beside)


def rows():
    small, large = measure([("rows", 100_000), ("rows", 1_000_000)])
    yield row("time for 1,000,000 rows ÷ for 100,000", large["seconds"] / small["seconds"], 12, large["seconds"])
    yield row("peak memory for 1,000,000 rows, GB", large["bytes"] / 1e9, 2)


def main():
    parts = {part.__name__: part for part in (tasks, linear, peers, kernel, rows)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", default=list(parts))
    chosen = parser.parse_args().parts
    print("| figure | found | at most | met | seconds | beside |\n|---|--:|--:|---|--:|---|")
    met = [met for name in chosen for met in parts[name]()]
    sys.exit(not all(met))


if __name__ == "__main__":
    main()
