"""These checks need only the certificate. They read its fields, and never its wording."""

from collections.abc import Iterator
from typing import cast

from ergocert.core.certificate.assembly.bound_entries import FROM_FIRST_DERIVATION
from ergocert.core.certificate.assembly.verdict import PAST_SHARES, verdict_of
from ergocert.core.certificate.bounds.delta_budget import Budget, Key, judged, leading_predictor
from ergocert.core.certificate.bounds.needed_sides import Question
from ergocert.core.certificate.bounds.two_sided import value_of
from ergocert.core.certificate.conclusions.decisions import allowed, decide, rank, state_within
from ergocert.core.certificate.conclusions.headline import headline_of, pick_headline
from ergocert.core.certificate.records.certificate import Certificate, Headline
from ergocert.core.certificate.records.entry import Entry, RequirementResult
from ergocert.core.metrics.catalogue import MetricSpec
from ergocert.core.metrics.definitions.columns import INTERVAL_MISS_RATE
from ergocert.core.metrics.metric import MetricFacts, Units
from ergocert.core.spec import Requirement
from ergocert.core.verification.derivations import check_derivation
from ergocert.core.verification.leaderboard import check_leaderboard
from ergocert.core.verification.mismatch import STATUSES, TOLERANCE, Mismatch, differs, name_of, unequal, within
from ergocert.core.verification.next_period import check_promise

# These may be spelled in more than one way, so only the data can check them.
_OF_LABELS = ("table", "positive")


def _check_ends(view: Certificate, entry: Entry, question: Question) -> Iterator[Mismatch]:
    """Check that an entry's ends, status and ranking follow from its one-sided bounds, and yield any mismatch."""
    found, units = {(one.of, one.side): one for one in entry.derivations}, question.units
    if not all(need in found for end in question.leading for need in question.needs(end)):
        unbounded = (None, None) if entry.status == "withheld" else units
        if entry.stands or entry.derivations or (entry.lower, entry.bound) != unbounded or entry.better or entry.worse:
            yield Mismatch("derivations", "it has a bound, and no arithmetic behind it.")
        return
    ends, first = question.conclude({need: one.value for need, one in found.items()}), entry.derivations[0]
    yield from differs("bound", entry.bound, ends.upper, units.width)
    yield from differs("lower", entry.lower, ends.lower, units.width)
    for name in FROM_FIRST_DERIVATION:
        yield from unequal(name, getattr(entry, name), getattr(first, name))
    yield from differs("rows", entry.rows, first.blocks * first.lag)
    if not view.resolved_spec.dependence.gamma_ps and not view.resolved_spec.dependence.mixing_time:
        needs = question.needs(question.leading[0])
        means = [
            value_of(question.parts[part], side, found[part, side].mean, found[part, side].weight)
            for part, side in needs
        ]
        yield from differs("empirical", entry.empirical, question.combine(means), units.width)
    past = "declared" if view.resolved_spec.independent_series else "certified"
    statuses = (past,) if entry.claim == "observed" else STATUSES[view.resolved_spec.dependence.basis]
    if entry.status not in (("vacuous",) if question.is_vacuous(ends) else statuses):
        yield Mismatch("status", f"its status cannot be {entry.status}.")
    if entry.dependence_of == "errors" and (entry.evidence, view.resolved_spec.dependence.of) != ("holdout", "errors"):
        yield Mismatch("dependence_of", "it cannot rest on the errors alone.")


def _check_ranking(view: Certificate, entry: Entry, question: Question) -> Iterator[Mismatch]:
    """Check that a comparison's `better`, `worse` and `skill` follow from its figures.

    Format 2 ranked by the capped interval alone, and took the cap as the model's bound where it had no other.
    """
    better, worse, skill = rank(entry)
    if view.format == 2 and entry.lower is not None and entry.bound is not None:
        most = next((one.value for one in entry.derivations if one.of == "metric"), question.metric.range)
        better, worse = entry.bound < 0, entry.lower > 0
        skill = -entry.bound / (most - entry.bound) if better and question.wants_skill else None
    yield from unequal("better", entry.better, better)
    yield from unequal("worse", entry.worse, worse)
    yield from differs("skill", entry.skill or 0.0, skill or 0.0)


