"""Working time, local time, stray rows, and times in pieces."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from ergocert.core.tables.description import describe_table
from ergocert.core.tables.table import Table
from ergocert.core.tables.time.stated import parse_step
from tests.core.tables.forms import load, refusal
from tests.core.tables.test_times import facts, instants, series
from tests.support.samples import certify

NAMES = ["mon", "tue", "wed", "thu", "fri", "sat", "sun"]
SPELLINGS = {
    "iso": lambda times: {"time": times.strftime("%Y-%m-%dT%H:%M:%S")},
    "american": lambda times: {"time": times.strftime("%m/%d/%Y %I:%M %p")},
    "german": lambda times: {"time": times.strftime("%d.%m.%Y %H:%M")},
    "words": lambda times: {"time": times.strftime("%d %b %Y %H:%M")},
    "two columns": lambda times: {"date": times.strftime("%Y%m%d"), "time": times.strftime("%H:%M")},
    "with its date": lambda times: {"date": times.strftime("%Y-%m-%d"), "timestamp": times.astype(str)},
    "epoch": lambda times: {"timestamp": times.as_unit("s").asi8},
    "offsets": lambda times: {"time": times.tz_localize("America/New_York").astype(str)},
}


def working(start, weeks, weekdays, opens, slots, minutes):
    days = pd.date_range(start, periods=7 * weeks)
    within = pd.to_timedelta(60 * opens + minutes * np.arange(slots), "min")
    return pd.DatetimeIndex([day + since for day in days[days.day_of_week.isin(weekdays)] for since in within])


@settings(max_examples=120)
@given(
    st.dates(pd.Timestamp("2008").date(), pd.Timestamp("2030").date()),
    st.sets(st.integers(0, 6), min_size=2),
    st.integers(4, 11),
    st.integers(2, 12),
    st.sampled_from([15, 30, 60]),
    st.sampled_from(list(SPELLINGS)),
)
def test_any_working_calendar_in_any_spelling_reads_back_the_same(start, weekdays, opens, slots, minutes, spelling):
    every = working(start, 9, weekdays, opens, slots, minutes)
    times, following = every[: -slots * len(weekdays)], every[-slots * len(weekdays) :]
    table, _ = load(pd.DataFrame(SPELLINGS[spelling](times) | {"y": np.arange(len(times)) + 0.5}))
    table = Table.from_parquet(table.to_parquet())
    assert list(table.clock.local(table.times)) == list(times)
    assert table.ticks.tolist() == list(range(len(times)))
    ahead = np.array([table.clock.advance(int(table.times[-1]), steps + 1) for steps in range(len(following))])
    assert list(table.clock.local(ahead)) == list(following)
    assert table.clock.season() == slots


@pytest.mark.parametrize("weekdays", [[6, 0, 1, 2, 3], [0, 1, 2, 3, 4, 5], [0, 2, 4], [5, 6]])
def test_any_working_week_of_days(weekdays):
    table, _ = load(series(working("2024-01-01", 12, weekdays, 0, 1, 0)))
    time = describe_table(table).time
    assert (time.weekdays, time.gaps) == (",".join(NAMES[day] for day in sorted(weekdays)), 0)
    assert table.clock.season() == len(weekdays)


def test_a_stated_timetable_is_echoed_and_makes_gaps_of_what_is_absent():
    frame = series(working("2024-01-01", 4, range(4), 9, 8, 60))
    time = describe_table(load(frame, step="PT1H", weekdays="mon-fri", hours="09:00-16:00")[0]).time
    assert (time.step, time.weekdays, time.hours, time.gaps) == ("PT1H", "mon,tue,wed,thu,fri", "09:00-16:00", 3)


@pytest.mark.parametrize(
    ("options", "told"),
    [
        ({"step": "hourly"}, "ISO 8601 duration"),
        ({"weekdays": "mon,funday"}, "no weekday 'funday'"),
        ({"hours": "9 to 5"}, "09:00-16:00"),
        ({"hours": "09:00-16:00"}, "for a step under a day"),
        ({"step": "P7D"}, "do not keep to the `step`"),
    ],
)
def test_a_statement_that_cannot_hold(options, told):
    assert told in refusal(series(pd.date_range("2024", periods=60)), **options)


@pytest.mark.parametrize(("frequency", "stray"), [("h", "30min"), ("D", "12h"), ("7D", "84h"), ("MS", "14D")])
def test_a_stray_row_is_named_and_never_changes_the_step(frequency, stray):
    times = pd.date_range("2024-01-01", periods=100, freq=frequency)
    table, warnings = load(series(times.insert(41, odd := times[40] + pd.Timedelta(stray))))
    assert (instants(table), table.ticks[-1]) == (list(times), 99)
    assert f"left out: {odd.date()}" in warnings


def test_hours_are_local_across_a_change_of_the_clocks():
    times = pd.date_range("2023-03-01", "2023-11-30", freq="h", tz="Europe/Madrid")
    frame = pd.DataFrame({"time": times.astype(str), "y": np.where(times.hour == 18, 9.5, 0.5), "p": 0.25})
    found = certify(load(frame)[0], target="y", prediction="p", by="hour", metric={"name": "absolute_error", "cap": 10})
    errors = [group.empirical for group in found.groups if group.claim == "observed"]
    assert [error for error in errors if error > 1] == pytest.approx([9.25])


@pytest.mark.parametrize(
    ("columns", "step"),
    [
        ({"year": [2019] * 12 + [2020] * 12, "week": [*range(41, 53), *range(1, 13)]}, "P7D"),
        ({"date": [f"{2000 + (month + 0.5) / 12:.3f}" for month in range(24)]}, "P1M"),
        ({"date": [f"2024-{day:03}" for day in range(50, 74)]}, "P1D"),
        ({"period": [f"2024-01-{day:02}/2024-01-{day + 1:02}" for day in range(1, 25)]}, "P1D"),
    ],
)
def test_times_in_pieces_and_odd_spellings(columns, step):
    assert facts(pd.DataFrame(columns | {"y": np.arange(24) + 0.5})) == (step, 0)


def test_a_certificate_says_on_which_weekday_rows_are_left_out():
    times, random = pd.date_range("2020", periods=700), np.random.default_rng(0)
    frame = pd.DataFrame({"date": times, "y": random.normal(size=700), "p": 0.25})

    def told(is_lost):
        found = certify(load(frame.assign(p=frame.p.mask(is_lost)))[0], target="y", prediction="p")
        return [warning for warning in found.warnings if "left out fall" in warning]

    assert "fall on Mondays: 100%" in told(times.day_of_week == 0)[0]
    assert not told(random.random(700) < 1 / 7)


@pytest.mark.parametrize(
    ("stated", "written"),
    [("P1W", "P7D"), ("pt1h30m", "PT90M"), ("PT0.25S", "PT0.25S"), ("P1Y6M", "P18M"), ("P0.5Y", "P6M"), ("7", "7")],
)
def test_a_stated_step_is_written_in_one_unit(stated, written):
    assert parse_step(stated).step_text == written


@pytest.mark.parametrize("stated", ["P", "PT0S", "-P1D", "P1M1D", "P1.5M", "P" + "9" * 400 + "D", "P99999Y", "1 day"])
def test_a_step_that_is_no_length_of_one_kind_is_refused(stated):
    with pytest.raises(ValueError, match="Give an ISO 8601 duration"):
        parse_step(stated)
