"""Idempotency-Key, filters, and what a queued fit says, in both modes."""

import uuid
from concurrent.futures import ThreadPoolExecutor
from datetime import timedelta

import pytest
from sqlalchemy import update

from ergocert.store import tables
from tests.support.running import UNUSED_HOOK, body_of, detail_of, eventually
from tests.support.samples import csv, scored, weather

QUESTION = {"target": "defaulted", "prediction": "score"}


@pytest.fixture(scope="module")
def loans(client):
    return client.upload(scored(300).drop(columns="date"))


@pytest.fixture
def once():
    return {"Idempotency-Key": str(uuid.uuid4())}


@pytest.fixture
def park(client):
    """Submits fits that stay queued, since they ask for a kind of worker that is not running."""
    parked = []

    def submit(dataset, **spec):
        response = client.post("/v1/fits?device=cuda", json={"dataset": dataset, "target": "heat"} | spec)
        parked.append(body_of(response, 202)["id"])
        return parked[-1]

    yield submit
    for fit in parked:
        client.delete(f"/v1/fits/{fit}")


def test_every_post_that_creates_makes_one_record_for_one_key(client, dataset, fit, loans):
    ids = {"certificate_id": client.certify(loans, **QUESTION)["id"], "fit_id": fit["id"], "dataset_id": dataset}
    later = scored(100, seed=1)[["defaulted", "score"]]  # they end the promise, so that it can be renewed
    body_of(client.post(f"/v1/certificates/{ids['certificate_id']}/observations", content=csv(later)))
    longer, question = client.upload(weather()[:1500]), {"json": {"dataset": loans} | QUESTION}
    # Each with the list that it adds to, if that is another, and its request.
    creations = [
        ("datasets", None, {"content": csv(weather(10))}),
        ("datasets/{dataset_id}/rows", "datasets", {"content": csv(weather()[1200:1210])}),
        ("fits", None, {"json": {"dataset": dataset, "target": "heat"}, "params": {"device": "cuda"}}),
        ("fits/{fit_id}/refit", "fits", {"json": {"dataset": longer}}),
        ("certificates", None, question),
        ("certificates", "jobs", question | {"params": {"background": True}}),
        ("certificates/{certificate_id}/shares", None, {}),
        ("certificates/{certificate_id}/renew", "certificates", {}),
        ("webhooks", None, {"json": {"url": UNUSED_HOOK, "events": ["monitor.alarm"]}}),
    ]
    posts = {
        path: route["post"] for path, route in body_of(client.get("/openapi.json"))["paths"].items() if "post" in route
    }
    creating = {path[4:] for path, post in posts.items() if {"201", "202"} & set(post["responses"])}
    assert creating == {pattern for pattern, _, _ in creations}

    for pattern, listed, request in creations:
        path, request["headers"] = pattern.format(**ids), {"Idempotency-Key": str(uuid.uuid4())}
        before = client.ids(noun := listed or path, limit=100)
        with ThreadPoolExecutor(4) as threads:
            answers = [threads.submit(client.post, f"/v1/{path}", **request) for _ in range(4)]
        first = client.post(f"/v1/{path}", **request)
        assert first.status_code in (201, 202)
        bodies = [body_of(answer.result(), first.status_code) for answer in answers]
        assert {body["id"] for body in bodies} == {first.json()["id"]}
        # What a worker has taken up changes between the answers.
        assert bodies == [first.json()] * 4 or listed in ("fits", "jobs")
        assert client.ids(noun, limit=101) == [first.json()["id"], *before]
        if noun in ("fits", "jobs", "webhooks"):
            assert client.delete(f"/v1/{noun}/{first.json()['id']}").is_success


def test_a_key_is_for_one_request_and_one_day(service, client, once):
    data = csv(weather(10))
    detail_of(client.post("/v1/datasets", content=b"", headers=once))
    first = body_of(client.post("/v1/datasets", content=data, headers=once), 201)["id"]
    for path, other in (("datasets", csv(weather(11))), ("datasets?name=x", data), ("fits", b"{}")):
        assert "different request" in detail_of(client.post(f"/v1/{path}", content=other, headers=once))
    client.delete(f"/v1/datasets/{first}")
    assert "now deleted" in detail_of(client.post("/v1/datasets", content=data, headers=once), 409)

    with service.database.write() as session:
        session.execute(update(tables.IdempotencyRecord).values(created_at=tables.now() - timedelta(hours=25)))
    assert body_of(client.post("/v1/datasets", content=data, headers=once), 201)["id"] != first


