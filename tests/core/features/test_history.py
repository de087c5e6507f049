"""Summaries of a series' past: their values, and that nothing later, and no other series, reaches them."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from ergocert.core.features.history import History, Summary
from ergocert.core.limits import Limits
from ergocert.core.origins.paths import Origins
from ergocert.core.origins.points import Points
from ergocert.core.preparation.fit import prepare
from tests.support.samples import load, read, shops, spec

# Step 5 is missing.
TABLE = read(pd.DataFrame({"t": [0, 1, 2, 3, 4, 6, 7, 8], "y": [3.0, 1, 4, 1.5, 5, 2, 6, 10]}))


@pytest.mark.parametrize(
    ("summary", "by_step"),
    [
        ({"statistic": "latest", "count": 4}, [10, 10, 10]),
        ({"statistic": "mean", "count": 4}, [6, 6, 6]),
        ({"statistic": "mean", "skip": 1}, [6, 6, 6]),
        ({"statistic": "mean", "period": 2, "count": 3}, [3.75, 17 / 3, 3.75]),
        ({"statistic": "median", "period": 2, "count": 4}, [1.5, 4.5, 1.5]),
        ({"statistic": "mean", "period": 2, "recent": 1}, [14, 18, 14]),
        ({"statistic": "mean", "period": 2, "recent": 1, "half_life": 1}, [14, 14, 8]),
        ({"statistic": "mean", "period": 2, "recent": 1, "by_ratio": True}, [18, 30, 18]),
        ({"statistic": "drift", "count": 2}, [14, 18, 22]),
        ({"statistic": "change", "period": 2, "count": 3}, [5.5, 5.5, 5.5 * 2**0.5]),
    ],
)
def test_each_summary_by_hand(summary, by_step):
    ahead = replace(Points.of(TABLE, {}).take(np.full(3, 7)), ticks=np.array([9, 10, 11]), steps=np.array([1, 2, 3]))
    assert History(TABLE, TABLE.values["y"]).summarise([Summary(**summary)], ahead)[:, 0] == pytest.approx(by_step)


def test_each_outcome_is_in_the_path_of_each_origin_that_reaches_it():
    paths = Origins(steps=3, every=2, anchor=0, first=0, last=4).paths(Points.of(TABLE, {}, horizon=2))
    assert list(zip(paths.origins, paths.steps, paths.ticks, strict=True)) == [
        *[(0, 1, 2), (0, 2, 3), (0, 3, 4)],
        *[(2, 1, 4), (2, 3, 6)],
        *[(4, 1, 6), (4, 2, 7), (4, 3, 8)],
    ]


def test_a_lag_that_a_step_cannot_know_becomes_a_multiple():
    paths = Origins(steps=3, every=9, anchor=1, first=1, last=1).paths(Points.of(TABLE, {}))
    assert [paths.lagged(TABLE, "y", lag).tolist() for lag in (1, 2)] == [[1, 1, 1], [3, 1, 3]]


FITS = {
    "auto": (read(load(24 * 30)), {"target": "load", "steps": 30, "horizon": 2, "holidays": "US"}),
    "lags": (read(load(24 * 30)), {"target": "load", "steps": 30, "inputs": {"load": [1, 2, 24], "promo": [1]}}),
    "panel": (read(shops(4), series_by="shop"), {"target": "sales", "steps": 9}),
}


@pytest.fixture(scope="module", params=list(FITS))
def prepared(request):
    table, fields = FITS[request.param]
    return table, prepare(table, spec(**fields), Limits())


def inputs_after(change, table, rows, chosen):
    values = {
        name: np.where(change, np.random.default_rng(0).permutation(old), old) for name, old in table.values.items()
    }
    return rows.encoding.input_values(replace(table, values=values), replace(chosen, values={}))


@settings(max_examples=15)
@given(st.data())
def test_nothing_after_an_origin_and_nothing_of_another_series_reaches_its_inputs(prepared, data):
    table, rows = prepared
    place = data.draw(st.integers(0, len(rows) - 1))
    origin, series_id = rows.points.origins[place], rows.points.series_ids[place]
    path = rows.points.take((rows.points.origins == origin) & (rows.points.series_ids == series_id))
    before = inputs_after(False, table, rows, path)
    assert np.array_equal(
        before, inputs_after((table.ticks > origin) | (table.series_ids != series_id), table, rows, path)
    )
    # The control: its own past does reach them.
    assert not np.array_equal(before, inputs_after(table.ticks <= origin, table, rows, path))


def test_held_out_values_choose_nothing(prepared):
    table, rows = prepared
    later, name = table.ticks > rows.points.origins[rows.training_count], rows.spec.target
    spoiled = replace(table, values=table.values | {name: np.where(later, -9 * table.values[name], table.values[name])})
    again = prepare(spoiled, rows.spec, Limits())
    assert (again.encoding, again.targets[0].metric.cap) == (rows.encoding, rows.targets[0].metric.cap)
    assert np.array_equal(again.examples.inputs, rows.examples.inputs)
    assert np.array_equal(again.examples.outcomes, rows.examples.outcomes)


def test_counters_and_copies_of_the_calendar_are_no_inputs():
    frame = load(24 * 30)
    frame = frame.assign(record=np.arange(len(frame)) + 7, hr=frame.time.dt.hour, weekend=frame.time.dt.day_of_week > 4)
    rows = prepare(read(frame), spec(target="load", inputs="auto"), Limits())
    assert [column.name for column in rows.encoding.columns] == ["load", "promo"]
    assert "'record' is not an input: it counts the rows." in rows.warnings
    assert "'weekend' is not an input: it follows from the weekday." in rows.warnings
    assert rows.shape_cost > 4 * np.log(2)


def test_holidays_are_those_of_the_region():
    table = read(pd.DataFrame({"day": pd.date_range("2022", "2024-12-31"), "y": np.sin(np.arange(1096.0))}))

    def is_holiday(place, day):
        encoding = prepare(table, spec(target="y", inputs="auto", holidays=place), Limits()).encoding
        column = next(place for place, item in enumerate(encoding.inputs) if item.label == "today")
        return encoding.input_values(table, encoding.rows_of(table))[
            (pd.Timestamp(day) - pd.Timestamp("2022")).days, column
        ]

    # Melbourne Cup day, and the fourth of July.
    assert [is_holiday(place, day) for place in ("AU-VIC", "us") for day in ("2024-11-05", "2024-07-04")] == [
        1,
        0,
        0,
        1,
    ]
