"""Warn of lost rows and absent classes, which would make a true certificate one about the wrong thing.

These checks read every row, held-out ones too, so they may only warn: nothing here changes the rows, the scaling or the
model.
"""

import numpy as np

from ergocert.core.arrays import Floats, Integers
from ergocert.core.errors import quote
from ergocert.core.origins.paths import FAR
from ergocert.core.origins.points import Lags, Points
from ergocert.core.origins.series_shards import by_shard
from ergocert.core.origins.split import Rows
from ergocert.core.tables.codes import code_warnings
from ergocert.core.tables.shards import Shards
from ergocert.core.tables.table import Table
from ergocert.core.tables.time.stated import WEEKDAYS

_MANY_LOST = 0.1
_MOSTLY, _LEAST_CHANCES = 0.5, 5
_WEEKDAYS, _HOURS = [f"{name.title()}s" for name in WEEKDAYS], [f"{hour:02}:00" for hour in range(24)]


def _lost_rows(table: Table, lags: Lags, points: Points) -> list[str]:
    """Return a warning, with the causes, if many of the table's rows are not among the `points` that are used."""
    every, ticks = set().union(*lags.values()), points.ticks
    # Inputs such as a rolling mean also need some rows before the first that is used.
    longest = max([*every, min(points.reach, int(ticks[0] - table.ticks[0]))])
    lost = np.setdiff1d(table.ticks[table.ticks >= table.ticks[0] + longest], ticks, assume_unique=True)
    if len(lost) <= _MANY_LOST * len(table) and len(ticks) >= (1 - 2 * _MANY_LOST) * len(table):
        return []
    in_gaps = np.zeros(len(lost), bool)
    for lag in every:
        in_gaps |= table.ticks[np.searchsorted(table.ticks, lost - lag)] != lost - lag
    causes = {
        "a lag falls in a gap in time": int(in_gaps.sum()),
        "a value is missing": int((~in_gaps).sum()),
        "a lag falls before the first row": len(table) - len(ticks) - len(lost),
    }
    told = "; ".join(f"for {count:,}, {cause}" for cause, count in causes.items() if count)
    return [
        f"Only {len(ticks):,} of the table's {len(table):,} rows can be used, and the certificate speaks only of "
        f"such rows. The others are lost to gaps: {told}."
    ]


def _many_lost(rows: Rows) -> list[str]:
    """Return a warning if more than a tenth of the table's rows were left out."""
    if rows.left_out <= _MANY_LOST * rows.layout.table_rows:
        return []
    return [
        f"{rows.left_out:,} of the table's {rows.layout.table_rows:,} rows lack the target or an input, and the "
        "certificate speaks only of the others."
    ]


def _lost_by_time(shards: Shards, used: Points) -> tuple[Integers, Integers, Floats]:
    """List each shard's times within the span of the `used` points, with its rows at each, and the unused ones."""
    firsts, parts = np.full(shards.outline.series_count, FAR), []
    np.minimum.at(firsts, used.series_ids, used.ticks)
    last = used.ticks.max()
    for table, theirs in by_shard(shards, used):
        is_lost = np.ones(len(table), bool)
        is_lost[table.places(used.ticks[theirs], used.series_ids[theirs])] = False
        spanned = (table.ticks >= firsts[table.series_ids]) & (table.ticks <= last)
        times, places, counts = np.unique(table.times[spanned], return_inverse=True, return_counts=True)
        parts.append((times, counts, np.bincount(places, is_lost[spanned], len(times))))
    times, counts, lost = map(np.concatenate, zip(*parts, strict=True))
    return times, counts, lost


def unevenly_lost_rows(shards: Shards, rows: Rows) -> list[str]:
    """Return warnings if the rows that are left out fall on a few weekdays or hours, which a bound then misses."""
    clock, layout = rows.points.clock, rows.layout
    used = rows.points.take(rows.held_out) if layout.is_pooled or layout.every > 1 else rows.points
    if not len(used):
        return []
    times, spanned, lost = _lost_by_time(shards, used)
    if not lost.any():
        return []
    cycles, local, found = clock.named_cycles(), clock.local(times), []
    for cycle, phases, names in (("week", local.day_of_week, _WEEKDAYS), ("day", local.hour, _HOURS)):
        counts, losses = (np.bincount(phases, one, len(names)) for one in (spanned, lost))
        shares = losses / np.maximum(counts, 1)
        is_hit = (shares >= _MOSTLY) & (counts >= _LEAST_CHANCES)
        others = shares[~is_hit & (counts > 0)]
        if cycle in cycles and is_hit.any() and len(others) and others.mean() < shares[is_hit].min() / 3:
            which = ", ".join(names[place] for place in np.flatnonzero(is_hit))
            found.append(
                f"The rows that are left out fall {'on' if cycle == 'week' else 'at'} {which}: "
                f"{losses[is_hit].sum() / counts[is_hit].sum():.0%} of those are lost, so the certificate says little "
                "or nothing about them."
            )
    return found


def absent_classes(points: Points, target: str, which: str) -> list[str]:
    """Return a warning for each class of the target that no point has. `which` names these points in the sentence."""
    labels = points.columns[target].labels
    seen = set(np.unique(points.values[target][0]).tolist()) if labels else set()
    return [
        f"The class {quote(label)} of {quote(target)} is missing from the {which}, so they show nothing about it."
        for place, label in enumerate(labels)
        if seen and place not in seen
    ]


def row_warnings(table: Table, rows: Rows, target: str, lags: Lags) -> list[str]:
    """List the warnings about one target's rows: codes for missing values, many lost rows, and absent classes.

    `lags` names the columns that the model reads.
    """
    which = "held-out rows" if rows.training_count else "rows that are certified"
    return [
        *code_warnings(table, [name for name in table.columns if name == target or name in lags]),
        *(_lost_rows(table, lags, rows.points) if rows.layout.last_path_end is None else _many_lost(rows)),
        *absent_classes(rows.points.take(rows.held_out), target, which),
    ]
