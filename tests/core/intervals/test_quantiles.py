"""The multi-level quantile tracker, and the scale that it works in."""

import numpy as np
import pytest
from scipy.optimize import isotonic_regression

from ergocert.core.intervals import quantiles
from ergocert.core.intervals.calibration import issue_intervals
from ergocert.core.intervals.quantiles import Forecasts, QuantileTracker, isotonic
from ergocert.core.intervals.starts import fit_ladder
from ergocert.core.intervals.state import Ladder
from ergocert.core.intervals.windows import Windows
from tests.support.samples import own_model, read, shops

LEVELS = [0.1, 0.45, 0.5, 0.9]


def forecasts(outcomes, distance=1, low=-np.inf):
    count = len(outcomes)
    origins, ones = np.arange(count), np.ones(count, int)
    limits = np.tile([low, np.inf], (count, 1))
    return Forecasts(
        origins, origins + distance, ones, 0 * ones, 0.0 * ones, 1.0 * ones, ones[:, None] * 1.0, limits, outcomes
    )


def started(distance=1):
    return QuantileTracker(Ladder(starts=[[-1.0], [0.0], [0.0], [1.0]]), LEVELS, np.array([distance]), 1, 0)


def tracked(outcomes, distance=1, is_whole=False, low=-np.inf):
    tracker, given = started(distance), forecasts(outcomes, distance, low)
    tracker.observe(given)
    return tracker.issue(given, is_whole)


def test_the_projection_is_the_isotonic_regression():
    values = np.random.default_rng(0).normal(size=(200, 6)) + 0.5 * np.arange(6)
    assert isotonic(values) == pytest.approx(np.array([isotonic_regression(row).x for row in values]))


@pytest.mark.parametrize("distance", [1, 3])
def test_it_follows_the_rule_to_the_letter(distance):
    outcomes, history, issued = np.random.default_rng(0).normal(size=200), [np.zeros(4)] * distance, []
    for origin, outcome in enumerate(outcomes):
        issued.append(isotonic_regression(np.array([-1, 0, 0, 1]) + history[origin]).x)
        history.append(history[-1] + 0.05 / distance * (np.array(LEVELS) - (outcome <= issued[-1])))
    assert tracked(outcomes, distance) == pytest.approx(np.array(issued))


def test_the_levels_hold_under_drift_and_never_cross(monkeypatch):
    outcomes = np.random.default_rng(0).normal(np.repeat([0, 2, -1, 1], 1500), np.repeat([1, 0.1, 3, 1], 1500))
    issued = tracked(outcomes)
    assert (outcomes[:, None] <= issued).mean(axis=0) == pytest.approx(LEVELS, abs=0.01)
    assert (np.diff(issued) >= 0).all()
    monkeypatch.setattr(quantiles, "LEARNING_RATE", 0.0)
    assert (outcomes[:, None] <= tracked(outcomes)).mean(axis=0) != pytest.approx(LEVELS, abs=0.1)


def test_a_count_keeps_its_range_and_each_level_lies_between_the_two_shares():
    outcomes = np.random.default_rng(0).poisson(0.7, 4000) * 1.0
    issued = tracked(outcomes, is_whole=True, low=0)
    assert (issued.min(), (issued % 1).max()) == (0, 0)
    assert ((outcomes[:, None] < issued).mean(axis=0) <= np.array(LEVELS) + 0.01).all()
    assert ((outcomes[:, None] <= issued).mean(axis=0) >= np.array(LEVELS) - 0.01).all()


def test_the_starts_are_the_errors_quantiles():
    errors = np.random.default_rng(0).exponential(size=20_000)
    starts = np.array(fit_ladder(forecasts(errors), LEVELS, len(errors)).starts)[:, 0]
    assert starts == pytest.approx(-np.log1p(-np.array(LEVELS)), abs=0.04)


def test_a_window_skips_gaps_and_no_other_series_rounds_it():
    keys, values = np.array([101, 102, 103, 205, 206, 208]), np.array([[1e18, np.nan, 1e18, 1e-3, 0, 0]])
    means, counts = Windows(keys, values, 100).means(np.array([103, 204, 206, 208]), 3)
    np.testing.assert_array_equal([means[0], counts[0]], [[1e18, np.nan, 5e-4, 0], [2, 0, 2, 2]])


def test_each_series_has_a_width_of_its_own_size_whatever_its_neighbours_or_one_spike():
    frame = shops(6).drop(columns="region")
    frame.loc[frame.shop == "S0", ["sales", "guess"]] = 0.0
    frame.loc[frame.shop == "S1", ["sales", "guess"]] = 3.0

    def last_widths(frame):
        model = own_model(read(frame, series_by="shop"), target="sales", prediction="guess", interval={})
        lower, upper, _ = issue_intervals(model.table, model.evidence)
        return (upper - lower)[-6:]

    widths, means = last_widths(frame), frame.guess.to_numpy()[139::140]
    assert (widths[0], widths[1] < 0.1) == (0, True)
    assert widths[2:] / means[2:] == pytest.approx(2 * 1.645 * 0.03, rel=0.4)
    frame.loc[2 * 140 + 120, "sales"] *= 1000
    assert last_widths(frame)[2] < 2 * widths[2]


def test_neither_closed_sundays_nor_the_zeros_before_a_launch_mislead_the_scale():
    frame = shops(4, 210).drop(columns="region")
    is_shut = (frame.shop == "S0") & (frame.day.dt.day_of_week == 6)
    frame.loc[is_shut | ((frame.shop == "S1") & (frame.index % 210 < 180)), ["sales", "guess"]] = 0.0
    model = own_model(read(frame, series_by="shop"), target="sales", prediction="guess", interval={})
    lower, upper, _ = issue_intervals(model.table, model.evidence)
    widths, means = (upper - lower)[-8:], model.evidence.predictions["external"][-8:]
    assert (widths[4], means[4]) == (0, 0)
    ratios = widths[[0, 2, 3, 6, 7, 1, 5]] / means[[0, 2, 3, 6, 7, 1, 5]] / (2 * 1.645 * 0.03)
    assert ratios[:5] == pytest.approx(1, rel=0.4)
    # The launch itself was a large change, which still counts.
    assert 1 < ratios[5:].min() <= ratios[5:].max() < 3
