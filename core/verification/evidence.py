"""These checks redo a certificate's held-out entries and scores from its file of evidence alone."""

from collections.abc import Iterator
from dataclasses import replace
from typing import cast

import numpy as np
import pyarrow as pa

from ergocert.core.bound.two_state import TILTS
from ergocert.core.bound.variance import Histogram
from ergocert.core.certificate.assembly.bound_entries import measured_fields
from ergocert.core.certificate.assembly.scores import scores_of, series_scores
from ergocert.core.certificate.assembly.validation import validation_of
from ergocert.core.certificate.bounds.dependence import DependenceEstimates, oriented
from ergocert.core.certificate.bounds.losses import Subject
from ergocert.core.certificate.bounds.needed_sides import Question
from ergocert.core.certificate.bounds.one_sided import BoundPlan, OneSidedBound, Sample, work
from ergocert.core.certificate.bounds.two_sided import TwoSidedBound, derive
from ergocert.core.certificate.evidence import INTERVAL_COLUMNS
from ergocert.core.certificate.next_period.entries import Outlook
from ergocert.core.certificate.rebuilt import EvidenceReader
from ergocert.core.certificate.records.certificate import Certificate
from ergocert.core.certificate.records.entry import Derivation, Entry
from ergocert.core.dependence.result import Dependence, DependenceReport, Spacing
from ergocert.core.errors import InputError
from ergocert.core.evidence.file import sha256_of
from ergocert.core.evidence.table import Evidence
from ergocert.core.evidence.targets import Measure
from ergocert.core.verification.leaderboard import check_contest, check_validation
from ergocert.core.verification.measurements import check_measured
from ergocert.core.verification.mismatch import REDONE_TOLERANCE, Mismatch, differs, unequal, within

_OF_THE_DATA = ("doubt", "assumptions")  # these follow from checks of the whole table


class _HeldOutEstimates(DependenceEstimates):
    """This estimates what the held-out errors show, and nothing that needs the inputs or the training rows."""

    def of_state(self, measure: Measure, reach: int | None = None) -> Dependence:
        return Dependence(DependenceReport(basis="estimated", status="withheld", longest_lag=0))

    def against_independence(self, subject: Subject) -> str | None:
        return None


def _as_planned(subject: Subject, stated: Derivation) -> OneSidedBound | None:
    """Work out a long-run bound at the lag and ρ that it states, or give None if the rows are too few for those."""
    values = oriented(subject.fractions(stated.of), stated.side)
    if (skipped := len(values) - round(stated.blocks * stated.lag)) < 0:
        return None
    spacing = Spacing(stated.lag, stated.rho)
    return work(Sample(values), BoundPlan(slice(skipped, None), stated.blocks, spacing, stated.method, 0, stated.delta))


def _interval(estimates: DependenceEstimates, whole: Subject, question: Question, entry: Entry) -> TwoSidedBound:
    """Derive again the one-sided bounds that an entry states. One that rests on the state keeps its lag and ρ."""
    whole = whole.in_last_fold() if entry.folds == "last" else whole
    subject, delta = whole.under(entry.claim), entry.delta or 0.0
    is_of_state = entry.dependence_of == "state"
    redone = (
        {} if is_of_state or not entry.derivations else derive(estimates, whole, question, entry.claim, delta).workings
    )
    workings = {}
    for one in entry.derivations:
        rests_on_state = is_of_state or (entry.claim == "long_run" and not np.ptp(subject.deviations(one.of)) > 1e-9)
        if found := _as_planned(subject, one) if rests_on_state else redone.get((one.of, one.side)):
            workings[one.of, one.side] = found
    return TwoSidedBound(whole, subject, question, entry.claim, delta, workings)


