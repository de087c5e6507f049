"""An expired promise is renewed from the observations, and one monitor watches the whole line."""

import numpy as np
import pytest

import ergocert
from tests.app.webhooks.test_deliveries import deliveries, receiver, webhook
from tests.support.running import body_of, detail_of
from tests.support.samples import shops, weather


def observe(client, certificate, frame, **options):
    rows = frame.astype(dict.fromkeys(frame.select_dtypes("datetime"), str)).to_dict("records")
    return body_of(client.post(f"/v1/certificates/{certificate}/observations", json={"rows": rows, **options}))


def mismatches(client, certificate, folder):
    path = f"/v1/certificates/{certificate['id']}"
    (folder / "evidence.csv").write_bytes(client.get(f"{path}/evidence").content)
    signed = {"signature": body_of(client.get(f"{path}/signature")), "keys": body_of(client.get("/v1/signing-keys"))}
    return ergocert.verify(certificate, evidence=folder / "evidence.csv", **signed).mismatches


def flags(client, noun, certificate):
    (found,) = body_of(client.get(f"/v1/{noun}", params={"view": "short", "q": certificate}))["items"]
    return found["promise"], found["promise_expired"], found["renewed_by"], found["stale"]


def test_a_broken_promise_is_renewed_at_the_new_level(client, tmp_path):
    frame = shops(4, 200, seed=21)
    day = np.tile(np.arange(200), 4)
    frame["sales"] = frame.guess + (frame.sales - frame.guess) * np.where(day >= 140, 3, 1)
    spec = {
        "target": "sales",
        "prediction": "guess",
        "horizon": 1,
        "period": 21,
        "baseline": {"lag": 7},
        "by": "region",
    }
    first = client.certify(client.upload(frame[day < 140], series_by="shop"), **spec)["id"]
    observe(client, first, frame[(day >= 140) & (day < 160)])
    assert "Post the outcomes up to then" in detail_of(client.post(f"/v1/certificates/{first}/renew"), 409)
    with receiver() as (url, _), webhook(client, url, "promise.ended") as hook:
        broken = observe(client, first, frame[day == 160])["promise"]
        assert [one["payload"]["data"]["promise"] for one in deliveries(client, hook)] == [broken | {"course": []}]
    assert flags(client, "certificates", first) == flags(client, "monitors", first) == ("broken", True, None, False)

    second = body_of(client.post(f"/v1/certificates/{first}/renew"), 201)
    assert (second["renews"]["certificate"], second["ordinal"], bool(second["comparisons"])) == (first, 1, True)
    assert second["headline"]["bound"] > broken["measured"]
    assert mismatches(client, second, tmp_path) == []
    assert client.get(f"/v1/certificates/{second['id']}/report").status_code == 200
    assert flags(client, "certificates", first) == ("broken", False, second["id"], False)

    observe(client, second["id"], frame[day > 160])
    status = observe(client, first, frame[day == 150].assign(sales=lambda rows: rows.guess), replace=True)
    assert [status["promise"][name] for name in ("certificate", "state", "predictions")] == [second["id"], "held", 84]
    assert status["earlier_promises"][0]["measured"] < broken["measured"]
    assert second["id"] in detail_of(client.delete(f"/v1/certificates/{first}"), 409)
    client.delete(f"/v1/certificates/{second['id']}")
    assert body_of(client.get(f"/v1/certificates/{first}/monitor"))["promise"]["certificate"] == first
    assert client.delete(f"/v1/certificates/{first}").status_code == 204


def test_a_fits_promise_is_renewed_from_its_own_later_forecasts(client, tmp_path):
    frame, spec = weather(400, seed=22), {"target": "heat", "inputs": {"heat": [1], "wind": [1]}, "estimator": "erm"}
    fit = client.finished(client.submit(client.upload(frame[:350]), **spec, network={"depth": 0}))
    status = observe(client, fit["certificate"], frame[350:])
    first = body_of(client.get(f"/v1/certificates/{fit['certificate']}"))
    second = body_of(client.post(f"/v1/certificates/{first['id']}/renew"), 201)
    errors = first["scores"]["holdout"]["network"]["mae"], status["uncapped"]
    expected = np.average(errors, weights=[first["rows"]["holdout"], 50])
    assert (second["renews"]["fit"], second["scores"]["holdout"]["external"]["mae"]) == (
        fit["id"],
        pytest.approx(expected),
    )
    assert mismatches(client, second, tmp_path) == []
