"""This writes the sentence that states each bound in plain words."""

from typing import Literal

from ergocert.core.certificate.conclusions.decisions import widened
from ergocert.core.certificate.records.entry import Entry
from ergocert.core.certificate.words.next_period import extent, period_statement
from ergocert.core.errors import quote
from ergocert.core.metrics.metric import Metric
from ergocert.core.spec import CertificateSpec
from ergocert.core.tables.time.clock import Clock
from ergocert.core.tables.time.zones import day
from ergocert.core.wording import about, confidence, counted, lower, percent_down, upper


def row_noun(spec: CertificateSpec, entry: Entry) -> Literal["row", "path", "origin"]:
    """Say what each of an entry's rows is. An origin holds the predictions of many series."""
    if (entry.series or 1) > 1 and not (spec.independent_series and entry.claim == "observed"):
        return "origin"
    return "path" if spec.path_steps > 1 else "row"


def counted_rows(entry: Entry, noun: str, adjective: str = "") -> str:
    """Count an entry's rows in a phrase, such as "200 held-out rows" or "30 training origins of 12 series"."""
    kind = "" if entry.is_of_own_model else "held-out" if entry.evidence == "holdout" else "training"
    series = f" of {entry.series:,} series" if (entry.series or 1) > 1 else ""
    return counted(entry.rows, " ".join(filter(None, (adjective, kind, noun)))) + series


def scope(spec: CertificateSpec, entry: Entry, clock: Clock) -> str:
    """Write the phrase that says which rows a bound covers, such as "on the 200 past held-out rows from … to …"."""
    start, end = (day(time, clock.timezone) for time in (entry.start, entry.end))
    span = f"from {'row ' * (clock.kind == 'rows')}{start} to {end}"
    if entry.claim == "long_run":
        silence = f", which are silent about the rest of the {entry.silent_about}" if entry.silent_about else ""
        return f"in the long run, going by the {counted_rows(entry, row_noun(spec, entry))} {span}{silence}"
    group = "" if entry.group is None else f" where {quote(spec.by)} is {quote(entry.group)}"
    return f"on the {counted_rows(entry, row_noun(spec, entry), 'past')} {span}{group}"


def opening(spec: CertificateSpec, metric: Metric, entry: Entry) -> str:
    """Write the start of a bound's sentence, from the confidence up to the verb "is" or "was"."""
    return (
        f"{confidence(spec.delta)}, the expected {metric.words} of {entry.model_words}, predicting "
        f"{quote(entry.target)} {spec.ahead} ahead, {'is' if entry.claim == 'long_run' else 'was'}"
    )


def _beside_baseline(entry: Entry, least: float, most: float, where: str) -> str:
    """Finish a comparison's sentence, saying by how much the model's error is lower or higher than the baseline's."""
    sure = widened(entry)
    if entry.better and sure:
        share = f" ({percent_down(entry.skill)})" if entry.skill else ""
        return f"lower than that of {entry.baseline} by at least {lower(-sure.high)}{share} {where}."
    if entry.worse and sure:
        return f"higher than that of {entry.baseline} by at least {lower(sure.low)} {where}."
    return (
        f"between {upper(-least)} below and {upper(most)} above that of {entry.baseline} {where}. "
        "That does not show either to be better."
    )


def _unranked(spec: CertificateSpec, entry: Entry, clock: Clock) -> str:
    """Say why a comparison whose capped interval is clear of 0 still shows nothing."""
    text = f"Neither {entry.model_words} nor {entry.baseline} is shown to be better "
    text += scope(spec, entry, clock)
    if entry.doubt == "missing_code":
        return f"{text}, because a column seems to hold a code for missing values."
    if entry.doubt and (entry.bound or 0) < 0:
        cause = "seems to have seen the outcomes" if entry.doubt == "leak" else "skips hard rows"
        return f"{text}, because the model {cause}."
    ours, theirs = map(about, entry.both_measured or ())
    return f"{text}. The gap between them rests on large misses that the cap hides: they measured {ours} and {theirs}."


def statement(spec: CertificateSpec, metric: Metric, entry: Entry, clock: Clock) -> str:
    """Write the sentence that states an entry's bound or comparison, or says that it has no useful one."""
    if entry.claim == "next_period":
        return period_statement(spec, metric, entry, clock.dates)
    model, better = entry.model_words, metric.definition.better
    if entry.bound is None or entry.lower is None:
        return f"No {'long-run' if entry.claim == 'long_run' else 'observed'} bound is given for {model}."
    if entry.status == "vacuous" and not entry.worse:
        return f"These rows give no useful bound for {model}."
    start, where = opening(spec, metric, entry), scope(spec, entry, clock)
    if entry.baseline is not None and not (entry.better or entry.worse or entry.lower <= 0 <= entry.bound):
        return _unranked(spec, entry, clock)
    if entry.baseline is not None:
        return f"{start} {_beside_baseline(entry, entry.lower, entry.bound, where)}"
    return f"{start} {extent(better, entry)} {where}."
