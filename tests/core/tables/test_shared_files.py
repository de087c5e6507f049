"""Real files, as they were published."""

import pytest

from ergocert.core.fitting.plan import plan_fit
from ergocert.core.limits import Limits
from ergocert.core.tables.description import describe_table
from tests.core.tables.forms import load, refusal
from tests.support.samples import run_fit, spec
from tests.support.shared import shared_file


def data(name):
    return shared_file(f"data/{name}").read_bytes()


def test_air_quality():
    assert "-200 comes again and again in 'CO(GT)'" in load(data("air-quality.csv"))[1]
    table, warnings = load(data("air-quality.csv"), missing=["-200"], time="Date,Time")
    found = describe_table(table).to_dict()
    assert (found["rows"], found["time"]["step"], found["time"]["start"]) == (9357, "PT1H", "2004-03-10T18:00:00Z")
    assert next(column["missing"] for column in found["columns"] if column["name"] == "C6H6(GT)") == 366
    assert (len(table.columns), table.values["AH"][0], warnings) == (13, 0.7578, "")


def test_occupancy():
    table, _ = load(data("occupancy.txt"))
    assert (table.clock.columns, table.clock.step_text, table.ticks[-1]) == (["date"], "PT1M", 9751)
    assert [table.values[name][0] for name in ("Temperature", "Occupancy")] == [21.76, 1]


def test_bike():
    assert "set `time` to 'dteday,hr'" in refusal(data("bike-hourly.csv"))
    assert describe_table(load(data("bike-hourly.csv"), time="dteday,hr")[0]).time.gaps == 75


def test_traffic():
    assert "repeated time, such as 2012-10-10 07:00" in refusal(data("traffic.csv"))
    assert "None" in load(data("traffic.csv"), duplicates="first")[0].columns["holiday"].labels


def test_alofi():
    assert load(data("alofi-rain.csv"))[0].columns["rain"].labels == ["0", "1-5", "6+"]


@pytest.mark.parametrize(
    ("name", "options", "target"),
    [
        ("air-quality.csv", {"missing": ["-200"]}, "C6H6(GT)"),
        ("bike-hourly.csv", {"time": "dteday,hr"}, "cnt"),
        ("laser.txt", {}, "column_1"),
        ("occupancy.txt", {}, "Occupancy"),
        ("seattle-rain.csv", {}, "rain"),
        ("traffic.csv", {"duplicates": "first"}, "traffic_volume"),
    ],
)
def test_the_defaults_keep_most_rows(name, options, target):
    table, _ = load(data(name), **options)
    rows = plan_fit(table, spec(target=target), Limits()).rows
    assert len(rows) >= 0.8 * len(table)
    assert not any("away" in warning for warning in rows.warnings)


@pytest.mark.parametrize(
    ("name", "options", "target", "inputs"),
    [
        ("seattle-rain.csv", {}, "rain", ["amount_of_precipitation"]),
        ("bike-hourly.csv", {"time": "dteday,hr"}, "cnt", ["casual", "registered"]),
    ],
)
def test_their_known_leaks_are_named(name, options, target, inputs):
    asked = spec(target=target, inputs={column: [0] for column in inputs})
    (warning,) = plan_fit(load(data(name), **options)[0], asked, Limits()).rows.warnings
    assert f"{' and '.join(map(repr, inputs))} at lag 0 give" in warning


def test_a_stretch_of_one_fits_with_only_a_target():
    scores = run_fit(load(data("laser.txt"))[0].take(slice(1000)), target="column_1").findings.scores["holdout"]
    assert scores["mean"]["mae"] < scores["naive"]["mae"]
