"""How often a withheld long-run bound is given a false cause, and how often a plain one is named.

python -m bench.causes [RUNS]
"""

import sys

import numpy as np

from tests.support.unsteady import CALENDARS, CHANGING, SEASONAL, STATIONARY, dependence_of, is_false, steady

SHAPES = [("no dates", 300), ("no dates", 4000), ("hourly", 4000), ("daily", 600), ("daily", 2000), ("monthly", 120)]
YEARS = [("hourly", 0.5), ("daily", 0.5), ("daily", 1), ("daily", 1.6), ("daily", 2.5), ("daily", 5), ("monthly", 10)]
CHANGING_SHAPES = [("no dates", 300), ("daily", 2000), ("no dates", 4000)]
PAST_THE_LIMIT = {"AR, φ = 0.999": lambda random, rows: steady(random, rows, 0.999)}


def show(name, make, shapes, runs):
    """Print the share of runs that name a false cause, or for a series that changes, its true one."""
    for of in ("errors", "state"):
        shares, withheld = [], []
        for place, (calendar, rows) in enumerate(shapes):
            year = [CALENDARS[calendar][2]] if name in SEASONAL else []
            paths = (make(np.random.default_rng([place, seed]), rows, *year) for seed in range(runs))
            reports = [dependence_of(path, calendar, of) for path in paths]
            withheld += [found.status == "withheld" for found in reports]
            counted = [one.cause == name if name in CHANGING else is_false(one, bool(year)) for one in reports]
            shares.append(np.mean(counted))
        each = " ".join(f"{share:.0%}" for share in shares)
        print(f"{name}, of {of}: {np.mean(shares):.1%} ({each}); {np.mean(withheld):.0%} withheld", flush=True)


def main(runs):
    by_years = [(calendar, round(years * CALENDARS[calendar][2])) for calendar, years in YEARS]
    for kinds, shapes in ((STATIONARY | PAST_THE_LIMIT, SHAPES), (SEASONAL, by_years), (CHANGING, CHANGING_SHAPES)):
        print(f"\nOver all, and for each of {shapes}:")
        for name, make in kinds.items():
            show(name, make, shapes, runs)


if __name__ == "__main__":
    main(int(sys.argv[1]) if sys.argv[1:] else 20)
