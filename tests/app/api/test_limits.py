"""Each team's limits, and fits that cannot finish."""

import asyncio
import json
import os
import re
import resource
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, suppress
from pathlib import Path

import pytest
from sqlalchemy import text
from sqlalchemy.exc import DBAPIError
from typer.testing import CliRunner

from ergocert.app.analysis.work_limit import dependence_work
from ergocert.app.api.rate_limits import RateLimits
from ergocert.app.cli import cli
from ergocert.app.library.client import Client
from ergocert.core.errors import QuotaError, SetupError
from ergocert.core.spec import Spec
from ergocert.store.database import is_disk_full
from ergocert.store.settings import Settings, load_settings
from tests.support.running import REDIS, Service, body_of, detail_of, free_port, redis_queue, running
from tests.support.samples import csv, weather
from tests.support.shared import ROOT


def refusal(response):
    assert int(response.headers["retry-after"]) >= 1
    return detail_of(response, 429)


def test_a_team_cannot_race_past_its_limit_of_queued_fits(shared):
    def submit(client, dataset, key):
        spec = {"dataset": dataset, "target": "heat"}
        return client.post("/v1/fits?device=cuda", json=spec, headers={"Idempotency-Key": str(key)})

    ours, theirs = shared.team(), shared.team()
    dataset = ours.upload(weather(200))
    with ThreadPoolExecutor(8) as threads:
        answers = list(threads.map(lambda key: submit(ours, dataset, key), range(8)))
    accepted = [key for key, answer in enumerate(answers) if answer.is_success]
    assert len(accepted) == len(ours.ids("fits")) == 3
    assert "ERGOCERT_MAX_QUEUED_FITS" in refusal(submit(ours, dataset, "more"))
    assert body_of(submit(ours, dataset, accepted[0]), 202)["id"] == answers[accepted[0]].json()["id"]
    body_of(submit(theirs, theirs.upload(weather(200)), accepted[0]), 202)

    ours.post(f"/v1/fits/{ours.ids('fits')[0]}/cancel")
    body_of(submit(ours, dataset, "more"), 202)


def test_a_team_that_is_full_can_delete_and_go_on(shared):
    ours, data = shared.team(), csv(weather(15_000))
    first = ours.upload(data)
    assert "ERGOCERT_MAX_STORED_BYTES" in refusal(ours.post("/v1/datasets", content=data))
    assert ours.ids("datasets") == [first]
    shared.team().upload(data)
    ours.delete(f"/v1/datasets/{first}")
    ours.upload(data)


def test_a_teams_own_quota_holds_for_it_alone_and_counts_its_certificates(shared):
    ours, theirs = shared.team("thrifty"), shared.team()
    dataset = ours.upload(weather(200))
    before = body_of(ours.get("/v1/team/storage"))["stored_bytes"]
    certificate = ours.certify(dataset, target="heat", prediction="wind", horizon=1)
    environment = {f"ERGOCERT_{name.upper()}": str(value) for name, value in shared.settings.items()}
    assert CliRunner().invoke(cli, ["teams", "quota", "thrifty", "2kB"], env=environment).exit_code == 0
    assert re.search(r"thrifty +[\d,]+ +2,000\n", CliRunner().invoke(cli, ["teams", "list"], env=environment).stdout)
    storage = body_of(ours.get("/v1/team/storage"))
    assert (storage["max_stored_bytes"], storage["stored_bytes"] > before + len(json.dumps(certificate))) == (
        2000,
        True,
    )
    assert "quota of 2,000" in refusal(ours.post("/v1/datasets", content=csv(weather(10))))
    theirs.upload(weather(200))
    ours.delete(f"/v1/certificates/{certificate['id']}")
    assert body_of(ours.get("/v1/team/storage"))["stored_bytes"] == before


