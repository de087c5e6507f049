"""This module lays out a plot in percent, so that a browser can stretch it while its text keeps its size."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from itertools import pairwise
from typing import Literal, NamedTuple, Self

import numpy as np
from numpy.typing import ArrayLike

from ergocert.app.report.figures import about
from ergocert.core.arrays import Floats
from ergocert.core.tables.time.spoken import Dates, Time
from ergocert.core.wording import percent

_MULTIPLES = {"trillions": 1e12, "billions": 1e9, "millions": 1e6}
# What must change for a tick, and its label. The first that gives a few ticks is used.
_TIME_TICKS = (
    ("%Y", "%Y"),
    ("%Y%m", "%b %Y"),
    ("%Y%m%d", "%d %b"),
    ("%Y%m%d%H", "%H:00"),
    ("%Y%m%d%H%M", "%H:%M"),
    ("%Y%m%d%H%M%S", "%H:%M:%S"),
)
_EPOCH = datetime(1970, 1, 1, tzinfo=UTC)
_LEAST_TICKS, _MOST_TICKS = 3, 7
# In characters. report.css has a class for each, which hides a label in a plot that is narrower.
_WIDTHS = (16, 20, 24, 28, 32, 40, 48, 64, 96)
_MOST_BANDS = 4
_LABEL_GAP = 1.5
_SPAN_MOMENTS = 500  # so a tick is within a five-hundredth of the axis of its true place
_RIGHT_EDGE = 93  # a label that is further along ends at its tick, so that it stays on the page

Tone = Literal["main", "plain", "warm", "dark"]


class TickLabel(NamedTuple):
    """Holds the text and position of one label on the horizontal axis."""

    place: float  # in percent
    text: str
    anchor: Literal["middle", "end"]
    needs: int = 0  # the least width of a plot that has room for it


def _width_for(labels: Sequence[TickLabel]) -> float:
    """Return the least width of a plot, in characters, at which none of these labels touches the next."""
    widths = [0.0]
    for one, following in pairwise(labels):
        reach = len(one.text) / 2 + len(following.text) / (1 if following.anchor == "end" else 2)
        widths.append(100 * (reach + _LABEL_GAP) / max(following.place - one.place, 0.01))
    return max(widths)


@dataclass(frozen=True)
class Axis:
    """Holds the range, title and ticks of one axis of a plot. Each tick is a value and its label."""

    title: str
    low: float
    high: float
    ticks: list[tuple[float, str]]
    is_log: bool = False

    @classmethod
    def linear(cls, title: str, *values: ArrayLike, least_step: float = 0.0) -> Self:
        """Make a linear axis that runs from one round number to another, around all the values."""
        every = np.concatenate([np.ravel(part) for part in values])
        low, high = float(every.min()), float(every.max())
        rough = max(max(high - low, 1e-9 * abs(high)) / 5 if high > low else abs(high) or 1.0, least_step)
        unit = 10.0 ** math.floor(math.log10(rough))
        step = next(unit * factor for factor in (1, 2, 5, 10, 20) if unit * factor >= rough)
        first = math.floor(low / step)
        marks = [count * step for count in range(first, max(math.ceil(high / step), first + 1) + 1)]
        name, size = next(((name, size) for name, size in _MULTIPLES.items() if step >= size / 10), ("", 1))
        ticks = [(mark, about(mark / size, 12)) for mark in marks]
        return cls(f"{title} ({name})" if name else title, marks[0], marks[-1], ticks)

    @classmethod
    def logarithmic(cls, title: str, values: ArrayLike) -> Self:
        """Make a logarithmic axis over these positive values, with ticks at round numbers."""
        low, high = float(np.min(values)), float(np.max(values))
        high = max(high, 2 * low)
        powers = range(math.floor(math.log10(low)), math.ceil(math.log10(high)) + 1)
        factors = (1,) if high > 100 * low else (1, 2, 5)
        marks = [mark for power in powers for factor in factors if low <= (mark := factor * 10.0**power) <= high]
        return cls(title, low, high, [(mark, about(mark)) for mark in marks], is_log=True)

    @classmethod
    def of_times(cls, times: Sequence[Time], dates: Dates) -> tuple[Self, Floats]:
        """Make an axis for ordered times, and return it with each time's value on it. Row numbers count as times."""
        values = np.array(dates.places(times), float)
        title = dates.period(times[0], times[-1]) + f" ({dates.zone})" * dates.has_hours
        if not isinstance(times[0], str):
            return cls.linear(title, values, least_step=1), values
        walls, ticks = [dates.wall(str(one)) for one in times], []
        for key, label in _TIME_TICKS:
            keys = np.array([wall.strftime(key) for wall in walls])
            if len(firsts := np.flatnonzero(keys[1:] != keys[:-1]) + 1) >= min(_LEAST_TICKS, len(times) - 1):
                kept = firsts[:: -(-len(firsts) // _MOST_TICKS) or 1]
                ticks = [(values[at], walls[at].strftime(label).removeprefix("0" * ("%d" in label))) for at in kept]
                break
        return cls(title, values.min(), max(values.max(), values.min() + 1e-3), ticks), values

    @classmethod
    def of_span(cls, first: Time, last: Time, dates: Dates) -> Self:
        """Make an axis from one time to another, for values that are too few to place its ticks by."""
        if not isinstance(first, str):
            return cls.of_times([first, last], dates)[0]
        low, high = dates.places([first, last])
        moments = np.linspace(low, high, _SPAN_MOMENTS)[1:-1]
        between = [(_EPOCH + timedelta(seconds=one)).isoformat() for one in moments]
        return cls.of_times([first, *between, last], dates)[0]

    def labels(self) -> list[TickLabel]:
        """Lay out the labels along the foot of a plot. As it narrows, every second one that is left gives way."""
        places = [(float(self.place(value)), text) for value, text in self.ticks]
        every = [TickLabel(place, text, "end" if place > _RIGHT_EDGE else "middle") for place, text in places]
        labels = every[:1]
        for count, label in enumerate(every[1:], 1):
            stride = count & -count  # the largest power of two that divides it
            width = _width_for(every[::stride])
            if needs := next((tier for tier in _WIDTHS if tier >= width), None):
                labels.append(label._replace(needs=needs))
        return labels

    def place(self, values: ArrayLike) -> Floats:
        """Convert values to their positions along the axis, in percent."""
        scale = np.log if self.is_log else np.asarray
        return np.asarray(100 * (scale(values) - scale(self.low)) / (scale(self.high) - scale(self.low)))


class Trace(NamedTuple):
    """Holds one line, band or set of points of a plot. A band's points run along one edge, and back along the other."""

    label: str
    shape: Literal["line", "dashes", "dots", "marks", "band", "whisker"]
    tone: Tone
    x: ArrayLike
    y: ArrayLike

    @classmethod
    def along(cls, label: str, tone: Tone, x: ArrayLike, y: ArrayLike) -> Self:
        """Make a line through these points, or a mark if there is only one, since such a line would not show."""
        return cls(label, "line" if np.size(x) > 1 else "marks", tone, x, y)

    @classmethod
    def between(cls, label: str, x: ArrayLike, lower: ArrayLike, upper: ArrayLike) -> Self:
        """Make a band between `lower` and `upper`, or a whisker if all of it is at one `x`."""
        shape: Literal["band", "whisker"] = "band" if np.ptp(x) else "whisker"
        return cls(label, shape, "main", np.append(x, np.flip(x)), np.append(lower, np.flip(upper)))


def fan(x: ArrayLike, quantiles: Mapping[float, ArrayLike]) -> list[Trace]:
    """Draw quantiles, given by level, as bands between the pairs that mirror each other, and the rest as dashes."""
    levels = sorted(quantiles)
    pairs = [(low, high) for low in levels for high in levels if low < high and math.isclose(low + high, 1)]
    drawn = pairs[:: -(-len(pairs) // _MOST_BANDS) or 1]
    traces = [
        Trace.between(f"{percent(low)} to {percent(high)}", x, quantiles[low], quantiles[high]) for low, high in drawn
    ]
    alone = [level for level in levels if not any(level in pair for pair in pairs)]
    alone = alone[:: -(-len(alone) // _MOST_BANDS) or 1]
    label = f"{', '.join(map(percent, alone))} quantile{'s' * (len(alone) > 1)}"
    shape: Literal["dashes", "dots"] = "dashes" if np.size(x) > 1 else "dots"
    return [*traces, *(Trace(label, shape, "warm", x, quantiles[level]) for level in alone)]


@dataclass(frozen=True)
class Chart:
    """Holds a plot's two axes and the traces that are drawn on them."""

    x: Axis
    y: Axis
    traces: list[Trace]

    @classmethod
    def of(cls, x: Axis, title: str, traces: list[Trace], *including: float) -> Self:
        """Make a chart whose linear vertical axis, named `title`, covers the traces and the values `including`."""
        return cls(x, Axis.linear(title, including, *(trace.y for trace in traces)), traces)

    @property
    def legend(self) -> list[Trace]:
        """List one trace for each label. A line with gaps is several traces, and its longest stands for it."""
        longest = {trace.label: trace for trace in sorted(self.traces, key=lambda trace: np.size(trace.x))}
        return [longest[label] for label in dict.fromkeys(trace.label for trace in self.traces)]

    def path(self, trace: Trace) -> str:
        """Write a trace as the data of an SVG path, in percent of the plot."""
        pairs = zip(self.x.place(trace.x), 100 - self.y.place(trace.y), strict=True)
        points = [f"{x:.2f},{y:.1f}" for x, y in pairs]
        # A stroke of no length with a round cap is a dot that stays round when the plot is stretched.
        is_dotted = trace.shape in ("dots", "marks")
        return "".join(f"M{point}h0" for point in points) if is_dotted else "M" + " ".join(points)
