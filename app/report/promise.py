"""This module words the report's first screen: what is promised, how surely, of which model, and what is not."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from ergocert.app.report.sentences import Sentences, Standing
from ergocert.core import wording
from ergocert.core.certificate.conclusions.headline import tightest
from ergocert.core.certificate.records.entry import Entry
from ergocert.core.certificate.words.next_period import IF_AS_BEFORE
from ergocert.core.monitor.promise_status import ENDED, PromiseStatus
from ergocert.core.wording import counted, fields_named

_RESTS_ON = {
    "certified": "if the series is a Markov chain of the order given",
    "declared": "resting on your word about dependence",
    "conditional": "resting on an estimate of how long bad spells last",
}
_DOUBTS = {
    "leak": "The model seems to have seen the outcomes. If so, all this is void.",
    "missing_code": "A column seems to hold a code for missing values, so nothing is concluded.",
    "skipped_rows": "The model skips hard rows, so these figures flatter it.",
}
_STATES = {
    "broken": ("bad", "Broken"),
    "at_risk": ("bad", "At risk"),
    "incomplete": ("open", "Not checked"),
    "open": ("plain", "Open"),
    "held": ("good", "Held"),
}


@dataclass(frozen=True)
class Terms:
    """Words the terms of one target's headline for a reader who is no statistician."""

    says: Sentences
    promises: Sequence[PromiseStatus] = ()  # all that the target's monitor has checked, oldest first

    @property
    def top(self) -> Entry:
        """Return the entry that leads."""
        return self.says.view.leading

    @property
    def looks_forward(self) -> bool:
        """Say whether the headline bounds errors that are still to come."""
        return self.top.claim != "observed" and self.says.tells(self.top)

    @property
    def is_promise(self) -> bool:
        """Say whether the headline promises what the next period will measure."""
        return self.looks_forward and self.top.claim == "next_period"

    @property
    def promise(self) -> Entry | None:
        """Return the entry about the next period, whether or not it leads. Older certificates have none."""
        wanted = ("next_period", self.top.predictor)
        return next((one for one in self.says.view.bounds if (one.claim, one.predictor) == wanted), None)

    @property
    def beside(self) -> str | None:
        """State the promise where another kind of bound leads, or return None if there is no such promise."""
        if (entry := self.promise) is None or self.top.claim == "next_period" or not self.says.tells(entry):
            return None
        extent = self.says.figures(entry).extent(entry)
        return f"{self.says.confidence(entry)}, {extent} for {self.says.period(entry)}, {IF_AS_BEFORE}."

    @property
    def long_run(self) -> Entry:
        """Return the headline if it is about the long run, or else the tightest entry that is."""
        view = self.says.view
        entries = [entry for entry in view.bounds if entry.claim == "long_run"]
        return self.top if self.top.claim == "long_run" else tightest(entries, view.metric.definition.better)

    @property
    def past(self) -> Entry:
        """Return the entry that bounds the past rows."""
        return self.top if self.top.claim == "observed" else self.says.measured

    @property
    def chip(self) -> str:
        """Say in a few words what kind of bound leads, or why none does."""
        top, long_run = self.top, self.long_run
        if top.claim == "next_period":
            return "A promise for the next period" if self.is_promise else "No promise"
        if self.looks_forward:
            return "A bound for the long run"
        if self.says.tells(long_run):
            return f"Long-run bound for a part of the {long_run.silent_about} only"
        return "Long-run bound withheld" if long_run.status == "withheld" else "No useful long-run bound"

    @property
    def name(self) -> str:
        """Name the promised figure with none of its options, for a heading."""
        metric = self.says.figures(self.top).metric
        return "mean " * (metric.cap is not None and metric.definition.ratio is None) + metric.definition.title

    @property
    def doubt(self) -> str | None:
        """Say why the rows may not be what they seem, or return None if nothing suggests that."""
        return _DOUBTS[self.top.doubt] if self.top.doubt else None

    @property
    def surely(self) -> str:
        """Say how sure a headline that looks forward is, and what it rests on."""
        top = self.top
        sure, count = self.says.confidence(top), len(self.says.view.leaderboard or ())
        picked = f" That allows for its being the best of {count} candidates." * (count > 1)
        if self.is_promise:
            return f"{sure}, {IF_AS_BEFORE}. The method is tested on real series, and is not proved.{picked}"
        return f"{sure}, {_RESTS_ON[top.status]}.{picked}"

    @property
    def covers(self) -> str:
        """Say which forecasts of which model the headline is about, and how their errors count."""
        says, top = self.says, self.top
        figures, whose = says.figures(top), f"{says.model(top)}, predicting {says.ahead} ahead"
        units = f", in {figures.units}" if figures.units and not figures.is_percent else ""
        if not self.is_promise:
            return f"{whose[0].upper()}{whose[1:]}. Each bound is on the {fields_named(figures.metric.words)}{units}."
        in_full = " Every miss counts in full." * (figures.metric.cap is not None)
        named = f" It is the {name}." if (name := says.metric_name(top)) != self.name else ""
        events = ""
        if says.dates.kind == "events" and top.period:
            events = f" The period is {counted(top.period.steps, 'event')}, so its dates are estimates."
        folds = says.view.backtest
        tested = f" It goes by a back-test of the same recipe, in {counted(len(folds), 'fold')}." if folds else ""
        return f"All the period's forecasts together, by {whose}{units}.{named}{in_full}{events}{tested}"

    def not_promised(self) -> Iterator[str]:
        """Yield short sentences on what a reader might take the headline to promise, and it does not."""
        top = self.top
        if not self.looks_forward:
            yield "Anything about future errors."
            return
        if self.is_promise:
            end = self.says.dates.when(top.end)
            yield f"Any one forecast or part of the period, anything after {end}, or a change unlike those seen."
        else:
            yield "Any one forecast or period, or anything once the process changes."
            if self.says.figures(top).metric.cap is not None:
                yield "How large the misses beyond the cap are."
        if top.silent_about:
            yield f"The past rows are silent about the rest of the {top.silent_about}."

    @property
    def from_own_on(self) -> Sequence[PromiseStatus]:
        """List the status of the certificate's own promise, and then those of the renewals that followed it."""
        ids = [one.certificate for one in self.promises]
        return self.promises[ids.index(self.says.view.id) :] if self.says.view.id in ids else ()

    @property
    def has_ended(self) -> bool:
        """Say whether the outcomes of the headline's period have all come."""
        return self.is_promise and any(one.state in ENDED for one in self.from_own_on[:1])

    def standing(self, promise: PromiseStatus) -> Standing:
        """Say how a promise stands, what its period has measured, and whether it has expired or been renewed."""
        (tone, lead), figures = _STATES[promise.state], self.says.figures()
        share = wording.percent_down(min(promise.predictions / promise.expected_predictions, 1.0))
        text = "None of its outcomes has been counted."
        if promise.measured is not None:
            value = figures.beside(promise.measured, promise.lower, promise.bound)
            verb = "measured" if promise.state in ENDED else "has so far measured"
            text = f"The period {verb} {value}, on {share} of the outcomes that were expected."
        if promise.renewed_by:
            return Standing(tone, lead, f"{text} It has been renewed.")
        if not promise.expired:
            return Standing(tone, lead, text)
        if promise.state in ENDED:
            return Standing(tone, f"{lead}, and expired", f"{text} Renew it for a promise about the next period.")
        if promise.measured is None and promise.expires_at and promise.expires_at < self.says.view.issued_at:
            why = "The period follows the data's last row, which is in the past. Send its outcomes to check it."
            return Standing("plain", "Expired when issued", why)
        lead = "Expired" if promise.state == "open" else f"{lead}, and expired"
        return Standing("bad" if tone == "bad" else "open", lead, f"{text} Its dates have passed: send its outcomes.")

    @property
    def now(self) -> Standing | None:
        """Say how the certificate's promise stands, or return None while there is nothing to say."""
        if not self.from_own_on:
            return None
        own = self.from_own_on[0]
        return self.standing(own) if own.expired or own.measured is not None else None

    @property
    def fresh_break(self) -> str | None:
        """Say since when the errors have been worse than they were, or return None if they have not."""
        if not (self.is_promise and self.top.period and self.top.period.breaks):
            return fields_named(change) if self.is_promise and (change := self.says.view.recent_change) else None
        latest = max(self.top.period.breaks, key=lambda one: one.origins)
        return (
            f"Since {self.says.dates.when(latest.start)} it has measured {self.says.figures().about(latest.value or 0)}"
            ", the worst of any stretch so long. The promise allows for that."
        )

    @property
    def why_not(self) -> str:
        """Say why the headline does not look forward."""
        says, view, long_run = self.says, self.says.view, self.long_run
        if self.top.claim == "next_period":
            return fields_named(self.top.reason or "The errors vary too much for these rows to rule anything out.")
        withheld = [one for one in view.bounds if one.claim == "long_run" and one.reason]
        reasons = [one.reason for one in withheld if one.reason and (one.evidence == "holdout" or not view.series)]
        if not says.tells(long_run):
            return fields_named(reasons[0]) if reasons else "There are too few rows for one."
        figures = says.figures(long_run)
        return (
            f"The rows that were judged cover only a part of the {long_run.silent_about}. For that part, the expected "
            f"{figures.title} of {says.model(long_run)} is {figures.extent(long_run)}."
        ) + "".join(f" {fields_named(reason)}" for reason in reasons[:1])
