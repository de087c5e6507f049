"""This reports a monitor's warnings and alarms, and works out which of them are new."""

from collections.abc import Iterator
from datetime import datetime
from typing import Literal

from pydantic import Field

from ergocert.core.alarms.sequential_test import Episode
from ergocert.core.certificate.records.certificate import Certificate
from ergocert.core.documents import Document
from ergocert.core.errors import quote
from ergocert.core.monitor.promise_status import PromiseStatus, promise_statuses, terms_of
from ergocert.core.monitor.state import AlarmState, MonitorState, Notice
from ergocert.core.monitor.watches import Kind, Watch, watches_of
from ergocert.core.tables.time.clock import Clock
from ergocert.core.tables.time.zones import day
from ergocert.core.wording import confidence, exact, lower, percent, upper

_KEPT_SAID, _KEPT_POSTS = 100, 6
_ROUNDING = 1e-12  # of a range
SEVERITY: tuple[AlarmState, ...] = ("quiet", "warning", "raised")


class Alarm(Document):
    """This describes a monitor's warning or alarm, or says that all is quiet."""

    state: AlarmState
    since: str | int | None = Field(default=None, description="The start of the bad stretch.")
    raised_at: str | int | None = Field(default=None, description="The time of the row that raised it.")
    lower: float | None = Field(default=None, description="The expected value on that stretch is at least this bad.")
    provisional: bool = Field(
        default=False, description="An outcome of that stretch is blank or absent, and may yet come."
    )
    watch: str | None = Field(
        default=None, description="`limit`, `interval`, `promise`, `early warning`, or a requirement's name."
    )
    statement: str
    history: list[Notice] = Field(default=[], description="All that was raised, as it was said at the time.")


class WatchStatus(Document):
    """This says how one thing that a monitor watches stands, such as its limit or a requirement."""

    name: str
    kind: Kind
    state: AlarmState | Literal["unwatched"]
    since: str | int | None = None
    raised_at: str | int | None = None
    lower: float | None = None
    statement: str


def shown(view: Certificate, time: int) -> str | int:
    """Format a stored time for users: as a date if the certificate's own times are dates, and otherwise as a number."""
    has_dates = any(isinstance(entry.start, str) for entry in view.bounds)
    return Clock(kind="duration" if has_dates else "index").show_one(time)


def _claim(view: Certificate, watch: Watch, episode: Episode) -> str:
    """Word what an alarm shows, such as "the expected error was at least 3, above the limit of 2"."""
    title, value = watch.metric.definition.title, watch.in_users_units(episode.lower)
    if watch.weight is not None:
        share = f"{percent(round(watch.weight, 12))} of " * (watch.weight < 1)
        return f"the expected {title} was above {share}the baseline's"
    # The default limit is the headline's bound, and must read as that does.
    is_given = watch.kind != "limit" or view.resolved_spec.limit is not None
    rounded = exact if is_given else upper if watch.side == "upper" else lower
    past = f"{'above' if watch.side == 'upper' else 'below'} the limit of {rounded(watch.limit)}"
    if value is None:
        return f"the expected {title} was {past}"
    return (
        f"the expected {title} was "
        f"{f'at least {lower(value)}' if watch.side == 'upper' else f'at most {upper(value)}'}, {past}"
    )


def _alarm(view: Certificate, state: MonitorState, watch: Watch, episode: Episode) -> Alarm:
    """Describe one episode of a watch as a warning or an alarm, in the user's times and units."""
    since, until, raised_at = (shown(view, time) for time in (episode.since, episode.until, episode.raised_at))
    is_provisional = state.last_hole is not None and state.last_hole >= episode.since
    stretch, target = f"from {day(since, state.timezone)} to {day(until, state.timezone)}", quote(view.headline.target)
    if watch.kind == "warning":
        statement = (
            f"Warning: {stretch}, the errors in {target} have tended to be larger than those that were certified. "
            "That does not show the limit to be passed."
        )
    else:
        about_what = f" on {quote(watch.name)}" if watch.kind == "requirement" else ""
        statement = (
            f"Alarm{about_what} for {target}. {confidence(view.delta)}, {stretch} {_claim(view, watch, episode)}."
        )
    return Alarm(
        state="warning" if watch.kind == "warning" else "raised",
        since=since,
        raised_at=raised_at,
        lower=watch.in_users_units(episode.lower),
        provisional=is_provisional,
        watch=watch.name,
        statement=statement + " That is provisional, since outcomes of that stretch are missing." * is_provisional,
    )


def _promise_warning(view: Certificate, promise: PromiseStatus) -> Alarm:
    """Describe the warning that was given about a promise, in its present words if it still stands."""
    stands = promise.state in ("at_risk", "broken")
    passed = f"The promise that {terms_of(view, promise)} was on course to be broken for a time."
    return Alarm(
        state="warning",
        since=promise.start,
        raised_at=promise.end if promise.warned_at is None else promise.warned_at,
        watch="promise",
        statement=f"Warning: t{(promise.statement if stands else passed)[1:]}",
    )


def _promise_alarm(view: Certificate, promises: list[PromiseStatus]) -> Alarm | None:
    """Describe the warning that stands while the latest promise is at risk or broken, or give None if it is neither."""
    return _promise_warning(view, promises[-1]) if promises and promises[-1].state in ("at_risk", "broken") else None


