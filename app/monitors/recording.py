"""This module changes a monitor's rows, and counts them again from the first that changed."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property, reduce
from typing import Self

from ergocert.app.fits.operations import load_certified
from ergocert.app.http.pool import Context
from ergocert.core.certificate.records.certificate import Certificate
from ergocert.core.errors import BusyError, ConflictError, NotFoundError
from ergocert.core.model.draws import Model
from ergocert.core.monitor.alarms import with_news
from ergocert.core.monitor.counting import advance, history_of
from ergocert.core.monitor.promise_status import ENDED
from ergocert.core.monitor.state import MonitorState
from ergocert.core.monitor.status import MonitorStatus, status_of
from ergocert.core.tables.table import Table
from ergocert.store import certificates, idempotency, monitors, quotas, webhooks
from ergocert.store.database import lock_team
from ergocert.store.idempotency import IdempotentRequest
from ergocert.store.tables import Monitor, Observations, StoredCertificate, now

EARLIEST = -(2**62)
_ATTEMPTS = 20
_CHECKPOINT_STEPS, _CHECKPOINT_ROWS = 100, 5000  # whichever come first, so that a large panel has one for each post


@dataclass(frozen=True)
class Recording:
    """Holds a monitor as it was read, and saves changes to its rows unless it has changed since.

    The rows are stored in stretches of time. `first` is the stretch of rows that was stored with the certificate.
    """

    context: Context
    certificate: Certificate
    monitor: Monitor
    first: Observations

    @classmethod
    def load(cls, context: Context, team: str, certificate_id: str) -> Self:
        """Read a certificate, its monitor and its first stretch of rows from the database."""
        with context.database.read() as session:
            certificate, monitor = certificates.load(session, team, certificate_id)
            return cls(context, certificate, monitor, monitors.certified_rows(session, certificate.id))

    @cached_property
    def state(self) -> MonitorState:
        """Return the monitor's state as it was read."""
        return MonitorState.read(self.monitor.state)

    @cached_property
    def certified(self) -> Table:
        """Return the rows that were stored with the certificate, which give later rows their columns and clock."""
        return Table.from_parquet(self.first.rows)

    @cached_property
    def model(self) -> Model | None:
        """Load the fit's model, or give None for a user's own. Raise `ConflictError` if the fit was deleted."""
        try:
            fit_id = self.certificate.fit
            return load_certified(self.context.database, self.monitor.team, fit_id)[0].model if fit_id else None
        except NotFoundError:
            raise ConflictError(
                "This certificate's fit was deleted, so there is no model to predict new rows with."
            ) from None

    @property
    def posted_through(self) -> int:
        """Return the time of the latest posted row, or of the last certified one if none is later."""
        clock, shown = self.certified.clock, self.state.data_through
        return max(self.first.last_time, self.first.last_time if shown is None else clock.read_one("to", shown))

    def _joined(self, stretches: Sequence[Observations]) -> Table:
        """Join stored stretches of rows into one table, which is empty if there are none."""
        tables = [self.certified.take(slice(0)), *(Table.from_parquet(one.rows) for one in stretches)]
        # In pairs, since adding one at a time would sort the first rows again for each.
        while len(tables) > 1:
            tables = [reduce(Table.followed_by, tables[first : first + 2]) for first in range(0, len(tables), 2)]
        return tables[0]

    def rows_since(self, time: int, most: int | None = None) -> Table:
        """Load the posted rows from `time` on, in up to `most` whole stretches, so some rows may be earlier."""
        with self.context.database.read() as session:
            return self._joined(monitors.stretches(session, self.first, time, most))

    def rewritten_from(self, time: int) -> int:
        """Return the time from which stored stretches must be rewritten, for a change that starts at `time`.

        That is `time` itself, except that a short last stretch is written again together with the new rows.
        """
        last = self.posted_through
        return last if time > last and len(self.rows_since(last)) < monitors.STRETCH_ROWS else time

    def _replayed(self, changed_at: int, rewritten_from: int, rows: Table) -> tuple[MonitorState, Table, Table]:
        """Go back to the last checkpoint before `changed_at`, so that the rows after it can be counted again.

        Return the state at that checkpoint, the rows that lead up to it, and all the later ones.
        """
        with self.context.database.read() as session:
            state = monitors.checkpoint_before(session, self.first, changed_at)
        counted, history = state.counted_through or 0, history_of(self.certificate, self.certified)
        # The time of an earlier event can only be estimated.
        is_whole = counted == self.first.last_time or self.certified.clock.kind == "events"
        since = EARLIEST if is_whole else self.certified.clock.advance(counted, -history - 1)
        earlier, rewritten = self.rows_since(since), self.rows_since(rewritten_from)
        earlier = earlier.take(earlier.times < rewritten.times[0]) if len(rewritten) else earlier
        # A series that has ended keeps the rows that its forecast reads.
        ended = (latest := Table.from_parquet(self.monitor.latest_rows)).take(latest.times < since)
        return (
            state.model_copy(update={"posted_through": None, "renewals": self.state.renewals}),
            self.certified.followed_by(ended),
            earlier.followed_by(rows),
        )

    def save(
        self, request: IdempotentRequest, rewritten_from: int, rows: Table, changed: Table | None
    ) -> MonitorStatus | None:
        """Store `rows` in place of the stretches from `rewritten_from` on, update the monitor, and queue its webhooks.

        `changed` holds the rows that are new or corrected. If it is None, all rows are counted again. Return the new
        status, or None if another post came first, in which case nothing is written.
        """
        counted, certificate = self.state.counted_through, self.certificate
        if changed is not None and counted is not None and changed.times[0] > counted:
            start, latest, new = self.state, Table.from_parquet(self.monitor.latest_rows), changed
        else:
            start, latest, new = self._replayed(
                EARLIEST if changed is None or counted is None else int(changed.times[0]), rewritten_from, rows
            )
        if changed is None:
            # A series whose rows were all deleted must not live on as a name.
            latest, new, rows = (one.without_empty_series(self.certified.series_count) for one in (latest, new, rows))
        # With no rows to count no model is needed, so all observations can be deleted after their fit.
        state, latest = advance(certificate, self.model if len(new) else None, start, latest, new)
        state, news = with_news(certificate, self.state, state, now())
        status, clock, since = status_of(certificate, state), latest.clock, start.counted_through or 0
        events = [monitors.announcement(certificate, status, said) for said in news]
        if any(one.state in ENDED for one in status.promises):
            events += monitors.endings(certificate, status_of(certificate, self.state), status)
        steps = min(_CHECKPOINT_STEPS, -(-_CHECKPOINT_ROWS // latest.series_count))
        change = monitors.Change(state, status, latest, rewritten_from, rows, since)
        with self.context.database.write() as session:
            lock_team(session, request.team)
            if idempotency.find_created(session, request, StoredCertificate):
                return None
            if not monitors.commit(session, self.monitor, self.first, change, clock.advance(since, steps) - since):
                return None
            for event in events:
                webhooks.emit(session, request.team, *event)
            if changed is not None:
                quotas.check_storage(session, self.context.settings, request.team, adding=0)
            idempotency.keep(session, request, certificate.id)
        return status


def until_saved(
    context: Context, team: str, certificate_id: str, change: Callable[[Recording], MonitorStatus | None]
) -> MonitorStatus:
    """Apply `change` to a freshly read monitor until it returns a status. Raise `BusyError` after too many tries."""
    for _ in range(_ATTEMPTS):
        if status := change(Recording.load(context, team, certificate_id)):
            return status
    raise BusyError("Other rows are being posted to this certificate. Try again shortly.")
