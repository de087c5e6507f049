"""This renews a promise: it certifies a monitor's forecasts, together with those that its certificate counted.

Each of them was made before its outcome. So a renewal is the certificate of a user's own model, whoever made the model.
"""

from dataclasses import replace
from typing import NamedTuple

import numpy as np
import pyarrow as pa
from threadpoolctl import threadpool_limits

from ergocert.core.arrays import Floats, Integers
from ergocert.core.certificate.assembly.plot_data import Details, details_of
from ergocert.core.certificate.certify import certify
from ergocert.core.certificate.evidence import with_evidence
from ergocert.core.certificate.rebuilt import EvidenceReader
from ergocert.core.certificate.records.certificate import Certificate, Findings, Renewed
from ergocert.core.errors import ConflictError, quote
from ergocert.core.evidence.file import EvidenceFile
from ergocert.core.evidence.naive import naive_forecast, seasonal_naive
from ergocert.core.evidence.table import Evidence
from ergocert.core.evidence.targets import Measure, Notes, TargetRows
from ergocert.core.limits import LARGEST_NUMBER
from ergocert.core.metrics.catalogue import default_metric
from ergocert.core.metrics.metric import Metric
from ergocert.core.monitor.promise import of_certified_series
from ergocert.core.monitor.promise_status import ENDED, PromiseStatus
from ergocert.core.monitor.stream import Due, NewRows
from ergocert.core.monitor.watches import baseline_objection
from ergocert.core.origins.cycles import Coverage
from ergocert.core.origins.points import Points
from ergocert.core.spec import ExternalSpec, Requirement
from ergocert.core.tables.shards import Shards
from ergocert.core.tables.table import Table

NOTHING_COUNTED = "No forecast has been counted since this certificate. Post its observations first."

# The fields of a spec that a renewal keeps. The monitor has no column for groups, and goes on with the intervals.
_KEPT = {"dataset", "seasons", "delta", "horizon", "steps", "every", "period", "not_leaked", "ranges", "loss", "metric"}
_KEPT |= {"threshold", "known_ahead", "limit", "labels", "output_bound", "independent_series"}
_LEAST_KNOWN = 0.5  # of the later forecasts, for a comparison or a requirement to be renewed
_DOUBTS = {"leak": "leaks", "missing_code": "codes", "skipped_rows": "skips"}


class Renewal(NamedTuple):
    """This holds the findings of a renewal, with the data for its plots and its evidence."""

    findings: Findings
    details: Details
    evidence: EvidenceFile | None


def check_renewable(view: Certificate, latest: PromiseStatus | None) -> None:
    """Raise `ConflictError` unless one target's `latest` promise has run its course, or none could be made before."""
    if view.evidence_layout is None:
        raise ConflictError(f"A promise is renewed from its certificate's evidence. {view.why_no_evidence}")
    if latest and latest.state not in ENDED:
        raise ConflictError(
            f"The promise of {latest.certificate} runs to {view.evidence_layout.clock.dates.when(latest.end)}. "
            "Post the outcomes up to then, and renew it after that."
        )


def _tick_offset(old: Points, table: Table) -> int:
    """Give what turns a tick of the monitor's table into a tick of the certified points."""
    return int(old.ticks[-1]) - table.tick_of(int(old.times[-1]))


def _later_points(rows: TargetRows, due: Due) -> Points:
    """Put the monitor's forecast points on the ticks of the certified ones, with their series' ids."""
    old, later = rows.points, due.rows
    ticks = later.ticks + _tick_offset(old, due.table)
    series_ids = later.series_ids
    if old.panel and later.panel:
        series_ids = old.panel.places(later.panel.keys)[series_ids]
    values = {rows.target.name: {0: due.outcomes}}
    return replace(old, ticks=ticks, times=later.times, series_ids=series_ids, steps=later.steps, values=values)


class _Joining(NamedTuple):
    """This joins the certified forecasts and the later ones. `order` sorts them all by origin, series and step."""

    due: Due
    points: Points
    order: Integers

    def join(self, old: Floats, later: Floats) -> Floats:
        """Join values of the certified forecasts to those of the later ones."""
        return np.concatenate([old, later])[self.order]

    def measure(self, old: Measure) -> Measure | None:
        """Extend a measure to the later forecasts, or give None if the observations mostly lack what it reads."""
        due, baseline = self.due, old.baseline
        known = due.known(old.metric, with_baseline=baseline is not None)
        if known.mean() < _LEAST_KNOWN or (baseline and baseline_objection(due.view, old.metric)):
            return None
        later, columns = due.reading(old.metric).parameters.columns, {}
        for name, values in old.metric.parameters.columns.items():
            # One series' divisor is among the metric's options.
            given = later[name] if name in later else np.full(len(known), old.metric.parameters.options[name])
            columns[name] = self.join(values, given)
        if baseline:
            baseline = baseline._replace(predictions=self.join(baseline.predictions, due.baseline))
        known = np.concatenate([old.known, known])[self.order]
        return replace(old, metric=old.metric.reading(columns), points=self.points, known=known, baseline=baseline)


def _outcomes(points: Points, target: str) -> Table:
    """Gather the points' distinct outcomes into a table, from which the naive forecasts are made."""
    count = len(points.panel or ()) or 1
    firsts = np.unique(points.ticks * count + points.series_ids, return_index=True)[1]
    series_ids, values = points.series_ids[firsts] if points.panel else None, points.values[target][0][firsts]
    return Table(points.clock, points.times[firsts], points.columns, {target: values}, points.panel, series_ids)


