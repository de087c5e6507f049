"""The compose file's services, and faults in the middle of their fits.

Every accepted fit must end exactly once, with the numbers of an undisturbed run.
"""

import os
import re
import signal
import socket
import sqlite3
import subprocess
import time
from contextlib import closing, contextmanager
from datetime import datetime
from types import SimpleNamespace

import pytest
import redis

from tests.support.composed import DOCKERFILE, PASSWORD, SERVICES, Composed, Postgres, program
from tests.support.running import Service, body_of, detail_of, ergocert, eventually
from tests.support.samples import csv, weather

SPEC = {"target": "heat", "inputs": {"heat": [1, 2], "wind": [1]}, "network": {"depth": 1, "width": 4}}
LEASE_SECONDS = 2


def listens_beyond_localhost(port):
    """127.0.0.2 is this machine too, but a socket that is bound to 127.0.0.1 does not answer there."""
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.2", port)) == 0


@pytest.fixture(scope="module")
def stack(tmp_path_factory):
    """Brought up as the file's first lines say."""
    with Composed(tmp_path_factory.mktemp("composed"), lease_seconds=LEASE_SECONDS, threads=1) as stack:
        stack.start_redis()
        assert (done := stack.run("migrate")).returncode == 0, done.stderr
        stack.workers()
        stack.serve()
        stack.was_exposed = listens_beyond_localhost(stack.port)
        stack.ours = stack.client_with(stack.run("api", "ergocert", "keys", "add", "ours").stdout.strip())
        yield stack


def numbers(client, fit):
    certificate = body_of(client.get(f"/v1/fits/{fit['id']}/certificate"))
    return certificate["draws_sha256"], certificate["bounds"], fit["scores"]


@pytest.fixture(scope="module")
def calm(stack):
    """An undisturbed fit, on enough rows that it can be caught in the middle."""
    client, rows = stack.ours, 1000
    client.finished(client.submit(client.upload(weather(200)), **SPEC))  # compiles the kernel
    while True:
        data = csv(weather(rows))
        fit = client.finished(client.submit(client.upload(data), **SPEC))
        if (datetime.fromisoformat(fit["finished_at"]) - datetime.fromisoformat(fit["started_at"])).seconds >= 1:
            return SimpleNamespace(data=data, fit=fit, numbers=numbers(client, fit))
        rows *= 2


def ends_once(client, fit_id, calm):
    fit = client.finished(fit_id)
    assert fit["state"] == "succeeded", fit["error"]
    assert numbers(client, fit) == calm.numbers
    issued = body_of(client.get("/v1/certificates", params={"dataset": fit["spec"]["dataset"]}))["items"]
    assert [one["id"] for one in issued if one["fit"] == fit_id] == [fit["certificate"]]
    return fit


def submit(client, calm):
    return client.submit(client.upload(calm.data), **SPEC)


@contextmanager
def midway(stack, calm):
    """A fit under way, with its worker held still until the block ends, so that it cannot finish before the fault."""
    for _ in range(5):
        workers, fit = stack.workers(), submit(stack.ours, calm)
        stack.ours.under_way(fit)
        child = [
            line["pid"]
            for line in workers[0].logged()
            if (line.get("fit"), line["message"]) == (fit, "The fit started.")
        ][-1]
        (worker,) = (one for one in workers if one.popen.pid == os.getpgid(child))
        worker.signal_all(signal.SIGSTOP)
        try:
            if not stack.ours.fit(fit)["done"]:
                yield SimpleNamespace(id=fit, worker=worker, child=child)
                return
        finally:
            worker.signal_all(signal.SIGCONT)
    pytest.fail("every fit ended before it could be disturbed")


def test_the_file_has_no_root_and_no_default_secret():
    targets = DOCKERFILE.split("\nFROM installed AS ")[1:]
    assert [re.findall("^USER (.*)", target, re.M) for target in targets] == [["10001"]] * 2
    for name, service in SERVICES.items():
        assert service.get("user") in ({None} if "build" in service else {"postgres", "redis"})
        assert ("healthcheck" in service) == (service["restart"] != "no")
        assert ("ports" in service) == (name == "api")
        secrets = [value for key, value in service.get("environment", {}).items() if "PASSWORD" in key]
        assert all(value.startswith("${POSTGRES_PASSWORD:?") for value in secrets)


