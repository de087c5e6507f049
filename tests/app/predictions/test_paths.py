"""Paths, intervals and many series, over HTTP."""

import io

import numpy as np
import pandas as pd
import pytest

import ergocert
from ergocert.app.library.frames import records_of
from tests.support.running import body_of, detail_of
from tests.support.samples import demand, load, shops

LINEAR = {"network": {"depth": 0}, "interval": {"level": 0.9}}


def succeeded(client, dataset, **spec):
    fit = client.finished(client.submit(dataset, **LINEAR, **spec))
    assert fit["state"] == "succeeded", fit["error"]
    return fit


def observe(client, certificate, frame):
    return body_of(client.post(f"/v1/certificates/{certificate}/observations", json={"rows": records_of(frame)}))


def figures(path):
    return np.array([[entry[name] for name in ("value", "lower", "upper")] for entry in path])


def test_a_path_from_upload_to_monitor(client):
    frame = load(24 * 40)
    past, later, future = frame[:-96], frame[-96:-24], frame[-24:]
    dataset = client.upload(pd.concat([past, later[:24].assign(load=np.nan)]))
    fit = succeeded(client, dataset, target="load", steps=24, every=24, known_ahead=["promo"])
    route = f"/v1/fits/{fit['id']}/forecast"
    first = body_of(client.get(route))
    assert (first["time"], first["value"], len(first["path"])) == (
        "2024-02-06T00:00:00Z",
        first["path"][0]["value"],
        24,
    )
    assert len(fit["scores"]["by_step"]) == 24

    assert observe(client, fit["certificate"], later[:30])["rows"] == 1
    monitor = observe(client, fit["certificate"], later[30:])
    assert (monitor["rows"], monitor["interval"]["predictions"]) == (3, 72)
    assert "Send its value for 9 Feb 2024" in body_of(client.get(route))["reason"]
    rows = records_of(future[["time", "promo"]])
    assert "step 24. This needs 'promo'" in detail_of(client.post(route, json={"rows": rows[:-1]}))
    path = body_of(client.post(route, json={"rows": rows}))["path"]
    as_csv = pd.read_csv(io.StringIO(client.post(route, json={"rows": rows}, params={"format": "csv"}).text))
    assert as_csv[["value", "lower", "upper"]].to_numpy() == pytest.approx(figures(path))
    with ergocert.Client(str(client.base_url), trust_env=False) as library:
        offline = library.download(fit).forecast(frame[:-24], future=future)
        assert library.forecast(fit, future=future)["path"] == path
    assert figures(offline["path"]) == pytest.approx(figures(path))
    report = client.get(f"/v1/certificates/{fit['certificate']}/report").text
    assert ("Errors by step" in report, "The 90% intervals" in report) == (True, True)


def test_intervals_around_an_own_model_adapt(client):
    frame = demand(24 * 40)
    spec = {"target": "demand", "prediction": "forecast", "steps": 24, "every": 24}
    dataset = client.upload(frame[:-120])
    certificate = client.certify(dataset, **spec, interval={"level": 0.8})["id"]

    def ask(rows, which=certificate):
        return client.post(f"/v1/certificates/{which}/interval", json={"rows": records_of(rows[["time", "forecast"]])})

    calm = body_of(ask(frame[-120:-96]))["predictions"]
    assert [(entry["step"], entry["value"]) for entry in calm] == list(enumerate(frame.forecast[-120:-96], 1))
    assert np.diff(figures(calm)[:, 1:]).mean() == pytest.approx(2 * 1.28, rel=0.25)
    wild = frame[-120:-24].assign(demand=lambda rows: rows.forecast + 5 * (rows.demand - rows.forecast))
    assert observe(client, certificate, wild)["interval"]["miss_rate"] > 0.3
    assert np.diff(figures(body_of(ask(frame[-24:]))["predictions"])[:, 1:]).mean() > 4
    assert "is known already" in detail_of(ask(frame[-48:]))
    assert "has no intervals" in detail_of(ask(frame[-24:], client.certify(dataset, **spec)["id"]))


def test_many_series_from_upload_to_monitor(client):
    frame = shops(5, 130).drop(columns="guess").replace({"shop": {"S4": "=S4"}})
    past, later = frame[frame.day < "2024-05-01"], frame[frame.day >= "2024-05-01"]
    dataset = client.upload(past, series_by="shop")
    assert body_of(client.get(f"/v1/datasets/{dataset}"))["series"] == {"by": ["shop"], "count": 5}
    listed = body_of(client.get(f"/v1/datasets/{dataset}/series", params={"limit": 2, "cursor": 2}))
    assert ([one["series"]["shop"] for one in listed["items"]], listed["next"]) == (["S2", "S3"], 4)

    fit = succeeded(client, dataset, target="sales", steps=2, totals=[{"name": "regions", "by": ["region"]}])
    route, certificate = f"/v1/fits/{fit['id']}/forecast", fit["certificate"]
    page = body_of(client.get(route, params={"limit": 3}))
    assert (len(page["path"]), len(body_of(client.get(route, params={"cursor": page["next"]}))["path"])) == (6, 4)
    assert "No such series" in detail_of(client.get(route, params={"series": "shop=S9"}))
    assert "\n'=S4,2024-05-01" in client.get(route, params={"format": "csv"}).text
    table = pd.read_csv(io.StringIO(client.get(f"/v1/certificates/{certificate}/series?format=csv&sort=-mae").text))
    assert (table.shop.tolist(), table.mae.is_monotonic_decreasing) == (["'=S4", "S3", "S2", "S1", "S0"], True)

    explained = body_of(client.get(route, params={"explain": True}))["path"]
    assert [sum(one["contributions"].values()) for one in explained] == pytest.approx(figures(explained)[:, 0])
    south = pd.read_csv(io.StringIO(client.get(route, params="total=regions&series=region=south&format=csv").text))
    assert list(south) == ["region", "time", "step", "value", "mean", "q0.1", "q0.5", "q0.9"]
    assert south.value[0] == pytest.approx(explained[2]["mean"] + explained[6]["mean"])
    assert list(fit["diagnostics"]["importance"]) == ["region"]

    # One shop reports after the others, and no time is counted without it.
    assert observe(client, certificate, later[(later.shop != "S1") & (later.day < "2024-05-06")])["rows"] == 0
    starts = [body_of(client.get(route, params={"series": f"shop={shop}"}))["time"][:10] for shop in ("S0", "S1")]
    assert starts == ["2024-05-06", "2024-05-01"]
    lagging = body_of(client.get(route, params={"total": "regions"}))
    assert (lagging["time"][:10], [one["series"] for one in lagging.get("skipped")]) == ("2024-05-06", [{"shop": "S1"}])
    monitor = observe(client, certificate, later)
    assert (monitor["rows"], monitor["left_out"], monitor["empirical"] < 1.2) == (8, 0, True)
    unseen = records_of(past[past.shop == "S2"].assign(shop="other"))
    predicted = body_of(client.post(f"/v1/fits/{fit['id']}/predict", json={"rows": unseen}))["predictions"][-1]
    assert (predicted["series"], predicted["value"]) == ({"shop": "other"}, pytest.approx(unseen[-1]["sales"], rel=0.1))
