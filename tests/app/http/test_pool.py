"""A request's budget, and that one team's requests leave room for another's."""

import asyncio
import os
import signal
import sys
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, contextmanager

import pytest
from starlette.requests import ClientDisconnect

from ergocert.app.http import processes
from ergocert.app.http.pool import Pool, TeamPool
from ergocert.core.errors import BusyError, OverBudgetError
from ergocert.store.database import lock_team
from ergocert.store.settings import Settings
from tests.app.http import pool_tasks
from tests.support.running import body_of, detail_of, eventually
from tests.support.samples import csv, weather


async def never_leave():
    await asyncio.Event().wait()


@contextmanager
def pool_with(folder, receive=never_leave, **settings):
    processes.prepare(processes.__name__)
    with closing(Pool(Settings(data_dir=folder, **settings), 1, 10)) as pool:
        yield TeamPool(pool, "ours", receive)


def is_gone(pid):
    try:
        os.kill(pid, 0)
    except ProcessLookupError:
        return True
    return False


@pytest.mark.parametrize("is_deaf", [False, True])
def test_a_request_is_stopped_at_its_time_limit(tmp_path, is_deaf):
    with pool_with(tmp_path, max_request_seconds=0.5) as pool:
        with pytest.raises(OverBudgetError, match="ERGOCERT_MAX_REQUEST_SECONDS"):
            asyncio.run(pool.store(pool_tasks.never_end, mark := tmp_path / "mark", is_deaf))
        eventually(lambda: is_gone(int(mark.read_text())) if is_deaf else mark.read_text() == "cleared up")


def test_a_question_is_dropped_when_its_client_leaves(tmp_path):
    mark = tmp_path / "mark"

    async def leave_once_it_runs():
        await asyncio.to_thread(eventually, lambda: mark.exists() and mark.read_text())
        return {"type": "http.disconnect"}

    with pool_with(tmp_path, leave_once_it_runs) as pool:
        with pytest.raises(ClientDisconnect):
            asyncio.run(pool.run(pool_tasks.never_end, mark))
        eventually(lambda: is_gone(int(mark.read_text())))
        assert asyncio.run(pool.store(pool_tasks.pid)) != int(mark.read_text())


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux keeps this limit")
def test_a_request_that_runs_out_of_memory_says_so_and_the_next_is_served(tmp_path):
    with pool_with(tmp_path, max_request_bytes=2**31) as pool:
        for task, words in ((pool_tasks.allocate, "ran out of memory"), (pool_tasks.die, "lack of memory")):
            with pytest.raises(BusyError, match=words):
                asyncio.run(pool.run(task))
        os.kill(idle := asyncio.run(pool.run(pool_tasks.pid)), signal.SIGKILL)
        eventually(lambda: is_gone(idle))
        assert asyncio.run(pool.run(pool_tasks.pid)) != idle


def test_a_team_whose_requests_never_end_delays_no_other(shared):
    """They wait for the team's lock, which this test holds."""
    flooding, other, data = shared.team("flooding"), shared.team(), csv(weather(10))
    fit, dataset = other.one_of_each()["fit_id"], flooding.upload(data)
    with ThreadPoolExecutor(60) as threads, shared.database.write() as session:
        lock_team(session, "flooding")
        uploads = [threads.submit(flooding.post, "/v1/datasets", content=data) for _ in range(34)]
        deletions = [threads.submit(flooding.delete, f"/v1/datasets/{dataset}") for _ in range(20)]
        eventually(lambda: sum(one.done() for one in uploads) == 2)
        assert all("your team's requests" in detail_of(one.result(), 503) for one in uploads if one.done())
        for path in (f"fits/{fit}", f"fits/{fit}/forecast", f"fits/{fit}/certificate", "certificates"):
            body_of(other.get(f"/v1/{path}"))
        assert flooding.ids("datasets") == [dataset]
        assert sum(one.done() for one in [*uploads, *deletions]) == 2
    assert sum(one.result().status_code == 201 for one in uploads) == 32
