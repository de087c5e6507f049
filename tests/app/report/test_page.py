import html
import re

import numpy as np
import pytest

from ergocert.app.report.page import Exhibits, render
from ergocert.core.bound.two_state import TILTS, growths
from ergocert.core.certificate.own_model import certify_own_model
from ergocert.core.certificate.what_if import bound_if_declared, least_growths
from ergocert.core.monitor.counting import advance
from ergocert.core.monitor.state import MonitorState
from ergocert.core.wording import upper
from tests.support.samples import certify, entry, issued, own_model, read, run_fit, scored, table_of, weather


def words(page):
    assert not re.search(r"\b(nan|inf)\b", page)
    return " ".join(html.unescape(re.sub(r"<style>.*</style>|<[^>]*>", "", page, flags=re.DOTALL)).split())


def outside(table, **fields):
    findings, details, _ = certify_own_model(model := own_model(table, **fields))
    return issued(findings), model.latest_rows, Exhibits(details)


def test_a_bound_that_stands_leads_rounded_up():
    certificate, _, exhibits = outside(read(scored()), target="defaulted", prediction="guess", by="region")
    text = words(render(certificate, exhibits))
    assert f"the expected error rate for defaulted is at most {upper(certificate.headline.bound)} " in text
    assert "A what-if, not certified" in text


@pytest.mark.parametrize(
    ("status", "values", "fields"),
    [
        ("withheld", np.random.default_rng(0).normal(size=2000) * np.linspace(1, 9, 2000), {}),
        ("vacuous", np.array([1.0, 4, 2, 9]), {"dependence": {"basis": "declared", "gamma_ps": 0.01}}),
    ],
)
def test_a_bound_on_past_rows_never_reads_as_a_forecast(status, values, fields):
    certificate, _, exhibits = outside(table_of(x=values), target="x", prediction={"lag": 1}, **fields)
    text = words(render(certificate, exhibits))
    assert f"Long-run bound {status} No bound on future errors" in text
    assert "<code>" not in text
    assert "is at most" not in text.partition("What was assumed")[0]


@pytest.mark.parametrize(
    ("fields", "expected"),
    [
        ({"target": ["heat", "wind"]}, "The evidence for wind"),
        ({"target": "kind", "estimator": "erm"}, "the erm estimator has no temperature"),
        ({"target": "rain", "holdout": 0}, "No rows were held out"),
    ],
)
def test_every_kind_of_fit_has_a_whole_report(fields, expected):
    table = read(weather(300).assign(kind=lambda frame: np.array(list("abc"))[np.digitize(frame.heat, [13, 17])]))
    fit = run_fit(table, inputs={"heat": [1], "wind": [1]}, network={"width": 4}, **fields)
    text = words(render(issued(fit.findings), Exhibits(fit.details, fit.model, fit.diagnostics)))
    assert expected in text
    assert "Theory, which is no bound on risk" in text


def test_the_monitors_history_is_short_however_the_rows_were_sent():
    values = np.random.default_rng(0).normal(size=3000) * np.repeat([1, 3], [1000, 2000])
    table = table_of(x=values)
    certificate, latest, exhibits = outside(table.take(slice(1000)), target="x", prediction={"lag": 2}, horizon=2)
    at_once, in_parts = (
        advance(certificate, None, MonitorState(), latest, table.take(slice(1000, None)))[0],
        MonitorState(),
    )
    for start in range(1000, 3000, 111):
        in_parts, latest = advance(certificate, None, in_parts, latest, table.take(slice(start, start + 111)))
    assert 64 <= len(at_once.history) <= 128
    np.testing.assert_allclose(in_parts.history, at_once.history, atol=1e-9)
    text = words(render(certificate, exhibits, at_once))
    assert "found the limit exceeded" in text
    assert "Since the certificate: above the limit" in text


@pytest.mark.parametrize("shape", [0.05, 0.5, 5])
def test_the_growth_at_one_tilt_bounds_it_at_all(shape):
    metrics = np.random.default_rng(0).beta(shape, 2 * shape, 500)
    exact = growths(metrics)
    for tilt, growth in zip(TILTS, exact, strict=True):
        assert (least_growths(metrics.mean(), tilt, growth) <= exact + 1e-12).all()


@pytest.mark.parametrize("gap", [1, 0.3, 0.05])
def test_the_what_if_is_about_what_declaring_gives(gap):
    table, question = read(scored()), {"target": "defaulted", "prediction": "score"}
    findings = certify(table, **question)
    declared = certify(table, dependence={"basis": "declared", "gamma_ps": gap}, **question)
    what_if = bound_if_declared(findings, entry(findings, "long_run"), gap)
    assert what_if == pytest.approx(entry(declared, "long_run").bound, rel=0.01)
