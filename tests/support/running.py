"""The real service, as processes of its own, and a client for it."""

import json
import os
import signal
import socket
import subprocess
import sys
import time
import uuid
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

import httpx
import psycopg
import pytest
import redis
from sqlalchemy import make_url

from ergocert.store import keys
from ergocert.store.database import Database
from ergocert.store.settings import Settings
from tests.support.samples import csv, weather

POSTGRES = os.environ.get("ERGOCERT_TEST_POSTGRES", "postgresql://postgres@127.0.0.1:5432/postgres")
REDIS = os.environ.get("ERGOCERT_TEST_REDIS", "redis://127.0.0.1:6379/0")
ERGOCERT = str(Path(sys.executable).with_name("ergocert"))
# No event is ever sent to it.
UNUSED_HOOK = "https://hooks.invalid/ergocert"
DASHBOARD = "https://dash.example.org"


def lacking(what):
    (pytest.fail if os.environ.get("CI") else pytest.skip)(f"NOT TESTED: {what}")


def clean_environment(**settings):
    inherited = {name: value for name, value in os.environ.items() if not name.startswith("ERGOCERT_")}
    return inherited | {f"ERGOCERT_{name.upper()}": str(value) for name, value in settings.items()}


def ergocert(*arguments, folder=None, **settings):
    command, environment = [ERGOCERT, *map(str, arguments)], clean_environment(**settings)
    return subprocess.run(command, env=environment, cwd=folder, capture_output=True, text=True, check=False)


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as probe:
        return probe.getsockname()[1]


def eventually(look, seconds=120):
    """The first true answer of `look`. The limit only ends a hang."""
    deadline = time.monotonic() + seconds
    while not (found := look()):
        assert time.monotonic() < deadline, "it never happened"
        time.sleep(0.05)
    return found


@contextmanager
def postgres_database():
    try:
        admin = psycopg.connect(POSTGRES, autocommit=True, connect_timeout=3)
    except psycopg.OperationalError:
        lacking("there is no Postgres where ERGOCERT_TEST_POSTGRES points")
    name = f"ergocert_test_{uuid.uuid4().hex}"
    with admin:
        admin.execute(f"CREATE DATABASE {name}")
        try:
            yield make_url(POSTGRES).set(database=name).render_as_string(hide_password=False)
        finally:
            admin.execute(f"DROP DATABASE {name} WITH (FORCE)")


@contextmanager
def redis_queue():
    with redis.Redis.from_url(REDIS, socket_connect_timeout=3) as client:
        try:
            client.ping()
        except redis.RedisError:
            lacking("there is no Redis where ERGOCERT_TEST_REDIS points")
        name = f"ergocert-test-{uuid.uuid4().hex}"
        try:
            yield name
        finally:
            queues = (name, f"{name}.cpu", f"{name}.cuda")
            client.delete(*queues, *(f"_kombu.binding.{queue}" for queue in queues), *client.keys(f"{name}.rates*"))


class Process:
    """A command in a process group of its own, so that its children end with it."""

    def __init__(self, command, environment, log, **options):
        self.log = log
        with log.open("ab") as file:
            self.popen = subprocess.Popen(
                command, env=environment, stdout=file, stderr=file, cwd=log.parent, start_new_session=True, **options
            )

    def logged(self):
        """The whole lines of its log that are JSON."""
        return [json.loads(line) for line in self.log.read_text().split("\n")[:-1] if line.startswith("{")]

    def signal_all(self, number):
        with suppress(ProcessLookupError):
            os.killpg(self.popen.pid, number)

    def kill(self):
        self.signal_all(signal.SIGKILL)
        self.popen.wait()


def body_of(response, status=200):
    assert response.status_code == status, response.text
    return response.json()


def detail_of(response, status=422):
    assert response.headers["content-type"] == "application/problem+json", response.text
    return body_of(response, status)["detail"]


