"""Time: its spellings, its step, and rows that share one."""

import numpy as np
import pandas as pd
import pytest

from ergocert.core.tables.description import describe_table
from tests.core.tables.forms import cells, load, refusal

HOURS = pd.date_range("2024-01-12 20:00", periods=30, freq="h")
DAYS = pd.date_range("2024-01-28", periods=20)
MONTHS = pd.date_range("2022-11-01", periods=16, freq="MS")
QUARTERS = pd.date_range("2022-01-01", periods=9, freq="QS")
WEEKS = pd.date_range("2020-12-14", periods=6, freq="7D")


def series(times, name="date"):
    return pd.DataFrame({name: times, "y": np.arange(len(times)) + 0.5})


def instants(table):
    return list(pd.DatetimeIndex(table.times.astype("datetime64[us]")))


def facts(frame, **options):
    time = describe_table(load(frame, **options)[0]).to_dict()["time"]
    return time["step"], time["gaps"]


@pytest.mark.parametrize(
    ("times", "step", "forms"),
    [
        (HOURS, "PT1H", ["%Y-%m-%dT%H:%M:%S.%fZ", "%Y-%m-%d %H", "%Y/%m/%d %H:%M", "%Y-%m-%d %H:%M:%S UTC"]),
        (HOURS, "PT1H", ["%d/%m/%Y %H.%M.%S", "%m/%d/%Y %I:%M %p", "%d.%m.%y %H:%M", "%b %d, %Y, %I %p"]),
        (HOURS, "PT1H", ["%Y%m%d%H", "%Y%m%d%H%M%S", "%Y%m%dT%H%M%S", "%a, %d %b %Y %H:%M:%S GMT"]),
        (HOURS, "PT1H", ["%a %b %d %H:%M:%S %Y", "%d%b%Y:%H:%M:%S", "%d/%b/%Y:%H:%M:%S +0000"]),
        (DAYS, "P1D", ["%Y%m%d", "%Y.%m.%d", "%d-%m-%Y", "%m/%d/%y", "%d-%b-%y", "%A, %B %d, %Y", "%Y年%m月%d日"]),
        (DAYS, "P1D", ["%b-%d-%Y", "%B/%d/%Y", "%b.%d.%Y"]),
        (WEEKS, "P7D", ["%G-W%V", "%Y-%m-%d"]),
        (MONTHS, "P1M", ["%Y-%m", "%Y%m", "%YM%m", "%m/%Y", "%b %Y", "%B %Y", "%b-%y", "%Y %b"]),
    ],
)
def test_the_usual_spellings(times, step, forms):
    for form in forms:
        table, _ = load(series(times.strftime(form)))
        assert (form, instants(table), table.clock.step_text) == (form, list(times), step)


@pytest.mark.parametrize("form", ["%YQ%q", "%Y-Q%q", "Q%q %Y"])
def test_quarters(form):
    table, _ = load(series(QUARTERS.to_period("Q").strftime(form)))
    assert (instants(table), table.clock.step_text) == (list(QUARTERS), "P3M")


@pytest.mark.parametrize("unit", ["s", "ms", "us", "ns"])
def test_epoch_numbers(unit):
    frame = series(HOURS.as_unit(unit).astype(int), "createdTimestamp").sample(frac=1, random_state=0)
    assert instants(load(frame)[0]) == list(HOURS)


def test_a_spreadsheets_serial_days():
    table, warnings = load(series(np.round((HOURS - pd.Timestamp("1899-12-30")) / pd.Timedelta("1D"), 6)))
    assert (instants(table), "spreadsheet" in warnings) == (list(HOURS), True)


@pytest.mark.parametrize(
    ("parts", "time"),
    [
        ({"day": HOURS.strftime("%Y-%m-%d"), "hr": HOURS.hour}, "Day, HR"),
        ({"day": HOURS.strftime("%d/%m/%Y"), "at": HOURS.strftime("%H.%M.%S")}, None),
        ({"day": HOURS.strftime("%d %b %Y"), "at": HOURS.hour * 100}, "day,at"),
        ({"day": (HOURS - pd.Timedelta("1h")).strftime("%Y%m%d"), "ending": (HOURS.hour - 1) % 24 + 1}, "day,ending"),
        ({"day": HOURS.strftime("%Y-%m-%d"), "h": HOURS.hour, "m": HOURS.minute}, "day,h,m"),
        ({"Year": HOURS.year, "Month": HOURS.month, "Day": HOURS.day, "Hour": HOURS.hour}, None),
    ],
)
def test_time_in_several_columns(parts, time):
    assert instants(load(pd.DataFrame(parts | {"y": 0.5}), time=time)[0]) == list(HOURS)


