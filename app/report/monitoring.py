"""This module words what the report says of a monitor: how it stands now, and what it has raised."""

from collections.abc import Iterator
from dataclasses import dataclass, replace

from ergocert.app.report.figures import percentage
from ergocert.app.report.sentences import Sentences, Standing
from ergocert.core import wording
from ergocert.core.monitor.alarms import WatchStatus
from ergocert.core.monitor.standing import Reason
from ergocert.core.monitor.state import Notice
from ergocert.core.monitor.status import MonitorStatus
from ergocert.core.monitor.watches import idle_limit, monitored_metric
from ergocert.core.tables.time.spoken import date_of
from ergocert.core.wording import counted

_PAST = {"lower": "above", "higher": "below", "zero": "outside"}
_LEADS: dict[Reason, tuple[str, str]] = {
    "alarm": ("bad", "Alarm: limit exceeded"),
    "shown_past": ("bad", "Limit exceeded"),
    "counting": ("open", "Undecided: the latest rows are not counted yet"),
    "recovering": ("open", "Undecided: better lately, but an alarm stands"),
    "recent_rows_past": ("open", "Undecided: past the limit lately"),
    "all_rows_past": ("open", "Undecided: past the limit on average"),
    "no_rows": ("plain", "Not yet monitored"),
    "idle_limit": ("open", "Undecided: no limit to test"),
    "too_few_rows": ("plain", "Too soon to tell"),
    "shown_within": ("good", "Within the limit"),
}


