"""A worker whose GPU fails says so, and takes GPU work again once it passes. The GPU is a stand-in."""

import pytest

from ergocert.core.backends import trial
from ergocert.store import workers
from ergocert.store.settings import Settings
from ergocert.worker import gpu_health
from ergocert.worker.job import run_queued
from ergocert.worker.lease import WorkerContext
from ergocert.worker.sweeper import Sweeper
from tests.core.backends.test_devices import listed_gpu  # noqa: F401
from tests.support.running import eventually
from tests.worker.test_resuming import Replaced, replace_process, stored, submit  # noqa: F401


@pytest.fixture
def card(listed_gpu, monkeypatch, tmp_path):  # noqa: F811
    """A trial in a new process passes once `card.mended` exists."""
    listed_gpu.mended = tmp_path / "mended"
    monkeypatch.setattr(gpu_health, "_NOTE", tmp_path / "note")
    monkeypatch.setattr(gpu_health, "_PAUSE_SECONDS", 0.05)
    monkeypatch.setattr(gpu_health, "_TRIAL_COMMAND", ["test", "-e", listed_gpu.mended])
    return listed_gpu


def gpu_worker(database, device):
    return WorkerContext(database, Settings(device=device, threads=1), lambda: False, replace_process, device="cuda")


@pytest.mark.parametrize(("device", "while_faulty"), [("cuda", []), ("auto", ["cpu"])])
def test_the_list_of_workers_follows_a_passing_fault(database, card, device, while_faulty):
    def listed():
        with database.read() as session:
            return [one.device for one in workers.present(session)]

    worker = gpu_worker(database, device)
    sweeper = Sweeper(database, worker.settings, "cuda")
    sweeper.start(0.02, lambda: True)
    try:
        eventually(lambda: listed() == ["cuda"])
        card.is_wrong = lambda name, network: True
        with pytest.raises(Replaced):
            run_queued(worker)
        eventually(lambda: listed() == while_faulty)
        assert gpu_health.device_for_next_job(worker) == next(iter(while_faulty), None)
        card.is_wrong = lambda name, network: False
        card.mended.touch()
        eventually(lambda: listed() == ["cuda"])
        assert gpu_health.device_for_next_job(worker) == "cuda"
    finally:
        sweeper.stop()


def test_a_fit_says_which_back_end_ran(database, card, submit, monkeypatch):  # noqa: F811
    made, on_cuda = [], trial.on_cuda
    monkeypatch.setattr(trial, "on_cuda", lambda name, *rest: made.append((name, len(rest[2]))) or on_cuda(name, *rest))
    card.is_wrong = lambda name, network: name == "triton"
    for device in ("auto", "cuda"):
        submit()
        run_queued(gpu_worker(database, device))
    small, demanded = (stored(database, number)[0] for number in (1, 2))
    assert [(one.state, one.backend) for one in (small, demanded)] == [("succeeded", "fused"), ("succeeded", "torch")]
    assert {name for name, rows in made if rows != trial._ROWS} == {"torch"}
