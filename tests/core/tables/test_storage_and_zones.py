"""Wide tables, and Parquet files whose zone the host does not know."""

import io
import zoneinfo
from importlib.resources import files

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from ergocert.core.errors import InputError
from ergocert.core.limits import Limits
from ergocert.core.tables.formats.parquet import read_parquet
from ergocert.core.tables.grid import Grid
from ergocert.core.tables.options import ReadOptions
from ergocert.core.tables.table import Table
from tests.support.samples import csv, read

HOURS = pd.date_range("2024-03-09 05:00", periods=72, freq="h")


def parquet(zone, unit="us", times=HOURS):
    column = pa.array(times).cast(pa.timestamp(unit)).cast(pa.timestamp(unit, zone))
    pq.write_table(pa.table({"time": column, "load": np.arange(len(times)) / 4}), file := io.BytesIO())
    return file.getvalue(), column


@pytest.mark.parametrize("unit", ["ms", "ns"])
@pytest.mark.parametrize("zone", ["UTC", "America/St_Johns", "+05:45"])
def test_zoned_times_are_spelled_as_arrow_spells_them(zone, unit):
    data, column = parquet(zone, unit, HOURS.insert(3, pd.NaT))
    spelled = read_parquet(data, ReadOptions(), Limits(), []).text("time").tolist()
    assert spelled == column.cast(pa.string()).fill_null("").to_pylist()


def test_a_zone_need_only_be_known_to_python(tmp_path):
    data, _ = parquet("Only_Here")
    with pytest.raises(InputError, match="'Only_Here', which is no known zone"):
        read_parquet(data, ReadOptions(), Limits(), [])
    (tmp_path / "Only_Here").write_bytes(files("tzdata").joinpath("zoneinfo/US/Eastern").read_bytes())
    zoneinfo.reset_tzpath([tmp_path])
    try:
        spelled = read_parquet(data, ReadOptions(), Limits(), []).text("time")
    finally:
        zoneinfo.reset_tzpath()
    assert spelled.iloc[[0, -1]].tolist() == ["2024-03-09 00:00:00.000000-0500", "2024-03-12 00:00:00.000000-0400"]


def test_a_column_of_plain_numbers_becomes_text_once_and_copies_no_facts_of_the_others(monkeypatch):
    frame = pd.DataFrame(np.random.default_rng(0).normal(size=(72, 40)).round(2)).add_prefix("c").assign(time=HOURS)
    as_text, finalize, texts, copies = Grid.text, pd.Series.__finalize__, [], []
    monkeypatch.setattr(Grid, "text", lambda grid, name, *more: texts.append(name) or as_text(grid, name, *more))
    monkeypatch.setattr(
        pd.Series,
        "__finalize__",
        lambda series, other, **more: copies.extend(getattr(other, "attrs", ())) or finalize(series, other, **more),
    )
    table = read(csv(frame))
    assert Table.from_parquet(table.to_parquet()).columns == table.columns
    assert (texts.count("c20"), copies) == (1, [])