@dataclass(frozen=True)
class Monitoring:
    """Words the status of one target's monitor for the report."""

    says: Sentences
    status: MonitorStatus

    @property
    def limit(self) -> str:
        """Write the monitor's limit. A user's own is exact, and the default is rounded as the headline's bound is."""
        figures, limit = self.says.figures(), self.status.limit
        better = figures.metric.definition.better
        rounded = figures.lower if better == "higher" else figures.upper
        return "±" * (better == "zero") + (rounded if self.says.view.resolved_spec.limit is None else figures.exact)(
            limit
        )

    @property
    def _past_the_limit(self) -> str:
        """Write a phrase such as "above the limit of 3", in the direction that is bad for this metric."""
        return f"{_PAST[self.says.figures().metric.definition.better]} the limit of {self.limit}"

    def _finding(self, watch: WatchStatus) -> str:
        """Write a clause that says what a watch found when it raised its warning or alarm."""
        figures, interval = self.says.figures(), self.says.view.interval
        if watch.kind == "warning":
            return "errors have tended to be larger than the certified ones. That does not show the limit to be passed"
        if watch.kind == "promise":
            is_broken = self.status.promise and self.status.promise.state == "broken"
            return f"the promise was {'broken' if is_broken else 'on course to be broken'}"
        if watch.kind == "requirement":
            return f"the requirement “{watch.name}” was not met"
        if watch.kind == "interval" and interval:
            return f"the intervals held under {wording.percent(interval.level)} of the outcomes"
        better, end = figures.metric.definition.better, watch.lower
        if end is None:
            return f"the expected {figures.title} was {self._past_the_limit}"
        is_low = better == "higher" or (better == "zero" and end < 0)
        extent = f"at most {figures.upper(end)}" if is_low else f"at least {figures.lower(end)}"
        return f"the expected {figures.title} was {extent}, {self._past_the_limit}"

    def watched(self, watch: WatchStatus) -> str:
        """Write a sentence on what a watch found and since when, or give its own statement if it has raised nothing."""
        if watch.kind == "promise" and watch.state == "quiet":
            return "It is not shown to be at risk."
        if watch.state in ("quiet", "unwatched"):
            return watch.statement
        return f"In a stretch from {self.says.dates.when(watch.since)}, {self._finding(watch)}."

    def _alarm(self) -> str:
        """Describe the monitor's present alarm or warning, or return an empty string if it is quiet."""
        alarm = self.status.alarm
        if alarm.state == "quiet":
            return ""
        watch = next(one for one in self.status.watches if (one.name, one.state) == (alarm.watch, alarm.state))
        return self.watched(watch) + " That is provisional, since some outcomes are missing." * alarm.provisional

    def _measured(self) -> str:
        """Say what the latest rows and all of them measured, with no cap."""
        status, figures = self.status, self.says.figures()
        if (overall := status.empirical if status.uncapped is None else status.uncapped) is None:
            why = f" {status.left_out:,} lacked an outcome or a prediction." * bool(status.left_out)
            return f"No later rows have been counted.{why}"
        through = status.data_through if status.counted_through is None else status.counted_through
        rows = max(status.rows, status.recent.rows if status.recent else 0)
        text = f"{counted(rows, 'later row')}, up to {self.says.dates.when(through)}, measured {figures.about(overall)}"
        text += " without the cap" * bool(status.at_cap)
        if status.recent and status.recent.rows < rows:
            text += f", and the latest {status.recent.rows:,} measured {figures.about(status.recent.uncapped)}"
        return f"{text}. {idle_limit(self.says.view) or f'The limit is {self.limit}.'}"

    @property
    def now(self) -> Standing:
        """Sum up how the monitor stands now: its state first, then the alarm and the measurements behind that."""
        status, (tone, lead) = self.status, _LEADS[self.status.reason]
        if status.reason == "idle_limit" and self.says.view.metric.definition.statistic:
            tone, lead = "plain", "Watched by its promise alone"
        if status.alarm.state == "warning":
            tone, lead = tone if tone == "bad" else "open", f"{lead}, with a warning"
        standing = Standing(tone, lead, f"{self._alarm()} {self._measured()}".strip())
        if status.stale and status.posted_at:
            stopped = f"None has come since {date_of(status.posted_at)}."
            if standing.tone in ("good", "plain"):
                return Standing("open", "Rows have stopped coming", f"{stopped} {standing.text}")
            return standing._replace(text=f"{standing.text} Rows have stopped coming. {stopped}")
        return standing

    def fate(self, said: Notice) -> str:
        """Say what has become of an alarm since it was announced: it stands, has cleared, or was withdrawn."""
        if said.withdrawn:
            return "withdrawn, as its rows were counted again"
        told = self.says.dates.places([said.raised_at])[0]
        starts = [one.since for one in self.status.watches if (one.name, one.state) == (said.watch, said.state)]
        is_open = any(since is not None and self.says.dates.places([since])[0] <= told for since in starts)
        return "stands" if is_open else "cleared"

    def details(self) -> Iterator[str]:
        """Yield the monitor's further sentences: its bounds, its cap, its intervals' coverage, and rows left out."""
        status, figures, when = self.status, self.says.figures(), self.says.dates.when
        ends = replace(figures, metric=monitored_metric(self.says.view)).within_cap(status.lower, status.upper)
        if status.rows and ends != (None, None) and not figures.metric.definition.statistic:
            extent = figures.between(*ends) if None in ends else f"from {figures.between(*ends)}"
            yield (
                f"{wording.confidence(self.says.view.delta)}, however often you look, the expected {figures.title} on "
                f"the {counted(status.rows, 'row')} since the certificate was {extent}."
            )
        if status.rows and status.cap != figures.metric.cap:
            yield f"To leave room for the limit, the monitor's cap is {wording.about(status.cap or 0.0, 6)}."
        if status.state == "exceeded":
            yield "That speaks of these rows alone: a bad spell or season does not refute a long-run bound."
        if status.first_exceeded_at is not None:
            since = "" if status.state == "exceeded" else ", and is no longer shown to be"
            yield f"The model was first shown to be past a limit at {when(status.first_exceeded_at)}{since}."
        if status.interval and status.interval.miss_rate is not None:
            yield (
                f"The {wording.percent(status.interval.level)} intervals have held "
                f"{percentage(1 - status.interval.miss_rate)} of {counted(status.interval.predictions, 'outcome')}."
            )
        if status.left_out and status.rows:
            yield f"Left out, for lack of an outcome or a prediction: {counted(status.left_out, 'row')}."
        if status.counted_through not in (None, status.data_through):
            yield f"Rows go on to {when(status.data_through)}."
