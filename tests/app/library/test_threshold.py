"""The threshold: one rule picks a class for the certificate, the predictions and the monitor."""

import json

import numpy as np
import pandas as pd
import pytest
from typer.testing import CliRunner

import ergocert
from ergocert.app.cli import cli
from ergocert.core.certificate.records.certificate import Certificate
from ergocert.core.metrics.decision import Decision
from ergocert.core.metrics.predictions import logits_of
from ergocert.core.monitor.arrivals import read_rows
from ergocert.core.monitor.counting import advance
from ergocert.core.monitor.state import MonitorState
from ergocert.core.monitor.status import status_of
from tests.releases.recorded import RELEASES
from tests.support.samples import own_model, read, scored, weather

LOANS = scored(900).round(2)
COST = {"name": "cost", "table": [[0, 1], [9, 0]]}
OWN = {"target": "defaulted", "prediction": "score", "horizon": 1}


def cost(is_called, is_true):
    return np.mean(1 * (is_called & ~is_true) + 9 * (~is_called & is_true))


def monitored(certificate, past, later):
    latest = own_model(read(past), **certificate.spec).latest_rows
    new = read_rows(certificate, latest, later.to_dict("records"), 1).table
    return status_of(certificate, advance(certificate, None, MonitorState(), latest, new)[0])


@pytest.mark.parametrize(("given", "used"), [({}, 0.1), ({"threshold": 0.3}, 0.3), ({"threshold": 0.57}, 0.57)])
def test_every_figure_is_cut_at_the_threshold_that_is_recorded_and_said(given, used, tmp_path):
    past, later = LOANS[:600], LOANS[600:]
    asked = {"baseline": {"column": "old_score"}, "requirements": [{"metric": "recall", "at_least": 0.5}]}
    certificate = ergocert.certify(past, **OWN, metric=COST, **asked, **given, report=tmp_path / "report.html")
    is_called, is_true = past.score >= used, past.defaulted == 1
    assert (past.score == used).any()
    assert certificate.spec["threshold"] == certificate.metric.threshold == used
    assert certificate.bounds[0].empirical == pytest.approx(cost(is_called, is_true))
    assert certificate.comparisons[0].baseline_empirical == pytest.approx(cost(past.old_score >= used, is_true))
    assert certificate.requirements[0].measured == pytest.approx(is_called[is_true].mean())
    assert certificate.scores["holdout"]["external"]["error_rate"] == pytest.approx((is_called != is_true).mean())
    assert certificate.naive_uncapped == pytest.approx(cost(np.ones(600, bool), is_true))
    status = monitored(certificate, past, later)
    assert status.uncapped == pytest.approx(cost(later.score >= used, later.defaulted == 1))
    for text in (certificate.summary, status.statement, (tmp_path / "report.html").read_text()):
        assert f"from a probability threshold of {used}" in text


@pytest.mark.parametrize(
    ("fields", "used"),
    [
        ({}, 0.5),
        ({"requirements": [{"metric": COST, "at_most": 1}]}, 0.1),
        ({"metric": {"name": "cost", "table": [[1, 4], [2, 1]]}}, 0.75),
        ({"metric": {"name": "cost", "table": [[0, 0], [1, 0]]}}, 0.5),
        ({"metric": COST, "prediction": "guess"}, None),
    ],
)
def test_the_default(fields, used):
    assert ergocert.certify(LOANS[:200], **OWN | fields).metric.threshold == used


def test_an_even_chance_goes_to_the_first_class_and_a_bare_label_is_kept():
    assert Decision(threshold=0.5).classes(np.array([0.0, 1e-12])).tolist() == [0, 1]
    chances = np.array([[1, 0, 0], [0.9, 0.05, 0.05]])
    assert Decision.cheapest([[1, 0, 2], [5, 0, 5], [5, 5, 0]]).classes(logits_of(chances)).tolist() == [0, 1]


@pytest.mark.parametrize(
    ("fields", "cause"),
    [
        ({"target": "score", "prediction": "old_score"}, "predicted as a number"),
        ({"target": "grade", "prediction": {"lag": 1}}, "'grade' has 3"),
        ({"prediction": "guess"}, "no probabilities"),
        ({"threshold": 30}, "less than"),
    ],
)
def test_it_is_refused_where_it_cannot_apply(fields, cause):
    with pytest.raises(ergocert.InputError, match=cause) as refusal:
        ergocert.certify(LOANS[:99].assign(grade=["a", "b", "c"] * 33), **OWN | {"threshold": 0.3} | fields)
    assert list(refusal.value.fields) == ["threshold"]


def test_a_saved_fit_serves_the_certified_class_and_keeps_it_as_a_baseline(tmp_path):
    frame, small = weather(600), {"estimator": "erm", "effort": "quick", "network": {"depth": 0}, "metric": COST}
    small["holdout"] = 0.2
    ergocert.fit(frame, "rain", inputs={"wind": [1]}, **small).save(tmp_path)
    fitted = ergocert.load(tmp_path)
    rows = fitted.certificate.bounds[0].rows
    served, is_true = fitted.predict(frame)[-rows:], frame.rain[-rows:].to_numpy() == "yes"
    is_called = served.value.to_numpy() == "yes"
    assert (is_called == (served["probabilities.yes"] >= 0.1)).all()
    assert fitted.certificate.bounds[0].empirical == pytest.approx(cost(is_called, is_true))
    rival = ergocert.fit(frame, "rain", inputs={"wind": [1]}, **small, threshold=0.5, baseline={"fit": fitted})
    assert rival.certificate.comparisons[0].baseline_empirical == pytest.approx(cost(is_called, is_true))
    assert rival.certificate.comparisons[0].empirical > 0


def test_the_command_takes_it_and_verify_checks_it(tmp_path):
    LOANS[:200].to_csv(data := tmp_path / "loans.csv", index=False)
    words = ["certify", str(data), "--target", "defaulted", "--prediction", "score", "--threshold", "0.2", "--json"]
    stored = json.loads(CliRunner().invoke(cli, words).stdout)
    assert ergocert.verify(stored, data=data).mismatches == []
    stored["metric"]["threshold"] += 0.1
    assert "metric.threshold" in [one.field for one in ergocert.verify(stored, data=data).mismatches]


def test_a_certificate_that_names_no_threshold_stays_cut_at_a_half():
    (release,) = (one for one in RELEASES if one.name == "5eff241")
    stored = json.loads((release / "certificates" / "cost-table.json").read_text())
    found = ergocert.verify(stored, data=release / "data.csv")
    assert (found.mismatches, "threshold of 0.1" in " ".join(found.outdated)) == ([], True)
    past, later = (pd.read_csv(release / name) for name in ("data.csv", "later.csv"))
    status = monitored(Certificate.from_stored(stored), past, later)
    assert status.uncapped == pytest.approx(cost(later.chance > 0.5, later.rain == "yes"))