def _check_state(view: Certificate, asked: Requirement, result: RequirementResult) -> Iterator[Mismatch]:
    """Check that a requirement's state follows from its figures.

    Format 2 decided by the capped interval, so its decisions need only follow from that.
    """
    if view.format > 2:
        yield from unequal("past", result.past, decide(asked, result.past_entry or result).state)
        yield from unequal("state", (result.state, result.obstacle), tuple(decide(asked, result, result.past)))
    elif result.state != "undecided":
        ends = Units(result.lower or 0.0, result.bound or 0.0)
        yield from unequal("state", result.state, state_within(allowed(asked), ends) if result.derivations else None)


def _check_entry(view: Certificate, entry: Entry, question: Question, delta: float) -> Iterator[Mismatch]:
    """Check one entry: that it spends at most `delta`, and that its derivations and its ends are right."""
    if entry.claim == "next_period":
        yield from check_promise(view, entry, question)
        return
    yield from differs("range", entry.range, question.metric.range)
    if not 0 < (entry.delta or 0) <= delta * (1 + TOLERANCE):
        yield Mismatch("delta", f"its part of δ is {entry.delta}, but the spec gives it {delta}.")
    mismatches = [found for one in entry.derivations for found in check_derivation(view, entry, question, one)]
    yield from mismatches
    if any(mismatch.field == "derivations" for mismatch in mismatches):
        return
    yield from _check_ends(view, entry, question)


def _check_metric(facts: MetricFacts, asked: MetricSpec | None) -> Iterator[Mismatch]:
    """Check that a recorded metric is the one that the spec asks for, and that its range is right."""
    given = {name: value for name, value in (asked.options if asked else {}).items() if name not in _OF_LABELS}
    if asked and (facts.name != asked.name or any(facts.options.get(name) != value for name, value in given.items())):
        yield Mismatch("metric", "The metric is not the one that the spec asks for.")
    for name, value in zip(("least", "range"), facts.to_metric().units, strict=True):
        yield from differs(name, getattr(facts, name), value)


def _check_requirement(
    view: Certificate, asked: Requirement, result: RequirementResult, delta: float
) -> Iterator[Mismatch]:
    """Check that a requirement's result is about what the spec asks, and that its state and bound are right."""
    for name in ("name", "claim", "at_least", "at_most", "better_than_baseline_by"):
        yield from unequal(name, getattr(result, name), getattr(asked, name))
    yield from unequal("predictor", (result.predictor, result.evidence), judged(view.resolved_spec))
    default = None if asked.better_than_baseline_by is not None else view.resolved_spec.metric
    yield from _check_metric(result.metric or view.metric, asked.metric or default)
    yield from unequal("upper", result.upper, result.bound)
    yield from _check_state(view, asked, result)
    question, past = Question.of_requirement(view.metric_of(result), asked), result.past_entry
    looks_forward = view.format > 2 and result.claim != "observed"
    yield from unequal("past_entry", past and past.claim, "observed" if looks_forward else None)
    if past:
        yield from _check_entry(view, past, question, delta * PAST_SHARES[result.claim])
    yield from _check_entry(view, result, question, delta - (past.delta or 0) if past else delta)


def _check_interval(view: Certificate, delta: float) -> Iterator[Mismatch]:
    """Check that the section on prediction intervals agrees with the spec, and that its bound is right."""
    found, asked = view.interval, view.resolved_spec.interval
    yield from unequal("interval.level", found and found.level, asked and asked.level)
    if found:
        entry, metric = found.entry, view.metric_of(found.entry)
        stated = found.miss_rate, found.bound, metric.name
        redone = entry.empirical, entry.bound, INTERVAL_MISS_RATE.name
        yield from unequal("interval", stated, redone)
        yield from within(entry, _check_entry(view, entry, Question.of(metric), delta))


