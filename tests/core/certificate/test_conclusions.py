"""No conclusion may contradict the plain measurement, which these tests work out for themselves."""

import numpy as np
import pandas as pd
import pytest

from ergocert.core.errors import InputError
from ergocert.core.fitting.switch import decide
from tests.support import traps
from tests.support.samples import certify, entry, proved, read, run_fit, scored, table_of


def certified(case, **more):
    frame, fields = case(np.random.default_rng(1))
    return certify(read(frame), target="y", **fields | more), frame


def under(claim, case):
    """Certify a case with each of its requirements under this claim."""
    asked = case(np.random.default_rng(1))[1]["requirements"]
    return certified(case, requirements=[one | {"claim": claim} for one in asked])


def test_a_baselines_large_errors_are_not_clipped_at_the_models_cap():
    findings, frame = certified(traps.promotions)
    alone, _ = certified(traps.promotions, baseline=None, requirements=[])
    assert (findings.verdict.state, findings.metric) == ("passed", alone.metric)
    for one in findings.comparisons:
        assert (one.better, one.metric.cap) == (True, 32)
        assert one.both_measured == pytest.approx((traps.mae(frame), traps.mae(frame, "b")))


def test_rare_large_misses_keep_a_model_from_being_called_better():
    findings, _ = certified(traps.rare_spikes)
    assert all(one.bound < 0 for one in proved(findings.comparisons))
    assert [(one.better, one.worse, one.skill) for one in findings.comparisons] == [(False, False, None)] * 3
    assert "they measured 2 and 1.58" in findings.comparisons[0].statement
    assert findings.headline.bound > 2 > entry(findings, "long_run").bound
    capped, _ = certified(traps.rare_spikes, dependence={"basis": "declared", "independent": True})
    assert "measured 2, which is outside its bound" in capped.warnings[0]
    assert decide(findings).decision == "undecided"


def test_a_scaled_error_has_exact_divisors_from_a_warm_up_that_is_not_counted():
    findings, frame = certified(traps.scaled_error)
    parts = [part for _, part in frame.groupby("unique_id")]
    divisors = [part.y[:834].diff(7).abs().mean() for part in parts]
    mase = np.mean([traps.mae(part[834:]) / divisor for part, divisor in zip(parts, divisors, strict=True)])
    assert sorted(one.divisor for one in findings.series) == pytest.approx(sorted(divisors), rel=1e-12)
    assert (findings.verdict.state, findings.requirements[0].rows) == ("failed", 2500 - 834)
    assert findings.requirements[0].uncapped == pytest.approx(mase) == findings.scores["holdout"]["external"]["mase"]


def test_earlier_rows_give_the_divisor_and_later_ones_never_change_it():
    frame, fields = traps.healthy(np.random.default_rng(0))
    frame.loc[:99, "p"] = np.nan
    found = [
        certify(read(rows), target="y", **fields, metric="mase")
        for rows in (frame, frame.assign(y=frame.y.where(frame.index < 100, frame.y * 2)))
    ]
    assert found[0].metric.divisor == found[1].metric.divisor == pytest.approx(frame.y[:100].diff(7).abs().mean())
    assert entry(found[0], "observed").rows == 2900


def test_a_series_that_never_changed_is_left_out_of_a_scaled_error_and_named():
    random = np.random.default_rng(0)
    parts = [traps.with_errors(random.normal(size=300), random) for _ in range(3)]
    with_flat, without = (
        certify(read(traps.panel(each)), target="y", **traps.ONE_STEP)
        for each in ([*parts, parts[0].assign(y=3.0)], parts)
    )
    assert with_flat.headline.bound == pytest.approx(without.headline.bound)
    assert "1 series ('s3') never changed" in with_flat.summary
    assert (with_flat.series[-1].empirical, with_flat.series[-1].divisor) == (None, 0)


def test_one_forecast_of_each_series_has_no_scaled_error_and_defaults_to_the_absolute_one():
    table = read((frame := cross_validation())[frame.cutoff == frame.cutoff.max()])
    assert certify(table, target="y", prediction="p").metric.name == "absolute_error"
    with pytest.raises(InputError, match="no such error"):
        certify(table, target="y", prediction="p", metric="mase")


