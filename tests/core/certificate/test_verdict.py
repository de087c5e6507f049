"""Requirements, with every metric that they may name."""

import math

import numpy as np
import pytest

from ergocert.core.errors import InputError
from ergocert.core.limits import Limits
from ergocert.core.verification.verify import verify
from tests.support.samples import certify, csv, demand, entry, issued, read, run_fit, scored, table_of, weather

MEAN_MISS = math.sqrt(2 / math.pi)


DEMAND, LOANS = csv(demand()), csv(scored())
OF_DEMAND = {"target": "demand", "prediction": "forecast"}


def verdict(*requirements, data=DEMAND, **fields):
    findings = certify(read(data), **OF_DEMAND | fields, requirements=list(requirements))
    assert verify(issued(findings, data), data, None, Limits()).mismatches == []
    assert findings.summary.startswith(f"Verdict: {findings.verdict.state}.")
    return findings.verdict


@pytest.mark.parametrize(
    ("limits", "state"),
    [
        ({"at_most": 1}, "passed"),
        ({"at_most": 0.82}, "undecided"),
        ({"at_most": 0.6}, "failed"),
        ({"at_least": 0.6, "at_most": 1}, "passed"),
        ({"at_least": 1}, "failed"),
        ({"at_most": 1000}, "passed"),
        ({"better_than_baseline_by": 0}, "passed"),
        ({"better_than_baseline_by": 0.15}, "passed"),
        ({"better_than_baseline_by": 0.28}, "undecided"),
        ({"better_than_baseline_by": 0.5}, "failed"),
    ],
)
def test_a_requirement_is_decided_by_its_whole_interval(limits, state):
    (found,) = verdict(limits | {"claim": "long_run"}, baseline={"column": "old"}).requirements
    assert (found.state, found.status, found.delta + found.past_entry.delta) == (
        state,
        "conditional",
        pytest.approx(0.04),
    )
    assert found.lower < found.empirical < found.upper
    assert (found.rows_needed is not None) == (state == "undecided")


def test_one_failure_fails_the_verdict_and_one_doubt_leaves_it_undecided():
    passing, doubtful, failing = ({"at_most": limit} for limit in (1, 0.82, 0.6))
    found = [verdict(*asked).state for asked in ([passing], [passing, doubtful], [doubtful, failing, passing])]
    assert found == ["passed", "undecided", "failed"]
    assert certify(read(DEMAND), **OF_DEMAND).verdict is None


