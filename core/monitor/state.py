"""This defines all that a monitor keeps between posts.

Apart from its notices (`said`), its `renewals` and the times of the posts, the state follows from the rows alone.
"""

from datetime import datetime
from typing import Literal, NamedTuple

from ergocert.core.alarms.sequential_test import AlarmSums
from ergocert.core.certificate.records.certificate import Certificate
from ergocert.core.documents import Document, optional
from ergocert.core.intervals.state import IntervalState
from ergocert.core.monitor.interval import Totals
from ergocert.core.monitor.promise import PeriodSums, Promise

Moment = tuple[int, float, float, float]  # rows, empirical, lower, upper
AlarmState = Literal["quiet", "warning", "raised"]


class Spell(Document):
    """This sums up a run of neighbouring rows. `sums` has each part of the metric, capped, times each row's size."""

    to: int
    rows: int
    size: float = 0.0
    sums: list[float]


class RecentRow(NamedTuple):
    """This holds what one of the latest rows measured, with no cap."""

    first: int  # the time of its first outcome
    size: float
    means: list[float]  # of each part of the metric, in the user's units


class Notice(Document):
    """This records a warning or an alarm as it was first given. A later correction never rewrites it."""

    state: AlarmState
    target: str
    watch: str
    since: str | int
    raised_at: str | int
    said_at: datetime
    provisional: bool
    statement: str
    withdrawn: bool = False  # the corrected rows no longer raise it


class MonitorState(Document):
    """This holds all that a monitor remembers between posts.

    Losses are fractions of the range of the monitor's metric, and times that are not text are the table's own.

    A row's *size* is its count of outcomes over that of a full row, which has every step of every certified series.
    """

    totals: Totals = Totals()
    denominator: Totals | None = optional()  # of a ratio, whose numerator has `totals`
    empirical: float | None = None
    lower: float = 0.0
    upper: float = 1.0
    left_out: int = 0
    first_exceeded_at: str | int | None = None
    data_through: str | int | None = None
    timezone: str | None = optional()  # the data's, on whose clock sentences give times
    history: list[Moment] = []  # thinned, for the report
    counted_through: int | None = optional()
    last_counted: int | None = None
    last_hole: int | None = None
    uncapped_sums: list[float] = []
    cells: list[list[float]] = []  # a tally of all the rows, for a metric that is no mean over them, such as an AUC
    at_cap_sum: float = 0.0
    spells: list[Spell] = []
    recent: list[RecentRow] = []
    alarms: dict[str, AlarmSums] = {}  # by each watch's key
    recent_excesses: dict[str, list[float]] = {}  # likewise: by how much each of the latest rows was past its limit
    intervals: IntervalState | None = optional()  # a fit's start from those in its draws
    periods: dict[str, PeriodSums] = {}  # by the certificate that made each promise
    others: list["MonitorState"] = []  # of the targets after the first
    # The rest is of the first target's state alone.
    posted_through: int | None = None
    uncounted_through: int | None = optional()  # the latest posted row, while a worker has yet to count a change
    pending: int = 0  # rows that are later than the last outcome
    posts: list[datetime] = []  # the latest few
    said: list[Notice] = []
    renewals: list[Promise] = []  # of any target, oldest first

    def by_target(self, count: int) -> list["MonitorState"]:
        """List the states of the `count` targets: this one for the first, then the others, which start empty."""
        others = self.others or [MonitorState()] * (count - 1)
        return [self, *(one.model_copy(update={"renewals": self.renewals}) for one in others)]


def rows_in_flight(certificate: Certificate) -> int:
    """Give the horizon in rows: how many origins' forecasts can be awaiting their outcomes at one time."""
    spec = certificate.resolved_spec
    return -(-spec.furthest // spec.origin_spacing)
