"""Paths, intervals and many series, with no server."""

import io

import numpy as np
import onnxruntime
import pandas as pd
import pytest

import ergocert
from tests.core.certificate.test_paths import cross_validation
from tests.support.running import ergocert as command
from tests.support.samples import load, proved, shops, weather

LINEAR = {"effort": "quick", "network": {"depth": 0}}
FRAME = load(24 * 120)
PAST = FRAME[:-72]


def with_future(frame, steps, target="load"):
    return frame.assign(**{target: frame[target].where(np.arange(len(frame)) < len(frame) - steps)})


@pytest.fixture(scope="module")
def fitted():
    return ergocert.fit(PAST, "load", steps=24, every=24, interval={"level": 0.9}, known_ahead=["promo"], **LINEAR)


def test_a_path_from_automatic_inputs_is_near_the_best_possible(fitted):
    scores, spec = fitted.certificate.scores, fitted.certificate.spec
    assert (spec["inputs"], spec["loss"], spec["temperature"]) == ("auto", "absolute", "most_accurate")
    # The noise alone gives 2.66.
    assert scores["holdout"]["mean"]["mae"] < 4 < 8 < scores["holdout"]["seasonal_naive"]["mae"]
    assert [one["step"] for one in scores["by_step"]] == list(range(1, 25))
    assert scores["by_step"][0]["mae"] < scores["holdout"]["mean"]["mae"]
    assert 0.02 < scores["holdout"]["interval"]["miss_rate"] < 0.25


def test_the_future_may_be_trailing_rows_or_sent_apart(fitted):
    future = FRAME[-72:-48]
    path = fitted.path(with_future(FRAME[:-48], 24))
    assert path.equals(fitted.path(PAST, future=future[["time", "promo"]]))
    assert path.time.tolist() == future.time.dt.strftime("%Y-%m-%dT%H:%M:%SZ").tolist()
    assert ((path.lower < path.value) & (path.value < path.upper)).all()
    flipped = fitted.path(PAST, future=future.assign(promo=1 - future.promo))
    # The true effect is 20. Promotions at weekends are rare, so this Saturday's is found as 13 to 18, by seed and CPU.
    assert 10 < (path.value - flipped.value).mean() < 23
    predicted = fitted.predict(with_future(FRAME[:-47], 25))[-25:]
    assert predicted[["value", "lower", "upper"]][:24].to_numpy() == pytest.approx(
        path[["value", "lower", "upper"]].to_numpy()
    )
    assert "step 25 after the last outcome" in predicted.reason.iloc[-1]


def test_a_missing_future_value_is_named(fitted):
    assert "'promo'" in fitted.forecast(PAST)["reason"]
    with pytest.raises(ergocert.InputError, match=r"step 6\. This needs 'promo'.* 27 Apr 2024, 05:00"):
        fitted.path(PAST, future=FRAME[-72:-48].drop(index=len(PAST) + 5))


def test_too_short_a_history_is_named(fitted):
    assert "Too short a history: this needs at least" in fitted.predict(PAST[-10:]).reason.iloc[-1]
    assert "may be less accurate" in fitted.predict(PAST[-250:]).note.iloc[-1]


def test_intervals_widen_after_misses(fitted):
    calm, wild = (
        with_future(FRAME.assign(load=FRAME.load + size * (FRAME.index >= len(PAST)) * (-1) ** FRAME.index), 24)
        for size in (0, 30)
    )
    widths = [(path.upper - path.lower).mean() for path in map(fitted.path, (calm, wild))]
    assert widths[1] > 1.5 * widths[0]


@pytest.mark.parametrize("predictor", ["mean", "network"])
def test_onnx_gives_the_path_and_its_intervals(fitted, predictor):
    frame = with_future(FRAME[:-48], 24)
    session = onnxruntime.InferenceSession(fitted.to_onnx(predictor, "float64"))
    outputs = np.column_stack(session.run(None, {"inputs": fitted.inputs(frame)}))
    names = ["value", "lower", "upper"] if predictor == "mean" else ["value"]
    assert outputs == pytest.approx(fitted.predict(frame, predictor)[names].to_numpy(float), nan_ok=True)


def test_it_is_saved_whole_and_verifies(fitted, tmp_path):
    fitted.save(tmp_path)
    frame = with_future(FRAME, 24)
    assert ergocert.load(tmp_path).forecast(frame) == fitted.forecast(frame)
    assert ergocert.verify(fitted.certificate, PAST, tmp_path / "draws.safetensors").mismatches == []
    forged = fitted.certificate.to_dict()
    forged["interval"]["bound"] /= 2
    assert [one.field for one in ergocert.verify(forged).mismatches] == ["interval"]


def test_a_fit_may_be_the_baseline_of_a_later_one(fitted):
    later = ergocert.fit(FRAME, "load", steps=24, every=24, holdout={"steps": 72}, baseline={"fit": fitted}, **LINEAR)
    (past, *_) = later.certificate.comparisons
    assert (past.rows, past.predictions, past.baseline_empirical < past.model_empirical) == (3, 72, True)


