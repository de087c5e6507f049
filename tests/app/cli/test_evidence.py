"""The commands write a certificate's evidence, a saved fit keeps it, and `verify` reads it."""

import pytest
from typer.testing import CliRunner

import ergocert
from ergocert.app.cli.commands import cli
from tests.support.samples import csv, demand, weather


@pytest.mark.parametrize("name", ["evidence.csv", "evidence.parquet"])
def test_the_evidence_that_certify_writes_verifies(tmp_path, monkeypatch, name):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "data.csv").write_bytes(csv(demand(100)))
    flags = ["--target", "demand", "--prediction", "forecast", "--json", "--evidence", name]
    (tmp_path / "certificate.json").write_text(CliRunner().invoke(cli, ["certify", "data.csv", *flags]).stdout)
    done = CliRunner().invoke(cli, ["verify", "certificate.json", "--evidence", name])
    assert (done.exit_code, "its held-out bounds" in done.stdout) == (0, True), done.output
    assert CliRunner().invoke(cli, ["verify", "certificate.json", "--evidence", "data.csv"]).exit_code == 1


def test_a_saved_fit_keeps_its_evidence_and_refuses_another(tmp_path):
    spec = {"inputs": {"heat": [1]}, "network": {"depth": 0}, "estimator": "erm", "effort": "quick", "holdout": 0.2}
    (fitted := ergocert.fit(weather(200), "heat", **spec)).save(tmp_path)
    evidence = ergocert.load(tmp_path).evidence
    assert evidence.equals(fitted.evidence)
    assert ergocert.verify(fitted.certificate, evidence=evidence).mismatches == []
    evidence[1:].to_parquet(tmp_path / "evidence.parquet", index=False)
    with pytest.raises(ergocert.InputError, match="not the one"):
        ergocert.load(tmp_path).save_evidence(tmp_path / "evidence.csv")
