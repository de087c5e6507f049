"""Predictions that come with no horizon are taken as one step ahead, unless their errors belie that."""

import numpy as np
import pandas as pd
import pytest

from ergocert.core.errors import InputError
from tests.support import traps
from tests.support.samples import autoregression, certify, chain, own_model, read, table_of


def is_asked(table, **fields):
    try:
        own_model(table, **{"target": "y", "prediction": "p"} | fields)
    except InputError as error:
        if error.fields != ["horizon"]:
            raise
        return True
    return False


def walk(random, ahead, rows=400, freedom=100):
    y = random.standard_t(freedom, rows + ahead).cumsum()
    return table_of(y=y[ahead:], p=y[:-ahead])


def persistent(random, ahead, rows=400):
    y = autoregression(random, rows + ahead, 0.7)
    return table_of(y=y[ahead:], p=0.7**ahead * y[:-ahead] + 5)


def probabilities(random, ahead, rows=1000):
    y = chain(random, [[0.9, 0.1], [0.1, 0.9]], rows + ahead)
    return table_of(y=y[ahead:], p=0.5 + 0.8**ahead * (y[:-ahead] - 0.5))


def three_labels(random, ahead, rows=1000):
    y = chain(random, 0.05 + 0.85 * np.eye(3), rows + ahead)
    return table_of(y=y[ahead:], p=y[:-ahead])


def panel(random, ahead, rows=20, series=40, shared=0.0):
    """Walks of very different sizes, each with a bias of its own."""
    moves = random.normal(size=(series, rows + ahead)) + shared * random.normal(size=rows + ahead)
    y = (moves.cumsum(axis=1) + 100) * (sizes := np.geomspace(1, 1e5, series)[:, None])
    guess = y[:, :-ahead] + 3 * sizes * random.normal(size=(series, 1))
    places = {"unique_id": np.repeat(range(series), rows), "ds": np.tile(range(rows), series)}
    return read(pd.DataFrame(places | {"y": y[:, ahead:].ravel(), "p": guess.ravel()}))


def wild_walk(random, ahead):
    return walk(random, ahead, 1000, freedom=2)


@pytest.mark.parametrize("make", [walk, wild_walk, persistent, probabilities, three_labels, panel])
@pytest.mark.parametrize("ahead", [1, 2, 14])
def test_the_horizon_is_asked_for_where_it_was_over_one_step(make, ahead):
    assert {is_asked(make(np.random.default_rng(seed), ahead)) for seed in range(5)} == {ahead > 1}


def clustered(random, rows):
    return np.exp(0.3 * autoregression(random, rows, 0.97))


def about_a_level(errors):
    return table_of(y=10 + errors, p=np.full(len(errors), 10.0))


def rare_events(random, rows):
    chances = 0.02 * clustered(random, rows).clip(max=20)
    return table_of(y=np.r_[1, random.random(rows - 1) < chances[1:]], p=chances)


def intermittent(random, rows):
    means = 0.1 * clustered(random, rows)
    return table_of(y=1.0 * random.poisson(means), p=means)


ONE_STEP = {
    "heavy tails": lambda random, rows: about_a_level(random.standard_cauchy(rows)),
    "a bias": lambda random, rows: about_a_level(5 + random.normal(size=rows)),
    "clusters": lambda random, rows: about_a_level(clustered(random, rows) * random.normal(size=rows)),
    "skewed clusters": lambda random, rows: about_a_level(
        clustered(random, rows) * (random.exponential(size=rows) - 1)
    ),
    "rare events": rare_events,
    "intermittent": intermittent,
}


@pytest.mark.parametrize("kind", ONE_STEP)
def test_uncorrelated_errors_are_almost_never_asked_about(kind):
    tables = (ONE_STEP[kind](np.random.default_rng(seed), rows) for seed in range(25) for rows in (15, 60, 300, 2000))
    assert sum(map(is_asked, tables)) <= 1


def test_series_that_err_together_are_no_more_evidence_than_one():
    assert not any(is_asked(panel(np.random.default_rng(seed), 1, rows=12, shared=5)) for seed in range(15))


def test_the_question_says_what_was_seen_and_any_answer_is_taken():
    frame, fields = traps.no_horizon(np.random.default_rng(0))
    with pytest.raises(InputError, match=r"correlation of 0\.9"):
        own_model(table := read(frame), target="y", **fields)
    assert not any(is_asked(table, **answer) for answer in ({"horizon": 1}, {"horizon": 14}))
    assert not is_asked(table, prediction={"lag": 14})


@pytest.mark.parametrize("ahead", [1, 4])
def test_paths_are_judged_by_their_first_steps(ahead):
    y = np.random.default_rng(0).normal(size=2100 + ahead).cumsum()
    assert is_asked(table_of(y=y[ahead:], p=np.repeat(y[:-ahead:7], 7)), steps=7, every=7) == (ahead > 1)


@pytest.mark.parametrize("ahead", [1, 14])
def test_intervals_are_judged_by_the_side_on_which_they_miss(ahead):
    y, width = np.random.default_rng(0).normal(size=2000 + ahead).cumsum(), 1.645 * ahead**0.5
    table = table_of(y=y[ahead:], low=y[:-ahead] - width, high=y[:-ahead] + width)
    metric = {"name": "interval_miss_rate", "lower": "low", "upper": "high"}
    assert is_asked(table, prediction=None, metric=metric) == (ahead > 1)


def test_rows_that_are_too_few_to_tell_list_one_step_as_an_assumption():
    findings = certify(walk(np.random.default_rng(0), 2, rows=8), target="y", prediction="p")
    assert "it is assumed that each prediction was made 1 step ahead" in findings.summary
    assert any("made 1 step ahead" in line for line in findings.bounds[0].assumptions)
