"""What a certificate holds and says."""

import math
from dataclasses import replace

import numpy as np
import pytest

from ergocert.core.bound.tilts import likely_tilt, tilt_costs
from ergocert.core.bound.two_state import TILTS, bound_from_growths
from ergocert.core.certificate.fitted_model import certify_fit
from ergocert.core.compute import Compute
from ergocert.core.errors import InputError
from ergocert.core.limits import Limits
from ergocert.core.preparation.fit import prepare
from ergocert.core.spec import DependenceSpec
from ergocert.core.wording import lower, upper
from tests.support.samples import certify, entry, proved, read, run_fit, scored, table_of, weather
from tests.support.shared import task

QUESTION = {"target": "defaulted", "prediction": "score"}
STATE = DependenceSpec(of="state")
INDEPENDENT = {"basis": "declared", "independent": True}


@pytest.fixture(scope="module")
def rain():
    return run_fit(read(weather(6000)), target="rain", inputs={"heat": [1], "wind": [1]})


def test_every_bound_follows_from_the_numbers_beside_it(rain):
    findings = rain.findings.model_copy(update={"bounds": proved(rain.findings.bounds)})
    assert [one.stands for one in findings.bounds] == [True] * 6
    for one in findings.bounds:
        u, v = math.exp(-one.tilt), math.exp(one.growth - one.complexity.total / one.blocks)
        assert one.bound == pytest.approx((1 - v) * (1 - one.rho * u / v) / ((1 - one.rho) * (1 - u)))
        assert (one.complexity.sampler > 0, one.complexity.choices > 0) == (one.evidence == "pac_bayes",) * 2
        assert one.claim == "observed" or one.bound < one.bernstein
    spent = [math.exp(-side.complexity.confidence) for one in findings.bounds for side in one.derivations]
    assert (len(spent), sum(spent) <= 0.05) == (12, True)
    assert [one.dependence_of for one in findings.bounds] == [None, "state", None, "errors", None, "errors"]
    assert entry(findings, "observed", "pac_bayes").complexity.sampler == -rain.model.log_w[rain.model.network_index]


