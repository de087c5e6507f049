"""This works out the classical tests, the exceptions and the reliability table, on the held-out rows with no cap."""

from typing import Any, NamedTuple

import numpy as np

from ergocert.core.arrays import Flags, Floats, Integers
from ergocert.core.certificate.bounds.one_sided import rows_in_flight
from ergocert.core.certificate.records.validation import ClassicalTest, Exceptions, ReliabilityBin, Significance
from ergocert.core.evidence.table import Evidence
from ergocert.core.evidence.targets import Measure, TargetRows
from ergocert.core.metrics import classical
from ergocert.core.metrics.definitions.numbers import EXCEEDANCE_RATE
from ergocert.core.metrics.probabilities import BINS, Scored, binned
from ergocert.core.wording import counted


class Exceeded(NamedTuple):
    """This flags the held-out outcomes that went past their quantile, as the share `rate` of them should."""

    places: Integers
    flags: Flags
    rate: float


def counted_places(rows: TargetRows, measure: Measure) -> Integers:
    """Give the places of the held-out outcomes that a measure can score."""
    return rows.training_count + np.flatnonzero(measure.known[rows.held_out])


def exceeded(evidence: Evidence) -> Exceeded | None:
    """Find the exceptions under the spec's first `exceedance_rate`, or give None if it has none."""
    rows = evidence.rows
    if (measure := next((one for one in rows.measures if one.metric.name == EXCEEDANCE_RATE.name), None)) is None:
        return None
    places, quantile = counted_places(rows, measure), measure.metric.parameters.options["quantile"]
    flags = measure.metric.per_row(evidence.predictions[rows.spec.judged_predictor][places], rows.outcomes[places])
    return Exceeded(places, flags > 0, round(min(quantile, 1 - quantile), 15))


def _exception_tests(rows: TargetRows, found: Exceeded) -> list[ClassicalTest]:
    """Run Kupiec's test, and Christoffersen's on each forecast and the next of the same series and step."""
    points, (places, flags, rate) = rows.points, found
    doubts = ["The χ² law is a rough guide where only a few exceptions are expected."]
    if rows.layout.is_pooled or rows.spec.furthest > rows.layout.every:
        doubts.append("These forecasts overlap in time, so a right model may well get too small a p-value.")
    coverage = classical.kupiec(int(flags.sum()), len(flags), rate)
    assumes = ["It tests whether exceptions come at the quantile's rate, and assumes that they are independent."]
    tests = [ClassicalTest(name="kupiec", assumes=" ".join(assumes + doubts), **coverage._asdict())]
    sequences = points.series_ids[places] * rows.spec.path_steps + points.steps[places]
    order = np.argsort(sequences, kind="stable")
    if not (is_pair := np.diff(sequences[order]) == 0).any():
        return tests
    independence = classical.christoffersen(flags[order][:-1][is_pair], flags[order][1:][is_pair])
    joint = Significance(**classical.chi_squared(coverage.statistic + independence.statistic, 2)._asdict())
    assumes = ["It tests whether exceptions are independent, and assumes that only the row before could matter."]
    words = " ".join(assumes + doubts)
    clustering = ClassicalTest(
        name="christoffersen", assumes=words, conditional_coverage=joint, **independence._asdict()
    )
    return [*tests, clustering]


def equal_accuracy(rows: TargetRows, places: Integers, gaps: Floats, title: str, against: str) -> list[ClassicalTest]:
    """Run Diebold and Mariano's test on the `gaps` in loss at these places, or give nothing if it is undefined.

    Each origin is one observation, since the series and steps of one origin err together.
    """
    origins = rows.points.origins[places]
    starts = np.flatnonzero(np.diff(origins, prepend=origins[:1] - 1))
    horizon = rows_in_flight(origins[starts], rows.spec.furthest)
    if not len(places) or (found := classical.diebold_mariano(np.add.reduceat(gaps, starts), horizon)) is None:
        return []
    assumes = (
        f"It tests whether both have the same mean {title}. It assumes that the gap between them is stationary with a "
        f"finite variance, and uncorrelated {counted(horizon, 'origin')} apart or more."
    )
    return [ClassicalTest(name="diebold_mariano", assumes=assumes, against=against, **found._asdict())]


def _against_baseline(evidence: Evidence) -> list[ClassicalTest]:
    """Test the model against its baseline, if it has one."""
    rows = evidence.rows
    if (measure := rows.comparison) is None or measure.baseline is None:
        return []
    places = counted_places(rows, measure)
    ours, theirs = (
        measure.metric.on(places).uncapped(predictions[places], rows.outcomes[places])["metric"]
        for predictions in (evidence.predictions[rows.spec.judged_predictor], measure.baseline.predictions)
    )
    return equal_accuracy(rows, places, ours - theirs, measure.metric.definition.title, measure.baseline.name)


def _reliability(evidence: Evidence) -> list[ReliabilityBin] | None:
    """Tabulate the probabilities of the second of two classes against its share. Bare labels give None."""
    rows = evidence.rows
    logits = evidence.predictions[rows.spec.judged_predictor][rows.held_out]
    if not (rows.metric.definition.is_of_classes and logits.ndim == 1 and np.isfinite(logits).any()):
        return None
    bins = binned(Scored.of(logits, rows.outcomes[rows.held_out]))
    return [
        ReliabilityBin(
            low=place / BINS, high=(place + 1) / BINS, rows=count, predicted=total / count, observed=events / count
        )
        for place, (count, total, events) in enumerate(zip(*(one[0].tolist() for one in bins), strict=True))
        if count
    ]


def validation_of(evidence: Evidence) -> dict[str, Any]:
    """Give a certificate's `tests`, `exceptions` and `reliability`, as fields by name."""
    tests, exceptions = _against_baseline(evidence), None
    if found := exceeded(evidence):
        count, rows = int(found.flags.sum()), len(found.flags)
        zone = classical.basel_zone(count, rows, found.rate)
        exceptions = Exceptions(count=count, rows=rows, expected=rows * found.rate, basel_zone=zone)
        tests += _exception_tests(evidence.rows, found)
    return {"tests": tests, "exceptions": exceptions, "reliability": _reliability(evidence)}
