import json

import numpy as np
import onnxruntime
import pytest

from ergocert.app.library.fitted import load
from tests.support.running import ergocert
from tests.support.samples import csv, scored, weather


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    """With a fit's data, spec, draws and certificate."""
    folder = tmp_path_factory.mktemp("files")
    (folder / "data.csv").write_bytes(csv(weather(600).assign(wind=lambda frame: frame.wind.mask(frame.wind > 7, -99))))
    (folder / "spec.json").write_text('{"effort": "quick", "by": "quarter", "baseline": {"lag": 1}}')
    flags = ["--spec", "spec.json", "--missing=-99", "--draws", "draws.safetensors", "--onnx", "model.onnx", "--json"]
    flags += ["--seasons", "7", "--seasons", "11.5"]
    done = ergocert("fit", "data.csv", "--target", "heat", *flags, "--report", "report.html", folder=folder)
    assert done.returncode == 0, done.stderr
    (folder / "certificate.json").write_text(done.stdout)
    return folder


def test_a_fit_verifies_from_its_files(folder):
    done = ergocert("verify", "certificate.json", "--data", "data.csv", "--draws", "draws.safetensors", folder=folder)
    assert done.returncode == 0, done.stdout
    assert "measured losses" in done.stdout


def test_its_files_load_in_python_and_in_onnxruntime(folder):
    fitted, rows = load(folder), weather(20).query("wind <= 7")
    (values,) = onnxruntime.InferenceSession(folder / "model.onnx").run(
        None, {"inputs": np.float32(fitted.inputs(rows))}
    )
    assert np.isfinite(values).sum() > 10
    np.testing.assert_allclose(values[:, 0], fitted.predict(rows).value, rtol=1e-5)


def test_cycles_can_be_named_by_a_flag(folder):
    assert json.loads((folder / "certificate.json").read_text())["spec"]["seasons"] == [7, 11.5]


def test_a_fit_writes_its_report(folder):
    page = (folder / "report.html").read_text(encoding="utf-8")
    assert json.loads((folder / "certificate.json").read_text())["id"] in page
    assert "positive weight" in page


def test_a_changed_bound_or_file_is_a_mismatch(folder):
    certificate = json.loads((folder / "certificate.json").read_text())
    certificate["bounds"][0]["bound"] *= 0.99
    (folder / "forged.json").write_text(json.dumps(certificate))
    for arguments, expected in (
        (["forged.json"], "Mismatch: 'heat'/network/pac_bayes/observed: `bound` is stated as"),
        (["certificate.json", "--data", "spec.json"], "Mismatch: The data file has the SHA-256"),
    ):
        done = ergocert("verify", *arguments, folder=folder)
        assert (done.returncode, done.stdout[: len(expected)]) == (1, expected)


def test_an_outside_model_is_certified_in_words_and_its_names_stay_text(tmp_path):
    (tmp_path / "loans.csv").write_bytes(csv(scored().rename(columns={"defaulted": "[bold]bad[/]"})))
    done = ergocert(
        "certify",
        "loans.csv",
        "--target",
        "[bold]bad[/]",
        "--prediction",
        "score",
        "--report",
        "report.html",
        folder=tmp_path,
    )
    assert "expected by your model" in (tmp_path / "report.html").read_text(encoding="utf-8")
    assert done.stdout.startswith("With 95% confidence, the error rate (with '1' predicted above a")
    assert "in predicting '[bold]bad[/]'" in done.stdout


def test_a_mistake_is_one_line_with_no_trace(folder):
    done = ergocert("fit", "data.csv", "--target", "heet", folder=folder)
    assert (done.returncode, done.stderr.count("\n")) == (1, 1)
    assert "Did you mean 'heat'" in done.stderr
