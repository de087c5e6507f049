"""The forecasts that are fitted at each origin: their values, and the span of the past that they rest on."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

from ergocert.core.features.smoothing import smooth
from ergocert.core.limits import Limits
from ergocert.core.preparation.fit import prepare
from tests.support.samples import read, spec


def smoothed(values, period=1, steps=4, driver=None):
    window = np.array(values, float)[:, None]
    drivers = np.empty((0, len(window) + steps)) if driver is None else np.array([driver], float)
    past, ahead = drivers[:, : len(window), None], drivers[:, len(window) :]
    return smooth(window, period, np.zeros(steps, int), np.arange(1, steps + 1), past, ahead)


def test_smoothing_at_one_rate_is_that_of_pandas():
    values = pd.Series(50 + np.random.default_rng(0).normal(size=100).cumsum())
    found = smoothed(values)["medium"]
    assert found == pytest.approx(values.ewm(alpha=0.3, adjust=False).mean().iloc[-1], rel=1e-12)
    assert found != pytest.approx(values.ewm(alpha=0.31, adjust=False).mean().iloc[-1], rel=1e-6)


def test_on_a_line_theta_keeps_half_the_slope_and_the_damped_trend_fades():
    found = smoothed(10 + 2 * np.arange(48))
    assert found["smoothed"] == pytest.approx(104, abs=0.01)
    assert found["theta"] == pytest.approx([105, 106, 107, 108], abs=0.05)
    assert found["trended"] == pytest.approx([106, 108, 110, 112], abs=0.2)
    rises = np.diff(found["damped"])
    assert (rises[0], rises[1:] / rises[:-1]) == (pytest.approx(1.5, abs=0.2), pytest.approx(0.92))


def test_a_season_is_carried_across_gaps_and_noise_is_no_season():
    values = np.resize([80.0, 100, 140, 80], 48)
    values[[*range(9), 30]] = np.nan
    assert smoothed(values, 4)["blend"] == pytest.approx([80, 100, 140, 80], abs=0.7)
    assert np.ptp(smoothed(np.random.default_rng(0).normal(100, 10, 48), 12)["smoothed"]) < 1


def test_crostons_rate_is_the_size_of_a_sale_times_its_chance():
    # The weights are 0.729, 0.81, 0.9 and 1.
    found = smoothed([6, 0, 2, 0])
    assert found["size"] == pytest.approx((6 * 0.729 + 2 * 0.9) / 1.629)
    assert found["croston"] == pytest.approx((6 * 0.729 + 2 * 0.9) / 3.439)


def test_the_effect_of_a_price_is_measured_in_each_window():
    prices = np.append(np.random.default_rng(0).uniform(1, 2, 96), [1, 2, 1.5, 1])
    sales = 400 * np.exp(-0.5 * prices)
    assert smoothed(sales[:96], driver=prices)["blend"] == pytest.approx(sales[96:], rel=0.02)


def _eventful(days):
    """Two series with a week, promotions, gaps, spikes, shifts and closed days."""
    random, dates, parts = np.random.default_rng(0), pd.date_range("2016", periods=days), []
    for name in "ab":
        promo = (random.random(days) < 0.1).astype(int)
        values = 100 + 10 * (dates.day_of_week == 5) + 30 * promo + random.normal(0, 2, days)
        values *= np.where(random.random(days) < 0.01, 9, 1) * 4.0 ** (np.arange(days) // 330 % 2)
        values *= (dates.day_of_year != 1) & (dates.day_of_week != 6 if name == "a" else True)
        frame = pd.DataFrame({"unique_id": name, "ds": dates, "y": values, "promo": promo})
        parts.append(frame[random.random(days) > 0.03])
    return pd.concat(parts)


def test_nothing_older_than_the_stated_span_reaches_an_input():
    table = read(_eventful(2400))
    fields = {"target": "y", "steps": 2, "known_ahead": ["promo"], "holidays": "US"}
    encoding = prepare(table.take(slice(1600)), spec(**fields), Limits()).encoding
    encoding = encoding.model_copy(update={"outlook": encoding.outlook.model_copy(update={"only_closures": False})})
    points = encoding.rows_of(table)

    def latest_inputs(tick, kept):
        cut = table.take(table.ticks >= tick - kept)
        chosen = points.take(points.ticks == tick)
        return encoding.input_values(cut, replace(chosen, ticks=chosen.ticks - table.ticks[-len(cut)]))

    for tick in (2192, 2376, 2399):
        whole = latest_inputs(tick, tick)
        assert encoding.history < tick
        assert latest_inputs(tick, encoding.history) == pytest.approx(whole, rel=1e-9, abs=1e-9)
        # The control: a shorter span does not do.
        assert latest_inputs(tick, 60) != pytest.approx(whole, rel=1e-3)
