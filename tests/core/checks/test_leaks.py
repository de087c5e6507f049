"""Copies of the outcome are caught, and honest models are not accused, however good they are."""

import numpy as np
import pandas as pd
import pytest
from scipy.special import expit

from ergocert.core.limits import Limits
from ergocert.core.preparation.fit import prepare
from tests.support.samples import autoregression, chain, own_model, read, spec, table_of

SEEDS = range(3)

# Each kind of series gives its outcomes and their true means, as [series, times], and the deviation of its noise.


def noisy(random, means, noise=1.0):
    means = np.atleast_2d(means)
    return means + noise * random.normal(size=means.shape), means, noise


def sizes_apart(random, times=80):
    sizes = np.geomspace(1, 1e6, 12)[:, None]
    return noisy(random, 50 * sizes * np.ones(times), sizes)


def short_sizes_apart(random):
    return sizes_apart(random, 12)


def jagged_season(random):
    return noisy(random, np.resize(1000 * random.normal(size=random.integers(5, 60)), 600))


def growing_season(random):
    steps = np.arange(600)
    return noisy(random, (1000 + 20 * steps) * (2 + np.sin(steps / 4.3) + np.resize(random.random(7), 600)))


def steep_trend(random):
    return noisy(random, 100.0 * np.arange(600) + 0.5 * np.arange(600) ** 2)


def walk(random):
    y = 100 + random.normal(size=(1, 601)).cumsum(axis=1)
    return y[:, 1:], y[:, :-1], 1.0


def known_promotions(random):
    return noisy(random, 100 + 20 * np.resize(random.normal(size=7), 600) + 200 * (random.random(600) < 0.25))


def strong_driver(random):
    return noisy(random, 7 * random.normal(size=600))


def solar(random):
    light = np.maximum(np.sin(np.arange(720) * 2 * np.pi / 24), 0).round(9)
    return noisy(random, 500 * light, light[None])


def intermittent(random):
    return random.poisson(0.15, (1, 1500)) * random.integers(1, 9, 1500) * 1.0, np.full((1, 1500), 0.0), 1.0


def counts(random):
    means = np.resize(random.uniform(1, 6, 7), (6, 300))
    return 1.0 * random.poisson(means), means.round(), 1.0


def some_constant(random):
    return noisy(random, np.full((8, 100), 30.0), np.resize([0.0, 0.0, 0.0, 1.0], (8, 1)))


def constant(random):
    return noisy(random, np.full(300, 3.0), 0.0)


def timetable(random):
    return noisy(random, np.resize(random.normal(size=30), 300), 0.0)


def pure_wave(random):
    return noisy(random, np.arange(300) + 50 * np.sin(np.arange(300) / random.uniform(2, 9)), 0.0)


LONG = [sizes_apart, jagged_season, growing_season, steep_trend, walk, known_promotions, strong_driver, solar]
NOISY = [*LONG, short_sizes_apart, intermittent, counts, some_constant]


def table_for(y, p):
    if len(y) == 1:
        return table_of(y=y[0], p=p[0])
    places = {"unique_id": np.repeat(range(len(y)), y.shape[1]), "ds": np.tile(range(y.shape[1]), len(y))}
    return read(pd.DataFrame(places | {"y": y.ravel(), "p": p.ravel()}), numbers=["y", "p"])


def prediction_is_accused(table):
    return bool(own_model(table, target="y", prediction="p", horizon=1).evidence.rows.notes.leaks)


def input_is_accused(table):
    rows = prepare(table, spec(target="y", inputs={"p": [0]}, known_ahead=["p"]), Limits())
    return any("away" in warning for warning in rows.warnings)


@pytest.mark.parametrize("kind", [*NOISY, constant, timetable, pure_wave])
def test_the_true_mean_is_not_accused_whether_or_not_it_is_rounded(kind):
    for seed in SEEDS:
        y, means, _ = kind(np.random.default_rng(seed))
        assert not prediction_is_accused(table_for(y, means))
        if kind in NOISY:
            assert not prediction_is_accused(table_for(y.round(), means.round()))
            assert not input_is_accused(table_for(y, means))


COPIES = {
    "exact": lambda y, shake: y,
    "rounded": lambda y, shake: y.round(1),
    "shaken": lambda y, shake: y + shake,
    "rescaled": lambda y, shake: 0.9 * y + 7,
    "rescaled and shaken": lambda y, shake: 1.1 * y - 2 + shake,
}


