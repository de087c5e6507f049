"""A cause is named only where the rows show it, and advice works when it is followed."""

import json
import re

import numpy as np
import pytest

from ergocert.core.dependence.causes import likely_cause
from ergocert.core.dependence.trajectory import Trajectory
from ergocert.core.origins.points import Points
from tests.support.samples import certify, entry, table_of
from tests.support.unsteady import CHANGING, SEASONAL, STATIONARY, dependence_of, is_false, steady


def wave(length, rows=4000):
    return 2 * np.sin(2 * np.pi * np.arange(rows) / length)


def said_of(cycle, seasons, of_errors=False, every=1):
    values = cycle + np.random.default_rng(0).normal(size=len(cycle))
    series = Points.of(table_of(y=values), {"y": [0]})
    found = likely_cause(Trajectory(series, seasons, metrics={"the error": values}, every=every), of_errors)
    assert found.cause == "cycle"
    return found.text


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
    assert "set `seasons`" not in text


def test_lengths_are_in_steps_where_a_row_is_one_origin_of_several_steps():
    assert "about 168 steps that" in said_of(wave(7), [], every=24)
    assert "about 1,200 steps, though `seasons` names 1,080 steps" in said_of(wave(50), [45], every=24)


BASES = pytest.mark.parametrize("of", ["errors", "state"])


@BASES
def test_a_stationary_series_is_seldom_given_a_cause(of):
    shapes = [("no dates", 300), ("daily", 1500), ("monthly", 120)]
    reports = [
        dependence_of(make(np.random.default_rng([kind, rows]), rows), calendar, of)
        for kind, make in enumerate(STATIONARY.values())
        for calendar, rows in shapes
    ]
    assert sum(one.status == "withheld" for one in reports) > len(reports) / 3
    assert sum(map(is_false, reports)) <= 0.05 * len(reports)


@BASES
def test_a_season_of_the_year_is_not_taken_for_a_lasting_change(of):
    for kind, make in enumerate(SEASONAL.values()):
        for rows in (180, 365, 600, 1200):
            found = dependence_of(make(np.random.default_rng([kind, rows]), rows, 365.25), "daily", of)
            assert not is_false(found, has_year=True)


@BASES
@pytest.mark.parametrize("cause", ["trend", "level_shift"])
def test_a_plain_change_is_named_unless_the_time_of_year_may_explain_it(cause, of):
    values = CHANGING[cause](np.random.default_rng(0), 2000)
    assert [dependence_of(values, calendar, of).cause for calendar in ("no dates", "daily")] == [cause, cause]
    assert not is_false(in_one_spring := dependence_of(values, "hourly", of))
    assert in_one_spring.status == "withheld"


def advised_seasons(report):
    found = re.search(r"set `seasons` to (\[.*?\])", report.reason or "")
    return found and json.loads(found[1])


@pytest.mark.parametrize("length", [50, 37.3, 365.25])
def test_the_seasons_that_are_advised_give_a_bound(length):
    values = wave(length, 3000) + wave(7, 3000) / 2 + np.random.default_rng(0).normal(size=3000)
    advised = advised_seasons(dependence_of(values, "daily", "state", seasons=[7]))
    assert advised == pytest.approx([7, length], abs=0.05)
    assert dependence_of(values, "daily", "state", seasons=advised).status == "conditional"


def test_no_season_is_advised_where_it_would_not_be_enough():
    values = 2 * wave(50) + steady(np.random.default_rng(0), 4000, 0.999)
    found = dependence_of(values, "no dates", "state")
    assert (found.cause, advised_seasons(found)) == ("cycle", None)


def test_a_yearly_cycle_is_called_the_year_and_not_asked_for_where_it_cannot_be_removed():
    values = wave(8766, 33_000) + np.random.default_rng(0).normal(size=33_000)
    found = dependence_of(values, "hourly", "errors")
    assert "repeats each year, and these rows hold too few" in found.reason
    assert advised_seasons(found) is None


@BASES
def test_more_rows_give_a_bound_where_that_is_said(of):
    values = steady(np.random.default_rng(0), 20_000, 0.97)
    assert "More rows will give a bound" in dependence_of(values[:200], "no dates", of).reason
    assert dependence_of(values, "no dates", of).status == "conditional"


def test_a_refuted_declaration_is_told_of_the_estimate_only_where_that_gives_a_bound():
    for memory, is_advised in ((0.7, True), (0.99, False)):
        table = table_of(y=steady(np.random.default_rng(0), 1000, memory))
        declared, estimated = (
            entry(certify(table, target="y", prediction={"lag": 1}, dependence=dependence), "long_run")
            for dependence in ({"basis": "declared", "independent": True}, {"of": "state"})
        )
        assert ('{"of": "state"}' in declared.reason, estimated.stands) == (is_advised, is_advised)