def _standing(view: Certificate, state: MonitorState, watch: Watch) -> Alarm | None:
    """Describe a watch's warning or alarm that has not been cleared, or return None if it has none."""
    sums = state.alarms.get(watch.key)
    return _alarm(view, state, watch, sums.open) if sums and sums.open else None


def _is_still_past(state: MonitorState, watch: Watch) -> bool:
    """Tell whether a watch's latest rows, with no cap, are past its limit. With none kept, its alarm stands alone."""
    excesses = state.recent_excesses.get(watch.key)
    return excesses is None or sum(excesses) > _ROUNDING


def alarm_of(view: Certificate, state: MonitorState, promises: list[PromiseStatus]) -> tuple[Alarm, bool]:
    """Give the gravest alarm that stands for one target, and whether the latest rows are still past its limit."""
    standing = [
        (alarm, alarm.state == "raised" and _is_still_past(state, watch))
        for watch in watches_of(view)
        if (alarm := _standing(view, state, watch))
    ]
    standing = [(warning, False), *standing] if (warning := _promise_alarm(view, promises)) else standing
    quiet = Alarm(state="quiet", statement="No stretch of these rows is shown to be past a limit just now.")
    return max([*standing, (quiet, False)], key=lambda pair: (SEVERITY.index(pair[0].state), pair[1]))


def watch_statuses(view: Certificate, state: MonitorState, promises: list[PromiseStatus]) -> list[WatchStatus]:
    """Give the status of each of one target's watches. The two sides of one limit share a status."""
    found: dict[tuple[Kind, str], WatchStatus] = {}
    for watch in watches_of(view):
        fields: dict[str, object] = {"state": "quiet", "statement": "No stretch is shown to be past it just now."}
        if alarm := _standing(view, state, watch):
            fields = alarm.model_dump(include=WatchStatus.model_fields.keys() - {"name", "kind"})
        elif (watch.kind, watch.name) in found:
            continue
        elif watch.objection or (state.totals.rows and watch.key not in state.alarms):
            fields = {"state": "unwatched", "statement": watch.objection or "No row has had all that it reads."}
        found[watch.kind, watch.name] = WatchStatus.parse(fields | {"name": watch.name, "kind": watch.kind})
    if promises:
        told = _promise_alarm(view, promises) or Alarm(state="quiet", statement=promises[-1].statement)
        fields = told.model_dump(include=WatchStatus.model_fields.keys() - {"name", "kind"})
        found["promise", "promise"] = WatchStatus.parse(fields | {"name": "promise", "kind": "promise"})
    return list(found.values())


def _episodes(certificate: Certificate, state: MonitorState) -> Iterator[tuple[str, Alarm, str | int | None]]:
    """Yield every remembered warning and alarm, with its target and the time at which it was cleared, or None."""
    views = certificate.by_target()
    for view, own in zip(views, state.by_target(len(views)), strict=True):
        for watch in watches_of(view):
            for episode in own.alarms[watch.key].episodes if watch.key in own.alarms else []:
                cleared = None if episode.cleared_at is None else shown(view, episode.cleared_at)
                yield view.headline.target, _alarm(view, own, watch, episode), cleared
        for promise in promise_statuses(view, own):
            if promise.warned_at is not None or promise.state == "broken":
                yield view.headline.target, _promise_warning(view, promise), promise.end


def _order(time: str | int | None) -> tuple[int, str]:
    """Make a key by which times sort, whether they are dates or row numbers."""
    return (time, "") if isinstance(time, int) else (0, time or "")


def _is_same(said: Notice, target: str, alarm: Alarm, cleared: str | int | None) -> bool:
    """Say whether an earlier notice was about this alarm, which corrected rows may have moved a little.

    `cleared` is the time at which the alarm ended, or None if it still stands.
    """
    if (said.target, said.watch, said.state) != (target, alarm.watch, alarm.state):
        return False
    told, since, until = (_order(time) for time in (said.raised_at, alarm.since, cleared))
    return since <= told and (cleared is None or told <= until)


def with_news(
    certificate: Certificate, before: MonitorState, after: MonitorState, now: datetime
) -> tuple[MonitorState, list[Notice]]:
    """Find the warnings and alarms that a post has newly raised, given the states before and after it.

    Returns `after`, with the post's time and all the notices so far, and a list of the new notices. An earlier notice
    is marked as withdrawn if corrected rows no longer raise it.
    """
    earlier, episodes = list(_episodes(certificate, before)), list(_episodes(certificate, after))
    said = [
        one.model_copy(update={"withdrawn": not any(_is_same(one, *episode) for episode in episodes)})
        if one.withdrawn or any(_is_same(one, *episode) for episode in earlier)
        else one
        for one in before.said
    ]
    news = [
        Notice.parse(alarm.model_dump(exclude={"lower", "history"}) | {"target": target, "said_at": now})
        for target, alarm, cleared in episodes
        if not any(_is_same(one, target, alarm, cleared) for one in said)
    ]
    news.sort(key=lambda one: _order(one.raised_at))
    return after.model_copy(
        update={"said": [*said, *news][-_KEPT_SAID:], "posts": [*before.posts, now][-_KEPT_POSTS:]}
    ), news
