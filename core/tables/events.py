"""This module reads rows that are events, such as loans or payments, and places later events after the known ones."""

from dataclasses import replace

import numpy as np
import pandas as pd

from ergocert.core.arrays import Integers
from ergocert.core.errors import InputError
from ergocert.core.tables.table import Table
from ergocert.core.tables.time.events import numbered, usual_gap
from ergocert.core.tables.time.instants import SECOND


def event_times(times: Integers) -> Integers:
    """Number events in time order, and return each row's numbered time. Those that share a time keep their order.

    In a file that has the newest first, that order is reversed too.
    """
    moves = np.diff(times)
    is_backwards = (moves <= 0).all() and moves.any()
    order = np.arange(len(times))[::-1] if is_backwards else np.argsort(times, kind="stable")
    found = np.empty_like(times)
    found[order] = numbered(times[order])
    return found


def as_events(table: Table) -> Table:
    """Put a table's rows in order, on a clock whose every step is one event."""
    if not table.clock.has_calendar:
        raise InputError(
            "Events need a time column with dates. To go by the rows' order, set `time` to none.", fields=["time"]
        )
    times = event_times(table.times)
    table = replace(table, times=times).take(np.argsort(times))
    return replace(table, clock=table.clock.model_copy(update={"kind": "events", "step": usual_gap(table.times)}))


def _ranked(times: Integers) -> pd.MultiIndex:
    """Identify each event by its second, and by its place among the events of that second."""
    seconds = times // SECOND
    return pd.MultiIndex.from_arrays([seconds, np.arange(len(times)) - np.searchsorted(seconds, seconds)])


def numbered_after(known: Table, sent: Table, replaces: bool = False) -> Table:
    """Give events that were sent the numbers that they have in `known`, or the next ones. Other rows stay as they are.

    An event is known by its time and its place among those of that time. But at the latest known time, events with
    other values than the known ones are new, unless the rows are sent to replace those. Events before all of `known`
    keep their own numbers.

    Raises:
        InputError: A new event is earlier than a known one.
    """
    if known.clock.kind != "events" or not len(known) or not len(sent):
        return sent
    places, seconds = _ranked(known.times).get_indexer(_ranked(sent.times)), sent.times // SECOND
    first, last = known.times[[0, -1]] // SECOND
    shared = np.flatnonzero((seconds == last) & (places >= 0))
    differences = (sent.values[name][shared] - known.values[name][places[shared]] for name in sent.columns)
    if not replaces and any((np.abs(one) > 0).any() for one in differences):
        places[shared] = -1
    is_old = seconds < first
    is_new = (places < 0) & ~is_old
    if len(late := np.flatnonzero(is_new & (seconds < last))):
        raise InputError(
            f"An event at {known.clock.stamp(sent.times[late[0]])} is new, but events up to "
            f"{known.clock.stamp(known.times[-1])} have come already. Send events in time order, each with an empty "
            "outcome until that is known."
        )
    times = np.where(is_old, sent.times, known.times[places])
    times[is_new] = numbered(np.append(known.times[-1], sent.times[is_new]), int(known.times[-1] % SECOND))[1:]
    return replace(sent, times=times)
