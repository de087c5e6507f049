"""A model against a baseline, and groups beside the headline."""

import numpy as np
import pandas as pd
import pytest

from tests.support.samples import certify, entry, proved, read, table_of

RANDOM = np.random.default_rng(0)
TRUTH = 100 * RANDOM.normal(size=6000)
TABLE = table_of(y=TRUTH + 10 * RANDOM.normal(size=6000), good=TRUTH, poor=TRUTH + 80 * RANDOM.normal(size=6000))


def test_a_baseline_changes_neither_the_cap_nor_the_headline_beyond_its_part_of_delta():
    alone, compared = (
        certify(TABLE, target="y", prediction="good", baseline=one) for one in (None, {"column": "poor"})
    )
    assert alone.metric == compared.metric
    assert alone.headline == compared.headline
    assert entry(alone, "long_run").bound <= entry(compared, "long_run").bound < 1.005 * entry(alone, "long_run").bound


def test_skill_is_under_the_measured_share_and_near_it():
    for one in proved(certify(TABLE, target="y", prediction="good", baseline={"column": "poor"}).comparisons):
        measured = 1 - one.model_empirical / one.baseline_empirical
        assert (one.better, one.worse) == (True, False)
        assert measured - 0.04 < one.skill < measured
        assert one.empirical == pytest.approx(one.model_empirical - one.baseline_empirical)


def test_skill_is_seldom_above_the_truth_where_the_measured_share_often_is():
    ours = measured = 0
    for seed in range(60):
        random = np.random.default_rng(seed)
        outcomes, spell = random.integers(0, 2, 2000), 0.5 + np.cumsum(random.random(2000) < 0.05) % 2
        wrong = [random.random(2000) < rate * spell for rate in (0.1, 0.4)]
        table = table_of(y=outcomes, ours=outcomes ^ wrong[0], theirs=outcomes ^ wrong[1])
        found = certify(table, target="y", prediction="ours", baseline={"column": "theirs"}).comparisons[1]
        ours += (found.skill or 0) > 0.75
        measured += 1 - found.model_empirical / found.baseline_empirical > 0.75
    assert ours <= 3 < 18 < measured


def test_a_worse_model_is_certified_worse_beside_the_baselines_error():
    findings = certify(TABLE, target="y", prediction="poor", baseline={"column": "good"})
    assert [(one.better, one.worse, one.skill) for one in findings.comparisons] == [(False, True, None)] * 3
    assert "It should stay worse than the baseline" in findings.summary
    assert f"against {findings.comparisons[0].baseline_empirical:.3g})" in findings.summary


def test_a_metric_that_is_no_loss_is_compared_by_the_default_one():
    compared = certify(TABLE, target="y", prediction="good", metric="wape", baseline={"column": "poor"}).comparisons[0]
    assert (compared.metric.name, compared.better) == ("absolute_error", True)


def test_a_groups_horizon_is_in_its_own_rows_and_groups_hardly_loosen_the_headline():
    frame = pd.DataFrame({"time": pd.date_range("2020", periods=720 * 24, freq="h"), "guess": 0.5})
    table = read(frame.assign(y=np.random.default_rng(0).normal(size=len(frame))))
    alone, grouped = (certify(table, target="y", prediction="guess", horizon=48, by=by) for by in (None, "hour"))
    assert {(one.rows, one.lag, one.blocks) for one in proved(grouped.groups)} == {(720, 2, 360)}
    assert entry(grouped, "observed").blocks == 360
    assert entry(grouped, "long_run").bound < 1.001 * entry(alone, "long_run").bound
