"""Certificates that are left to a worker."""

import ergocert
from tests.support.running import body_of, detail_of
from tests.support.samples import weather

QUESTION = {
    "target": "heat",
    "prediction": "wind",
    "horizon": 1,
    "by": "weekday",
    "interval": {},
    "labels": {"left": "to a worker"},
}
ISSUE = ("id", "issued_at", "ordinal", "warnings", "summary")  # the last two tell of the ordinal


def queue(client, dataset, **fields):
    return client.post("/v1/certificates?background=true", json={"dataset": dataset} | QUESTION | fields)


def test_a_worker_issues_the_certificate_that_the_api_would(client):
    dataset = client.upload(weather(400))
    accepted = queue(client, dataset)
    assert body_of(accepted, 202)["id"] == client.ids("jobs")[0]
    job = body_of(client.get(accepted.headers["location"], params={"wait": 60}))
    assert (job["state"], job["attempts"], job["error"]) == ("succeeded", 1, None)
    issued, at_once = body_of(client.get(f"/v1/certificates/{job['certificate']}")), client.certify(dataset, **QUESTION)
    assert issued | dict.fromkeys(ISSUE) == at_once | dict.fromkeys(ISSUE)
    assert at_once["ordinal"] == issued["ordinal"] + 1
    assert client.delete(accepted.headers["location"]).status_code == 204
    assert "/v1/jobs" in detail_of(client.get(accepted.headers["location"]), 404)
    assert client.get(f"/v1/certificates/{job['certificate']}/report").is_success


def test_the_client_waits_for_the_worker_and_finds_the_certificate(service, client):
    with ergocert.Client(f"http://127.0.0.1:{service.port}", trust_env=False) as ours:
        issued = ours.certify(client.upload(weather(200), name="Awaited"), "heat", "wind", horizon=1, background=True)
        assert next(ours.items("jobs"))["certificate"] == issued.id
        assert [one["id"] for one in ours.find("certificates", "awaited")] == [issued.id]


def test_a_job_is_no_fit_and_a_bad_spec_makes_none(client, dataset, fit):
    before = client.ids("jobs")
    assert "no such column" in detail_of(queue(client, dataset, prediction="absent"))
    assert client.ids("jobs") == before
    job = body_of(queue(client, own := client.upload(weather(200))), 202)["id"]
    assert body_of(client.get(f"/v1/jobs/{job}?wait=60"))["done"]
    assert client.ids("fits", dataset=own) == []
    for path in (f"fits/{job}", f"fits/{job}/forecast", f"jobs/{fit['id']}"):
        detail_of(client.get(f"/v1/{path}"), 404)
    for path in (f"fits/{job}", f"jobs/{fit['id']}"):
        detail_of(client.delete(f"/v1/{path}"), 404)
