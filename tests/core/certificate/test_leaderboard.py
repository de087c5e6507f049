"""Several candidates in one certificate."""

import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from ergocert.core.certificate.records.certificate import Certificate
from ergocert.core.errors import InputError
from ergocert.core.limits import Limits
from ergocert.core.monitor.arrivals import needed_columns, read_rows
from ergocert.core.monitor.counting import advance
from ergocert.core.monitor.state import MonitorState
from ergocert.core.monitor.status import status_of
from ergocert.core.verification.verify import verify
from tests.support.samples import certified, certify, csv, issued, read, scored

FILES = Path(__file__).parent / "backtests"
NAMES = ["poor", "twin", "naive", "good"]


def rivals(rows=600, seed=0):
    """`good` and `twin` miss by standard normal noise, `poor` by twice that, and `naive` by four times."""
    random = np.random.default_rng(seed)
    frame = pd.DataFrame({"day": pd.date_range("2020", periods=rows), "y": random.normal(50, 5, rows)})
    sizes = {"good": 1, "twin": 1.03, "poor": 2, "naive": 4}
    frame = frame.assign(**{name: frame.y + size * random.normal(size=rows) for name, size in sizes.items()})
    return frame.assign(region=np.resize(["north", "south"], rows)).round(dict.fromkeys(["y", *sizes], 4))


def rows_of(leaderboard):
    return {one.candidate: one for one in leaderboard}


@pytest.fixture(scope="module")
def ranked():
    data = csv(rivals())
    fields = {"requirements": [{"at_most": 1.3}], "by": "region", "baseline": {"lag": 1}, "horizon": 1}
    found = certified(read(data), target="y", prediction=NAMES, **fields)
    return data, found, issued(found.findings, data)


def test_the_leaderboard_gives_each_candidates_place_and_verdict(ranked):
    certificate, frame = ranked[2], rivals()
    errors = frame[NAMES].sub(frame.y, axis=0).abs().mean().sort_values()
    board, (first, second) = certificate.leaderboard, errors.index[:2]
    assert [one.candidate for one in board] == errors.index.tolist()
    assert [one.empirical for one in board] == pytest.approx(errors.tolist())
    assert [one.beaten_by for one in board] == [[], [], [first, second], [first, second, "poor"]]
    assert [(one.contender, one.verdict) for one in board] == [(True, "passed")] * 2 + [(False, "failed")] * 2
    assert (certificate.headline.candidate, certificate.verdict.state) == (first, "passed")
    assert certificate.spec["prediction"] == NAMES
    assert certificate.summary.startswith(f"Of 4 candidates, {first!r} measured best")
    assert f"{second!r} may be as good" in certificate.summary
    assert len(certificate.summary.split()) <= 90
    assert [one.against for one in certificate.tests[:3]] == errors.index[1:].tolist()
    south = frame[frame.region == "south"]
    by_group = {one.label: rows_of(one.leaderboard) for one in certificate.ranking.by_group}
    assert by_group["south"]["poor"].empirical == pytest.approx((south.poor - south.y).abs().mean())
    assert not by_group["south"]["poor"].contender


def test_each_candidate_has_the_bounds_that_it_would_have_alone_at_its_share_of_delta(ranked):
    certificate, fields = ranked[2], {"requirements": [{"at_most": 1.3}], "by": "region", "baseline": {"lag": 1}}
    alone = certify(read(rivals()), target="y", prediction="naive", horizon=1, delta=0.05 / 4, **fields)
    ours = [one for one in certificate.entries if one.candidate == "naive"]
    assert [one.delta for one in ours] == pytest.approx([one.delta for one in alone.entries])
    assert [one.bound for one in ours if one.claim != "long_run"] == pytest.approx(
        [one.bound for one in alone.entries if one.claim != "long_run"]
    )
    assert certificate.metric_of(ours[0]).cap == alone.metric.cap != certificate.metric.cap
    assert "'naive'" in ours[0].statement


