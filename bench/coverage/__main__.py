"""How often each bound is below the truth, beside the usual bounds. It can be interrupted and run again.

    python -m bench.coverage [--times 1] [errors] [verdicts] [state] [origins] [fits] [slowed]

Exits 1 if one of our bounds misses more often than δ, or has more slack than Paulin's. The slowed part is there to
find where the estimate fails, so it is only reported.
"""

import argparse
import math
import sys

from bench.coverage.origins import POOLED
from bench.coverage.peers import PEERS
from bench.coverage.processes import PROCESSES
from bench.coverage.study import EVERY_PROCESS, PAST_THE_LIMIT, run_piece, tally
from bench.coverage.trials import DELTA
from bench.resume import run_pieces

PIECES = 10
# Each part's processes and runs.
PARTS = {
    "errors": (EVERY_PROCESS, 1000),
    "verdicts": (EVERY_PROCESS, 300),
    "state": (PROCESSES, 200),
    "origins": (POOLED, 400),
    "fits": (PROCESSES, 10),
    "slowed": (PAST_THE_LIMIT, 500),
}


def number(value):
    return "" if math.isnan(value) else f"{value:.3f}"


def print_part(part, names, runs):
    """Whether every target was met."""
    size = -(-runs // PIECES)
    pieces = [(part, name, first, min(size, runs - first)) for name in names for first in range(0, runs, size)]
    results, passed = run_pieces("coverage", run_piece, pieces), True
    print(f"\n{part}: {runs:,} runs each, δ = {DELTA}\n")
    print("| process | method | claim | missed | withheld | mean slack | Paulin's |\n|---|---|---|--:|--:|--:|--:|")
    for name in names:
        trials = [trial for piece, found in results.items() if piece[1] == name for trial in found]
        for (basis, claim), found in tally(trials).items():
            shares = f"{found.missed:.1%} | {found.withheld:.0%}"
            print(f"| {name} | {basis} | {claim} | {shares} | {number(found.slack)} | {number(found.paulin)} |")
            passed &= basis in PEERS or not (found.missed > DELTA or found.slack > found.paulin)
    return passed or part == "slowed"


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", default=list(PARTS))
    parser.add_argument("--times", type=float, default=1, help="Multiplies the number of runs.")
    options = parser.parse_args()
    passed = [print_part(part, PARTS[part][0], round(options.times * PARTS[part][1])) for part in options.parts]
    sys.exit(not all(passed))


if __name__ == "__main__":
    main()
