"""This writes the sentences of the `next_period` claim."""

from ergocert.core.certificate.records.entry import Entry
from ergocert.core.errors import quote
from ergocert.core.metrics.definition import Direction
from ergocert.core.metrics.metric import Metric
from ergocert.core.spec import CertificateSpec
from ergocert.core.tables.time.spoken import Dates
from ergocert.core.wording import about, confidence, lower, percent_down, upper

IF_AS_BEFORE = "if errors vary and drift as they have"
GROUND = (
    "It is conditional on errors varying and drifting as they have, and on a normal approximation that real series "
    "support and no theorem does."
)


def extent(better: Direction, entry: Entry) -> str:
    """Word the end or ends of an entry's interval that matter: "at most …", "at least …" or "between … and …"."""
    least, most = lower(entry.lower or 0.0), upper(entry.bound or 0.0)
    return {"lower": f"at most {most}", "higher": f"at least {least}", "zero": f"between {least} and {most}"}[better]


def uncapped_words(metric: Metric) -> str:
    """Name a metric as it is measured over a period, which is with no cap."""
    if metric.cap is None:
        return metric.words
    quantile = metric.parameters.options.get("quantile")
    name = metric.definition.title if metric.definition.ratio else f"mean {metric.definition.title}"
    return name if quantile is None else f"{name} at the {quantile:g} quantile"


def brief_words(metric: Metric) -> str:
    """Name a metric in few words. A mean of losses is called one, lest it be read as the loss of each forecast."""
    return "mean " * uncapped_words(metric).startswith("mean ") + metric.definition.title


def period_opening(spec: CertificateSpec, metric: Metric, entry: Entry) -> str:
    """Write the start of a promise, from the confidence up to "will be"."""
    group = "" if entry.group is None else f" where {quote(spec.by)} is {quote(entry.group)}"
    return (
        f"{confidence(entry.delta or spec.delta)}, the {uncapped_words(metric)} of {entry.model_words}, "
        f"predicting {quote(entry.target)} {spec.ahead} ahead{group}, will be"
    )


def period_scope(entry: Entry, dates: Dates) -> str:
    """Write the end of a promise: its dates, and the clause that it rests on. Coming events have no sure dates."""
    if dates.kind == "events" and entry.period:
        return f"over the next {dates.span(entry.period.steps)}, to about {dates.when(entry.end)}, {IF_AS_BEFORE}"
    return f"{'for' if entry.start == entry.end else 'from'} {dates.period(entry.start, entry.end)}, {IF_AS_BEFORE}"


def times_baseline(entry: Entry, weight: float = 1.0) -> str:
    """Word a comparison's interval as multiples of the baseline's error, such as "between 0.7 and 1.1 times"."""
    least = lower((entry.lower or 0.0) + weight)
    return (
        f"at least {least} times" if entry.bound is None else f"between {least} and {upper(entry.bound + weight)} times"
    )


def fresh_break(entry: Entry, dates: Dates) -> str:
    """Say since when the latest errors have been the worst of any stretch so long, or nothing if they have not."""
    if not (entry.period and entry.period.breaks):
        return ""
    latest = max(entry.period.breaks, key=lambda one: one.origins)
    against = "" if latest.baseline is None else f" against {about(latest.baseline)}"
    return (
        f"Since {dates.when(latest.start)} it has measured {about(latest.value or 0.0)}{against}, the worst of any "
        f"stretch so long{', and the promise allows for that' * entry.stands}."
    )


def changed_mix(entry: Entry, dates: Dates) -> str:
    """Say which series a promise is about, if it goes by the latest origins alone, and otherwise nothing."""
    if entry.group is not None or not (entry.series and entry.period and entry.overall):
        return ""
    if entry.rows == entry.overall.rows or entry.empirical is None:
        return ""
    measured = "" if entry.baseline else f", which measured {about(entry.empirical)}"
    since = dates.when(entry.period.blocks[0].start)
    return f"The promise is for the {entry.series:,} series counted since {since}{measured}."


def _compared(start: str, entry: Entry, where: str) -> str:
    """Finish a comparison's sentence, saying by what share the model's error will be under or over the baseline's."""
    if entry.better and entry.skill:
        return f"{start} lower than that of {entry.baseline} by at least {percent_down(entry.skill)} {where}."
    if entry.worse and entry.lower:
        return f"{start} higher than that of {entry.baseline} by at least {percent_down(entry.lower)} {where}."
    if entry.doubt:
        return f"Neither {entry.model_words} nor {entry.baseline} is shown to be better: the rows are in doubt."
    return f"{start} {times_baseline(entry)} that of {entry.baseline} {where}. That does not show either to be better."


def period_statement(spec: CertificateSpec, metric: Metric, entry: Entry, dates: Dates) -> str:
    """Write the sentences that state a `next_period` bound or comparison, or say that there is no useful one."""
    if not (entry.stands or entry.worse):
        useful = "" if entry.status == "withheld" else "useful "
        said = f"No {useful}promise about the next period is given for {entry.model_words}."
        return f"{said} {fresh_break(entry, dates)}".strip()
    start, where = period_opening(spec, metric, entry), period_scope(entry, dates)
    said = (
        _compared(start, entry, where)
        if entry.baseline
        else f"{start} {extent(metric.definition.better, entry)} {where}."
    )
    silence = f"Its rows are silent about the rest of the {entry.silent_about}." if entry.is_partial else ""
    return " ".join(filter(None, [said, silence, changed_mix(entry, dates), fresh_break(entry, dates)]))