def test_every_outcome_of_a_ragged_panel_counts_the_same():
    findings, frame = under("long_run", traps.ragged_panel)
    (result,) = findings.requirements
    assert (result.state, result.uncapped) == ("undecided", pytest.approx(traps.mae(frame)))


def test_a_ragged_panels_promise_is_for_the_series_that_it_has_now():
    findings, frame = certified(traps.ragged_panel)
    (result,) = findings.requirements
    assert (result.state, result.series, 50 <= result.rows <= 62) == ("failed", 50, True)
    assert result.empirical == pytest.approx(traps.mae(frame[frame.ds.isin(np.unique(frame.ds)[-result.rows :])]))
    assert result.lower <= result.measured == pytest.approx(traps.mae(frame))


def test_a_ragged_panels_bounds_hold_its_known_risk_which_equal_weights_for_origins_miss():
    """One series misses 10% of the time for 400 days, and nine more miss 60% of the time in the last 100."""
    truth, missed, equal_weights_missed = (0.1 * 400 + 0.6 * 900) / 1300, 0, 0
    for seed in range(12):
        random = np.random.default_rng(seed)
        parts = [traps.days(y=random.random(400), p=0.0)[start:] for start in [0] + [300] * 9]
        frame = traps.panel([parts[0].assign(y=parts[0].y - 0.5), *parts[1:]])
        metric = {"name": "miss_rate", "tolerance": 0.4}
        frame["y"] = frame.y.clip(lower=0)
        found = entry(certify(read(frame, numbers=["p"]), target="y", **traps.ONE_STEP, metric=metric), "observed")
        missed += not found.lower <= truth <= found.bound
        margin = found.bound - found.empirical
        equal_weights_missed += (frame.y > 0.4).groupby(frame.ds).mean().mean() + margin < truth
        assert found.bound < 0.7
    assert missed == 0 < 6 < equal_weights_missed


@pytest.mark.parametrize("more", [{}, {"horizon": 7}, {"dependence": {"of": "state"}}, {"baseline": {"lag": 1}}])
def test_a_model_that_has_just_broken_gets_no_long_run_bound_and_is_told_the_date(more):
    findings, frame = certified(traps.just_broken, **more)
    assert (findings.verdict.state, findings.headline.bound > 2.56) == ("undecided", True)
    for one in [*findings.entries, *findings.requirements]:
        assert (one.status == "withheld") == (one.claim == "long_run")
    told = f"Since about {frame.ds.iloc[970]:%-d %b %Y}, the absolute error has measured 2.56"
    assert told in entry(findings, "long_run").reason
    assert told in findings.summary


def test_a_fit_whose_held_out_rows_have_just_broken_has_no_long_run_bound_on_its_training_rows_either():
    frame, _ = traps.just_broken(np.random.default_rng(1))
    findings = run_fit(read(frame[["y"]]), target="y", inputs={"y": [1]}, network={"depth": 0}).findings
    assert {one.status for one in findings.bounds if one.claim == "long_run"} == {"withheld"}


def test_a_model_that_recovered_long_ago_is_not_said_to_have_just_broken():
    random = np.random.default_rng(0)
    frame = traps.with_errors(random.normal(size=3000) * np.repeat([1, 3, 1], [2700, 20, 280]), random)
    assert "Since about" not in certify(read(frame), target="y", **traps.ONE_STEP).summary


def test_a_winter_like_the_earlier_ones_is_no_break_and_a_first_winter_may_be_none():
    random, days = np.random.default_rng(0), np.arange(2 * 365 + 30)
    errors = random.normal(size=len(days)) * np.where(days % 365 < 30, np.where(days > 700, 3.2, 3), 1)
    frame = traps.with_errors(errors, random)
    whole, one_winter = (certify(read(rows), target="y", **traps.ONE_STEP) for rows in (frame, frame[-330:]))
    assert "Since about" not in whole.summary
    assert "No earlier year shows whether that is only the time of year." in entry(one_winter, "long_run").reason


@pytest.mark.parametrize("days", [[-3, -2, -1], [-28, -20, -13, -9, -2]])
def test_a_break_by_a_few_huge_misses_is_seen_through_the_cap(days):
    errors = (random := np.random.default_rng(0)).normal(size=1000)
    errors[days] = 40
    findings = certify(read(traps.with_errors(errors, random)), target="y", **traps.ONE_STEP)
    assert "Since about" in entry(findings, "long_run").reason


