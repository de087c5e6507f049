"""Rows and scaling."""

import math

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from ergocert.core.errors import InputError
from ergocert.core.features.scaling import integer_cost, scale_from_data
from ergocert.core.limits import Limits
from ergocert.core.preparation.fit import prepare
from tests.support.samples import read, spec, weather


def prepared(frame, limits=None, **fields):
    return prepare(read(frame), spec(**{"target": "heat"} | fields), limits or Limits())


def test_lags_go_by_the_clock_so_a_gap_never_shifts_one():
    frame = weather(100).assign(heat=np.arange(100.0)).drop(index=[40, 41])
    found = prepared(frame, inputs={"heat": [1, 3]})
    lagged = found.encoding.scales["heat"].undo(found.inputs)
    assert (found.outcomes - lagged == [1, 3]).all()
    assert set(range(100)) - set(found.outcomes[:, 0]) == {0, 1, 2, 40, 41, 42, 43, 44}
    assert found.left_out == 6


def test_a_spec_with_only_a_target_gets_what_one_step_gets():
    bare, one_step = prepared(weather(300)), prepared(weather(300), steps=1)
    assert (bare.spec.inputs, bare.spec.loss, bare.spec.temperature) == ("auto", "absolute", "most_accurate")
    assert bare.spec == one_step.spec.model_copy(update={"steps": None})
    assert np.array_equal(bare.inputs, one_step.inputs)


def test_a_spec_that_asks_for_a_theorem_gets_plain_lags():
    assert prepared(weather(300), temperature="theory").spec.inputs == {"heat": [1, 2, 3], "wind": [1], "rain": [1]}


def test_no_training_outcome_is_later_than_the_first_held_out_origin():
    found = prepared(weather(300), horizon=7, inputs={"heat": [7]})
    assert found.points.ticks[found.training].max() == found.points.origins[found.held_out].min()


def test_the_held_out_count_is_exact():
    assert math.ceil(0.07 * 100) == 8
    assert prepared(weather(101), inputs={"heat": [1]}, holdout=0.07).counts()["holdout"] == 7


def test_held_out_rows_choose_nothing():
    frame = weather(500)
    changed = frame.assign(
        heat=frame.heat.where(frame.index < 400, 1e6), wind=frame.wind.where(frame.index < 400, -1e6)
    )
    first, second = prepared(frame), prepared(changed)
    assert (first.encoding, first.targets[0].metric, first.shapes) == (
        second.encoding,
        second.targets[0].metric,
        second.shapes,
    )


def test_the_costs_of_all_integers_make_a_union_bound():
    assert sum(math.exp(-integer_cost(z)) for z in range(-(10**5), 10**5)) < 1


@given(st.floats(-1e6, 1e6), st.floats(1e-3, 1e6))
def test_scaling_takes_only_two_integers_from_the_data(mean, deviation):
    values = np.random.default_rng(0).normal(mean, deviation, 50)
    scale = scale_from_data(values)
    exponent, scaled = math.log2(scale.divisor), scale.apply(values)
    assert (exponent % 1, scale.offset % 1) == (0, 0)
    assert scale.cost == pytest.approx(integer_cost(int(exponent)) + integer_cost(int(scale.offset)))
    assert abs(scaled.mean()) <= 0.5 + 1e-6
    assert 0.7 < scaled.std() < 1.42


def test_a_draw_pays_once_for_each_column_that_it_reads_and_nothing_for_what_is_declared():
    inputs = {"heat": [1, 2], "wind": [1, 2], "rain": [1]}
    found = prepared(weather(), inputs=inputs)
    heat, wind = (found.encoding.scales[name].cost for name in ("heat", "wind"))
    assert found.encoding.scaling_cost(np.array([1, 1, 0, 0, 1], bool)) == heat > 0
    assert found.encoding.scaling_cost(np.array([0, 0, 1, 1, 0], bool)) == heat + wind
    assert found.targets[0].metric.cost > 0
    declared = prepared(weather(), inputs=inputs, ranges={"heat": [-30, 50], "wind": [0, 20]})
    assert (
        declared.encoding.scaling_cost(np.ones(5, bool)),
        declared.targets[0].metric.cost,
        declared.targets[0].metric.range,
    ) == (
        0,
        0,
        80,
    )


@pytest.mark.parametrize(
    ("frame", "fields", "cause"),
    [
        (weather(99).assign(heat=3.5), {"inputs": {"wind": [1]}}, "only one value, 3.5"),
        (weather(20), {"inputs": {"heat": [1]}}, "Too few rows"),
        (weather(99), {"inputs": {"wnd": [1]}}, "Did you mean 'wind'"),
        (weather(99), {"horizon": 3, "inputs": {"wind": [2]}}, "known_ahead"),
        (weather(99), {"horizon": 3, "inputs": {"heat": [2]}}, "not yet known"),
        (weather(99), {"limits": Limits(max_cells=100), "inputs": {"heat": [1, 2]}}, "limit of 100 cells"),
        (weather(99), {"ranges": {"heat": [0, 10]}}, "outside its declared range"),
        (weather(99), {"metric": {"name": "brier"}}, "does not go with"),
    ],
)
def test_a_fit_that_cannot_be_made_names_its_cause(frame, fields, cause):
    with pytest.raises(InputError, match=cause):
        prepared(frame, **fields)
