"""ONNX and the spread, on random sparse draws, against the float64 path that certificates use."""

import json
from dataclasses import replace

import numpy as np
import onnx
import onnxruntime
import pytest

from ergocert.core.limits import Limits
from ergocert.core.model import Model, predict
from ergocert.core.model.export import to_onnx
from ergocert.core.model.forecast import ForecastOptions, forecast
from ergocert.core.model.start import Start
from ergocert.core.network import ACTIVATIONS
from ergocert.core.preparation.fit import prepare
from tests.support.samples import read, spec, weather

NAME = "<script>alert(1)</script>"
TASKS = {
    "number": {"target": "heat", "calendar": ["weekday", "month"]},
    "two classes": {"target": "rain"},
    "three classes": {"target": NAME},
    "two targets, one with a range": {"target": ["heat", "wind"], "ranges": {"wind": [0, 10]}},
}


@pytest.fixture(scope="module")
def table():
    frame = weather(300)
    # These pressures are exact in float32, but scaling them there is not.
    pressure = 1e6 + (frame.wind * 16).round() / 16
    return read(frame.assign(pressure=pressure, **{NAME: np.array(["a", "=1+1", "$x^$"])[frame.index % 3]}))


def random_model(table, draws=5, size=1.0, **fields):
    lags = {name: [1, 2, 3] if name == "heat" else [1] for name in table.columns}
    problem, random = prepare(table, spec(**{"inputs": lags} | fields), Limits()), np.random.default_rng(0)
    shape = (draws, problem.shapes[0].parameters)
    weights = size * random.normal(size=shape) * (random.random(shape) < 0.6)
    model = Model.of_one(problem.shapes[0], problem.encoding, weights[0])
    if draws == 1:
        return model
    shares = random.dirichlet(np.ones(draws))
    return replace(model, weights=weights, shares=shares, temperature=1.0, network_index=1, draw_index=3)


def shown(model, predictor, table, field=None):
    """[rows, outputs] as users see them, with NaN where there is no prediction."""
    field = field or ("value" if model.encoding.loss == "square" else "probabilities")
    cells = [entry[field] for entry in predict.predict(model, predictor, table)]
    rows = [list(cell.values()) if isinstance(cell, dict) else [cell] for cell in cells]
    return np.array([row * len(rows[-1]) if row == [None] else row for row in rows], float)


def run(model, predictor, table, precision="float64"):
    onnx.checker.check_model(exported := to_onnx(model, predictor, precision), full_check=True)
    inputs = predict.inputs_of(model, table).astype(precision)
    return onnxruntime.InferenceSession(exported).run(None, {"inputs": inputs})[0]


@pytest.mark.parametrize("activation", ACTIVATIONS)
@pytest.mark.parametrize("task", TASKS)
def test_onnx_gives_the_models_predictions(table, task, activation):
    for depth in (0, 2):
        model = random_model(table, network={"depth": depth, "width": 4, "activation": activation}, **TASKS[task])
        for predictor in ("mean", "network", "draw"):
            expected = shown(model, predictor, table)
            assert np.isnan(expected).any(axis=1).sum() == 3
            np.testing.assert_allclose(run(model, predictor, table), expected, rtol=1e-9, atol=1e-12)


@pytest.mark.parametrize(
    "fields",
    [
        {"target": "rain", "threshold": 0.3},
        {"target": NAME, "metric": {"name": "cost", "table": [[0, 1, 1], [4, 0, 4], [1, 1, 0]]}},
    ],
)
def test_onnx_picks_the_class_that_is_served(table, fields):
    model = Model.from_safetensors(random_model(table, network={"depth": 0}, **fields).to_safetensors())
    onnx.checker.check_model(exported := to_onnx(model, "mean", "float64"), full_check=True)
    chances, places = onnxruntime.InferenceSession(exported).run(None, {"inputs": predict.inputs_of(model, table)})
    served = [entry["value"] for entry in predict.predict(model, "mean", table)]
    assert [[*model.encoding.output_names, None][place] for place in places[:, 0]] == served
    known = places[:, 0] >= 0
    expected = chances[:, 1] >= 0.3 if "threshold" in fields else (chances @ fields["metric"]["table"]).argmin(axis=1)
    assert (places[known, 0] == expected[known]).all()
    assert (expected != chances.argmax(axis=1))[known].any()


def test_huge_sums_are_clipped_to_the_output_bound_and_the_declared_range(table):
    network = {"depth": 2, "width": 4, "activation": "softplus"}
    model = random_model(table, size=100, network=network, **TASKS["two targets, one with a range"])
    values = run(model, "network", table)
    assert {0, 10} & set(values[:, 1])
    assert {model.encoding.scale_of("heat").undo(bound) for bound in (-8, 8)} & set(values[:, 0])
    np.testing.assert_allclose(values, shown(model, "network", table), rtol=1e-9)


@pytest.mark.parametrize("predictor", ["mean", "network"])
def test_float32_loses_nothing_to_a_large_offset(table, predictor):
    fields = {"inputs": {"pressure": [1]}, "ranges": {"pressure": [1e6 - 1, 1e6 + 10.1]}, "network": {"width": 4}}
    model = random_model(table, target="rain", **fields)
    values = run(model, predictor, table, "float32")
    assert values.dtype == np.float32
    assert np.nanstd(values[:, 0]) > 0.001
    np.testing.assert_allclose(values, shown(model, predictor, table), rtol=1e-6)


def test_one_network_is_every_predictor_and_has_no_spread(table):
    model = random_model(table, draws=1, target="rain", estimator="erm")
    for predictor in ("mean", "draw"):
        np.testing.assert_allclose(run(model, predictor, table), shown(model, "network", table), rtol=1e-9)
    assert forecast(model, "network", Start(table), ForecastOptions())["spread"] is None


def test_the_file_names_its_inputs_and_outputs_as_text(table):
    model = random_model(table, target=NAME, inputs={NAME: [2]})
    facts = json.loads(onnx.load_from_string(to_onnx(model, "mean")).metadata_props[0].value)
    assert (facts["targets"], sorted(facts["outputs"])) == ([NAME], ["$x^$", "=1+1", "a"])
    assert facts["inputs"] == [{"column": NAME, "lag": 2, "label": label} for label in facts["outputs"]]


@pytest.mark.parametrize("fields", [*TASKS.values(), {"target": "pressure"}])
def test_the_spread_is_the_weighted_deviation_of_the_draws(table, fields):
    model = random_model(table, network={"width": 4}, **fields)
    each = np.array([shown(replace(model, draw_index=index), "draw", table) for index in range(5)])
    variance = np.average((each - shown(model, "mean", table)) ** 2, axis=0, weights=model.shares)
    np.testing.assert_allclose(shown(model, "network", table, "spread"), np.sqrt(variance), rtol=1e-7)
