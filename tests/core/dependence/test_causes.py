"""What a user is told to do about a cycle."""

import numpy as np
import pytest

from ergocert.core.dependence.causes import likely_cause
from ergocert.core.dependence.trajectory import Trajectory
from ergocert.core.origins.points import Points
from tests.support.samples import table_of


def wave(length, rows=4000):
    return 2 * np.sin(2 * np.pi * np.arange(rows) / length)


def said_of(cycle, seasons, of_errors=False, every=1):
    values = cycle + np.random.default_rng(0).normal(size=len(cycle))
    series = Points.of(table_of(y=values), {"y": [0]})
    found = likely_cause(Trajectory(series, seasons, metrics={"the error": values}, every=every), of_errors)
    assert found.cause == "cycle"
    return found.text


def test_a_cycle_that_no_season_is_near_is_asked_for():
    assert "about 50 steps that `seasons` does not name. If its length is fixed, add" in said_of(wave(50), [7])


def test_a_short_cycle_is_not_blamed_on_a_long_season_that_it_happens_to_divide():
    assert "about 50 steps that `seasons` does not name" in said_of(wave(50), [1300])


@pytest.mark.parametrize(
    ("cycle", "season", "of_errors", "said"),
    [
        (wave(3, 200), 12, False, "keeps part of its season of 12 steps"),
        (wave(50), 45, False, "about 50 steps, though `seasons` names 45"),
        (wave(500), 500, True, "its season of 500 steps, and these rows hold too few"),
    ],
)
def test_a_season_that_is_named_is_not_asked_for_again(cycle, season, of_errors, said):
    text = said_of(cycle, [season], of_errors)
    assert said in text
    assert "add" not in text


def test_lengths_are_in_steps_where_a_row_is_one_origin_of_several_steps():
    assert "about 168 steps that" in said_of(wave(7), [], every=24)
    assert "about 1200 steps, though `seasons` names 1080" in said_of(wave(50), [45], every=24)
