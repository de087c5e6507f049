"""More than two classes, and several targets, from the upload to the monitor and to `verify`."""

import math

import numpy as np
import pandas as pd
import pytest

from ergocert.core.certificate.records.certificate import Certificate
from ergocert.core.limits import Limits
from ergocert.core.verification.verify import verify
from ergocert.core.wording import upper
from tests.support.running import body_of, detail_of
from tests.support.samples import csv, proved, weather
from tests.support.shared import shared_file

pytestmark = pytest.mark.parametrize("service", ["embedded"], indirect=True)


def certified(client, data, **spec):
    """The fit and its certificate, which must verify."""
    fit = client.finished(client.submit(client.upload(data), **spec))
    found = body_of(client.get(f"/v1/fits/{fit['id']}/certificate"))
    certificate, draws = Certificate.parse(found), client.get(f"/v1/fits/{fit['id']}/draws").content
    verified = verify(certificate, data, draws, Limits())
    assert (verified.mismatches, verified.checked[-1]) == ([], "its measured losses")
    assert client.get(f"/v1/certificates/{certificate.id}/report").is_success
    return fit, certificate


def observe(client, certificate_id, frame):
    return client.post(f"/v1/certificates/{certificate_id}/observations", json={"rows": frame.to_dict("records")})


def three_classes():
    frame = weather()
    return frame.assign(feel=pd.cut(frame.heat, [-99, 12, 18, 99], labels=["cold", "mild", "warm"]))[
        ["date", "feel", "wind"]
    ]


@pytest.mark.parametrize("metric", ["error_rate", "log_loss"])
def test_three_classes(client, metric):
    frame = three_classes()
    fields = {"target": "feel", "metric": {"name": metric}, "baseline": {"lag": 1}, "network": {"depth": 0}}
    fit, certificate = certified(client, csv(frame[:1400]), **fields)
    scores = fit["scores"]["holdout"]
    assert scores["mean"]["error_rate"] < 0.7 * scores["naive"]["error_rate"]
    assert certificate.metric.range == pytest.approx(1 if metric == "error_rate" else math.log(1 + 2 * math.exp(16)))
    assert (certificate.oracle.remainders, certificate.bounds[0].stands) == ([], True)

    forecast = body_of(client.get(f"/v1/fits/{fit['id']}/forecast"))
    assert sum(forecast["probabilities"].values()) == pytest.approx(1)
    assert forecast["value"] == max(["cold", "mild", "warm"], key=forecast["probabilities"].get)
    assert body_of(observe(client, certificate.id, frame[1400:]))["rows"] == 100


def test_an_outside_model_of_three_classes(client):
    frame = three_classes().assign(guess=lambda rows: rows.feel.shift(fill_value="mild"))
    certificate = client.certify(
        client.upload(frame[:1400]), target="feel", prediction="guess", metric={"name": "brier"}
    )
    wrong = (frame.feel != frame.guess).to_numpy()
    assert certificate["bounds"][0]["empirical"] == pytest.approx(wrong[:1400].mean())
    assert "'hot'" in detail_of(observe(client, certificate["id"], frame[1400:].assign(guess="hot")))
    assert body_of(observe(client, certificate["id"], frame[1400:]))["empirical"] == pytest.approx(wrong[1400:].mean())


def test_a_real_series_of_three_classes_fits_with_defaults(client):
    data = shared_file("data/alofi-rain.csv").read_bytes()
    target = body_of(client.get(f"/v1/datasets/{client.upload(data)}"))["columns"][-1]["name"]
    assert certified(client, data, target=target)[1].bounds[0].bound < 2 / 3


def test_several_targets_share_delta_and_each_has_its_own_bounds(client):
    frame = weather().assign(wind=lambda rows: 100 * rows.wind)
    fit, certificate = certified(client, csv(frame[:1200]), target=["heat", "wind"], network={"width": 4}, limit=150)
    heat, wind = certificate.by_target()
    assert (certificate.shares, len(heat.bounds), len(wind.bounds)) == (12, 8, 8)
    assert [sum(one.delta for one in proved(view.bounds)) for view in (heat, wind)] == pytest.approx([0.025] * 2)
    assert heat.bounds[0].bound < 5 < 50 < wind.bounds[0].bound
    assert f"at most {upper(wind.headline.bound)} for 'wind'" in certificate.summary

    assert list(body_of(client.get(f"/v1/fits/{fit['id']}/forecast"))["value"]) == ["heat", "wind"]
    later = frame[1200:].assign(wind=lambda rows: rows.wind + np.random.default_rng(0).normal(0, 900, 300))
    verdict = body_of(observe(client, certificate.id, later))
    assert (verdict["state"], verdict["target"], len(verdict["targets"])) == ("exceeded", "wind", 2)


def test_the_oracle_calculator_needs_no_data(client):
    question = {"loss": "logistic", "rows": 10**9, "gamma_ps": 0.25, "inputs": 5, "size": 10}
    assert not body_of(client.post("/v1/oracle-bounds", json=question))["vacuous"]
    assert "at least 1" in detail_of(client.post("/v1/oracle-bounds", json=question | {"rows": 2}))