def test_a_seed_or_a_name_past_its_limit_is_refused_at_once(client, dataset):
    def check(seed):
        return client.post("/v1/fits?dry_run=true", json={"dataset": dataset, "target": "heat", "seed": seed})

    assert body_of(check(2**53 - 1))["spec"]["seed"] == 2**53 - 1
    assert body_of(check(2**53), 422)["fields"] == ["seed"]
    assert Spec.read({"dataset": dataset, "target": "heat", "seed": 2**60}).seed == 2**60

    def upload(frame, **options):
        return client.post("/v1/datasets", content=csv(frame), params=options)

    named = body_of(upload(weather(10).assign(site="n" * 1000), series_by="site"), 201)["id"]
    too_long = weather(10).assign(site="n" * 100_000)
    for response in (
        upload(too_long, series_by="site"),
        upload(weather(10).rename(columns={"heat": "h" * 1001})),
        client.post(f"/v1/datasets/{named}/rows", json={"rows": too_long.to_dict("records")}),
    ):
        assert "the limit of 1,000" in detail_of(response)
        assert len(response.text) < 500


@pytest.mark.skipif(sys.platform != "linux", reason="it limits the files of a running process")
def test_a_full_disk_is_called_so_loses_nothing_and_needs_no_restart(tmp_path):
    """A limit on the size of each file stands in for the disk's."""

    def limit_files(size):
        for folder in Path("/proc").glob("[0-9]*"):
            with suppress(ProcessLookupError):
                if os.getpgid(int(folder.name)) == service.api.popen.pid:
                    resource.prlimit(int(folder.name), resource.RLIMIT_FSIZE, (size, resource.RLIM_INFINITY))

    with running("embedded", tmp_path) as service:
        client = service.client
        kept = client.upload(weather(200))
        limit_files((tmp_path / "data" / "ergocert.sqlite3").stat().st_size)
        # The first does not fit in the database, and the others not in their temporary files.
        large = csv(weather(200)) * 1000
        for body in ({"content": csv(weather(1000))}, {"content": large}, {"files": {"file": large}}):
            problem = body_of(client.post("/v1/datasets", **body), 503)
            assert (problem["code"], "disk is full" in problem["detail"]) == ("disk_full", True)
        assert client.ids("datasets") == [kept]
        limit_files(resource.RLIM_INFINITY)
        later = client.upload(weather(1000))
        assert client.ids("datasets") == [later, kept]
        assert client.get(f"/v1/datasets/{kept}/table").is_success


def test_each_databases_own_report_of_a_full_disk_is_recognised(database):
    statements = {
        "sqlite": ["PRAGMA max_page_count = 1", "CREATE TABLE filler AS SELECT zeroblob(1000000)"],
        "postgresql": ["DO $$ BEGIN RAISE disk_full; END $$"],
    }

    def failure_of(*sent):
        try:
            with database.write() as session:
                for statement in sent:
                    session.execute(text(statement))
        except DBAPIError as error:
            return error

    assert is_disk_full(failure_of(*statements[database.engine.dialect.name]))
    assert not is_disk_full(failure_of("SELECT * FROM nothing_at_all"))


def test_a_rate_allows_a_minutes_worth_at_once_and_more_when_it_said(monkeypatch):
    now, limits = [100.0], RateLimits(Settings(max_reads_per_minute=7))
    monkeypatch.setattr(time, "time", lambda: now[0])

    async def read(times):
        for _ in range(times):
            await limits.count("ours", "GET")

    async def use():
        await read(7)
        now[0] += 51
        with pytest.raises(QuotaError) as refused:
            await read(1)
        assert refused.value.retry_seconds == 9
        now[0] += 9
        await read(7)
        with pytest.raises(QuotaError):
            await read(1)

    asyncio.run(use())


def test_api_processes_count_a_rate_together_and_alone_without_redis():
    async def allowed(url, queue):
        both = [RateLimits(Settings(broker_url=url, queue=queue, max_writes_per_minute=7)) for _ in range(2)]
        asks = [one.count(team, "POST") for one in both for team in ["ours"] * 10 + ["theirs"]]
        outcomes = await asyncio.gather(*asks, return_exceptions=True)
        assert all(one.retry_seconds > 1 for one in outcomes if one)
        return outcomes.count(None)

    with redis_queue() as queue:
        assert asyncio.run(allowed(REDIS, queue)) == 7 + 2
    assert asyncio.run(allowed(f"redis://127.0.0.1:{free_port()}", "unused")) == 14 + 2


