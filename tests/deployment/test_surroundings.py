"""One service behind nginx under a prefix, on Postgres through PgBouncer, and on Redis over TLS.

Its host has no time-zone files, and has variables that are meant for another Celery app.
"""

import io
import re
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, closing, contextmanager

import httpx
import pandas as pd
import psycopg
import pytest
import redis
from sqlalchemy import exc, func, select, text

import ergocert
from ergocert.core.errors import SetupError
from ergocert.store import broker
from ergocert.store.database import Database, is_outage
from ergocert.store.settings import Settings
from tests.support import proxies
from tests.support.composed import Postgres
from tests.support.running import body_of, detail_of, eventually, free_port, running
from tests.support.samples import csv, weather
from tests.support.shared import ROOT

USER, PASSWORD = "ergocert", "only-for-this-test"


def manuals_location(port):
    (location,) = re.findall(r"```nginx\n(.*?)```", (ROOT / "docs/running.md").read_text(), re.DOTALL)
    return location.replace("127.0.0.1:8000", f"127.0.0.1:{port}")


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    folder = tmp_path_factory.mktemp("site")
    with ExitStack() as stack:
        postgres = stack.enter_context(Postgres(USER, PASSWORD))
        pooler = stack.enter_context(proxies.pgbouncer(postgres.port, USER, PASSWORD))
        tls = stack.enter_context(proxies.redis_with_tls(folder))
        settings = {
            "database_url": f"postgresql://{USER}:{PASSWORD}@127.0.0.1:{pooler}/{USER}",
            "broker_url": f"rediss://127.0.0.1:{tls}/0?ssl_ca_certs={folder / 'redis.crt'}",
        }
        with pytest.MonkeyPatch.context() as host:
            host.setenv("PYTHONTZPATH", "")
            for name in ("BROKER_URL", "BROKER_READ_URL", "BROKER_WRITE_URL", "RESULT_BACKEND"):
                host.setenv(f"CELERY_{name}", f"redis://127.0.0.1:{free_port()}/0")
            site = stack.enter_context(running("full", folder, root_path="/ergocert", threads=1, **settings))
        site.postgres, site.ours = postgres, site.team()
        site.dataset = site.ours.upload(weather(200))
        site.fit = site.ours.finished(site.ours.submit(site.dataset, target="heat", network={"depth": 0}))
        yield site


def test_a_fit_is_done_through_all_of_them(site):
    assert (site.fit["state"], site.fit["attempts"]) == ("succeeded", 1)
    assert [line for one in (site.api, *site.workers) for line in one.logged() if line["level"] == "error"] == []
    with redis.Redis.from_url(site.settings["broker_url"]) as client:
        assert client.keys("ergocert.rates*")


@pytest.mark.parametrize("strips", [True, False])
def test_behind_nginx_every_address_keeps_the_prefix_and_keys_are_checked(site, strips):
    location = manuals_location(site.port)
    assert f"{site.port}/;" in location
    with (
        proxies.nginx(location if strips else location.replace(f"{site.port}/;", f"{site.port};")) as port,
        httpx.Client(base_url=(base := f"http://127.0.0.1:{port}/ergocert/"), trust_env=False) as stranger,
        ergocert.Client(base, site.ours.headers["authorization"].split()[1], trust_env=False) as ours,
    ):
        detail_of(stranger.get("v1/fits"), 401)
        made = ours.request("POST", "/v1/datasets", content=csv(weather(10)))
        assert made.headers["location"] == f"/ergocert/v1/datasets/{made.json()['id']}"
        link = ours.request("POST", f"/v1/certificates/{site.fit['certificate']}/shares").json()["url"]
        assert link.startswith(f"{base}shared/")
        assert "With 95% confidence" in stranger.get(link).text
        assert ours.forecast(site.fit)["value"] is not None
        assert stranger.get("openapi.json").json()["servers"] == [{"url": "/ergocert"}]
        assert stranger.get("docs/").headers["location"] == f"{base}docs"
        for page in (stranger.get(""), stranger.get("docs")):
            files = re.findall(r'(?:src|href)="([^":#]+\.(?:js|css))"', page.text)
            assert {stranger.get(page.url.join(file)).status_code for file in files} == {200}


def test_no_statement_or_setting_stays_on_a_pooled_connection(site):
    for _ in range(10):
        with site.database.write() as session:
            assert session.scalar(text("SHOW idle_in_transaction_session_timeout")) == "30s"
            assert session.scalar(select(func.count()).select_from(text("pg_prepared_statements"))) == 0
    with psycopg.connect(site.settings["database_url"]) as neighbour:
        assert neighbour.execute("SHOW idle_in_transaction_session_timeout").fetchone() == ("0",)


