import re

import pytest

from ergocert.app.plots.operations import chart_of
from ergocert.app.plots.schemas import MOST_POINTS, PlotRequest
from ergocert.app.report.page import render_plot
from ergocert.core.errors import InputError
from tests.support.running import body_of

HOURS = [f"2024-03-01T{hour:02}:00:00Z" for hour in range(5)]


def drawn(points, kind="points"):
    request = {"title": "load", "traces": [{"label": "value", kind: points}]}
    return render_plot(chart_of(PlotRequest.parse(request)))


def paths_of(html):
    return re.findall(r'<path class="(\w+) \w+" d="([^"]*)"', html)


def test_a_plot_is_labelled_on_the_datas_clock_and_keeps_users_text_as_text(client):
    request = {
        "title": "<b>load</b>",
        "clock": {"step": "PT1H", "timezone": "+05:30"},
        "traces": [{"label": '"><i>', "points": [[time, place] for place, time in enumerate(HOURS)]}],
    }
    html = body_of(client.post("/v1/plots", json=request))["html"]
    assert "1 Mar 2024, 05:30 to 1 Mar 2024, 09:30 (+05:30)" in html
    assert "&lt;b&gt;load&lt;/b&gt;" in html
    assert "&#34;&gt;&lt;i&gt;" in html
    assert "<b>" not in html
    refused = body_of(client.post("/v1/plots", json=request | {"clock": {"timezone": "Mars"}}), 422)
    assert [one["path"] for one in refused["errors"]] == refused["fields"] == ["clock.timezone"]


def test_a_gap_parts_a_line_and_the_legend_names_it_once():
    html = drawn([[0, 0], [1, None], [2, 5], [3, 10], [4, None], [5, None]])
    assert paths_of(html) == [("dots", "M0.00,100.0h0"), ("line", "M40.00,50.0 60.00,0.0")]
    assert re.findall(r'<i class="([^"]*)">', html) == ["line main"]


def test_a_band_goes_out_along_one_edge_and_back_along_the_other():
    assert paths_of(drawn([[0, 0, 5], [5, 5, 10]], "band")) == [
        ("band", "M0.00,100.0 100.00,50.0 100.00,0.0 0.00,50.0")
    ]


def test_quantiles_that_mirror_each_other_make_a_band_and_the_rest_are_dashed():
    fan = [[time, {"0.1": 0, "0.9": 5, "0.95": 10}] for time in (0, 5)]
    request = {"title": "load", "traces": [{"label": "value", "points": [[0, 2], [5, 2]]}], "quantiles": fan}
    assert paths_of(render_plot(chart_of(PlotRequest.parse(request))))[:2] == [
        ("band", "M0.00,100.0 100.00,100.0 100.00,50.0 0.00,50.0"),
        ("dashes", "M0.00,0.0 100.00,0.0"),
    ]
    with pytest.raises(InputError, match="the same levels"):
        PlotRequest.parse(request | {"quantiles": [*fan, [6, {"0.1": 0}]]})


@pytest.mark.parametrize("points", [[[HOURS[0], 1]], [[0, 5e-324], [1, 0]], [[0, -1e300], [2**53, 1e300]]])
def test_an_extreme_plot_is_still_drawn(points):
    ((_, path),) = paths_of(drawn(points))
    assert re.fullmatch(r"[Mh\d., ]+", path)


@pytest.mark.parametrize(
    ("points", "told"),
    [
        ([[0, None]], "nothing to plot"),
        ([[0, 1], [HOURS[0], 1]], "all be dates"),
        ([["9999-12-31T23:00:00Z", 1]], "end of the calendar"),
        ([[place, 1] for place in range(MOST_POINTS + 1)], f"at most {MOST_POINTS}"),
    ],
)
def test_what_cannot_be_drawn_is_refused(points, told):
    with pytest.raises(InputError, match=told):
        drawn(points)