def test_its_commands_make_a_healthy_service_that_leaves_loopback_only_with_a_key(stack, calm):
    assert not stack.was_exposed
    eventually(lambda: listens_beyond_localhost(stack.port))
    detail_of(stack.client.get("/v1/fits"), 401)
    for name in ("postgres", "redis", "api", "worker"):
        eventually(lambda name=name: stack.is_healthy(name))


def test_the_apis_health_check_passes_a_proxy_by(stack, calm, monkeypatch):
    with socket.create_server(("127.0.0.1", 0)) as silent:
        for name in ("http_proxy", "HTTP_PROXY"):
            monkeypatch.setenv(name, f"http://127.0.0.1:{silent.getsockname()[1]}")
        for name in ("no_proxy", "NO_PROXY"):
            monkeypatch.delenv(name, raising=False)
        assert stack.is_healthy("api")


def test_the_gpu_worker_has_a_compiler_and_a_cache_that_it_owns():
    worker = SERVICES["gpu-worker"]
    image = DOCKERFILE.partition(f" AS {worker['build']['target']}\n")[2].partition("\nFROM ")[0]
    (cache,) = re.findall("^ENV TRITON_CACHE_DIR=(.*)", image, re.M)
    assert {"gcc", "libc6-dev"} <= set(image.split())
    assert (f"--owner ergocert {cache}" in image, f"kernels:{cache}" in worker["volumes"]) == (True, True)


def test_the_api_and_the_workers_sign_with_one_key_from_one_volume(stack, calm):
    assert len(stack.client.get("/v1/signing-keys").json()["items"]) == 1
    for name in ("api", "worker", "gpu-worker"):
        folder = SERVICES[name]["environment"]["ERGOCERT_SIGNING_KEY_FILE"].rpartition("/")[0]
        assert f"signing-key:{folder}" in SERVICES[name]["volumes"]
    assert (stack.folder / "keys" / "signing-key.pem").exists()


@pytest.mark.extended
def test_a_gpu_worker_with_no_gpu_says_so(stack, monkeypatch):
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", "")
    done = stack.run("gpu-worker")
    assert (done.returncode, "finds no CUDA device" in done.stderr) == (os.EX_CONFIG, True)


def test_a_pool_child_is_killed(stack, calm):
    with midway(stack, calm) as fit:
        os.kill(fit.child, signal.SIGKILL)
    assert ends_once(stack.ours, fit.id, calm)["attempts"] > 1


def test_a_worker_is_frozen_past_its_lease_and_resumed(stack, calm):
    stack.workers(at_least=2)
    with midway(stack, calm) as fit:
        eventually(lambda: stack.ours.fit(fit.id)["attempts"] > 1)
    stale = {"fit": fit.id, "pid": fit.child, "message": "The fit is no longer this worker's, so it stopped."}
    eventually(lambda: any(stale.items() <= line.items() for line in fit.worker.logged()))
    ends_once(stack.ours, fit.id, calm)


def test_every_worker_is_killed_and_the_fit_is_seen_to_wait(stack, calm):
    with midway(stack, calm) as fit:
        for worker in stack.workers():
            worker.kill()
    waiting = eventually(lambda: (found := stack.ours.fit(fit.id))["state"] == "queued" and found)
    assert waiting["progress"]["seconds_left"] is None
    assert float(re.search(r"^ergocert_oldest_queued_seconds (.*)", stack.client.get("/metrics").text, re.M)[1]) > 0
    stack.workers()
    assert ends_once(stack.ours, fit.id, calm)["attempts"] > 1


def test_a_worker_hands_its_fit_back_on_sigterm(stack):
    """The fit is far too long to have ended by itself."""
    workers = stack.workers()
    fit = stack.ours.submit(stack.ours.upload(weather(20_000)), **SPEC, effort="thorough")
    eventually(lambda: stack.ours.fit(fit)["state"] == "running")
    for worker in workers:
        worker.popen.terminate()
    assert [worker.popen.wait(120) for worker in workers] == [0] * len(workers)
    assert any((line.get("fit"), line["message"]) == (fit, "The fit was handed back.") for line in workers[0].logged())
    assert stack.ours.fit(fit)["state"] == "queued"
    eventually(lambda: "none is running" in stack.ours.fit(fit)["progress"]["waiting_for"])
    assert not stack.is_healthy("worker")
    assert stack.ours.delete(f"/v1/fits/{fit}").is_success


