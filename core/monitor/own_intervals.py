"""This puts prediction intervals around new predictions of a user's own model."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import NotRequired

import numpy as np
from typing_extensions import TypedDict

from ergocert.core.certificate.records.certificate import Certificate
from ergocert.core.errors import InputError
from ergocert.core.intervals.state import IntervalState
from ergocert.core.intervals.tracker import Tracker
from ergocert.core.origins.points import Points
from ergocert.core.spec import ExternalSpec
from ergocert.core.tables import conform
from ergocert.core.tables.events import numbered_after
from ergocert.core.tables.table import Table


class OwnPrediction(TypedDict):
    """This is one prediction of a user's own model, with its interval, or with the reason why it has none."""

    time: str | int | None
    step: int
    value: float | None
    lower: float | None
    upper: float | None
    reason: str | None
    series: NotRequired[dict[str, str]]


def _sent(
    spec: ExternalSpec, certificate: Certificate, latest: Table, records: Sequence[conform.Record]
) -> tuple[Table, list[int]]:
    """Read the records and append them to the latest rows. Return that table, and each record's place in it."""
    records = conform.with_blanks(records, latest.columns.keys() - {spec.source and spec.source.column})
    by, past = latest.panel.by if latest.panel else (), latest.past(spec.targets)
    sent, places = conform.from_records(
        records, latest.clock, list(latest.columns.values()), certificate.dataset.read_options, by
    )
    sent = numbered_after(latest, sent)
    if not latest.clock.columns:
        sent = replace(sent, times=sent.times + past.times[-1])
    if (places == conform.STRAY).any():
        raise InputError(f"Row {np.argmax(places == conform.STRAY) + 1} has a time that is off the series' clock.")
    if not (is_later := past.are_later(sent, spec.targets)).all():
        raise InputError(
            f"The outcome at {sent.clock.stamp(sent.times[~is_later][0])} is known already, and intervals are for "
            "later times."
        )
    table = past.with_later(sent, spec.targets)
    series_ids = table.panel.places(sent.panel.keys)[sent.series_ids] if table.panel and sent.panel else sent.series_ids
    return table, table.places(table.ticks[np.searchsorted(table.times, sent.times)], series_ids)[places].tolist()


def put_intervals(
    certificate: Certificate,
    intervals_of: Callable[[Table], IntervalState | None],
    latest: Table,
    records: Sequence[conform.Record],
) -> list[OwnPrediction]:
    """Put a prediction interval around the user's prediction in each record, in the order of the records.

    Paths go on back to back, as in the file that was certified. `intervals_of` gives the intervals' present state
    for a table's series, and `latest` holds the monitor's latest rows.

    Raises:
        InputError: The certificate is of a fit or has no intervals, or a record's time is off the clock or is not later
            than the known outcomes.
    """
    if not isinstance(spec := certificate.resolved_spec, ExternalSpec):
        raise InputError("This certificate is of a fit, whose intervals come from its /forecast and /predict.")
    if certificate.interval is None:
        raise InputError(
            "This certificate has no intervals. Certify the model again with an `interval`.", fields=["interval"]
        )
    table, places = _sent(spec, certificate, latest, records)
    state = intervals_of(table.take(np.sort(places)))
    assert state is not None
    tracker, rows = Tracker.resume(state, table, spec.target), Points.of(table, {}, spec.horizon).take(np.array(places))
    since = rows.ticks - table.tick_of(state.path_end) - 1
    if spec.origin_spacing != spec.path_steps:
        since = rows.ticks - table.ticks[table.last_outcomes(spec.targets)][rows.series_ids] - spec.horizon
    rows = replace(rows, steps=np.maximum(since, 0) % spec.path_steps + 1)
    values = spec.forecaster().predict(table, rows)
    shown = np.column_stack([values, *(tracker.bands(rows, np.nan_to_num(values)).ends or ())])
    times = rows.clock.show(rows.times) if rows.clock.columns else [None] * len(rows)
    entries: list[OwnPrediction] = []
    for time, step, series_id, numbers in zip(
        times, rows.steps.tolist(), rows.series_ids.tolist(), shown.tolist(), strict=True
    ):
        value, lower, upper = (None,) * 3 if np.isnan(numbers[0]) else numbers
        reason = "This row has no prediction." if value is None else None
        entries.append({"time": time, "step": step, "value": value, "lower": lower, "upper": upper, "reason": reason})
        entries[-1].update({"series": table.panel.named(series_id)} if table.panel else {})
    return entries
