"""The promise about the next period, as a certificate makes it."""

import json

import numpy as np
import pandas as pd
import pytest

from bench.next_period.cases import simulated_case
from bench.next_period.trials import trial
from ergocert.core import next_period
from ergocert.core.certificate.records.certificate import Certificate
from ergocert.core.errors import InputError
from ergocert.core.limits import Limits
from ergocert.core.preparation.fit import prepare
from ergocert.core.verification.verify import verify
from tests.support import traps
from tests.support.samples import certify, csv, entry, issued, read, spec, table_of

OWN = {"target": "y", "prediction": "p", "horizon": 1}


def frame_of(errors, freq="D"):
    times = pd.date_range("2020-01-01", periods=len(errors), freq=freq)
    return pd.DataFrame(
        {"ds": times, "y": 100 + errors, "p": 100.0, "b": 100 - errors * np.resize([0.5, 3], len(errors))}
    )


NOISE = np.random.default_rng(0).normal(size=840)
FRAME = frame_of(NOISE)


def verified(frame=FRAME, **fields):
    findings = certify(read(data := csv(frame)), **OWN | fields)
    assert verify(issued(findings, data), data, None, Limits()).mismatches == []
    return findings


def test_the_headline_is_the_formula_on_the_cube_roots_of_twelve_uncapped_block_means():
    findings = verified(metric={"name": "mae", "cap": 0.5})
    top, blocks = findings.leading, np.abs(NOISE).reshape(12, 70).mean(axis=1)
    assert (top.claim, top.status, top.delta, findings.headline.forward_looking) == (
        "next_period",
        "conditional",
        0.05,
        True,
    )
    assert (top.start[:10], top.end[:10], top.period.steps) == ("2022-04-20", "2022-11-15", 210)
    assert [one.value for one in top.period.blocks] == pytest.approx(blocks)
    assert top.empirical == pytest.approx(np.abs(NOISE).mean())
    assert (top.lower, top.bound) == pytest.approx(
        np.array(next_period.ends(np.cbrt(blocks), 0, 3, 0.025, year=365.25 / 70)) ** 3
    )


@pytest.mark.parametrize(
    ("freq", "fields", "dates", "gap"),
    [
        ("D", {"period": 10}, ("2022-04-20T00", "2022-04-29T00"), 0),
        ("D", {"period": "P3M"}, ("2022-04-20T00", "2022-07-19T00"), 0),
        ("D", {"period": "P2W", "horizon": 5}, ("2022-04-24T00", "2022-05-07T00"), 4),
        ("B", {"period": "P1W"}, ("2023-03-22T00", "2023-03-28T00"), 0),
        ("h", {"period": "P1DT12H"}, ("2020-02-05T00", "2020-02-06T11"), 0),
        ("h", {"steps": 24, "every": 24}, ("2020-02-05T00", "2020-02-12T23"), 0),
        ("MS", {"period": "P1Y"}, ("2090-01-01T00", "2090-12-01T00"), 0),
    ],
)
def test_the_period_holds_the_forecasts_that_are_still_to_be_made(freq, fields, dates, gap):
    top = verified(frame_of(NOISE, freq), **fields).leading
    assert (top.start[:13], top.end[:13], top.period.gap) == (*dates, gap)


def test_a_period_that_is_too_long_is_withheld_and_not_shortened():
    findings = verified(period=211, requirements=[{"at_most": 5}])
    assert (findings.headline.claim, findings.headline.status) == ("next_period", "withheld")
    assert (findings.headline.forward_looking, findings.verdict.state) == (False, "undecided")
    assert "which is 210 days, and `period` is 211 days" in findings.summary


@pytest.mark.parametrize(
    ("period", "cause"),
    [
        (0, "Give a count"),
        ("3 months", "ISO 8601"),
        ("P0D", "ISO 8601"),
        (True, "Give a count"),
        ("PT1H", "less than one step"),
        ("P999999Y", "limit"),
        ("P999999D", "limit"),
    ],
)
def test_a_wrong_period_names_its_cause(period, cause):
    with pytest.raises(InputError, match=cause):
        certify(read(FRAME), **OWN, period=period)


def test_a_duration_needs_dates_and_a_promise_needs_held_out_rows():
    with pytest.raises(InputError, match="has no dates"):
        certify(table_of(y=NOISE, p=0 * NOISE), **OWN, period="P1D")
    asked = spec(target="y", holdout=0, requirements=[{"at_most": 1, "claim": "next_period"}])
    with pytest.raises(InputError, match="rests on held-out rows"):
        prepare(read(FRAME), asked, Limits())


def test_a_part_of_a_season_is_promised_at_its_own_level():
    """The period is a weekend, whose errors are five times a weekday's."""
    frame = frame_of(NOISE[:829] * np.resize([1, 1, 1, 5, 5, 1, 1], 829))
    top = verified(frame, period=2).leading
    assert (pd.Timestamp(top.start).day_name(), top.period.seasonal_shift > 0.3) == ("Saturday", True)
    assert top.bound > 1.3 * verified(frame[:-3], period=2).leading.bound


def test_the_spec_decides_the_default_claim():
    declared = verified(dependence={"basis": "declared", "independent": True}, requirements=[{"at_most": 1}])
    assert (declared.headline.claim, declared.spec["requirements"][0]["claim"]) == ("long_run", "long_run")
    assert entry(declared, "next_period").status == "conditional"
    assert verified(requirements=[{"at_most": 1}]).requirements[0].claim == "next_period"


def test_a_small_delta_is_never_claimed_for_a_promise():
    findings = verified(delta=1e-6, requirements=[{"at_most": 2}])
    assert findings.leading.delta == findings.requirements[0].delta == 0.01
    assert "With 99% confidence" in findings.verdict.statement
    assert "With 99% confidence" in findings.summary