def test_a_year_with_its_month_or_quarter():
    assert instants(load(pd.DataFrame({"year": MONTHS.year, "month": MONTHS.month_name(), "y": 1}))[0]) == list(MONTHS)
    frame = pd.DataFrame({"year": QUARTERS.year, "quarter": QUARTERS.quarter, "y": 1})
    assert instants(load(frame, time="year,quarter")[0]) == list(QUARTERS)


def test_an_integer_index_in_any_order():
    table, _ = load("t,y\n3,0.3\n1,0.1\n2,0.2\n4,0.4\n")
    assert (table.ticks.tolist(), cells(table, "y")) == ([0, 1, 2, 3], [0.1, 0.2, 0.3, 0.4])
    assert facts("year,y\n1990,1\n1995,2\n2000,3\n2010,4\n") == ("5", 1)


def test_a_duration_is_not_taken_for_the_time():
    table, warnings = load(pd.DataFrame({"time": [31, 5, 112, 5, 48], "response_time": [1, 2, 3, 4, 5]}))
    assert (list(table.columns), "No column is plainly time" in warnings) == (["time", "response_time"], True)


def test_day_and_month_are_never_guessed():
    frame = series(["01/02/2024", "02/02/2024", "03/02/2024"])
    assert "Set `day_first`" in refusal(frame)
    assert (facts(frame, day_first=True), facts(frame, day_first=False)) == (("P1D", 0), ("P1M", 0))


@pytest.mark.parametrize("start", ["2024-03-29", "2024-10-25"])
@pytest.mark.parametrize("order", [1, -1])
def test_daylight_saving_leaves_no_gap_or_repeat(start, order):
    times = pd.date_range(start, periods=96, freq="h", tz="Europe/Berlin")
    for frame, options in ((series(times), {}), (series(times.tz_localize(None)), {"timezone": "Europe/Berlin"})):
        table, _ = load(frame[::order], **options)
        assert (instants(table), cells(table, "y")) == (list(times.tz_convert(None)), frame.y.tolist())
    assert instants(load(series(times).to_parquet())[0]) == list(times.tz_convert(None))


def test_an_hour_that_comes_twice_asks_for_the_zone():
    times = pd.date_range("2024-10-25", periods=96, freq="h", tz="Europe/Berlin").tz_localize(None)
    assert "set `timezone`" in refusal(series(times))


@pytest.mark.parametrize(("frequency", "step"), [("6h", "PT6H"), ("D", "P1D"), ("B", "P1D"), ("MS", "P1M")])
def test_steps_on_the_wall_clock_go_through_daylight_saving(frequency, step):
    times = pd.date_range("2024-01-01", "2025-01-01", freq=frequency)
    assert facts(series(times), timezone="Europe/London") == (step, 0)
    assert facts(series(times[times.month > 5]), timezone="Europe/London") == (step, 0)
    if frequency != "6h":
        assert facts(series(times.tz_localize("Europe/London"))) == (step, 0)


@pytest.mark.parametrize(
    ("frequency", "step"),
    [("B", "P1D"), ("W", "P7D"), ("28D", "P28D"), ("ME", "P1M"), ("BME", "P1M"), ("QE", "P3M"), ("YS", "P1Y")],
)
def test_calendar_steps_and_their_gaps(frequency, step):
    times = pd.date_range("2001-01-01", periods=40, freq=frequency)
    table, _ = load(series(times.delete([7, 20, 21])))
    assert (table.clock.step_text, table.ticks.tolist()) == (step, np.delete(np.arange(40), [7, 20, 21]).tolist())


