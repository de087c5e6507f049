"""A file as it was exported, from the upload to predictions, observations and `verify`."""

import gzip
import json

import numpy as np
import pytest
from typer.testing import CliRunner

from ergocert.app.cli import cli
from tests.support.running import body_of, detail_of
from tests.support.samples import scored, weather


def test_later_rows_are_read_as_the_upload_was_and_get_its_labels_back(client):
    frame = weather(330).assign(rain=lambda rows: np.where(rows.rain == "yes", 2, 1), Ort="Köln")
    frame["date"] = frame.date.astype("datetime64[us]").dt.strftime("%d.%m.%Y")
    text = frame[:300].to_csv(index=False, sep=";", decimal=",")
    data = gzip.compress(f"Wetter\n{text}{text.partition(chr(10))[2].replace('Köln', 'Bonn')}".encode("cp1252"))
    assert "several series" in detail_of(client.post("/v1/datasets?encoding=cp1252", content=data))
    dataset = client.upload(data, encoding="cp1252", series="ort=köln")
    fit = client.finished(client.submit(dataset, target="Rain", inputs={"heat": [1]}, network={"depth": 0}))

    rows, path = frame[300:].to_dict("records"), f"/v1/fits/{fit['id']}/predict"
    as_text = [{"DATE": row["date"], "heat": str(row["heat"]).replace(".", ",")} for row in rows]
    predictions = body_of(client.post(path, json={"rows": rows}))["predictions"]
    assert body_of(client.post(path, json={"rows": as_text[::-1]}))["predictions"] == predictions[::-1]
    assert (predictions[0]["value"], {one["value"] for one in predictions[1:]}) == (None, {1, 2})

    path = f"/v1/certificates/{fit['certificate']}/observations"
    assert "only the rows of that series" in detail_of(client.post(path, json={"rows": [rows[0] | {"Ort": "Bonn"}]}))
    assert body_of(client.post(path, json={"rows": rows}))["rows"] == 30


@pytest.mark.parametrize("start", [b"", b"\x1f\x8b", b"PK\x03\x04", b"PAR1\x15", b'[{"', b"\xff\xfe"])
def test_arbitrary_bytes_get_a_message(client, start):
    assert detail_of(client.post("/v1/datasets", content=start + np.random.default_rng(0).bytes(301)))


def test_a_small_file_that_unpacks_past_the_limit_gets_a_413(client):
    bomb = gzip.compress(b"1\n" * 2**20) * 1000
    assert "Unpacked" in detail_of(client.post("/v1/datasets", content=bomb), 413)


def test_verify_reads_the_file_again_with_the_uploads_flags(tmp_path):
    data, certificate = tmp_path / "loans.txt", tmp_path / "certificate.json"
    scored(400).replace("north", "Nörd").to_csv(data, index=False, sep="^", decimal=",", encoding="cp1252")
    flags = ["--separator", "^", "--decimal", ",", "--encoding", "cp1252", "--series", "region=nörd"]
    made = CliRunner().invoke(cli, ["certify", str(data), "--target=defaulted", "--prediction=score", "--json", *flags])
    assert json.loads(made.stdout)["dataset"]["upload"]["series"] == ["region=nörd"]
    certificate.write_text(made.stdout, "utf-8")
    checked = CliRunner().invoke(cli, ["verify", str(certificate), "--data", str(data)])
    assert (checked.exit_code, "its measured losses" in checked.stdout) == (0, True)