def _with_naive_forecasts(rows: TargetRows, own: Floats) -> TargetRows:
    """Choose and make the naive forecasts afresh, as for any model of a user's own."""
    table, spec, points = _outcomes(rows.points, rows.target.name), rows.spec, rows.points
    ticks = table.ticks[np.searchsorted(table.times, points.times)]
    given = (
        Shards.single(table),
        replace(rows, points=replace(points, ticks=ticks)),
        rows.target.name,
        rows.guide,
        spec.horizon,
    )
    return replace(
        rows,
        naive=naive_forecast(*given, spec.seasons or []).beside(own),
        seasonal_naive=seasonal_naive(*given).beside(own),
    )


def _guide(metric: Metric, is_of_classes: bool) -> Metric:
    """Give the loss by which naive forecasts are chosen: the metric if it is one, or else the default with no cap."""
    if metric.definition.is_loss:
        return metric
    options = {} if is_of_classes else {"cap": LARGEST_NUMBER}
    return Metric(default_metric(is_of_classes).name, replace(metric.parameters, options=options, columns={}))


def _spec(view: Certificate, requirements: list[Requirement], has_baseline: bool, steps: int | None) -> ExternalSpec:
    """Write a renewal's spec. Its period is as long as the last one, whose length is `steps`."""
    old = view.resolved_spec
    fields = {name: value for name, value in view.spec.items() if name in _KEPT} | ({"period": steps} if steps else {})
    own = {
        "target": view.headline.target,
        "prediction": (old.source and old.source.to_dict()) if isinstance(old, ExternalSpec) else "external",
        "dependence": {"basis": "estimated", "of": "errors"},
        "baseline": old.baseline.to_dict() if old.baseline and has_baseline else None,
        "requirements": [one.to_dict() for one in requirements],
    }
    return ExternalSpec.read(fields | own)


def _notes(view: Certificate, has_baseline: bool, requirements: list[Requirement]) -> Notes:
    """Say what a renewal leaves out, and carry over any doubt about the certified rows."""
    lost = [
        *["The baseline"] * (bool(view.comparisons) and not has_baseline),
        *(
            f"The requirement {quote(one.name)}"
            for one in view.requirements
            if one.target == view.headline.target and one.name not in [kept.name for kept in requirements]
        ),
        *["The bound for each group"] * bool(view.groups),
    ]
    notes = Notes([], [f"{one} is left out, since the observations lack what it needs." for one in lost], [], [])
    if doubt := view.leading.doubt:
        return notes._replace(**{_DOUBTS[doubt]: [f"The rows of {view.id} were in doubt, and are among these."]})
    return notes


def _extended(view: Certificate, old: Evidence, due: Due, steps: int | None, through: int) -> Evidence:
    """Add the due forecasts to the certified ones of the same predictor, with all that can still be measured.

    `through` is the time of the last outcome that the monitor has counted.
    """
    rows = old.rows
    last_outcome = due.table.tick_of(through) + _tick_offset(rows.points, due.table)
    points = rows.points.followed_by(later := _later_points(rows, due))
    order = np.lexsort((points.steps, points.series_ids, points.origins))
    joining = _Joining(due, points := points.take(order), order)
    main, comparison = joining.measure(rows.main), rows.comparison and joining.measure(rows.comparison)
    assert main is not None  # the due forecasts lack nothing that it reads
    requirements = [
        (asked, measure)
        for asked, earlier in rows.requirements
        if (measure := joining.measure(earlier)) and (comparison or not measure.baseline)
    ]
    asked, divisors = [one for one, _ in requirements], rows.divisors
    if divisors:
        divisors = divisors._replace(by_outcome=joining.join(divisors.by_outcome, divisors.by_series[later.series_ids]))
    covered, whole = Coverage.of(points.clock, points.ticks, points.times), rows.whole
    rows = replace(
        rows,
        points=points,
        layout=rows.layout._replace(table_rows=len(points), last_fold=None, last_outcome=last_outcome),
        spec=_spec(view, asked, comparison is not None, steps),
        main=main,
        guide=_guide(main.metric, view.resolved_spec.is_of_classes),
        rival=comparison.baseline if comparison else None,
        comparison=comparison,
        requirements=requirements,
        groups=None,
        divisors=divisors,
        whole=Coverage(max(covered.steps, whole.steps), {k: v | whole.phases[k] for k, v in covered.phases.items()}),
        notes=_notes(view, comparison is not None, asked),
    )
    predictions = joining.join(old.predictions[view.headline.predictor], due.predictions)
    return Evidence(_with_naive_forecasts(rows, predictions), {"external": predictions})


def renew(view: Certificate, evidence: pa.Table, stream: NewRows, renewed: Renewed, steps: int | None) -> Renewal:
    """Certify one target's forecasts up to the latest observation, and so promise the period that follows.

    Args:
        view: The target's view of the monitor's own certificate.
        evidence: That certificate's evidence.
        stream: All the rows that have been posted since.
        renewed: What the renewal is linked to.
        steps: The length of the last period, if there was a promise.

    Raises:
        ConflictError: No forecast has been counted since the certificate.
    """
    due = of_certified_series(stream.paths(view))
    if not len((due := due.take(due.known(view.metric.to_metric()))).rows):
        raise ConflictError(NOTHING_COUNTED)
    with threadpool_limits(1):
        extended = _extended(view, EvidenceReader(view, evidence).evidence(), due, steps, stream.complete_through)
        findings, file = with_evidence(certify(extended), [extended], None)
    return Renewal(findings.model_copy(update={"renews": renewed}), details_of([extended], None), file)
