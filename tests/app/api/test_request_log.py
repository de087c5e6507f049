"""Logs and metrics."""

from prometheus_client.parser import text_string_to_metric_families
from sqlalchemy import update

from ergocert.store import tables
from tests.support.running import body_of, detail_of, eventually
from tests.support.samples import weather

PRIVATE = "patient_zero"


def metrics(client):
    families = text_string_to_metric_families(client.get("/metrics").text)
    return {(one.name, *sorted(one.labels.values())): one.value for family in families for one in family.samples}


def test_logs_are_json_with_ids_and_none_of_the_users_data(shared):
    ours, (worker,) = shared.team("logged"), shared.workers
    dataset = ours.upload(weather(200).rename(columns={"rain": PRIVATE}), name=PRIVATE)
    spec = {"dataset": dataset, "target": PRIVATE, "effort": "quick", "labels": {PRIVATE: PRIVATE}}
    fit = ours.finished(body_of(ours.post("/v1/fits", json=spec, headers={"X-Request-ID": "mine-1"}), 202)["id"])
    for path in (f"/v1/fits/{PRIVATE}", f"/v1/fits?label={PRIVATE}", f"/{PRIVATE}"):
        assert ours.get(path).is_client_error

    # The message of this error quotes the text of the user.
    with shared.database.write() as session:
        spoil = update(tables.StoredFit).where(tables.StoredFit.id == fit["id"])
        session.execute(spoil.values(scores={"holdout": PRIVATE}))
    failed = ours.get(f"/v1/fits/{fit['id']}")
    assert "unexpected error" in detail_of(failed, 500)

    def lines_of(process, **ids):
        return [line for line in process.logged() if ids.items() <= line.items()]

    eventually(lambda: lines_of(shared.api, request=failed.headers["x-request-id"], route="/v1/fits/{fit_id}"))
    assert lines_of(shared.api, request=failed.headers["x-request-id"], error="ValidationError")[0]["trace"]
    assert lines_of(shared.api, request="mine-1", fit=fit["id"], team="logged", route="/v1/fits", status=202)
    eventually(lambda: len(lines_of(worker, fit=fit["id"], attempt=1)) == 2)
    for process in (shared.api, worker):
        text = process.log.read_text()
        assert PRIVATE not in text
        assert all(line.startswith("{") for line in text.splitlines())
    assert PRIVATE not in ours.get("/metrics").text


def test_metrics_count_requests_fits_and_workers(client, dataset):
    eventually(lambda: body_of(client.get("/readyz"))["workers"])
    before = metrics(client)
    parked = client.post("/v1/fits?device=cuda", json={"dataset": dataset, "target": "heat"})
    after = metrics(client)
    client.delete(parked.headers["location"])
    assert after["ergocert_fits", "queued"] == before["ergocert_fits", "queued"] + 1
    assert (after["ergocert_workers", "cpu"], after["ergocert_workers", "cuda"]) == (1, 0)
    assert min(after[f"ergocert_{name}",] for name in ("database_up", "stored_bytes", "oldest_queued_seconds")) > 0
    submissions = ("ergocert_requests_total", "/v1/fits", "202", "POST")
    eventually(lambda: metrics(client).get(submissions, 0) > before.get(submissions, 0))