@pytest.mark.parametrize(
    ("limits", "state", "past"),
    [
        ({"at_most": 1}, "passed", "passed"),
        ({"at_most": 0.8}, "undecided", "undecided"),
        ({"at_most": 0.5}, "failed", "failed"),
        ({"better_than_baseline_by": 0.3}, "passed", "passed"),
        ({"better_than_baseline_by": 0.9}, "failed", "failed"),
        ({"metric": "bias", "at_least": -0.5, "at_most": 0.5}, "passed", "passed"),
    ],
)
def test_a_requirement_is_decided_by_the_whole_promise(limits, state, past):
    (result,) = verified(requirements=[limits], baseline={"column": "b"}).requirements
    assert (result.state, result.past, result.lower < result.empirical < result.upper) == (state, past, True)


def test_a_comparison_is_a_share_of_the_baselines_error():
    found = verified(baseline={"column": "b"}).comparisons[-1]
    assert found.empirical == pytest.approx(traps.mae(FRAME) / traps.mae(FRAME, "b") - 1)
    assert (found.better, found.skill, found.bound > found.empirical) == (True, -found.bound, True)


def test_each_group_has_a_promise_unless_it_is_missing_from_the_latest_blocks():
    frame = FRAME.assign(g=np.where(FRAME.index % 4, "usual", np.where(FRAME.index < 400, "gone", "new")))
    frame.loc[frame.g == "new", "y"] = 100 + 3 * NOISE[frame.g == "new"]
    found = {one.group: one for one in verified(frame, by="g").groups if one.claim == "next_period"}
    assert [found[name].status for name in ("gone", "new", "usual")] == ["withheld", "conditional", "conditional"]
    assert found["usual"].bound < found["new"].lower < 2.4 < found["new"].bound
    assert found["new"].period.origins == pytest.approx(210 / 4, rel=0.15)


@pytest.mark.parametrize(
    ("errors", "reason"),
    [
        (NOISE[:5], "from 6 origins"),
        (np.resize([1.0, -1], 840), "measured the same"),
        (np.arange(840) == 77, "was 0 in 11"),
    ],
)
def test_with_nothing_to_measure_it_is_withheld(errors, reason):
    top = verified(frame_of(1.0 * errors), not_leaked=True).leading
    assert (top.status, top.bound, reason in top.reason) == ("withheld", None, True)


def test_a_rate_with_no_event_takes_the_beta_binomial_ends():
    top = verified(metric={"name": "miss_rate", "tolerance": 9}).leading
    assert (top.lower, top.empirical, top.bound) == (0, 0, pytest.approx(1 / 210))


def passed(name):
    records = [record for seed in range(15) for record in trial(simulated_case(name, seed))]
    return sum(record["came"] > record["upper"] for record in records)


def test_a_fresh_break_seldom_passes_the_promise_and_nearly_always_would_without_its_check(monkeypatch):
    assert passed("errors that tripled 25 rows ago") <= 2
    monkeypatch.setattr("ergocert.core.certificate.next_period.stretches._fresh_breaks", lambda *_: [])
    assert passed("errors that tripled 25 rows ago") >= 12


def test_errors_that_follow_the_year_are_promised_at_the_coming_seasons_level():
    deviations = 2 + 1.3 * np.cos(2 * np.pi * np.arange(840 + 210) / 365.25)
    frame, coming = frame_of(NOISE * deviations[:840]), 0.8 * deviations[840:].mean()
    dated, undated = verified(frame).leading, verified(frame.drop(columns="ds")).leading
    assert dated.lower < coming < dated.bound < 1.5 * coming
    assert dated.bound - dated.lower < (undated.bound - undated.lower) / 2


def test_a_fall_in_a_metric_that_should_be_high_lowers_the_lower_end():
    outcomes = np.random.default_rng(0).integers(0, 2, 1200)
    found = np.random.default_rng(1).random(1200) < np.repeat([0.9, 0.2], [1170, 30])
    top = certify(table_of(y=outcomes, p=outcomes * found), **OWN, metric="recall").leading
    assert ({one.side for one in top.period.breaks}, top.lower < 0.3 < 0.85 < top.empirical) == ({"lower"}, True)


def forged(path, change):
    data = csv(FRAME)
    asked = {"requirements": [{"at_most": 0.8}], "baseline": {"column": "b"}}
    document = json.loads(issued(certify(read(data), **OWN | asked), data).to_json())
    *parents, last = path
    part = document
    for key in parents:
        part = part[key]
    part[last] = change(part[last])
    return Certificate.from_stored(document), data


@pytest.mark.parametrize(
    ("path", "change", "needs_data"),
    [
        (("bounds", 2, "bound"), lambda bound: 0.99 * bound, False),
        (("bounds", 2, "delta"), lambda _: 0.2, False),
        (("bounds", 2, "period", "blocks", 3, "value"), lambda value: 2 * value, False),
        (("bounds", 2, "period", "origins"), lambda _: 840.0, False),
        (("bounds", 2, "period", "blocks"), lambda _: [], False),
        (("comparisons", 2, "skill"), lambda skill: skill + 0.1, False),
        (("verdict", "requirements", 0, "state"), lambda _: "passed", False),
        (("verdict", "requirements", 0, "past"), lambda _: "passed", False),
        (("bounds", 2, "to"), lambda _: "2030-01-01T00:00:00Z", True),
        (("bounds", 2, "period", "blocks", 3, "from"), lambda _: "2020-01-01T00:00:00Z", True),
    ],
)
def test_verify_finds_a_changed_promise(path, change, needs_data):
    certificate, data = forged(path, change)
    assert verify(certificate, data if needs_data else None, None, Limits()).mismatches