def test_named_inputs_are_kept_and_told_when_the_seasonal_naive_beats_them():
    frame = pd.DataFrame({"day": pd.date_range("2022", periods=500), "y": np.resize([9.5, 1, 7, 7, 2, 8, 1], 500)})
    frame["y"] += np.random.default_rng(0).normal(0, 0.1, 500)
    lags = {"inputs": {"y": [1, 2, 3]}}
    named, automatic = (ergocert.fit(frame, "y", **LINEAR, **fields).certificate for fields in (lags, {}))
    assert (named.spec["inputs"], automatic.spec["inputs"]) == (lags["inputs"], "auto")
    assert "The seasonal naive forecast (the value 7 days earlier) beats this model" in named.summary
    assert "beats this model" not in automatic.summary


def test_a_random_walk_gets_the_naive_forecast_and_is_told_so():
    frame = pd.DataFrame({"month": pd.date_range("2015", periods=90, freq="MS")})
    fitted = ergocert.fit(
        frame := frame.assign(y=np.random.default_rng(3).normal(size=90).cumsum()), "y", steps=3, **LINEAR
    )
    assert fitted.path(frame).value.tolist() == pytest.approx([frame.y.iloc[-1]] * 3)
    assert any("forecast: the latest value." in warning for warning in fitted.certificate.warnings)


@pytest.mark.parametrize(
    "fields",
    [
        {"target": "rain", "steps": 3},
        {"target": ["heat", "wind"], "steps": 2, "temperature": "tightest"},
        {"target": "heat", "steps": 3, "horizon": 2, "inputs": {"heat": [2, 3], "wind": [2]}, "holidays": "DE"},
        {"target": "heat", "inputs": {"wind": [1]}, "interval": {"level": 0.8}, "loss": "absolute"},
        {"target": "heat", "steps": 2, "interval": {}, "estimator": "erm", "dependence": {"of": "state"}},
        {"target": "heat", "steps": 2, "interval": {}, "holdout": 0, "upload": {"time": "none"}},
    ],
)
def test_other_kinds_of_fit(fields, tmp_path):
    frame = weather(400).drop(columns=["date"] * ("upload" in fields))
    fitted = ergocert.fit(frame, report=tmp_path / "report.html", **LINEAR, **fields)
    fitted.save(tmp_path)
    assert ergocert.verify(fitted.certificate, frame, tmp_path / "draws.safetensors").mismatches == []
    path = fitted.forecast(frame)["path"]
    assert [entry["reason"] for entry in path] == [None] * fields.get("steps", 1)
    assert ("lower" in path[0]) == ("interval" in fields)
    predicted = fitted.predict(frame)
    names = [name for name in predicted if name.startswith("probabilities" if fields["target"] == "rain" else "value")]
    outputs = onnxruntime.InferenceSession(fitted.to_onnx(precision="float64")).run(
        None, {"inputs": fitted.inputs(frame)}
    )
    assert outputs[0] == pytest.approx(predicted[names].to_numpy(float), nan_ok=True)


@pytest.mark.parametrize(
    ("fields", "told"),
    [
        ({"steps": 1001}, "The limit is 1,000 steps"),
        ({"steps": 400}, "Too few rows"),
        ({"steps": 7, "holdout": {"steps": 3}}, "less than one path of 7"),
        ({"holdout": {"step": 3}}, "holdout: Unknown field 'step'"),
        ({"inputs": "automatic"}, 'Give "auto"'),
        ({"steps": 2, "inputs": {"wind": [0]}}, "list the column in `known_ahead`"),
        ({"steps": 2, "holidays": "Narnia"}, "ISO code"),
        ({"steps": 2, "holidays": "AU-XX"}, "no region of AU"),
        ({"interval": {"level": 90}}, "interval.level"),
        ({"interval": {}, "target": "rain"}, "one target of numbers"),
        ({"independent_series": True}, "this has one"),
    ],
)
def test_refusals(fields, told):
    with pytest.raises(ergocert.InputError, match=told):
        ergocert.fit(weather(400), **{"target": "heat"} | fields)


def test_one_network_serves_many_series_and_one_that_it_never_saw(tmp_path):
    frame = shops().drop(columns="guess")
    known, unseen = frame[frame.shop != "S11"], frame[frame.shop == "S11"]
    known = pd.concat([known, known[-3:].assign(shop="new")])
    report = tmp_path / "report.html"
    fitted = ergocert.fit(known, "sales", upload={"series_by": "shop"}, steps=7, interval={}, report=report, **LINEAR)
    scores = fitted.certificate.scores["holdout"]
    assert scores["mean"]["mase"] < 0.85 * scores["seasonal_naive"]["mase"]
    # Its divisors come from each row's own past, so no series has one to pay for.
    assert fitted.certificate.bounds[0].metric.divisor_window
    assert "region" in [column.name for column in fitted.model.encoding.columns]
    answer = fitted.forecast(known)
    assert (answer["skipped"], len(answer["path"])) == ([], 12 * 7)
    newest = next(entry for entry in answer["path"] if entry["series"] == {"shop": "new"})
    assert newest["value"] == pytest.approx(known.sales[-3:].mean(), rel=0.3)
    assert "It is made from 3 days of history" in newest["note"]
    path = fitted.path(unseen[:-7])
    assert path.value.to_numpy() == pytest.approx(shops().guess[-7:], rel=0.05)
    assert (path.upper / path.lower).between(1.03, 1.3).all()
    fitted.save(tmp_path)
    assert ergocert.verify(fitted.certificate, known, tmp_path / "draws.safetensors").mismatches == []
    assert "The worst of 12 series" in report.read_text()


