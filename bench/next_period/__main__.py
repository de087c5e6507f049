"""How often the next period passes each end of its promise. It can be interrupted and run again.

    python -m bench.next_period [--runs 200] [real] [simulated]

Exits 1 if on real series the absolute error passes its upper end in over 5% of all windows or 8% of any kind, or is
given one in under 98%. The other metrics and the simulated cases are only reported.
"""

import argparse
import sys

import pandas as pd

from bench.next_period.cases import SIMULATED, real_series
from bench.next_period.trials import MAIN, run_piece
from bench.resume import run_pieces

MOST_PASSED, MOST_IN_A_KIND, LEAST_GIVEN = 0.05, 0.08, 0.98
_ROUNDING = 1e-9


def print_row(label, records):
    """The share of promises whose upper end was passed."""
    given = records[records.given]
    above, below = (given.came > given.upper + _ROUNDING).mean(), (given.came < given.lower - _ROUNDING).mean()
    widths = (given.upper / given.measured).quantile([0.5, 0.9]) if (given.measured >= 0).all() else []
    cells = [label, f"{len(records):,}", *(f"{share:.1%}" for share in (records.given.mean(), above, below))]
    print("|", " | ".join([*cells, *([f"{width:.2f}" for width in widths] or ["", ""])]), "|")
    return above


def print_heading(title):
    print(f"\n| {title} | cases | given | upper end passed | lower end passed | median width | 90th percentile |")
    print("|---|--:|--:|--:|--:|--:|--:|")


def report_real(records):
    """Whether every target was met."""
    main = records[records.metric == MAIN]
    print_heading("real series")
    is_met = print_row(MAIN, main) <= MOST_PASSED and main.given.mean() >= LEAST_GIVEN
    for kind, labels in pd.DataFrame(main.kinds.tolist(), main.index).items():
        for label, some in main.groupby(labels):
            is_met &= print_row(f"{kind}: {label}", some) <= MOST_IN_A_KIND
    for metric, some in records[records.metric != MAIN].groupby("metric"):
        print_row(metric, some)
    return is_met


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", default=["real", "simulated"])
    parser.add_argument("--runs", type=int, default=200, help="Of each simulated case.")
    options, is_met = parser.parse_args(), True
    print("A width is the upper end over the measured error.")
    if "real" in options.parts:
        results = run_pieces("next_period", run_piece, [("real", name, 0) for name in real_series()])
        is_met = report_real(pd.DataFrame([record for found in results.values() for record in found]))
    if "simulated" in options.parts:
        results = run_pieces("next_period", run_piece, [("simulated", name, options.runs) for name in SIMULATED])
        print_heading("simulated")
        for (_, name, _), found in results.items():
            print_row(name, pd.DataFrame(found))
    sys.exit(not is_met)


if __name__ == "__main__":
    main()
