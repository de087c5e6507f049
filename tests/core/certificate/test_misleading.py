"""Ways in which a true bound could mislead."""

import numpy as np
import pandas as pd
import pytest

from tests.support.samples import autoregression, certify, entry, proved, read, run_fit, table_of, weather
from tests.support.shared import shared_file


def hourly(rows, **columns):
    return pd.DataFrame({"time": pd.date_range("2020-01-01", periods=rows, freq="h"), **columns})


@pytest.mark.parametrize("of", ["errors", "state"])
def test_a_season_that_only_the_table_covers_absorbs_no_trend(of):
    random, rows = np.random.default_rng(0), 4 * 8766
    outcomes, guesses = random.integers(0, 2, rows), np.full(rows, np.nan)
    guesses[-7000:] = outcomes[-7000:] ^ (random.random(7000) < np.linspace(0.03, 0.45, 7000))
    findings = certify(
        read(hourly(rows, y=outcomes, guess=guesses)), target="y", prediction="guess", dependence={"of": of}
    )
    assert (findings.spec["seasons"], entry(findings, "long_run").status) == ([24, 168], "withheld")
    assert findings.headline.bound > 0.5


def test_a_bound_on_a_part_of_the_year_says_so_and_is_partial_where_there_is_more():
    random = np.random.default_rng(0)
    frame = hourly(3 * 8766, y=random.normal(size=3 * 8766), guess=0.0)
    summers = frame.assign(guess=frame.guess.where(frame.time.dt.month.between(4, 11)))
    for rows, is_partial in ((summers, True), (frame[:5000], False)):
        findings = certify(read(rows, numbers=["guess"]), target="y", prediction="guess", horizon=1)
        found = entry(findings, "long_run")
        for one in (found, findings.leading):
            assert (one.stands, one.silent_about, one.is_partial) == (True, "year", is_partial)
        assert ("only a part of the year" if is_partial else "silent about the rest of the year") in findings.summary
        assert f"to {found.end}, which are silent about the rest of the year." in found.statement
    assert (
        entry(certify(read(frame, numbers=["guess"]), target="y", prediction="guess"), "long_run").silent_about is None
    )


def test_held_out_rows_of_one_season_are_marked_as_partial():
    random, days = np.random.default_rng(0), np.arange(3 * 365)
    noise = (1 + 0.8 * np.cos(2 * np.pi * (days + 80) / 365.25)) * random.normal(size=len(days))
    frame = weather(len(days)).assign(heat=noise)
    findings = run_fit(read(frame), target="heat", inputs={"wind": [1]}, network={"depth": 0}).findings
    assert findings.leading.is_partial
    assert all(one.is_partial for one in findings.bounds if (one.evidence, one.claim) == ("holdout", "long_run"))


FRAME = weather(2000).assign(heat=lambda frame: frame.heat + np.random.default_rng(0).random(2000) / 100)


@pytest.mark.parametrize(
    "leak",
    [
        FRAME.heat.round(2),
        FRAME.heat.round(),
        1.02 * FRAME.heat + 1,
        FRAME.heat + np.random.default_rng(1).normal(0, 0.05, 2000),
        FRAME.heat.where(FRAME.index % 4 > 0, FRAME.heat.shift()),
    ],
)
def test_predictions_that_give_the_target_away_are_named_in_the_summary(leak):
    findings = certify(read(FRAME.assign(leak=leak)), target="heat", prediction="leak")
    assert "'leak' give the target away" in findings.warnings[0]
    assert findings.warnings[0] in findings.summary


def test_an_honest_model_is_not_suspected():
    guess = 15 + 0.6 * (FRAME.heat.shift() - 15) + 4 * (FRAME.wind.shift() - 5)
    assert certify(read(FRAME.assign(guess=guess)), target="heat", prediction="guess").warnings == []


def test_a_leaking_input_reaches_a_fits_summary():
    fit = run_fit(
        read(FRAME[:300].assign(leak=2 * FRAME.heat)), target="heat", inputs={"leak": [0]}, network={"depth": 0}
    )
    assert "'leak' at lag 0 gives the target 'heat' away" in fit.findings.summary


@pytest.mark.parametrize(
    ("target", "group", "fields"),
    [
        ("rain", FRAME.rain.map({"yes": "wet", "no": "dry"}), {}),
        ("rain", FRAME.rain.map({"yes": "wet", "no": "dry"}), {"known_ahead": ["group"]}),
        ("rain", FRAME.rain + (FRAME.index % 3).astype(str), {}),
        ("heat", np.where(FRAME.heat > 15, "warm", "cold"), {}),
    ],
)
def test_groups_that_are_made_from_the_target_get_no_bounds(target, group, fields):
    findings = certify(read(FRAME.assign(group=group)), target=target, prediction={"lag": 1}, by="group", **fields)
    assert {one.status for one in findings.groups} == {"withheld"}
    assert f"'group' gives the target '{target}' away" in findings.summary


