"""What the report says of a monitor: how it stands now, and what it has raised."""

from collections.abc import Iterator
from dataclasses import dataclass

from ergocert.app.report.dates import counted, date_of
from ergocert.app.report.figures import percentage
from ergocert.app.report.sentences import Sentences, Standing
from ergocert.core import wording
from ergocert.core.monitor.alarms import WatchStatus
from ergocert.core.monitor.state import Said
from ergocert.core.monitor.status import MonitorStatus

_PAST = {"lower": "above", "higher": "below", "zero": "outside"}


@dataclass(frozen=True)
class Monitoring:
    """For one target."""

    says: Sentences
    status: MonitorStatus

    @property
    def limit(self) -> str:
        """The default is the headline's bound, and must read as that does."""
        figures, limit = self.says.figures(), self.status.limit
        better = figures.metric.definition.better
        rounded = figures.lower if better == "higher" else figures.upper
        return "±" * (better == "zero") + (rounded if self.says.view.resolved_spec.limit is None else figures.exact)(
            limit
        )

    @property
    def _past_the_limit(self) -> str:
        return f"{_PAST[self.says.figures().metric.definition.better]} the limit of {self.limit}"

    def _finding(self, watch: WatchStatus) -> str:
        figures, interval = self.says.figures(), self.says.view.interval
        if watch.kind == "warning":
            return "errors have tended to be larger than the certified ones. That does not show the limit to be passed"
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
        if watch.state in ("quiet", "unwatched"):
            return watch.statement
        return f"In a stretch from {self.says.dates.when(watch.since)}, {self._finding(watch)}."

    def _alarm(self) -> Standing:
        alarm = self.status.alarm
        watch = next(one for one in self.status.watches if (one.name, one.state) == (alarm.watch, alarm.state))
        text = self.watched(watch) + " That is provisional, since some outcomes are missing." * alarm.provisional
        return Standing("bad", "Alarm", text) if alarm.state == "raised" else Standing("open", "Warning", text)

    def _average(self) -> Standing:
        status, figures = self.status, self.says.figures()
        if not status.rows or status.empirical is None:
            why = f" {status.left_out:,} lacked an outcome or a prediction." * bool(status.left_out)
            return Standing("plain", "Not yet monitored", f"No later rows have been counted.{why}")
        through = self.says.dates.when(
            status.data_through if status.counted_through is None else status.counted_through
        )
        measured = f"{counted(status.rows, 'later row')}, up to {through}, measured {figures.about(status.empirical)}"
        if status.state == "exceeded":
            return Standing("bad", "Limit exceeded", f"{measured}, {self._past_the_limit}.")
        if status.over_without_cap:
            without = figures.about(status.uncapped or 0.0)
            return Standing(
                "open",
                "Past the limit without the cap",
                f"{measured}, but {without} without the cap. The limit is {self.limit}.",
            )
        lead = "Within the limit" if status.state == "within" else "No alarm, and too soon to tell"
        return Standing(
            "good" if status.state == "within" else "plain", lead, f"{measured}. The limit is {self.limit}."
        )

    @property
    def now(self) -> Standing:
        """An alarm is of recent rows, so it comes before the average. What is over does not lead."""
        status = self.status
        standing = self._average() if status.alarm.state == "quiet" else self._alarm()
        if status.stale and status.posted_at:
            stopped = f"None has come since {date_of(status.posted_at)}."
            if standing.tone in ("good", "plain"):
                return Standing("open", "Rows have stopped coming", f"{stopped} {standing.text}")
            return standing._replace(text=f"{standing.text} Rows have stopped coming. {stopped}")
        return standing

    def fate(self, said: Said) -> str:
        """What has become of an alarm since it was told."""
        if said.withdrawn:
            return "withdrawn, as its rows were changed"
        told = self.says.dates.places([said.raised_at])[0]
        starts = [one.since for one in self.status.watches if (one.name, one.state) == (said.watch, said.state)]
        is_open = any(since is not None and self.says.dates.places([since])[0] <= told for since in starts)
        return "stands" if is_open else "cleared"

    def details(self) -> Iterator[str]:
        status, figures, when = self.status, self.says.figures(), self.says.dates.when
        if status.rows:
            yield (
                f"{wording.confidence(self.says.view.delta)}, however often you look, the expected {figures.title} on "
                f"the {counted(status.rows, 'row')} since the certificate was between "
                f"{figures.lower(status.lower)} and {figures.upper(status.upper)}."
            )
        if status.state == "exceeded":
            yield "That speaks of these rows alone: a bad spell or season does not refute a long-run bound."
        elif status.alarm.state != "quiet":
            yield "That is an average over all of them, and no sign that the model is sound now."
        if status.first_exceeded_at is not None:
            since = "" if status.state == "exceeded" else ", and is no longer shown to be"
            yield f"That average was first shown to be past the limit at {when(status.first_exceeded_at)}{since}."
        if status.interval and status.interval.miss_rate is not None:
            yield (
                f"The {wording.percent(status.interval.level)} intervals have held "
                f"{percentage(1 - status.interval.miss_rate)} of {counted(status.interval.predictions, 'outcome')}."
            )
        if status.left_out and status.rows:
            yield f"Left out, for lack of an outcome or a prediction: {counted(status.left_out, 'row')}."
        if status.counted_through not in (None, status.data_through):
            yield f"Rows go on to {when(status.data_through)}."
