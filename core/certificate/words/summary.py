"""This writes a certificate's summary, for someone who will read nothing else. It never has more than 90 words.

It gives the verdict, the promise, the measured error beside the naive forecast's, and the one caveat that matters most.
Each part offers its wordings from the fullest to the shortest, and the most important part is the first to be spelled
out.
"""

from collections.abc import Iterator, Sequence
from dataclasses import replace

from ergocert.core.certificate.conclusions.decisions import overtaken
from ergocert.core.certificate.conclusions.headline import beats, measured_entry, worst_first
from ergocert.core.certificate.records.certificate import Findings
from ergocert.core.certificate.records.entry import Entry, Verdict
from ergocert.core.certificate.words.cautions import alerts, often_capped, shortfalls
from ergocert.core.certificate.words.leaderboard import in_brief
from ergocert.core.certificate.words.next_period import (
    brief_words,
    changed_mix,
    extent,
    fresh_break,
    period_scope,
    uncapped_words,
)
from ergocert.core.certificate.words.verdict import demand
from ergocert.core.errors import quote
from ergocert.core.evidence.targets import TargetRows
from ergocert.core.tables.time.spoken import Dates
from ergocert.core.wording import about, confidence, counted, number, percent, percent_down

Wordings = Sequence[str]  # of one part, from the fullest to the shortest

MOST_WORDS = 90
_KEPT_FOR_ORDINAL = 8  # words, since a certificate is numbered only when it is issued
_WORDS_OF_A_NAME = 4
_DOUBTS = {
    "missing_code": "A column seems to hold a code for missing values, so nothing is concluded.",
    "leak": "The model seems to have seen the outcomes. If so, this certificate is void.",
    "skipped_rows": "The model skips hard rows, so these figures flatter it.",
}
_GROUNDS = {
    "certified": "for a Markov chain of the order given",
    "declared": "on your word about dependence",
    "conditional": "conditional on an estimate of dependence",
}
_MINOR = 6  # the rank from which a caveat gives way to the figures
_ON_AVERAGE = "That is an average, and no promise about any one forecast."
_SEE_WARNINGS = "Read its warnings before relying on it."


def _fitted(parts: dict[str, Wordings], by_importance: Sequence[str]) -> str:
    """Join the parts in their order, each in the fullest wording that the more important ones leave room for."""
    chosen = dict.fromkeys(parts, "")
    # Every part gets its shortest wording before any gets a fuller one.
    for offered in ({name: wordings[-1:] for name, wordings in parts.items()}, parts):
        for name in by_importance:
            taken = sum(len(one.split()) for other, one in chosen.items() if other != name)
            room = MOST_WORDS - _KEPT_FOR_ORDINAL - taken
            chosen[name] = next((one for one in offered[name] if len(one.split()) <= room), "")
    return " ".join(filter(None, chosen.values()))


def _cut(text: str) -> str:
    """Cut a user's text to its first few words."""
    words = text.split()
    return text if len(words) <= _WORDS_OF_A_NAME else " ".join(words[:_WORDS_OF_A_NAME]) + "..."


def _name(text: object) -> str:
    """Quote a user's name for something, cut to its first few words."""
    return quote(_cut(str(text)))


def _in_brief(text: str, shortest: str) -> Wordings:
    """Offer some sentences whole, then the first of them alone, and then `shortest`."""
    first, stop, _ = text.partition(". ")
    return [text, *([first + "."] if stop and first.count("'") % 2 == 0 else []), shortest]


def _verdict(findings: Findings, verdict: Verdict) -> Wordings:
    """Give the verdict, with the first requirement that decides it."""
    first, *others = (one for one in verdict.requirements if one.state == verdict.state)
    is_past = verdict.state != "undecided" and all(one.deciding.claim == "observed" for one in (first, *others))
    view = next(one for one in findings.by_target() if one.headline.target == first.target)
    name = _name(first.name) + f" for {_name(first.target)}" * bool(findings.targets)
    asked = demand(first.model_copy(update={"baseline": "the baseline"}))
    verb = {"passed": "It meets", "failed": "It does not meet", "undecided": "These rows do not show whether it meets"}
    opening, rest = (
        f"Verdict: {verdict.state}.",
        f" and {len(others):,} more" * bool(others) + " on past rows" * is_past,
    )
    return [
        f"{opening} {verb[verdict.state]} {name} ({view.metric_of(first).definition.title} {asked}){rest}.",
        f"{opening} {verb[verdict.state]} {name}{rest}.",
        opening + " That is on past rows." * is_past,
    ]


