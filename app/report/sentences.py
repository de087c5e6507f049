"""This module words what the report says of a certificate's bounds, from its fields, in days and percentages."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple

from ergocert.app.report.figures import Figures, percentage
from ergocert.core import wording
from ergocert.core.certificate.conclusions.decisions import widened
from ergocert.core.certificate.conclusions.headline import beats, measured_entry, worst_first
from ergocert.core.certificate.records.certificate import Certificate
from ergocert.core.certificate.records.entry import PREDICTORS, Entry, RequirementResult
from ergocert.core.certificate.words.advice import CAUSES
from ergocert.core.certificate.words.next_period import uncapped_words
from ergocert.core.certificate.words.statements import counted_rows, row_noun
from ergocert.core.certificate.words.verdict import obstacle_statement
from ergocert.core.metrics.metric import MetricFacts
from ergocert.core.tables.time.clock import Clock
from ergocert.core.tables.time.spoken import Dates, roughly
from ergocert.core.verification.outdated import by_its_own_figures
from ergocert.core.wording import fields_named


class Standing(NamedTuple):
    """Holds a conclusion as the report shows it: a tone for its colour, a few leading words, and their support."""

    tone: str
    lead: str
    text: str


def over_what(entry: Entry) -> str:
    """Say in a phrase whether an entry's bound is about past rows, the next period or the long run."""
    if entry.claim != "long_run":
        return "on past rows" if entry.claim == "observed" else "over the next period"
    return "in the long run" + (
        f", for a part of the {entry.silent_about} only" if entry.silent_about and entry.stands else ""
    )


def warnings_of(certificate: Certificate) -> list[str]:
    """List a certificate's warnings, after any of its conclusions that would not be drawn today."""
    return [*(f"Outdated: {text}" for text in by_its_own_figures(certificate)), *certificate.warnings]


