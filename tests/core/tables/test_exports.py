"""Small files in the shapes that publishers export. Where a message gives advice, the test follows it."""

import io

import pandas as pd
import pytest

from ergocert.core.tables.description import describe_table
from tests.core.tables.forms import cells, export, load, refusal
from tests.support.samples import certify, entry


def time_of(table):
    return describe_table(table).time


def next_time(table):
    return table.clock.show_one(table.clock.advance(int(table.times[-1]), 1))


@pytest.mark.parametrize(
    ("name", "options", "step", "start"),
    [
        ("twice-a-month", {}, "P0.5M", "2015-01-01"),
        ("weeks-as-numbers", {}, "P7D", "2018-01-01"),
        ("weeks-with-a-dash", {}, "P7D", "2018-01-01"),
        ("regions-by-week", {"series": ["REGION=north"]}, "P7D", "2020-01-0"),
        ("day-of-year", {}, "P1D", "2021-01-01"),
        ("day-of-year", {"time": "YEAR,DOY"}, "P1D", "2021-01-01"),
        ("unnamed-dates", {}, "P7D", "2019-01-04"),
        ("times-as-intervals", {}, "PT1H", "2021-03-2"),
        ("fiscal-years", {}, "P1Y", "2000-01-01"),
        ("three-header-rows", {}, "P1D", "2023-01-02"),
        ("trading-hours", {}, "PT1H", "2023-01-02T09"),
    ],
)
def test_the_clock(name, options, step, start):
    time = time_of(load(export(name), **options)[0])
    assert (time.step, time.start[: len(start)], time.gaps) == (step, start, 0)


def test_offsets_make_the_calendar_local():
    table, _ = load(export("local-offsets"))
    found = certify(table, target="y", prediction="p", by="weekday", metric={"name": "absolute_error", "cap": 50})
    assert max(found.groups, key=lambda group: group.empirical).group == "monday"
    week = certify(table, target="y", prediction="p", **{"from": "2022-06-01", "to": "2022-08-31"})
    assert entry(week, "observed").rows == 92


def test_one_saturday_is_named_and_takes_no_monday_away():
    table, warnings = load(export("one-saturday"))
    assert (len(table), time_of(table).business_days, time_of(table).gaps) == (1043, True, 0)
    assert "1 row is off the series' clock" in warnings
    assert "set `weekdays`" in warnings
    assert len(load(export("one-saturday"), weekdays="mon-sat")[0]) == 1044


def test_the_step_after_a_friday_close_is_the_monday_open():
    table, _ = load(export("trading-hours"))
    assert (time_of(table).weekdays, time_of(table).hours) == ("mon,tue,wed,thu,fri", "09:00-16:00")
    assert pd.Timestamp(next_time(table)).strftime("%a %H:%M") == "Mon 09:00"


def test_twice_a_month_has_24_steps_a_year():
    assert load(export("twice-a-month"))[0].clock.named_cycles() == {"year": 24}


def test_regions_are_told_apart():
    assert "several series, told apart by 'REGION'" in refusal(export("regions-by-week"))


def test_week_53_of_a_short_year():
    table, warnings = load(export("week-53"), time="year,week")
    assert (time_of(table).step, time_of(table).gaps) == ("P7D", 0)
    assert "epidemiological weeks" in warnings


def test_months_with_dots():
    assert "day_first" in refusal(export("months-with-dots"))
    assert time_of(load(export("months-with-dots"), day_first=False)[0]).step == "P1M"


def test_a_mistyped_year_is_named_and_left_out():
    table, warnings = load(export("mistyped-year"))
    assert "2202-" in warnings
    assert next_time(table) < "2024"


def test_a_point_that_may_mark_thousands():
    assert "Set `decimal`" in refusal(export("point-for-thousands"))
    assert load(export("point-for-thousands"), decimal=",")[0].values["Menge"].mean() == pytest.approx(991.77, abs=0.01)


def test_a_value_under_a_threshold():
    assert "'<1'" in refusal(export("less-than-one"))
    name = "kites: (Worldwide)"
    assert load(export("less-than-one"), missing=["<1"])[0].columns[name].type == "number"
    assert "<1" in load(export("less-than-one"), categories=[name])[0].columns[name].labels


def test_accounting_format():
    written = pd.read_csv(io.BytesIO(export("accounting-format")), dtype=str).net.str.strip()
    values = load(export("accounting-format"))[0].values["net"]
    assert values[written == "$(124.00)"].tolist() == [-124]
    assert ((values < 0) == written.str.contains("(", regex=False)).all()


def test_multiples():
    assert cells(load(export("k-and-m"))[0], "Vol.")[-3:] == pytest.approx([1_010_000, 969_760, 950_000])
    table, warnings = load(export("mixed-units"))
    assert table.values["power"][:3] == pytest.approx([950, 970, 1010])
    assert "mix 'W' and 'kW'" in warnings


def test_three_rows_of_names():
    table, _ = load(export("three-header-rows"))
    assert (len(table), time_of(table).business_days, list(table.columns)) == (120, True, ["Close", "High", "Volume"])


@pytest.mark.parametrize("step", ["P1Y", "P3M", "P1M"])
def test_mixed_frequencies(step):
    assert "mixes years, quarters and months. Set `step`" in refusal(export("mixed-frequencies"))
    table, _ = load(export("mixed-frequencies"), step=step)
    assert (time_of(table).step, time_of(table).gaps) == (step, 0)


def test_years_across():
    assert "Time runs across the columns" in refusal(export("years-across"))
    turned = pd.read_csv(io.BytesIO(export("years-across")), index_col=0).drop(columns="Indicator").T
    table, _ = load(turned.to_csv(index_label="year"))
    assert (table.clock.columns, table.values["Aland"][1]) == (["year"], 48.61)
