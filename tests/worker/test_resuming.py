"""A fit that is stopped, or whose GPU fails, with the worker's own functions on real databases."""

import pytest
import torch
from sqlalchemy import select

from ergocert.core.fitting import gibbs, training
from ergocert.core.tables.options import ReadOptions
from ergocert.store import blobs, datasets, fits
from ergocert.store.settings import Settings
from ergocert.store.tables import Chunk, StoredFit
from ergocert.worker.job import run_queued
from ergocert.worker.lease import Interrupted, WorkerContext
from tests.store.test_jobs import write
from tests.support.samples import read, spec, weather

SETTINGS = Settings(device="cpu", threads=1)


class Replaced(BaseException):
    """Stands for the end of the process."""


def replace_process():
    raise Replaced


@pytest.fixture
def submit(database):
    table = read(weather(400))
    dataset = datasets.describe("a", "", ReadOptions(), table, [])
    with blobs.drafted(database, dataset, {"table": table.to_parquet()}):
        write(database, datasets.create, SETTINGS, dataset)
    asked = spec(dataset=dataset.id, target="heat", inputs={"heat": [1]}, network={"width": 2})
    return lambda: write(database, fits.create, "a", asked, {}, [], None)


def work(database):
    run_queued(WorkerContext(database, SETTINGS, lambda: False, replace_process))


def stored(database, number):
    """With its blobs, by the first word of their kind."""
    with database.read() as session:
        fit = session.get_one(StoredFit, number)
        chunks = session.scalars(select(Chunk).where(Chunk.owner == fit.id))
        return fit, {chunk.kind.split()[0]: chunk.data for chunk in chunks}


def test_a_stopped_fit_repeats_no_finished_stage_and_ends_with_the_same_numbers(database, submit, monkeypatch):
    submit()
    work(database)
    calls, choose, from_start = [], training.choose, gibbs._Sampler.from_start

    def stopping_once(sampler, place, report):
        calls.append(place)
        if calls == ["pilot", 0, 1]:
            raise Interrupted
        return from_start(sampler, place, report)

    monkeypatch.setattr(training, "choose", lambda *given: calls.append("pilot") or choose(*given))
    monkeypatch.setattr(gibbs._Sampler, "from_start", stopping_once)
    submit()
    work(database)
    (undisturbed, its_blobs), (resumed, our_blobs) = stored(database, 1), stored(database, 2)
    assert (calls, resumed.state, resumed.attempts) == (["pilot", 0, 1, 1], "succeeded", 2)
    assert (resumed.scores, resumed.diagnostics) == (undisturbed.scores, undisturbed.diagnostics)
    assert (our_blobs, sorted(our_blobs)) == (its_blobs, ["details", "draws"])


def test_a_gpu_fault_ends_the_process_and_the_fit_is_tried_again_but_not_for_ever(database, submit, monkeypatch):
    def faulty(*_):
        raise torch.AcceleratorError("CUDA error: an illegal memory access was encountered")

    monkeypatch.setattr(gibbs._Sampler, "from_start", faulty)
    submit()
    seen = []
    for _ in range(3):
        with pytest.raises(Replaced):
            work(database)
        fit, kept = stored(database, 1)
        seen.append((fit.state, list(kept)))
    assert seen == [("queued", ["checkpoint"]), ("queued", ["checkpoint"]), ("failed", [])]
    assert "illegal memory access" in fit.error
