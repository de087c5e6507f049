"""The oracle bound and its calculator, and two of the paper's slips."""

import math

import numpy as np
import pytest
from scipy.stats import binom

from ergocert.core.certificate.theory.calculator import OracleQuestion, calculate
from ergocert.core.errors import InputError
from ergocert.core.losses import loss_of
from ergocert.core.network import ACTIVATIONS, Network
from ergocert.core.theory.oracle import OracleBound, zero_one_excess
from tests.support.reference import reference

QUESTION = {"loss": "logistic", "rows": 20_000, "gamma_ps": 0.25, "inputs": 5, "size": 10}


def ask(**fields):
    return calculate(OracleQuestion.parse(QUESTION | fields))


def test_reference_values():
    for case in reference("oracle"):
        expected = case.pop("expect")
        assert {name: getattr(ask(**case), name) for name in expected} == pytest.approx(expected, rel=2e-9)


def steepest(network, size, input_bound):
    """The largest slope found between random pairs of networks on one set I."""
    random, found = np.random.default_rng(0), 0.0
    for trial in range(300):
        active = random.permutation(network.parameters) < size
        # Weights of one sign, near their bound, are the worst case.
        low = network.weight_bound * (0.9 if trial % 2 else -1)
        first, second = random.uniform(low, network.weight_bound, (2, network.parameters)) * active
        second = second if trial % 4 < 2 else 0.999 * first
        inputs = input_bound * np.vstack([np.ones(network.inputs), random.uniform(-1, 1, (8, network.inputs))])
        change = np.abs(network.forward(first, inputs) - network.forward(second, inputs)).max()
        found = max(found, change / np.abs(first - second).max())
    return found


@pytest.mark.parametrize("activation", ACTIVATIONS)
@pytest.mark.parametrize(("depth", "size"), [(0, 3), (1, 4), (1, 40), (2, 12), (2, 100), (3, 150)])
def test_the_lipschitz_constant_holds_on_random_pairs_of_sparse_networks(activation, depth, size):
    network = Network(4, depth, 7, activation, weight_bound=2, output_bound=1e12)
    assert 0 < steepest(network, size, 1.5) <= OracleBound(network, loss_of("logistic"), 1, 1, 1, 1.5).lipschitz(size)


def test_the_papers_own_lipschitz_constant_fails_that_test():
    """Their Lemma 6.6 forgets that a unit adds up a whole layer."""
    depth, bound, reach = 2, 2, 1.5
    printed = 2 * depth**2 * (reach + 1) * (1 + bound) * bound ** (2 * depth)
    assert steepest(Network(4, depth, 7, weight_bound=bound, output_bound=1e12), 100, reach) > 2 * printed


def test_lemma_6_1_as_printed_is_false_and_the_corrected_one_holds():
    """Independent f = 100 with chance 0.001. The printed bound on the log moment lacks f's range, C."""
    rows, tilt, height, chance = 100, 0.05, 100, 0.001

    def exact(tilt):
        hits = np.arange(rows + 1)
        return math.log(binom.pmf(hits, rows, chance) @ np.exp(tilt * height * (hits - rows * chance)))

    def bound(tilt, span):
        return 2 * (rows + 1) * height**2 * chance * (1 - chance) * tilt**2 / (1 - 10 * span * tilt)

    assert (exact(tilt), bound(tilt, span=1)) == pytest.approx((13.25, 10.09), abs=0.005)
    assert all(exact(tried) <= bound(tried, span=height) for tried in np.linspace(1e-5, 0.99 / (10 * height), 20))


@pytest.mark.parametrize("clip", [0.5, 2, 8])
def test_the_logistic_constants_hold_at_every_pair_of_logits(clip):
    best, tried = np.meshgrid(np.linspace(-clip, clip, 41), np.linspace(-clip, clip, 40))
    chances = np.array([1 / (1 + np.exp(best)), 1 / (1 + np.exp(-best))])
    gaps = np.array([np.logaddexp(0, sign * tried) - np.logaddexp(0, sign * best) for sign in (1, -1)])
    excess, second_moment = (chances * gaps).sum(axis=0), (chances * gaps**2).sum(axis=0)
    assert (
        0.4
        < (second_moment / np.maximum(excess, 1e-12)).max() / loss_of("logistic").oracle_constants(clip, 1).bernstein
        <= 1
    )
    wrong_side = np.abs(chances[1] - chances[0]) * (np.sign(tried) != np.sign(best))
    assert (wrong_side <= np.vectorize(zero_one_excess)(np.maximum(excess, 0)) + 1e-12).all()


def test_gaussian_noise_sets_the_target_bound_and_takes_half_of_delta():
    noisy = ask(loss="square", noise_deviation=2)
    assert noisy.target_bound == pytest.approx(8 + 2 * math.sqrt(2 * math.log(2 * 20_000 / 0.025)))
    assert noisy.remainder == pytest.approx(ask(loss="square", target_bound=noisy.target_bound, delta=0.025).remainder)


def test_a_gap_from_the_data_is_rounded_down_and_paid_for():
    assert ask(gamma_ps=0.4, gamma_ps_from_data=True).remainder == pytest.approx(ask(delta=0.05 / 12).remainder)


def test_the_rows_needed_are_the_fewest_that_reach_the_level():
    answer = ask(level=0.5, slack=0.02, empirical=0.1)
    assert ask(rows=answer.rows_needed).remainder <= 0.5 < ask(rows=answer.rows_needed - 2).remainder
    plan = answer.certificate_rows_needed
    assert plan.holdout_observed < plan.holdout_long_run < plan.pac_bayes_long_run < answer.rows_needed
    # Near r, the divergence of two coins is about slack²/(2r(1 − r)).
    # That bound has a twelfth of δ, nine tenths of which go to its upper end. Its tilt costs about 2.2 nats.
    nats = math.log(12 / 0.9 / 0.05) + 2.2
    assert plan.holdout_observed == pytest.approx(nats * 2 * 0.11 * 0.89 / 0.02**2, rel=0.03)


def test_a_bound_that_overflows_is_vacuous():
    answer = ask(depth=500, weight_bound=1e30)
    assert (answer.vacuous, answer.remainder, answer.lipschitz, answer.rows_needed) == (True, None, None, None)


@pytest.mark.parametrize(
    ("fields", "cause"),
    [
        ({"rows": 3}, "`rows` × `gamma_ps`"),
        ({"size": 58}, "room for 57"),
        ({"loss": "square"}, "target_bound"),
        ({"sparsity": 1}, "sparsity"),
    ],
)
def test_a_constant_that_makes_no_sense_is_named(fields, cause):
    with pytest.raises(InputError, match=cause):
        ask(**fields)
