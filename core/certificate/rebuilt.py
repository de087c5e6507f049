"""This rebuilds a target's held-out evidence from a certificate and its file of evidence, with no data and no model."""

from dataclasses import replace
from functools import cached_property
from typing import NamedTuple

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from ergocert.core.arrays import Floats, Integers
from ergocert.core.certificate.records.certificate import Certificate
from ergocert.core.certificate.records.entry import Entry
from ergocert.core.errors import InputError, quote
from ergocert.core.evidence.baselines import Baseline
from ergocert.core.evidence.divisors import Divisors
from ergocert.core.evidence.file import distinct_texts
from ergocert.core.evidence.groups import Groups
from ergocert.core.evidence.listing import COMPARISON, MAIN, candidate_column, requirement_name, series_names
from ergocert.core.evidence.naive import NaiveForecast
from ergocert.core.evidence.table import Evidence
from ergocert.core.evidence.targets import Measure, Notes, TargetRows
from ergocert.core.metrics.metric import MetricFacts
from ergocert.core.metrics.predictions import lacking, logits_of
from ergocert.core.origins.cycles import Coverage
from ergocert.core.origins.paths import FAR
from ergocert.core.origins.points import Points
from ergocert.core.origins.split import Layout
from ergocert.core.tables.columns import Column
from ergocert.core.tables.panel import Panel


class _Places(NamedTuple):
    """This holds where each row of a file lies: its time, its tick and its series."""

    times: Integers
    ticks: Integers
    series_ids: Integers


def panel_of(certificate: Certificate) -> Panel | None:
    """Give a certificate's series, the worst first, or None if it is of one."""
    scores = certificate.series
    return Panel(list(scores[0].series), [tuple(one.series.values()) for one in scores]) if scores else None


def _places_among(column: pa.ChunkedArray, labels: list[str], what: str) -> Integers:
    """Give each cell's place among some labels. Raise `InputError` for a cell that is none of them."""
    texts, places = distinct_texts(column)
    known = {label: place for place, label in enumerate(labels)}
    if strangers := [text for text in texts if text not in known]:
        raise InputError(f"The evidence has the {what} {quote(strangers[0])}, which the certificate does not.")
    return np.asarray(np.array([known[text] for text in texts], np.int64)[places])


