"""What a deletion removes, what it keeps for other records, and when it is refused."""

import pytest
from sqlalchemy import select

from ergocert.app.library.client import Client, ServiceError
from ergocert.store.tables import Base
from tests.support.running import body_of, detail_of
from tests.support.samples import csv, shops, weather

FRAME = weather(400)
LINEAR = {"target": "heat", "inputs": {"heat": [1]}, "network": {"depth": 0}}


def tables_naming(service, record_id):
    """The tables that hold a row of this record, or of a part of it."""
    with service.database.read() as session:
        return {
            name
            for name, table in Base.metadata.tables.items()
            for column in {"id", "owner", "certificate_id"} & set(table.c.keys())
            if session.scalar(select(table.c[column]).where(table.c[column] == record_id).limit(1))
        }


def test_a_deleted_certificate_leaves_nothing_and_still_counts_as_a_try(service, client):
    dataset, question = (
        client.upload(FRAME[:300]),
        {"target": "heat", "prediction": "wind", "horizon": 1, "labels": {"a": "b"}},
    )
    certificate = client.certify(dataset, **question)
    with Client(str(client.base_url), trust_env=False) as python:
        python.observe(certificate, FRAME[300:])
        link = python.share(certificate, expires_at="2999-01-01")
        assert [one["id"] for one in python.shares(certificate)] == [link["id"]]
        parts = {"certificates", "monitors", "checkpoints", "observations", "shares", "labels", "blobs"}
        assert tables_naming(service, certificate["id"]) >= parts
        python.delete(certificate)
        with pytest.raises(ServiceError, match="There is no certificate"):
            python.delete(certificate)
    assert tables_naming(service, certificate["id"]) == set()
    detail_of(client.get(link["url"]), 404)
    assert client.certify(dataset, **question)["ordinal"] == certificate["ordinal"] + 1


@pytest.mark.parametrize("service", ["embedded"], indirect=True)
def test_a_series_whose_observations_are_deleted_is_named_no_more(service, client):
    frame = shops(3, 60)[["shop", "day", "sales"]]
    past, later = frame[frame.day < "2024-02-25"], frame[frame.day >= "2024-02-25"]
    fit = client.finished(client.submit(client.upload(past, series_by="shop"), target="sales", network={"depth": 0}))
    observations, forecast = f"/v1/certificates/{fit['certificate']}/observations", f"/v1/fits/{fit['id']}/forecast"
    body_of(client.post(observations, content=csv(later.replace({"S0": "typo", "S1": "new"}))))
    assert "typo" in client.get(forecast).text
    assert client.delete(observations, params={"series": "typo"}).status_code == 204
    assert "typo" not in client.get(forecast).raise_for_status().text
    assert {row["shop"] for row in body_of(client.get(observations))["items"]} == {"new", "S2"}


def test_what_another_fit_needs_is_kept_or_named(service, client):
    dataset = client.upload(FRAME[:200])
    old = client.finished(client.submit(dataset, **LINEAR))
    fit, certificate = f"/v1/fits/{old['id']}", f"/v1/certificates/{old['certificate']}"
    spec = LINEAR | {"dataset": client.upload(FRAME), "baseline": {"fit": old["id"]}}
    waiting = body_of(client.post("/v1/fits?device=cuda", json=spec), 202)["id"]
    for path in (fit, certificate):
        assert waiting in detail_of(client.delete(path), 409)
    client.delete(f"/v1/fits/{waiting}")

    assert client.delete(f"/v1/datasets/{dataset}").status_code == 204
    detail_of(client.get(f"/v1/datasets/{dataset}/table"), 404)
    assert dataset not in client.ids("datasets")
    body_of(client.post(f"{certificate}/observations", content=csv(FRAME[200:])))
    new = client.finished(body_of(client.post(f"{fit}/refit"), 202)["id"])
    assert (new["state"], new["rows"]["total"]) == ("succeeded", 399)

    assert client.delete(fit).status_code == 204
    assert client.delete(f"{certificate}/observations").status_code == 204
    assert body_of(client.get(f"{certificate}/observations"))["items"] == []
    assert client.get(f"/v1/fits/{new['id']}/forecast").is_success
    client.delete(f"/v1/datasets/{new['spec']['dataset']}")
    assert tables_naming(service, dataset) == {"blobs"}

    assert client.delete(f"/v1/certificates/{new['certificate']}").status_code == 204
    assert client.fit(new["id"])["certificate"] is None
    assert "certificate was deleted" in detail_of(client.get(f"/v1/fits/{new['id']}/forecast"), 409)
    assert "certificate was deleted" in detail_of(client.get(f"/v1/fits/{new['id']}/details"), 409)
    assert client.get(f"/v1/fits/{new['id']}/draws?format=json").is_success
    assert tables_naming(service, dataset) | tables_naming(service, new["spec"]["dataset"]) == set()
