"""Workbooks other than plain xlsx, and Parquet's rarer types."""

import io
import uuid
import zipfile

import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import xlwt

from tests.core.tables.forms import cells, contents, load, refusal, xlsx

FRAME = pd.DataFrame(
    {"date": pd.date_range("2024-01-01", periods=6), "y": [1.5, 2, None, 4, 5, 6], "shop": ["é", "b"] * 3}
)
EXPECTED = contents(load(FRAME)[0])


def rewritten(data, change):
    with zipfile.ZipFile(io.BytesIO(data)) as old, zipfile.ZipFile(file := io.BytesIO(), "w") as new:
        for name in old.namelist():
            new.writestr(name, change(old.read(name)))
    return file.getvalue()


def xls(frame):
    page, dated = (book := xlwt.Workbook()).add_sheet("data"), xlwt.easyxf(num_format_str="yyyy-mm-dd")
    for row, values in enumerate([frame.columns, *frame.itertuples(index=False)]):
        for column, value in enumerate(values):
            if not pd.isna(value):
                page.write(row, column, value, *[dated] * isinstance(value, pd.Timestamp))
    book.save(file := io.BytesIO())
    return file.getvalue()


def test_xls():
    assert contents(load(xls(FRAME))[0]) == EXPECTED
    assert "damaged" in refusal(xls(FRAME)[:1500])


def test_ods():
    assert contents(load(xlsx(FRAME, engine="odf"))[0]) == EXPECTED


def test_an_ods_cell_that_is_repeated_without_end_is_refused_unread():
    def repeat(part):
        part = part.replace(b"<table:table-row>", b'<table:table-row table:number-rows-repeated="99999">')
        return part.replace(b"<table:table-cell ", b'<table:table-cell table:number-columns-repeated="300" ')

    assert "spans more than the limit" in refusal(rewritten(xlsx(FRAME, engine="odf"), repeat))


def test_strict_ooxml():
    def strict(part):
        part = part.replace(b"schemas.openxmlformats.org/spreadsheetml/2006/", b"purl.oclc.org/ooxml/spreadsheetml/")
        return part.replace(b"schemas.openxmlformats.org/officeDocument/2006/", b"purl.oclc.org/ooxml/officeDocument/")

    assert contents(load(rewritten(xlsx(FRAME), strict))[0]) == EXPECTED


def test_formulas_with_no_saved_value_are_named():
    _, warnings = load(xlsx(FRAME.assign(double=[3, 4, 0, "=B5*2", "=B6*2", 12])))
    assert "2 formulas are read as missing, from D5 on, for lack of a saved value" in warnings
    assert "formula" not in load(xlsx(FRAME))[1]


def test_a_merged_name_over_two_columns():
    frame = pd.DataFrame(
        [[1.5, 2.5, 3.5, 4.5]] * 6,
        pd.date_range("2024", periods=6, name="date"),
        pd.MultiIndex.from_product([["north", "south"], ["low", "high"]]),
    )
    for data in (xlsx(frame, index=True), frame.to_csv()):
        assert list(load(data)[0].columns) == ["north low", "north high", "south low", "south high"]


def test_a_parquet_column_of_uuids():
    ids = [uuid.UUID(int=number + 2**127) for number in range(6)]
    table = pa.Table.from_pandas(FRAME).append_column("id", pa.array([one.bytes for one in ids], pa.uuid()))
    pq.write_table(table, file := io.BytesIO())
    assert cells(load(file.getvalue())[0], "id") == [str(one) for one in ids]
