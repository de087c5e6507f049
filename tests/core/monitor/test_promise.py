"""The monitor sets a period's uncapped error against its promise, and warns while it is on course to pass it."""

from datetime import UTC, datetime

import numpy as np
import pytest

from ergocert.core.monitor.state import MonitorState
from ergocert.core.monitor.status import status_of
from tests.core.monitor.test_standing import CERTIFIED_DAYS, MAE, daily, normal, statuses
from tests.support.samples import certify, issued, read, scored

PERIOD = 49  # days: the whole weeks in a quarter of those that are certified
END = CERTIFIED_DAYS + PERIOD


def test_a_healthy_period_is_open_until_its_last_outcome_and_then_held():
    errors = normal((PERIOD + 5, 1), series=4)
    errors[END:] *= 50  # after the period
    early, late, over = (one.promise for one in statuses(daily(errors), [CERTIFIED_DAYS + 10, END - 1, END + 5]))
    assert [one.state for one in (early, late, over)] == ["open", "open", "held"]
    assert (early.predictions, over.predictions, over.expected_predictions, over.warned_at) == (40, 196, 196, None)
    assert early.measured == pytest.approx(np.abs(errors[CERTIFIED_DAYS:][:10]).mean())
    assert over.measured == over.course[-1].measured == pytest.approx(np.abs(errors[CERTIFIED_DAYS:END]).mean())
    (at_once,) = statuses(daily(errors))
    assert at_once.promise.model_dump(exclude={"course", "measured"}) == over.model_dump(exclude={"course", "measured"})


@pytest.mark.parametrize("healthy", [0, 20])
def test_a_panel_whose_errors_triple_gets_one_warning_within_three_days(healthy):
    errors = normal((healthy, 1), (PERIOD - healthy, 3), series=12)
    warned, over = statuses(daily(errors), [CERTIFIED_DAYS + healthy + 3, END], limit=10)
    assert (warned.alarm.state, warned.alarm.watch, warned.promise.state) == ("warning", "promise", "at_risk")
    assert (over.alarm.state, over.promise.state) == ("warning", "broken")
    assert [one.raised_at for one in over.alarm.history if one.watch == "promise"] == [warned.promise.warned_at]


def test_one_huge_error_breaks_the_promise_though_the_cap_hides_it():
    errors = normal((PERIOD, 1))
    errors[END - 1] = 500
    (status,) = statuses(daily(errors), metric={"name": "mae", "cap": 2}, limit=1)
    assert (status.promise.state, status.empirical < status.promise.bound) == ("broken", True)


def test_a_bias_breaks_its_promise_on_either_side():
    errors = normal((PERIOD, 1))
    for shift in (-2, 2):
        (status,) = statuses(daily(errors + shift * (np.arange(END) >= CERTIFIED_DAYS)[:, None]), metric="bias")
        assert status.promise.state == "broken"


def test_a_period_with_few_outcomes_is_not_said_to_have_held_and_a_new_series_is_not_counted():
    errors = normal((PERIOD, 1), series=4)
    errors[:CERTIFIED_DAYS, 3], errors[CERTIFIED_DAYS + 5 : END - 5, :3] = np.nan, np.nan
    (status,) = statuses(daily(errors))
    assert (status.promise.state, status.promise.predictions) == ("incomplete", 30)


@pytest.mark.parametrize(("miss", "state"), [(20, "incomplete"), (200, "broken")])
def test_a_few_outcomes_break_a_promise_that_no_others_could_save(miss, state):
    errors = normal((PERIOD, 1))
    errors[CERTIFIED_DAYS], errors[CERTIFIED_DAYS + 5 : END - 5] = miss, np.nan
    assert [one.promise.state for one in statuses(daily(errors))] == [state]


def test_a_promise_for_one_series_is_not_judged_by_those_that_come_back():
    errors = normal((PERIOD, 1), series=6) * [0.1, 1, 1, 1, 1, 1]
    errors[CERTIFIED_DAYS - 30 : CERTIFIED_DAYS, 1:] = np.nan
    (status,) = statuses(daily(errors))
    assert (status.promise.state, "far fewer series" in status.promise.statement) == ("incomplete", True)


def test_a_promise_expires_by_the_calendar_with_no_observation():
    certificate = issued(certify(read(daily(normal())), **MAE))
    before, after = (status_of(certificate, MonitorState(), datetime(2020, 9, day, 1, tzinfo=UTC)) for day in (5, 6))
    assert (before.promise.end, before.promise.expired, after.promise.expired) == ("2020-09-05T00:00:00Z", False, True)


def test_a_requirement_about_the_next_period_is_watched():
    (status,) = statuses(
        daily(normal((150, 4))), requirements=[{"name": "asked", "claim": "next_period", "at_most": 1.5}]
    )
    assert [one.state for one in status.watches if one.name == "asked"] == ["raised"]


@pytest.mark.parametrize("metric", ["auc", "calibration_error", "recall"])
def test_a_metric_that_is_no_mean_is_measured_on_the_whole_period(metric):
    frame = scored(5 * END).assign(day=np.arange(5 * END) // 5)  # the period is 245 of its rows
    fields, later = {"target": "defaulted", "prediction": "score", "metric": metric}, frame.day >= CERTIFIED_DAYS
    *_, healthy = statuses(frame, [CERTIFIED_DAYS + 1, CERTIFIED_DAYS + 20, END], **fields)
    exact = certify(read(frame[later]), **fields).leading.measured
    assert (healthy.promise.state, healthy.promise.measured) == ("held", pytest.approx(exact, abs=1e-3))
    spoiled = frame.assign(score=frame.score.mask(later, 1 - frame.score))
    assert [one.promise.state for one in statuses(spoiled, [END - 20, END], **fields)] == ["at_risk", "broken"]
