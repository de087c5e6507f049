"""The Celery worker. Its one task takes no arguments: it runs whatever the database says is next."""

import threading
from functools import cache

from celery import signals
from celery.worker import state

from ergocert.store import broker
from ergocert.store.database import Database
from ergocert.store.settings import load_settings
from ergocert.worker.job import run_queued
from ergocert.worker.sweeper import keep_sweeping

_SWEEP_SECONDS = 3.0

settings = load_settings()
app = broker.connect(settings)
app.conf.update(
    imports=[__name__],
    # OpenMP and CUDA do not survive a fork.
    worker_pool_start_method="spawn",
    worker_concurrency=1,
    worker_prefetch_multiplier=1,
    worker_proc_alive_timeout=120,
    broker_connection_max_retries=None,
)

_stopping = threading.Event()


@cache
def _database() -> Database:
    return Database(settings)


@app.task(name=broker.WAKE_TASK)
def wake() -> None:
    run_queued(_database(), settings, _stopping)


def _wake_if_idle() -> None:
    if not state.reserved_requests:
        broker.wake(app)


@signals.worker_ready.connect
def _start_sweeping(**_: object) -> None:
    seconds = min(_SWEEP_SECONDS, settings.lease_seconds / 2)
    threading.Thread(target=keep_sweeping, args=(_database(), seconds, _stopping, _wake_if_idle), daemon=True).start()