def test_a_mended_model_fails_on_its_past_rows_alone_and_not_in_the_long_run():
    random, asked = np.random.default_rng(0), [{"at_most": 1, "claim": claim} for claim in ("observed", "long_run")]
    frame = traps.with_errors(random.normal(size=3000) * np.repeat([2, 0.5], [2880, 120]), random)
    findings = certify(read(frame), target="y", **traps.ONE_STEP, requirements=asked)
    assert [(one.state, one.deciding.claim) for one in findings.requirements] == [("failed", "observed")] * 2
    assert findings.requirements[1].lower < 1
    assert "on past rows" in findings.summary


def test_rare_spikes_seldom_pass_a_limit_that_their_true_mean_is_over_and_their_measured_mean_often_under():
    passed = measured_under = 0
    for seed in range(30):
        random = np.random.default_rng(seed)
        frame = traps.with_errors(random.normal(size=2000) * np.where(random.random(2000) < 0.01, 100, 1), random)
        asked = [{"at_most": 100, "claim": "observed"}]
        (result,) = certify(read(frame), target="y", **traps.ONE_STEP, metric="mse", requirements=asked).requirements
        passed, measured_under = passed + (result.state == "passed"), measured_under + (result.measured < 100)
    assert passed <= 3 < 10 < measured_under


def test_a_model_that_skips_the_hard_rows_cannot_pass_and_one_that_skips_at_random_can():
    frame, fields = traps.promotions(np.random.default_rng(1))
    skipped = frame.y > 130, np.random.default_rng(0).random(len(frame)) < 0.05
    asked = fields | {"target": "y", "requirements": [{"at_most": 1}]}
    found = [certify(read(frame.assign(p=frame.p.mask(rows))), **asked).requirements[0] for rows in skipped]
    assert [(one.state, one.obstacle) for one in found] == [("undecided", "skipped_rows"), ("passed", None)]


def test_a_sure_and_wrong_probability_counts_in_full_in_the_log_loss():
    frame = scored()
    frame.loc[(frame.defaulted == 1) & (frame.index % 25 == 0), "score"] = 1e-12
    fields = {"target": "defaulted", "prediction": "score", "horizon": 1, "metric": "log_loss"}
    findings = certify(read(frame), **fields, requirements=[{"at_most": 0.7, "claim": "long_run"}, {"at_most": 0.7}])
    plain = -np.log(np.where(frame.defaulted, frame.score, 1 - frame.score)).mean()
    assert findings.scores["holdout"]["external"]["log_loss"] == pytest.approx(plain, abs=1e-4)
    assert (findings.requirements[0].upper < 0.7 < plain, findings.verdict.state) == (True, "undecided")
    assert (findings.requirements[1].upper > plain, findings.requirements[1].state) == (True, "undecided")


def test_a_group_with_no_positives_has_no_recall_and_is_not_the_worst():
    frame = scored().assign(kind=lambda rows: np.where(rows.index % 9, rows.region, "none"))
    frame.loc[frame.kind == "none", "defaulted"] = 0
    findings = certify(read(frame), target="defaulted", prediction="score", horizon=1, metric="recall", by="kind")
    assert "measured worst" in findings.summary
    assert "'none' measured worst" not in findings.summary


@pytest.mark.parametrize("claim", ["long_run", "next_period"])
def test_one_easy_summer_passes_no_forward_requirement_where_the_data_set_holds_whole_years(claim):
    (result,) = under(claim, traps.easy_months)[0].requirements
    assert (result.upper < 1.45, result.state, result.obstacle) == (True, "undecided", "partial")
    past = [{"at_most": 1.45, "claim": "observed"}]
    assert certified(traps.easy_months, requirements=past)[0].verdict.state == "passed"


