"""This stores a monitor's rows, for each shard of its series, in stretches of time that do not overlap.

A shard's first stretch holds the certificate's own latest rows. It ends at the time `end`, which is that of the
certificate's last outcome. Every posted stretch is filed under a later time.
"""

from collections.abc import Collection, Sequence
from itertools import pairwise
from typing import NamedTuple

import numpy as np
from sqlalchemy import ColumnElement, delete, func, select
from sqlalchemy.orm import Session

from ergocert.core.tables.table import Table
from ergocert.store.tables import Json, Monitor, Observations

EARLIEST, LATEST = -(2**62), 2**62
STRETCH_ROWS = 1000  # a shorter one takes in the next rows


class Edit(NamedTuple):
    """An edit is what one request changes in a shard's posted rows."""

    rewritten_from: int  # the stretches that end at this time or later give way to `rows`
    rows: Table
    changed_from: int  # the time of the first row that is new or corrected, or `EARLIEST` if any is deleted


def stretch(shard: int, rows: Table, last_time: int) -> Json:
    """Give the values of the database row that stores a stretch as Parquet."""
    parquet, first_time = rows.to_parquet(), int(rows.times[0])
    return {"shard": shard, "rows": parquet, "size": len(parquet), "first_time": first_time, "last_time": last_time}


def _of(monitor: Monitor, shards: Collection[int] | None = None) -> ColumnElement[bool]:
    """Select a monitor's stretches, in these shards or in all."""
    ours = Observations.certificate_id == monitor.certificate_id
    return ours if shards is None else ours & Observations.shard.in_(shards)


def end_of(session: Session, monitor: Monitor) -> int | None:
    """Give the time of the certificate's last outcome, or None if the certificate has just been deleted."""
    return session.scalar(select(func.min(Observations.last_time)).where(_of(monitor, [0])))


def certified(session: Session, monitor: Monitor, shard: int, end: int) -> bytes | None:
    """Return the certificate's own latest rows in one shard, as Parquet."""
    return session.scalar(select(Observations.rows).where(_of(monitor, [shard]), Observations.last_time == end))


def posted(
    session: Session, monitor: Monitor, shards: Collection[int] | None, ends: tuple[int, int], until: int = LATEST
) -> Sequence[bytes]:
    """Return as Parquet the stretches that start by `until`, and end in the half-open range `ends`."""
    within = (Observations.last_time >= ends[0], Observations.last_time < ends[1], Observations.first_time <= until)
    return session.scalars(
        select(Observations.rows)
        .where(_of(monitor, shards), *within)
        .order_by(Observations.last_time, Observations.shard)
    ).all()


def last_times(
    session: Session, monitor: Monitor, shards: Collection[int] | None, since: int, most: int
) -> Sequence[int]:
    """List the times at which the first few stretches end, of those that end at the time `since` or later."""
    found = select(Observations.last_time).where(_of(monitor, shards), Observations.last_time >= since)
    return session.scalars(found.order_by(Observations.last_time).limit(most)).all()


def last_of(session: Session, monitor: Monitor, shard: int) -> int | None:
    """Give the time at which a shard's last stretch ends."""
    return session.scalar(select(func.max(Observations.last_time)).where(_of(monitor, [shard])))


def stretches_of(shard: int, rows: Table, end: int) -> list[Json]:
    """Cut posted rows into stretches of about `STRETCH_ROWS`, so that no time is in two."""
    found = np.unique(np.searchsorted(rows.times, rows.times[STRETCH_ROWS::STRETCH_ROWS], side="right"))
    # One of many series may have rows that are earlier than the certificate's last.
    cuts = [0, *(cut for cut in found.tolist() if cut < len(rows) and rows.times[cut - 1] > end + 1), len(rows)]
    parts = (rows.take(slice(*ends)).without_empty_series(0) for ends in pairwise(cuts) if ends[0] < ends[1])
    return [stretch(shard, part, max(int(part.times[-1]), end + 1)) for part in parts]


def add(session: Session, monitor: Monitor, stretches: Sequence[Json]) -> None:
    """Store these stretches as a monitor's."""
    session.add_all(Observations(team=monitor.team, certificate_id=monitor.certificate_id, **one) for one in stretches)


def remove(session: Session, monitor: Monitor, shard: int, since: int) -> None:
    """Delete a shard's stretches that end at the time `since` or later."""
    session.execute(delete(Observations).where(_of(monitor, [shard]), Observations.last_time >= since))
