"""Teams take turns at what there is little of."""

import asyncio
from collections import Counter, deque
from collections.abc import AsyncIterator, Iterator
from contextlib import asynccontextmanager, contextmanager
from itertools import count

from ergocert.core.errors import BusyError


class Turns:
    """A free place goes to the team that holds the fewest, and among those, to the one that was served longest ago.

    Nothing that has begun is put off, so the last place is kept for a team that holds none.
    """

    def __init__(self, places: int, most_held: int, most_in_line: int, longest_wait: float) -> None:
        self._places, self._most_held, self._most_in_line = places, most_held, most_in_line
        self._longest_wait = longest_wait
        self._held, self._in_line = Counter[str](), Counter[str]()
        self._last_turn, self._turn_numbers = Counter[str](), count(1)
        self._waiting: dict[str, deque[asyncio.Future[None]]] = {}

    @contextmanager
    def in_line(self, team: str) -> Iterator[None]:
        """For a request that holds a place, waits for one, or is still being sent."""
        if self._in_line[team] >= self._most_in_line:
            raise BusyError(
                f"The service is busy with {self._most_in_line:,} of your team's requests of this kind, which is the "
                "limit. Try again when some are answered."
            )
        self._in_line[team] += 1
        try:
            yield
        finally:
            self._in_line[team] -= 1

    def _hand_out(self) -> None:
        while self._waiting and (free := self._places - self._held.total()):
            team = min(self._waiting, key=lambda one: (self._held[one], self._last_turn[one]))
            if self._held[team] >= (self._most_held if free > 1 else 1):
                return
            line = self._waiting.pop(team)
            if not (turn := line.popleft()).cancelled():
                turn.set_result(None)
                self._held[team] += 1
                self._last_turn[team] = next(self._turn_numbers)
            if line:
                self._waiting[team] = line

    async def _wait_for(self, turn: asyncio.Future[None]) -> None:
        try:
            async with asyncio.timeout(self._longest_wait):
                await turn
        except TimeoutError:
            raise BusyError(
                f"The service is busy, and this request's turn did not come in {self._longest_wait:g} seconds. "
                "Try again later."
            ) from None

    @asynccontextmanager
    async def take(self, team: str) -> AsyncIterator[None]:
        with self.in_line(team):
            turn: asyncio.Future[None] = asyncio.get_running_loop().create_future()
            self._waiting.setdefault(team, deque()).append(turn)
            self._hand_out()
            try:
                await self._wait_for(turn)
                yield
            finally:
                turn.cancel()
                if not turn.cancelled():
                    self._held[team] -= 1
                self._hand_out()
