"""A plot as places in percent. The browser stretches it to any width, and its text keeps its size."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime
from typing import Literal, NamedTuple, Self

import numpy as np
from numpy.typing import ArrayLike

from ergocert.core.arrays import Floats
from ergocert.core.wording import about, day


@dataclass(frozen=True)
class Axis:
    title: str
    low: float
    high: float
    ticks: list[tuple[float, str]]
    is_log: bool = False

    @classmethod
    def linear(cls, title: str, *values: ArrayLike) -> Self:
        """From one round number to another, around all the values."""
        every = np.concatenate([np.ravel(part) for part in values])
        low, high = float(every.min()), float(every.max())
        rough = max(high - low, 1e-9 * abs(high)) / 5 if high > low else abs(high) or 1.0
        unit = 10.0 ** math.floor(math.log10(rough))
        step = next(unit * factor for factor in (1, 2, 5, 10, 20) if unit * factor >= rough)
        first = math.floor(low / step)
        marks = [count * step for count in range(first, max(math.ceil(high / step), first + 1) + 1)]
        return cls(title, marks[0], marks[-1], [(mark, about(mark, 12)) for mark in marks])

    @classmethod
    def logarithmic(cls, title: str, values: ArrayLike) -> Self:
        low, high = float(np.min(values)), float(np.max(values))
        high = max(high, 2 * low)
        powers = range(math.floor(math.log10(low)), math.ceil(math.log10(high)) + 1)
        factors = (1,) if high > 100 * low else (1, 2, 5)
        marks = [mark for power in powers for factor in factors if low <= (mark := factor * 10.0**power) <= high]
        return cls(title, low, high, [(mark, about(mark)) for mark in marks], is_log=True)

    @classmethod
    def of_times(cls, times: Sequence[str | int]) -> tuple[Self, Floats]:
        """With each time's value on it. A table with no clock has row numbers."""
        values = np.array([datetime.fromisoformat(one).timestamp() if isinstance(one, str) else one for one in times])
        ticks = [(float(values[end]), day(times[end]).replace("T", " ").replace(":00Z", " UTC")) for end in (0, -1)]
        return cls(
            "" if isinstance(times[0], str) else "row", ticks[0][0], max(ticks[1][0], ticks[0][0] + 1), ticks
        ), values

    def place(self, values: ArrayLike) -> Floats:
        scale = np.log if self.is_log else np.asarray
        return np.asarray(100 * (scale(values) - scale(self.low)) / (scale(self.high) - scale(self.low)))


class Trace(NamedTuple):
    """A band's points run along one edge, and back along the other."""

    label: str
    shape: Literal["line", "dashes", "dots", "marks", "band"]
    tone: Literal["main", "plain", "warm"]
    x: ArrayLike
    y: ArrayLike


@dataclass(frozen=True)
class Chart:
    x: Axis
    y: Axis
    traces: list[Trace]

    @classmethod
    def of(cls, x: Axis, title: str, traces: list[Trace], *including: float) -> Self:
        return cls(x, Axis.linear(title, including, *(trace.y for trace in traces)), traces)

    def path(self, trace: Trace) -> str:
        pairs = zip(self.x.place(trace.x), 100 - self.y.place(trace.y), strict=True)
        points = [f"{x:.2f},{y:.1f}" for x, y in pairs]
        # A stroke of no length with a round cap is a dot that stays round when the plot is stretched.
        is_dotted = trace.shape in ("dots", "marks")
        return "".join(f"M{point}h0" for point in points) if is_dotted else "M" + " ".join(points)