class Client(httpx.Client):
    def __init__(self, port, **options):
        super().__init__(base_url=f"http://127.0.0.1:{port}", timeout=120, trust_env=False, **options)

    def upload(self, frame, **parameters):
        data = frame if isinstance(frame, bytes) else csv(frame)
        return body_of(self.post("/v1/datasets", content=data, params=parameters), 201)["id"]

    def submit(self, dataset, **spec):
        quick = {"dataset": dataset, "effort": "quick", "holdout": None if "backtest" in spec else 0.2}
        return body_of(self.post("/v1/fits", json=quick | spec), 202)["id"]

    def fit(self, fit_id, **parameters):
        return body_of(self.get(f"/v1/fits/{fit_id}", params=parameters))

    def finished(self, fit_id):
        return eventually(lambda: (fit := self.fit(fit_id, wait=10))["done"] and fit, 300)

    def under_way(self, fit_id):
        return eventually(lambda: (fit := self.fit(fit_id))["progress"]["fraction"] > 0 and fit)

    def certify(self, dataset, **spec):
        return body_of(self.post("/v1/certificates", json={"dataset": dataset} | spec), 201)

    def ids(self, noun, **filters):
        return [item["id"] for item in body_of(self.get(f"/v1/{noun}", params=filters))["items"]]

    def one_of_each(self):
        """The ids, by their names in routes."""
        dataset = self.upload(weather(200))
        fit = self.finished(self.submit(dataset, target="rain", inputs={"heat": [1]}))
        share = body_of(self.post(f"/v1/certificates/{fit['certificate']}/shares"), 201)["id"]
        hook = body_of(self.post("/v1/webhooks", json={"url": UNUSED_HOOK, "events": ["monitor.alarm"]}), 201)["id"]
        ids = {"dataset_id": dataset, "fit_id": fit["id"], "certificate_id": fit["certificate"], "share_id": share}
        question = {"dataset": dataset, "target": "wind", "prediction": "heat", "horizon": 1}
        job = body_of(self.post("/v1/certificates?background=true", json=question), 202)["id"]
        eventually(lambda: body_of(self.get(f"/v1/jobs/{job}?wait=10"))["done"])
        return ids | {"webhook_id": hook, "job_id": job}


class Service(ExitStack):
    """With a `broker_url` it is the full service, and otherwise the embedded one."""

    def __init__(self, folder, **settings):
        super().__init__()
        self.folder, self.port, self.settings = folder, free_port(), {"data_dir": folder / "data"} | settings
        self.client = self.enter_context(Client(self.port))
        self.database = Database(Settings(**self.settings))
        self.callback(self.database.close)

    def start(self, *arguments, **settings):
        environment = clean_environment(**self.settings | settings)
        process = Process([ERGOCERT, *arguments], environment, self.folder / f"{arguments[0]}.log")
        self.callback(process.kill)
        return process

    def client_with(self, secret):
        return self.enter_context(Client(self.port, headers={"Authorization": f"Bearer {secret}"}))

    def team(self, name=None):
        """A client with a new key."""
        with self.database.write() as session:
            return self.client_with(keys.add(session, name or uuid.uuid4().hex)[1])

    def serve(self):
        self.api = self.start("serve", "--port", str(self.port))
        self.wait_until_up()

    def wait_until_up(self):
        def is_up():
            assert self.api.popen.poll() is None, self.api.log.read_text()
            with suppress(httpx.TransportError):
                return self.client.get("/healthz").is_success

        eventually(is_up)


@contextmanager
def running(mode, folder, workers=1, **settings):
    with ExitStack() as stack:
        if mode == "full" and "broker_url" not in settings:
            database, queue = stack.enter_context(postgres_database()), stack.enter_context(redis_queue())
            settings |= {"database_url": database, "broker_url": REDIS, "queue": queue}
        service = stack.enter_context(Service(folder, **settings))
        if mode == "full":
            assert (done := ergocert("migrate", **service.settings)).returncode == 0, done.stderr
            service.workers = [service.start("worker") for _ in range(workers)]
        service.serve()
        yield service
