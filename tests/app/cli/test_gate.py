"""Gating a release on the verdict."""

import json
import re

import pytest
from typer.testing import CliRunner

import ergocert
from ergocert.app.cli import cli
from tests.support.samples import csv, demand, weather

CHECKED = ["the hash of the data", "the hash of the draws", "its measured losses"]


def run(folder, command, frame, spec, *flags):
    (folder / "data.csv").write_bytes(csv(frame))
    (folder / "spec.json").write_text(json.dumps(spec))
    return CliRunner().invoke(cli, [command, str(folder / "data.csv"), "--spec", str(folder / "spec.json"), *flags])


@pytest.mark.parametrize(("limit", "state", "status"), [(1, "passed", 0), (0.6, "failed", 3), (0.82, "undecided", 4)])
def test_the_exit_status_follows_the_verdict_only_with_the_flag(tmp_path, limit, state, status):
    spec = {"target": "demand", "prediction": "forecast", "requirements": [{"at_most": limit}]}
    gated, plain = (run(tmp_path, "certify", demand(), spec, "--metric", "mae", *flag) for flag in (["--gate"], []))
    assert (gated.exit_code, plain.exit_code) == (status, 0)
    assert gated.stdout.startswith(f"Verdict: {state}.")


@pytest.mark.parametrize("period", ["48", "P2D"])
def test_the_period_is_a_flag_and_the_verdict_fits_on_one_screen(tmp_path, period):
    spec = {"target": "demand", "prediction": "forecast", "horizon": 1, "requirements": [{"at_most": 2}]}
    printed = run(tmp_path, "certify", demand(480), spec, "--period", period).stdout
    assert "from 21 Jan 2020, 00:00 to 22 Jan 2020, 23:00" in printed
    assert re.search(r"'requirement 1' +next period( +[\d.]+){3} +passed", printed)
    assert len(printed.splitlines()) < 12


def test_with_no_requirements_the_gate_is_refused(tmp_path):
    done = run(tmp_path, "fit", demand(), {"target": "demand"}, "--gate")
    assert "no `requirements`" in str(done.exception)


def test_a_fit_is_gated_against_a_saved_one_and_verifies_with_it(tmp_path):
    spec, old, new = {"target": "heat", "network": {"depth": 0}, "effort": "quick"}, tmp_path / "old", tmp_path / "new"
    assert run(tmp_path, "fit", weather(1000), spec | {"inputs": {"heat": [1]}}, "--save", str(old)).exit_code == 0
    spec |= {"baseline": {"fit": str(old)}, "requirements": [{"better_than_baseline_by": 0.2}]}
    assert run(tmp_path, "fit", weather(3000), spec, "--gate", "--save", str(new)).exit_code == 0
    files = (new / "certificate.json", tmp_path / "data.csv", new / "draws.safetensors")
    assert ergocert.verify(*files, baseline=old)[:2] == ([], ["its arithmetic", *CHECKED])
    assert "--baseline" in ergocert.verify(*files).unchecked[0]
    assert [one.field for one in ergocert.verify(*files, baseline=new).mismatches] == ["baseline_fit"]


def test_a_repeated_prediction_gives_a_leaderboard_that_is_gated_on_its_leader(tmp_path):
    spec = {"target": "demand", "requirements": [{"at_most": 1}]}
    done = run(tmp_path, "certify", demand(), spec, "--prediction", "old", "--prediction", "forecast", "--gate")
    rows = [line.split() for line in done.stdout.splitlines() if line.rstrip().endswith(("passed", "failed"))]
    assert done.exit_code == 0
    assert [(row[0], row[3], row[-1]) for row in rows[:2]] == [
        ("'forecast'", "contender", "passed"),
        ("'old'", "beaten", "failed"),
    ]