def test_a_copy_of_the_outcome_passes_only_on_the_users_word():
    doubted, vouched = (certified(traps.leak, baseline={"lag": 1}, not_leaked=word)[0] for word in (None, True))
    assert (doubted.verdict.state, doubted.requirements[0].obstacle) == ("undecided", "leak")
    assert not any(one.better or one.skill for one in doubted.comparisons)
    assert (vouched.verdict.state, vouched.warnings, vouched.comparisons[0].better) == ("passed", [], True)
    assert all("You gave your word" in " ".join(one.assumptions) for one in [*vouched.entries, *vouched.requirements])


def test_nothing_is_concluded_from_a_code_for_missing_values_until_it_is_declared():
    frame, fields = traps.healthy(np.random.default_rng(0))
    frame.loc[::10, "y"], fields = -999, fields | {"target": "y", "baseline": {"lag": 1}}
    doubted, declared = (certify(read(frame, missing=codes), **fields) for codes in ([], ["-999"]))
    assert (doubted.verdict.state, doubted.requirements[0].obstacle) == ("undecided", "missing_code")
    assert not any(one.better or one.worse for one in doubted.comparisons)
    assert declared.verdict.state == "passed"
    assert certify(read(frame), **fields, ranges={"y": [-999, 200]}).verdict.state == "failed"


def test_a_baseline_repeats_only_what_is_known_at_the_horizon():
    findings, frame = certified(traps.no_horizon, horizon=14, baseline={"lag": 4})
    assert findings.comparisons[0].overall.baseline == pytest.approx(frame.y.diff(16).abs().mean())
    assert "repeats the value 16 days earlier" in findings.warnings[0]


def test_groups_that_are_tied_at_the_cap_are_ranked_without_it():
    findings, _ = certified(traps.tied_groups)
    assert findings.groups[0].empirical == findings.groups[1].empirical
    assert "By 'g', 'b' measured worst: 8.7" in findings.summary


def test_a_healthy_model_passes_unless_its_last_rows_look_like_a_break():
    asked, promised = [{"at_most": 1.1, "claim": claim} for claim in ("long_run", "next_period")], []
    for seed in range(10):
        frame, fields = traps.healthy(np.random.default_rng(seed))
        long_run, promise = certify(read(frame), target="y", **fields | {"requirements": asked}).requirements
        assert long_run.state == "passed"
        promised.append(promise.state == "passed")
        assert promised[-1] or promise.period.breaks
    assert sum(promised) >= 9


def cross_validation():
    """Three monthly series of very different sizes. `p` repeats last year, which the file holds only for a third."""
    random, months, parts = np.random.default_rng(0), pd.date_range("2024-01-01", periods=30, freq="MS"), []
    for size in (50, 500, 5000):
        y = pd.Series(size * (1 + 0.05 * random.normal(size=30)))
        cutoffs = months[np.arange(30) // 6 * 6 - 1]
        columns = {"ds": months, "cutoff": cutoffs, "y": y, "p": y.shift(12), "lo": 0.93 * size, "hi": 1.07 * size}
        parts.append(pd.DataFrame(columns)[12:])
    return traps.panel(parts)


def test_a_model_that_is_the_seasonal_naive_scores_the_same_as_it():
    findings = certify(read(frame := cross_validation()), target="y", prediction="p", metric="mae")
    scores = findings.scores["holdout"]
    assert scores["external"] == scores["seasonal_naive"]
    assert scores["external"]["mae"] == pytest.approx(traps.mae(frame))
    assert "too short for the naive forecast to make 36 of the 54 predictions" in " ".join(findings.warnings)


def test_intervals_with_no_prediction_have_no_mae():
    metric = {"name": "interval_miss_rate", "lower": "lo", "upper": "hi"}
    findings = certify(read(frame := cross_validation()), target="y", metric=metric)
    assert {(one.mae, one.mase, one.smape) for one in findings.series} == {(None, None, None)}
    assert entry(findings, "observed").measured == pytest.approx(1 - frame.y.between(frame.lo, frame.hi).mean())


def test_the_ordinary_spells_of_overlapping_forecasts_are_seldom_called_a_break():
    def is_called_a_break(seed):
        walk = np.random.default_rng(seed).normal(size=5024).cumsum()
        findings = certify(table_of(y=walk[24:], p=walk[:-24]), target="y", prediction="p", horizon=24, not_leaked=True)
        return "has not come back" in (entry(findings, "long_run").reason or "")

    assert sum(map(is_called_a_break, range(40))) <= 2
