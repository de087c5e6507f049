"""This module forecasts the path past each series' last outcome."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any, Literal, NotRequired, cast

import numpy as np
from pydantic import Field
from typing_extensions import TypedDict

from ergocert.core.arrays import Flags, Integers
from ergocert.core.errors import InputError, quote
from ergocert.core.model.bands import QUANTILE
from ergocert.core.model.draws import Model
from ergocert.core.model.explanations import contributions
from ergocert.core.model.options import Predictor, PredictorChoice
from ergocert.core.model.predict import SPREAD_NOTE, Prediction, entries_of
from ergocert.core.model.start import Start
from ergocert.core.origins.points import Points
from ergocert.core.spreadsheet import as_csv, flattened
from ergocert.core.tables.ended import have_ended
from ergocert.core.tables.panel import Panel
from ergocert.core.tables.table import Table
from ergocert.core.tables.time.zones import local_time

SERIES_IN_PAGE = 500
_NO_OUTCOME = "It has no outcome to forecast from."


class ForecastOptions(PredictorChoice):
    """Which predictor to forecast with, and for which series."""

    series: list[str] = Field(default=[], max_length=10, description="COLUMN=VALUE: only such series.")
    limit: int | None = Field(default=None, ge=1, le=100_000, description="Series in one page.")
    total: str | None = Field(default=None, max_length=200, description="The name of one of the spec's `totals`.")
    explain: bool = Field(default=False, description="Add each column's `contributions` to the value.")
    cursor: int = Field(default=0, ge=0, description="The `next` of the page before.")

    @property
    def is_of_every_path(self) -> bool:
        """Say whether these ask for the plain path of every series."""
        return not (self.series or self.limit or self.cursor or self.explain) and self.total is None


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
    total: NotRequired[str]  # the name of the total that the path holds
    timezone: NotRequired[str]  # of the series' own clock, where that is not UTC
    level: NotRequired[float]  # of `lower` and `upper`
    skipped: NotRequired[list[Skipped]]  # the series of this page that have no forecast
    next: NotRequired[int | None]


def page_of(panel: Panel | None, series_ids: Integers, options: ForecastOptions) -> tuple[Integers, int | None]:
    """Return those of these series that are on the page that `options` ask for, and any next page's cursor."""
    if panel is None and options.series:
        raise InputError("`series` picks among many series, and this forecast is of one.", fields=["series"])
    if panel:
        series_ids = series_ids[panel.matching(options.series)[series_ids]]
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


def last_rows(model: Model, table: Table) -> Integers:
    """Give the place of each series' last outcome, or −1 if it has none. One series with none has its last row's."""
    targets = [column.name for column in model.encoding.targets if column.name in table.columns]
    last = table.last_outcomes(targets or table.columns) if table.columns else np.array([len(table) - 1])
    return last if (last >= 0).any() or table.panel else np.array([len(table) - 1])


def origins_of(model: Model, table: Table, options: ForecastOptions) -> tuple[Integers, Integers, int | None]:
    """Give the place of each series' last outcome, the series that `options` choose, and the next page's cursor."""
    last = last_rows(model, table)
    return last, *page_of(table.panel, np.flatnonzero(last >= 0), options)


def path_of(
    model: Model, predictor: Predictor, start: Start, series_ids: Integers, explain: bool = False
) -> list[Prediction]:
    """Predict every step of these series' forecasts, series by series."""
    path = []
    for table, theirs, intervals, _ in start.parts(model, series_ids):
        rows = rows_ahead(model, table, (last := last_rows(model, table))[theirs])
        entries = entries_of(model, predictor, table, rows, intervals)
        if explain:
            parts = contributions(model, predictor, table, rows, last)
            for entry, values in zip(entries, np.column_stack(list(parts.values())).tolist(), strict=True):
                entry["contributions"] = None if entry["reason"] else dict(zip(parts, values, strict=True))
        for entry, step in zip(entries, rows.steps.tolist(), strict=True):
            entry["step"] = step
        path += entries
    if start.table.panel:
        _mark_discontinued(model, start.table, last_rows(model, start.table), series_ids, path)
    return path


