"""The five tasks' time and quality, beside an earlier commit in the same run.

    python -m bench.speed [--commit 5eff241] [--seeds 0 1 2] [--tasks laser bike]

Each fit runs alone, in a new process, on every core. The two versions take turns, so that a noisy spell hits both.
"""

import argparse
import json
import os
import statistics
import subprocess
import sys
import tempfile
from itertools import product
from pathlib import Path

from bench.resume import ROOT
from tests.support.shared import SHARED

PROGRAM = "import json, sys; from bench.sampler.fits import task; print(json.dumps(task(*json.loads(sys.argv[1]))))"


def check_out(commit, folder):
    """With a package of its own beside it, which comes before the installed one."""
    (tree := folder / "tree").mkdir()
    archive = subprocess.run(["git", "archive", commit], cwd=ROOT, capture_output=True, check=True).stdout
    subprocess.run(["tar", "-x"], input=archive, cwd=tree, check=True)
    (folder / "shared").symlink_to(SHARED.resolve())
    package = (tree / "package").rename(tree / "ergocert")
    for name in ("app", "core", "migrations", "store", "worker"):
        (tree / name).rename(package / name)
    return tree


def run_task(tree, *arguments):
    command, environment = (
        [sys.executable, "-c", PROGRAM, json.dumps(arguments)],
        os.environ | {"PYTHONPATH": str(tree)},
    )
    return json.loads(subprocess.run(command, cwd=tree, env=environment, stdout=subprocess.PIPE, check=True).stdout)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--commit", default="5eff241")
    parser.add_argument("--seeds", type=int, nargs="+", default=[0, 1, 2])
    parser.add_argument("--tasks", nargs="+", default=["seattle", "occupancy", "laser", "bike", "traffic"])
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        trees = check_out(options.commit, Path(folder)), ROOT
        print("| task | temperature | seconds then | now | times as fast | bound | change | score | change |")
        for name, temperature in product(options.tasks, ("tightest", "most_accurate")):
            runs = [[run_task(tree, name, temperature, "standard", seed) for tree in trees] for seed in options.seeds]
            (slow, fast), *figures = (
                [statistics.median(run[key] for run in side) for side in zip(*runs, strict=True)]
                for key in ("seconds", "tightest_bound", "holdout_score")
            )
            changes = " | ".join(f"{new:.4g} | {new / old - 1:+.1%}" for old, new in figures)
            print(f"| {name} | {temperature} | {slow:.1f} | {fast:.1f} | {slow / fast:.1f} | {changes} |", flush=True)


if __name__ == "__main__":
    main()
