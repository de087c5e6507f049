"""The oracle bound with automatic inputs, paths and many series, and its slow rate."""

import math
from dataclasses import replace

import numpy as np
import pytest
from scipy.stats import binom

from ergocert.core.certificate.theory.oracle import oracle_bound, oracle_section, theory_temperature
from ergocert.core.certificate.theory.training_chain import rows_per_series
from ergocert.core.errors import InputError
from ergocert.core.limits import Limits
from ergocert.core.losses import loss_of
from ergocert.core.preparation.fit import prepare
from tests.core.dependence.test_series_gap import autoregressions
from tests.core.theory.test_oracle import ask
from tests.support.samples import autoregression, read, run_fit, spec, table_of


def prepared(table, **fields):
    return prepare(table, spec(target="y", holdout=0, **fields), Limits())


@pytest.mark.parametrize("rows", [1000, 10**8])
def test_the_slow_rate_follows_its_formula(rows):
    answer, span = ask(loss="absolute", rows=rows), 16
    temperature = min(rows / 4 / (40 * span), math.sqrt(rows / 4) / span)
    remainder = 1 / rows + 16 * span**2 * temperature / (rows / 4) + 2 / temperature * (answer.kl + math.log(2 / 0.05))
    assert (answer.temperature, answer.remainder, answer.trivial_bound) == pytest.approx((temperature, remainder, span))
    assert "3 times" not in answer.statement


@pytest.mark.parametrize("quantile", [0.1, 0.5, 0.8])
def test_a_pinball_loss_has_the_slope_and_the_span_that_it_states(quantile):
    loss, clip = loss_of("pinball", quantile=quantile), 3.0
    changes = [abs(loss.mean(np.array([clip]), y) - loss.mean(np.array([-clip]), y)) for y in np.linspace(-9, 9, 19)]
    constants = loss.oracle_constants(clip, 9)
    assert (constants.span, constants.lipschitz) == pytest.approx((max(changes), max(changes) / (2 * clip)))


def test_copies_of_one_series_count_as_that_one():
    """Ten identical series of coins have the log moment of one, which a count of all their rows would not cover."""
    frame = autoregressions([0.0] * 10, 200)
    examples = prepared(read(frame, time="t", series_by="id"), inputs={"y": [1]}, steps=2).examples
    count, length = rows_per_series(examples.offered), len(examples.offered) // 20
    assert length - 1 <= count <= length + 1
    temperature, heads = length / 20, np.arange(length + 1)
    exact = math.log(binom.pmf(heads, length, 0.5) @ np.exp(temperature * (2 * heads / length - 1)))
    assert 8 * temperature**2 / len(examples.offered) < exact <= 8 * temperature**2 / count


@pytest.mark.parametrize("steps", [1, 4])
def test_a_walk_has_a_gap_against_its_own_level(steps):
    rows = prepared(table_of(y=np.random.default_rng(0).normal(size=3000).cumsum()), steps=steps)
    bound, assumptions = oracle_bound(rows, rows.shapes[0])
    assert 0.25 < bound.gamma_ps * (rows.points.longest_lag + 1) <= 1
    assert (bound.rows, bound.is_slow) == (pytest.approx(3000, rel=0.02), True)
    assert any("against its own level" in one for one in assumptions)
    assert theory_temperature(rows, rows.shapes[0]) == bound.temperature


def test_a_drifting_input_is_the_reason_for_no_bound():
    random = np.random.default_rng(0)
    rows = prepared(table_of(y=random.normal(size=3000), x=np.arange(3000) + 30 * random.normal(size=3000)))
    with pytest.raises(
        InputError, match=r"^The training rows give no γ_ps that the theorem can rest on, because [^.]*\.$"
    ):
        oracle_bound(rows, rows.shapes[0])


def test_a_default_fit_gives_the_rows_that_its_remainder_would_take():
    values = autoregression(np.random.default_rng(0), 1500, 0.7)
    model = run_fit(table := table_of(y=values), target="y", network={"depth": 0}, holdout=0).model
    oracle = oracle_section(rows := prepared(table), model)
    assert (oracle.rate, oracle.reason, oracle.vacuous) == ("slow", None, True)
    assert 0.5 < oracle.training_loss < 1.2
    assert oracle.rows_needed > 10**6
    assert "would take about" in oracle.statement
    short = oracle_section(replace(rows, points=replace(rows.points, reach=1400)), model)
    assert (short.remainders, short.gamma_ps, "needs 2,050 training rows" in short.reason) == ([], 1 / 2048, True)