@pytest.mark.parametrize("claim", ["observed", "long_run"])
@pytest.mark.parametrize(("offset", "state"), [(0.025, "passed"), (-0.025, "failed")])
def test_the_rows_needed_do_decide(claim, offset, state):
    misses = np.random.default_rng(0).normal(size=1000)

    def judged(times):
        table = table_of(
            demand=np.random.default_rng(1).permutation(np.tile(misses, times)), forecast=np.zeros(1000 * times)
        )
        asked = [{"at_most": np.abs(misses).mean() + offset, "claim": claim}]
        return certify(table, **OF_DEMAND, requirements=asked).verdict.requirements[0]

    times = judged(1).rows_needed // 1000
    assert (judged(times // 4).state, judged(2 * times).state) == ("undecided", state)


def test_a_cap_cannot_hide_large_errors_from_a_requirement():
    frame = demand()
    frame.loc[::200, "demand"] += 500
    for asked in ({"at_most": 1}, {"better_than_baseline_by": 0}):
        data = csv(frame.assign(old=frame.old + frame.demand.gt(100) * 500))
        fields = {"metric": {"name": "mae", "cap": 4}, "baseline": {"column": "old"}}
        found, promised = verdict(asked | {"claim": "long_run"}, asked, data=data, **fields).requirements
        assert promised.state != "passed"
        assert (found.state, found.rows_needed, found.upper < asked.get("at_most", 0)) == ("undecided", None, True)
        assert found.obstacle == "cap"


def test_drifting_errors_leave_the_long_run_undecided_and_the_past_decided():
    frame = demand()
    data = csv(frame.assign(forecast=frame.forecast + np.linspace(0, 5, len(frame))))
    asked = [{"at_most": 10, "claim": claim} for claim in ("long_run", "observed", "next_period")]
    forward, past, promised = verdict(*asked, data=data, horizon=1).requirements
    assert (promised.state, promised.past, promised.upper > 5.6) == ("passed", "passed", True)
    assert [(one.state, one.status) for one in (forward, past)] == [("undecided", "withheld"), ("passed", "certified")]
    assert (forward.upper, forward.rows_needed) == (None, None)


INTERVAL = {"lower": "p05", "upper": "P95"}
TRUE_VALUES = [
    (DEMAND, {"name": "mape"}, 100 * MEAN_MISS / math.sqrt(50**2 - 10**2)),
    (DEMAND, {"name": "smape"}, 100 * MEAN_MISS / math.sqrt(50**2 - 10**2)),
    (DEMAND, {"name": "wape"}, 100 * MEAN_MISS / 50),
    (DEMAND, {"name": "mase"}, 2**-0.5),
    (DEMAND, {"name": "mase", "season": 48, "cap": 5}, 2**-0.5),
    (DEMAND, {"name": "pinball", "quantile": 0.9}, MEAN_MISS / 2),
    (DEMAND, {"name": "bias"}, 0),
    (DEMAND, {"name": "cost", "over": 1, "under": 3}, 2 * MEAN_MISS),
    (DEMAND, {"name": "interval_miss_rate", **INTERVAL}, 0.1),
    (DEMAND, {"name": "interval_score", "level": 0.9, "cap": 60, **INTERVAL}, 4.125),
    (DEMAND, {"name": "value", "column": "profit", "ends": [-1, 3]}, 1),
    (LOANS, {"name": "precision"}, 0.5 + 1 / math.pi),
    (LOANS, {"name": "recall", "positive": 0}, 0.5 + 1 / math.pi),
    (
        LOANS,
        {"name": "cost", "table": {"0": {"1": 1}, "1": {"0": 5, "1": -1}}},
        # At the threshold 1/7 that this table implies, it is 7·E[p; p < 1/7] − P(p < 1/7).
        (5 * math.asin(7**-0.5) - 6**0.5) / math.pi,
    ),
]


@pytest.mark.parametrize("of", ["errors", "state"])
@pytest.mark.parametrize(("data", "metric", "truth"), TRUE_VALUES, ids=[case[1]["name"] for case in TRUE_VALUES])
def test_every_metrics_bounds_hold_its_true_value_and_verify(data, metric, truth, of):
    fields = OF_DEMAND if data is DEMAND else {"target": "defaulted", "prediction": "score"}
    asked = [{"at_least": truth - 1, "at_most": truth + 1}]
    findings = certify(read(data), **fields, metric=metric, by="weekday", requirements=asked, dependence={"of": of})
    for one in [*findings.bounds, *findings.groups, *findings.requirements]:
        assert one.lower < truth < one.bound, one.statement
    assert findings.bounds[0].bound - findings.bounds[0].lower < 0.6 * max(abs(truth), 0.5)
    assert verify(issued(findings, data), data, None, Limits()).mismatches == []


def test_a_ratio_seldom_misses_where_a_binomial_interval_often_does():
    ours = binomial = 0
    for seed in range(100):
        random = np.random.default_rng(seed)
        outcomes, found = random.integers(0, 2, 3000), np.where(np.cumsum(random.random(3000) < 0.02) % 2, 0.9, 0.5)
        table = table_of(y=outcomes, guess=outcomes * (random.random(3000) < found))
        long_run = certify(table, target="y", prediction="guess", metric="recall").bounds[1]
        ours += long_run.stands and not long_run.lower <= 0.7 <= long_run.bound
        binomial += abs(long_run.empirical - 0.7) > 1.96 * math.sqrt(0.21 / 1500)
    assert ours <= 5 < 25 < binomial


def test_a_value_needs_no_prediction_and_a_declared_range():
    metric = {"name": "value", "column": "profit"}
    findings = certify(read(DEMAND), metric=metric, ranges={"profit": [-1, 3]})
    assert (findings.headline.target, findings.metric.least, findings.naive_loss) == ("profit", -1, None)
    with pytest.raises(InputError, match="in `ranges`"):
        certify(read(DEMAND), metric=metric)


def test_a_scaled_errors_divisor_is_exact_and_only_the_rows_that_gave_it_pay_for_it():
    frame = demand(600)
    findings = run_fit(read(frame), target="demand", metric={"name": "mase", "cap": 4}, network={"depth": 0}).findings
    trained, held_out = (entry(findings, "observed", evidence) for evidence in ("pac_bayes", "holdout"))
    assert findings.metric.divisor == pytest.approx(frame.demand[: -held_out.rows].diff(24).abs().mean(), rel=1e-12)
    assert (held_out.complexity.choices, trained.complexity.choices > 8) == (0, True)


@pytest.mark.parametrize(
    ("fields", "cause"),
    [
        ({"requirements": [{"name": "a"}]}, "Give `at_most`"),
        ({"requirements": [{"at_least": 2, "at_most": 1}]}, "must be below"),
        ({"requirements": [{"better_than_baseline_by": 0}]}, "needs a `baseline`"),
        ({"requirements": [{"name": "a", "at_most": 1}] * 2}, "Two `requirements` are named 'a'"),
        ({"requirements": [{"at_most": 1, "metric": "recall"}]}, "recall does not go with 'demand'"),
        ({"requirements": [{"at_most": 1, "target": "demnad"}]}, "Did you mean 'demand'"),
        ({"requirements": [{"better_than_baseline_by": 0, "metric": "bias"}], "baseline": {"lag": 1}}, "is not one"),
        ({"metric": {"name": "interval_miss_rate", "lower": "p95", "upper": "p05"}}, "Swap `lower` and `upper`"),
        ({"metric": {"name": "interval_miss_rate", "lower": "p5", "upper": "p95"}}, "Did you mean 'p"),
        ({"dependence": {"basis": "declared", "independent": True, "of": "errors"}}, "only on the estimated basis"),
        ({"prediction": None}, "`prediction` is required"),
    ],
)
def test_a_wrong_spec_names_its_cause(fields, cause):
    with pytest.raises(InputError, match=cause):
        certify(read(DEMAND), **OF_DEMAND | fields)


@pytest.mark.parametrize(
    ("fields", "judged"),
    [
        ({"target": ["heat", "wind"], "metric": "bias"}, ("mean", "holdout")),
        ({"target": "heat", "holdout": 0, "metric": "mase"}, ("network", "pac_bayes")),
        ({"target": "heat", "estimator": "erm", "metric": "wape"}, ("network", "holdout")),
    ],
)
def test_a_fits_verdict_is_about_the_predictor_that_it_serves(fields, judged):
    data, asked = csv(weather(2500)), [{"name": "near", "metric": "mae", "at_most": 4}]
    fit = run_fit(read(data), **fields, inputs={"heat": [1], "wind": [1]}, network={"depth": 0}, requirements=asked)
    assert {(one.predictor, one.evidence, one.state) for one in fit.findings.requirements} == {(*judged, "passed")}
    assert (fit.findings.default_predictor, fit.findings.summary[:16]) == (judged[0], "Verdict: passed.")
    assert verify(issued(fit.findings, data), data, fit.model.to_safetensors(), Limits()).mismatches == []
