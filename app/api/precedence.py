"""A key with many requests open gives way to keys with few, since they all share one event loop.

A *step* is the start of a request, or one piece of a large body. A key is *light* while it has few requests open,
and *busy* otherwise. After every few steps, a busy key waits for the light keys' requests to be answered.

This is written by hand because of `python -m bench.flood`: without it, the other team's polls take longer.
"""

import asyncio
import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field

FEW_REQUESTS = 8
STEPS_IN_A_TURN = 2
LEAST_POLLS_A_SECOND = 200
_LONGEST_WAIT_SECONDS = 0.2  # A request that takes longer is waiting for something other than the event loop.
_ALONE_SECONDS = 1.0  # A key that has been the only caller for this long does not wait at all.


@dataclass
class _Queue:
    """Holds the steps of one key that wait for their turn."""

    steps_per_second_waited: int = 0
    steps_left: int = STEPS_IN_A_TURN
    lock: asyncio.Lock = field(default_factory=asyncio.Lock)


@dataclass
class _Caller:
    """Holds one key's count of open requests, and its queues of waiting steps."""

    open_requests: int = 0
    # Polls are answered in batches and cost others little, so only they earn a longer turn by waiting.
    polls: _Queue = field(default_factory=lambda: _Queue(LEAST_POLLS_A_SECOND))
    other_steps: _Queue = field(default_factory=_Queue)


class Precedence:
    """Counts each key's open requests, and holds back the steps of busy keys."""

    def __init__(self) -> None:
        self._callers: dict[str, _Caller] = {}
        self._light_requests: dict[asyncio.Future[None], str] = {}  # Each future ends when its request does.
        self._latest_key, self._alone_from = "", 0.0

    @contextmanager
    def request_of(self, key: str) -> Iterator[None]:
        """Count a request as open while the block runs."""
        caller, loop = self._callers.setdefault(key, _Caller()), asyncio.get_running_loop()
        caller.open_requests += 1
        if key != self._latest_key:
            self._latest_key, self._alone_from = key, time.monotonic() + _ALONE_SECONDS
        ended: asyncio.Future[None] = loop.create_future()
        if self._is_light(key):
            self._light_requests[ended] = key
        expiry = loop.call_later(_LONGEST_WAIT_SECONDS, ended.cancel)
        try:
            yield
        finally:
            expiry.cancel()
            ended.cancel()
            self._light_requests.pop(ended, None)
            caller.open_requests -= 1
            if not caller.open_requests:
                del self._callers[key]

    def _is_light(self, key: str) -> bool:
        """Say whether the key has so few requests open that it need not give way."""
        return self._callers[key].open_requests <= FEW_REQUESTS

    async def before_step(self, key: str, is_poll: bool = False) -> None:
        """Wait until `key` may take a step. It waits only for requests that have begun, so new ones starve nobody."""
        if self._is_light(key) or time.monotonic() > self._alone_from:
            return
        queue = self._callers[key].polls if is_poll else self._callers[key].other_steps
        async with queue.lock:
            queue.steps_left -= 1
            if queue.steps_left <= 0:
                began = time.monotonic()
                await asyncio.sleep(0)
                ahead = [end for end, one in self._light_requests.items() if not end.done() and self._is_light(one)]
                if ahead:
                    await asyncio.wait(ahead)
                earned = int(queue.steps_per_second_waited * (time.monotonic() - began))
                queue.steps_left = max(STEPS_IN_A_TURN, earned)
