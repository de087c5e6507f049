"""Files that hold many series."""

import numpy as np
import pandas as pd
from hypothesis import given, settings
from hypothesis import strategies as st

from ergocert.core.limits import Limits
from ergocert.core.tables.description import describe_series, describe_table
from ergocert.core.tables.table import Table
from tests.core.certificate.test_paths import cross_validation
from tests.core.tables.forms import contents, load, refusal
from tests.support.samples import shops

FRAME = shops(11, 30)
RAGGED = FRAME.drop(index=[0, 1, 45, 89])


@settings(max_examples=20)
@given(st.randoms())
def test_the_order_of_the_rows_changes_nothing(random):
    shuffled = RAGGED.sample(frac=1, random_state=random.randrange(2**32))
    assert load(shuffled, series_by="shop")[0].to_parquet() == load(RAGGED, series_by="shop")[0].to_parquet()


def test_series_may_start_and_end_apart_and_have_gaps():
    table = Table.from_parquet(load(RAGGED, series_by="Shop")[0].to_parquet())
    assert describe_table(table).series.to_dict() == {"by": ["shop"], "count": 11}
    assert [
        (one.series["shop"], one.rows, one.start[5:10], one.end[5:10], one.gaps) for one in describe_series(table)[:3]
    ] == [
        ("S0", 28, "01-03", "01-30", 0),
        ("S1", 29, "01-01", "01-30", 1),
        ("S2", 29, "01-01", "01-29", 0),
    ]


def test_the_refusal_names_the_columns_that_tell_series_apart_and_its_advice_works():
    apart = FRAME.assign(day=FRAME.day + pd.to_timedelta(FRAME.index // 60 * 40, "D")).drop(columns="region")
    pairs = FRAME.assign(shop=FRAME.index // 60 + 10)
    for frame, columns in ((FRAME, "shop"), (apart, "shop"), (pairs, "region,shop")):
        assert f"set `series_by` to '{columns}'" in refusal(frame)
        assert len(load(frame, series_by=columns)[0].panel) == 11


def test_the_usual_layout_needs_no_option():
    frame = FRAME.rename(columns={"shop": "unique_id", "day": "ds", "sales": "y"})
    assert load(frame)[0].panel.by == ["unique_id"]
    assert load(frame.assign(ds=FRAME.index % 30))[0].ticks[-1] == 29
    assert load(frame, series=["unique_id=S1"])[0].panel is None


def test_a_wide_file_is_the_same_as_a_long_one():
    long = RAGGED[["shop", "day", "sales"]].set_axis(["series", "day", "value"], axis=1)
    wide = long.pivot(index="day", columns="series", values="value")[long.series.unique()].reset_index()
    ours, theirs = load(wide, wide=True)[0], load(long, series_by="series")[0]
    assert (contents(ours), ours.panel, ours.series_ids.tolist()) == (
        contents(theirs),
        theirs.panel,
        theirs.series_ids.tolist(),
    )


def test_the_hour_that_comes_twice_does_so_in_each_series():
    times = pd.date_range("2023-10-28", periods=60, freq="h", tz="Europe/Berlin").tz_localize(None)
    frame = pd.DataFrame({"meter": np.repeat(["a", "b"], 60), "time": np.tile(times, 2), "y": np.arange(120) + 0.5})
    table, _ = load(frame, series_by="meter", timezone="Europe/Berlin")
    assert (len(table), table.ticks[-1]) == (120, 59)


def test_overlapping_cutoffs_are_stored_whole():
    table = Table.from_parquet(load(cross_validation(2))[0].to_parquet())
    assert (describe_table(table).cutoffs, len(table.cutoffs.times), len(table)) == (10, 210, 75)


def test_what_is_refused():
    assert "limit of 10. The setting is ERGOCERT_MAX_SERIES." in refusal(FRAME, Limits(max_series=10), series_by="shop")
    assert "Row 4 has no 'shop'" in refusal(FRAME.assign(shop=FRAME.shop.mask(FRAME.index == 3)), series_by="shop")
    twice = pd.concat([FRAME, FRAME[40:41].assign(sales=1.5)])
    assert "in the series 'S1'" in refusal(twice, series_by="shop")
    assert len(load(twice, series_by="shop", duplicates="mean")[0]) == len(FRAME)
    weekly = pd.DataFrame({"unique_id": np.arange(70) % 7, "ds": pd.date_range("2024", periods=70), "y": 0.5})
    assert "different beats" in refusal(weekly)
