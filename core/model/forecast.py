"""This module forecasts the path past each series' last outcome."""

from dataclasses import replace
from typing import Literal, NotRequired, cast

import numpy as np
from pydantic import Field
from typing_extensions import TypedDict

from ergocert.core.arrays import Flags, Integers
from ergocert.core.errors import InputError, quote
from ergocert.core.intervals.state import IntervalState
from ergocert.core.model.draws import Model
from ergocert.core.model.options import Predictor, PredictorChoice
from ergocert.core.model.predict import SPREAD_NOTE, Prediction, entries_of
from ergocert.core.origins.points import Points
from ergocert.core.spreadsheet import as_csv, flattened
from ergocert.core.tables.ended import have_ended
from ergocert.core.tables.table import Table
from ergocert.core.tables.time.zones import local_time

SERIES_IN_PAGE = 500
_NO_OUTCOME = "It has no outcome to forecast from."


class ForecastOptions(PredictorChoice):
    """Which predictor to forecast with, and for which series."""

    series: list[str] = Field(default=[], max_length=10, description="COLUMN=VALUE: only such series.")
    limit: int | None = Field(default=None, ge=1, le=100_000, description="Series in one page.")
    cursor: int = Field(default=0, ge=0, description="The `next` of the page before.")


class ForecastQuery(ForecastOptions):
    """The options of a forecast, with the format of its answer."""

    format: Literal["json", "csv"] = Field(default="json", description="CSV has every series, unless `limit` is set.")


class Skipped(TypedDict):
    """A series that has no forecast, and why."""

    series: dict[str, str]
    reason: str


class Forecast(Prediction):
    """A forecast, whose steps are in `path`. The first of them is repeated in the fields at the top level."""

    predictor: Predictor
    horizon: int
    data_through: str | int
    spread_note: str
    path: list[Prediction]
    timezone: NotRequired[str]  # of the series' own clock, where that is not UTC
    level: NotRequired[float]  # of `lower` and `upper`
    skipped: NotRequired[list[Skipped]]  # the series of this page that have no forecast
    next: NotRequired[int | None]


def _chosen(table: Table, last: Integers, options: ForecastOptions) -> tuple[Integers, int | None]:
    """Return the ids of the series on the page that `options` ask for, and the next page's cursor if there is one."""
    series_ids = np.flatnonzero(last >= 0)
    if table.panel is None and options.series:
        raise InputError("`series` picks among many series, and this fit is of one.", fields=["series"])
    if table.panel:
        series_ids = series_ids[table.panel.matching(options.series)[series_ids]]
    stop = options.cursor + (options.limit or len(series_ids))
    if not len(page := series_ids[options.cursor : stop]):
        raise InputError("No series is left that has an outcome to forecast from.")
    return page, stop if stop < len(series_ids) else None


def rows_ahead(model: Model, table: Table, last: Integers) -> Points:
    """List the steps that are forecast, series by series. `last` is the place in the table of each one's origin."""
    horizon, count = model.encoding.horizon, model.encoding.steps or 1
    starts, places = np.unique(table.times[last], return_inverse=True)
    try:
        times = np.array([table.clock.following(start, horizon, count) for start in starts.tolist()])
    except (OverflowError, ValueError):
        raise InputError(f"{horizon + count - 1:,} steps past the last row is beyond the calendar.") from None
    steps = np.tile(np.arange(1, count + 1), len(last))
    return replace(
        model.encoding.rows_of(table),
        ticks=np.repeat(table.ticks[last], count) + horizon + steps - 1,
        times=times[places].ravel(),
        series_ids=np.repeat(table.series_ids[last], count),
        steps=steps,
    )


def ended_series(model: Model, table: Table, last: Integers) -> Flags:
    """Mark the table's series that have ended, and so get no forecast. `last` locates each one's last outcome."""
    return have_ended(table, last, model.encoding.horizon + (model.encoding.steps or 1) - 1)


def _mark_discontinued(
    model: Model, table: Table, last: Integers, series_ids: Integers, path: list[Prediction]
) -> None:
    """Blank, in `path`, each series that has ended, or that stops early and has no future rows. It lacks history."""
    has_ended = ended_series(model, table, last)
    count, latest = len(path) // len(series_ids), table.times[last.max()]
    for place in np.flatnonzero(table.times[last[series_ids]] < latest).tolist():
        entries = path[place * count : (place + 1) * count]
        told = f"It ends early, at {table.clock.when(table.times[last[series_ids[place]]])}"
        if has_ended[series_ids[place]]:
            reason = f"{told}, and other series go on to {table.clock.when(latest)}. Its forecast would be of the past."
            for entry in entries:
                blanks = dict.fromkeys(entry.keys() - {"time", "step", "series"})
                cast(dict[str, object], entry).update(blanks | {"lacks": "history", "reason": reason})
                entry.pop("note", None)
        elif all(entry.get("lacks") == "known_ahead" for entry in entries):
            for entry in entries:
                entry.update({"lacks": "history", "reason": f"{told}. {entry['reason']}"})