def _bound(view: Findings, entry: Entry, dates: Dates) -> Wordings:
    """State an entry's bound, with and without the target's name and how far ahead it is forecast."""
    spec, metric = view.resolved_spec, view.metric.to_metric()
    title, ends = metric.definition.title, extent(metric.definition.better, entry)
    cap = "" if metric.cap is None else f" (capped at {number(metric.cap)})"
    names, sure = [f"expected {title}{cap}"] * 2, confidence(spec.delta)
    if entry.claim == "next_period":
        names, sure = [uncapped_words(metric), brief_words(metric)], confidence(entry.delta or spec.delta)
        said = f"will be {ends} {period_scope(entry, dates)}"
    elif entry.claim == "long_run":
        said = f"is {ends} in the long run, {_GROUNDS[entry.status]}"
    else:
        said = f"was {ends} on {'past' if entry.evidence == 'holdout' else 'its training'} rows, which is no forecast"
    target, ahead = _name(entry.target), dates.spans(spec.horizon, spec.furthest)
    return [
        f"{sure}, the {names[0]} in predicting {target} {ahead} ahead {said}.",
        f"{sure}, the {names[1]} for {target} {said}.",
    ]


def _promise(view: Findings, dates: Dates) -> Wordings:
    """State the headline. If that does not stand, state the bound on the past rows, unless it only repeats its cap."""
    past = measured_entry(view.bounds, view.headline.predictor)
    shown = next((entry for entry in (view.leading, past) if entry.stands), None)
    return _bound(view, shown, dates) if shown and shown.doubt in (None, "skipped_rows") else [""]


def _measurement(rows: TargetRows, view: Findings, is_named: bool) -> Wordings:
    """Say what the headline's predictor measured with no cap, beside the naive forecast."""
    entry, definition = measured_entry(view.bounds, view.headline.predictor), view.metric.definition
    if (plain := entry.measured) is None:
        return [""]
    where = "these rows" if entry.is_of_own_model else "rows that it never saw"
    where = f"On {where if entry.evidence == 'holdout' else 'its own training rows'}"
    where = "In its back-test" if entry.folds else where  # the served model has seen those rows
    what = "it" if is_named else f"its {definition.title}"
    beside = ""
    if (naive := view.naive_uncapped) is not None and not rows.naive.is_lacking.all():
        link = "against" if beats(definition.better, plain, naive) else "no better than"
        beside = f", {link} a naive forecast's {about(naive)}"
    return [
        f"{where}, {what} measured {about(plain)}{beside}.",
        f"{what.capitalize()} measured {about(plain)}{beside}.",
    ]


def _comparison(view: Findings) -> Wordings:
    """Say whether the model is shown to be better or worse than its baseline, and what the baseline measured."""
    if not (entries := [entry for entry in view.comparisons if entry.predictor == view.headline.predictor]):
        return [""]
    decided = [entry for entry in entries if entry.better or entry.worse]
    entry = max(decided or entries, key=lambda one: (one.claim != "observed" and not one.is_partial, one.claim))
    # Some metrics, such as recall, cannot rank two models, and another one does.
    title = view.metric_of(entry).definition.title
    by = "" if title == view.metric.definition.title else f" by {title}"
    both = f" ({about(pair[0])} against {about(pair[1])})" if (pair := entry.both_measured) else ""
    if not decided:
        said = f"It is not shown to be better or worse than the baseline{by}"
        return [f"{said}{both}.", f"{said}.", ""]
    # Only a proved bound certifies.
    verb = "is certified" if entry.status == "certified" else "was" if entry.claim == "observed" else "should stay"
    said = f"It {verb} {'better' if entry.better else 'worse'} than the baseline{by}"
    said += " on past rows" * (entry.claim == "observed")
    if entry.better and overtaken(entries):
        return [f"{said}{both}, but has lately been worse.", f"{said}, but has lately been worse.", ""]
    skill = f", by at least {percent_down(entry.skill)}" if entry.skill else ""
    return [f"{said}{both}{skill}.", f"{said}{both}.", f"{said}.", ""]


def _worst_group(rows: TargetRows, view: Findings) -> Wordings:
    """Say which group measured worst."""
    ours = [one for one in view.groups if (one.predictor, one.claim) == (view.headline.predictor, "observed")]
    if not (ours := [one for one in ours if one.measured is not None]) or (rows.groups and rows.groups.objection):
        return [""]
    worst = worst_first(ours, view.metric.definition.better)[0]
    return [
        f"By {_name(view.resolved_spec.by)}, {_name(worst.group)} measured worst: {about(worst.measured or 0.0)}.",
        "",
    ]


def _intervals(view: Findings) -> Wordings:
    """Say how often the prediction intervals missed."""
    if view.interval is None or view.interval.miss_rate is None:
        return [""]
    missed = about(100 * view.scores["holdout"]["interval"]["miss_rate"], 2)
    return [f"Its {percent(view.interval.level)} intervals missed {missed}% of the time.", ""]


