"""The intervals' promise, on any outcomes at all."""

from array import array

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import ergocert
from ergocert.core.intervals import multiplier
from ergocert.core.intervals.calibration import issue_intervals
from ergocert.core.intervals.multiplier import follow
from ergocert.core.intervals.record import scales_of
from ergocert.core.intervals.state import learning_rate
from ergocert.core.intervals.tracker import Tracker
from ergocert.core.origins.points import Points
from tests.support.samples import demand, own_model, read, table_of

FIRST = 100


def started(horizon=1, level=0.9, **fields):
    table = table_of(y=np.random.default_rng(0).normal(size=FIRST), p=np.full(FIRST, 0.25))
    model = own_model(table, target="y", prediction="p", horizon=horizon, interval={"level": level}, **fields)
    return table, issue_intervals(model.table, model.evidence).state


def carried_on(table, state, outcomes):
    """The misses of these outcomes, and the state after them."""
    whole = table_of(y=np.append(table.values["y"], outcomes), p=np.full(len(table) + len(outcomes), 0.25))
    resumed = Tracker.resume(state, whole, "y")
    rows = Points.of(whole, {}, state.horizon).take(slice(len(table), None))
    predictions = np.full(len(outcomes), 0.25)
    resumed.record.add_errors(rows, np.abs(outcomes - predictions))
    scales = scales_of(state, resumed.record.sizes(rows, predictions))
    lower, upper = resumed.ends(rows, predictions, scales, np.array(outcomes))
    return whole, (outcomes < lower) | (outcomes > upper), resumed.state()


def excess(horizon, level, before, outcomes):
    """Of the misses, over what the inequality allows."""
    table, _, first = carried_on(*started(horizon, level), np.array(before))
    _, missed, last = carried_on(table, first, np.array(outcomes))
    growth = last.moments[0][-1][1] - first.moments[0][-1][1]
    return missed.sum() - (1 - level) * len(outcomes) - growth / learning_rate(horizon, 1)


OUTCOMES = st.lists(st.floats(-1e9, 1e9) | st.floats(-3, 3) | st.just(0.25), min_size=1, max_size=120)


@settings(max_examples=40)
@given(st.sampled_from([1, 2, 7]), st.sampled_from([0.5, 0.9, 0.99]), OUTCOMES, OUTCOMES)
def test_the_misses_keep_to_their_inequality(horizon, level, before, outcomes):
    assert excess(horizon, level, before, outcomes) < 1e-6


def test_a_capped_q_breaks_it(monkeypatch):
    def capped(marks, levels, *rest):
        follow(marks, levels, *rest)
        levels[:] = array("d", np.minimum(levels, levels[0] + 0.1))

    exploding = (3.0 ** np.arange(60)).tolist()
    assert excess(1, 0.9, [0.0], exploding) < 1e-6
    monkeypatch.setattr(multiplier, "follow", capped)
    assert excess(1, 0.9, [0.0], exploding) > 10


@pytest.mark.parametrize("horizon", [1, 5])
def test_rows_in_pieces_give_what_they_give_at_once(horizon):
    outcomes = np.random.default_rng(1).standard_t(2, 400)
    _, at_once, whole = carried_on(*started(horizon), outcomes)
    (table, state), in_pieces = started(horizon), []
    for piece in np.split(outcomes, [1, 3, 40, 41, 300]):
        table, missed, state = carried_on(table, state, piece)
        in_pieces += missed.tolist()
    assert in_pieces == at_once.tolist()
    assert np.array(state.moments) == pytest.approx(np.array(whole.moments))
    assert (state.judged, state.missed) == (400, at_once.sum())


def issued(frame, **fields):
    model = own_model(read(frame), target="demand", prediction="forecast", interval={"level": 0.9}, **fields)
    return issue_intervals(model.table, model.evidence), model.evidence.rows.outcomes


def test_intervals_follow_noise_that_grows_and_that_depends_on_the_hour():
    frame = demand(6000)
    spread = np.geomspace(0.1, 2, len(frame)) * np.where(frame.time.dt.hour < 12, 1, 4)
    found, outcomes = issued(frame.assign(demand=frame.forecast + spread * (frame.demand - frame.forecast)))
    missed = pd.Series((outcomes < found.lower) | (outcomes > found.upper))[~np.isnan(found.lower)]
    assert missed.mean() == pytest.approx(0.1, abs=0.01)
    assert missed.groupby(frame.time.dt.hour < 12).mean().tolist() == pytest.approx([0.1, 0.1], abs=0.04)


def test_an_interval_never_depends_on_what_comes_after_its_origin():
    frame = demand(1500)
    spoiled = frame.assign(demand=frame.demand.where(frame.index <= 1000, -frame.demand))
    (ours, _), (theirs, _) = (issued(one, horizon=6) for one in (frame, spoiled))
    assert np.array_equal(
        [ours.lower[:1007], ours.upper[:1007]], [theirs.lower[:1007], theirs.upper[:1007]], equal_nan=True
    )
    assert ours.upper[1007] != theirs.upper[1007]


def test_intervals_keep_to_a_range_and_above_zero_until_an_outcome_does_not():
    frame = demand(1500).assign(forecast=0.5)
    frame["demand"] = np.random.default_rng(0).exponential(size=1500).clip(max=2.5) * (frame.index % 3 > 0)
    found, _ = issued(frame, ranges={"demand": [-5, 2.5]})
    assert (np.nanmin(found.lower), np.nanmax(found.upper)) == (0, 2.5)
    frame.loc[1000:, "demand"] -= 3
    found, _ = issued(frame, horizon=1)
    assert (np.nanmin(found.lower[:1001]), found.lower[1100:].max() < 0) == (0, True)


def test_one_item_s_returns_take_no_other_item_below_zero():
    sales = np.random.default_rng(0).poisson(0.4, (2, 600)).astype(float)
    sales[1, 50] = -1
    days, names = np.tile(pd.date_range("2020", periods=600), 2), np.repeat(["a", "b"], 600)
    table = read(pd.DataFrame({"unique_id": names, "ds": days, "y": sales.ravel(), "guess": 0.4}))
    model = own_model(table, target="y", prediction="guess", interval={"level": 0.95})
    found = issue_intervals(model.table, model.evidence)
    # By now the return is too old for the stored record.
    tracker, last = Tracker.resume(found.state, table.take(slice(-2, None)), "y"), table.take(slice(-2, None))
    later = tracker.bands(Points.of(last, {}), np.full(2, 0.01)).ends.lower
    assert (later[0], later[1] < 0) == (0, True)
    assert np.nanmin(found.lower[model.evidence.rows.points.series_ids == 0]) == 0


@pytest.mark.parametrize("peak", [2, 4])
def test_a_few_errors_give_neither_a_sliver_of_an_interval_nor_a_vast_one(peak):
    """The peak comes before the months that set the width, or among them. Misses have a deviation of about 1.4."""
    sales = 100 + 80 * (np.arange(24) % 12 == peak) + np.random.default_rng(1).normal(size=24)
    frame = pd.DataFrame({"month": pd.date_range("2020", periods=24, freq="MS"), "y": sales})
    fitted = ergocert.fit(frame, "y", steps=12, effort="quick", interval={}, quantiles=[0.05, 0.95])
    path = fitted.path(frame)
    assert 4 < (path.upper - path.lower).median() < 150
    assert 4 < (path["q0.95"] - path["q0.05"]).median() < 150
    assert any("too few rows to use the season of 12 months" in line for line in fitted.certificate.warnings)
