"""Find the step that a table's times keep to."""

from collections.abc import Iterator

import numpy as np

from ergocert.core.arrays import Integers
from ergocert.core.errors import InputError, quote
from ergocert.core.tables.time.clock import Clock
from ergocert.core.tables.time.instants import DAY, SECOND

_ROUND_UNITS = (DAY, 3600 * SECOND, 60 * SECOND, SECOND, SECOND // 10, SECOND // 100, SECOND // 1000)


def _without_jitter(step: int, differences: Integers) -> int:
    """The roundest step that is near the mean of the differences of about this size."""
    near = differences[np.abs(differences - step) <= 0.45 * step]
    if (near == step).all():
        return step
    mean = float(near.mean())
    slack = max(0.02 * mean, float(np.ptp(near)) / len(near))
    return (
        next((whole for unit in _ROUND_UNITS if abs((whole := round(mean / unit) * unit) - mean) <= slack), 0) or step
    )


def _calendar_clocks(clock: Clock, times: Integers, steps: list[int]) -> Iterator[Clock]:
    if steps[0] == DAY and times[-1] - times[0] > 7 * DAY and (clock.local(times).day_of_week < 5).all():
        yield clock.model_copy(update={"kind": "business_days"})
    days = np.rint(np.diff(times) / DAY) if steps[0] > 27 * DAY else np.zeros(1)
    if days.min() >= 25:
        local = clock.local(times)
        if (days % days.min()).any() or local.day.nunique() == 1 or local.is_month_end.all():
            for step in steps:
                yield clock.model_copy(update={"kind": "months", "step": round(step / DAY / 30.44)})


def find_clock(times: Integers, clock: Clock, offset: int | None) -> Clock:
    """`clock` with the kind and step that these rising, distinct times keep to."""
    if len(times) < 2:
        return clock.model_copy(update={"step": DAY if clock.has_calendar else 1})
    differences = np.sort(np.diff(times))
    # The step is the usual difference, or a shorter one that is common enough not to be a stray row.
    steps = [int(differences[(len(differences) - 1) // share]) for share in (2, 10)]
    candidates: list[Clock] = []
    if clock.has_calendar:
        steps = [_without_jitter(step, differences) for step in steps]
        dated = clock
        if offset and not clock.timezone:
            # At the largest offset, a local midnight keeps its date all year.
            zone = f"{'-' if offset < 0 else '+'}{abs(offset) // 60:02}:{abs(offset) % 60:02}"
            dated = clock.model_copy(update={"timezone": zone})
        candidates += _calendar_clocks(dated, times, steps)
    for step in steps:
        by_wall = [False]
        if clock.has_calendar and clock.timezone and (differences % step).any():
            is_exact = not (np.diff(clock.wall(times)) % step).any()
            by_wall = [is_exact, not is_exact]
        candidates += [clock.model_copy(update={"step": step, "by_wall": is_by_wall}) for is_by_wall in by_wall]
    for candidate in candidates:
        if candidate.fits(times):
            return candidate
    clock.model_copy(update={"step": steps[0]}).ticks(times)
    raise InputError(
        f"The times in {quote(','.join(clock.columns))} keep to no regular step. "
        "Lags need one row for each step: resample the series, or set `time` to none.",
        fields=["time"],
    )
