"""A release's database, upgraded by the manual's steps and served by this checkout."""

import pandas as pd
import pytest
from typer.testing import CliRunner

import ergocert
from ergocert import verify
from ergocert.app.cli import cli
from tests.releases.recorded import changes
from tests.support.running import body_of, detail_of

# Predictions are worked out afresh, and another processor may round them otherwise.
ROUNDING = 1e-9


def test_every_record_reads_the_same(upgraded):
    """Monitors are counted again by the upgrade, and have tests of their own."""
    kept = {path: answer for path, answer in upgraded.record["answers"].items() if not path.endswith("/monitor")}
    assert list(changes(kept, upgraded.answers, tolerance=ROUNDING)) == []


def test_certificates_are_unchanged_to_the_last_field_and_digit(upgraded):
    for path in (f"certificates/{name}" for name in upgraded.record["certificates"]):
        assert upgraded.answers[path] == upgraded.record["answers"][path]


def test_old_records_have_a_short_form_and_can_be_searched(upgraded):
    def short(noun, **query):
        items = body_of(upgraded.client.get(f"/v1/{noun}", params=query | {"view": "short"}))["items"]
        return {one["id"]: one for one in items}

    for name in upgraded.record["certificates"]:
        whole = upgraded.answers[f"certificates/{name}"]
        target = whole["headline"]["target"]
        assert whole["headline"].items() <= short("certificates", q=target.upper())[name]["headline"].items()
        assert (
            short("monitors")[name]["rows"] == body_of(upgraded.client.get(f"/v1/certificates/{name}/monitor"))["rows"]
        )
    for noun in ("datasets", "fits"):
        recorded = {path.split("/")[1] for path in upgraded.answers if path.startswith(f"{noun}/")}
        assert set() < recorded <= set(short(noun))


def test_predictions_agree(upgraded, release):
    rows = {"rows": pd.read_csv(release / "later.csv")[:5].to_dict("records")}
    for fit, expected in upgraded.record["predictions"].items():
        found = body_of(upgraded.client.post(f"/v1/fits/{fit}/predict", json=rows))
        assert list(changes(expected, found, tolerance=ROUNDING)) == []


def test_certificates_verify_with_their_data_and_draws(upgraded, release, tmp_path):
    for name in [*upgraded.record["certificates"], upgraded.queued["certificate"]]:
        answer = upgraded.client.get(f"/v1/certificates/{name}")
        (tmp_path / "certificate.json").write_bytes(answer.content)
        words = ["verify", str(tmp_path / "certificate.json"), "--data", str(release / "data.csv")]
        if fit := answer.json()["fit"]:
            (tmp_path / "draws").write_bytes(upgraded.client.get(f"/v1/fits/{fit}/draws").content)
            words += ["--draws", str(tmp_path / "draws")]
        done = CliRunner().invoke(cli, words)
        assert (done.exit_code, "the hash of the data" in done.stdout) == (0, True), done.output


def test_a_certificate_can_be_checked_against_its_stored_table(upgraded, tmp_path):
    answers = (upgraded.client.get(f"/v1/certificates/{name}").json() for name in upgraded.record["certificates"])
    certificate = next(one for one in answers if not one["fit"])
    table = upgraded.client.get(f"/v1/datasets/{certificate['dataset']['id']}/table").content
    (tmp_path / "table").write_bytes(table)
    found = ergocert.verify(certificate, tmp_path / "table")
    assert (found.mismatches, found.checked) == ([], ["its arithmetic", "its plain scores"])
    assert "hash was not checked" in found.unchecked[0]
    certificate["scores"]["holdout"]["external"].update(mae=0.01, error_rate=0.01)
    assert ergocert.verify(certificate, tmp_path / "table").mismatches


def test_certificates_that_were_issued_unsigned_get_a_signature(upgraded):
    name, get = upgraded.record["certificates"][0], upgraded.client.get
    signature, keys = body_of(get(f"/v1/certificates/{name}/signature")), body_of(get("/v1/signing-keys"))
    assert verify(upgraded.answers[f"certificates/{name}"], signature=signature, keys=keys).mismatches == []


def test_reports_open_and_so_does_the_link_with_no_key(upgraded):
    for name in upgraded.record["certificates"]:
        assert name in upgraded.client.get(f"/v1/certificates/{name}/report").raise_for_status().text
    stranger = upgraded.service.client
    assert upgraded.record["certificates"][0] in stranger.get(f"/shared/{upgraded.record['token']}").text
    detail_of(stranger.get("/v1/certificates"), 401)


def test_monitors_take_more_rows_and_count_the_old_ones_once(upgraded, release):
    later, (own_model, fitted, _) = pd.read_csv(release / "later.csv"), upgraded.record["certificates"]
    body = {"rows": later[30:].to_dict("records")}
    found = {
        name: body_of(upgraded.client.post(f"/v1/certificates/{name}/observations", json=body))
        for name in (own_model, fitted)
    }
    assert [monitor["rows"] for monitor in found.values()] == [100, 100]
    cap = upgraded.answers[f"certificates/{own_model}"]["metric"]["cap"]
    assert found[own_model]["empirical"] == pytest.approx((later.heat - later.guess).abs().clip(upper=cap).mean())


def test_the_queued_fit_runs_with_its_spec(upgraded):
    assert (upgraded.queued["state"], upgraded.queued["attempts"]) == ("succeeded", 1), upgraded.queued["error"]
    assert list(changes(upgraded.record["queued"]["spec"], upgraded.queued["spec"])) == []


def test_earlier_certificates_still_count_towards_the_ordinal(upgraded):
    dataset = upgraded.answers["datasets"]["items"][0]["id"]
    assert upgraded.client.certify(dataset, target="heat", prediction="guess")["ordinal"] == 3