def _check_derivations(entry: Entry, interval: TwoSidedBound) -> Iterator[Mismatch]:
    """Check that each one-sided bound was made from these rows. The arithmetic ties its value to what is checked."""
    if len(interval.workings) < len(entry.derivations):
        yield Mismatch("derivations", "it has a bound that the evidence does not give.")
        return
    for stated, redone, working in zip(
        entry.derivations, interval.derivations(), interval.workings.values(), strict=True
    ):
        for name in ("blocks", "lag", "method"):
            yield from unequal(name, getattr(stated, name), getattr(redone, name))
        yield from differs("mean", stated.mean, redone.mean)
        yield from differs("weight", stated.weight or 1.0, redone.weight or 1.0)
        if stated.rho < redone.rho - REDONE_TOLERANCE:
            yield Mismatch("rho", f"`rho` is stated as {stated.rho}, but the evidence gives {redone.rho}.")
        # The training rows picked the tilt, so the rows are compared at the one that is stated.
        if not isinstance(working.statistics, Histogram):
            yield from differs("growth", stated.growth, float(working.statistics[stated.tilt == TILTS][0]))
        elif stated.histogram:
            ours = Histogram(np.array(stated.histogram.nodes), np.array(stated.histogram.weights))
            growths = [np.log(np.exp(-np.outer(TILTS, one.nodes)) @ one.weights) for one in (ours, working.statistics)]
            if not np.allclose(growths[0], growths[1], atol=1e-7):
                yield Mismatch("histogram", "its histogram is not that of the evidence.")


def _check_entry(estimates: DependenceEstimates, subject: Subject, question: Question, entry: Entry) -> list[Mismatch]:
    """Measure a proved entry's rows again, and check its one-sided bounds against them."""
    interval = _interval(estimates, subject, question, entry)
    found = list(_check_derivations(entry, interval))
    return found or list(check_measured(entry, _with(entry, measured_fields(interval))))


def _with(entry: Entry, fields: dict[str, object]) -> Entry:
    """Copy an entry with what was measured again in place of what it states."""
    return Entry.read(entry.model_dump(include=set(Entry.model_fields)) | fields)


def _check_promise(outlook: Outlook, group: Subject | None, entry: Entry) -> Iterator[Mismatch]:
    """Cut a `next_period` entry's blocks again. Only the data show why a group's was withheld, so that is accepted."""
    fields = {name: one for name, one in outlook.fields(group).items() if name not in _OF_THE_DATA}
    if group and entry.status == "withheld" and not entry.period:
        fields |= {"status": "withheld", "lower": None, "bound": None, "period": None}
    fields.setdefault("period", None)
    return check_measured(entry, _with(entry, fields))


class _Redoing:
    """This checks the entries of one target against its rebuilt evidence."""

    def __init__(self, evidence: Evidence) -> None:
        self._rows, self._estimates = evidence.rows, _HeldOutEstimates(evidence.rows, evidence.predictions, 0.0)

    def entries(self, measure: Measure, question: Question, entries: list[Entry]) -> Iterator[Mismatch]:
        """Check the held-out ones among some entries that share a measure and a question."""
        rows, held_out = self._rows, [one for one in entries if one.evidence == "holdout"]
        for name in dict.fromkeys(one.predictor for one in held_out):
            subject = Subject.held_out(rows, measure, self._estimates.scored(measure, name), name)
            ours = [one for one in held_out if one.predictor == name]
            is_grouped = any(one.group is not None for one in ours)
            groups = {one.group: one for one in subject.in_groups(rows.groups)} if rows.groups and is_grouped else {}
            outlook = Outlook(subject, question)
            for entry in ours:
                group = groups.get(entry.group)
                if entry.claim == "next_period":
                    yield from within(entry, _check_promise(outlook, group, entry))
                else:
                    yield from within(entry, _check_entry(self._estimates, group or subject, question, entry))


