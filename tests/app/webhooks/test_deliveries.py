"""Webhooks, against a receiver that the test starts."""

import base64
import hmac
import json
import logging
import os
import signal
import threading
import time
from contextlib import contextmanager, nullcontext, suppress
from email.utils import formatdate
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import httpx
import pytest
from sqlalchemy import select

from ergocert.app.library.client import Client
from ergocert.app.library.frames import records_of
from ergocert.core.errors import InputError
from ergocert.store import webhooks
from ergocert.store.proxies import proxy_for
from ergocert.store.settings import Settings
from ergocert.store.tables import Delivery, Webhook
from ergocert.worker.deliveries import Sender
from tests.app.monitors.test_observations import BAD, PAST, Monitor
from tests.support.running import body_of, detail_of, eventually, running


@contextmanager
def receiver(*answers):
    """It gives these statuses, and then 204. A pair is a status with its Retry-After.

    An event in their place holds that request until it is set.
    """
    received, answers = [], list(answers)

    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            received.append((self.path, dict(self.headers), self.rfile.read(int(self.headers["Content-Length"]))))
            if isinstance(answer := answers.pop(0) if answers else 204, threading.Event):
                answer.wait(60)
                return
            status, retry_after = answer if isinstance(answer, tuple) else (answer, "")
            self.send_response(status)
            self.send_header("Retry-After", retry_after)
            self.send_header("Location", "/moved")
            self.end_headers()

        def log_message(self, *_):
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        try:
            yield f"http://127.0.0.1:{server.server_port}/hook", received
        finally:
            server.shutdown()


@contextmanager
def webhook(client, url, *events):
    made = body_of(client.post("/v1/webhooks", json={"url": url, "events": events}), 201)
    try:
        yield made
    finally:
        assert client.delete(f"/v1/webhooks/{made['id']}").status_code == 204


def deliveries(client, hook):
    return body_of(client.get(f"/v1/webhooks/{hook['id']}/deliveries"))["items"]


def test_an_alarm_is_signed_retried_with_one_id_and_never_redirected(client):
    with receiver(307, 500) as (url, received), webhook(client, url, "monitor.alarm") as hook:
        assert "secret" not in client.get("/v1/webhooks").text
        monitor = Monitor(client, client.upload(PAST), interval=None)
        for frame in (BAD[:-20], BAD[-20:], BAD):
            body_of(monitor.post(frame))
        (delivery,) = eventually(lambda: [one for one in deliveries(client, hook) if one["state"] == "delivered"])
        assert deliveries(client, hook) == [delivery]
    assert [attempt["status"] for attempt in delivery["log"]] == [307, 500, 204]
    assert {(path, headers["webhook-id"]) for path, headers, _ in received} == {("/hook", delivery["id"])}
    _, headers, body = received[-1]
    signed = f"{headers['webhook-id']}.{headers['webhook-timestamp']}.".encode() + body
    digest = hmac.digest(base64.b64decode(hook["secret"].removeprefix("whsec_")), signed, "sha256")
    assert headers["webhook-signature"] == f"v1,{base64.b64encode(digest).decode()}"
    assert (json.loads(body)["type"], json.loads(body)["data"]["certificate"]) == ("monitor.alarm", monitor.id)


def test_fits_are_announced(client, dataset):
    spec = {"dataset": dataset, "target": "heat", "effort": "quick", "network": {"depth": 0}}
    with receiver() as (url, received), webhook(client, url, "fit.succeeded", "fit.cancelled"):
        waiting = body_of(client.post("/v1/fits", json=spec, params={"device": "cuda"}), 202)["id"]
        body_of(client.post(f"/v1/fits/{waiting}/cancel"))
        done = client.finished(client.submit(**spec))
        eventually(lambda: len(received) >= 2)
    events = [json.loads(body) for _, _, body in received]
    assert [(one["type"], one["data"]["fit"]) for one in events] == [
        ("fit.cancelled", waiting),
        ("fit.succeeded", done["id"]),
    ]
    assert events[1]["data"]["certificate"] == done["certificate"]


@pytest.mark.parametrize(
    ("url", "is_allowed"),
    [
        ("https://Hooks.invalid/a?b=c", True),
        ("https://eu.ours.invalid", True),
        ("http://one.invalid:8080/", True),
        ("http://one.invalid/", False),
        ("https://notours.invalid", False),
        ("https://hooks.invalid.theirs.invalid", False),
        ("https://hooks.invalid@theirs.invalid", False),
        ("ftp://hooks.invalid", False),
        ("hooks.invalid", False),
    ],
)
def test_only_the_operators_hosts_are_allowed(url, is_allowed):
    """Nothing is sent."""
    for hosts, passes in (("hooks.invalid, *.ours.invalid,one.invalid:8080", is_allowed), ("", False)):
        with nullcontext() if passes else pytest.raises(InputError):
            webhooks.check_url(Settings(webhook_hosts=hosts), url)


def test_a_refusal_names_the_setting(client):
    assert "ERGOCERT_WEBHOOK_HOSTS" in detail_of(client.post("/v1/webhooks", json={"url": "https://theirs.invalid"}))


