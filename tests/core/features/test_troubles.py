"""Forecasts of the series that trouble planners: spikes, shifts, launches, constants, short pasts and holidays."""

from pathlib import Path

import holidays
import numpy as np
import pandas as pd
import pytest

from ergocert.core.limits import Limits
from ergocert.core.model import Model
from ergocert.core.model.forecast import ForecastOptions, forecast, rows_ahead
from ergocert.core.model.predict import input_matrix
from ergocert.core.model.start import Start
from ergocert.core.preparation.fit import prepare
from tests.support.samples import read, run_fit, spec

FILES = Path(__file__).with_name("troubles")


@pytest.mark.parametrize(
    ("name", "fields", "expected", "within"),
    [
        ("level-shift", {}, [0, 0, 0], 1),
        ("leading-zeros", {}, [100, 100, 100], 5),
        ("one-spike", {}, [100, 100, 100], 3),
        ("constant-in-panel", {}, [1e6, 1e6, 1e6], 3e4),
        ("constant-alone", {}, [0, 0, 0], 0),
        ("monthly-36-refused", {}, [180, 100, 100], 3),
        ("short-monthly", {"steps": 12}, [180] + [100] * 11, 3),
        ("holidays-weekly", {"holidays": "DE"}, [400, 400, 500], 8),
        ("holiday-closed", {"holidays": "US"}, [100, 0, 100], 3),
    ],
)
def test_the_first_series_of_each_file_is_forecast_from_the_stored_rows(name, fields, expected, within):
    result = run_fit(read((FILES / f"{name}.csv").read_bytes()), **{"target": "y", "steps": 3, "holdout": 0} | fields)
    path = forecast(result.model, "mean", Start(result.latest_rows), ForecastOptions())["path"]
    assert [entry["value"] for entry in path[: len(expected)]] == pytest.approx(expected, abs=within)
    if name == "constant-in-panel":
        assert [entry["value"] for entry in path[-3:]] == [0, 0, 0]


def ahead(values, frequency="D", steps=3, start="2021-01-04", **fields):
    """Give the level, the scale and the scaled inputs at each step. Further columns of `values` are known ahead."""
    frame = pd.DataFrame(values if isinstance(values, dict) else {"y": values})
    table = read(frame.assign(ds=pd.date_range(start, periods=len(frame), freq=frequency)))
    known = [name for name in frame if name != "y"]
    rows = prepare(table, spec(target="y", steps=steps, holdout=0, known_ahead=known, **fields), Limits())
    model = Model.of_one(rows.shapes[0], rows.encoding, np.zeros(rows.shapes[0].parameters))
    inputs = input_matrix(model, table, rows_ahead(model, table, table.last_outcomes(["y"])))
    is_relative = [rows.encoding.is_relative(one) and one.summary.statistic != "zero" for one in rows.encoding.inputs]
    return inputs[:, -2], inputs[:, -1], inputs[:, is_relative]


def noise(count, size=2.0):
    return np.random.default_rng(1).normal(0, size, count)


@pytest.mark.parametrize("spikes", [{-1: 9e3}, {-2: -700}, {-3: 400, -2: 500}, {-20: 900, -6: 9e5}, {-7: 0}])
def test_no_input_feels_a_spike(spikes):
    values = 100 + noise(150)
    values[list(spikes)] = list(spikes.values())
    _, scale, inputs = ahead(values)
    assert np.abs(inputs - 100).max() < 12
    assert 1 < scale.max() < 6


@pytest.mark.parametrize(("before", "after", "age"), [(100, 160, 6), (100, 20, 25), (0, 80, 10), (-50, 50, 40)])
def test_every_input_follows_a_shift(before, after, age):
    values = np.where(np.arange(160) < 160 - age, before, after)
    assert np.abs(ahead(values + noise(160) * (values != 0))[2] - after).max() < 12


def test_a_short_stay_away_is_forgotten_and_a_yearly_peak_is_no_spike():
    values = 100 + noise(160)
    values[-15:-10] = 0
    assert ahead(values)[0] == pytest.approx(100, abs=6)
    peaks = np.roll(np.resize([300.0] + [100] * 11, 36), 1) + noise(36)
    assert ahead(peaks, "MS")[0] == pytest.approx([100, 300, 100], abs=8)


@pytest.mark.parametrize("value", [3, 0.1, -7.3, 1e20])
def test_a_constant_is_forecast_exactly(value):
    level, scale, _ = ahead(np.full(50, value))
    assert (level.tolist(), scale.tolist()) == ([value] * 3, [0] * 3)


def test_a_closed_weekday_is_exactly_zero():
    level, scale, _ = ahead(((100 + noise(140, 20)) * (np.arange(140) % 7 != 1)).round())
    assert [(level == 0).tolist(), (scale == 0).tolist()] == [[False, True, False]] * 2


def test_days_that_are_known_to_be_closed_are_exactly_zero():
    is_open = np.append(np.random.default_rng(0).random(200) > 0.06, [1, 0, 1]).astype(int)
    level, scale, _ = ahead({"y": np.append((100 + noise(200)) * is_open[:200], [np.nan] * 3), "open": is_open})
    assert (level[1], scale[1]) == (0, 0)
    assert level == pytest.approx([100, 0, 100], abs=3)


def test_a_rare_promotion_is_no_spike():
    promo = np.append(np.arange(300) % 37 == 20, [0, 1, 0]).astype(int)
    level = ahead({"y": np.append(100 + noise(300) + 200 * promo[:300], [np.nan] * 3), "promo": promo})[0]
    assert level == pytest.approx([100, 300, 100], abs=10)


def test_each_holiday_and_the_day_before_it_has_its_own_effect():
    days = pd.date_range("2021-01-04", "2023-11-20")
    names = holidays.country_holidays("US", years=range(2021, 2024))
    is_feast = np.array(["Thanksgiving" in names.get(day, "") for day in days])
    values = (100 + noise(len(days))) * ~is_feast * (1 + np.roll(is_feast, -1))
    level = ahead(values, steps=4, holidays="US")[0]
    assert (level, level[2]) == (pytest.approx([100, 200, 0, 100], abs=6), 0)


def test_a_date_that_is_closed_every_year_needs_no_holidays():
    days = pd.date_range("2021-01-04", "2023-12-23")
    values = (100 + noise(len(days))) * ~((days.month == 12) & (days.day == 25))
    assert ahead(values)[0] == pytest.approx([100, 0, 100], abs=3)


def test_easter_moves_between_months():
    # Good Friday and Easter Monday were both in April for seven years, and in 2024 one was in March.
    months = pd.date_range("2008-01", "2024-05", freq="MS")
    days = pd.Series(1, pd.to_datetime(list(holidays.country_holidays("DE", years=range(2008, 2025)))))
    truth = 900 - 30 * days.resample("MS").sum().reindex(months).to_numpy()
    level = ahead((truth + noise(len(months)))[:-3], "MS", start="2008-01", holidays="DE")[0]
    assert level == pytest.approx(truth[-3:], abs=8)


def test_more_rows_never_lose_the_forecast():
    for count in (3, 4, 12, 13, 23, 24, 25, 35):
        assert ahead(100 + noise(count), "MS")[0] == pytest.approx(100, abs=8)