def answer_of(model: Model, predictor: Predictor, table: Table, path: list[Prediction], last: int) -> dict[str, object]:
    """Give the fields that every forecast has. `last` is the place in the table of its latest outcome."""
    about: dict[str, object] = {"predictor": predictor, "horizon": model.encoding.horizon}
    about |= {"data_through": table.clock.show_one(table.times[last]), "spread_note": SPREAD_NOTE}
    return {**path[0], **about, "path": path} | ({"timezone": zone} if (zone := table.clock.timezone) else {})


def forecast(model: Model, predictor: Predictor, start: Start, options: ForecastOptions) -> Forecast:
    """Forecast the series that `options` choose, starting `horizon` steps past each one's last outcome.

    Later rows supply what is known ahead. A step that lacks an input gets a reason in place of a value. It
    raises `InputError` if no chosen series has an outcome.
    """
    table, intervals = start.table, start.intervals
    last, series_ids, cursor = origins_of(model, table, options)
    path = path_of(model, predictor, start, series_ids, options.explain)
    answer = cast(Forecast, answer_of(model, predictor, table, path, last[series_ids].max()))
    if intervals and intervals.has_interval:
        answer["level"] = intervals.level
    if table.panel:
        firsts = (entry for entry in path if entry["step"] == 1)
        answer["skipped"] = [{"series": one["series"], "reason": one["reason"]} for one in firsts if one["reason"]]
        unborn = np.flatnonzero((last < 0) & table.panel.matching(options.series) & (not options.cursor))
        answer["skipped"] += [{"series": table.panel.named(one), "reason": _NO_OUTCOME} for one in unborn.tolist()]
        answer["next"] = cursor
    return answer


def refuse_holes(path: list[Prediction]) -> None:
    """Raise `InputError` at the first step with no forecast, unless it is of one of many series and lacks history."""
    for entry in path:
        if entry["reason"] and not ("series" in entry and entry.get("lacks") == "history"):
            which = f" of {quote(', '.join(entry['series'].values()))}" if "series" in entry else ""
            fields = ["rows"] if entry.get("lacks") == "known_ahead" else []
            raise InputError(f"There is no forecast for step {entry['step']}{which}. {entry['reason']}", fields=fields)


def require_whole(answer: Forecast) -> Forecast:
    """Return the forecast, or raise `InputError` if a step has no value. One of many series may lack history."""
    refuse_holes(answer["path"])
    return answer


def with_levels(entry: Mapping[str, Any]) -> dict[str, Any]:
    """Give each of an entry's quantiles a field of its own, such as `q0.9`, and drop contributions that are null."""
    fields: dict[str, Any] = {}
    for name, value in entry.items():
        if name == "quantiles":
            fields |= {f"{QUANTILE}{level}": one for level, one in (value or {}).items()}
        elif name != "contributions" or value:
            fields[name] = value
    return fields


def path_records(answer: Forecast) -> list[dict[str, object]]:
    """Flatten a forecast's path, without the fields that no entry fills. Times are on the series' own clock."""
    path, names = answer["path"], ["series", "time", "step", "value", "lower", "upper", "mean", "quantiles"]
    names += ["contributions", "probabilities", "reason"] + ["note"] * ("total" in answer)
    filled = [name for name in names if name == "value" or any(entry.get(name) is not None for entry in path)]
    records = [flattened(with_levels({name: entry.get(name) for name in filled})) for entry in path]
    if zone := answer.get("timezone"):
        local = {time: local_time(time, zone) for time in {entry["time"] for entry in path}}
        for record, entry in zip(records, path, strict=True):
            record["time"] = local[entry["time"]]
    return records


def path_csv(answer: Forecast) -> str:
    """Write a forecast's path as CSV, with a row for each step of each series."""
    return as_csv(path_records(answer))
