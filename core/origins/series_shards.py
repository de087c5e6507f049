"""Read what forecast points need from a panel that is held in shards, one shard at a time."""

from collections.abc import Callable, Iterator
from dataclasses import replace

import numpy as np

from ergocert.core.arrays import Floats, Integers
from ergocert.core.origins.points import Lags, Points
from ergocert.core.tables.shards import Shards, places_by_shard
from ergocert.core.tables.table import Table


def by_shard(shards: Shards, points: Points) -> Iterator[tuple[Table, Integers | slice]]:
    """Yield each shard that has rows, with the places of its series' points, of which it may have none."""
    if len(shards) == 1:
        yield shards.load(0), slice(None)
        return
    for place, theirs in enumerate(places_by_shard(shards.edges, points.series_ids)):
        if len(table := shards.load(place)):
            yield table, theirs


def gathered(shards: Shards, points: Points, read: Callable[[Table, Points], Floats]) -> Floats:
    """Give a value for each point, which `read` works out from a table that has all the rows of that point's series."""
    if len(shards) == 1 or not len(points):
        return read(shards.outline, points)
    found = None
    for place, theirs in enumerate(places_by_shard(shards.edges, points.series_ids)):
        if len(theirs):
            table, some = shards.load(place), points.take(theirs)
            is_read = np.bincount(some.series_ids, minlength=table.series_count) > 0
            values = read(table if is_read[table.series_ids].all() else table.only_series(is_read), some)
            found = np.empty((len(points), *values.shape[1:])) if found is None else found
            found[theirs] = values
    assert found is not None
    return found


def lagged(shards: Shards, points: Points, name: str, lag: int) -> Floats:
    """Read a column for each point at this lag, as `Points.lagged` does."""
    if lag in points.values.get(name, {}):
        return points.values[name][lag].copy()
    return gathered(shards, replace(points, values={}), lambda table, some: some.lagged(table, name, lag))


def reading(shards: Shards, points: Points, lags: Lags) -> Points:
    """Give the points with these columns at these lags too, as `Points.reading` does."""
    values = dict(points.values)
    for name, wanted in lags.items():
        held = values.get(name, {})
        values[name] = held | {lag: lagged(shards, points, name, lag) for lag in wanted if lag not in held}
    return replace(points, values=values).reading(shards.outline, lags)