def origins_of(model: Model, table: Table, options: ForecastOptions) -> tuple[Integers, Integers, int | None]:
    """Give the place of each series' last outcome, the series that `options` choose, and the next page's cursor."""
    targets = [column.name for column in model.encoding.targets if column.name in table.columns]
    last = table.last_outcomes(targets or table.columns) if table.columns else np.array([len(table) - 1])
    last = last if (last >= 0).any() or table.panel else np.array([len(table) - 1])
    return last, *_chosen(table, last, options)


def _path(
    model: Model,
    predictor: Predictor,
    table: Table,
    last: Integers,
    series_ids: Integers,
    intervals: IntervalState | None,
) -> list[Prediction]:
    """Predict every step of these series' forecasts, series by series. `last` locates each series' last outcome."""
    path = entries_of(model, predictor, table, rows := rows_ahead(model, table, last[series_ids]), intervals)
    for entry, step in zip(path, rows.steps.tolist(), strict=True):
        entry["step"] = step
    if table.panel:
        _mark_discontinued(model, table, last, series_ids, path)
    return path


def forecast(
    model: Model, predictor: Predictor, table: Table, intervals: IntervalState | None, options: ForecastOptions
) -> Forecast:
    """Forecast the series that `options` choose, starting `horizon` steps past each one's last outcome in `table`.

    Later rows of the table supply what is known ahead. A step that lacks an input gets a reason in place of a value. It
    raises `InputError` if no chosen series has an outcome.
    """
    last, series_ids, cursor = origins_of(model, table, options)
    path = _path(model, predictor, table, last, series_ids, intervals)
    fields = {
        **path[0],
        "predictor": predictor,
        "horizon": model.encoding.horizon,
        "data_through": table.clock.show_one(table.times[last[series_ids].max()]),
        "spread_note": SPREAD_NOTE,
        "path": path,
    }
    answer = cast(Forecast, fields)
    if table.clock.timezone:
        answer["timezone"] = table.clock.timezone
    if intervals:
        answer["level"] = intervals.level
    if table.panel:
        firsts = (entry for entry in path if entry["step"] == 1)
        answer["skipped"] = [{"series": one["series"], "reason": one["reason"]} for one in firsts if one["reason"]]
        unborn = np.flatnonzero((last < 0) & table.panel.matching(options.series) & (not options.cursor))
        answer["skipped"] += [{"series": table.panel.named(one), "reason": _NO_OUTCOME} for one in unborn.tolist()]
        answer["next"] = cursor
    return answer


def _refuse_holes(path: list[Prediction]) -> None:
    """Raise `InputError` at the first step with no forecast, unless it is of one of many series and lacks history."""
    for entry in path:
        if entry["reason"] and not ("series" in entry and entry.get("lacks") == "history"):
            which = f" of {quote(', '.join(entry['series'].values()))}" if "series" in entry else ""
            fields = ["rows"] if entry.get("lacks") == "known_ahead" else []
            raise InputError(f"There is no forecast for step {entry['step']}{which}. {entry['reason']}", fields=fields)


def require_whole(answer: Forecast) -> Forecast:
    """Return the forecast, or raise `InputError` if a step has no value. One of many series may lack history."""
    _refuse_holes(answer["path"])
    return answer


def explain_holes(
    model: Model, predictor: Predictor, table: Table, last: Integers, series_ids: Integers
) -> list[str | None]:
    """Say why each step of these series has no forecast, or raise InputError where `require_whole` would."""
    _refuse_holes(path := _path(model, predictor, table, last, series_ids, None))
    return [entry["reason"] for entry in path]


def path_records(answer: Forecast) -> list[dict[str, object]]:
    """Flatten a forecast's path, without the fields that no entry fills. Times are on the series' own clock."""
    path, names = answer["path"], ("series", "time", "step", "value", "lower", "upper", "probabilities", "reason")
    filled = [name for name in names if name == "value" or any(entry.get(name) is not None for entry in path)]
    records = [flattened({name: entry.get(name) for name in filled}) for entry in path]
    if zone := answer.get("timezone"):
        local = {time: local_time(time, zone) for time in {entry["time"] for entry in path}}
        for record, entry in zip(records, path, strict=True):
            record["time"] = local[entry["time"]]
    return records


def path_csv(answer: Forecast) -> str:
    """Write a forecast's path as CSV, with a row for each step of each series."""
    return as_csv(path_records(answer))
