import numpy as np
import onnxruntime
import pytest

from tests.support.running import body_of, detail_of
from tests.support.samples import weather


def predict(client, fit, **request):
    return body_of(client.post(f"/v1/fits/{fit['id']}/predict", json=request))["predictions"]


def test_rows_come_back_in_the_order_sent_and_null_without_history(client, fit):
    rows = weather()[1200:1206].to_dict("records")
    forwards = predict(client, fit, rows=rows)
    assert [one["value"] is None for one in forwards] == [True, True, False, False, False, False]
    assert "'heat' at lag 2" in forwards[1]["reason"]
    assert predict(client, fit, rows=rows[::-1]) == forwards[::-1]


@pytest.mark.parametrize("predictor", ["mean", "network"])
def test_predictions_for_the_data_set_give_the_fits_own_score(client, dataset, fit, predictor):
    values = [one["value"] for one in predict(client, fit, dataset=dataset, predictor=predictor)]
    errors = (np.array(values, float) - weather().heat[:1200])[-fit["rows"]["holdout"] :]
    assert errors.abs().mean() == pytest.approx(fit["scores"]["holdout"][predictor]["mae"])


@pytest.mark.parametrize("predictor", ["mean", "network", "draw"])
def test_onnxruntime_gives_the_services_own_predictions(client, fit, predictor):
    exported = client.get(f"/v1/fits/{fit['id']}/model.onnx", params={"predictor": predictor})
    # Both get the same numbers: those that float32 can hold.
    frame = weather()[:1200].astype({"heat": "float32", "wind": "float32"})
    inputs = np.column_stack([frame[one["column"]].shift(one["lag"]) for one in fit["model"]["inputs"]])
    (values,) = onnxruntime.InferenceSession(exported.content).run(None, {"inputs": np.float32(inputs)})
    expected = np.array(
        [one["value"] for one in predict(client, fit, rows=frame.to_dict("records"), predictor=predictor)], float
    )
    np.testing.assert_allclose(values[:, 0], expected, rtol=1e-5)


def test_the_spread_is_labelled_as_no_guarantee(client, fit):
    predicted = body_of(client.post(f"/v1/fits/{fit['id']}/predict", json={"rows": weather()[:3].to_dict("records")}))
    forecast = body_of(client.get(f"/v1/fits/{fit['id']}/forecast"))
    assert [one["spread"] is None for one in predicted["predictions"]] == [True, True, False]
    assert forecast["spread"] > 0
    assert "no guarantee" in predicted["spread_note"] == forecast["spread_note"]


def test_a_missing_column_is_named(client, fit):
    rows = [{"date": "2024-01-01", "heat": 1, "Wnd": 2}]
    assert "'wind'" in detail_of(client.post(f"/v1/fits/{fit['id']}/predict", json={"rows": rows}))


def test_the_forecast_and_the_monitor_carry_lags_over_from_earlier_rows(client, fit):
    frame, path = weather(), f"/v1/certificates/{fit['certificate']}/observations"
    expected = predict(client, fit, rows=frame[1198:].to_dict("records"))[2:]
    forecast = body_of(client.get(f"/v1/fits/{fit['id']}/forecast"))
    assert (forecast["time"], forecast["value"]) == (expected[0]["time"], pytest.approx(expected[0]["value"]))

    for part in (frame[1200:1201], frame[1201:1400], frame[1390:1499]):
        verdict = body_of(client.post(path, json={"rows": part.to_dict("records")}))
    cap = body_of(client.get(f"/v1/certificates/{fit['certificate']}"))["metric"]["cap"]
    errors = (frame.heat[1200:1499] - [one["value"] for one in expected[:-1]]).abs().clip(upper=cap)
    assert (verdict["rows"], verdict["empirical"]) == (299, pytest.approx(errors.mean()))
    assert body_of(client.get(f"/v1/fits/{fit['id']}/forecast"))["value"] == pytest.approx(expected[-1]["value"])
