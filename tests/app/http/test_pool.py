"""A request's budget, and that one team's requests leave room for another's."""

import asyncio
import os
import signal
import sys
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, contextmanager, suppress
from pathlib import Path

import pytest
from sqlalchemy import text
from starlette.requests import ClientDisconnect

from ergocert.app.http import processes
from ergocert.app.http.pool import Pool, TeamPool
from ergocert.app.http.problems import UnexpectedError
from ergocert.core.errors import BusyError, InputError, OverBudgetError
from ergocert.store.database import lock_team
from ergocert.store.settings import Settings
from tests.app.http import pool_tasks
from tests.support.running import Service, body_of, detail_of, eventually
from tests.support.samples import csv, weather

WAITING_FOR_A_LOCK = (
    "SELECT count(*) FROM pg_stat_activity WHERE datname = current_database() AND wait_event_type = 'Lock'"
)


async def never_leave():
    await asyncio.Event().wait()


@contextmanager
def pool_with(folder, receive=never_leave, **settings):
    processes.start_fork_server(processes.__name__)
    with closing(Pool(Settings(data_dir=folder, **settings), 1, 10)) as pool:
        yield TeamPool(pool, "ours", receive)


def is_gone(pid):
    try:
        os.kill(pid, 0)
    except ProcessLookupError:
        return True
    return False


def test_one_process_serves_on_through_large_messages_refusals_and_errors(tmp_path):
    with pool_with(tmp_path) as pool:
        first, large = asyncio.run(pool.run(pool_tasks.pid)), os.urandom(2**22)
        assert asyncio.run(pool.run(pool_tasks.echo, value=large)) == large
        with pytest.raises(InputError, match="No") as refused:
            asyncio.run(pool.run(pool_tasks.refuse))
        assert refused.value.fields == ["target"]
        with pytest.raises(UnexpectedError):
            asyncio.run(pool.run(pool_tasks.fail))
        assert asyncio.run(pool.run(pool_tasks.pid)) == first
    assert is_gone(first)


def test_a_request_is_stopped_at_its_time_limit(tmp_path):
    with pool_with(tmp_path, max_request_seconds=0.5) as pool:
        with pytest.raises(OverBudgetError, match="ERGOCERT_MAX_REQUEST_SECONDS"):
            asyncio.run(pool.store(pool_tasks.never_end, mark := tmp_path / "mark"))
        assert is_gone(int(mark.read_text()))
        assert asyncio.run(pool.store(pool_tasks.echo, "next")) == "next"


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
        assert asyncio.run(pool.run(pool_tasks.echo, "next")) == "next"


def test_a_process_that_died_while_idle_is_replaced(tmp_path):
    with pool_with(tmp_path) as pool:
        os.kill(idle := asyncio.run(pool.run(pool_tasks.pid)), signal.SIGKILL)
        eventually(lambda: not pool.pool._idle[0].active)
        assert asyncio.run(pool.run(pool_tasks.pid)) != idle


def test_a_death_leaves_another_teams_request_running_and_closing_the_pool_kills_it(tmp_path):
    mark = tmp_path / "mark"

    async def die_beside_another(pool):
        theirs = asyncio.create_task(pool.in_turn_of("theirs").store(pool_tasks.never_end, mark))
        pid = int(await asyncio.to_thread(eventually, lambda: mark.exists() and mark.read_text()))
        with pytest.raises(BusyError, match="was lost"):
            await pool.run(pool_tasks.die)
        assert not theirs.done()
        assert not is_gone(pid)
        pool.pool.close()
        assert is_gone(pid)

    with pool_with(tmp_path) as pool:
        asyncio.run(die_beside_another(pool))


@pytest.mark.skipif(sys.platform != "linux", reason="it reads /proc")
@pytest.mark.parametrize("whom", ["SIGTERM to all", "SIGKILL to the server"])
def test_a_running_request_outlasts_sigterm_and_no_process_outlasts_the_server(shared, tmp_path, whom):
    """systemd sends SIGTERM to every process of a service. The upload waits for a lock that this test holds."""

    def is_waiting():
        with shared.database.read() as session:
            return session.scalar(text(WAITING_FOR_A_LOCK))

    def has_no_process():
        for file in Path("/proc").glob("[0-9]*/stat"):
            with suppress(OSError):
                state, _, group = file.read_text().rpartition(")")[2].split()[:3]
                if int(group) == service.api.popen.pid and state != "Z":
                    return False
        return True

    with closing(Service(tmp_path, **shared.settings)) as service, ThreadPoolExecutor(1) as thread:
        service.serve()
        client = service.team("stopped")
        client.upload(data := csv(weather(10)))
        with shared.database.write() as session:
            lock_team(session, "stopped")
            upload = thread.submit(client.post, "/v1/datasets", content=data)
            eventually(is_waiting)
            if whom == "SIGTERM to all":
                service.api.signal_all(signal.SIGTERM)
                eventually(lambda: "Waiting for connections to close" in service.api.log.read_text())
            else:
                service.api.popen.kill()
                service.api.popen.wait()
                eventually(has_no_process)
        if whom == "SIGTERM to all":
            body_of(upload.result(), 201)
            service.api.popen.wait()
            eventually(has_no_process)
        assert len(service.api.logged()) == len(service.api.log.read_text().splitlines())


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
