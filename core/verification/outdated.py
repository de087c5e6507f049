"""This finds the conclusions of an older certificate that would not be drawn today.

They are no mismatches: the certificate is as it was issued. But whoever relies on it should know.
"""

from collections.abc import Iterator

from ergocert.core.certificate.conclusions.decisions import decide, rank
from ergocert.core.certificate.conclusions.headline import badness, worst_first
from ergocert.core.certificate.records.certificate import CERTIFICATE_FORMAT, Certificate, Findings
from ergocert.core.certificate.records.entry import PREDICTORS, Entry, RequirementResult
from ergocert.core.certificate.words.verdict import obstacle_statement
from ergocert.core.errors import quote
from ergocert.core.metrics.decision import Decision
from ergocert.core.wording import about

_CLAIMS = {"observed": "on past rows", "long_run": "in the long run"}


def _ranking(entry: Entry) -> str | None:
    """Return "better" or "worse" as a comparison certifies the model, or None if it certifies neither."""
    return "better" if entry.better else "worse" if entry.worse else None


def _requirement_changed(stated: RequirementResult, state: str, why: str) -> str:
    """Write the sentence that says that a requirement would have another state today, and why."""
    return f"{quote(stated.name)} {stated.state} when this was issued, and today it would be {state}. {why}".strip()


def _ranking_changed(stated: Entry, today: str | None) -> str:
    """Write the sentence that says that a comparison would come out differently today."""
    return (
        f"It certified {PREDICTORS[stated.predictor]} {_ranking(stated)} than the baseline {_CLAIMS[stated.claim]}, "
        f"and today {'it would be ' + today if today else 'neither would be shown to be better'}."
    )


def _worst_group(view: Certificate) -> Iterator[str]:
    """Say so if the group that was worst with the cap is not the one that is worst without it."""
    better = view.metric.definition.better
    groups = [one for one in view.groups if one.predictor == view.headline.predictor and one.bound is not None]
    if groups := [one for one in groups if one.rows]:
        named, worst = (
            max(groups, key=lambda one: badness(better, one.empirical or 0.0)),
            worst_first(groups, better)[0],
        )
        if named.measured != worst.measured:
            yield f"It calls {quote(named.group)} the worst group, but without the cap {quote(worst.group)} is."


def _threshold(view: Certificate) -> Iterator[str]:
    """Say so if a cost was measured for the likeliest class, where today the cheapest threshold would be used."""
    if (table := view.metric.options.get("table")) and not (cheapest := Decision.cheapest(table)).is_likeliest:
        rule = cheapest.words((view.metric.labels or [])[1])
        yield f"Its cost is that of the likeliest class. Today, probabilities would be judged with {rule}."


def by_its_own_figures(certificate: Certificate) -> list[str]:
    """Apply today's rules to the figures that an older certificate holds, and give a sentence for each change."""
    found: list[str] = []
    if certificate.format == CERTIFICATE_FORMAT:
        return found
    for result in certificate.requirements:
        state, obstacle = decide(result, result)
        if result.state not in ("undecided", state):
            why = obstacle_statement(result.model_copy(update={"obstacle": obstacle}))
            found.append(_requirement_changed(result, state, why))
    found += _threshold(certificate)
    # Format 1 holds neither a lower end nor an uncapped measurement, so only its data can show more.
    for entry in (one for one in certificate.comparisons if one.uncapped is not None):
        if _ranking(entry) not in (None, today := _ranking(entry.model_copy(update=rank(entry)._asdict()))):
            gap = f" With no cap, its error less the baseline's measured {about(entry.uncapped or 0.0)}."
            found.append(_ranking_changed(entry, today) + gap)
    return found + [sentence for view in certificate.by_target() for sentence in _worst_group(view)]


def beside_todays(view: Certificate, today: Findings) -> Iterator[str]:
    """Compare one target's conclusions with those that the same data and spec give today."""
    results = (one for one in view.requirements if one.target == view.headline.target)
    for stated, redone in zip(results, today.requirements, strict=False):
        if stated.state not in ("undecided", redone.state):
            yield _requirement_changed(stated, redone.state, f"Today's reading: {redone.statement}")
    for ours, theirs in zip(view.comparisons, today.comparisons, strict=False):
        if _ranking(ours) not in (None, _ranking(theirs)):
            yield f"{_ranking_changed(ours, _ranking(theirs))} {theirs.reason or theirs.statement}"
    for ours, theirs in zip(view.bounds, today.bounds, strict=False):
        if ours.stands and theirs.reason:
            yield f"Its bound for {PREDICTORS[ours.predictor]} {_CLAIMS[ours.claim]} would be withheld. {theirs.reason}"
    yield from (*_threshold(view), *_worst_group(view))