def test_redis_is_refused_unless_its_certificate_is_trusted_and_names_its_host(site):
    def is_reached(url):
        settings = Settings(broker_url=url)
        with broker.connect(settings) as celery, broker.redis_client(settings, 60) as client:
            if broker.wake(celery, "unread"):
                return client.ping()
            with pytest.raises(redis.ConnectionError, match="certificate verify failed"):
                client.ping()
            return False

    trusting = site.settings["broker_url"]
    bare = trusting.partition("?")[0]
    assert is_reached(trusting)
    assert not is_reached(bare)
    assert not is_reached(trusting.replace("127.0.0.1", "localhost"))
    assert is_reached(f"{bare}?ssl_cert_reqs=CERT_NONE")
    with pytest.raises(SetupError, match="ssl_cert_reqs"):
        is_reached(f"{bare}?ssl_cert_reqs=requried")


def test_time_zones_need_no_files_on_the_host(site):
    times = pd.date_range("2024-03-09", periods=72, freq="h", tz="US/Eastern")
    pd.DataFrame({"time": times, "load": range(72)}).to_parquet(parquet := io.BytesIO())
    local = csv(pd.DataFrame({"time": times.tz_localize(None), "load": range(72)}))
    for data, query in ((parquet.getvalue(), {}), (local, {"timezone": "US/Eastern"})):
        found = body_of(site.ours.post("/v1/datasets", content=data, params=query), 201)["time"]
        assert (found["start"], found["gaps"]) == ("2024-03-09T05:00:00Z", 0)


def assert_is_an_outage(site, *more):
    asks = [lambda: site.client.get("/metrics"), lambda: site.client.get("/readyz"), *more]
    with ThreadPoolExecutor(len(asks)) as threads:
        metrics, *refusals = threads.map(lambda ask: ask(), asks)
    assert "ergocert_database_up 0" in metrics.text
    assert {(one.status_code, one.json().get("code")) for one in refusals} == {(503, "database_down")}
    assert site.client.get("/healthz").is_success


def assert_recovers(site):
    eventually(lambda: site.client.get("/readyz").is_success)
    eventually(lambda: site.ours.post("/v1/datasets", content=csv(weather(10))).is_success)


@contextmanager
def read_only(site):
    def set_to(value):
        admin.execute(f"ALTER SYSTEM SET default_transaction_read_only = {value}")
        admin.execute("SELECT pg_reload_conf()")
        eventually(lambda: admin.execute("SHOW transaction_read_only").fetchone() == (value,))

    with psycopg.connect(site.postgres.url, password=PASSWORD, autocommit=True) as admin:
        set_to("on")
        try:
            yield
        finally:
            set_to("off")


def test_a_read_only_database_is_an_outage_and_can_still_be_read(site):
    with read_only(site):
        eventually(lambda: not site.client.get("/readyz").is_success)
        assert_is_an_outage(
            site,
            lambda: site.ours.post("/v1/datasets", content=csv(weather(10))),
            lambda: site.ours.delete(f"/v1/fits/{site.fit['id']}"),
        )
        assert site.ours.fit(site.fit["id"])["done"]
    assert_recovers(site)


def test_a_database_that_hangs_is_an_outage(site):
    direct = Settings(database_url=site.postgres.url.replace("@", f":{PASSWORD}@") + "?connect_timeout=2")
    with closing(Database(direct.model_copy(update={"database_timeout_seconds": 3}))) as database:

        def query_while_frozen():
            with database.read() as session:
                session.execute(select(1))
                site.postgres.freeze()
                session.execute(select(2))

        try:
            with pytest.raises(exc.OperationalError, match="no answer in 3 seconds") as silence:
                query_while_frozen()
            assert is_outage(silence.value)
            assert_is_an_outage(site, lambda: site.ours.get(f"/v1/fits/{site.fit['id']}?wait=60"))
        finally:
            site.postgres.thaw()
    assert_recovers(site)


def test_the_urls_own_time_limits_hold(site):
    for query, expected in (("", "5"), ("?connect_timeout=17", "17")):
        with (
            closing(Database(Settings(database_url=site.settings["database_url"] + query))) as database,
            database.engine.connect() as connection,
        ):
            assert connection.connection.driver_connection.info.get_parameters()["connect_timeout"] == expected
