"""A sample in any form gives the same table as the clean one, or a message that names the cause."""

import gzip
import io
import zipfile

import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from ergocert.core.errors import InputError
from ergocert.core.tables.table import Table
from tests.core.tables.forms import FORMS, cells, contents, load, refusal, written, xlsx

CLEAN = """date,heat,count,rain,place
2024-01-13,1234.5,1200,yes,North
2024-01-14,-0.435,15,no,Zürich
2024-01-15,12.25,3000000,yes,"South, side"
2024-01-16,,4,no,None
2024-01-17,7.5,12,no,North
"""
HEADER, *ROWS = CLEAN.splitlines(keepends=True)
BODY = "".join(ROWS)
FRAME = pd.read_csv(io.StringIO(CLEAN), parse_dates=["date"], keep_default_na=False, na_values=[""])
EXPECTED = (
    [f"2024-01-{day}T00:00:00Z" for day in range(13, 18)],
    "P1D",
    {
        "heat": [1234.5, -0.435, 12.25, None, 7.5],
        "count": [1200, 15, 3_000_000, 4, 12],
        "rain": ["yes", "no", "yes", "no", "no"],
        "place": ["North", "Zürich", "South, side", "None", "North"],
    },
)


@pytest.mark.parametrize("form", FORMS)
def test_every_form_gives_the_same_table(form):
    data, options = written(FRAME, form)
    assert contents(load(data, **options)[0]) == EXPECTED


@pytest.mark.parametrize(
    ("data", "said"),
    [
        (CLEAN.replace("\n", "\r"), ""),
        (CLEAN.replace("\n", "\r\r\n"), ""),
        (CLEAN.replace("\n", ",,\n"), ""),
        (HEADER + BODY.replace("\n", ",\n"), ""),
        (HEADER.replace("\n", ",\n") + BODY, ""),
        ("".join(f",{line}" for line in [HEADER, *ROWS]), ""),
        (HEADER + "\n,,,,\n" + ROWS[0] + "  \n" + "".join(ROWS[1:]) + ",,,,\n,,\n\n\x1a", ""),
        (CLEAN.replace(",", ", ").replace(",  ", ", ").replace("South,  ", "South, "), ""),
        (" date , heat,count ,rain,place\n" + BODY.replace("yes", " yes "), ""),
        (CLEAN.replace("Zürich", "Zu\u0308rich"), ""),
        ("sep=;\n" + FRAME.to_csv(index=False, sep=";", decimal=","), ""),
        (FRAME.to_csv(index=False, sep=";", decimal=",").replace("1234,5", "1.234,5").replace("1200", "1 200"), ""),
        (CLEAN.replace("1234.5", '"1,234.5"').replace("3000000", '"3,000,000"').replace("-0.435", "(0.435)"), ""),
        (CLEAN.replace("7.5,12,no,North", "7.5,12,NO,North"), "'NO' is read as 'no'"),
        ("Weather,,,,\n,,,,\n" + CLEAN, "above the table"),
        ("# by the roof sensor\n# version: 2\n" + CLEAN, "above the table"),
        ("Station,Roof\nLatitude,47.5\nExported,2024-02-01\n\n" + CLEAN, "3 rows are skipped above"),
        ("latitude,longitude\n47.5,8.5\n\n" + CLEAN, "2 rows are skipped above"),
        (",Readings,,Notes,\n" + CLEAN, "above the table"),
        (HEADER + ",°C,[n],,\n" + BODY, "skipped as units"),
        (CLEAN + "Total,1253.8,3001231,,\n", "below the table"),
        (CLEAN + "\nSource: the roof\n", "below the table"),
        (CLEAN + ",,,,\nSource: the roof,,,,\n", "below the table"),
        (FRAME.assign(date=FRAME.date.dt.as_unit("ms").astype(int)).to_json(orient="records"), ""),
        (FRAME.to_json(orient="records", lines=True, date_format="iso"), ""),
        (FRAME.to_json(date_format="iso"), "row names"),
        (FRAME.to_json(orient="split", date_format="iso"), "row names"),
        (FRAME.to_json(orient="index", date_format="iso"), "row names"),
        (FRAME.astype({"place": "category", "heat": "float32"}).to_parquet(), ""),
        (FRAME.assign(date=FRAME.date.dt.date).to_parquet(use_dictionary=False), ""),
        (FRAME.to_parquet(use_dictionary=False, column_encoding={"place": "DELTA_BYTE_ARRAY"}), ""),
        (FRAME.assign(date=FRAME.date.dt.to_period("D")).to_parquet(), ""),
    ],
    ids=lambda value: f"{len(value)}",
)
def test_an_untidy_file_gives_the_same_table_and_says_what_it_skipped(data, said):
    table, warnings = load(data)
    assert contents(table) == EXPECTED
    assert said in warnings if said else not warnings


