"""On awkward rows, a promise says only what it can: its dates, its series, and how firmly it stands."""

import numpy as np
import pandas as pd
import pytest

from ergocert.core.certificate.words import summary
from ergocert.core.fitting.diagnostics import level_warnings
from ergocert.core.fitting.switch import decide
from ergocert.core.limits import Limits
from ergocert.core.verification.verify import verify
from tests.core.certificate.test_next_period import FRAME, NOISE, frame_of, verified
from tests.core.fitting.test_backtest import LINEAR, backtested, days, planned
from tests.support.samples import issued

ASKED = [{"name": "small", "at_most": 2}]


def stopped(column, last):
    return FRAME.assign(**{column: FRAME[column].where(FRAME.index < len(FRAME) - last)})


def test_a_period_begins_after_the_data_though_the_predictions_stop_earlier():
    whole, top = verified().leading, verified(stopped("p", 70)).leading
    assert (top.start, top.period.gap) == (whole.start, 70)
    assert top.bound > verified(FRAME[:-70]).leading.bound


def test_nothing_passes_on_predictions_that_stopped_long_ago():
    findings = verified(stopped("p", 200), requirements=ASKED)
    assert (findings.leading.status, findings.verdict.state) == ("withheld", "undecided")
    assert "last 200 days could not be scored" in findings.summary
    findings = verified(stopped("b", 200), baseline={"column": "b"})
    assert (findings.leading.status, findings.comparisons[-1].status) == ("conditional", "withheld")


def test_a_promise_about_the_one_series_that_goes_on_says_so():
    parts = [
        frame_of(np.roll(NOISE, place)[: 370 if place else 400]).assign(unique_id=f"s{place}") for place in range(5)
    ]
    findings = verified(pd.concat(parts), metric="mae")
    for text in (findings.summary, findings.leading.statement):
        assert "for the 1 series counted since 5 Jan 2021" in text


def test_a_shortened_promise_is_still_about_the_mean(monkeypatch):
    monkeypatch.setattr(summary, "MOST_WORDS", 40)
    assert "the mean absolute error for 'y' will be" in verified().summary


def test_a_model_that_the_baseline_has_overtaken_is_not_simply_called_better():
    frame = FRAME.assign(b=FRAME.y + np.roll(NOISE, 1) * np.where(FRAME.index < 800, 3, 0.05))
    findings = verified(frame, baseline={"column": "b"})
    assert findings.comparisons[0].better
    assert "but has lately been worse" in findings.summary
    assert decide(findings).decision == "undecided"
    assert decide(verified(frame[:800], baseline={"column": "b"})).decision == "switch"


def test_a_verdict_marks_the_requirements_that_passed_only_on_past_rows():
    verdict = verified(requirements=[*ASKED, {"name": "past", "at_most": 2, "claim": "observed"}]).verdict
    assert "meets 'small', 'past' (on past rows)." in verdict.statement


@pytest.mark.parametrize(("folds", "told"), [(3, []), (10, ["The served model is refitted about every 20 days"])])
def test_a_period_that_outlasts_a_fold_assumes_refits(folds, told):
    fields = {"inputs": {"y": [1]}, "backtest": {"folds": folds}, "requirements": ASKED, "estimator": "erm"}
    _, result = backtested(days(NOISE[:401]), target="y", **fields | LINEAR)
    findings = result.findings
    assert [one.split(",")[0] for one in findings.leading.assumptions if "is refitted" in one] == told
    assert "Raise the `share` of `backtest`" in findings.requirements[0].statement
    assert verify(issued(findings), None, None, Limits(), evidence=result.evidence.parquet).mismatches == []


def test_only_outcomes_that_are_mostly_zero_are_said_to_be():
    _, result = backtested(days(NOISE[:400]), target="y", backtest=None, holdout=0.2, **LINEAR)
    assert not any("most outcomes are 0" in one for one in result.findings.warnings)
    assert any("most outcomes are 0" in one for one in level_warnings(result.model, np.zeros((9, 1))))


def test_the_first_rows_that_a_feature_needs_are_not_said_to_be_missing():
    assert not any("is missing" in one for one in planned(days(NOISE[:60]), target="y").rows.warnings)
