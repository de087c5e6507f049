"""This reads a monitor's rows, shard by shard. A monitor of one series or of a small panel is a single shard."""

from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np
from sqlalchemy.orm import InstrumentedAttribute, Session

from ergocert.core.arrays import Integers
from ergocert.core.certificate.records.certificate import Certificate
from ergocert.core.errors import BusyError, ConflictError, NotFoundError
from ergocert.core.model.draws import Model
from ergocert.core.monitor.forecasted import Forecasted
from ergocert.core.monitor.state import MonitorState
from ergocert.core.tables.shards import places_by_shard
from ergocert.core.tables.table import Table
from ergocert.store import certificates, fits, monitor_shards, monitors, observations
from ergocert.store.database import Database
from ergocert.store.observations import LATEST
from ergocert.store.tables import Monitor, MonitorShard


class OvertakenError(BusyError):
    """A monitor changed while it was being read, so what was read may not fit together."""


@dataclass(frozen=True)
class Recording:
    """This holds a monitor as it was read, and loads its rows."""

    database: Database
    certificate: Certificate
    monitor: Monitor
    end: int  # the time of the certificate's last outcome
    shards: Sequence[MonitorShard]  # empty where the monitor's own row holds the only one

    @classmethod
    def read(cls, database: Database, session: Session, certificate: Certificate, monitor: Monitor) -> Self:
        """Read what goes with a monitor's row, which was loaded in this session."""
        if (end := observations.end_of(session, monitor)) is None:
            raise NotFoundError(f"The certificate {certificate.id} has just been deleted.")
        return cls(database, certificate, monitor, end, monitor_shards.listed(session, monitor))

    @classmethod
    def load(cls, database: Database, team: str, certificate_id: str) -> Self:
        """Read a certificate and its monitor from the database."""
        with database.read() as session:
            return cls.read(database, session, *certificates.load(session, team, certificate_id))

    @cached_property
    def state(self) -> MonitorState:
        """Return the monitor's state as it was read."""
        return MonitorState.read(self.monitor.state)

    @cached_property
    def latest(self) -> Table:
        """Return the rows in the monitor's own row, which give later rows their columns, clock and series."""
        return Table.from_parquet(self.monitor.latest_rows)

    @cached_property
    def model(self) -> Model | None:
        """Load the fit's model, or give None for a user's own. Raise `ConflictError` if the fit was deleted."""
        if self.certificate.fit is None:
            return None
        try:
            with self.database.read() as session:
                return fits.load_model(session, fits.get_certified(session, self.monitor.team, self.certificate.fit))
        except NotFoundError:
            raise ConflictError(
                "This certificate's fit was deleted, so there is no model to predict new rows with."
            ) from None

    @property
    def posted_through(self) -> int:
        """Return the time of the latest posted row, or of the last certified one if none is later."""
        shown = self.state.data_through
        counted = None if shown is None else self.latest.clock.read_one("to", shown)
        return max(time for time in (self.end, counted, self.state.uncounted_through) if time is not None)

    def by_shard(self, series_ids: Integers) -> Iterator[tuple[int, Integers]]:
        """Yield each shard that has any of these series, with their places. A new series is in the last shard."""
        edges = np.array([0, *(one.first_series for one in self.shards[1:]), self.latest.series_count])
        return ((shard, places) for shard, places in enumerate(places_by_shard(edges, series_ids)) if len(places))

    @cached_property
    def last_outcomes(self) -> dict[int, int]:
        """Give the time of each shard's last outcome, if it has one."""
        last = self.latest.last_outcomes(self.certificate.resolved_spec.targets)
        rows = {shard: last[places].max() for shard, places in self.by_shard(np.arange(len(last)))}
        return {shard: int(self.latest.times[row]) for shard, row in rows.items() if row >= 0}

    def check_unchanged(self) -> None:
        """Raise `OvertakenError` if the monitor has changed since it was read."""
        with self.database.read() as session:
            if monitors.version_of(session, self.certificate.id) != self.monitor.version:
                raise OvertakenError("Other rows are being posted to this certificate. Try again shortly.")

    def certified(self, shard: int) -> Table:
        """Load the certificate's own latest rows in one shard."""
        with self.database.read() as session:
            if (parquet := observations.certified(session, self.monitor, shard, self.end)) is None:
                raise NotFoundError(f"The certificate {self.certificate.id} has just been deleted.")
        return Table.from_parquet(parquet)

    def stored(self, shard: int, column: InstrumentedAttribute[bytes] | InstrumentedAttribute[bytes | None]) -> bytes:
        """Load one of the large values of a shard that has a row of its own."""
        with self.database.read() as session:
            return monitor_shards.read(session, self.monitor, shard, column)

    def latest_of(self, shard: int) -> Table:
        """Load one shard's latest rows, as they were when it was last counted."""
        if not self.shards:
            return self.latest
        return (
            Table.from_parquet(rows)
            if (rows := self.stored(shard, MonitorShard.latest_rows))
            else self.certified(shard)
        )

    def rows_since(
        self, time: int, shards: Collection[int] | None = None, before: int = LATEST, until: int = LATEST
    ) -> Table:
        """Load the posted rows from `time` on, in these shards or in all. Some may be earlier, as stretches are whole.

        Stretches that end at the time `before` or later are left out, and so are those that start after `until`.
        """
        with self.database.read() as session:
            found = observations.posted(session, self.monitor, shards, (max(time, self.end + 1), before), until)
        return self.latest.take(slice(0)).followed_by(*map(Table.from_parquet, found))

    def rewritten_from(self, shard: int, time: int) -> int:
        """Return the time from which a shard's stretches must be rewritten, for a change that starts at `time`.

        That is `time` itself, except that a short last stretch is written again together with the new rows.
        """
        with self.database.read() as session:
            last = max(self.end, observations.last_of(session, self.monitor, shard) or self.end)
        return last if time > last and len(self.rows_since(last, [shard])) < observations.STRETCH_ROWS else time

    def forecasts_after(self, time: int, shards: Collection[int]) -> list[Forecasted]:
        """Load these shards' stored forecasts of the outcomes after this time, and perhaps of some earlier ones."""
        with self.database.read() as session:
            found = monitor_shards.forecasts(session, self.monitor, shards, time)
        return [Forecasted.from_bytes(data, self.latest) for data in found]
