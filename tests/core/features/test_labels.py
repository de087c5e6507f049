"""Static columns with many labels, and new items that have only their labels."""

import math

import numpy as np
import pandas as pd
import pytest

import ergocert
from ergocert.core.limits import Limits
from ergocert.core.preparation.fit import prepare
from tests.support.samples import read, spec

BRANDS = 20


def _items(days):
    """Three items of each brand. A brand's size is 100 times its number, and an odd brand doubles on Saturdays."""
    random, dates = np.random.default_rng(0), pd.date_range("2024-01-01", periods=days)
    frame = pd.MultiIndex.from_product([range(3 * BRANDS), dates], names=["unique_id", "ds"]).to_frame(index=False)
    brands = frame.unique_id % BRANDS + 1
    truth = 100 * brands * (1 + brands % 2 * (frame.ds.dt.day_of_week == 5))
    return frame.assign(brand="b" + brands.astype(str), y=truth * random.normal(1, 0.02, len(frame)))


def test_many_labels_are_grouped_by_how_they_behave_and_a_draw_that_reads_them_pays():
    rows = prepare(read(_items(13)), spec(target="y", steps=2, holdout=0), Limits())
    inputs = rows.encoding.network_inputs
    groups = [one.members for one in inputs if one.role == "group"]
    assert sum(map(len, groups)) == BRANDS
    assert {len({int(label[1:]) % 2 for label in group}) for group in groups if group} == {1}
    reads = np.array([one.role == "group" for one in inputs])
    assert (rows.examples.inputs[:, : len(inputs)][:, reads].sum(axis=1) == 1).all()
    assert [rows.encoding.scaling_cost(flags) for flags in (reads, ~reads)] == [BRANDS * math.log(7), 0]
    assert not any("brand" in warning for warning in rows.warnings)


def test_an_item_with_no_outcome_is_forecast_from_its_brand():
    frame = _items(25)
    new = pd.DataFrame({"unique_id": [100, 101], "ds": pd.Timestamp("2024-01-26"), "brand": ["b7", "unheard of"]})
    frame = pd.concat([frame, new])
    fields = {"steps": 2, "holdout": 0, "effort": "quick", "network": {"depth": 0}}
    fitted = ergocert.fit(frame, "y", quantiles=[0.1, 0.9], **fields)
    path = fitted.path(frame).set_index("unique_id")
    assert path.value["100"].tolist() == pytest.approx([700, 1400], rel=0.05)
    # With no label to go by, it may be like any of the others.
    assert path["q0.1"]["101"].iloc[0] < 400 < 1700 < path["q0.9"]["101"].iloc[0]
    answer = fitted.forecast(frame)
    assert answer["skipped"] == []
    assert [entry["value"] for entry in answer["path"]] == pytest.approx(path.value.tolist())
    assert "3 others" in answer["path"][-3]["note"]
    assert "The certificate does not cover it." in answer["path"][-3]["note"]