def _check_scores(view: Certificate, evidence: Evidence) -> Iterator[Mismatch]:
    """Compare the plain held-out scores, and what each of many series measured, with those of the evidence."""
    stated, found = (
        cast(dict[str, dict[str, float]], one.get("holdout", {})) for one in (view.scores, scores_of(evidence, None))
    )
    for predictor in found.keys() & stated.keys():
        for name in found[predictor].keys() & stated[predictor].keys():
            yield from differs(f"scores.holdout.{predictor}.{name}", stated[predictor][name], found[predictor][name])
    redone = series_scores(evidence.rows, evidence.predictions[view.headline.predictor], None) or []
    by_name = {tuple(one.series.values()): one for one in redone}
    for one in view.series or []:
        other = by_name[tuple(one.series.values())]
        yield from unequal("series.predictions", one.predictions, other.predictions)
        yield from differs("series.uncapped", one.uncapped or 0.0, other.uncapped or 0.0)


def _check_target(view: Certificate, reader: EvidenceReader, is_first: bool) -> Iterator[Mismatch]:
    """Check one target's held-out bounds, comparisons, groups, requirements, intervals and scores."""
    evidence = reader.evidence()
    rows, redoing = evidence.rows, _Redoing(evidence)
    yield from redoing.entries(rows.main, Question.of(rows.metric), [*view.bounds, *view.groups])
    if rows.comparison:
        yield from redoing.entries(rows.comparison, Question.of(rows.comparison.metric, True), view.comparisons)
    results = {one.name: one for one in view.requirements if one.target == view.headline.target}
    for asked, measure in rows.requirements:
        result = results[str(asked.name)]
        entries = [result, *([result.past_entry] if result.past_entry else [])]
        yield from redoing.entries(measure, Question.of_requirement(measure.metric, asked), entries)
    if view.interval and is_first:
        lower, upper = map(reader.numbers, INTERVAL_COLUMNS)
        metric = view.metric_of(view.interval.entry).reading({"lower": lower, "upper": upper})
        measure = replace(rows.main, metric=metric, known=~np.isnan(lower))
        yield from redoing.entries(measure, Question.of(metric), [view.interval.entry])
    yield from check_validation(view, validation_of(evidence))
    yield from _check_scores(view if is_first else view.model_copy(update={"series": None}), evidence)


def check_evidence(certificate: Certificate, table: pa.Table) -> Iterator[Mismatch]:
    """Yield every way in which a certificate, whose arithmetic holds, disagrees with a table of evidence."""
    if (found := sha256_of(table)) != certificate.evidence_sha256:
        said = f"The evidence has the SHA-256 {found}, but the certificate names {certificate.evidence_sha256}."
        yield Mismatch("evidence_sha256", f"{said} A value was changed, or it is not all of this one's evidence.")
        return
    views, predictions = certificate.by_candidate() if certificate.candidates else certificate.by_target(), {}
    try:
        for place, view in enumerate(views):
            reader = EvidenceReader(view.model_copy(update={"series": view.series or certificate.series}), table)
            yield from _check_target(view, reader, place == 0)
            if candidate := view.headline.candidate:
                predictions[candidate] = (evidence := reader.evidence()).predictions["external"]
        if predictions:
            yield from check_contest(certificate, evidence.rows, predictions)
    except (InputError, ValueError, KeyError, IndexError, pa.ArrowException) as error:
        # Only a certificate that was edited to fit another file comes here.
        yield Mismatch("evidence", f"The evidence does not fit the certificate. {error!s:.300}")


def unchecked_by_evidence(certificate: Certificate) -> list[str]:
    """Say what a check from the evidence has to take on trust."""
    standing = [one for one in (*certificate.entries, *certificate.requirements) if one.derivations]
    lacking = {
        "the bounds on training rows": any(one.evidence == "pac_bayes" for one in standing),
        "the dependence of the state": any(one.dependence_of == "state" for one in standing),
        "the outcomes and predictions themselves": True,
    }
    return [f"The evidence cannot vouch for {' or '.join(name for name, is_so in lacking.items() if is_so)}."]
