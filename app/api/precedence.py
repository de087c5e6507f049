"""A caller with many requests open gives way to callers with few, since all share one event loop and one GIL."""

import asyncio
import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field

FEW_REQUESTS = 8
STEPS_IN_A_TURN = 2
_LONGEST_PRECEDENCE = 0.2  # seconds; a request that takes longer is waiting for something else
_ALONE_AFTER = 1.0  # seconds with one caller, who is then spared the cost of turns


@dataclass
class _Caller:
    open_requests: int = 0
    steps: int = 0
    line: asyncio.Lock = field(default_factory=asyncio.Lock)


class Precedence:
    """A step is the start of a request, or one piece of a large body."""

    def __init__(self) -> None:
        self._callers: dict[str, _Caller] = {}
        self._going_first: dict[asyncio.Future[None], str] = {}
        self._latest, self._shared_until = "", 0.0

    @contextmanager
    def request_of(self, name: str) -> Iterator[None]:
        caller, loop = self._callers.setdefault(name, _Caller()), asyncio.get_running_loop()
        caller.open_requests += 1
        if name != self._latest:
            self._latest, self._shared_until = name, time.monotonic() + _ALONE_AFTER
        ended: asyncio.Future[None] = loop.create_future()
        if caller.open_requests <= FEW_REQUESTS:
            self._going_first[ended] = name
        expiry = loop.call_later(_LONGEST_PRECEDENCE, ended.cancel)
        try:
            yield
        finally:
            expiry.cancel()
            ended.cancel()
            self._going_first.pop(ended, None)
            caller.open_requests -= 1
            if not caller.open_requests:
                del self._callers[name]

    def _of_light_callers(self) -> list[asyncio.Future[None]]:
        return [
            ended
            for ended, name in self._going_first.items()
            if not ended.done() and self._callers[name].open_requests <= FEW_REQUESTS
        ]

    async def before_step(self, name: str) -> None:
        """It waits only for requests that have begun, so a stream of new ones starves nobody."""
        if (caller := self._callers[name]).open_requests <= FEW_REQUESTS or time.monotonic() > self._shared_until:
            return
        async with caller.line:
            caller.steps += 1
            if caller.steps % STEPS_IN_A_TURN == 0:
                await asyncio.sleep(0)
                if ahead := self._of_light_callers():
                    await asyncio.wait(ahead)
