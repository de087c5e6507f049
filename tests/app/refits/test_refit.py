"""Adding rows to a data set, and fitting again on them."""

import json
import re

import pytest
from typer.testing import CliRunner

import ergocert
from ergocert.app.cli import cli
from ergocert.app.library.frames import records_of
from tests.support.running import body_of, detail_of
from tests.support.samples import csv, weather

FRAME = weather(1200)


def test_added_rows_make_a_child_that_outlives_its_parent(client, tmp_path):
    def stored():
        return float(re.search(r"^ergocert_stored_bytes (.*)", client.get("/metrics").text, re.MULTILINE)[1])

    frame = FRAME.assign(guess=FRAME.heat.shift().fillna(15), sky=["clear", "fog"] * 595 + ["hail"] * 10)
    first = stored()
    parent = client.upload(frame[:1150].assign(heat=frame.heat.mask(frame.index == 7, 99)))
    before, size = body_of(client.get(f"/v1/datasets/{parent}")), stored() - first
    child = body_of(client.post(f"/v1/datasets/{parent}/rows", content=csv(frame[1150:])), 201)
    assert (child["parent"], child["rows"], child["columns"][-1]["labels"]) == (parent, 1200, ["clear", "fog", "hail"])
    assert stored() - first < 1.2 * size
    correction = {"rows": records_of(frame[7:8][["date", "heat"]])}
    grandchild = body_of(client.post(f"/v1/datasets/{child['id']}/rows", json=correction), 201)["id"]
    assert body_of(client.get(f"/v1/datasets/{parent}")) == before
    assert "allow_gap" in detail_of(
        client.post(f"/v1/datasets/{parent}/rows", json={"rows": [{"date": "2200-01-01", "heat": 1}]})
    )

    assert [client.delete(f"/v1/datasets/{name}").status_code for name in (parent, child["id"])] == [204, 204]
    certificate = client.certify(grandchild, target="heat", prediction="guess")
    assert certificate["bounds"][0]["uncapped"] == pytest.approx((frame.heat - frame.guess).abs().mean())
    (table := tmp_path / "table.parquet").write_bytes(client.get(f"/v1/datasets/{grandchild}/table").content)
    assert ergocert.verify(certificate, table).mismatches == []
    assert [one.field for one in ergocert.verify(certificate, frame).mismatches] == ["data"]
    client.delete(f"/v1/datasets/{grandchild}")
    assert stored() - first < 0.8 * size


def test_a_refit_says_whether_to_switch(client, tmp_path):
    def command(*arguments):
        done = CliRunner().invoke(
            cli, [*map(str, arguments), "--url", str(client.base_url)], env={"no_proxy": "127.0.0.1"}
        )
        assert done.exit_code == 0, done.exception
        return json.loads(done.stdout)

    spec = {"target": "heat", "inputs": {"heat": [1], "wind": [1]}, "network": {"depth": 0}, "baseline": {"lag": 1}}
    old = client.finished(
        client.submit(client.upload(FRAME[:300]), **spec, requirements=[{"better_than_baseline_by": 0}])
    )
    assert "no observations" in detail_of(client.post(f"/v1/fits/{old['id']}/refit"), 409)
    same = client.finished(
        body_of(client.post(f"/v1/fits/{old['id']}/refit", json={"dataset": client.upload(FRAME)}), 202)["id"]
    )
    assert (same["parent"], same["switch"]["decision"]) == (old["id"], "undecided")
    assert "is left out, since the baseline is now the old fit" in same["warnings"][0]

    (file := tmp_path / "later.csv").write_bytes(csv(FRAME[300:].assign(wind=10 - FRAME.wind)))
    assert command("observe", old["certificate"], file)["alarm"]["state"] == "raised"
    assert old["certificate"] in [one["certificate"] for one in command("monitors", "--alarm", "raised")]
    assert len(command("observations", old["certificate"], "--to", "2020-10-28")) == 2
    new = command("refit", old["id"])
    assert [one["parent"] for one in command("find", "fits", "HEAT", new["id"])] == [old["id"]]
    assert (new["switch"]["decision"], client.fit(new["id"])["rows"]["total"]) == ("switch", 1199)
