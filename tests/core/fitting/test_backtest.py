from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

from ergocert.core.certificate.backtest import backtest_evidence
from ergocert.core.certificate.fitted_model import Backtested, certify_fit, evidence_of
from ergocert.core.certified import CertifiedModel
from ergocert.core.compute import Compute
from ergocert.core.errors import InputError
from ergocert.core.fitting.pipeline import fit
from ergocert.core.fitting.plan import plan_fit
from ergocert.core.fitting.switch import decide
from ergocert.core.limits import Limits
from ergocert.core.model import Model
from ergocert.core.model.forecast import ForecastOptions
from ergocert.core.pilot.carry import Carried, carry_over
from ergocert.core.spec import Spec
from ergocert.core.verification.verify import verify
from tests.support.samples import csv, entry, issued, read, shops, spec, weather

LINEAR = {"network": {"depth": 0}}


def planned(frame, rival=None, **fields):
    return plan_fit(
        read(frame, **({"series_by": "shop"} if "shop" in frame else {})),
        spec(**{"backtest": {}} | fields),
        Limits(),
        rival,
    )


def backtested(frame, rival=None, **fields):
    plan = planned(frame, rival, **fields)
    return plan, fit(plan, Compute("cpu"))


def evidence(plan, result):
    return evidence_of(plan.rows, result.model, backtest_evidence(plan.backtest, result.model.folds))[0]


def days(values):
    return pd.DataFrame({"day": pd.date_range("2024-01-01", periods=len(values)), "y": values})


@pytest.fixture(scope="module")
def daily():
    frame = weather(600)
    return frame, *backtested(frame, target="heat", inputs={"heat": [1], "wind": [1]}, **LINEAR)


def test_a_spec_is_back_tested_unless_it_names_a_holdout():
    table = read(weather(100))
    plain = plan_fit(table, Spec.parse({"dataset": "d", "target": "heat"}), Limits()).rows.spec.to_dict()
    assert (plain["backtest"], plain.get("holdout")) == ({"folds": 3, "share": 0.5}, None)
    assert plan_fit(table, spec(target="heat", holdout=0.2), Limits()).backtest is None
    with pytest.raises(InputError, match="not both"):
        spec(target="heat", holdout=0.2, backtest={})


def test_three_folds_cover_the_last_half_and_the_served_model_sees_every_row(daily):
    _, _, result = daily
    findings, dates = result.findings, [f"{day}T00:00:00Z" for day in daily[0]["date"]]
    assert [(one.trained_through, one.start, one.end, one.origins) for one in findings.backtest] == [
        (dates[first - 1], dates[first], dates[first + 99], 100) for first in (300, 400, 500)
    ]
    assert findings.rows == {"total": 599, "training": 599, "holdout": 300, "left_out": 1}
    tested, served = entry(findings, "observed"), entry(findings, "observed", "pac_bayes")
    assert (tested.rows, tested.folds, tested.complexity.sampler, tested.complexity.choices) == (300, "all", 0, 0)
    assert "as refitted for each fold" in tested.statement
    assert (served.rows, served.folds, served.end) == (599, None, dates[-1])
    assert served.complexity.sampler > 0


def test_each_origin_is_predicted_by_its_own_folds_model(daily):
    frame, plan, result = daily
    found = evidence(plan, result)
    inputs = frame[["heat", "wind"]].to_numpy()
    for model, first in zip(result.model.folds, (300, 400, 500), strict=True):
        (wanted,) = model.predict("mean", model.encoding.scale_inputs(inputs[first - 1 : first + 99]))
        assert found.predictions["mean"][found.rows.held_out][first - 300 : first - 200] == pytest.approx(wanted)


def test_the_draws_keep_the_folds_so_that_verify_can_measure_again(daily):
    frame, _, result = daily
    certificate, draws = issued(result.findings, csv(frame)), result.model.to_safetensors()
    found = verify(certificate, csv(frame), draws, Limits())
    assert (found.mismatches, found.checked[-1]) == ([], "its measured losses")
    # A certificate that let the served model predict the folds' rows would claim too much.
    cheat = replace(result.model, folds=tuple(replace(one, weights=result.model.weights) for one in result.model.folds))
    assert Model.from_safetensors(cheat.to_safetensors()).folds[1].trained_through == cheat.folds[1].trained_through
    unhashed = certificate.model_copy(
        update={"draws_sha256": issued(result.findings, cheat.to_safetensors()).dataset.sha256}
    )
    assert verify(unhashed, csv(frame), cheat.to_safetensors(), Limits()).mismatches


def test_a_bound_on_the_states_dependence_counts_the_last_fold_alone(daily):
    frame, _, result = daily
    fields = {
        "target": "heat",
        "inputs": {"heat": [1], "wind": [1]},
        "dependence": {"basis": "declared", "lag": 2, "rho": 0.0},
    }
    plan = planned(frame, **fields, **LINEAR)
    findings = certify_fit(
        plan.rows, result.model, Backtested(backtest_evidence(plan.backtest, result.model.folds), lambda _: None)
    )[1]
    found = entry(findings, "long_run")
    assert (found.folds, found.overall.rows) == ("last", 100)
    assert "last fold" in found.statement
    assert verify(issued(findings), None, None, Limits()).mismatches == []


