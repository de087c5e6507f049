"""This stores what a large panel's monitor keeps for each shard: its latest rows, its forecasts and its record."""

from collections.abc import Collection, Sequence
from typing import NamedTuple

from sqlalchemy import BigInteger, ColumnElement, delete, insert, literal, select, update
from sqlalchemy.orm import InstrumentedAttribute, Session

from ergocert.store.tables import Checkpoint, Monitor, MonitorShard, ShardCheckpoint, ShardForecasts


class Followed(NamedTuple):
    """This holds what is to be stored for a shard whose changed rows have been forecast."""

    row_count: int
    latest_rows: bytes
    record: bytes
    paths: bytes
    forecasts_after: int  # the stored forecasts that end after this time give way to `forecasts`
    forecasts: dict[int, bytes]  # by the time of each stretch's last outcome


def _is(monitor: Monitor, shard: int) -> ColumnElement[bool]:
    return (MonitorShard.certificate_id == monitor.certificate_id) & (MonitorShard.shard == shard)


def listed(session: Session, monitor: Monitor) -> Sequence[MonitorShard]:
    """List a monitor's shards in order, without their large values."""
    ours = select(MonitorShard).filter_by(certificate_id=monitor.certificate_id)
    return session.scalars(ours.order_by(MonitorShard.shard)).all()


def read(
    session: Session,
    monitor: Monitor,
    shard: int,
    column: InstrumentedAttribute[bytes] | InstrumentedAttribute[bytes | None],
) -> bytes:
    """Read one of a shard's large values, which is empty if it has none."""
    return session.scalar(select(column).where(_is(monitor, shard))) or b""


def record_at(session: Session, monitor: Monitor, shard: int, checkpoint: int) -> bytes:
    """Read a shard's record as it was at the checkpoint with this `counted_through`."""
    place = {"certificate_id": monitor.certificate_id, "shard": shard, "counted_through": checkpoint}
    return session.scalar(select(ShardCheckpoint.record).filter_by(**place)) or b""


def forecasts(session: Session, monitor: Monitor, shards: Collection[int], after: int) -> Sequence[bytes]:
    """Read these shards' stored forecasts of posted outcomes, in the stretches that end after this time."""
    ours = select(ShardForecasts.data).filter_by(certificate_id=monitor.certificate_id)
    return session.scalars(ours.where(ShardForecasts.shard.in_(shards), ShardForecasts.last_time > after)).all()


def mark_changed(session: Session, monitor: Monitor, shard: int, time: int) -> None:
    """Note that a shard's rows have changed from this time on, and are not counted yet."""
    session.execute(
        update(MonitorShard).where(_is(monitor, shard)).values(changed_from=time, version=MonitorShard.version + 1)
    )


def save(session: Session, monitor: Monitor, shard: int, found: Followed) -> None:
    """Store what follows from a shard's changed rows."""
    values = {name: getattr(found, name) for name in ("row_count", "latest_rows", "record", "paths")}
    counted = update(MonitorShard).where(_is(monitor, shard))
    session.execute(counted.values(**values, changed_from=None, version=MonitorShard.version + 1))
    place = {"team": monitor.team, "certificate_id": monitor.certificate_id, "shard": shard}
    session.execute(delete(ShardForecasts).filter_by(**place).where(ShardForecasts.last_time > found.forecasts_after))
    for time, data in found.forecasts.items():
        session.execute(insert(ShardForecasts).values(**place, last_time=time, data=data))


def drop_old_records(session: Session, monitor: Monitor) -> None:
    """Delete the shards' records at any checkpoint that the monitor no longer has."""
    kept = select(Checkpoint.counted_through).filter_by(certificate_id=monitor.certificate_id)
    ours = delete(ShardCheckpoint).filter_by(certificate_id=monitor.certificate_id)
    session.execute(ours.where(ShardCheckpoint.counted_through.not_in(kept)))


def keep_records(session: Session, monitor: Monitor, checkpoint: int) -> None:
    """Copy every shard's present record to a new checkpoint."""
    copied = (MonitorShard.team, MonitorShard.certificate_id, MonitorShard.shard, MonitorShard.record)
    ours = select(*copied, literal(checkpoint, BigInteger)).where(MonitorShard.certificate_id == monitor.certificate_id)
    session.execute(insert(ShardCheckpoint).from_select([*(one.key for one in copied), "counted_through"], ours))
