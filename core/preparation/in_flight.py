"""Work out the horizon of events, whose outcomes may be known only after many more events have come."""

from contextlib import suppress
from typing import TypeVar

import numpy as np
import pandas as pd

from ergocert.core.arrays import Integers
from ergocert.core.errors import InputError, quote
from ergocert.core.origins.period import after, is_duration
from ergocert.core.spec import ExternalSpec, Spec
from ergocert.core.tables.table import Table
from ergocert.core.tables.text import matches
from ergocert.core.tables.time.dates import DATE_LIKE
from ergocert.core.tables.time.events import most_in_flight
from ergocert.core.tables.time.instants import SECOND, find_format, parse_times
from ergocert.core.wording import counted

OneSpec = TypeVar("OneSpec", Spec, ExternalSpec)


def _times_in(table: Table, name: str) -> Integers:
    """Read a column of labels as the times at which the outcomes were known. An empty cell gives the event's own."""
    column, clock = table.column(name, "known_after"), table.clock
    cells = pd.Series(column.labels, range(1, len(column.labels) + 1), dtype=str)
    if not column.labels or not matches(cells, DATE_LIKE).all():
        raise InputError(
            f"`known_after` names {quote(column.name)}, which does not hold dates. Give a duration, such as P90D.",
            fields=["known_after"],
        )
    form = find_format(column.name, cells, clock.format.startswith("%d") if "%d" in clock.format else None)
    times, places = parse_times(column.name, cells, form, clock.timezone).instants, table.values[column.name]
    return np.where(np.isnan(places), table.times, times[np.nan_to_num(places).astype(int)])


def _later_dates(table: Table) -> str | None:
    """Name the first column of dates that are never before their events, and so may be when the outcomes were known."""
    for name in table.columns:
        with suppress(InputError):
            if ((waits := _times_in(table, name) // SECOND - table.times // SECOND) >= 0).all() and waits.any():
                return name
    return None


def _settled(table: Table, spec: OneSpec, warnings: list[str]) -> Table:
    """Blank the latest outcomes from the first that is awaited. Those that come early are no fair sample."""
    names = [table.column(name, "target").name for name in spec.targets]
    if (last := int(table.last_outcomes(names)[0])) < 0 or (
        settled := table.settled_through(names, spec.horizon)
    ) == last:
        return table
    warnings.append(
        f"The outcomes after {table.clock.when(int(table.times[max(settled, 0)]))} are not counted, since only some of "
        "them are known yet."
    )
    table = table.take(np.ones(len(table), bool))
    for name in names:
        table.values[name][settled + 1 :] = np.nan
    return table


def with_events_in_flight(table: Table, spec: OneSpec, warnings: list[str]) -> tuple[Table, OneSpec]:
    """Give a spec for events its `horizon`, which is the most events whose outcomes are awaited at once.

    A `horizon` that the spec gives can only raise it. The table is returned without the outcomes that came early.

    Raises:
        InputError: `known_after` is given for rows that are no events, or leaves none with an earlier outcome known.
    """
    if table.clock.kind != "events":
        if spec.known_after:
            raise InputError(
                "`known_after`, or a duration as `horizon`, is for a data set whose `step` is events. For this one, "
                "give `horizon` as a count of steps.",
                fields=["known_after", "horizon"],
            )
        return table, spec
    has_horizon = "horizon" in spec.model_fields_set
    wait = spec.known_after or (None if has_horizon else _later_dates(table))
    if wait is None:
        known_at = table.times
    else:
        known_at = after(wait, table.clock, table.times) if is_duration(wait) else _times_in(table, wait)
    horizon = max(spec.horizon, most_in_flight(table.times, known_at))
    if wait and horizon >= len(table):
        raise InputError(
            f"With a `known_after` of {quote(wait)}, all the events come before the first outcome is known, so they "
            "count as one. Send a longer history.",
            fields=["known_after"],
        )
    if wait and not spec.known_after:
        warnings.append(
            f"Each outcome is taken as known from its {quote(wait)}, so up to {counted(horizon, 'event')} await theirs "
            "at once. If that is wrong, set `known_after`."
        )
    elif not wait and not has_horizon:
        warnings.append(
            "Each event's outcome is taken as known before the next time that has an event. If it is known later, give "
            "that wait as `known_after`, such as P90D: these bounds may be too tight."
        )
    spec = spec.model_copy(update={"horizon": horizon, "known_after": wait})
    return _settled(table, spec, warnings), spec
