"""Forecast a new item, which has future rows but no outcome yet, from the series that share its labels.

Its forecast is the middle of theirs, and its quantiles take in how far they differ. No bound covers it.
"""

from collections.abc import Iterator
from typing import Any, cast

import numpy as np
import pandas as pd

from ergocert.core.arrays import Floats, Integers
from ergocert.core.features.label_groups import static_labels
from ergocert.core.model.draws import Model
from ergocert.core.model.forecast import Forecast, ForecastOptions, answer_of, forecast, path_of, path_records
from ergocert.core.model.options import Predictor
from ergocert.core.model.path_table import path_table
from ergocert.core.model.predict import Prediction
from ergocert.core.model.start import Start
from ergocert.core.tables.table import Table
from ergocert.core.wording import counted

_LEAST_PEERS, _MOST_PEERS = 2, 100


def _labels(table: Table) -> Iterator[Floats]:
    """Yield each series' label in every column that tells the series apart, or that is constant within each."""
    assert table.panel is not None
    yield from (pd.factorize(np.array(names))[0].astype(float) for names in zip(*table.panel.keys, strict=True))
    found = (static_labels(table, name) for name, column in table.columns.items() if column.labels)
    yield from (labels for labels in found if labels is not None)


def _peers(labels: Floats, new: int, current: Integers) -> Integers:
    """Pick the `current` series that share the new one's labels [columns, series], the rarest first, while some do."""
    matches, is_peer = labels[:, current] == labels[:, [new]], np.ones(len(current), bool)
    for is_match in matches[np.argsort(matches.sum(axis=1), kind="stable")]:
        is_peer = is_peer & is_match if (is_peer & is_match).sum() >= _LEAST_PEERS else is_peer
    return current[is_peer][:: -(-is_peer.sum() // _MOST_PEERS)]


def _pooled(entries: list[Prediction], series: dict[str, str], level: float) -> Prediction:
    """Make a new item's entry from those of its peers at one step. `level` is that of any interval."""
    made = cast(list[dict[str, Any]], [entry for entry in entries if not entry["reason"]])
    if not made:
        return {**entries[0], "series": series}
    pooled = {name: value for name, value in made[0].items() if name != "contributions"}
    for name, share in (("value", 0.5), ("lower", (1 - level) / 2), ("upper", (1 + level) / 2)):
        if name in pooled:
            pooled[name] = float(np.quantile([entry[name] for entry in made], share))
    if "mean" in pooled:
        pooled["mean"] = float(np.mean([entry["mean"] for entry in made]))
    if "quantiles" in pooled:
        pooled["quantiles"] = {
            share: float(np.quantile([entry["quantiles"][share] for entry in made], float(share), method="nearest"))
            for share in pooled["quantiles"]
        }
    note = (
        f"It has no outcome yet, so this is made from the forecasts of {counted(len(made), 'other')} whose labels are "
        "nearest its own. The certificate does not cover it."
    )
    return cast(Prediction, pooled | {"series": series, "spread": None, "note": note})


def new_paths(model: Model, predictor: Predictor, start: Start, picks: list[str]) -> list[Prediction]:
    """Forecast every new item that matches the `picks`, item by item, if the model has one target of numbers."""
    encoding, target, table = model.encoding, model.encoding.targets[0].name, start.table
    if table.panel is None or len(encoding.level_places) != 1 or target not in table.columns:
        return []
    last = table.last_outcomes([target])
    if (is_new := (last < 0) & (last.max() >= 0)).any():
        is_new &= table.panel.matching(picks)
        is_new &= np.isin(np.arange(len(last)), table.series_ids[table.times > table.times[last.max()]])
    if not is_new.any():
        return []
    current = np.flatnonzero((last >= 0) & (table.times[last] == table.times[last.max()]))
    labels, count = np.array(list(_labels(table))), encoding.steps or 1
    peers = {new: _peers(labels, new, current) for new in np.flatnonzero(is_new).tolist()}
    series_ids = np.unique(np.concatenate(list(peers.values())))
    path, level = path_of(model, predictor, start, series_ids), start.intervals.level if start.intervals else 0
    return [
        _pooled([path[place] for place in places], table.panel.named(new), level)
        for new, theirs in peers.items()
        for places in np.searchsorted(series_ids, theirs) * count + np.arange(count)[:, None]
    ]


def forecast_with_new(model: Model, predictor: Predictor, start: Start, options: ForecastOptions) -> Forecast:
    """Forecast the series that `options` choose. The new items among them end the first page."""
    if options.cursor or not (added := new_paths(model, predictor, start, options.series)):
        return forecast(model, predictor, start, options)
    table, intervals = start.table, start.intervals
    assert table.panel is not None
    last = table.last_outcomes([target := model.encoding.targets[0].name])
    for entry in added if options.explain else []:
        # Its peers stand in for its own past, and none of its own columns is read.
        parts = dict.fromkeys((column.name for column in model.encoding.columns), 0.0)
        entry["contributions"] = None if entry["reason"] else parts | {target: cast(float, entry["value"])}
    if (last[table.panel.matching(options.series)] >= 0).any():
        answer = forecast(model, predictor, start, options)
        answer["path"] += added
    else:
        level = {"level": intervals.level} if intervals and intervals.has_interval else {}
        answer = cast(Forecast, answer_of(model, predictor, table, added, last.max()) | level | {"next": None})
    made = [entry["series"] for entry in added if entry["step"] == 1 and not entry["reason"]]
    answer["skipped"] = [one for one in answer.get("skipped", []) if one["series"] not in made]
    return answer


def table_with_new(model: Model, predictor: Predictor, start: Start, allows_holes: bool = False) -> pd.DataFrame:
    """Give `path_table`, followed by the rows of any new items."""
    frame = path_table(model, predictor, start, allows_holes)
    if not (added := new_paths(model, predictor, start, [])):
        return frame
    records = path_records(cast(Forecast, answer_of(model, predictor, start.table, added, 0)))
    noted = [record | {"note": entry.get("note")} for record, entry in zip(records, added, strict=True)]
    return pd.concat([frame, pd.DataFrame(noted)], ignore_index=True)