def test_rates_are_each_teams_own_and_a_fit_or_body_too_large_is_refused(shared, tmp_path):
    limits = {"max_reads_per_minute": 1, "max_writes_per_minute": 4, "max_fit_work": 200_000}
    limits |= {"max_json_bytes": 1000, "max_upload_bytes": 100_000}
    limits |= {"max_dependence_work": 50_000, "max_certificate_work": 5000}
    with closing(Service(tmp_path, **shared.settings | limits)) as service:
        service.serve()
        ours, theirs = service.team(), service.team()
        assert ours.get("/v1/fits").is_success
        assert "ERGOCERT_MAX_READS_PER_MINUTE" in refusal(ours.get("/v1/fits"))
        spec = {"dataset": theirs.upload(weather(1000)), "target": "heat", "network": {"width": 8}}
        spec["inputs"] = {"heat": [1, 2, 3], "wind": [1], "rain": [1]}
        for query in ("", "?dry_run=true"):
            detail = detail_of(theirs.post(f"/v1/fits{query}", json=spec | {"effort": "thorough"}))
            assert "too large to finish" in detail
            assert "Use quick effort" in detail
        body_of(theirs.post("/v1/fits?dry_run=true", json=spec | {"effort": "quick"}))
        assert theirs.ids("fits") == []
        for path, setting in (("fits", "MAX_JSON_BYTES"), ("datasets", "MAX_UPLOAD_BYTES")):
            sender, large = service.team(), b"1\n" * 100_000
            for body in ({"content": large}, {"content": iter([large])}, {"files": {"file": large}}):
                assert setting in detail_of(sender.post(f"/v1/{path}", **body), 413)
        asked = {"dataset": (asker := service.team()).upload(weather(1000))}
        refused = body_of(asker.post("/v1/dependence", json=asked), 422)
        assert (refused["code"], "at most 1 in `columns`" in refused["detail"]) == ("over_budget", True)
        body_of(asker.post("/v1/dependence", json=asked | {"columns": ["heat"]}))
        asked = {
            "dataset": (asker := service.team()).upload(weather(1000)),
            "target": "heat",
            "prediction": "wind",
            "horizon": 1,
        }
        assert "?background=true" in detail_of(asker.post("/v1/certificates", json=asked))
        body_of(asker.post("/v1/certificates?background=true", json=asked), 202)
        body_of(asker.post("/v1/certificates", json=asked | {"to": weather(1000).date[799]}), 201)
        answers = [ours.post("/v1/fits/none/cancel") for _ in range(8)]
        assert [answer.status_code for answer in answers[:4]] == [404] * 4
        assert "ERGOCERT_MAX_WRITES_PER_MINUTE" in refusal(next(one for one in answers if one.status_code != 404))


def test_the_client_leaves_a_certificate_past_the_budget_to_the_workers(shared, tmp_path):
    with closing(Service(tmp_path, **shared.settings | {"max_certificate_work": 5000})) as service:
        service.serve()
        key = service.team().headers["authorization"].removeprefix("Bearer ")
        with Client(f"http://127.0.0.1:{service.port}", key, trust_env=False) as client:
            certificate = client.certify(client.upload(weather(1000)), "heat", "wind", horizon=1)
            assert [job["certificate"] for job in client.items("jobs")] == [certificate.id]


def test_by_default_hundreds_of_long_columns_are_past_the_budget_and_one_of_millions_of_rows_is_not():
    limit = Settings().max_dependence_work
    assert dependence_work(5_000_000, 1) < limit < dependence_work(20_000, 300)


def test_origins_are_read_as_people_type_them():
    typed = "https://Dash.example.org:443/, http://localhost:3000"
    assert load_settings(allowed_origins=typed).origins == ["https://dash.example.org", "http://localhost:3000"]
    with pytest.raises(SetupError, match=r"ERGOCERT_ALLOWED_ORIGINS.*no path"):
        load_settings(allowed_origins="dash.example.org")


def test_the_manual_names_every_setting():
    manual = (ROOT / "docs" / "running.md").read_text()
    assert [name for name in Settings.model_fields if f"`{name.upper()}`" not in manual] == []
