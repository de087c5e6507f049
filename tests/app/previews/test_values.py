import numpy as np
import pytest

from ergocert.app.previews.operations import thinned
from ergocert.app.previews.schemas import ValuesQuery
from ergocert.core.errors import InputError
from tests.support.running import body_of, detail_of
from tests.support.samples import load, read, shops, weather


def test_the_latest_values_come_as_they_are(client, dataset):
    answer = body_of(client.get(f"/v1/datasets/{dataset}/values", params={"column": "Wind", "last": 3}))
    rows = weather()[1197:1200]
    assert (answer["column"], answer["series"], answer["steps_per_point"]) == ("wind", {}, 1)
    assert [(one["time"][:10], one["mean"]) for one in answer["points"]] == list(zip(rows.date, rows.wind, strict=True))
    assert "holds labels" in detail_of(client.get(f"/v1/datasets/{client.upload(shops(1, 9))}/values?column=region"))


def test_thinning_goes_by_whole_days_and_keeps_a_spike_and_a_gap():
    frame = load(24 * 100)
    frame.loc[1000, "load"] = 5000
    answer = thinned(read(frame.drop(range(240, 480))), ValuesQuery(points=150))
    assert (answer.column, answer.steps_per_point, len(answer.points)) == ("load", 24, 91)
    assert answer.points[0].mean == pytest.approx(frame.load[:24].mean())
    assert max(point.high or 0 for point in answer.points) == 5000
    assert [point.time for point in answer.points if point.mean is None] == ["2024-01-11T00:00:00Z"]


def test_one_of_many_series_is_picked_and_its_future_left_out():
    frame = shops(3, 20)
    frame.loc[frame.day == frame.day.max(), "sales"] = np.nan
    table = read(frame, series_by="shop")
    answer = thinned(table, ValuesQuery(series=["shop=S2"], last=2))
    assert (answer.series, [point.mean for point in answer.points]) == ({"shop": "S2"}, frame.sales[-3:-1].tolist())
    assert thinned(table, ValuesQuery()).series == {"shop": "S0"}
    with pytest.raises(InputError, match="of one"):
        thinned(read(weather(9)), ValuesQuery(series=["shop=S2"]))