def test_it_verifies_from_its_figures_its_data_and_its_evidence(ranked):
    data, found, certificate = ranked
    stored = Certificate.from_stored(json.loads(certificate.to_json()))
    assert verify(stored, data, None, Limits(), evidence=found.evidence.parquet).mismatches == []
    evidence = found.evidence.to_frame()
    assert evidence["poor"].tolist() == rivals().poor.tolist()
    assert evidence["candidate: naive"].tolist() == rivals().naive.tolist()


@pytest.mark.parametrize(
    ("place", "change", "needs_rows"),
    [
        (1, {"contender": False, "beaten_by": ["good", "twin"]}, False),
        (2, {"contender": True}, False),
        (2, {"verdict": "passed"}, False),
        (3, {"bound": 1.0}, False),
        (3, {"empirical": 2.5}, False),
        (3, {"contender": True, "beaten_by": []}, True),
    ],
)
def test_an_edited_leaderboard_does_not_verify(ranked, place, change, needs_rows):
    data, found, document = *ranked[:2], ranked[2].to_dict()
    document["leaderboard"][place] |= change
    edited = Certificate.from_stored(document)
    assert verify(edited, data if needs_rows else None, None, Limits()).mismatches
    assert not needs_rows or verify(edited, None, None, Limits(), evidence=found.evidence.parquet).mismatches


@pytest.mark.parametrize("tool", ["statsforecast", "mlforecast"])
def test_a_real_cross_validation_needs_only_its_columns_and_agrees_with_utilsforecast(tool):
    means, frame = json.loads((FILES / "means.json").read_text())[tool], pd.read_csv(FILES / f"{tool}.csv")
    table, names = read((FILES / f"{tool}.csv").read_bytes()), list(means["mae"])
    plain, by_mae = (certify(table, target="y", prediction=names, metric=metric) for metric in (None, "mae"))
    assert {one.candidate: one.scores["mae"] for one in plain.leaderboard} == pytest.approx(means["mae"])
    assert {one.candidate: one.scores["rmse"] ** 2 for one in plain.leaderboard} == pytest.approx(means["mse"])
    assert {one.candidate: one.empirical for one in by_mae.leaderboard} == pytest.approx(means["mae"])
    assert not by_mae.leaderboard[-1].contender
    errors, steps = (frame[names[0]] - frame.y).abs(), (pd.to_datetime(frame.ds) - pd.to_datetime(frame.cutoff)).dt.days
    for boards, keys in ((by_mae.ranking.by_step, steps.astype(str)), (by_mae.ranking.by_series, frame.unique_id)):
        found = {one.label: rows_of(one.leaderboard)[names[0]].empirical for one in boards}
        assert found == pytest.approx(errors.groupby(keys).mean().to_dict())


def windows(count):
    """A back-test of one series in windows of 12 months, in which `new` misses by about 5.5, and `old` by 18.8."""
    random, months = np.random.default_rng(0), pd.date_range("2000", periods=12 * count + 1, freq="MS")
    frame = pd.DataFrame(
        {"ds": months[1:], "cutoff": months[:-1:12].repeat(12), "y": random.normal(300, 50, 12 * count)}
    )
    misses = {name: size * 1.25 * random.normal(size=len(frame)) for name, size in (("new", 5.5), ("old", 18.8))}
    return frame.assign(**{name: frame.y + miss for name, miss in misses.items()})


def test_a_model_that_wins_all_of_15_windows_is_decided_and_five_windows_say_why_they_are_not():
    many, few = (certify(read(windows(count)), target="y", prediction=["old", "new"]) for count in (15, 5))
    assert rows_of(many.leaderboard)["old"].beaten_by == ["new"]
    assert "only contender" in many.summary
    assert all(one.contender for one in few.leaderboard)
    assert "6 origins" in few.ranking.reason
    fields = {"baseline": {"column": "old"}, "requirements": [{"better_than_baseline_by": 0}]}
    assert certify(read(windows(15)), target="y", prediction="new", **fields).verdict.state == "passed"


