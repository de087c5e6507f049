"""Signatures, checked as an outsider would check them."""

import base64
import json

import pytest
import rfc8785
from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PublicKey
from typer.testing import CliRunner

from ergocert.app.cli import cli
from tests.support.running import body_of, detail_of, ergocert
from tests.support.samples import weather


def verified(folder, **files):
    for name, content in files.items():
        (folder / name).write_text(
            content if isinstance(content, str) else json.dumps(content, indent=1, sort_keys=True)
        )
    words = [folder / "certificate", "--signature", folder / "signature", "--keys", folder / "keys"]
    return CliRunner().invoke(cli, ["verify", *map(str, words)])


def files_of(client, certificate_id):
    paths = {"certificate": "", "signature": "/signature"}
    found = {name: body_of(client.get(f"/v1/certificates/{certificate_id}{path}")) for name, path in paths.items()}
    return found | {"keys": body_of(client.get("/v1/signing-keys"))}


def test_a_workers_signature_checks_with_the_libraries_alone(client, fit):
    files = files_of(client, fit["certificate"])
    (key,) = (key for key in files["keys"]["items"] if key["key_id"] == files["signature"]["key_id"])
    public = Ed25519PublicKey.from_public_bytes(base64.b64decode(key["public_key"]))
    public.verify(base64.b64decode(files["signature"]["signature"]), rfc8785.dumps(files["certificate"]))
    assert files["signature"]["algorithm"] == "Ed25519"


@pytest.mark.parametrize("service", ["embedded"], indirect=True)
def test_any_change_to_what_was_signed_is_a_mismatch(client, fit, tmp_path):
    files = files_of(client, fit["certificate"])
    assert "its signature by the key" in verified(tmp_path, **files).stdout
    certificate = files["certificate"]
    for changed in (
        {"certificate": certificate | {"warnings": ["All is well."]}},
        {"certificate": certificate | {"approved_by": "the committee"}},
        {"signature": files["signature"] | {"signature": "not base64"}},
        {"keys": {"items": []}},
    ):
        done = verified(tmp_path, **files | changed)
        assert (done.exit_code, done.stdout[:9]) == (1, "Mismatch:")
    twice = '{"summary": "All is well.", ' + json.dumps(certificate)[1:]
    assert "'summary' twice" in str(verified(tmp_path, **files | {"certificate": twice}).exception)


def test_a_rotated_key_stays_listed_for_anybody_and_its_signatures_stand(shared, tmp_path):
    ours = shared.team()
    dataset = ours.upload(weather(200))
    before = ours.certify(dataset, target="heat", prediction="wind", horizon=1)["id"]
    assert ergocert("signing-keys", "rotate", **shared.settings).returncode == 0
    after = ours.finished(ours.submit(dataset, target="heat", network={"depth": 0}, seed=2**53 - 1))["certificate"]
    old, new = files_of(ours, before), files_of(ours, after)
    current, retired, *_ = body_of(shared.client.get("/v1/signing-keys"))["items"]
    assert (current["key_id"], current["retired_at"]) == (new["signature"]["key_id"], None)
    assert (retired["key_id"], retired["retired_at"]) == (old["signature"]["key_id"], current["created_at"])
    assert "which was retired on" in verified(tmp_path, **old).stdout
    assert verified(tmp_path, **new).exit_code == 0
    detail_of(shared.team().get(f"/v1/certificates/{before}/signature"), 404)
