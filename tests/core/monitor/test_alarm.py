"""The restarting alarm: its arithmetic, how soon it comes, and how seldom it is false."""

from datetime import UTC, datetime, timedelta

import numpy as np
import pytest

from bench import alarms as study
from ergocert.core.alarms import sequential_test
from ergocert.core.alarms.schedule import Schedule
from ergocert.core.bound.two_state import levels
from ergocert.core.monitor.alarms import with_news
from ergocert.core.monitor.counting import advance
from ergocert.core.monitor.state import MonitorState
from ergocert.core.monitor.status import status_of
from tests.support.samples import certify, demand, issued, own_model, read


@pytest.mark.parametrize("horizon", [1, 3])
def test_it_is_raised_when_some_stretchs_lower_bound_first_passes_the_limit(horizon):
    values = np.random.default_rng(0).random(900) ** np.repeat([3, 1.2], [500, 400])
    test, times = sequential_test.SequentialTest(0.3, Schedule(1, horizon, 12, 40), 0.05), np.arange(900)
    stakes = np.array(test.stakes) / 0.3
    tilts = -np.log1p(-stakes / (1 + 0.7 * stakes))
    sums = np.vstack([np.zeros(5), np.log1p(np.outer(1 - values, np.expm1(-tilts))).cumsum(axis=0)])
    nats = horizon * np.log(5 * horizon * 40 / 0.05)

    def lowers(start, stop):
        return 1 - levels((sums[stop] - sums[start] - nats) / (stop - start), tilts=tilts)

    first = next(
        stop
        for stop in range(horizon, 901, horizon)
        if max(lowers(start, stop).max() for start in range(0, stop, 12)) > 0.3
    )
    (episode,) = sequential_test.extend(sequential_test.AlarmSums(), test, values, times, times).episodes
    assert episode.raised_at == first - 1
    assert np.isclose(lowers(episode.since, episode.until + 1), episode.lower).any()


def test_a_rise_of_two_fifths_is_found_as_soon_after_many_rows_as_after_few():
    few, many = (np.median([study.rows_to_alarm(seed, healthy) for seed in range(15)]) for healthy in (480, 8000))
    assert max(few, many) < 330


def test_false_alarms_are_rare_with_overlapping_errors_unless_the_horizon_is_ignored():
    streams = [study.overlapping(np.random.default_rng(seed), 4000, 24) for seed in range(40)]
    ours, control = (
        sum(bool(study.episodes(errors, study.MEAN, horizon)) for errors in streams) for horizon in (24, 1)
    )
    assert (ours <= 2, control > 20) == (True, True)


FRAME = demand(7000)
SPEC = {"target": "demand", "prediction": "forecast", "metric": {"name": "absolute_error", "cap": 4}, "limit": 0.9}


def spoiled(factor, first, stop=None):
    factors = np.where(FRAME.index.isin(FRAME.index[first:stop]), factor, 1)
    return FRAME.assign(demand=FRAME.forecast + factors * (FRAME.demand - FRAME.forecast))


def monitored(frame, pieces=(), **fields):
    table = read(frame)
    past, state = table.take(slice(1200)), MonitorState()
    certificate, latest = issued(certify(past, **SPEC | fields)), own_model(past, **SPEC | fields).latest_rows
    for rows in np.split(np.arange(1200, len(table)), pieces):
        before, (state, latest) = (
            state,
            advance(certificate, None, state, latest, table.take(rows, list(latest.columns))),
        )
        state, _ = with_news(certificate, before, state, datetime.now(UTC))
    return certificate, state


def test_a_healthy_past_does_not_hide_a_bad_present():
    status = status_of(*monitored(spoiled(2, 6850)))
    assert (status.state, status.alarm.state, status.alarm.provisional) == ("exceeded", "raised", False)
    assert status.overall_state == "within"
    assert "2020-10-11" <= status.alarm.since < status.alarm.raised_at < "2020-10-17"
    assert 0.9 < status.alarm.lower < 1.6
    assert status.statement.startswith("Alarm")
    assert "within the limit" not in status.statement
    assert (len(status.history), status.history[0].rows, status.history[-2].empirical > 1.1) == (120, 24, True)


def test_an_alarm_clears_and_its_history_stays():
    status = status_of(*monitored(spoiled(2, 2000, 2400)))
    assert (status.alarm.state, {one.state for one in status.alarm.history}) == ("quiet", {"warning", "raised"})


@pytest.mark.parametrize("fields", [{}, {"horizon": 24}, {"steps": 24, "every": 24}])
def test_pieces_make_no_difference(fields):
    whole, pieces = (
        status_of(*monitored(spoiled(3, 4000), cuts, **fields)) for cuts in ((), (1, 30, 2999, 3000, 3500))
    )
    assert whole.alarm.state == "raised"
    assert (pieces.alarm.since, pieces.alarm.raised_at, pieces.rows) == (
        whole.alarm.since,
        whole.alarm.raised_at,
        whole.rows,
    )
    assert [pieces.alarm.lower, *(one.empirical for one in pieces.history)] == pytest.approx(
        [whole.alarm.lower, *(one.empirical for one in whole.history)]
    )
    assert len(pieces.alarm.history) == len(whole.alarm.history)


def test_the_warning_comes_where_the_limit_is_far_off():
    status = status_of(*monitored(spoiled(1.6, 6000), limit=3))
    assert (status.state, status.alarm.state, status.alarm.lower) == ("within", "warning", None)
    assert status_of(*monitored(FRAME)).alarm.history == []


def test_the_cap_hides_nothing():
    status = status_of(
        *monitored(FRAME.assign(demand=FRAME.demand + 500 * (FRAME.index % 1000 == 999) * (FRAME.index > 1200)))
    )
    assert (status.state, status.uncapped > 1.2, "within the limit" in status.statement) == ("undecided", True, False)
    assert "Without the cap they measured" in status.statement


def test_each_requirement_is_watched():
    asked = [
        {"name": "bias", "metric": {"name": "bias", "cap": 4}, "at_least": -0.2, "at_most": 0.2},
        {"name": "skill", "better_than_baseline_by": 0.1},
        {"name": "cover", "metric": {"name": "interval_miss_rate", "lower": "p05", "upper": "p95"}, "at_most": 0.15},
        {"name": "share", "metric": "wape", "at_most": 2},
    ]
    fields = {"requirements": asked, "baseline": {"column": "old"}, "limit": 3}
    frame = FRAME.assign(forecast=FRAME.forecast - 1.5 * (FRAME.index > 5000))
    states = {one.name: one.state for one in status_of(*monitored(frame, **fields)).watches}
    assert states == {
        "limit": "quiet",
        "cover": "quiet",
        "promise": "quiet",
        "early warning": "warning",
    } | dict.fromkeys(("bias", "skill", "share"), "raised")
    assert {one.state for one in status_of(*monitored(FRAME, **fields)).watches} == {"quiet"}


def test_rows_that_are_left_out_or_stop_are_told():
    certificate, state = monitored(FRAME.assign(forecast=FRAME.forecast.mask(FRAME.index >= 5000)))
    assert "2,000 more were left out" in (told := status_of(certificate, state).statement)
    assert "The last that is counted is at 2020-07-27T07:00:00Z, though rows go on to 2020-10-18" in told
    assert "stopped coming" not in told
    assert "stopped coming" in status_of(certificate, state, datetime.now(UTC) + timedelta(days=4)).statement
