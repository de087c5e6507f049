"""Value at risk, the classical tests and classifiers, as a certificate reports them."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from scipy.stats import betabinom, mannwhitneyu

from ergocert.core.errors import InputError
from ergocert.core.limits import Limits
from ergocert.core.metrics import classical
from ergocert.core.monitor.arrivals import read_rows
from ergocert.core.monitor.counting import advance
from ergocert.core.monitor.state import MonitorState
from ergocert.core.monitor.status import status_of
from ergocert.core.preparation.fit import prepare
from ergocert.core.verification.verify import verify
from tests.support.samples import certified, certify, csv, demand, issued, read, scored, shops, spec

FILES = Path(__file__).parent / "backtests"
VAR = {"name": "exceedance_rate", "quantile": 0.99}


def losses(rows=1000):
    """Daily losses whose spread swings slowly. `var` is their true 99% quantile, and `flat` ignores the swings."""
    spread = np.exp(np.sin(np.arange(rows) / 30))
    loss = spread * np.random.default_rng(1).normal(size=rows)
    return pd.DataFrame({"day": pd.date_range("2020", periods=rows), "loss": loss, "var": 2.326 * spread, "flat": 2.0})


def named(findings):
    return {test.name: test for test in findings.tests}


def test_exceptions_are_counted_tested_and_kept_for_the_plot():
    frame = losses()
    found, past = certified(read(frame), target="loss", prediction="var", metric=VAR), frame.loss > frame["var"]
    findings, tests = found.findings, named(found.findings)
    assert findings.exceptions.to_dict() == {"count": past.sum(), "rows": 1000, "expected": 10, "basel_zone": "green"}
    assert findings.leading.measured == pytest.approx(past.mean())
    assert tests["kupiec"].statistic == pytest.approx(classical.kupiec(past.sum(), 1000, 0.01).statistic)
    assert min(test.p_value for test in tests.values()) > 0.05
    assert found.details["holdout"][0]["exceptions"]["outcome"] == pytest.approx(frame.loss[past].tolist())
    assert findings.naive_uncapped is None


def test_a_quantile_that_ignores_the_spread_is_red_and_clustered_and_is_compared_by_pinball_loss():
    findings = certify(read(losses(3000)), target="loss", prediction="flat", metric=VAR, baseline={"column": "var"})
    tests = named(findings)
    assert findings.exceptions.basel_zone == "red"
    assert max(test.p_value for test in tests.values()) < 0.01
    assert tests["diebold_mariano"].statistic > 0
    assert {findings.metric_of(entry).name for entry in findings.comparisons} == {"pinball"}


def test_a_low_quantile_counts_outcomes_below_it_and_the_wrong_sign_is_pointed_out():
    frame = losses().assign(profit=lambda rows: -rows.loss, floor=lambda rows: -rows["var"])
    right, wrong = (
        certify(read(frame), target="profit", prediction=name, metric=VAR | {"quantile": 0.01})
        for name in ("floor", "var")
    )
    assert (right.exceptions.count, right.exceptions.expected) == ((frame.loss > frame["var"]).sum(), 10)
    assert [any("check the signs" in line for line in one.warnings) for one in (right, wrong)] == [False, True]


def test_christoffersen_pairs_each_row_with_the_next_of_its_own_series():
    frame = shops(count=3)
    found = named(
        certify(read(frame, series_by="shop"), target="sales", prediction="guess", metric=VAR | {"quantile": 0.5})
    )
    past = (frame.sales > frame.guess).to_numpy().reshape(3, -1)
    expected = classical.christoffersen(past[:, :-1].ravel(), past[:, 1:].ravel())
    assert found["christoffersen"].statistic == pytest.approx(expected.statistic)
    assert "overlap" in found["kupiec"].assumes


def test_diebold_mariano_is_of_the_uncapped_losses_at_the_specs_horizon():
    frame = demand(500)
    fields = {"metric": {"name": "mae", "cap": 1}, "baseline": {"column": "old"}, "horizon": 3}
    (test,) = certify(read(frame), target="demand", prediction="forecast", **fields).tests
    gaps = (frame.demand - frame.forecast).abs() - (frame.demand - frame.old).abs()
    assert (test.statistic, test.p_value) == pytest.approx(classical.diebold_mariano(gaps.to_numpy(), 3))


def test_the_reliability_table_is_of_probabilities_alone():
    table = read(frame := scored(1000))
    top = certify(table, target="defaulted", prediction="score").reliability[-1]
    rows = frame[frame.score > 0.9]
    assert (top.rows, top.predicted, top.observed) == pytest.approx(
        (len(rows), rows.score.mean(), rows.defaulted.mean())
    )
    assert certify(table, target="defaulted", prediction="guess").reliability is None


@pytest.mark.parametrize(
    ("name", "metric", "rate"), [("labels-numeric.csv", "error_rate", 0.2), ("labels-only-predicted.csv", None, 0.1)]
)
def test_numbered_classes_and_a_class_that_is_only_predicted(name, metric, rate):
    findings = certify(read(data := (FILES / name).read_bytes()), target="y", prediction="p", metric=metric)
    assert findings.leading.measured == pytest.approx(rate)
    assert verify(issued(findings, data), data, None, Limits()).mismatches == []


@pytest.mark.parametrize(
    ("classes", "slip"),
    [([3, 7], 7), ([0, 1], 2), ([0, 1, 2], 9), ([1, 2], 3), (["no", "yes"], "maybe"), ([-1, 0, 1], 1)],
)
def test_classes_are_matched_by_their_labels_whatever_each_column_holds(classes, slip):
    frame = pd.DataFrame({"y": np.random.default_rng(0).choice(classes, 200)})
    frame["p"] = frame.y.where(frame.index % 4 > 0, slip)
    findings = certify(read(csv(frame)), target="y", prediction="p", metric="error_rate")
    assert findings.leading.measured == pytest.approx((frame.y != frame.p).mean())


def test_scores_are_not_taken_for_classes_and_numbers_stay_numbers_unless_asked():
    table = read(scored(300).assign(points=lambda rows: (20 * rows.score).round(), grade=np.arange(300) % 4 + 1))
    with pytest.raises(InputError, match=r"must hold probabilities in \[0, 1\]"):
        certify(table, target="defaulted", prediction="points")
    assert certify(table, target="grade", prediction="points", horizon=1).metric.name == "absolute_error"
    assert prepare(table, spec(target="grade", metric="error_rate"), Limits()).targets[0].target.labels == list("1234")


def area(rows, column="score"):
    events, others = (rows[column][rows.defaulted == value] for value in (1, 0))
    return mannwhitneyu(events, others).statistic / len(events) / len(others)


def test_every_auc_is_that_of_its_own_rows_and_only_the_next_period_is_bounded():
    frame, limits = scored(), [{"at_least": 0.8}, {"at_least": 0.97}, {"at_least": 0.8, "claim": "observed"}]
    fields = {"by": "region", "baseline": {"column": "old_score"}, "requirements": limits}
    findings = certify(read(data := csv(frame)), target="defaulted", prediction="score", metric="auc", **fields)
    for entry in (*findings.bounds, *findings.groups, *findings.requirements):
        assert entry.measured == pytest.approx(area(frame[frame.region == entry.group] if entry.group else frame))
        assert entry.stands == (entry.claim == "next_period")
        assert entry.stands or "no mean over rows" in entry.reason
    top = findings.leading
    assert top.period.blocks[-1].value == pytest.approx(area(frame.tail(top.period.blocks[-1].origins)))
    assert top.lower < top.measured < top.bound
    assert [one.state for one in findings.requirements] == ["passed", "failed", "undecided"]
    assert all(entry.better and findings.metric_of(entry).name == "brier" for entry in findings.comparisons)
    assert verify(issued(findings, data), data, None, Limits()).mismatches == []


def test_each_series_has_its_own_auc_and_a_declared_basis_still_gives_a_promise():
    frame = pd.concat(scored(600, seed).assign(branch=f"b{seed}") for seed in range(2))
    fields = {"metric": "auc", "dependence": {"basis": "declared", "independent": True}}
    findings = certify(read(frame, series_by="branch"), target="defaulted", prediction="score", **fields)
    found = {one.series["branch"]: one.measured for one in findings.series}
    assert found == pytest.approx({name: area(rows) for name, rows in frame.groupby("branch")})
    assert (findings.headline.claim, findings.headline.status) == ("next_period", "conditional")


def test_calibration_error_passes_true_probabilities_and_fails_halved_ones():
    table = read(frame := scored(6000).assign(halved=lambda rows: rows.score / 2))
    fields = {"target": "defaulted", "metric": "calibration_error", "requirements": [{"at_most": 0.1}]}
    true, halved = (certify(table, prediction=name, **fields) for name in ("score", "halved"))
    gaps = (frame.halved - frame.defaulted).groupby(np.ceil(frame.halved * 10).clip(1)).sum()
    assert halved.leading.measured == pytest.approx(gaps.abs().sum() / 6000)
    assert (true.verdict.state, halved.verdict.state) == ("passed", "failed")


def test_auc_says_why_it_cannot_be_given():
    frame = scored(600).assign(defaulted=np.arange(600) % 150 == 7, grade=np.resize(list("abc"), 600))
    frame = frame.assign(guess=np.roll(frame.grade, 1))
    findings = certify(read(frame), target="defaulted", prediction="score", metric="auc", horizon=1)
    assert (findings.headline.status, findings.leading.reason[:23]) == ("withheld", "The AUC is undefined in")
    with pytest.raises(InputError, match="for two classes"):
        certify(read(frame), target="grade", prediction="guess", metric="auc")


def test_the_monitor_measures_an_auc_and_bounds_nothing_in_its_name():
    frame, fields = scored(), {"metric": "auc", "requirements": [{"at_least": 0.8}]}
    frame.loc[2400:, "score"] = frame.old_score
    found = certified(read(frame.head(2400)), target="defaulted", prediction="score", **fields)
    certificate, state, latest = issued(found.findings), MonitorState(), found.latest_rows
    for rows in (frame[2400:2500], frame[2500:]):
        sent = read_rows(certificate, latest, rows[["date", "defaulted", "score"]].to_dict("records"), 0)
        state, latest = advance(certificate, None, state, latest, sent.table)
    status = status_of(certificate, state)
    assert status.uncapped == status.empirical == pytest.approx(area(frame.tail(600)), abs=1e-3)
    assert (status.rows, status.lower, status.upper, status.promise.state) == (600, 0, 1, "broken")
    assert status.state != "within"
    assert "no mean over rows" in status.statement


def test_a_past_with_no_exception_still_allows_for_a_cluster_of_them():
    top = certify(read(losses().assign(var=50.0)), target="loss", prediction="var", metric=VAR).leading
    ahead = top.period.events.trials_ahead
    as_if_independent = betabinom.ppf(0.975, ahead, 0.5, 1000.5)
    assert (top.measured, as_if_independent) == (0, 1)
    assert 5 <= top.bound * ahead <= 7


def test_probabilities_of_the_other_class_are_pointed_out_and_the_assumed_horizon_is_still_told():
    chance = np.random.default_rng(0).beta(1, 3, 600)
    is_bad = np.random.default_rng(1).random(600) < chance
    loans = pd.DataFrame({"y": np.where(is_bad, "default", "paid"), "of_default": chance, "of_paid": 1 - chance})
    wrong, right = (certify(read(loans), target="y", prediction=name, metric="auc") for name in loans.columns[1:])
    assert ["of the other class" in one.summary for one in (wrong, right)] == [True, False]
    assert [any("No `horizon`" in line for line in one.warnings) for one in (wrong, right)] == [True, False]
