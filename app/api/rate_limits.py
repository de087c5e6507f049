"""This module limits how many requests a team may make in a minute.

The API's processes count together in Redis, and each counts alone while Redis is out of reach.
"""

import logging
import math
import time
from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import count
from typing import NamedTuple

from limits.storage import MemoryStorage, RedisStorage, Storage
from redis import RedisError

from ergocert.app.http.batching import Batcher
from ergocert.core.errors import QuotaError
from ergocert.store import broker
from ergocert.store.settings import Settings

_WINDOW_SECONDS = 60
_REDIS_SECONDS, _ALONE_SECONDS = 1, 5

logger = logging.getLogger(__name__)


class _Window(NamedTuple):
    """Says where newly added requests fall in the current minute's count."""

    places: Iterator[int]  # where each request that was just added falls in this minute's count
    ends_at: float | None  # only where one of them is past the limit


class RateLimits:
    """Counts each team's reads and writes in windows of a minute, and refuses those past the limit."""

    def __init__(self, settings: Settings) -> None:
        self._limits = {"reads": settings.max_reads_per_minute, "writes": settings.max_writes_per_minute}
        self._own, self._alone_until = MemoryStorage(), 0.0
        self._together: Batcher[_Window] | None = None
        if client := broker.redis_client(settings, _REDIS_SECONDS):
            pool = client.connection_pool
            self._shared = RedisStorage("redis://", connection_pool=pool, key_prefix=f"{settings.queue}.rates")
            self._together = Batcher(self._add_together, _REDIS_SECONDS, RedisError)

    def _add(self, storage: Storage, name: str, requests: int) -> _Window:
        """Add `requests` to the counter `name`, such as "reads/TEAM", and return their places in its count."""
        total = storage.incr(name, _WINDOW_SECONDS, requests)
        is_past = total > self._limits[name.partition("/")[0]]
        return _Window(count(total - requests + 1), storage.get_expiry(name) if is_past else None)

    def _add_together(self, names: Sequence[str]) -> dict[str, _Window]:
        """Count a batch of requests in Redis, with one addition for each distinct counter."""
        return {name: self._add(self._shared, name, requests) for name, requests in Counter(names).items()}

    async def _window(self, name: str) -> _Window:
        """Count one request, and return its place by Redis's count, or by this process's if Redis cannot be used."""
        own = self._add(self._own, name, 1)
        if self._together and time.monotonic() >= self._alone_until:
            try:
                return await self._together.get(name) or own
            except RedisError:
                if time.monotonic() >= self._alone_until:
                    logger.warning("Redis cannot be reached, so this process counts rates alone.")
                self._alone_until = time.monotonic() + _ALONE_SECONDS
        return own

    async def count(self, team: str, method: str) -> None:
        """Count one of the team's requests as a read or a write, and raise `QuotaError` if it passes the limit."""
        kind = "reads" if method == "GET" else "writes"
        window = await self._window(f"{kind}/{team}")
        if next(window.places) > (limit := self._limits[kind]):
            raise QuotaError(
                f"Your team has passed its limit of {limit:,} {kind} a minute. Try again shortly.",
                max(1, math.ceil((window.ends_at or 0) - time.time())),
                hint=f"Wait for `Retry-After` seconds. The setting is ERGOCERT_MAX_{kind.upper()}_PER_MINUTE.",
            )
