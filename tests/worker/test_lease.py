"""How a running fit is ended, with the worker's own functions on real databases."""

import threading
from contextlib import closing

import pytest
from sqlalchemy.exc import DBAPIError

from ergocert.core.tables.options import ReadOptions
from ergocert.store import blobs, datasets, fits, jobs, postgres, schema
from ergocert.store.database import Database, is_outage
from ergocert.store.settings import Settings
from ergocert.store.tables import StoredFit
from ergocert.worker import lease
from ergocert.worker.job import run_queued
from ergocert.worker.lease import Interrupted, Lease, WorkerContext
from tests.store.test_jobs import claim, queue, write
from tests.support.running import eventually, postgres_database
from tests.support.samples import read, spec, weather


def stored(database):
    with database.read() as session:
        return session.get_one(StoredFit, 1)


def test_a_fit_fails_at_the_time_limit_and_says_so(database):
    table, settings = read(weather(20_000)), Settings(device="cpu", threads=1, max_fit_seconds=0.1)
    dataset = datasets.describe("a", "", ReadOptions(), table, [])
    with blobs.drafted(database, dataset, {"table": table.to_parquet()}):
        write(database, datasets.create, settings, dataset)
    write(database, fits.create, "a", spec(dataset=dataset.id, target="heat", effort="thorough"), {}, [], None)
    run_queued(WorkerContext(database, settings, lambda: False, lambda: None))
    fit = stored(database)
    assert (fit.state, fit.attempts, fit.certificate_id) == ("failed", 1, None)
    assert "time limit of 0.1 seconds" in fit.error


@pytest.mark.parametrize("cause", ["cancelled", "queued"])
def test_a_fit_that_does_not_listen_loses_its_process(database, monkeypatch, cause):
    monkeypatch.setattr(lease, "GRACE_SECONDS", 0.01)
    queue(database, "a")
    claimed, replaced = claim(database), threading.Event()
    with Lease(
        WorkerContext(database, Settings(lease_seconds=1), lambda: cause == "queued", replaced.set), claimed
    ) as held:
        if cause == "cancelled":
            write(database, fits.cancel, "a", claimed.id)
        assert replaced.wait(120)
        with pytest.raises(Interrupted):
            held.report("sampling", 0.5)
    assert (stored(database).state, stored(database).lapses) == (cause, 0)


def test_a_worker_that_freezes_with_its_row_locked_loses_the_lock(monkeypatch):
    monkeypatch.setattr(postgres, "_LEAST_IDLE_SECONDS", 0)
    with (
        postgres_database() as url,
        closing(Database(Settings(database_url=url))) as database,
        closing(Database(Settings(database_url=url, lease_seconds=1))) as frozen,
    ):
        schema.migrate(database)
        queue(database, "a")
        claimed = claim(database, lease=-1)

        def save_slowly(session):
            jobs.succeed(session, claimed)
            eventually(lambda: write(database, jobs.sweep))

        with pytest.raises(DBAPIError) as raised:
            write(frozen, save_slowly)
        assert is_outage(raised.value)
        assert stored(database).state == "queued"


def test_a_retry_keeps_its_back_end_and_its_kind_of_device(database):
    queue(database, "a")
    write(database, jobs.release, claim(database))
    assert write(database, jobs.has_work, "cuda") == (False, False)
    assert write(database, jobs.has_work, "cpu") == (True, False)
    assert write(database, jobs.claim_next, "cpu", "torch", 60).backend == "fused"
