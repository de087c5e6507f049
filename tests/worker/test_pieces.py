"""One fit on several workers, with the workers' own functions on real databases."""

import pytest
from sqlalchemy import func, select

from ergocert.core.certificate import backtest
from ergocert.core.tables.options import ReadOptions
from ergocert.store import blobs, datasets, fits, jobs, pieces
from ergocert.store.tables import Piece
from ergocert.worker import job
from ergocert.worker.lease import WorkerContext
from ergocert.worker.pieces import Helper
from tests.store.test_jobs import write
from tests.support.samples import read, spec, weather
from tests.worker.test_resuming import SETTINGS, replace_process, stored


@pytest.fixture
def submit(database, monkeypatch):
    monkeypatch.setattr(job, "_LEAST_SHARED", 0)
    monkeypatch.setattr(backtest, "_POINTS_IN_BATCH", 40)
    table = read(weather(300))
    dataset = datasets.describe("a", "", ReadOptions(), table, [])
    with blobs.drafted(database, dataset, {"table": table.to_parquet()}):
        write(database, datasets.create, SETTINGS, dataset)
    fields = {"dataset": dataset.id, "target": "heat", "inputs": {"heat": [1]}, "network": {"width": 2}, "backtest": {}}
    # With no rows, it is queued as a fit to a large data set is: unchecked and unresolved.
    return lambda **more: write(database, fits.create, "a", spec(**fields | more), None, [], None)


def work(database, call_for_help=lambda: None):
    job.run_queued(WorkerContext(database, SETTINGS, lambda: False, replace_process, call_for_help))


@pytest.mark.parametrize("empty_database", ["postgres"], indirect=True)
def test_a_fit_has_the_same_numbers_with_a_helper_and_with_one_that_is_lost(database, submit, monkeypatch):
    helper = Helper(WorkerContext(database, SETTINGS, lambda: False, replace_process))
    done, attempt = [], Helper._attempt
    monkeypatch.setattr(Helper, "_attempt", lambda *given: (attempt(*given), done.append(given[1].name)))

    def help_with_all():
        while helper.run_next("cpu"):
            pass

    def claim_and_die():
        write(database, pieces.claim_next, "cpu", 0.2)

    for call_for_help in (lambda: None, help_with_all, claim_and_die):
        submit()
        work(database, call_for_help)
    (alone, its_blobs), *others = (stored(database, number) for number in (1, 2, 3))
    assert {"folds", "start 1", "batch 0", "batch 5"} <= set(done)
    for fit, our_blobs in others:
        assert (fit.state, fit.attempts, fit.scores, our_blobs) == ("succeeded", 1, alone.scores, its_blobs)
    assert (alone.rows["holdout"], alone.spec["backtest"]) == (150, {"folds": 3, "share": 0.5})
    with database.read() as session:
        assert session.scalar(select(func.count()).select_from(Piece)) == 0


def test_a_helper_keeps_its_plan_between_pieces_until_the_fit_ends(database, submit):
    helper = Helper(WorkerContext(database, SETTINGS, lambda: False, replace_process))
    submit(network={"depth": 0})
    fit = write(database, jobs.claim_next, "cpu", "fused", 60)
    write(database, pieces.offer, fit, ["folds"])
    assert [helper.waits_for_more(), helper.run_next("cpu"), helper.waits_for_more()] == [False, True, True]
    write(database, fits.cancel, "a", fit.id)
    assert not helper.waits_for_more()


def test_a_helper_loses_its_piece_when_the_fit_ends_or_its_lease_runs_out(database, submit):
    submit()
    fit = write(database, jobs.claim_next, "cpu", "fused", 60)
    write(database, pieces.offer, fit, ["a", "b"])
    assert write(database, pieces.claim_next, "cuda", 60) is None
    (held, _), (lapsed, _) = (write(database, pieces.claim_next, "cpu", seconds) for seconds in (60, -1))
    assert write(database, pieces.claim_next, "cpu", 60) is None
    assert [write(database, pieces.withdraw, fit, one.name) for one in (held, lapsed)] == [False, True]
    assert [write(database, pieces.lock, one) for one in (held, lapsed)] == [True, False]
    write(database, fits.cancel, "a", fit.id)
    assert not write(database, pieces.renew, held, 60)


def test_a_mistake_that_only_a_worker_finds_fails_the_fit_with_the_same_message(database, submit):
    submit(baseline={"lag": 5000})
    work(database)
    fit = stored(database, 1)[0]
    assert (fit.state, "has no value in any of the counted rows" in fit.error) == ("failed", True)
