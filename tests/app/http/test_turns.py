import asyncio

import pytest

from ergocert.app.http.turns import Turns
from ergocert.core.errors import BusyError


class Callers:
    """Each is named by its team's letter and a number, and holds its place until it is cancelled."""

    def __init__(self, turns):
        self._turns, self.tasks, self.served = turns, {}, []

    async def _hold(self, name):
        async with self._turns.take(name[0]):
            self.served.append(name)
            await asyncio.Event().wait()

    async def _settle(self):
        for _ in range(5):
            await asyncio.sleep(0)

    async def come(self, names):
        self.tasks |= {name: asyncio.create_task(self._hold(name)) for name in names.split()}
        await self._settle()

    async def leave(self, names):
        for name in names.split():
            self.tasks[name].cancel()
        await self._settle()


def test_a_place_is_kept_for_a_team_that_holds_none_and_full_places_go_round():
    async def play():
        callers = Callers(Turns(3, 2, 10, 600))
        await callers.come("a1 a2 a3 a4 b1 b2")
        assert callers.served == ["a1", "a2", "b1"]
        await callers.leave("a1")
        assert callers.served[3:] == []
        await callers.come("c1 c2 d1 d2")
        for name in ("c1", "d1", "c2"):
            await callers.leave(name)
        assert callers.served[3:] == ["c1", "d1", "c2", "d2"]

    asyncio.run(play())


def test_those_who_leave_the_line_take_no_place_with_them():
    async def play():
        callers = Callers(Turns(2, 1, 3, 600))
        await callers.come("a1 a2 a3 a4 b1")
        assert "3 of your team's" in str(callers.tasks["a4"].exception())
        await callers.leave("a1 a2")
        assert callers.served == ["a1", "b1", "a3"]
        await callers.leave("a3 b1")
        await callers.come("a5 b2")
        assert callers.served[3:] == ["a5", "b2"]

    asyncio.run(play())


def test_nobody_waits_for_ever():
    async def play():
        callers = Callers(Turns(2, 1, 10, 0.01))
        await callers.come("a1 a2")
        with pytest.raises(BusyError, match="turn did not come"):
            await callers.tasks["a2"]

    asyncio.run(play())
