"""The main job as a user does it: by curl, in both modes."""

import hashlib
import json
import subprocess

from ergocert.store import blobs, records, tables
from tests.support.shared import shared_file, task


def test_seattle_by_curl_meets_its_targets_and_keeps_its_draws(service):
    def curl(path, *arguments):
        url = f"http://127.0.0.1:{service.port}/v1/{path}"
        return json.loads(subprocess.check_output(["curl", "-sS", "--noproxy", "*", url, *arguments]))

    seattle, _ = task("seattle")
    dataset = curl("datasets", "--data-binary", f"@{shared_file('data/' + seattle['file'])}")
    fit = curl("fits", "-d", json.dumps({"dataset": dataset["id"], "effort": "quick"} | seattle["spec"]))
    while not fit["done"]:
        fit = curl(f"fits/{fit['id']}?wait=60")
    assert (fit["state"], fit["rows"]["total"]) == ("succeeded", seattle["rows"])
    assert fit["backend"] == ("fused" if fit["device"] == "cpu" else "torch")

    certificate = curl(f"fits/{fit['id']}/certificate")
    bounds = {one["claim"]: one["bound"] for one in certificate["bounds"] if one["evidence"] == "pac_bayes"}
    assert bounds["observed"] <= 0.33
    assert bounds["long_run"] <= 0.40
    with service.database.read() as session:
        draws = blobs.read(session, records.get(session, tables.StoredFit, tables.DEFAULT_TEAM, fit["id"]), "draws")
    assert hashlib.sha256(draws).hexdigest() == certificate["draws_sha256"]