def test_past_one_step_a_group_must_be_known_ahead():
    table, fields = (
        read(FRAME.assign(shift=FRAME.index % 3)),
        {"target": "heat", "prediction": {"lag": 2}, "horizon": 2},
    )
    assert "list it in `known_ahead`" in certify(table, **fields, by="shift").groups[0].reason
    assert all(one.stands for one in certify(table, **fields, by="shift", known_ahead=["shift"]).groups)


@pytest.mark.parametrize("metric", ["log_loss", "brier"])
@pytest.mark.parametrize("baseline", [{"lag": 1}, {"column": "last"}])
def test_a_coin_is_not_better_than_a_baseline_of_bare_labels(metric, baseline):
    outcomes = np.cumsum(np.random.default_rng(0).random(5000) < 0.3) % 2
    table = table_of(y=outcomes, coin=np.full(5000, 0.5), last=np.roll(outcomes, 1))
    compared = certify(table, target="y", prediction="coin", horizon=1, metric=metric, baseline=baseline).comparisons
    assert [(one.better, one.worse) for one in compared] == [(False, True)] * 3
    assert "with a probability of 0.679" in compared[0].statement
    assert compared[0].complexity.choices > 0


def test_a_comparison_says_how_many_rows_it_lacks():
    frame = FRAME.assign(rival=FRAME.wind.where(FRAME.index > 1700))
    findings = certify(read(frame), target="heat", prediction={"lag": 1}, baseline={"column": "rival"})
    assert "a prediction for only 299 of the 1,999 rows" in findings.summary


def test_an_own_model_with_no_horizon_is_told_what_was_assumed():
    fields = {"target": "wind", "prediction": "noise"}
    table = read(FRAME.assign(noise=np.random.default_rng(1).normal(size=len(FRAME))))
    assert "No `horizon` was given" in certify(table, **fields).summary
    assert "No `horizon` was given" not in certify(table, **fields, horizon=1).summary


def test_the_group_that_is_named_measured_worst_and_has_not_the_highest_bound():
    random, group = np.random.default_rng(0), np.r_[np.zeros(9, int), np.tile([1, 2], 1000)]
    outcomes = random.integers(0, 2, len(group))
    wrong = random.random(len(group)) < np.array([0, 0.1, 0.3])[group]
    findings = certify(
        table_of(y=outcomes, guess=outcomes ^ wrong, group=group), target="y", prediction="guess", by="group"
    )
    assert max(proved(findings.groups), key=lambda one: one.bound).group == "0"
    assert "By 'group', '2' measured worst" in findings.summary


def every_advice(findings):
    texts = [text for one in findings.entries for text in (one.reason, one.advice and one.advice.text) if text]
    return " ".join([findings.summary, *texts])


@pytest.mark.parametrize("of", ["errors", "state"])
@pytest.mark.parametrize("size", [np.linspace(1, 4, 3000), 1 + 3 * (np.arange(3000) > 2000), np.ones(3000)])
def test_no_advice_is_to_choose_by_these_rows_or_to_drop_the_target(of, size):
    values = 1000 * size * autoregression(np.random.default_rng(0), 3000, 0.5)
    said = every_advice(
        findings := certify(table_of(y=values), target="y", prediction={"lag": 1}, dependence={"of": of})
    )
    assert not [words for words in ("`from`", "`ranges`", "higher `cap`", "leave it out") if words in said]
    assert (entry(findings, "long_run").status == "withheld") == (size[-1] > 1)


def test_growing_demand_is_named_as_the_cause():
    demand = np.linspace(100, 400, 3000) * (1 + 0.1 * np.random.default_rng(0).normal(size=3000))
    findings = certify(table_of(y=demand), target="y", prediction={"lag": 1})
    assert "has a trend. The level of 'y' grows" in entry(findings, "long_run").reason


def test_bike_hires_get_no_bound_for_the_whole_year_and_are_told_why():
    table = read(shared_file("data/bike-hourly.csv").read_bytes(), time="dteday,hr")
    findings = run_fit(table, target="cnt", inputs={"cnt": [1, 2, 3]}, network={"depth": 0}).findings
    assert all(one.is_partial or not one.stands for one in findings.bounds if one.claim != "observed")
    assert "hours apart still have a correlation" in every_advice(findings)
    assert "does not name" not in every_advice(findings)
    assert "silent about the rest of the year" in findings.leading.statement
