"""Input past a limit is refused before it is unpacked or held."""

import gzip
import io
import tracemalloc
import zipfile

import numpy as np
import openpyxl
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from ergocert.core.errors import TooLargeError
from ergocert.core.limits import Limits
from ergocert.core.tables.formats import records
from tests.core.tables.forms import load, refusal, written, xlsx

KINDS = ["csv", "xlsx", "parquet", "json", "json lines"]
FRAME = pd.DataFrame({"date": pd.date_range("2024-01-01", periods=20), "a": 0.5, "b": 1.5})


def peak_of_refusal(data, limits):
    tracemalloc.start()
    try:
        with pytest.raises(TooLargeError):
            load(data, limits)
        return tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()


def test_the_defaults_are_no_lower_than_promised():
    limits = Limits()
    assert limits.max_upload_bytes >= 256 * 2**20
    limits.check_table(30_490 * 1_941, 4)
    limits.for_wide_files().check_table(1_941, 30_491)
    assert limits.max_columns >= 1000
    assert limits.max_table_cells >= limits.max_upload_bytes / len("1,")


@pytest.mark.parametrize("form", KINDS)
@pytest.mark.parametrize(("setting", "size"), [("max_rows", 20), ("max_columns", 3), ("max_table_cells", 60)])
def test_a_file_at_a_limit_is_read_and_one_past_it_is_refused(form, setting, size):
    data, _ = written(FRAME, form, packed=True)
    assert len(load(data, Limits(**{setting: size}))[0]) == 20
    assert f"limit of {size - 1}. The setting is ERGOCERT_{setting.upper()}." in refusal(
        data, Limits(**{setting: size - 1})
    )


def test_a_thousand_columns_are_read():
    frame = pd.DataFrame(np.arange(3000).reshape(3, 1000) + 0.5).add_prefix("x")
    assert len(load(frame.to_csv())[0].columns) == 1000


def test_a_wide_file_may_have_a_column_for_each_series():
    data, limits = pd.DataFrame(np.full((3, 1100), 0.5)).add_prefix("s").to_csv(index=False), Limits()
    assert "set `wide`" in refusal(data)
    assert load(data, wide=True)[0].series_count == 1100
    for setting, size in (("max_series", 1050), ("max_rows", 3299)):
        assert setting.upper() in refusal(data, limits.model_copy(update={setting: size}), wide=True)


def test_gzip_is_unpacked_no_further_than_the_limit():
    bomb = gzip.compress(b"1\n" * 2**20) * 400
    assert peak_of_refusal(bomb, Limits(max_upload_bytes=2**21)) < 2**23


def test_a_workbook_that_swells_is_not_unpacked():
    with zipfile.ZipFile(file := io.BytesIO(xlsx(FRAME)), "a", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("xl/worksheets/sheet2.xml", b"<c/>" * 2**23)
    assert peak_of_refusal(file.getvalue(), Limits()) < 2**22
    assert "Unpacked, the workbook" in refusal(xlsx(FRAME), Limits(max_upload_bytes=10_000))


def test_a_far_off_cell_costs_no_grid():
    book = openpyxl.Workbook()
    book.active["A1"], book.active["A2"], book.active["XFD9000"] = "y", 1.5, 2.5
    book.save(file := io.BytesIO())
    assert "more columns than the limit" in refusal(file.getvalue())


def test_one_long_text_in_many_cells_is_not_written_out():
    shared = pa.DictionaryArray.from_arrays(np.zeros(100_000, np.int32), ["x" * 2**20])
    pq.write_table(pa.table({"y": shared}), file := io.BytesIO(), store_schema=False)
    assert "Written out" in refusal(file.getvalue())


def test_a_value_far_below_the_table_costs_no_grid():
    book = openpyxl.Workbook()
    book.active["A1"], book.active["A2"], book.active["Z1000000"] = "y", 1.5, 2.5
    book.save(file := io.BytesIO())
    assert "spans more than the limit" in refusal(file.getvalue())


def test_formatted_cells_with_no_value_and_other_sheets_do_not_count():
    book = openpyxl.load_workbook(io.BytesIO(xlsx(FRAME)))
    book.active["XFD1000000"].number_format = "0.00"
    book.create_sheet("junk")["Z1000000"] = 1
    book.save(file := io.BytesIO())
    assert len(load(file.getvalue())[0]) == 20


def test_one_long_text_in_many_cells_of_a_workbook_is_not_written_out():
    data = xlsx(pd.DataFrame({"y": ["x" * 30_000] * 300}))
    assert peak_of_refusal(data, Limits(max_upload_bytes=2**20)) < 2**20


def test_one_json_value_is_parsed_no_further_than_its_limit(monkeypatch):
    monkeypatch.setattr(records, "_LARGEST_VALUE", 100)
    assert "One JSON value is longer than 100" in refusal('[{"a": 1}, [' + "[], " * 100 + "[]]]")
    assert len(load(FRAME.to_json(orient="records", date_format="iso"))[0]) == 20