def _other_targets(views: Sequence[Findings]) -> Wordings:
    """Give the other targets' bounds if they make the same claim as the first's, or else say where they are."""
    first, *others = (view.leading for view in views)
    if not others:
        return [""]
    pointer = [f"`targets` has {counted(len(others), 'more target')}.", ""]
    if not all(one.stands and not one.doubt and one.claim == first.claim for one in (first, *others)):
        return pointer
    each = (f"{extent(views[0].metric.definition.better, one)} for {_name(one.target)}" for one in others)
    return [f"The other bounds: {', and '.join(each)}.", *pointer]


def _no_promise(view: Findings, dates: Dates) -> Wordings:
    """Say that the headline does not look forward, and why."""
    top, claim = view.leading, view.resolved_spec.default_claim
    forward = sorted((one for one in view.bounds if one.claim == claim), key=lambda one: one.predictor != top.predictor)
    why = next((one.reason for one in forward if one.reason), "There are too few rows for a useful one.")
    why = top.reason or fresh_break(top, dates) or why if top.claim == "next_period" else why
    if partial := next((one for one in forward if one.stands and one.predictor == top.predictor), None):
        why = f"Its rows cover only a part of the {partial.silent_about}."
    none = "No bound on future errors can be given."
    return [f"{none} {one}".strip() for one in _in_brief(why, "")]


def _caveats(rows: TargetRows, view: Findings, dates: Dates) -> Iterator[tuple[int, Wordings]]:
    """Give each caveat that applies to one target, with its rank. The lowest rank matters most."""
    top, grave = view.leading, next(alerts(rows, view), None)
    if top.doubt:
        yield 0, [grave or "", _DOUBTS[top.doubt]]
    if not view.headline.forward_looking:
        yield 1, _no_promise(view, dates)
    if grave:
        yield 2, _in_brief(grave, _SEE_WARNINGS)
    if change := view.recent_change:
        yield 3, _in_brief(change, "Its errors have changed lately.")
    if top.stands and (mix := changed_mix(top, dates)):
        yield 3, [mix, "The promise is for the latest series alone."]
    if top.period and top.period.breaks:
        since = dates.when(max(top.period.breaks, key=lambda one: one.origins).start)
        yield 3, [fresh_break(top, dates), f"It has done worse since {since}."]
    for warning in [*shortfalls(rows, view), *(() if top.claim == "next_period" else often_capped(rows, view))]:
        yield 4, _in_brief(warning, _SEE_WARNINGS)
    if top.is_partial:
        said = f"Its rows cover only a part of the {top.silent_about}"
        yield 5, [f"{said}, though the data set covers more, so no requirement passes on them.", f"{said}."]
    if rows.notes.remarks:
        yield 6, _in_brief(rows.notes.remarks[0], "No `horizon` was given, so 1 step is assumed.")
    if top.silent_about:
        yield 7, [f"Its rows are silent about the rest of the {top.silent_about}."]
    yield 8, [_ON_AVERAGE, ""]


def summarise(findings: Findings, by_target: Sequence[TargetRows]) -> str:
    """Write the summary of some findings. Of several targets, it gives the first's figures and any one's caveat."""
    views, rows = findings.by_target(), by_target[0]
    dates = replace(rows.points.clock.dates, column=_cut(rows.points.clock.dates.column))
    caveats = [
        (rank, [f"For {_name(view.headline.target)}: {one}" if place and one else one for one in wordings])
        for place, (own, view) in enumerate(zip(by_target, views, strict=True))
        for rank, wordings in _caveats(own, view, dates)
    ]
    parts = {
        "verdict": _verdict(findings, findings.verdict) if findings.verdict else [""],
        "promise": (promise := _promise(views[0], dates)),
        "measurement": _measurement(rows, views[0], is_named=any(promise)),
        "comparison": _comparison(views[0]),
        "group": _worst_group(rows, views[0]),
        "intervals": _intervals(views[0]),
        "targets": _other_targets(views),
    }
    rank, caveat = min(caveats, key=lambda one: one[0])
    # A doubt changes what all the figures mean, so it goes before them.
    parts = {"verdict": [""], "caveat": caveat} | parts if rank == 0 else parts | {"caveat": caveat}
    figures = ["verdict", "targets", "comparison", "group", "promise", "measurement", "intervals"]
    if findings.leaderboard and findings.ranking:
        by = None if findings.ranking.metric.name == findings.metric.name else findings.ranking.metric.definition.title
        parts, figures = {"leaderboard": in_brief(findings.leaderboard, by, _name)} | parts, ["leaderboard", *figures]
    return _fitted(parts, ["caveat", *figures] if rank < _MINOR else [*figures, "caveat"])


def with_ordinal(summary: str, ordinal: int, warning: str) -> str:
    """Add the warning that this is not the first certificate for its rows, or its gist if there is no more room."""
    summary = summary.removesuffix(_ON_AVERAGE).rstrip()
    if len((whole := f"{summary} {warning}").split()) <= MOST_WORDS:
        return whole
    return f"{summary} This is certificate number {ordinal:,} for these rows."