def test_observations_with_no_time_count_once_for_one_key(client, loans, once):
    path = f"/v1/certificates/{client.certify(loans, **QUESTION)['id']}/observations"
    body = {"rows": scored(20, seed=1).drop(columns="date").to_dict("records")}
    with ThreadPoolExecutor(4) as threads:
        counts = list(threads.map(lambda _: body_of(client.post(path, json=body, headers=once))["rows"], range(4)))
    assert counts == [20] * 4
    assert body_of(client.post(path, json=body))["rows"] == 40


def test_fits_are_filtered_by_state_data_set_and_label(client, park):
    one, two = (client.upload(weather(200)) for _ in range(2))
    first, second = park(one, labels={"site": "a=b 'é'%", "run": "1"}), park(one, labels={"run": "1"})
    third = park(two, labels={"run": "2"})
    client.post(f"/v1/fits/{second}/cancel")
    assert client.ids("fits", dataset=one) == [second, first]
    assert client.ids("fits", dataset=one, state="cancelled") == [second]
    assert client.ids("fits", state=["queued", "cancelled"], limit=3) == [third, second, first]
    assert client.ids("fits", label="run=1") == [second, first]
    assert client.ids("fits", label=["run=1", "site=a=b 'é'%"]) == [first]
    assert client.ids("fits", label="run=%") == []
    cursor = body_of(client.get("/v1/fits?label=run=1&limit=1"))["next"]
    assert client.ids("fits", label="run=1", cursor=cursor) == [first]
    assert "name=value" in detail_of(client.get("/v1/fits?label=run"))
    assert "'queued'" in detail_of(client.get("/v1/fits?state=done"))


def test_certificates_are_filtered_by_data_set_and_label(client, loans):
    other = client.upload(scored(300, seed=2))
    first, second = (client.certify(one, **QUESTION, labels={"model": "v2"})["id"] for one in (loans, other))
    assert client.ids("certificates", label="model=v2") == [second, first]
    assert client.ids("certificates", dataset=other) == [second]


def test_a_queued_fit_says_what_it_waits_for(client, dataset, park):
    eventually(lambda: body_of(client.get("/readyz"))["workers"])
    assert client.fit(park(dataset))["progress"]["waiting_for"] == "a cuda worker: none is running."
    fits = [client.submit(dataset, target="heat", effort="thorough") for _ in range(3)]
    client.under_way(fits[0])
    waits = [client.fit(fit)["progress"]["waiting_for"] for fit in fits]
    for fit in reversed(fits):
        client.delete(f"/v1/fits/{fit}")
    assert waits[0] is None
    assert waits[2].startswith("a free worker: 1 running, and 2 of your team's fits queued ahead")


@pytest.mark.parametrize(
    ("path", "body", "expected"),
    [
        ("datasets?time=date&time=none", "a\n1\n", "`time` is given as 'date' and as 'none'"),
        ("certificates?background=true&background=false", "{}", "`background` is given as 'true' and as 'false'"),
        ("certificates?horizon=14", "{}", "no query parameter 'horizon'"),
        ("fits/{fit}/predict?predictor=mean", "{}", "no query parameter 'predictor'. It takes none."),
        ("certificates", '{"prediction": "a", "prediction": "b"}', "'prediction' twice"),
        ("fits/{fit}/predict", '{"rows": [{"heat": 1, "heat": 2}]}', "'heat' twice"),
        ("fits/{fit}/forecast?predictor=mean", '{"predictor": "draw"}', "'mean' in the query and 'draw' in the body"),
        ("datasets/{dataset}/rows?allow_gap=true", '{"rows": [{}], "allow_gap": false}', "`allow_gap` is 'True' in"),
        ("datasets?separator=;", '[{"a": 1}, {"a": 2}]', "`separator` does not apply"),
    ],
)
def test_nothing_that_a_request_gives_is_dropped(client, dataset, fit, path, body, expected):
    response = client.post("/v1/" + path.format(fit=fit["id"], dataset=dataset), content=body)
    assert expected in detail_of(response, 422)


def test_a_list_may_be_repeated_and_a_page_takes_any_query(client):
    assert client.get("/v1/fits?label=a=b&label=c=d&limit=1&limit=1").status_code == 200
    assert client.get("/?from=mail&from=chat").status_code == 200
