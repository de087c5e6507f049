"""Teams take turns at the service's few processes and threads, so that a busy team makes no other wait."""

import asyncio
from collections import Counter, deque
from collections.abc import AsyncIterator, Iterator
from contextlib import asynccontextmanager, contextmanager
from itertools import count

from ergocert.core.errors import BusyError


class Turns:
    """Shares a few places fairly among teams. Libraries' pools serve requests only in the order that they came.

    A free place goes to the team that holds the fewest, and among those, to the one that was served longest ago.
    A running request is never interrupted, so the last place is kept for a team that holds none.

    Args:
        places: How many requests may run at once.
        places_per_team: How many of those may be one team's.
        requests_per_team: How many requests one team may have, running or waiting.
        wait_seconds: How long a request waits for a place before it is refused.
    """

    def __init__(self, places: int, places_per_team: int, requests_per_team: int, wait_seconds: float) -> None:
        self._places, self._places_per_team = places, places_per_team
        self._requests_per_team, self._wait_seconds = requests_per_team, wait_seconds
        self._held, self._requests = Counter[str](), Counter[str]()
        self._last_turn, self._turn_numbers = Counter[str](), count(1)
        self._waiting: dict[str, deque[asyncio.Future[None]]] = {}

    @contextmanager
    def admit(self, team: str) -> Iterator[None]:
        """Count a request against its team's limit while the block runs. Raise `BusyError` past that limit."""
        if self._requests[team] >= self._requests_per_team:
            raise BusyError(
                f"The service is busy with {self._requests_per_team:,} of your team's requests of this kind, which is "
                "the limit. Try again when some are answered."
            )
        self._requests[team] += 1
        try:
            yield
        finally:
            self._requests[team] -= 1

    def _hand_out(self) -> None:
        """Give free places to waiting requests, for as long as the next team in order may have one."""
        while self._waiting and (free := self._places - self._held.total()):
            team = min(self._waiting, key=lambda one: (self._held[one], self._last_turn[one]))
            if self._held[team] >= (self._places_per_team if free > 1 else 1):
                return
            line = self._waiting.pop(team)
            if not (turn := line.popleft()).cancelled():
                turn.set_result(None)
                self._held[team] += 1
                self._last_turn[team] = next(self._turn_numbers)
            if line:
                self._waiting[team] = line

    async def _wait_for(self, turn: asyncio.Future[None]) -> None:
        """Wait until the turn is given, or raise `BusyError` when the time is up."""
        try:
            async with asyncio.timeout(self._wait_seconds):
                await turn
        except TimeoutError:
            raise BusyError(
                f"The service is busy, and this request's turn did not come in {self._wait_seconds:g} seconds. "
                "Try again later."
            ) from None

    @asynccontextmanager
    async def take(self, team: str) -> AsyncIterator[None]:
        """Wait for a place, and hold it while the block runs. Raise `BusyError` if none comes in time."""
        with self.admit(team):
            turn: asyncio.Future[None] = asyncio.get_running_loop().create_future()
            self._waiting.setdefault(team, deque()).append(turn)
            self._hand_out()
            try:
                await self._wait_for(turn)
                yield
            finally:
                turn.cancel()  # This has no effect on a turn that was given.
                if not turn.cancelled():
                    self._held[team] -= 1
                self._hand_out()
