"""How often a team may ask. Each API process counts for itself."""

import math
import time

from limits import RateLimitItemPerMinute
from limits.aio.storage import MemoryStorage
from limits.aio.strategies import FixedWindowRateLimiter

from ergocert.core.errors import QuotaError
from ergocert.store.settings import Settings


class RateLimits:
    def __init__(self, settings: Settings) -> None:
        self._limiter = FixedWindowRateLimiter(MemoryStorage())
        self._limits = {
            "reads": RateLimitItemPerMinute(settings.max_reads_per_minute),
            "writes": RateLimitItemPerMinute(settings.max_writes_per_minute),
        }

    async def count(self, team: str, method: str) -> None:
        kind = "reads" if method == "GET" else "writes"
        if not await self._limiter.hit(limit := self._limits[kind], kind, team):
            window = await self._limiter.get_window_stats(limit, kind, team)
            raise QuotaError(
                f"Your team has passed its limit of {limit.amount:,} {kind} a minute "
                f"(ERGOCERT_MAX_{kind.upper()}_PER_MINUTE). Wait for `Retry-After` seconds.",
                max(1, math.ceil(window.reset_time - time.time())),
            )