@pytest.mark.parametrize("seed", range(3))
def test_nothing_looks_ahead(seed):
    """Rows after an origin change no prediction from it or before it, and no cap or divisor."""
    random = np.random.default_rng(seed)
    frame = shops(3, 90, seed=seed).drop(columns="guess") if seed else weather(90).rename(columns={"heat": "sales"})
    time = frame.groupby("shop").cumcount() if seed else frame.index
    origin = int(random.integers(45, 80))
    changed = frame.assign(sales=frame["sales"] * np.where(time > origin, random.uniform(5, 50, len(frame)), 1))
    fields = {"target": "sales", "steps": 1 + 2 * seed, "baseline": {"lag": 7}, **LINEAR}
    ours, theirs = (evidence(*backtested(one, **fields)) for one in (frame, changed))
    early = ours.rows.points.origins <= origin
    assert 0 < early[ours.rows.held_out].sum() < len(early[ours.rows.held_out])
    for name, values in ours.predictions.items():
        assert values[early] == pytest.approx(theirs.predictions[name][early], rel=1e-9)
        assert values[~early] != pytest.approx(theirs.predictions[name][~early], rel=1e-3)
    for one, other in ((ours.rows.main, theirs.rows.main), (ours.rows.comparison, theirs.rows.comparison)):
        assert one.metric.parameters.options == other.metric.parameters.options
        for name, values in one.metric.parameters.columns.items():
            np.testing.assert_array_equal(values[early], other.metric.parameters.columns[name][early])


def test_paths_are_whole_and_lie_on_one_grid_across_folds_and_series():
    frame = shops(3, 100)
    frame = frame[(frame["shop"] != "S0") | (frame["day"] < "2024-03-20")]
    backtest = planned(frame, target="sales", steps=5, every=3).backtest
    points = backtest.paths(backtest.shards.outline)
    paths = pd.DataFrame({"origin": points.origins, "series": points.series_ids}).value_counts()
    assert set(paths) == {5}
    assert set(np.diff(np.unique(points.origins))) == {3}
    assert points.ticks.max() == 99


def test_the_default_share_grows_until_there_are_six_origins():
    plan = planned(weather(60), target="heat", steps=30)
    assert (plan.rows.spec.backtest.share, plan.counts["holdout"]) == (0.57, 6)
    assert planned(weather(60), target="heat", steps=30, backtest={"share": 0.5}).counts["holdout"] == 1


def test_a_fold_with_too_few_rows_forecasts_its_level_and_more_rows_never_bring_a_refusal():
    values = 100 + np.random.default_rng(0).normal(size=40)
    for count in range(8, 40):
        assert planned(days(values[:count]), target="y", steps=3).counts["holdout"] > 0
    _, short = backtested(days(values[:18]), target="y")
    assert [one.is_level for one in short.findings.backtest] == [True] * 3
    assert short.model.is_level
    assert any("simple forecast" in line for line in short.findings.warnings)
    _, longer = backtested(days(values[:32]), target="y")
    assert [one.is_level for one in longer.findings.backtest] == [True, False, False]
    assert not longer.model.is_level


def test_a_constant_series_is_forecast_as_it_is():
    _, result = backtested(days(np.full(40, 3.0)), target="y", steps=2)
    certified = CertifiedModel(result.model, issued(result.findings))
    assert certified.path(result.latest_rows, ForecastOptions())["value"].tolist() == [3, 3]


def test_two_fits_to_the_same_rows_are_compared_fold_by_fold(daily):
    frame, _, old = daily
    rival = CertifiedModel(old.model, issued(old.findings)).as_baseline("")
    plan = planned(frame, rival, target="heat", inputs={"heat": [1]}, baseline={"fit": "old"})
    theirs = evidence(daily[1], old)
    wanted = theirs.predictions[old.findings.default_predictor][theirs.rows.held_out]
    assert plan.judged.rival.predictions[plan.judged.held_out] == pytest.approx(wanted)


def test_a_refit_learns_from_the_new_rows_and_wins_where_they_differ(daily):
    _, _, old = daily
    frame = weather(1200)
    frame[:600] = daily[0]
    frame.loc[600:, "heat"] += 30
    rival = CertifiedModel(old.model, issued(old.findings)).as_baseline("")
    _, new = backtested(
        frame, rival, target="heat", inputs={"heat": [1], "wind": [1]}, baseline={"fit": "old"}, **LINEAR
    )
    assert new.findings.rows["training"] == 1199
    assert [one.origins for one in new.findings.backtest] == [200, 200, 200]
    assert decide(new.findings).decision == "switch"


def test_a_carried_network_reads_the_same_features_among_more_inputs():
    few, more = (
        planned(weather(200), target="heat", inputs=lags, network={"width": 3}).rows
        for lags in ({"heat": [2], "wind": [1]}, {"heat": [1, 2, 3], "wind": [1]})
    )
    weights = np.random.default_rng(0).normal(size=few.shapes[0].parameters) / 2
    ((shape, moved),) = carry_over(Carried(few.shapes[0], [weights], few.encoding.network_inputs), more)
    assert shape.forward(moved, more.inputs) == pytest.approx(few.shapes[0].forward(weights, more.inputs[:, [1, 3]]))
