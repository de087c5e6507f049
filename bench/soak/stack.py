"""An API, two Celery workers, a Postgres and a Redis, each of which can be killed and started again.

A cold start takes ten seconds of imports. So here the API, its pool and the workers are forked from one warm process.
"""

import multiprocessing
import os
import signal
import sys
from contextlib import ExitStack, suppress
from multiprocessing import forkserver

import httpx

from ergocert.store import schema
from ergocert.store.settings import load_settings
from tests.support.composed import Postgres, program
from tests.support.running import Process, Service, clean_environment, eventually, free_port

FAULTS = ("API", "worker", "Redis", "Postgres")

_PASSWORD = "only-for-this-run"


def _serve(port, warm_address):
    from ergocert.app.api.server import serve

    forkserver._forkserver._forkserver_address = warm_address
    forkserver.ensure_running = forkserver._forkserver.ensure_running = lambda: None
    serve(load_settings(), "127.0.0.1", port)


def _work():
    from ergocert.worker import celery_app
    from ergocert.worker.__main__ import main

    celery_app.app.conf.worker_pool_start_method, sys.argv = "fork", ["worker"]
    main()


def _run(environment, log, role, *arguments):
    os.setpgid(0, 0)
    os.environ.update(environment)
    os.dup2(os.open(log, os.O_WRONLY | os.O_APPEND | os.O_CREAT), 2)
    role(*arguments)


def _kill(process):
    """With its children."""
    with suppress(ProcessLookupError):
        os.killpg(process.pid, signal.SIGKILL)
    process.kill()
    process.join()


class Stack(ExitStack):
    def __init__(self, folder):
        super().__init__()
        os.environ["OMP_NUM_THREADS"] = "1"
        forkserver.set_forkserver_preload(["bench.soak.warm", __name__])
        forkserver.ensure_running()
        self._postgres, self._redis_port = self.enter_context(Postgres("ergocert", _PASSWORD)), free_port()
        servers = {
            "database_url": self._postgres.url.replace("@", f":{_PASSWORD}@"),
            "broker_url": f"redis://127.0.0.1:{self._redis_port}/0",
        }
        hooks = {"webhook_hosts": "127.0.0.1", "webhook_retry_seconds": 0.2}
        self.service = self.enter_context(Service(folder, lease_seconds=2, threads=1, device="cpu", **servers, **hooks))
        schema.migrate(self.service.database)
        self._start_redis()
        self.callback(lambda: self._redis.kill())
        self._workers = [self._fork("worker", _work) for _ in range(2)]
        self._start_api()
        self.callback(lambda: [_kill(one) for one in (self._api, *self._workers)])

    def _fork(self, name, role, *arguments):
        place = (clean_environment(**self.service.settings), self.service.folder / f"{name}.log")
        process = multiprocessing.get_context("forkserver").Process(target=_run, args=(*place, role, *arguments))
        process.start()
        return process

    def _start_api(self):
        self._api = self._fork("api", _serve, self.service.port, forkserver._forkserver._forkserver_address)

        def is_up():
            assert self._api.is_alive(), (self.service.folder / "api.log").read_text()[-2000:]
            with suppress(httpx.TransportError):
                return self.service.client.get("/healthz").is_success

        eventually(is_up)

    def _start_redis(self):
        command = [program("redis-server"), "--bind", "127.0.0.1", "--port", str(self._redis_port), "--save", ""]
        self._redis = Process(command, clean_environment(), self.service.folder / "redis.log")

    def revive_workers(self):
        """As a supervisor would: one that starts while Postgres is down ends at once."""
        self._workers = [one if one.is_alive() else self._fork("worker", _work) for one in self._workers]

    def suffer(self, fault, random):
        """Postgres is stopped with no checkpoint, and the others by SIGKILL."""
        if fault == "API":
            _kill(self._api)
            self._start_api()
        elif fault == "worker":
            _kill(random.choice(self._workers))
        elif fault == "Redis":
            self._redis.kill()
            self._start_redis()
        else:
            self._postgres.crash()
            self._postgres.start()
        self.revive_workers()
