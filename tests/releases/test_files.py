"""The files that a release wrote."""

import json
from pathlib import Path

import numpy as np
import pytest
from typer.testing import CliRunner

import ergocert
from ergocert.app.cli import cli
from ergocert.app.report.page import Exhibits, render
from ergocert.core.certificate.records.certificate import Certificate
from ergocert.core.model import Model
from tests.releases.recorded import answers_of, changes, data_of, recorded
from tests.support.traps import CASES


def test_every_certificate_verifies_with_its_data_and_draws(release):
    files = [*release.glob("certificates/*.json"), *release.glob("fitted/*/certificate.json")]
    assert len(files) >= 9
    for file in files:
        draws = ["--draws", str(file.with_name("draws.safetensors"))] if file.stem == "certificate" else []
        data = data_of(release, file.parent.name if draws else file.stem)
        done = CliRunner().invoke(cli, ["verify", str(file), "--data", str(data), *draws])
        assert (done.exit_code, "its plain scores" in done.stdout) == (0, True), (file, done.output)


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


def test_a_changed_figure_is_caught_and_a_changed_sentence_is_not_read(release):
    def mismatches(change):
        change(forged := json.loads((release / "certificates/declared.json").read_bytes()))
        return {mismatch.field for mismatch in ergocert.verify(forged, release / "data.csv").mismatches}

    assert "bound" in mismatches(lambda forged: forged["bounds"][0].update(bound=0.01))
    assert mismatches(lambda forged: forged["scores"]["holdout"]["external"].update(mae=0.01, error_rate=0.01))
    assert not mismatches(lambda forged: forged["bounds"][0].update(statement="In other words."))


@pytest.mark.parametrize(
    ("case", "needs_data", "said"),
    [
        ("promotions", False, "'requirement 1' failed when this was issued"),
        ("promotions", True, "worse than the baseline in the long run, and today it would be better"),
        ("rare_spikes", False, "better than the baseline on past rows, and today neither"),
        ("easy_months", False, "'requirement 1' passed when this was issued, and today it would be undecided"),
        ("tied_groups", False, "without the cap 'b' is"),
        ("scaled_error", True, "today it would be failed"),
        ("ragged_panel", True, "today it would be undecided"),
        ("just_broken", True, "Since about 28 Aug 2017"),
        ("leak", True, "seems to have seen the outcomes"),
        ("healthy", True, None),
    ],
)
def test_a_conclusion_of_format_2_that_would_not_be_drawn_today_is_named(case, needs_data, said):
    certificate = recorded(Path(__file__).parent / "5eff241", f"conclusions/{case}")
    found = ergocert.verify(certificate, CASES[case](np.random.default_rng(1))[0] if needs_data else None)
    assert found.mismatches == []
    assert said in " ".join(found.outdated) if said else found.outdated == []
    if not needs_data:
        assert "Outdated: " in render(Certificate.from_stored(certificate), Exhibits())


def test_an_upload_parameter_that_is_gone_is_not_taken_for_a_newer_one(release):
    unchecked = ergocert.verify(release / "certificates/declared.json", release / "data.csv").unchecked
    assert "newer" not in " ".join(unchecked)
