"""A caller with many requests open gives way to callers with few, since all share one event loop and one GIL."""

import asyncio
import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field

FEW_REQUESTS = 8
STEPS_IN_A_TURN = 2
LEAST_POLLS_A_SECOND = 200
_LONGEST_PRECEDENCE = 0.2  # seconds; a request that takes longer is waiting for something else
_ALONE_AFTER = 1.0  # seconds with one caller, who is then spared the cost of turns


@dataclass
class _Line:
    earned_a_second: int = 0  # steps of the next turn, for the time spent waiting
    steps_left: int = STEPS_IN_A_TURN
    lock: asyncio.Lock = field(default_factory=asyncio.Lock)


@dataclass
class _Caller:
    open_requests: int = 0
    # Polls are answered together and cost others little, so only they earn longer turns.
    polls: _Line = field(default_factory=lambda: _Line(LEAST_POLLS_A_SECOND))
    rest: _Line = field(default_factory=_Line)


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

    async def before_step(self, name: str, is_poll: bool = False) -> None:
        """It waits only for requests that have begun, so a stream of new ones starves nobody."""
        if (caller := self._callers[name]).open_requests <= FEW_REQUESTS or time.monotonic() > self._shared_until:
            return
        line = caller.polls if is_poll else caller.rest
        async with line.lock:
            line.steps_left -= 1
            if line.steps_left <= 0:
                began = time.monotonic()
                await asyncio.sleep(0)
                if ahead := self._of_light_callers():
                    await asyncio.wait(ahead)
                line.steps_left = max(STEPS_IN_A_TURN, int(line.earned_a_second * (time.monotonic() - began)))