@pytest.mark.slow
@pytest.mark.extended
def test_nothing_is_lost_when_the_service_is_killed_during_a_post_or_a_delivery(tmp_path):
    held = threading.Event()
    with (
        receiver(held) as (url, received),
        running("embedded", tmp_path, webhook_hosts="127.0.0.1", lease_seconds=1) as service,
    ):
        client = service.client
        hook = body_of(client.post("/v1/webhooks", json={"url": url, "events": ["monitor.alarm"]}), 201)
        monitor = Monitor(client, client.upload(PAST), interval=None)
        body_of(monitor.post(BAD[:-100]))
        eventually(lambda: received)

        def post_last():
            with suppress(httpx.TransportError):
                client.post(monitor.route, json={"rows": records_of(BAD[-100:])})

        (posting := threading.Thread(target=post_last)).start()
        workers = [line["pid"] for line in service.api.logged() if line["message"].startswith("The worker has started")]
        service.api.kill()
        for pid in workers:
            with suppress(ProcessLookupError):
                os.kill(pid, signal.SIGKILL)
        posting.join()
        held.set()
        service.serve()
        assert body_of(client.get(f"/v1/certificates/{monitor.id}/monitor"))["rows"] in (2900, 3000)
        assert body_of(monitor.post(BAD[-100:]))["rows"] == 3000
        (delivery,) = eventually(lambda: [one for one in deliveries(client, hook) if one["state"] == "delivered"])
    assert [headers["webhook-id"] for _, headers, _ in received] == [delivery["id"]] * 2


def test_one_teams_slow_receivers_leave_room_for_anothers(database):
    settings, release = Settings(webhook_hosts="127.0.0.1"), threading.Event()
    with receiver(*[release] * 9) as (slow, _), receiver() as (quick, received):
        with database.write() as session:
            for team, urls in (("slow", [slow] * 9), ("quick", [quick])):
                for url in urls:
                    webhooks.create(session, settings, team, url, ["fit.failed"])
                webhooks.emit(session, team, "fit.failed", {})
        (sender := Sender(database, settings)).start_due()
        with database.read() as session:
            begun = session.scalars(select(Delivery.team).where(Delivery.attempts > 0)).all()
        eventually(lambda: received)
        sender.stop()
        release.set()
        sender._threads.shutdown()
    assert sorted(begun) == ["quick", "slow", "slow", "slow"]


def send(database, url, events, until):
    """Emit events for a new webhook, and send them. It gives the deliveries once `until` holds of the first."""
    settings = Settings(webhook_hosts="127.0.0.1", webhook_retry_seconds=1e-6)
    with database.write() as session:
        hook = webhooks.create(session, settings, team := os.urandom(8).hex(), url, ["fit.failed"])
        for _ in range(events):
            webhooks.emit(session, team, "fit.failed", {})
    sender = Sender(database, settings)

    def look():
        with database.read() as session:
            return session.scalars(select(Delivery).filter_by(webhook_id=hook.id).order_by(Delivery.number)).all()

    eventually(lambda: sender.start_due() or until(look()[0]))
    sender._threads.shutdown()
    return look()


def test_an_ipv6_range_in_no_proxy_stops_nothing_and_no_url_is_logged(database, monkeypatch, caplog):
    caplog.set_level(logging.DEBUG)
    with receiver() as (proxy, proxied), receiver(500) as (url, received):
        monkeypatch.setenv("http_proxy", proxy.removesuffix("/hook"))
        monkeypatch.setenv("no_proxy", "fd00::/8, 127.0.0.0/8")
        send(database, f"{url}?token=hush", 1, lambda one: one.state == "delivered")
        with Client(url) as python:
            python.request("POST", "/")
        assert (len(received), proxied) == (3, [])
        monkeypatch.setenv("no_proxy", "fd00::/8")
        send(database, url, 1, lambda one: one.state == "delivered")
        assert [path for path, _, _ in proxied] == [url]
    assert "A delivery failed. The answer was 500." in caplog.text
    assert "hush" not in caplog.text


def test_no_proxy_takes_names_ports_and_ranges(monkeypatch):
    """Nothing is sent."""
    monkeypatch.setenv("https_proxy", "proxy.invalid:3128")
    monkeypatch.setenv("no_proxy", ".ours.invalid,one.invalid:8443,fd00::/8,::1")
    hosts = ("eu.ours.invalid", "one.invalid:8443", "[fd00::7]", "[::1]:8443", "one.invalid", "[2001:db8::1]")
    assert [proxy_for(httpx.URL(f"https://{host}")) for host in hosts] == [None] * 4 + ["http://proxy.invalid:3128"] * 2


def test_a_failure_before_anything_is_sent_counts_and_is_logged(database, monkeypatch, caplog):
    monkeypatch.setenv("http_proxy", "nonsense://127.0.0.1")
    monkeypatch.setenv("no_proxy", "fd00::/8")
    with receiver() as (url, received):
        (delivery,) = send(database, url, 1, lambda one: one.state == "failed")
    assert (delivery.attempts, len(delivery.log), received) == (9, 9, [])
    assert caplog.text.count("A delivery failed. It could not be sent: ValueError.") == 9


def test_410_disables_a_webhook_and_retry_after_pauses_it(database):
    with receiver(410) as (url, received):
        gone = send(database, url, 2, lambda one: one.log)
        assert ([one.state for one in gone], len(received)) == (["failed", "failed"], 1)
    with database.write() as session:
        webhooks.emit(session, gone[0].team, "fit.failed", {})
        assert len(session.scalars(select(Delivery)).all()) == 2
        assert session.scalar(select(Webhook.disabled_at))

    for asked, seconds in (("3600", 3600), (formatdate(time.time() + 7200, usegmt=True), 7200), ("9" * 400, 86_400)):
        with receiver((429, asked)) as (url, received):
            first, second = send(database, url, 2, lambda one: one.log)
        assert first.due_at - time.time() == pytest.approx(seconds, abs=300)
        assert (len(received), second.attempts) == (1, 0)
