"""The study's pieces, and its tables."""

from collections import defaultdict
from typing import NamedTuple

import numpy as np

from bench.coverage.errors import awkward_errors, long_memory
from bench.coverage.origins import pooled_trial
from bench.coverage.processes import PROCESSES, hidden_state
from bench.coverage.trials import ROWS, fit_trial, outside_trial, verdict_trial

EVERY_PROCESS = PROCESSES | awkward_errors(ROWS)
PAST_THE_LIMIT = {f"spells of {rows:,} rows": hidden_state(rows) for rows in (50, 250, 500, 1000, 2500, 5000, 20_000)}
PAST_THE_LIMIT["long memory, H = 0.9"] = long_memory(0.9)


class Tally(NamedTuple):
    missed: float  # the share of runs in which any such bound was below the truth
    withheld: float
    slack: float
    paulin: float


def run_piece(part, name, first, count):
    seeds = range(first, first + count)
    if part == "origins":
        return [pooled_trial(name, seed) for seed in seeds]
    process = (EVERY_PROCESS | PAST_THE_LIMIT)[name]
    if part in ("errors", "slowed"):
        return [outside_trial(process, seed, bases=["errors"]) for seed in seeds]
    if part == "state":
        return [outside_trial(process, seed, bases=[*process.bases][1:]) for seed in seeds]
    return [(fit_trial if part == "fits" else verdict_trial)(process, seed) for seed in seeds]


def _mean(values):
    given = [value for value in values if value is not None]
    return float(np.mean(given)) if given else np.nan


def tally(trials):
    """By basis and claim."""
    grouped = defaultdict(lambda: defaultdict(list))
    for number, records in enumerate(trials):
        for record in records:
            grouped[record["basis"], record["claim"]][number].append(record)
    tallies = {}
    for key, runs in grouped.items():
        records = [record for run in runs.values() for record in run]
        tallies[key] = Tally(
            _mean(any((record["slack"] or 0) < 0 for record in run) for run in runs.values()),
            _mean(record["slack"] is None for record in records),
            _mean(record["slack"] for record in records),
            _mean(record["paulin"] for record in records),
        )
    return tallies