@pytest.mark.parametrize(("seconds", "step"), [(5, "PT5S"), (10, "PT10S"), (60, "PT1M"), (3600, "PT1H")])
@pytest.mark.parametrize("unit", ["s", "ms"])
def test_jitter_of_a_second(seconds, step, unit):
    ticks = np.delete(np.arange(200), [50, 51])
    moves = ticks * seconds + np.random.default_rng(0).uniform(-1, 1, len(ticks))
    table, _ = load(series((pd.Timestamp("2024-01-01") + pd.to_timedelta(moves, "s")).round(unit)))
    assert (table.clock.step_text, table.ticks.tolist()) == (step, ticks.tolist())


@pytest.mark.parametrize(
    ("times", "options", "cause"),
    [
        (["2024-01-01", "2024-01-02", "03/01/2024"], {}, "row 3 has '03/01/2024'"),
        (["13/01/2024", "14/01/2024", "01/15/2024"], {}, "row 3 has '01/15/2024'"),
        (["2024-01-01", "2024-01-02", ""], {}, "row 3 has ''"),
        (["2024-02-28", "2024-02-29", "2024-02-30"], {}, "'2024-02-30'"),
        (["2024-01-01 10:00", "2024-01-01 11:00Z"], {}, "some times an offset"),
        (["2024-01-01 10:00 CET", "2024-01-01 11:00 CET"], {}, "'2024-01-01 10:00 CET'"),
        (["2024-03-31 01:30", "2024-03-31 02:30"], {"timezone": "Europe/Berlin"}, "skipped"),
        (["13/01/2024", "14/01/2024"], {"day_first": False}, "as `day_first` says"),
        (["24-01-13", "24-01-14", "24-01-15"], {}, "whether the year comes first"),
        (["31/12/67", "31/12/68", "31/12/69"], {}, "its century"),
        (["Jan-30", "Jan-31", "Feb-01"], {}, "a day or a year"),
        (pd.to_datetime(np.random.default_rng(0).integers(0, 10**6, 99), unit="s"), {}, "set `time` to none"),
    ],
)
def test_times_in_doubt_name_their_cause(times, options, cause):
    assert cause in refusal(series(times), **options)


REPEATS = "date,y,sky\n2024-01-01,1,a\n2024-01-02,2,a\n2024-01-02,6,b\n2024-01-02,2,a\n2024-01-03,3,b\n"


def test_repeated_times_are_refused_with_the_first_few_named():
    message = refusal(series(DAYS.append(DAYS[2:6])))
    assert "4 rows have a repeated time, such as 2024-01-30, 2024-01-31, 2024-02-01" in message
    assert "`duplicates`" in message


@pytest.mark.parametrize(("policy", "value"), [("first", 2), ("last", 2), ("mean", 4)])
def test_repeated_times_are_merged_when_told(policy, value):
    table, warnings = load(REPEATS, duplicates=policy)
    assert (cells(table, "y"), cells(table, "sky")) == ([1, value, 3], ["a", "a", "b"])
    assert "1 row was an exact copy" in warnings
    assert cells(load(REPEATS.replace("2,a\n2024-01-03", "5,a\n2024-01-03"), duplicates="last")[0], "y") == [1, 5, 3]


def test_a_row_logged_again_a_second_later_is_a_repeat():
    frame = series(HOURS.insert(3, HOURS[2] + pd.Timedelta("1s")))
    assert "repeated time" in refusal(frame)
    assert instants(load(frame, duplicates="first")[0]) == list(HOURS)


@pytest.mark.parametrize("times", [DAYS, range(20)])
def test_several_series_are_told_and_one_can_be_picked(times):
    parts = [series(times).assign(y=np.arange(20) + shift, Shop=shop) for shift, shop in ((0.5, "North"), (0.25, "s"))]
    frame = pd.concat(parts)
    assert "set `series_by` to 'Shop'. Or pick one with `series`, such as 'Shop=North'" in refusal(frame)
    assert "several series" in load(frame, duplicates="mean")[1]
    table, _ = load(frame, series=["shop= north"])
    assert (list(table.columns), cells(table, "y")) == (["y"], parts[0].y.tolist())
    assert "Did you mean 'North'" in refusal(frame, series=["Shop=Nort"])


def test_two_columns_may_tell_the_series_apart():
    frame = pd.concat(series(DAYS).assign(shop=shop, item=item) for shop in (1, 2, 3) for item in "ab")
    assert "'item' and 'shop'" in refusal(frame)
    assert len(load(frame, series=["shop=2", "item=b"])[0]) == 20
