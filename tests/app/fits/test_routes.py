import json

import numpy as np
import pandas as pd
import pytest
from sqlalchemy import update

from ergocert.core.model import Model
from ergocert.store import tables
from tests.support.running import body_of, detail_of
from tests.support.samples import weather

LONG = {"target": "heat", "effort": "thorough"}


def test_a_finished_fit_has_its_model_scores_and_certificate(client, fit):
    certificate = body_of(client.get(f"/v1/fits/{fit['id']}/certificate"))
    assert (certificate["id"], certificate["fit"], len(certificate["bounds"])) == (fit["certificate"], fit["id"], 8)
    assert certificate == body_of(client.get(f"/v1/certificates/{fit['certificate']}"))
    assert fit["model"]["inputs"][2] == {"column": "wind", "lag": 1}
    assert fit["scores"]["holdout"]["mean"]["rmse"] < 0.6 * fit["scores"]["holdout"]["naive"]["rmse"]
    assert (fit["attempts"], fit["progress"]["fraction"]) == (1, 1)
    assert client.fit(fit["id"]) == client.fit(fit["id"], wait=1) == fit


def test_the_draws_come_as_safetensors_or_json(client, fit):
    model = Model.from_safetensors(client.get(f"/v1/fits/{fit['id']}/draws").content)
    assert body_of(client.get(f"/v1/fits/{fit['id']}/draws?format=json"))["weights"] == model.weights.tolist()
    assert model.shares.sum() == pytest.approx(1)


def test_a_dry_run_fills_in_the_defaults_and_queues_nothing(client, dataset):
    before = body_of(client.get("/v1/fits"))
    answer = body_of(client.post("/v1/fits?dry_run=true", json={"dataset": dataset, "target": "rain"}))
    assert answer["spec"]["inputs"] == "auto"
    assert (answer["spec"]["loss"], answer["spec"]["seasons"]) == ("logistic", [7, 365.25])
    assert answer["rows"] == {"total": 1192, "training": 1192, "holdout": 600, "left_out": 8}
    assert body_of(client.get("/v1/fits")) == before


@pytest.mark.parametrize(
    ("fields", "cause"),
    [
        ({"target": "heet"}, "Did you mean 'heat'"),
        ({"inputs": {"heat": [0]}}, "at lag 0"),
        ({"to": "2020-01-02"}, "Too few rows"),
        ({"delta": float("nan")}, "NaN"),
        ({"inputs": {"heat": list(range(1, 600))}}, "the limit is 500"),
        ({"network": {"depth": 3, "width": 200}}, "the limit is 10,000"),
        ({"horizen": 2}, "Did you mean 'horizon'"),
        ({"dataset": "ds_none"}, "There is no data set"),
        ({"dependence": {"basis": "finite_state"}}, "continuous"),
    ],
)
def test_a_bad_spec_names_its_cause_and_queues_nothing(client, dataset, fields, cause):
    before = body_of(client.get("/v1/fits"))
    assert cause in detail_of(
        client.post("/v1/fits", content=json.dumps({"dataset": dataset, "target": "heat"} | fields))
    )
    assert body_of(client.get("/v1/fits")) == before


def test_a_running_fit_can_be_cancelled_and_the_next_one_starts(client, dataset):
    first, second = client.submit(dataset, **LONG), client.submit(dataset, **LONG)
    client.under_way(first)
    assert client.fit(second, wait=0.2)["progress"]["waiting_for"]
    assert "still running" in detail_of(client.get(f"/v1/fits/{first}/certificate"), 409)
    assert "still need this data set" in detail_of(client.delete(f"/v1/datasets/{dataset}"), 409)

    assert body_of(client.post(f"/v1/fits/{first}/cancel"))["state"] == "cancelled"
    client.under_way(second)
    assert client.delete(f"/v1/fits/{second}").status_code == 204
    assert "cancelled" in detail_of(client.get(f"/v1/fits/{first}/draws"), 409)
    detail_of(client.get(f"/v1/fits/{second}"), 404)


def test_a_job_that_fails_says_why_and_the_worker_lives_on(service, client):
    dataset, small = client.upload(weather(200, seed=1)), {"target": "rain", "inputs": {"heat": [0]}}
    blocker = client.submit(dataset, **LONG)
    spoiled, sound = client.submit(dataset, **small), client.submit(dataset, **small)
    with service.database.write() as session:
        session.execute(
            update(tables.StoredFit).where(tables.StoredFit.id == spoiled).values(spec={"dataset": "", "target": "x"})
        )
    client.post(f"/v1/fits/{blocker}/cancel")

    failed = client.finished(spoiled)
    assert (failed["state"], failed["certificate"]) == ("failed", None)
    assert "no such column" in failed["error"]

    # A certificate outlives its fit and its data set.
    certificate = client.finished(sound)["certificate"]
    assert client.delete(f"/v1/fits/{sound}").is_success
    assert client.delete(f"/v1/datasets/{dataset}").is_success
    assert body_of(client.get(f"/v1/certificates/{certificate}"))["fit"] == sound


def test_a_large_data_set_is_checked_by_its_columns_and_prepared_by_a_worker(client):
    values = np.random.default_rng(0).normal(size=100_001).round(2)
    dataset = client.upload(pd.DataFrame({"y": values, "kind": ["a"] * 100_000 + ["b"]}))
    assert "Did you mean 'y'" in detail_of(client.post("/v1/fits", json={"dataset": dataset, "target": "yy"}))
    assert "Did you mean 'y'" in detail_of(
        client.post("/v1/certificates?background=true", json={"dataset": dataset, "target": "yy", "prediction": "y"})
    )
    # Its second label is far past the rows that the API reads.
    found = body_of(client.post("/v1/fits?dry_run=true", json={"dataset": dataset, "target": "kind"}))
    assert (found["rows"], found["spec"]["target"]) == (None, "kind")
    failed = client.finished(client.submit(dataset, target="y", to=3, inputs={"y": [1]}))
    assert (failed["state"], failed["error"][:12]) == ("failed", "Too few rows")
