"""The state that leads: it is true of now, and the plain measurement never contradicts it."""

from datetime import UTC, datetime
from itertools import pairwise

import numpy as np
import pandas as pd
import pytest

from ergocert.core.alarms import sequential_test
from ergocert.core.alarms.schedule import Schedule
from ergocert.core.monitor.alarms import with_news
from ergocert.core.monitor.arrivals import read_rows
from ergocert.core.monitor.counting import advance
from ergocert.core.monitor.interval import Totals, extend
from ergocert.core.monitor.state import MonitorState
from ergocert.core.monitor.status import status_of
from tests.support.samples import certify, issued, own_model, read, scored

CERTIFIED_DAYS = 200
START = pd.Timestamp("2020-01-01")
MAE = {"target": "y", "prediction": "p", "horizon": 1, "metric": "mae"}


def daily(errors):
    """From [days] or [days, series] errors. A series has no row where its error is NaN."""
    errors = np.reshape(errors, (len(errors), -1))
    days, series = np.nonzero(~np.isnan(errors))
    frame = pd.DataFrame({"unique_id": [f"s{one}" for one in series], "ds": START + pd.to_timedelta(days, "D")})
    frame = frame.assign(p=100.0, y=100 + errors[days, series], ds=frame.ds.astype(str), day=days)
    return frame if errors.shape[1] > 1 else frame.drop(columns="unique_id")


def statuses(frame, ends=None, edit=lambda certificate: certificate, **fields):
    """Certify the first days, and give the monitor's status after each of these days."""
    past, state = read(frame[frame.day < CERTIFIED_DAYS]), MonitorState()
    certificate, latest = edit(issued(certify(past, **MAE | fields))), own_model(past, **MAE | fields).latest_rows
    for first, stop in pairwise([CERTIFIED_DAYS, *(ends or [frame.day.max() + 1])]):
        records = frame[frame.day.between(first, stop - 1)].to_dict("records")
        after, latest = advance(certificate, None, state, latest, read_rows(certificate, latest, records, 1).table)
        state = with_news(certificate, state, after, datetime.now(UTC))[0]
        yield status_of(certificate, state)


def normal(*spells, series=1, seed=0):
    """Each spell is a count of days and a deviation. The certified days come first, with a deviation of 1."""
    days, sizes = zip((CERTIFIED_DAYS, 1), *spells, strict=True)
    return np.random.default_rng(seed).normal(size=(sum(days), series)) * np.repeat(sizes, days)[:, None]


@pytest.mark.parametrize(
    ("metric", "limit", "cap"),
    [
        ({"name": "mae", "cap": 4}, 40, 128),
        ({"name": "mse", "cap": 4}, 1600, 64),
        ({"name": "bias", "cap": 4}, 40, 128),
        ({"name": "wape", "cap": 4, "outcome_cap": 200}, 20, 128),
    ],
)
def test_a_limit_past_the_cap_can_be_exceeded(metric, limit, cap):
    errors, asked = normal((150, 1)), [{"name": "asked", "metric": metric, "at_least": -limit, "at_most": limit}]
    (healthy,) = statuses(daily(errors), metric=metric, limit=limit)
    errors[CERTIFIED_DAYS:] += 78
    (broken,) = statuses(daily(errors), metric=metric, limit=limit, requirements=asked)
    assert (healthy.state, broken.state, broken.overall_state, broken.cap) == ("within", "exceeded", "exceeded", cap)
    assert [one.state for one in broken.watches if one.kind in ("limit", "requirement")] == ["raised", "raised"]
    assert abs(broken.empirical) > limit


def test_a_limit_that_a_rate_can_never_pass_tests_nothing():
    frame = scored(600).assign(day=np.arange(600))
    (status,) = statuses(frame, target="defaulted", prediction="score", metric="error_rate", limit=5)
    assert (status.state, status.reason, status.watches[0].state) == ("undecided", "idle_limit", "unwatched")
    assert status.statement.startswith("The limit of 5 can never be passed")


def test_the_state_follows_a_break_and_a_recovery():
    errors = normal((1000, 1), (40, 8), (170, 1), (1000, 1))
    found = list(statuses(daily(errors), [1200, 1203, 1240, 1410, 2410], limit=1.0, metric={"name": "mae", "cap": 4}))
    assert [(one.state, one.reason, one.alarm.state == "raised") for one in found] == [
        ("within", "shown_within", False),
        ("undecided", "recent_rows_past", False),
        ("exceeded", "alarm", True),
        ("within", "shown_within", False),
        ("within", "shown_within", False),
    ]


@pytest.mark.parametrize("horizon", [1, 3, 14])
def test_a_long_healthy_spell_ends_exceeded_though_the_average_is_still_past_the_limit(horizon):
    broken, mended = statuses(daily(normal((400, 5), (170, 1))), [600, 770], limit=1.1, horizon=horizon)
    assert (broken.state, mended.state, mended.overall_state) == ("exceeded", "undecided", "exceeded")
    assert mended.first_exceeded_at == broken.first_exceeded_at is not None


def test_an_alarm_clears_where_errors_are_only_just_within_the_limit():
    values, times = np.repeat([0.3, 0.249], [600, 600]), np.arange(1200)
    (episode,) = sequential_test.extend(
        sequential_test.AlarmSums(),
        sequential_test.SequentialTest(0.25, Schedule(1, 1, 7, 53), 0.05),
        values,
        times,
        times,
    ).episodes
    assert episode.cleared_at == 600 + episode.raised_at


