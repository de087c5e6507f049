import os
import re
import subprocess

import pandas as pd

from tests.support.running import UNUSED_HOOK, body_of
from tests.support.samples import csv, shops, weather


def test_every_route_has_an_example_that_works(service, tmp_path):
    client, heat = service.client, weather(200).heat
    frame = {"date": pd.date_range(end="2015-12-31", periods=200), "temp_max": heat, "our_guess": heat.shift().bfill()}
    (tmp_path / "weather.csv").write_bytes(csv(frame))
    dataset = client.upload(frame)
    fit = client.finished(client.submit(dataset, target="temp_max", network={"depth": 0}))
    share = body_of(client.post(f"/v1/certificates/{fit['certificate']}/shares"), 201)
    hook = body_of(client.post("/v1/webhooks", json={"url": UNUSED_HOOK, "events": ["monitor.alarm"]}), 201)
    ours = {"ds_…": dataset, "fit_…": fit["id"], "cert_…": fit["certificate"], "share_…": share["id"]}
    ours |= {"hook_…": hook["id"], "https://hooks.example.org/ergocert": UNUSED_HOOK}
    question = {"dataset": client.upload(frame), "target": "temp_max", "prediction": "our_guess"}
    ours["job_…"] = body_of(client.post("/v1/certificates?background=true", json=question), 202)["id"]
    ours |= {"TOKEN": share["url"].rpartition("/")[2], "localhost:8000": f"127.0.0.1:{service.port}"}

    # These routes are for records of another kind than a finished fit to one series.
    with_intervals = client.certify(dataset, target="temp_max", prediction="our_guess", interval={})
    of_many = client.certify(client.upload(shops(3, 40), series_by="shop"), target="sales", prediction="guess")
    ended = client.certify(client.upload(pd.DataFrame(frame)[:150]), target="temp_max", prediction="our_guess")["id"]
    body_of(client.post(f"/v1/certificates/{ended}/observations", content=csv(pd.DataFrame(frame)[150:])))
    special = {
        "/v1/certificates/{certificate_id}/renew": lambda: {"cert_…": ended},
        "/v1/certificates/{certificate_id}/interval": lambda: {"cert_…": with_intervals["id"]},
        "/v1/certificates/{certificate_id}/series": lambda: {"cert_…": of_many["id"]},
        "/v1/fits/{fit_id}/cancel": lambda: {"fit_…": client.submit(dataset, target="temp_max", effort="thorough")},
    }

    paths = body_of(client.get("/openapi.json"))["paths"]
    routes = [(method, path, value[method]["description"]) for path, value in paths.items() for method in value]
    # Deletions go last, and a record's parts before the record.
    routes.sort(key=lambda route: (1, -route[1].count("/")) if route[0] == "delete" else (0, 0))
    for method, path, description in routes:
        (command,) = re.findall(r"```sh\n(curl .*)\n```", description)
        for example, value in (ours | special.get(path, dict)()).items():
            command = command.replace(example, value)
        environment = os.environ | {"no_proxy": "127.0.0.1"}
        done = subprocess.run(
            ["sh", "-c", f"{command} -s --fail-with-body"], cwd=tmp_path, env=environment, capture_output=True
        )
        assert done.returncode == 0, (method, path, done.stdout)
        # A fit that an example queued would keep its data set from being deleted.
        for queued in client.ids("fits", dataset=dataset, state=["queued", "running"]) if method == "post" else ():
            client.post(f"/v1/fits/{queued}/cancel")