def test_rows_before_another_series_training_are_scored_but_not_counted():
    frame = shops(4).drop(columns="guess")
    frame = frame[(frame.shop == "S0") | (frame.day < "2024-04-01")]
    fields = {"upload": {"series_by": "shop"}, "holdout": {"steps": 14}, **LINEAR}
    pooled, apart = (
        ergocert.fit(frame, "sales", independent_series=flag, **fields).certificate for flag in (False, True)
    )
    assert [one.predictions for one in pooled.series] == [14] * 4
    assert [proved(one.bounds)[-2].predictions for one in (pooled, apart)] == [14, 56]
    assert "42 of the 56 held-out predictions come before" in " ".join(pooled.warnings)


@pytest.mark.slow
def test_the_forecast_command(tmp_path):
    with_future(FRAME[:600], 6).to_csv(file := tmp_path / "load.csv", index=False)
    flags = ["forecast", file, "--target", "load", "--known-ahead", "promo", "--effort", "quick"]
    done = command(*flags, "--steps", 6)
    path = pd.read_csv(io.StringIO(done.stdout))
    assert (list(path), len(path), "With 95% confidence" in done.stderr) == (
        ["time", "step", "value", "lower", "upper", "mean"],
        6,
        True,
    )
    refused = command(*flags, "--steps", 7)
    assert (refused.returncode, "Send its value for 26 Jan 2024" in refused.stderr) == (1, True)


BY_SHOP = {"upload": {"series_by": "shop"}, **LINEAR}


def test_a_fit_refuses_forecasts_from_other_cutoffs():
    with pytest.raises(ergocert.InputError, match="'model' has a value for each cutoff"):
        ergocert.fit(cross_validation(2), "y", steps=3, known_ahead=["model"], **LINEAR)


def test_a_series_that_has_ended_is_listed_and_a_new_one_is_forecast_with_a_note():
    frame = shops(4).drop(columns="region")
    frame["sales"] = frame.sales.where(frame.day < "2024-05-17")
    frame = frame[(frame.shop != "S1") | (frame.day < "2024-04-20")]
    fitted = ergocert.fit(frame, "sales", steps=3, known_ahead=["guess"], **BY_SHOP)
    frame = pd.concat([frame, frame[-3:].assign(shop="new")])
    skipped = {one["series"]["shop"]: one["reason"] for one in fitted.forecast(frame)["skipped"]}
    assert (sorted(skipped), skipped["S1"][:29]) == (["S1"], "It ends early, at 19 Apr 2024")
    path = fitted.path(frame)
    assert path.value.notna().sum() == 12
    assert path.note.dropna().str.contains("The certificate does not cover it").tolist() == [True] * 3


def test_a_wide_frame_forecasts_as_it_was_fitted():
    wide = shops(3).pivot(index="day", columns="shop", values="sales")
    lopsided = {"name": "pinball", "quantile": 0.9}
    fitted = ergocert.fit(wide, "value", steps=2, metric=lopsided, loss="absolute", upload={"wide": True}, **LINEAR)
    assert fitted.path(wide).value.notna().tolist() == [True] * 6
    assert any("trained to predict the middle" in line for line in fitted.certificate.warnings)


@pytest.mark.parametrize(
    ("metric", "share"), [({"name": "pinball", "quantile": 0.9}, 0.9), ({"name": "cost", "over": 4, "under": 1}, 0.2)]
)
def test_a_metric_with_unequal_prices_trains_its_own_quantile(metric, share):
    frame = load(1500)[["time", "load"]]
    fitted = ergocert.fit(frame[:1000], "load", metric=metric, **LINEAR)
    assert (frame.load <= fitted.predict(frame).value)[1000:].mean() == pytest.approx(share, abs=0.06)


def test_one_series_that_ends_early_rests_on_the_others_independence_too():
    frame = shops(30, shock=0.8)[["shop", "day", "sales"]]
    frame = frame[(frame.shop != "S0") | (frame.day < "2024-04-20")]
    fields = {"steps": 1, "holdout": {"steps": 20}, "by": "series", "independent_series": True}
    groups = proved(ergocert.fit(frame, "sales", **fields, **BY_SHOP).certificate.groups)
    assert {one.status for one in groups if one.group == "S0"} == {"withheld"}
    assert "withheld" not in {one.status for one in groups if one.group == "S1"}
