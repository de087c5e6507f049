"""Each team's limits, and fits that cannot finish."""

import asyncio
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import pytest

from ergocert.app.analysis.work_limit import dependence_work
from ergocert.app.api.rate_limits import RateLimits
from ergocert.app.library.client import Client
from ergocert.core.errors import QuotaError, SetupError
from ergocert.store.settings import Settings, load_settings
from tests.support.running import REDIS, Service, body_of, detail_of, free_port, redis_queue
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
        asked = {"dataset": (asker := service.team()).upload(weather(1000)), "target": "heat", "prediction": "wind"}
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
            certificate = client.certify(client.upload(weather(1000)), "heat", "wind")
            assert [job["certificate"] for job in client.items("jobs")] == [certificate.id]


def test_by_default_hundreds_of_long_columns_are_past_the_budget_and_one_of_any_length_is_not():
    limit = Settings().max_dependence_work
    assert dependence_work(Settings().max_rows, 1) < limit < dependence_work(20_000, 300)


def test_origins_are_read_as_people_type_them():
    typed = "https://Dash.example.org:443/, http://localhost:3000"
    assert load_settings(allowed_origins=typed).origins == ["https://dash.example.org", "http://localhost:3000"]
    with pytest.raises(SetupError, match=r"ERGOCERT_ALLOWED_ORIGINS.*no path"):
        load_settings(allowed_origins="dash.example.org")


def test_the_manual_names_every_setting():
    manual = (ROOT / "docs" / "running.md").read_text()
    assert [name for name in Settings.model_fields if f"`{name.upper()}`" not in manual] == []