@pytest.mark.parametrize("copy", COPIES)
@pytest.mark.parametrize("kind", NOISY)
def test_a_copy_is_caught(kind, copy):
    y, _, noise = kind(random := np.random.default_rng(0))
    shake = (0.005 if kind is short_sizes_apart else 0.01) * noise * random.normal(size=y.shape)
    assert prediction_is_accused(table := table_for(y, COPIES[copy](y, shake)))
    assert input_is_accused(table)


@pytest.mark.parametrize("copy", COPIES)
@pytest.mark.parametrize("kind", LONG)
def test_a_copy_in_one_series_or_one_stretch_is_caught(kind, copy):
    y, means, noise = map(np.array, kind(random := np.random.default_rng(1)))
    part = np.s_[1] if len(y) > 1 else np.s_[0, 150:350]
    means[part] = COPIES[copy](y, 0.01 * noise * random.normal(size=y.shape))[part]
    assert prediction_is_accused(table_for(y, means))


def test_a_stuck_sensor_and_a_filled_gap_are_no_copies():
    y = np.random.default_rng(0).normal(size=2000).cumsum()
    y[300:330], y[900:1100] = y[300], np.linspace(y[900], y[1100], 200)
    assert not prediction_is_accused(table_of(y=y[1:], p=y[:-1]))
    assert not prediction_is_accused(table_of(y=y[2:], p=2 * y[1:-1] - y[:-2]))


def classifier(random, steepness, rows=1500):
    chances = expit(steepness * autoregression(random, rows, 0.5))
    return (random.random(rows) < chances).astype(int), chances


@pytest.mark.parametrize("steepness", [1, 10, 50])
def test_an_easy_classifier_is_not_accused(steepness):
    for seed in SEEDS:
        y, chances = classifier(np.random.default_rng(seed), steepness)
        for guess in (chances, (chances > 0.5).astype(int)):
            assert not prediction_is_accused(table := table_of(y=y, p=guess))
            assert not input_is_accused(table)


def test_a_classifier_that_is_never_wrong_is_not_accused_where_that_is_plausible():
    score, alternating = np.random.default_rng(0).normal(size=1000), np.arange(1000) % 2
    assert not prediction_is_accused(table_of(y=(score > 0).astype(int), p=expit(8 * score)))
    assert not prediction_is_accused(table_of(y=alternating, p=alternating))


def test_a_classifier_with_easy_and_hard_spells_is_not_accused():
    for seed in SEEDS:
        random = np.random.default_rng(seed)
        rates = np.where(chain(random, [[0.995, 0.005], [0.005, 0.995]], 4000), 0.45, 0.05)
        y = random.integers(0, 2, 4000)
        assert not prediction_is_accused(table_of(y=y, p=y ^ (random.random(4000) < rates)))


@pytest.mark.parametrize("part", [np.s_[:], np.s_[400:900]])
@pytest.mark.parametrize(
    "copy",
    [
        lambda y, random: y,
        lambda y, random: 0.05 + 0.9 * y,
        lambda y, random: (y + 0.02 * random.normal(size=len(y))).clip(0, 1),
        lambda y, random: 0.5 + (y - 0.5) * random.uniform(0.3, 1, len(y)),
    ],
)
def test_copied_classes_are_caught(copy, part):
    y, chances = classifier(random := np.random.default_rng(0), 1)
    chances[part] = copy(y, random)[part]
    assert prediction_is_accused(table := table_of(y=y, p=chances))
    assert input_is_accused(table)


def test_copied_labels_and_probabilities_below_a_half_are_caught():
    y = np.random.default_rng(0).integers(0, 3, 300)
    assert prediction_is_accused(table_of(y=y, p=y))
    assert input_is_accused(table_of(y=y, p=(y + 1) % 3))
    assert prediction_is_accused(table_of(y=y % 2, p=0.1 + 0.2 * (y % 2)))


def test_a_cross_validation_of_series_of_different_sizes_is_not_accused():
    y, means, _ = sizes_apart(np.random.default_rng(0), 20)
    times = np.tile(np.arange(20), len(y))
    frame = pd.DataFrame({"unique_id": np.repeat(range(len(y)), 20), "ds": times + 1, "cutoff": times // 4 * 4})
    for guess, is_copy in ((means, False), (y, True)):
        model = own_model(read(frame.assign(y=y.ravel(), p=guess.ravel())), target="y", prediction="p")
        assert bool(model.evidence.rows.notes.leaks) == is_copy
