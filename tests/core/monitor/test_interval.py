"""The monitor's interval, at every row of many streams."""

import math

import numpy as np
import pytest

from ergocert.core.bound.two_state import bound
from ergocert.core.monitor.interval import Totals, extend
from tests.support.reference import reference

DELTA = 0.05


def test_reference_values():
    for case in reference("monitor_lower_of_0_1_metric"):
        # 2.5 errors in 50 rows cannot be had, so count them in pairs of rows.
        horizon = 2 if case["n"] == 50 else 1
        metrics = np.asarray(np.arange(horizon * case["n"]) < round(case["r"] * horizon * case["n"]), float)
        _, intervals = extend(Totals(), metrics, horizon, 66 * horizon * math.exp(-case["K"]))
        assert intervals.lower[-1] == pytest.approx(case["lower"], rel=2e-9)


@pytest.mark.slow
def test_it_holds_at_every_row_of_many_streams_where_a_fixed_interval_does_not():
    missed = fixed_missed = 0
    counts = np.arange(1, 10_001)
    for seed in range(300):
        random = np.random.default_rng(seed)
        sticky = np.where(np.cumsum(random.random(10_000) < 0.005) % 2, 0.45, 0.05)
        chances = sticky if seed % 2 else np.full(10_000, 0.25)
        _, found = extend(Totals(), np.asarray(random.random(10_000) < chances, float), 1, DELTA)
        truth = chances.cumsum() / counts
        missed += ((truth < found.lower) | (truth > found.upper)).any()
        fixed_missed += (np.abs(found.empirical - truth) > 1.96 * np.sqrt(truth * (1 - truth) / counts))[30:].any()
    assert missed <= DELTA * 300
    assert fixed_missed > 0.3 * 300


def test_an_error_rate_of_0_4_exceeds_0_25_within_200_rows():
    streams = np.random.default_rng(0).random((201, 2000)) < 0.4
    first = [np.argmax(extend(Totals(), stream * 1.0, 1, DELTA)[1].lower > 0.25) + 1 for stream in streams]
    assert 1 < np.median(first) <= 200


def test_batches_make_no_difference_and_only_whole_blocks_count():
    metrics, totals = np.random.default_rng(0).random(101), Totals()
    for batch in np.split(metrics, [1, 2, 50]):
        totals, intervals = extend(totals, batch, 3, DELTA)
    assert intervals.upper[-1] == pytest.approx(bound(metrics[:99], math.log(66 * 3 / DELTA), 33).value)
