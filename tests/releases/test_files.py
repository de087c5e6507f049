"""The files that a release wrote."""

import json

import pytest
from typer.testing import CliRunner

import ergocert
from ergocert.app.cli import cli
from ergocert.core.model import Model
from tests.releases.recorded import answers_of, changes, data_of, recorded


def test_every_certificate_verifies_with_its_data_and_draws(release):
    files = [*release.glob("certificates/*.json"), *release.glob("fitted/*/certificate.json")]
    assert len(files) >= 9
    for file in files:
        draws = ["--draws", str(file.with_name("draws.safetensors"))] if file.stem == "certificate" else []
        data = data_of(release, file.parent.name if draws else file.stem)
        done = CliRunner().invoke(cli, ["verify", str(file), "--data", str(data), *draws])
        assert (done.exit_code, "its measured losses" in done.stdout) == (0, True), (file, done.output)


def test_saved_models_predict_as_they_did(release):
    for name, expected in recorded(release, "fitted").items():
        found = answers_of(ergocert.load(release / "fitted" / name), release, name)
        assert list(changes(expected, found, tolerance=1e-9)) == []


def test_saving_a_loaded_model_changes_neither_file(release, tmp_path):
    for folder in release.glob("fitted/*"):
        ergocert.load(folder).save(tmp_path)
        draws = (folder / "draws.safetensors").read_bytes()
        assert (tmp_path / "draws.safetensors").read_bytes() == Model.from_safetensors(draws).to_safetensors() == draws
        assert json.loads((tmp_path / "certificate.json").read_bytes()) == json.loads(
            (folder / "certificate.json").read_bytes()
        )


def test_what_was_a_dict_in_python_is_still_one(release):
    fitted = ergocert.load(release / "fitted" / "numbers")
    certificate, stored = fitted.certificate, json.loads((release / "fitted/numbers/certificate.json").read_bytes())
    plain = {name: getattr(certificate, name) for name in ("spec", "rows", "scores")}
    assert json.loads(json.dumps(plain)) == {name: stored[name] for name in plain}
    assert json.loads(json.dumps(certificate.dataset.upload)) == stored["dataset"]["upload"]
    assert json.loads(json.dumps(fitted.model.describe()))["inputs"][0] == {"column": "heat", "lag": 1}


def test_a_lost_or_altered_field_is_seen_and_a_new_one_is_not():
    old = {"a": [1.0, {"b": None}], "c": "text"}
    assert list(changes(old, {"a": [1.0, {"b": None, "d": 1}], "c": "text"})) == []
    assert list(changes(old, {"a": [1.1, {}], "c": "text"})) == [".a.0 was 1.0, and is 1.1", ".a.1.b is gone"]


@pytest.mark.parametrize(
    ("change", "field"),
    [({"bound": 0.01}, "bound"), ({"statement": "All is well."}, "statement"), ({"assumptions": []}, "assumptions")],
)
def test_a_changed_certificate_of_that_format_is_still_caught(release, change, field):
    forged = json.loads((release / "certificates/declared.json").read_bytes())
    forged["bounds"][0] |= change
    assert field in {mismatch.field for mismatch in ergocert.verify(forged, release / "data.csv").mismatches}


def test_an_upload_parameter_that_is_gone_is_not_taken_for_a_newer_one(release):
    assert ergocert.verify(release / "certificates/declared.json", release / "data.csv").unchecked == []
