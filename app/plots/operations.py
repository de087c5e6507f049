"""This turns a request's traces into a chart, and draws it as a report would."""

from collections.abc import Iterator, Mapping
from datetime import datetime
from itertools import groupby

import numpy as np
from numpy.typing import ArrayLike

from ergocert.app.http.pool import Context
from ergocert.app.plots.schemas import Plot, PlotRequest, PlotTrace
from ergocert.app.report.chart import Axis, Chart, Trace, fan
from ergocert.app.report.page import render_plot
from ergocert.core.arrays import Floats
from ergocert.core.documents import parse_json
from ergocert.core.errors import InputError

_TINY = 1e-200  # a smaller value is drawn as 0, since an axis' step would underflow


def _plottable(given: ArrayLike) -> Floats:
    """Convert values to an array in which none is too small to draw."""
    values = np.array(given, float)
    return np.where(abs(values) < _TINY, 0, values)


def _runs(trace: PlotTrace, places: Mapping[int | datetime, float]) -> Iterator[Trace]:
    """Cut a trace at its gaps, and give each run of points between them as a trace of the chart."""
    for is_gap, run in groupby(trace.given, key=lambda point: None in point):
        if is_gap:
            continue
        times, *columns = zip(*run, strict=True)
        x, values = [places[time] for time in times], _plottable(columns)
        if len(values) == 2:
            yield Trace.between(trace.label, x, values[0], values[1])._replace(tone=trace.tone)
        elif len(x) == 1 < len(trace.given):
            yield Trace(trace.label, "dots", trace.tone, x, values[0])
        else:
            yield Trace.along(trace.label, trace.tone, x, values[0])


def chart_of(request: PlotRequest) -> Chart:
    """Lay out the traces that have a value. Raise an InputError if none has."""
    drawn = [trace for trace in request.traces if any(None not in point for point in trace.given)]
    if not drawn:
        raise InputError("There is nothing to plot: no point of `traces` has a value.", fields=["traces"])
    times = sorted({point[0] for trace in drawn for point in trace.given} | {time for time, _ in request.quantiles})
    axis, along = Axis.of_times(
        [one if isinstance(one, int) else one.isoformat() for one in times], request.clock.dates
    )
    places = dict(zip(times, along.tolist(), strict=True))
    levels = request.quantiles[0][1] if request.quantiles else {}
    columns = {level: _plottable([one[level] for _, one in request.quantiles]) for level in levels}
    bands = fan([places[time] for time, _ in request.quantiles], columns)
    return Chart.of(axis, request.title, [*bands, *(run for trace in drawn for run in _runs(trace, places))])


def plot(context: Context, body: bytes) -> Plot:
    """Draw the plot that a request's body asks for."""
    return Plot(html=render_plot(chart_of(PlotRequest.parse(parse_json(body)))))