def test_all_are_judged_on_the_rows_that_all_predict():
    frame = rivals()
    frame.loc[:49, "poor"], frame.loc[40:59, "good"], frame.loc[:4, "y"] = np.nan, np.nan, np.nan
    findings = certify(read(frame), target="y", prediction=["good", "poor", "twin"])
    board, common = rows_of(findings.leaderboard), frame.dropna()
    assert {name: one.rows_removed for name, one in board.items()} == {"poor": 45, "good": 20, "twin": 0}
    assert board["twin"].empirical == pytest.approx((common.twin - common.y).abs().mean())
    assert any("'poor' lacks 45, 'good' lacks 20" in line for line in findings.warnings)


def test_a_candidate_that_copies_the_outcomes_or_skips_hard_rows_beats_nobody():
    frame = rivals().assign(copy=lambda rows: rows.y, picky=lambda rows: rows.good.where(rows.y.diff().abs() < 7))
    leaked, skipped = (certify(read(frame), target="y", prediction=["poor", name]) for name in ("copy", "picky"))
    for findings, name in ((leaked, "copy"), (skipped, "picky")):
        assert all(one.contender for one in findings.leaderboard)
        assert any(repr(name) in line and "cannot beat" in line for line in findings.warnings)
    assert not any("'poor' has no prediction" in line for line in skipped.warnings)


def test_a_leader_that_has_just_broken_beats_nobody():
    frame = rivals(1200)
    frame.loc[1188:, "good"] += 4
    board = certify(read(frame), target="y", prediction=["poor", "good"], horizon=1).leaderboard
    assert [(one.candidate, one.contender) for one in board] == [("good", True), ("poor", True)]


def test_a_higher_auc_leads_and_a_quantile_that_is_never_reached_does_not():
    board = certify(read(scored()), target="defaulted", prediction=["old_score", "score"], metric="auc").leaderboard
    assert [(one.candidate, one.contender) for one in board] == [("score", True), ("old_score", False)]
    frame, metric = rivals().assign(right=50 + 5 * 1.28, vast=500.0), {"name": "exceedance_rate", "quantile": 0.9}
    findings = certify(read(frame), target="y", prediction=["vast", "right"], metric=metric)
    assert [(one.candidate, one.contender) for one in findings.leaderboard] == [("right", True), ("vast", False)]
    assert (findings.leaderboard[1].empirical, findings.ranking.metric.name) == (0, "pinball")


@pytest.mark.parametrize(
    ("fields", "message"),
    [
        ({"prediction": []}, "1 to 20 columns"),
        ({"prediction": list("abcdefghijklmnopqrstu")}, "not 21"),
        ({"prediction": ["good", {"lag": 1}]}, "a list of columns"),
        ({"prediction": ["good", "Good"]}, "'good' twice"),
        ({"prediction": ["good", "por"]}, "Did you mean 'poor'"),
        ({"prediction": ["good", "y"]}, "the target itself"),
        ({"prediction": ["good", "poor"], "interval": {}}, "certify it alone"),
    ],
)
def test_a_bad_list_is_refused(fields, message):
    with pytest.raises(InputError, match=message):
        certify(read(rivals(60)), target="y", **fields)


def test_the_monitor_watches_the_leader_and_needs_no_other_column(ranked):
    (_, found, certificate), later = ranked, rivals(700).tail(100)
    leader = certificate.headline.candidate
    records = later[["day", "y", leader]].astype(str).to_dict("records")
    assert needed_columns(certificate, None, found.latest_rows) == {"y", leader}
    sent = read_rows(certificate, found.latest_rows, records, 0)
    status = status_of(certificate, advance(certificate, None, MonitorState(), found.latest_rows, sent.table)[0])
    assert (status.candidate, status.uncapped) == (leader, pytest.approx((later[leader] - later.y).abs().mean()))
    assert repr(leader) in status.statement


def test_a_candidate_is_beaten_just_where_it_would_be_as_a_baseline():
    frame, found = rivals(), []
    for size in (1.2, 1.3, 1.4, 1.5, 1.7):
        table = read(frame.assign(poor=frame.y + (frame.poor - frame.y) * size / 2))
        alone = certify(table, target="y", prediction="good", baseline={"column": "poor"}).comparisons[-1]
        found.append(not certify(table, target="y", prediction=["poor", "good"]).leaderboard[1].contender)
        assert (alone.claim, alone.better) == ("next_period", found[-1])
    assert set(found) == {False, True}
