"""A frame's typed columns give what its CSV file and its records give."""

import hashlib
from decimal import Decimal

import numpy as np
import pandas as pd
import pytest

import ergocert
from ergocert.app.library.frames import csv_of, csv_sha256, options_for, records_of, rows_of
from ergocert.core.errors import InputError, TooLargeError
from ergocert.core.limits import Limits
from ergocert.core.model.forecast import path_records, require_whole
from ergocert.core.tables import frames
from ergocert.core.tables.conform import from_records
from ergocert.core.tables.read import read_upload
from tests.core.tables.forms import contents
from tests.releases.recorded import RELEASES, data_of

ROWS = 24
DAYS = pd.date_range("2024-03-20", periods=ROWS)
WAVE = np.sin(np.arange(ROWS)) * 1e3
MIXED = pd.DataFrame(
    {
        "fraction": np.where(WAVE > 900, np.nan, WAVE),
        "single": np.float32(WAVE),
        "whole": pd.array(np.where(WAVE > 900, np.nan, WAVE.round()), "Int64"),
        "unit": np.resize([0.0, 1.0], ROWS),
        "flag": WAVE > 0,
        "maybe": pd.array([True, None, False] * 8),
        "label": [" a", "b,c", None] * 8,
        "digits": ["007", "8", "9"] * 8,
        "coded": pd.Categorical([3.0, 5.5, None] * 8),
        "money": [Decimal("1.50"), 2, None] * 8,
        "lasting": pd.to_timedelta([1, 2, 30] * 8, "h"),
    }
)
CASES = {
    "days": (MIXED.set_axis(DAYS), {}),
    "no time": (MIXED, {}),
    "a zone": (MIXED.set_axis(pd.date_range("2024-10-26 20:00", periods=ROWS, freq="h", tz="Europe/Berlin")), {}),
    "wall times": (MIXED.set_axis(DAYS), {"timezone": "Europe/Berlin"}),
    "months": (MIXED.set_axis(pd.period_range("2020-01", periods=ROWS, freq="M")), {}),
    "dates": (MIXED.assign(day=DAYS.date), {}),
    "nanoseconds": (MIXED.set_axis(pd.date_range("2024", periods=ROWS, freq="250ms", unit="ns")), {}),
    "years as fractions": (MIXED.assign(year=np.arange(1990.0, 1990 + ROWS)), {}),
    "a second date": (MIXED.assign(day=DAYS, since=DAYS[[0, 1] * 12]), {"time": "day"}),
    "codes": (MIXED.fillna({"fraction": -999}), {"missing": ["-999"], "categories": ["unit", "single"]}),
    "many series": (MIXED.assign(id=[1.0, 1e-7] * 12, day=DAYS.repeat(2)[:ROWS]), {"series_by": "id"}),
    "one of them": (MIXED.assign(id=[1.0, 2.0] * 12, day=DAYS.repeat(2)[:ROWS]), {"series": ["id=2"]}),
    "wide": (MIXED[["fraction", "whole"]].set_axis(DAYS), {"wide": True}),
    "holes at both ends": (pd.DataFrame({"y": [None, 1.5, None, 2.5, 3.5, None]}), {}),
    "units and a total": (pd.DataFrame({"a": ["kg", *"xyxyx", "Total"], "y": [None, 3, 4, 5, 6, 7, 25.5]}), {}),
}


@pytest.mark.parametrize(("frame", "upload"), CASES.values(), ids=CASES)
def test_a_frame_gives_the_table_of_the_file_that_its_hash_is_of(frame, upload):
    options = options_for(frame, upload)
    (typed, said), (written, expected) = (
        read_upload(one, options, Limits()) for one in (rows_of(frame), csv_of(frame))
    )
    assert (contents(typed), typed.clock, typed.panel, said) == (
        contents(written),
        written.clock,
        written.panel,
        expected,
    )
    assert csv_sha256(frame, Limits()) == hashlib.sha256(csv_of(frame)).hexdigest()


@pytest.mark.parametrize("case", sorted(CASES.keys() - {"wide", "one of them", "units and a total"}))
def test_later_rows_are_the_same_as_a_frame_and_as_records(case):
    frame, upload = CASES[case]
    known, _ = read_upload(csv_of(frame), options := options_for(frame, upload), Limits())
    columns, by, sent = list(known.columns.values()), known.panel.by if known.panel else (), frame[::-1]
    sent = sent.rename(columns={"fraction": " Fraction"})
    (typed, places), (spelled, expected) = (
        from_records(rows, known.clock, columns, options, by) for rows in (rows_of(sent), records_of(sent))
    )
    assert (contents(typed), places.tolist()) == (contents(spelled), expected.tolist())


def test_numbers_and_times_are_spelled_only_for_a_look_at_the_first_rows(monkeypatch):
    lengths, spell = [], frames._spelled
    monkeypatch.setattr(frames, "_spelled", lambda values: lengths.append(len(values)) or spell(values))
    frame = pd.DataFrame({"y": np.sin(np.arange(2000)), "n": range(2000)}, pd.date_range("2020", periods=2000))
    known, _ = read_upload(rows_of(frame), options := options_for(frame, {}), Limits())
    from_records(rows_of(frame), known.clock, list(known.columns.values()), options)
    assert 0 < max(lengths) <= 500


def test_what_is_for_files_alone_is_refused_and_the_limit_on_bytes_holds():
    with pytest.raises(InputError, match="`separator` is for a file"):
        options_for(MIXED, {"separator": ";"})
    with pytest.raises(TooLargeError):
        csv_sha256(MIXED, Limits(max_upload_bytes=100))


@pytest.mark.parametrize(
    "folder", sorted(one for release in RELEASES for one in release.glob("fitted/*")), ids=lambda one: one.name
)
def test_a_path_is_the_forecast_as_a_table(folder, monkeypatch):
    monkeypatch.setattr("ergocert.core.model.path_table._SERIES_AT_ONCE", 2)
    fitted, frame = ergocert.load(folder), pd.read_csv(data_of(folder.parents[1], folder.name))
    if "unique_id" in frame:
        first = frame[frame.unique_id == frame.unique_id[0]]
        resumed = pd.concat([first[:1].assign(ds="2010-01-01"), first[-2:]]).assign(unique_id="resumed")
        frame = pd.concat(
            [frame, first[-1:].assign(unique_id="too new"), resumed, first[:-9].assign(unique_id="ended")]
        )
    expected = pd.DataFrame(path_records(require_whole(fitted.forecast(frame))))
    pd.testing.assert_frame_equal(fitted.path(frame), expected)
    assert ("reason" in expected) == ("unique_id" in frame)