def test_one_long_series_does_not_decide_for_many_short_ones():
    errors = normal((400, 0.3), (30, 3), series=50)
    errors[:190, 1:] = errors[200:600, 1:] = np.nan
    (status,) = statuses(daily(errors), limit=1.2, metric={"name": "mae", "cap": 16})
    assert np.nanmean(np.abs(errors[200:]), axis=1).mean() < 0.5
    assert status.empirical == pytest.approx(np.nanmean(np.abs(errors[200:])))
    assert status.lower < status.empirical < status.upper
    assert status.state == "exceeded"


def test_one_bad_series_alone_does_not_raise_the_alarm_of_many():
    errors = normal((100, 1), (60, 3), series=50)
    errors[300:, 1:] = np.nan
    (status,) = statuses(daily(errors), limit=1.2, metric={"name": "mae", "cap": 16})
    assert (status.state, status.reason, status.alarm.state) == ("undecided", "recent_rows_past", "quiet")


@pytest.mark.parametrize("divisor", [None, 0.0])
def test_a_series_with_no_divisor_is_left_out(divisor):
    def without_one(certificate):
        series = [
            one.model_copy(update={"divisor": divisor if one.series["unique_id"] == "s0" else 2.0})
            for one in certificate.series
        ]
        return certificate.model_copy(update={"series": series})

    errors = normal((50, 1), series=3)
    (status,) = statuses(daily(errors), edit=without_one, metric="mase")
    assert (status.left_out, status.uncapped) == (50, pytest.approx(np.abs(errors[200:, 1:]).mean() / 2))
    assert "divisor" in status.statement


def test_the_cap_on_a_baselines_errors_raises_no_alarm():
    frame = daily(normal((600, 1)))
    frame["old"] = frame.y + np.where(frame.day % 20 == 0, 60, 0.1)
    asked = {"baseline": {"column": "old"}, "requirements": [{"better_than_baseline_by": 0}], "limit": 1.2}
    (status,) = statuses(frame, metric={"name": "mae", "cap": 4}, **asked)
    assert (status.state, [one for one in status.alarm.history if one.watch != "promise"]) == ("within", [])


def test_weighted_bounds_hold_the_pooled_mean_where_equal_weights_do_not():
    sizes, times = np.resize([1, 0.05, 0.05], 3000), np.arange(3000)
    means = np.where(sizes == 1, 0.2, 0.6)
    truth, test = np.average(means, weights=sizes), sequential_test.SequentialTest(0.21, Schedule(1, 1, 3, 1000), 0.05)
    values = 1.0 * (np.random.default_rng(0).random(3000) < means)
    for given, holds in ((sizes, True), (None, False)):
        found = extend(Totals(), values, 1, 0.05, given)[1]
        assert (found.lower[-1] < truth < found.upper[-1]) == holds
        episodes = sequential_test.extend(
            sequential_test.AlarmSums(), test._replace(level=truth), values, times, times, given
        ).episodes
        assert (episodes == []) == holds
    # With no noise, a lower bound nears the weighted mean from below.
    (episode,) = sequential_test.extend(
        sequential_test.AlarmSums(), test._replace(level=0.1), means, times, times, sizes
    ).episodes
    assert 0.17 < episode.lower < truth


def troubled(random):
    """Errors with a heavy tail or rare spikes, of one series or a ragged panel, that break and may recover."""
    shape = (CERTIFIED_DAYS + 600, random.choice([1, 1, 12]))
    errors = random.standard_t(random.choice([1.5, 3, 30]), shape)
    errors[CERTIFIED_DAYS:] += 300 * (random.random(shape) < random.choice([0, 0, 0.004]))[CERTIFIED_DAYS:]
    first = random.integers(CERTIFIED_DAYS, 700)
    errors[first : first + random.choice([20, 150, 600])] *= random.choice([1, 2, 5, 100])
    for series in range(1, shape[1]):
        errors[CERTIFIED_DAYS + random.integers(100) : random.integers(400, 790), series] = np.nan
    return errors


def test_no_state_contradicts_the_uncapped_measurement_or_the_alarm():
    seen, ends = set(), list(range(300, 801, 100))
    for seed in range(24):
        errors = troubled(random := np.random.default_rng(seed))
        name, limit = random.choice(["mae", "bias"]), float(random.choice([1.2, 2, 4, 30]))
        for end, status in zip(
            ends, statuses(daily(errors), ends, metric={"name": name, "cap": 4}, limit=limit), strict=True
        ):
            counted = (pd.Timestamp(status.counted_through).tz_localize(None) - START).days + 1
            values = np.abs(errors) if name == "mae" else -errors
            overall, recent = (np.nanmean(values[first:counted]) for first in (CERTIFIED_DAYS, counted - 30))
            assert counted > end - 20
            assert (status.uncapped, status.recent.uncapped) == pytest.approx((overall, recent))
            if status.state == "within":
                assert max(abs(overall), abs(recent)) <= limit
                assert status.alarm.state != "raised"
            if status.state == "exceeded":
                assert abs(recent) > limit
            assert status.overall_state != ("within" if abs(overall) > limit else "exceeded")
            seen.add(status.reason)
    assert seen >= {"alarm", "recent_rows_past", "all_rows_past", "shown_within"}


def test_a_model_whose_latest_rows_all_go_uncounted_is_not_within_its_limit():
    frame = daily(normal((1100, 1)))
    frame.loc[frame.day >= 1200, "p"] = None
    before, after = statuses(frame, [1200, 1300], limit=2)
    assert (before.state, after.state, after.recent) == ("within", "undecided", None)
