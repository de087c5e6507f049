"""An upload parameter has its effect, or is refused."""

import io

import pandas as pd
import pytest

from ergocert.core.limits import Limits
from ergocert.core.tables.options import ReadOptions
from ergocert.core.tables.read import read_table
from tests.core.tables.forms import refusal
from tests.support.samples import csv

FRAME = pd.DataFrame({"date": pd.date_range("2024-01-01", periods=6), "a": [3, 4, 5] * 2, "b": range(10, 16)})
UNDATED = csv(FRAME[["a", "b"]])


def workbook():
    FRAME.to_excel(file := io.BytesIO(), index=False)
    return file.getvalue()


@pytest.mark.parametrize(
    ("data", "options", "expected"),
    [
        (workbook(), {"separator": ";"}, "`separator` does not apply"),
        (workbook(), {"encoding": "cp1252"}, "`encoding` does not apply"),
        (FRAME.to_parquet(), {"header_row": 2}, "`header_row` does not apply"),
        (b'[{"a": 1}, {"a": 2}]', {"header_row": 0}, "`header_row` does not apply"),
        (UNDATED, {"timezone": "Europe/Berlin"}, "`timezone` is for a time column with dates"),
        (UNDATED, {"day_first": False}, "`day_first` is for a time column with dates"),
        (csv(FRAME), {"wide": True, "categories": ["a"]}, "Leave `categories` out"),
        (csv(FRAME), {"categories": ["A"], "numbers": ["a,b"]}, "'a' is in both"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_new_upload_is_refused_and_a_stored_one_still_reads(data, options, expected):
    assert expected in refusal(data, **options)
    assert len(read_table(data, ReadOptions.read(options), Limits())[0])


def test_two_picks_of_one_column_are_refused():
    assert "two values of 'a'" in refusal(FRAME, series=["a=3", "a=4"])


def test_a_nested_name_cannot_replace_a_flat_one():
    assert "'wind.speed' twice" in refusal('[{"wind.speed": 1, "wind": {"speed": 2}}]')