def test_with_no_header_the_columns_are_numbered():
    table, warnings = load(BODY)
    assert list(contents(table)[2].values()) == list(EXPECTED[2].values())
    assert [*table.clock.columns, *table.columns] == [f"column_{number}" for number in range(1, 6)]
    assert "No row names the columns" in warnings
    assert cells(load("wet\ndry\nwet\n")[0], "column_1") == ["wet", "dry", "wet"]


def test_stray_quotes_do_not_swallow_rows_in_silence():
    assert "open quote" in load('y,sky\n1,sun\n2,"fog\n3,sun\n4,fog"\n5,sun\n')[1]


def test_row_names_beside_labels_alone():
    assert cells(load('"sky"\n"1" "sun"\n"2" "fog"\n"3" "sun"\n')[0], "sky") == ["sun", "fog", "sun"]


def test_a_name_may_also_be_a_label():
    assert cells(load(",rain\n2024-01-01,rain\n2024-01-02,dry\n2024-01-03,rain\n")[0], "rain") == [
        "rain",
        "dry",
        "rain",
    ]


def test_names_may_be_numbers():
    assert list(load("date,10,20\n2024-01-01,1,2\n2024-01-02,3,4\n")[0].columns) == ["10", "20"]
    assert cells(load("0,1\n5,6\n7,8\n")[0], "1") == [6, 8]
    assert cells(load("10,20\n5,6\n7,8\n", header_row=1)[0], "20") == [6, 8]
    assert cells(load("0,1\n5,6\n7,8\n", header_row=0, decimal=".")[0], "column_2") == [1, 6, 8]


@pytest.mark.parametrize("first", ["sun,NA", "sun,"])
def test_a_first_row_with_a_missing_value_is_not_the_header(first):
    assert cells(load(f"sky,y\n{first}\nfog,2\nsun,3\nsun,4\n")[0], "y") == [None, 2, 3, 4]
    assert cells(load(f"{first}\nfog,2\nsun,3\nsun,4\n")[0], "column_2") == [None, 2, 3, 4]


def test_columns_may_be_lined_up_with_spaces():
    assert contents(load("   t  heat  wind\n   1   2.5    10\n   2  13.5     7\n")[0])[2] == {
        "heat": [2.5, 13.5],
        "wind": [10, 7],
    }


def test_one_column_is_never_split():
    assert cells(load("heat\n0,435\n12,5\n")[0], "heat") == [0.435, 12.5]
    assert cells(load("0,435\n12,05\n")[0], "column_1") == [0.435, 12.05]
    with pytest.raises(InputError, match="one column of numbers with decimal commas, or two"):
        load("0,435\n12,5\n")
    assert cells(load("0,435\n12,5\n", decimal=",")[0], "column_1") == [0.435, 12.5]
    assert cells(load("the sky\nlight rain\nno rain\n")[0], "the sky") == ["light rain", "no rain"]


def test_with_no_time_an_empty_row_is_a_missing_step():
    table, warnings = load("heat\n1.5\n\n2.5\n3.5\n\n")
    assert cells(table, "heat") == [1.5, None, 2.5, 3.5]
    assert "1 empty row" in warnings


def test_another_encoding_is_asked_for_and_never_guessed():
    assert "Line 3 is not UTF-8 text. Set `encoding`" in refusal(CLEAN.encode("cp1252"))
    assert contents(load(CLEAN.encode("cp1252"), encoding="windows-1252")[0]) == EXPECTED


def test_a_sheet_can_be_picked():
    with pd.ExcelWriter(file := io.BytesIO()) as book:
        pd.DataFrame({"About": ["Readings from the roof"]}).to_excel(book, sheet_name="Notes", index=False)
        FRAME[:3].to_excel(book, sheet_name="Short", index=False)
        FRAME.to_excel(book, sheet_name="Long", index=False)
    table, warnings = load(file.getvalue())
    assert (len(table), "'Short' is read. For 'Notes' or 'Long'" in warnings) == (3, True)
    assert contents(load(file.getvalue(), sheet="long")[0]) == EXPECTED
    assert "Did you mean 'Long'" in refusal(file.getvalue(), sheet="Lung")