class EvidenceReader:
    """This reads one target's rows from a table of evidence, in the order of their origins.

    It raises `InputError` where the table lacks something that the target's view of the certificate names.
    """

    def __init__(self, view: Certificate, table: pa.Table) -> None:
        assert view.evidence_layout is not None
        self._view, self._spec, self._layout = view, view.resolved_spec, view.evidence_layout
        self._labels = self._layout.labels.get(view.headline.target, [])
        self._panel = self._in_order_of(table, panel_of(view))
        places, is_ours = self._places(table), np.ones(len(table), bool)
        if "target" in table.column_names:
            is_ours = pc.equal(table["target"].cast(pa.string()), view.headline.target).to_numpy()
        steps = table["step"].to_numpy()
        order = np.lexsort((steps, places.series_ids, places.ticks - steps))
        order = order[is_ours[order]]
        self._table, self._at = table.take(order), _Places(*(one[order] for one in places))

    @staticmethod
    def _in_order_of(table: pa.Table, panel: Panel | None) -> Panel | None:
        """Put the series in the file's order, which is that of the data. Those with no rows come last."""
        if panel is None:
            return None
        first = {name: place for place, name in enumerate(distinct_texts(table["series"])[0])}
        places = [first.get(name, len(first)) for name in series_names(panel)]
        return Panel(panel.by, [panel.keys[one] for one in np.argsort(places, kind="stable")])

    def _places(self, table: pa.Table) -> _Places:
        """Read the time, tick and series of every row, whichever target it is of."""
        clock, (texts, places) = self._layout.clock, distinct_texts(table["time"])
        if clock.has_calendar:
            times = pd.to_datetime(texts, format="ISO8601", utc=True).as_unit("us").tz_localize(None).to_numpy()
        else:
            times = np.array(texts, np.int64)
        distinct, ranks = np.unique(times.view(np.int64), return_inverse=True)
        if "tick" in table.column_names:
            ticks = table["tick"].to_numpy()
        else:
            ticks = self._layout.first_tick + clock.ticks(distinct)[ranks][places]
        series_ids = _places_among(table["series"], series_names(self._panel), "series")
        return _Places(distinct[ranks][places], ticks, series_ids)

    def _has(self, name: str) -> bool:
        """Say whether this target has any value in a column."""
        return name in self._table.column_names and self._table[name].null_count < len(self._table)

    def numbers(self, name: str) -> Floats:
        """Read a column of numbers, with NaN for an empty cell."""
        if name not in self._table.column_names:
            raise InputError(f"The evidence has no column {quote(name)}.")
        return np.asarray(self._table[name].to_numpy(), float)

    def _predictions(self, name: str) -> Floats:
        """Read a predictor's numbers, or for classes, its probabilities as logits."""
        if not self._labels:
            return self.numbers(name)
        return logits_of(np.column_stack([self.numbers(f"{name}: {label}") for label in self._labels]))

    @cached_property
    def _points(self) -> Points:
        """Make a forecast point of each row, with its outcome."""
        name, labels, spec = self._view.headline.target, self._labels, self._spec
        outcomes = _places_among(self._table["outcome"], labels, "class") * 1.0 if labels else self.numbers("outcome")
        return Points(
            self._layout.clock,
            self._at.ticks,
            self._at.times,
            self._at.series_ids,
            self._table["step"].to_numpy(),
            spec.horizon,
            panel=self._panel,
            columns={name: Column(name=name, type="category" if labels else "number", labels=labels)},
            values={name: {0: np.asarray(outcomes, float)}},
        )

    def _measure(self, owner: str, entry: Entry, weight: float = 1.0) -> Measure:
        """Make the measure behind an entry, with the columns that its metric and any baseline read."""
        metric, baseline = self._view.metric_of(entry), None
        names = list(MetricFacts.of(metric).columns)
        if metric.definition.words_by_series and (self._has("divisor") or self._has(f"divisor for {owner}")):
            # A divisor that the spec gives has no column, and one that is measured on a single series is an option too.
            asked = next((one.metric for one in self._spec.requirements if owner == self._owner(one.name)), None)
            stated = asked or self._spec.metric
            names += [] if stated and "divisor" in stated.options else ["divisor"]
        columns = {
            name: self.numbers(f"{name} for {owner}" if self._has(f"{name} for {owner}") else name) for name in names
        }
        known = np.ones(len(self._table), bool)
        for values in columns.values():
            known &= ~np.isnan(values)
        if entry.baseline is not None:
            own = f"baseline for {owner}"
            has_own = self._has(f"{own}: {self._labels[0]}" if self._labels else own)
            baseline = Baseline(entry.baseline, self._predictions(own if has_own else "baseline"), {})
            known &= ~lacking(baseline.predictions)
        metric = replace(metric.reading(columns), cost=self._layout.choices)
        return Measure(metric, self._points, None, known, baseline, weight)

    def _owner(self, requirement: str | None) -> str:
        """Give the words that tell the columns of the requirement with this name from those of the others."""
        return requirement_name([one.name for one in self._spec.requirements].index(requirement))

    def _groups(self) -> Groups | None:
        """Read each row's group, if the certificate has groups."""
        if not (labels := list(dict.fromkeys(str(one.group) for one in self._view.groups))):
            return None
        places = _places_among(self._table["group"], [*labels, ""], "group")
        is_step = self._spec.by == "step" and np.array_equal(places + 1, self._points.steps)
        return Groups(labels, np.where(places < len(labels), places, np.nan), is_column=False, is_step=is_step)

    def _divisors(self) -> Divisors | None:
        """Read the divisors of many series' scaled errors, if any metric has them."""
        if self._panel is None or not self._has("divisor"):
            return None
        by_series, by_outcome = np.full(len(self._panel), np.nan), self.numbers("divisor")
        np.fmax.at(by_series, self._at.series_ids, by_outcome)
        return Divisors(by_series, by_outcome)

    def evidence(self) -> Evidence:
        """Rebuild the evidence, which has no training points, and no input but the outcome."""
        view, spec, facts, points = self._view, self._spec, self._layout, self._points
        is_predicted = "external" not in spec.held_out_predictors or spec.source is not None
        columns = [candidate_column(spec.candidate)] if spec.candidate else spec.held_out_predictors
        predictions, naive, seasonal = (
            [self._predictions(name) if is_predicted else np.zeros(len(points)) for name in names]
            for names in (columns, ["naive"], ["seasonal_naive"])
        )
        main = self._measure(MAIN, next(one for one in view.bounds if one.evidence == "holdout"))
        comparison = self._measure(COMPARISON, view.comparisons[0]) if view.comparisons else None
        results = {one.name: one for one in view.requirements if one.target == view.headline.target}
        requirements = [
            (one, self._measure(self._owner(one.name), results[one.name], 1 - (one.better_than_baseline_by or 0)))
            for one in spec.requirements
            if one.name in results
        ]
        is_pooled, none_lacking = spec.path_steps > 1 or self._panel is not None, np.zeros(len(points), bool)
        first_counted = -FAR if facts.first_counted is None else facts.first_counted
        layout = Layout(len(points), is_pooled, facts.every, facts.every, None, first_counted, facts.last_fold)
        rows = TargetRows(
            points=points,
            training_count=0,
            left_out=0,
            layout=layout._replace(last_outcome=facts.last_outcome),
            spec=spec,
            target=points.columns[view.headline.target],
            main=main,
            guide=main.metric,
            rival=comparison.baseline if comparison else None,
            comparison=comparison,
            requirements=requirements,
            groups=self._groups(),
            naive=NaiveForecast(view.naive, naive[0], none_lacking),
            seasonal_naive=NaiveForecast("the seasonal naive", seasonal[0], none_lacking),
            divisors=self._divisors(),
            whole=Coverage(facts.data_steps, {name: frozenset(one) for name, one in facts.data_phases.items()}),
            notes=Notes([], [], [], []),
        )
        return Evidence(rows, dict(zip(spec.held_out_predictors, predictions, strict=True)))