def test_the_api_is_killed(stack, calm):
    with midway(stack, calm) as fit:
        stack.api.kill()
    stack.serve()
    ends_once(stack.ours, fit.id, calm)


def test_redis_is_flushed_and_restarted(stack, calm):
    with midway(stack, calm) as running:
        queued = submit(stack.ours, calm)
        with redis.Redis("127.0.0.1", stack.redis_port) as broker:
            broker.flushall()
    ends_once(stack.ours, queued, calm)
    ends_once(stack.ours, running.id, calm)

    with midway(stack, calm) as running:
        stack.redis.kill()
    try:
        ends_once(stack.ours, running.id, calm)
        accepted = submit(stack.ours, calm)
        # A worker that had not yet gone idle takes it with no message.
        eventually(lambda: re.search("broker|succeeded", str(stack.ours.fit(accepted))))
    finally:
        stack.start_redis()
    ends_once(stack.ours, accepted, calm)


def test_postgres_is_restarted(stack, calm):
    with midway(stack, calm) as running:
        dataset = stack.ours.fit(queued := submit(stack.ours, calm))["spec"]["dataset"]
        stack.postgres.crash()
    try:
        for response in (stack.ours.post("/v1/fits", json={"dataset": dataset} | SPEC), stack.client.get("/readyz")):
            assert "database" in detail_of(response, 503)
            assert response.headers["retry-after"]
        assert not stack.is_healthy("api")
        assert stack.client.get("/healthz").is_success
        assert "ergocert_database_up 0" in stack.client.get("/metrics").text
        time.sleep(LEASE_SECONDS)
    finally:
        stack.postgres.start()
    ends_once(stack.ours, running.id, calm)
    ends_once(stack.ours, queued, calm)
    assert stack.ours.ids("fits", dataset=dataset) == [queued]


def assert_verifies(folder, settings, headers, fit_id, data):
    """From what a new server gives out."""
    with Service(folder, **settings) as restored:
        restored.serve()
        for name in ("certificate", "draws"):
            (folder / name).write_bytes(restored.client.get(f"/v1/fits/{fit_id}/{name}", headers=headers).content)
    (folder / "data.csv").write_bytes(data)
    done = ergocert("verify", "certificate", "--data", "data.csv", "--draws", "draws", folder=folder)
    assert (done.returncode, "measured losses" in done.stdout) == (0, True), done.stdout + done.stderr


@pytest.mark.extended
def test_a_dump_restored_on_another_postgres_gives_certificates_that_verify(stack, calm, tmp_path, monkeypatch):
    monkeypatch.setenv("PGPASSWORD", PASSWORD)
    dump = subprocess.check_output([program("pg_dump"), "--format=custom", stack.postgres.url])
    with Postgres("elsewhere", PASSWORD) as other:
        restore = [program("pg_restore"), "--no-owner", "--single-transaction", "--dbname", other.url]
        subprocess.run(restore, input=dump, check=True)
        settings = {"database_url": other.url, "broker_url": f"redis://127.0.0.1:{stack.redis_port}/0"}
        assert_verifies(tmp_path, settings, stack.ours.headers, calm.fit["id"], calm.data)


@pytest.mark.extended
def test_the_embedded_server_is_killed_and_its_backup_verifies(calm, tmp_path):
    with Service(tmp_path, lease_seconds=LEASE_SECONDS, threads=1) as service:
        service.serve()
        # Alone, its worker notices and hands the fit back. With all its children, the lease has to run out.
        for kill in (lambda: service.api.popen.kill(), lambda: service.api.kill()):
            for _ in range(5):  # on a busy machine, the fit may end before the fault
                service.client.under_way(fit := submit(service.client, calm))
                kill()
                service.api.popen.wait()
                service.serve()
                if ends_once(service.client, fit, calm)["attempts"] > 1:
                    break
            else:
                pytest.fail("no fit was disturbed")

        (copy := tmp_path / "elsewhere" / "data").mkdir(parents=True)
        with closing(sqlite3.connect(tmp_path / "data" / "ergocert.sqlite3")) as live:
            live.execute("VACUUM INTO ?", [str(copy / "ergocert.sqlite3")])
    assert_verifies(copy.parent, {}, {}, fit, calm.data)