def _check_target(view: Certificate, budget: Budget) -> Iterator[Mismatch]:
    """Check one target's bounds, comparisons, groups, prediction intervals, requirements and headline."""
    spec, target = view.resolved_spec, view.headline.target
    yield from _check_metric(view.metric, spec.metric)
    listed = [(kind, one) for kind in ("bounds", "comparisons") for one in getattr(view, kind)]
    promised = {(*key[:3], "next_period") for key in budget.entries if key[2] == "holdout" and view.format > 2}
    keys = [(kind, one.predictor, one.evidence, one.claim) for kind, one in listed]
    if sorted(keys) != sorted([*budget.entries, *promised]):
        yield Mismatch("bounds", "Its bounds and comparisons are not those that the spec asks for.")
        return
    for (kind, entry), key in zip(listed, keys, strict=True):
        delta = budget.entries.get(cast(Key, key), 0.0)
        is_served = entry.evidence == "pac_bayes" and view.backtest is not None
        if is_served and entry.metric:
            yield from _check_metric(entry.metric, spec.metric)
        metric = view.metric_of(entry) if kind == "comparisons" or is_served else view.metric.to_metric()
        question = Question.of(metric, kind == "comparisons")
        yield from within(entry, _check_entry(view, entry, question, delta))
        if kind == "comparisons" and entry.is_derived:
            yield from within(entry, _check_ranking(view, entry, question))
    proved_groups = max(1, sum(one.claim != "next_period" for one in view.groups))
    for entry in view.groups:
        question = Question.of(view.metric.to_metric())
        yield from within(entry, _check_entry(view, entry, question, budget.groups / proved_groups))
    yield from _check_interval(view, budget.interval)
    asked = [one for one in spec.requirements if one.target in (None, target)]
    if len(results := [one for one in view.requirements if one.target == target]) != len(asked):
        yield Mismatch("verdict", f"It judges {len(results)} requirements, and the spec has {len(asked)}.")
    for one, result in zip(asked, results, strict=False):
        yield from within(result, _check_requirement(view, one, result, budget.requirement))

    better = view.metric.definition.better
    top = (
        headline_of(spec, view.bounds, better)
        if view.format > 2
        else pick_headline(view.bounds, better, leading_predictor(spec))
    )
    if any(getattr(view.headline, name) != value for name, value in Headline.of(top)):
        yield Mismatch("headline", f"The headline is not that of {name_of(top)}, the bound that must lead.")


def check_arithmetic(certificate: Certificate) -> Iterator[Mismatch]:
    """Yield every way in which a certificate of format 2 or later disagrees with its own figures or its spec."""
    mismatches = [found for view in certificate.by_candidate() for found in _check_model(view)]
    is_ranked = certificate.resolved_spec.candidates or certificate.leaderboard or certificate.candidates
    yield from mismatches or (check_leaderboard(certificate) if is_ranked else ())


def _check_model(certificate: Certificate) -> Iterator[Mismatch]:
    """Check all that a certificate says of one model, for each of its targets."""
    views, spec, verdict = certificate.by_target(), certificate.resolved_spec, certificate.verdict
    yield from differs("delta", certificate.delta, spec.delta, scale=0)
    count = len(certificate.entries)
    parts = (
        sum(one.claim != "next_period" for one in certificate.entries)
        + bool(spec.interval)
        + len(certificate.requirements)
        + len(views) * (spec.dependence.basis == "finite_state")
    )
    yield from unequal("shares", certificate.shares, parts)
    if certificate.headline != views[0].headline:
        yield Mismatch("targets", "The headline is not that of the first target.")
    if count != sum(len(view.entries) for view in views) or [view.headline.target for view in views] != spec.targets:
        yield Mismatch("targets", "Its bounds are not those of the spec's targets.")
        return
    redone = verdict_of(certificate.requirements, spec.delta)
    for name in ("state", "status"):
        yield from unequal(f"verdict.{name}", verdict and getattr(verdict, name), redone and getattr(redone, name))
    for view in views:
        yield from _check_target(view, Budget.of(spec))
