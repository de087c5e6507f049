"""An automatic cap goes on an origin's mean, every origin counts, and no divisor is rounded."""

import math

import numpy as np
import pytest

from ergocert.core.bound.two_state import bound
from ergocert.core.certificate.bounds.one_sided import Sample, observed
from ergocert.core.certificate.certify import certify as certify_evidence
from ergocert.core.evidence.caps import cap_of_means
from ergocert.core.evidence.table import Evidence, FitComplexity
from ergocert.core.limits import Limits
from ergocert.core.monitor.arrivals import read_rows
from ergocert.core.monitor.counting import advance
from ergocert.core.monitor.state import MonitorState
from ergocert.core.monitor.status import status_of
from ergocert.core.preparation.fit import prepare
from ergocert.core.verification.verify import verify
from tests.core.certificate.test_paths import verified
from tests.support.samples import certify, csv, demand, entry, issued, own_model, read, run_fit, shops, spec

PATHS = {"target": "demand", "prediction": "forecast", "steps": 12, "every": 12}


def spiked(rows=1200):
    """One miss is far past the cap but its origin's mean is not, and one origin's mean is past it."""
    frame = demand(rows).astype({"time": str})
    frame.loc[30, "demand"] += 12
    frame.loc[rows - 24 : rows - 13, "demand"] += 6
    return frame, (frame.forecast - frame.demand).to_numpy().reshape(-1, 12)


@pytest.mark.parametrize(
    ("metric", "loss", "power"), [("mae", np.abs, 1), ("mse", np.square, 2), ("bias", np.array, 1)]
)
def test_the_cap_is_on_each_origins_mean(metric, loss, power):
    frame, errors = spiked()
    found = verified(frame, **PATHS, metric=metric)
    past, most, means = entry(found, "observed"), found.metric.range, loss(errors).mean(axis=1)
    typical = np.sqrt(np.mean(np.abs(loss(errors)).mean(axis=1) ** 2))
    assert (found.metric.cap_on, most) == ("origin", found.metric.cap**power)
    assert 3 * 0.8**power <= most / typical <= 3
    assert (past.at_cap, past.empirical) == pytest.approx((0.01, means.clip(-most, most).mean()))
    assert past.empirical != pytest.approx(loss(errors).clip(-most, most).mean(), rel=0.01)
    assert "each origin's" in past.statement


@pytest.mark.parametrize("fixed", [{"metric": {"name": "mae", "cap": 4}}, {"ranges": {"demand": [0, 100]}}])
def test_a_cap_that_the_user_fixed_stays_on_each_miss(fixed):
    frame, errors = spiked()
    found = certify(read(frame), **PATHS | fixed)
    assert found.metric.cap_on is None
    assert entry(found, "observed").empirical == pytest.approx(np.abs(errors).clip(max=found.metric.cap).mean())


def test_the_choice_of_such_a_cap_is_paid_for():
    costs = dict(cap_of_means(np.array([size]), 1, 1.0) for size in np.geomspace(1e-9, 1e9, 2000))
    assert 0.5 < sum(math.exp(-cost) for cost in costs.values()) <= 1


def test_both_sides_of_a_comparison_are_capped_as_means():
    frame, errors = spiked()
    found = verified(frame, **PATHS, baseline={"column": "old"})
    compared = next(one for one in found.comparisons if one.claim == "observed")
    theirs = (frame.old - frame.demand).abs().to_numpy().reshape(-1, 12)
    capped = [one.mean(axis=1).clip(max=compared.range).mean() for one in (np.abs(errors), theirs)]
    assert [compared.model_empirical, compared.baseline_empirical] == pytest.approx(capped)
    assert compared.empirical == pytest.approx(capped[0] - capped[1])


