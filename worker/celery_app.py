"""This is the Celery worker. Its one task takes no arguments, and runs whatever the database says is next."""

import importlib
import os
import secrets
import signal
import tempfile
import threading
from functools import cache
from pathlib import Path
from typing import cast

from celery import signals

from ergocert.core.compute import Device
from ergocert.store import broker, logs, platforms
from ergocert.store.database import Database
from ergocert.store.settings import load_settings
from ergocert.worker.lease import WorkerContext
from ergocert.worker.sweeper import Sweeper

_SWEEP_SECONDS = 3.0
_DEVICE_VARIABLE = "_ERGOCERT_WORKER_DEVICE"  # by which the main process tells its children what it is for

# On SIGTERM, Celery waits for its tasks and tells them nothing. So the main process makes this file, whose name its
# children inherit, and they hand their fits back.
_STOP_FILE = Path(
    os.environ.setdefault("_ERGOCERT_STOP_FILE", f"{tempfile.gettempdir()}/ergocert-stop-{secrets.token_hex(16)}")
)

settings = load_settings()
app = broker.connect(settings)
app.conf.update(
    imports=[__name__],
    # OpenMP and CUDA do not survive a fork.
    worker_pool_start_method="spawn",
    worker_prefetch_multiplier=1,
    # A busy worker would otherwise take the message that calls an idle one to help it. Only Redis allows this.
    worker_disable_prefetch=str(settings.broker_url).startswith("redis"),
    worker_proc_alive_timeout=120,
    worker_enable_remote_control=False,
    broker_connection_max_retries=None,
    broker_channel_error_retry=True,
)


@cache
def _database() -> Database:
    """Open the database on first use, once in each process."""
    return Database(settings)


@signals.setup_logging.connect
def _log_as_json(**_: object) -> None:
    """Set up Ergocert's JSON logs in place of Celery's own."""
    logs.configure(settings)


@signals.worker_process_init.connect
def _load_before_the_first_fit(**_: object) -> None:
    """Import the fitting code as a child process starts, so that its first fit does not wait for that."""
    platforms.collect_less_often()
    importlib.import_module("ergocert.worker.job")


@app.task(name=broker.WAKE_TASK)
def wake() -> None:
    """Run queued jobs until none is left or the worker is told to stop. This is the task that a message starts."""
    from ergocert.worker.job import run_queued

    # systemd signals the children too, which would otherwise die with their fits in hand.
    signalled = threading.Event()
    before = signal.signal(signal.SIGTERM, lambda *_: signalled.set())
    device = cast(Device, os.environ[_DEVICE_VARIABLE])
    worker = WorkerContext(
        _database(),
        settings,
        is_stopping=lambda: signalled.is_set() or _STOP_FILE.exists(),
        replace_process=lambda: os._exit(1),
        call_for_help=lambda: broker.wake(app, broker.queue_for(settings, device)),
        device=device,
    )
    try:
        run_queued(worker)
    finally:
        signal.signal(signal.SIGTERM, before)


def run_celery(sweeper: Sweeper, concurrency: int) -> None:
    """Run a Celery worker with `concurrency` processes, and the sweeper beside it, until it is stopped."""
    os.environ[_DEVICE_VARIABLE] = sweeper.device
    device_queue = broker.queue_for(settings, sweeper.device)
    # Not on `worker_ready`, which waits for the broker: leases must be swept without it too.
    sweeper.start(min(_SWEEP_SECONDS, settings.lease_seconds / 2), lambda: broker.wake(app, device_queue))
    signals.worker_shutting_down.connect(lambda **_: _STOP_FILE.touch(), weak=False)
    options = [f"--hostname=ergocert-{os.getpid()}@%h", f"--concurrency={concurrency}"]
    alone = ["--without-gossip", "--without-mingle", "--without-heartbeat"]
    try:
        app.worker_main(["--quiet", "worker", f"--queues={settings.queue},{device_queue}", *options, *alone])
    finally:
        sweeper.stop()
        _STOP_FILE.unlink(missing_ok=True)