@dataclass(frozen=True)
class Sentences:
    """Words the report's phrases about one target. `view` is the certificate, narrowed to that target."""

    view: Certificate
    clock: Clock

    @property
    def dates(self) -> Dates:
        """Return the `Dates` that writes times and spans on the data's clock."""
        return self.clock.dates

    def figures(self, entry: Entry | None = None) -> Figures:
        """Return the writer of numbers for an entry's own metric, or else for the certificate's."""
        return self.figures_of((entry and entry.metric) or self.view.metric)

    def figures_of(self, metric: MetricFacts) -> Figures:
        """Return the writer of numbers for a metric."""
        return Figures(metric.to_metric(), self.view.headline.target)

    def own_figures(self, entry: Entry) -> Figures:
        """Return the writer of an entry's ends, which in a comparison are differences or shares."""
        figures = self.figures(entry)
        if entry.baseline is None:
            return figures
        return figures.of_shares if entry.claim == "next_period" else figures.of_differences

    def ends(self, entry: Entry) -> tuple[float | None, float | None]:
        """Return an entry's lower and upper end, with None for one that is withheld or only repeats the cap."""
        if entry.claim == "next_period":
            return entry.lower, entry.bound
        return self.own_figures(entry).within_cap(entry.lower, entry.bound)

    def tells(self, entry: Entry) -> bool:
        """Say whether an entry is a finding: it stands, and the end that matters does more than repeat the cap."""
        least, most = self.ends(entry)
        better = self.figures(entry).metric.definition.better
        return entry.stands and None not in {"lower": [most], "higher": [least], "zero": [least, most]}[better]

    def model(self, entry: Entry) -> str:
        """Name the model that an entry is about. In a back-test, that is the folds' models or the served one."""
        if entry.candidate:
            return f"your model “{entry.candidate}”"
        if self.view.renews and self.view.renews.fit:
            return "the fitted model"
        is_served = entry.claim == "next_period" or (self.view.backtest and entry.evidence == "pac_bayes")
        if is_served and not entry.is_of_own_model:
            return f"{PREDICTORS[entry.predictor]} that is served"
        return entry.model_words

    def confidence(self, entry: Entry) -> str:
        """Open a claim with its confidence. A promise has its own, and one about the best of several pays for that."""
        delta, count = self.view.delta, len(self.view.leaderboard or ())
        if entry.claim != "next_period" or entry.delta is None:
            return wording.confidence(delta)
        return wording.confidence(max(delta, round(entry.delta * max(count, 1), 12)))

    def metric_name(self, entry: Entry) -> str:
        """Name an entry's metric with its options. A promise is about the metric with no cap."""
        metric = self.figures(entry).metric
        if entry.claim != "next_period" or metric.cap is None:
            return fields_named(metric.words)
        # The metric's own words give the cap along with its other options, so those are listed here.
        needed = [one.name for one in metric.definition.options if one.is_required and one.name != "quantile"]
        given = {name: metric.parameters.options[name] for name in needed}
        listed = [f"{name}: {one if isinstance(one, str) else wording.exact(one)}" for name, one in given.items()]
        return uncapped_words(metric) + f" ({', '.join(listed)})" * bool(listed)

    @staticmethod
    def weight(entry: Entry) -> float:
        """Give the share of the baseline's error that a comparison holds the model to."""
        return 1 - ((entry.better_than_baseline_by or 0.0) if isinstance(entry, RequirementResult) else 0.0)

    @property
    def ahead(self) -> str:
        """Say how far ahead the forecasts are, such as "1 to 7 days"."""
        return self.dates.spans(self.view.resolved_spec.horizon, self.view.resolved_spec.furthest)

    def rows(self, entry: Entry) -> str:
        """Write how many rows, forecasts or forecast rounds an entry rests on."""
        nouns = {"row": "row", "path": "forecast", "origin": "forecast round"}
        text = counted_rows(entry, nouns[row_noun(self.view.resolved_spec, entry)])
        return text.replace("held-out", "back-tested") if entry.folds else text

    def period(self, entry: Entry) -> str:
        """Write the period that an entry's rows cover."""
        return self.dates.period(entry.start, entry.end)

    @property
    def measured(self) -> Entry:
        """Return the headline predictor's observed entry: on the held-out rows, or else on the training rows."""
        return measured_entry(self.view.bounds, self.view.headline.predictor)

    @property
    def trained(self) -> Entry | None:
        """Return the first entry that rests on the training rows and gives their period, or None."""
        return next((one for one in self.view.bounds if one.evidence == "pac_bayes" and one.start is not None), None)

    @property
    def beside_naive(self) -> tuple[float | None, float | None]:
        """Return what the model and the naive forecast measured. Older formats hold only their capped figures."""
        if self.measured.overall:
            return self.measured.measured, self.view.naive_uncapped
        return self.measured.empirical, self.view.naive_loss

    @property
    def is_no_better_than_naive(self) -> bool:
        """Say whether both were measured, and the model did not beat the naive forecast."""
        ours, naive = self.beside_naive
        return ours is not None and naive is not None and not beats(self.view.metric.definition.better, ours, naive)

    @property
    def has_a_second_bound(self) -> bool:
        """Say whether a requirement bounds the same figure as the headline, with a bound that reads differently.

        That can happen because a requirement has its own part of δ.
        """
        top, figures = self.view.leading, self.figures()
        return top.stands and any(
            (one.target, one.claim, one.empirical) == (top.target, top.claim, top.empirical)
            and one.stands
            and figures.extent(one) != figures.extent(top)
            for one in self.view.requirements
        )

    def more_rows(self, entry: Entry, needed: int) -> str:
        """Write "about `needed` such rows, in place of" the entry's count, with their duration if rows have dates."""
        text = f"about {needed:,} such rows"
        is_by_series = self.view.resolved_spec.independent_series and entry.claim == "observed"
        if isinstance(entry.start, str) and isinstance(entry.end, str) and entry.rows > 1 and not is_by_series:
            start, end = self.dates.places([entry.start, entry.end])
            text += f" ({roughly((end - start) / (entry.rows - 1) * needed)})"
        return f"{text}, in place of {entry.rows:,}"

    def demand(self, result: RequirementResult) -> str:
        """Write what a requirement asks for: its metric, and its limits or its margin over the baseline.

        The options of the certificate's own metric, such as its cap, are left out, since the headline gives them.
        """
        figures = self.figures(result)
        name = self.metric_name(result) if result.metric else figures.title
        if (share := result.better_than_baseline_by) is not None:
            return f"{name} {f'at least {wording.percent(share)} ' if share else ''}below the baseline's"
        limits = (("at least", result.at_least), ("at most", result.at_most))
        ends = " and ".join(f"{words} {figures.exact(limit)}" for words, limit in limits if limit is not None)
        return f"{name} {ends}"

    def measurement(self, result: RequirementResult) -> str:
        """Write what a requirement's rows measured, against the baseline's figure if it is a comparison."""
        figures = self.figures(result)
        if both := result.both_measured:
            return " against ".join(map(figures.about, both))
        return "nothing" if result.measured is None else figures.about(result.measured)

    def shown(self, result: RequirementResult) -> str:
        """Write what a requirement's bounds show: a range, or by how much it clears or misses a required margin."""
        entry = result.deciding
        if entry.lower is None or not entry.is_derived:
            return "no bound"
        if result.state == "undecided" and not entry.stands:
            return "no useful bound"
        figures = self.own_figures(entry)
        if result.better_than_baseline_by is None:
            return figures.between(*self.ends(entry))
        least, most = widened(entry) or (entry.lower, entry.bound or 0.0)
        if entry.claim == "next_period":
            weight = self.weight(result)
            shares = figures.between(least + weight, None if entry.bound is None else most + weight)
            return f"{shares} of the baseline's"
        if most <= 0:
            return f"clears it by at least {figures.lower(-most)}"
        if least > 0:
            return f"misses it by at least {figures.lower(least)}"
        return f"from {figures.upper(-least)} better to {figures.upper(most)} worse than required"

    def notes(self, result: RequirementResult) -> Iterator[str]:
        """Yield sentences on why a requirement is not decided, or is decided by less than it seems."""
        figures = self.figures(result)
        is_capped = figures.metric.cap is not None and result.claim != "next_period"
        if result.deciding is not result:
            yield "It failed on the past rows, and the range is theirs."
        elif result.state == "undecided" and result.past == "passed":
            yield "It was met on the past rows."
        if result.reason and result.reason not in (self.view.leading.reason, *(one.reason for one in self.view.bounds)):
            yield fields_named(result.reason)
        if result.obstacle:
            yield fields_named(obstacle_statement(result))
        elif result.measured is not None and is_capped and (result.at_most or 0) >= figures.metric.range:
            uncapped = figures.about(result.measured)
            yield f"The limit is not below the cap, so only the uncapped {uncapped} speaks for it."
        if result.rows_needed:
            yield f"Deciding it would take {self.more_rows(result, result.rows_needed)}."

    def comparison(self) -> Standing | None:
        """Say whether the model is shown to be better or worse than its baseline, or return None if it has none.

        It goes by an entry that decides the matter, and prefers one that looks forward.
        """
        entries = [one for one in self.view.comparisons if one.predictor == self.view.headline.predictor]
        if not entries:
            return None
        decided = [one for one in entries if one.better or one.worse]
        entry = max(decided or entries[:1], key=lambda one: (one.claim != "observed" and not one.is_partial, one.claim))
        figures, rival = self.figures(entry), self.baseline(entry)
        measured = ""
        if both := entry.both_measured:
            measured = f" Its {figures.title} measured {figures.about(both[0])} against {figures.about(both[1])}."
        least, most = (entry.overall and widened(entry)) or (entry.lower or 0.0, entry.bound or 0.0)
        if entry.better:
            by = wording.percent_down(entry.skill) if entry.skill else figures.of_differences.lower(-most)
            return Standing("good", f"Better by at least {by}", f"than {rival}, {over_what(entry)}.{measured}")
        if entry.worse:
            by = self.own_figures(entry).lower(least)
            return Standing("bad", f"Worse by at least {by}", f"than {rival}, {over_what(entry)}.{measured}")
        return Standing("open", "Not shown to be better or worse", f"than {rival}.{measured}")

    def worst_group(self) -> Standing | None:
        """Name the group that measured worst, with its figure, or return None if no group has a bound."""
        view = self.view
        ours = [one for one in view.groups if (one.predictor, one.claim) == (view.headline.predictor, "observed")]
        groups = [one for one in ours if one.measured is not None]
        if not any(one.bound is not None for one in groups):
            return None
        worst = worst_first(groups, view.metric.definition.better)[0]
        measured = self.figures().about(worst.measured or 0.0)
        return Standing("plain", str(worst.group), f"measured {measured}, the worst by {view.resolved_spec.by}.")

    def baseline(self, entry: Entry) -> str:
        """Name the baseline that an entry compares the model with."""
        source = self.view.resolved_spec.baseline
        return "the earlier fit" if source and source.fit else fields_named(entry.baseline or "")

    def advice(self, entry: Entry) -> str | None:
        """Say what most widens an entry's bound and whether more rows would help, or return None with no advice."""
        if (advice := entry.advice) is None or advice.level is None or advice.dominant not in CAUSES:
            return fields_named(advice.text) if advice else None
        level = self.figures(entry).about(advice.level)
        outlook = (
            f"It would take {self.more_rows(entry, advice.rows)}, to bring the bound to {level}."
            if advice.rows
            else f"More rows would not bring the bound to {level}."
        )
        return f"The largest part of the margin comes from {fields_named(CAUSES[advice.dominant])}. {outlook}"

    def capping(self) -> str | None:
        """Say what share of the errors reached the cap, and what was measured without it. Return None if unknown."""
        entry = self.measured
        if entry.at_cap is None:
            return None
        noun = "forecast round" if self.view.metric.cap_on == "origin" else "error"
        if not entry.at_cap:
            return f"No {noun} reached the cap."
        without = (
            ""
            if entry.uncapped is None
            else f" Without it, the model measured {self.figures().about(entry.measured or 0.0)}."
        )
        return f"{percentage(entry.at_cap)} of the {noun}s reached the cap.{without}"
