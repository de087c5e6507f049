"""A certificate's evidence is downloaded whole or by series, counts against the quota, and goes with it."""

import hashlib
import io

import pandas as pd
import pytest

from tests.support.running import body_of, detail_of
from tests.support.samples import shops


def test_a_fits_evidence_has_the_certified_hash_and_error(client, fit):
    certificate = body_of(client.get(f"/v1/certificates/{fit['certificate']}"))
    path = f"/v1/certificates/{certificate['id']}/evidence"
    text, parquet = (client.get(path, params={"format": name}).content for name in ("csv", "parquet"))
    assert hashlib.sha256(text).hexdigest() == certificate["evidence_sha256"]
    found = pd.read_parquet(io.BytesIO(parquet))
    assert len(found) == text.count(b"\n") - 1 == certificate["rows"]["holdout"]
    assert (found["mean"] - found.outcome).abs().mean() == pytest.approx(
        certificate["scores"]["holdout"]["mean"]["mae"]
    )
    assert "this certificate is of one" in detail_of(client.get(path, params={"series": "S1"}))


def test_one_series_is_read_alone_and_the_evidence_goes_with_its_certificate(client):
    def stored():
        return body_of(client.get("/v1/team/storage"))["stored_bytes"]

    dataset = client.upload(shops(3, 60, seed=11), series_by="shop")
    before, certificate = stored(), client.certify(dataset, target="sales", prediction="guess", horizon=1)
    path = f"/v1/certificates/{certificate['id']}/evidence"
    whole = pd.read_csv(io.BytesIO(client.get(path).content))
    one = pd.read_csv(io.BytesIO(client.get(path, params={"series": "shop=S1"}).content))
    assert one.equals(whole[whole.series == "S1"].reset_index(drop=True))
    assert "No such series" in detail_of(client.get(path, params={"series": "S7"}))
    assert stored() - before > len(client.get(path, params={"format": "parquet"}).content)
    client.delete(f"/v1/certificates/{certificate['id']}")
    assert (stored(), client.get(path).status_code) == (before, 404)