def test_a_workbook_may_hold_the_date_and_the_hour_apart():
    times = pd.date_range("2024-01-01 22:00", periods=4, freq="h")
    table, _ = load(xlsx(pd.DataFrame({"Date": times.normalize(), "Time": times.time, "on": [True, False] * 2})))
    assert contents(table)[1:] == ("PT1H", {"on": ["TRUE", "FALSE"] * 2})


def test_records_may_nest_and_differ_in_their_keys():
    table, _ = load('{"t": 1, "wind": {"speed": 1.234}}\n{"t": 2, "ok": true}\n{"ok": false, "t": 3, "wind": null}')
    assert (cells(table, "wind.speed"), cells(table, "ok")) == ([1.234, None, None], [None, "true", "false"])


def test_a_pandas_series_as_json():
    table, _ = load(FRAME.set_index("date").heat.to_json(date_format="iso"))
    assert contents(table) == (*EXPECTED[:2], {"value": EXPECTED[2]["heat"]})


def test_a_stored_table_comes_back_whole():
    table, _ = load(FRAME.to_csv(index=False, sep=";", decimal=","))
    stored = Table.from_parquet(table.to_parquet())
    assert (contents(stored), stored.columns, stored.clock) == (EXPECTED, table.columns, table.clock)


def zipped(name, content):
    with zipfile.ZipFile(file := io.BytesIO(), "w") as archive:
        archive.writestr(name, content)
    return file.getvalue()


def parquet(**columns):
    pq.write_table(pa.table(columns), file := io.BytesIO())
    return file.getvalue()


@pytest.mark.parametrize(
    ("data", "options", "cause"),
    [
        (" \n\n", {}, "empty"),
        (HEADER, {}, "no rows of data"),
        (CLEAN + "2024-01-18,1\n", {}, "Line 7 has 2 fields where the others have 5"),
        ("date,heat\n2024-01-01,1,5\n2024-01-02,2,5\n", {}, "a number with a comma"),
        ("t,heat\n1,1,5\n2,2,5\n", {}, "a number with a comma"),
        (CLEAN.replace("None", '"None'), {}, "quote left open"),
        (CLEAN.replace("count", "heat"), {}, "Two columns are named 'heat'"),
        (CLEAN.encode("utf-16-le"), {}, "`encoding`"),
        (CLEAN, {"encoding": "zlib"}, "no encoding 'zlib'"),
        (CLEAN, {"separator": "ab"}, "one punctuation mark"),
        (CLEAN, {"header_row": 40}, "that row is empty"),
        (CLEAN, {"sheet": "One"}, "for workbooks"),
        (gzip.compress(CLEAN.encode())[:-20], {}, "gzip file is damaged or cut short"),
        (xlsx(FRAME)[:-200], {}, "workbook is damaged or cut short"),
        (FRAME.to_parquet()[:-200], {}, "Parquet file is damaged"),
        (parquet(wind=[[1, 2]]), {}, "'wind' holds lists"),
        (zipped("a.csv", CLEAN), {}, "no xlsx workbook"),
        (b"\xd0\xcf\x11\xe0\xa1\xb1", {}, "damaged, encrypted or cut short"),
        ("<!DOCTYPE html><p>Sign in", {}, "HTML"),
        ('[{"a": 1},\n{"a": 2}', {}, "not valid JSON, at line 2"),
        ('{"a": 1}\n{"a": 2,}\n', {}, "not valid JSON, at line 2"),
        ('// exported\n{"a": 1, "b": 2}\n{"a": 2, "b": 3}\n', {}, "not valid JSON, at line 1"),
        ("[1.5, 2.5]", {}, "no record with names"),
        ("[]", {}, "no rows of data"),
        ('[{"a": 1, "a": 2}]', {}, "'a' twice"),
        ('[{"a": [1]}]', {}, "holds a list"),
        ("[[1, 2], [3, 4]]", {}, "no record with names"),
        ('[{"a": "x\\u0000"}]', {}, "NUL"),
        ('[{"a": "\\ud800"}]', {}, "surrogate"),
        ("[" * 100_000, {}, "nested too deeply"),
    ],
    ids=lambda value: value if isinstance(value, str) and len(value) < 40 else "",
)
def test_a_file_that_cannot_be_read_names_its_cause(data, options, cause):
    assert cause in refusal(data, **options)