def test_under_the_states_dependence_held_out_rows_keep_their_distance(rain):
    rows = prepare(read(weather(6000)), rain.findings.resolved_spec.model_copy(update={"dependence": STATE}), Limits())
    found, held_out = entry(certify_fit(rows, rain.model)[1], "long_run"), rain.findings.rows["holdout"]
    skipped = math.ceil(held_out / 10)
    leak = 1000 * found.rho ** (skipped // found.lag - 1)
    assert found.blocks == (held_out - skipped) // found.lag
    assert math.exp(-found.complexity.confidence) == pytest.approx(
        ((math.sqrt(leak**2 + 4 * 0.9 * found.delta) - leak) / 2) ** 2
    )


def test_training_rows_pick_the_held_out_bounds_tilts(rain):
    found = entry(rain.findings, "observed")
    assert (found.derivations[0].is_tilt_picked, found.complexity.grid < 1) == (True, True)
    assert found.bound < bound_from_growths(-TILTS * found.empirical, math.log(33 * 6 / 0.05), found.blocks).value


def test_the_headline_is_the_served_predictors_promise_though_another_bound_is_tighter(rain):
    findings, top = rain.findings, rain.findings.headline
    assert (top.claim, top.predictor, top.forward_looking) == ("next_period", "mean", True)
    assert top.bound > min(one.bound for one in findings.bounds if one.claim == "long_run")
    assert f"will be at most {upper(top.bound)} from" in findings.summary


def test_on_a_declared_basis_the_headline_is_the_tightest_long_run_bound_and_opens_the_summary(rain):
    declared = DependenceSpec(basis="declared", lag=3, rho=0.1)
    spec = rain.findings.resolved_spec.model_copy(update={"dependence": declared})
    findings = certify_fit(prepare(read(weather(6000)), spec, Limits()), rain.model)[1]
    assert findings.headline.bound == min(one.bound for one in findings.bounds if one.claim == "long_run")
    assert f"is at most {upper(findings.headline.bound)} in the long run" in findings.summary
    assert "on your word about dependence" in findings.summary


def test_the_same_seed_gives_the_same_certificate_on_one_thread_or_two(rain):
    fields = {"target": "rain", "inputs": {"heat": [1], "wind": [1]}}
    assert run_fit(read(weather(6000)), Compute("cpu", threads=2), **fields).findings == rain.findings


def test_held_out_outcomes_never_reach_the_model():
    frame = weather(400)
    changed = frame.assign(heat=frame.heat.where(frame.index < 320, -frame.heat))
    first, second = (run_fit(read(one), target="heat", inputs={"wind": [1]}) for one in (frame, changed))
    # The inputs' importance is measured on the held-out rows, and no prediction reads it.
    assert replace(first.model, importance=None).to_dict() == replace(second.model, importance=None).to_dict()
    assert not any(one.stands for one in second.findings.bounds if one.claim == "long_run")


def test_the_theory_temperature_is_that_of_the_oracle_bound(rain):
    fit = run_fit(read(weather(6000)), target="rain", inputs={"heat": [1], "wind": [1]}, temperature="theory")
    assert fit.model.temperature == pytest.approx(fit.findings.oracle.temperature)
    assert (fit.findings.oracle.applies, rain.findings.oracle.applies) == (True, False)
    assert "no fact about it" in rain.findings.oracle.statement
    with pytest.raises(InputError, match="give no γ_ps"):
        run_fit(table_of(y=np.random.default_rng(0).normal(size=3000).cumsum()), target="y", temperature="theory")


def test_a_horizon_counts_blocks_and_pays_for_them():
    found = entry(certify(read(scored(1001)), **QUESTION, horizon=3), "observed")
    weighted = tilt_costs(likely_tilt(333, is_binary=True))[found.tilt == TILTS][0]
    assert (found.rows, found.blocks, found.complexity.grid) == (999, 333, pytest.approx(weighted + math.log(3)))


def test_labels_and_probabilities_give_the_same_error_rate():
    by_score, by_label = (certify(read(scored()), **QUESTION | {"prediction": name}) for name in ("score", "guess"))
    assert entry(by_score, "observed").bound == entry(by_label, "observed").bound


def test_a_probability_outside_its_range_is_refused():
    with pytest.raises(InputError, match=r"probabilities in \[0, 1\]"):
        certify(read(scored().eval("score = score * 100")), **QUESTION)


def test_from_to_and_by_count_their_own_rows_and_share_delta():
    findings = certify(read(scored()), **QUESTION, by="quarter", **{"from": "2011-01-01", "to": "2011-12-31"})
    groups = proved(findings.groups)
    assert [(one.group, one.rows) for one in groups] == [("Q1", 90), ("Q2", 91), ("Q3", 92), ("Q4", 92)]
    assert [one.delta for one in groups] == pytest.approx([0.005 / 4] * 4)
    assert sum(one.delta for one in proved(findings.entries)) == pytest.approx(0.05)


def test_last_weeks_traffic_is_certified_better_than_yesterdays():
    table = read(task("traffic")[1], duplicates="first")
    week, day = (
        certify(table, target="traffic_volume", prediction={"lag": ours}, baseline={"lag": other})
        for ours, other in ((168, 24), (24, 168))
    )
    assert week.comparisons[0].better
    assert "lower than that of repeating the value 24 hours earlier" in week.comparisons[0].statement
    assert "It should stay better than the baseline" in week.summary
    assert not any(one.better for one in day.comparisons)


def test_equally_good_models_are_seldom_told_apart_though_each_has_its_good_spells():
    told_apart = naively = 0
    for seed in range(80):
        random = np.random.default_rng(seed)
        spell = np.cumsum(random.random(2000) < 0.05) % 2
        errors = [random.random(2000) < np.where(spell == side, 0.1, 0.3) for side in (0, 1)]
        outcomes = random.integers(0, 2, 2000)
        table = table_of(y=outcomes, ours=outcomes ^ errors[0], theirs=outcomes ^ errors[1])
        observed, long_run, _ = certify(table, target="y", prediction="ours", baseline={"column": "theirs"}).comparisons
        told_apart += long_run.better or observed.bound < 0.2 * (2 * spell.mean() - 1)
        naively += long_run.empirical < 0
    assert told_apart <= 0.05 * 80 < naively


def test_advice_names_the_rows_that_reach_the_limit():
    found = entry(certify(read(scored(500)), **QUESTION, limit=0.22, dependence=INDEPENDENT), "observed")

    def bound_at(rows):
        return bound_from_growths(-TILTS * found.empirical, found.complexity.total, rows).value

    assert bound_at(found.advice.rows) <= 0.22 < bound_at(0.9 * found.advice.rows) < found.bound
    assert found.advice.dominant == "confidence"


def test_every_loose_or_withheld_bound_has_advice():
    bounds = proved(certify(read(scored(12)), **QUESTION).bounds)
    assert [one.status for one in bounds] == ["certified", "withheld"]
    assert all(one.advice.text for one in bounds)


def test_displayed_bounds_round_outwards():
    assert (upper(0.33001), upper(0.33), upper(1234.1), lower(0.33999)) == ("0.331", "0.33", "1,240", "0.339")


def test_the_naive_forecast_is_measured_on_the_models_own_rows():
    """The bound counts whole blocks of three, so it leaves out the last two rows, where the series jumps."""
    walk = np.cumsum(np.random.default_rng(0).normal(size=305)) + 30 * (np.arange(305) >= 303)
    table = table_of(y=walk, guess=np.r_[[np.nan] * 3, walk[:-3]])
    found = certify(table, target="y", prediction="guess", horizon=3, metric={"name": "absolute_error", "cap": 64})
    assert entry(found, "observed").rows == 300
    assert found.naive_loss == pytest.approx(np.abs(walk[3:303] - walk[:300]).mean())
    assert found.naive_loss == pytest.approx(entry(found, "observed").empirical)
    assert "no better than a naive forecast's" in found.summary