def test_the_monitor_caps_what_the_certificate_capped():
    (frame, _), (later, errors) = spiked(), spiked(2400)
    later.loc[1230, "demand"] -= 12
    errors = (later.forecast - later.demand).abs().to_numpy()[1200:].reshape(-1, 12)
    table, fields = read(frame), PATHS | {"limit": 1}
    certificate, latest = issued(certify(table, **fields)), own_model(table, **fields).latest_rows
    rows = read_rows(certificate, latest, later[1200:].to_dict("records"), 1).table
    for cap_on, capped in (("origin", errors.mean(axis=1)), (None, errors)):
        held = certificate.model_copy(update={"metric": certificate.metric.model_copy(update={"cap_on": cap_on})})
        status = status_of(held, advance(held, None, MonitorState(), latest, rows)[0])
        assert status.empirical == pytest.approx(capped.clip(max=status.cap).mean())


def test_every_origin_counts_and_few_give_no_finding():
    frame = demand(400)
    past = entry(verified(frame, target="demand", prediction={"lag": 24}, steps=24), "observed")
    assert (past.rows, past.lag, past.blocks) == (353, 24, pytest.approx(353 / 24))
    assert past.empirical < past.bound < 2.5 * past.empirical
    few = entry(verified(frame[:110], target="demand", prediction={"lag": 24}, steps=24), "observed")
    assert (few.status, "no useful bound" in few.statement) == ("vacuous", True)


def test_a_partial_block_is_covered_in_the_worst_case():
    # Five rows at a horizon of 2 may be three coins, each of the first two seen twice.
    def missed(chance, blocks=None):
        total = 0.0
        for coins in np.ndindex(2, 2, 2):
            losses = np.repeat(coins, 2)[:5] * 1.0
            found = observed(Sample(losses), 2, 0.3, keeps_every_row=True)
            value = found.bound.value if blocks is None else bound(losses, -math.log(0.3), blocks).value
            total += (value < chance) * chance ** sum(coins) * (1 - chance) ** (3 - sum(coins))
        return total

    chances = np.linspace(0.05, 0.95, 19)
    assert max(map(missed, chances)) <= 0.3 < max(missed(chance, blocks=5) for chance in chances)


def test_a_scaled_error_on_training_rows_divides_by_the_window_before_each_origin():
    frame = shops(3, 200)
    rows = prepare(read(frame, series_by="shop"), spec(target="sales", inputs={"sales": [7]}, holdout=0.2), Limits())
    (target,), sales = rows.targets, frame.pivot(index="day", columns="shop", values="sales")
    guesses = target.points.values["sales"][7]
    found = certify_evidence(Evidence(target, {"network": guesses, "mean": guesses}, FitComplexity(1.0, 0.0)))
    changes = sales.diff(7).abs()
    scaled = (changes / changes.rolling(100, min_periods=8).mean().shift()).iloc[:161].dropna()
    trained, held_out = entry(found, "observed", "pac_bayes"), entry(found, "observed")
    assert (trained.rows, trained.metric.divisor_window, held_out.metric) == (len(scaled), 100, None)
    assert trained.uncapped == pytest.approx(scaled.mean().mean(), rel=1e-12)
    assert held_out.uncapped == pytest.approx((changes[161:] / changes[:161].mean()).mean().mean(), rel=1e-12)
    assert "in the 100 steps before each origin" in trained.statement


def test_a_back_tested_panel_verifies_and_its_served_model_names_its_window():
    data = csv(shops(4, 120).drop(columns=["guess", "region"]))
    fields = {"target": "sales", "steps": 2, "network": {"depth": 0}, "holdout": None, "backtest": {"folds": 1}}
    fit = run_fit(read(data, series_by="shop"), **fields)
    trained, tested = (entry(fit.findings, "observed", evidence) for evidence in ("pac_bayes", "holdout"))
    assert (trained.metric.divisor_window, tested.metric, fit.findings.dependence.series_sampled) == (100, None, 4)
    assert tested.bound < 3 * tested.measured
    found = verify(issued(fit.findings, data, series_by="shop"), data, fit.model.to_safetensors(), Limits())
    assert found.mismatches == []
