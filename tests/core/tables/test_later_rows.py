"""Rows sent later are understood as the uploaded file was."""

import pytest

from ergocert.core.errors import InputError
from ergocert.core.tables.conform import from_records, from_table
from ergocert.core.tables.options import ReadOptions
from tests.core.tables.forms import cells, contents, load

FILE = "Day;Hour;shop;sales;sky\n" + "".join(
    f"01/02/2024;{hour};{shop};1.234,5;{sky}\n" for shop in "ab" for hour, sky in enumerate(["Sun", "Fog"])
)
OPTIONS = {"time": "day,hour", "day_first": True, "timezone": "Europe/Berlin", "series": ["shop=a"], "missing": ["-1"]}
FITTED = load(FILE, **OPTIONS)[0]


def later(rows, **options):
    usual = {"day": "02/02/2024", "HOUR ": 0, "Sales": 1, "sky": "Sun"}
    columns, upload = list(FITTED.columns.values()), ReadOptions.parse(OPTIONS | options)
    return from_records([usual | row for row in rows], FITTED.clock, columns, upload)


def test_times_numbers_and_labels_are_read_as_in_the_file():
    table, places = later(
        [
            {"HOUR ": 3, "Sales": "1.234", "sky": " FOG"},
            {"HOUR ": 1, "Sales": 1.234, "sky": "hail", "shop": "A"},
            {"HOUR ": 2, "Sales": "-1,0"},
        ]
    )
    assert places.tolist() == [2, 0, 1]
    assert contents(table) == (
        [f"2024-02-02T0{hour}:00:00Z" for hour in range(3)],
        "PT1H",
        {"sales": [1.234, None, 1234], "sky": [None, "Sun", "Fog"]},
    )
    assert later([{"day": "2024-02-02"}])[0].times == later([{}])[0].times


def test_a_unit_that_the_file_never_had_is_refused():
    with pytest.raises(InputError, match="numbers in '%'"):
        later([{"Sales": "5%"}])


def test_a_row_of_another_series_is_refused():
    with pytest.raises(InputError, match="series 'shop=a', but 'shop' is 'b' in row 2"):
        later([{"shop": "a"}, {"HOUR ": 1, "shop": "b"}])


def test_repeated_times_go_by_the_uploads_rule():
    rows = [{"Sales": 2}, {"Sales": 4}, {"HOUR ": 1}]
    with pytest.raises(InputError, match="repeated time"):
        later(rows)
    table, places = later(rows, duplicates="mean")
    assert (cells(table, "sales"), places.tolist()) == ([3, 1], [0, 0, 1])


def test_another_data_set_is_matched_by_name_and_label():
    other, _ = load("date,SALES,Sky\n2024-02-02 10:00,1.234,sun\n2024-02-02 11:00,0,hail\n")
    table, _ = from_table(other, FITTED.clock, list(FITTED.columns.values()))
    assert contents(table)[2] == {"sales": [1.234, 0], "sky": ["Sun", None]}
