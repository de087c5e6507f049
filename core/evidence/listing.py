"""List the held-out predictions as columns, with all else that their bounds read. `file.py` stores that list."""

import json
import re
from collections.abc import Iterator, Mapping, Sequence
from typing import Any, Self, cast

import numpy as np
import pandas as pd
import pyarrow as pa
from pydantic import Field

from ergocert.core.arrays import Floats, Integers
from ergocert.core.documents import Document, optional
from ergocert.core.evidence.file import in_row_groups
from ergocert.core.evidence.table import Evidence
from ergocert.core.evidence.targets import Measure, TargetRows
from ergocert.core.metrics.predictions import class_chances, lacking
from ergocert.core.origins.paths import FAR
from ergocert.core.origins.points import Points
from ergocert.core.tables.columns import Column
from ergocert.core.tables.panel import Panel
from ergocert.core.tables.time.clock import Clock, Cycle
from ergocert.core.tables.time.zones import local_time

MAIN, COMPARISON = "the metric", "the comparison"
_SURE = 1e3  # the logit of a bare label, which is infinite
_OWN_COLUMN = re.compile(
    "(series|origin|time|step|outcome|naive|seasonal_naive|baseline|divisor|lower|upper|column|group|target|tick)"
    "( for .*)?|.*: .*",
    re.DOTALL,
)

Columns = dict[str, Any]  # of NumPy or Arrow arrays


class EvidenceLayout(Document):
    """This holds what is needed to redo a certificate's bounds from its evidence, and is not in that file."""

    clock: Clock
    first_tick: int = Field(description="The steps from the data's first row to the first time in the evidence.")
    every: int = Field(description="The steps between origins.")
    first_counted: int | None = optional(description="An origin before this tick came before training had ended.")
    last_fold: int | None = optional(description="The tick from which origins are in a back-test's last fold.")
    last_outcome: int = Field(description="The tick of the data's last outcome, after which a period begins.")
    labels: dict[str, list[str]] = Field(description="The classes of each target that has them.")
    choices: float = Field(description="The most nats that a held-out bound owes for its cap and its baseline.")
    data_steps: int = Field(description="How many steps the whole data set spans, if it has a calendar.")
    data_phases: dict[Cycle, list[int]] = Field(description="The hours, weekdays and months in which it has rows.")

    @classmethod
    def of(cls, by_target: Sequence[TargetRows], first_tick: int) -> Self:
        """Describe the held-out rows of these targets."""
        rows, layout = by_target[0], by_target[0].layout
        return cls(
            clock=rows.points.clock,
            first_tick=first_tick,
            every=layout.every,
            first_counted=layout.first_counted if layout.first_counted > -FAR else None,
            last_fold=layout.last_fold,
            last_outcome=layout.last_outcome,
            labels={one.target.name: one.target.labels for one in by_target if one.spec.is_of_classes},
            choices=max(
                measure.metric.cost * (not one.training_count) + (measure.baseline.cost if measure.baseline else 0.0)
                for one in by_target
                for _, measure in _named_measures(one)
            ),
            data_steps=rows.whole.steps,
            data_phases={name: sorted(phases) for name, phases in rows.whole.phases.items()},
        )


def text_column(labels: Sequence[str], places: Integers) -> pa.DictionaryArray:
    """Make a column of text from each row's place among some labels, without repeating the text in memory."""
    return pa.DictionaryArray.from_arrays(np.asarray(places, np.int32), pa.array(labels, pa.string()))


def series_names(panel: Panel | None) -> list[str]:
    """Name each series by its values joined by commas, or by a JSON list of them if two would then share a name."""
    if panel is None:
        return [""]
    names = [panel.label(one) for one in range(len(panel))]
    return names if len(set(names)) == len(names) else [json.dumps(key, ensure_ascii=False) for key in panel.keys]


def _shown(clock: Clock, times: Integers, places: Integers) -> pa.Array:
    """Write the time at each place on the data's own clock, or as a whole number if there is no calendar."""
    if not clock.has_calendar:
        return pa.array(times[places], pa.int64())
    texts = clock.show(times)
    if clock.timezone not in (None, "UTC"):
        texts = [str(local_time(time, clock.timezone)) for time in texts]
    return text_column(cast(list[str], texts), places)


def _origins(points: Points, known: Points) -> pa.Array:
    """Write each point's origin. Its time is looked up among the `known` points, or else counted back on the clock."""
    ticks, firsts, places = np.unique(points.origins, return_index=True, return_inverse=True)
    by_tick, clock, distances = pd.Series(known.times, known.ticks), points.clock, points.distances
    by_tick = by_tick[~by_tick.index.duplicated()]
    found = by_tick.index.get_indexer(pd.Index(ticks))
    times = by_tick.to_numpy()[found]
    times[found < 0] = [clock.advance(int(points.times[one]), -int(distances[one])) for one in firsts[found < 0]]
    return _shown(clock, times, places)


