"""Short views, and searching."""

import pytest

from tests.support.running import body_of, detail_of
from tests.support.samples import weather

LISTS = ("datasets", "fits", "certificates", "monitors")


def short(client, noun, **query):
    return body_of(client.get(f"/v1/{noun}", params=query | {"view": "short"}))["items"]


@pytest.fixture(scope="module")
def made(client):
    dataset = client.upload(weather(300).rename(columns={"heat": "Wärme"})[:280], name="Straße 100%")
    spec = {"target": "Wärme", "labels": {"Site": "Nørd"}, "requirements": [{"at_most": 1000, "claim": "observed"}]}
    certificate = client.certify(dataset, prediction="wind", horizon=1, **spec)
    queued = body_of(client.post("/v1/fits?device=cuda", json={"dataset": dataset} | spec), 202)["id"]
    client.post(f"/v1/fits/{queued}/cancel")
    return {"datasets": dataset, "fits": queued, "certificates": certificate["id"], "monitors": certificate["id"]}


def test_a_short_fit_and_certificate_say_what_the_whole_certificate_does(client, fit):
    whole = body_of(client.get(f"/v1/certificates/{fit['certificate']}"))
    (certificate,), (listed,) = (short(client, noun, q=fit["id"]) for noun in ("certificates", "fits"))
    for item in (certificate, listed):
        assert (item["dataset"], item["dataset_name"], item["target"]) == (whole["dataset"]["id"], "weather", "heat")
        assert (item["headline"], item["metric"], item["verdict"]) == (whole["headline"], whole["metric"], None)
        assert item["empirical"] in [
            one["empirical"] for one in whole["bounds"] if one["bound"] == item["headline"]["bound"]
        ]
    assert (certificate["fit"], listed["certificate"], listed["state"]) == (fit["id"], whole["id"], "succeeded")


def test_short_items_of_a_data_set_an_unfinished_fit_and_a_monitor(client, made):
    rows = weather(300).rename(columns={"heat": "Wärme"})[280:].to_dict("records")
    status = body_of(client.post(f"/v1/certificates/{made['monitors']}/observations", json={"rows": rows}))
    dataset, fit, certificate, monitor = (short(client, noun, q=made[noun])[0] for noun in LISTS)
    assert (dataset["name"], dataset["rows"], dataset["step"]) == ("Straße 100%", 280, "P1D")
    assert (fit["state"], fit["headline"], fit["labels"]) == ("cancelled", None, {"Site": "Nørd"})
    assert certificate["verdict"] == "passed"
    assert (monitor["rows"], monitor["alarm"]) == (20, status["alarm"]["state"])
    assert all(monitor[name] == status[name] for name in ("state", "limit", "empirical", "data_through"))


@pytest.mark.parametrize("noun", LISTS)
def test_a_search_finds_names_targets_labels_and_ids_in_any_case(client, made, noun):
    def found(text):
        return [item["id"] for item in short(client, noun, q=text)]

    asked = [] if noun == "datasets" else ["WÄRME", "site=NØRD", "nørd strasse", made["datasets"]]
    for text in ("STRASSE", "100%", made[noun].upper(), made[noun][-10:], *asked):
        assert found(text) == [made[noun]], text
    for text in ("strasse elsewhere", "s_rasse", "str%e"):
        assert found(text) == []
    assert len(body_of(client.get(f"/v1/{noun}?q=strasse"))["items"]) == 1
    assert "'short'" in detail_of(client.get(f"/v1/{noun}?view=brief"))
