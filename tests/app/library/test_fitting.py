"""`import ergocert`, with no service."""

import subprocess
import sys
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

import ergocert
from ergocert.core.limits import Limits
from ergocert.core.verification.verify import verify
from tests.support.samples import csv, scored, weather


@pytest.fixture(scope="module")
def frame():
    return weather(300).astype({"date": "datetime64[us]"}).set_index("date").rename_axis(None)


@pytest.fixture(scope="module")
def fitted(frame):
    inputs = {"heat": range(1, 3), "wind": np.array([1])}
    small = {"network": {"width": 4}, "effort": "quick", "holdout": 0.2}
    return ergocert.fit(frame, "heat", inputs=inputs, from_=frame.index[10], **small)


def test_importing_loads_nothing_heavy_until_it_is_needed():
    script = """
import sys, ergocert
assert not {"numpy", "pandas", "httpx"} & set(sys.modules)
assert all(getattr(ergocert, name) for name in ergocert.__all__)
assert not {"torch", "llvmlite", "onnx"} & set(sys.modules)
"""
    subprocess.run([sys.executable, "-c", script], check=True)


def test_predictions_keep_the_frames_index_and_give_the_certificates_score(frame, fitted):
    shuffled, certificate = frame.sample(frac=1, random_state=0), fitted.certificate
    predictions = fitted.predict(shuffled)
    assert predictions.index.equals(shuffled.index)
    assert predictions.reason.notna().sum() == predictions.value.isna().sum() == 2
    errors = (predictions.value - frame.heat).sort_index()[-certificate.rows["holdout"] :]
    assert errors.abs().mean() == pytest.approx(certificate.scores["holdout"][certificate.headline.predictor]["mae"])
    assert certificate.rows["total"] == 288
    assert fitted.forecast(frame[:-1])["value"] == pytest.approx(predictions.value[frame.index[-1]])


def test_a_saved_model_loads_again_and_verifies_against_its_frame(frame, fitted, tmp_path):
    fitted.save(tmp_path / "model")
    loaded, data = ergocert.load(tmp_path / "model"), ergocert.csv_of(frame)
    assert loaded.certificate == fitted.certificate
    pd.testing.assert_frame_equal(loaded.predict(frame), fitted.predict(frame))
    mismatches, checked, *_ = verify(loaded.certificate, data, loaded.model.to_safetensors(), Limits())
    assert (mismatches, checked[-1]) == ([], "its measured losses")


def test_other_draws_are_not_passed_off_under_a_certificate(fitted, tmp_path):
    ergocert.Fitted(replace(fitted.model, weights=fitted.model.weights * 2), fitted.certificate).save(tmp_path)
    with pytest.raises(ergocert.InputError, match="not the ones that the certificate is about"):
        ergocert.load(tmp_path)


def test_every_form_of_a_frame_gives_the_bounds_of_its_file_and_repeats_are_counted(tmp_path):
    plain = scored(500, seed=7)
    (tmp_path / "loans.csv").write_bytes(csv(plain))
    dated = plain.astype({"date": "datetime64[ns]"})
    forms = [
        plain,
        dated.set_index("date"),
        dated.set_index("date").rename_axis(None).to_period(),
        dated.set_index("date", drop=False),
        dated.set_index("date").tz_localize("UTC"),
        dated.astype({"defaulted": bool, "region": "category"}).sample(frac=1, random_state=0),
        dated.convert_dtypes(),
    ]
    first, *others = (ergocert.certify(one, "defaulted", "score") for one in [tmp_path / "loans.csv", *forms])
    assert [one.headline for one in others] == [first.headline] * len(forms)
    assert (first.ordinal, others[0].ordinal) == (1, 2)
    assert "If the best of them is picked" in others[0].warnings[-1]
    assert "This is certificate number" in others[0].summary


@pytest.mark.parametrize(
    ("data", "fields", "message"),
    [
        (weather(100), {"efort": "quick"}, "Did you mean 'effort'"),
        (weather(100), {"delta": np.nan}, "NaN"),
        (weather(100), {"upload": {"tiem": "date"}}, "Did you mean 'time'"),
        (weather(100).rename(columns={"wind": "heat"}), {}, "Two columns are named 'heat'"),
        (np.zeros((100, 2)), {}, "Give a pandas DataFrame"),
    ],
)
def test_a_mistake_is_named(data, fields, message):
    with pytest.raises(ergocert.InputError, match=message):
        ergocert.fit(data, "heat", **fields)