def point_columns(points: Points, known: Points, target: Column, is_of_classes: bool) -> Columns:
    """Give the columns that say which outcome each point forecasts, from which origin, and what that outcome was."""
    outcomes = points.values[target.name][0]
    return {
        "series": text_column(series_names(points.panel), points.series_ids),
        "origin": _origins(points, known),
        "time": _shown(points.clock, *np.unique(points.times, return_inverse=True)),
        "step": np.ascontiguousarray(points.steps, np.int64),
        "outcome": text_column(target.labels, outcomes.astype(int)) if is_of_classes else outcomes,
    }


def candidate_column(name: str) -> str:
    """Name a candidate's column as the data does, unless one of the file's own columns could have that name."""
    return f"candidate: {name}" if _OWN_COLUMN.fullmatch(name) else name


def predictor_columns(name: str, predictions: Floats, labels: Sequence[str]) -> Columns:
    """Give one predictor's column, or where there are `labels` of classes, a column of probabilities for each."""
    if not labels:
        return {name: predictions}
    chances = class_chances(np.nan_to_num(predictions, posinf=_SURE, neginf=-_SURE))
    chances[lacking(predictions)] = np.nan
    return {f"{name}: {label}": column for label, column in zip(labels, chances.T, strict=True)}


def requirement_name(place: int) -> str:
    """Give the words that tell the columns of the spec's requirement at this place from those of other measures."""
    return f"requirement {place + 1}"


def _named_measures(rows: TargetRows) -> Iterator[tuple[str, Measure]]:
    """Yield each of a target's measures, with the words that tell its columns from those of the others."""
    yield MAIN, rows.main
    if rows.comparison:
        yield COMPARISON, rows.comparison
    for asked, measure in rows.requirements:
        yield requirement_name(rows.spec.requirements.index(asked)), measure


def _measure_columns(rows: TargetRows, labels: Sequence[str]) -> Columns:
    """Give what the metrics read beside the prediction, such as `divisor` or `baseline`.

    A later measure that reads other values under the same name has a column such as `lower for requirement 2`.
    """
    columns: Columns = {}
    first: dict[str, Floats] = {}
    for owner, measure in _named_measures(rows):
        baseline = {"baseline": measure.baseline.predictions} if measure.baseline else {}
        for name, whole in {**measure.metric.parameters.columns, **baseline}.items():
            values = whole[rows.held_out]
            is_first = np.array_equal(first.setdefault(name, values), values, equal_nan=True)
            heading = name if is_first else f"{name} for {owner}"
            columns |= predictor_columns(heading, values, labels if name in baseline else ())
    return columns


def _target_columns(evidence: Evidence, further: Mapping[str, Floats]) -> Columns:
    """Give the columns of one target's held-out points, in the points' own order."""
    rows, held_out = evidence.rows, evidence.rows.held_out
    points, labels = rows.points.take(held_out), rows.target.labels if rows.spec.is_of_classes else []
    columns = point_columns(points, rows.points, rows.target, rows.spec.is_of_classes)
    naive = {"naive": rows.naive.predictions, "seasonal_naive": rows.seasonal_naive.predictions}
    candidates = {candidate_column(name): values for name, values in (evidence.candidates or {}).items()}
    for name, values in [*(candidates or evidence.predictions).items(), *naive.items()] if rows.has_predictions else []:
        columns |= predictor_columns(name, values[held_out], labels)
    columns |= _measure_columns(rows, labels) | {name: values[held_out] for name, values in further.items()}
    if groups := rows.groups:
        columns["group"] = text_column([*groups.labels, ""], np.nan_to_num(groups.places, nan=len(groups.labels)))
    if len(rows.spec.targets) > 1:
        columns["target"] = text_column([rows.target.name], np.zeros(len(points), np.int64))
    return columns


def as_table(columns: Columns) -> pa.Table:
    """Make an Arrow table of columns, in which NaN is an empty cell."""
    return pa.table(
        {name: one if isinstance(one, pa.Array) else pa.array(one, from_pandas=True) for name, one in columns.items()}
    )


def _are_on_the_beat(clock: Clock, times: Integers, ticks: Integers) -> bool:
    """Say whether the times alone give their ticks. They may not where a logger drifted over rows that are absent."""
    distinct, firsts = np.unique(times, return_index=True)
    return np.array_equal(clock.ticks(distinct), ticks[firsts] - ticks.min())


def list_evidence(
    by_target: Sequence[Evidence], further: Mapping[str, Floats]
) -> tuple[Iterator[pa.Table], EvidenceLayout]:
    """List the held-out predictions of every target, by series, then target, origin and step, a few series at a time.

    `further` holds any other columns by name, such as the ends of intervals, with a value for every point.
    """
    table = pa.concat_tables([as_table(_target_columns(one, further)) for one in by_target], promote_options="default")
    times, ticks, series_ids = (
        np.concatenate([getattr(one.rows.points, name)[one.rows.held_out] for one in by_target])
        for name in ("times", "ticks", "series_ids")
    )
    if not _are_on_the_beat(by_target[0].rows.points.clock, times, ticks):
        table = table.append_column("tick", pa.array(ticks))
    facts = EvidenceLayout.of([one.rows for one in by_target], int(ticks.min()))
    return in_row_groups(table, series_ids), facts
