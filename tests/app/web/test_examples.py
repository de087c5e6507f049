import os
import re
import subprocess

import pandas as pd

from tests.support.running import body_of
from tests.support.samples import csv, weather


def test_every_route_has_an_example_that_works(service, tmp_path):
    client, heat = service.client, weather(200).heat
    frame = {"date": pd.date_range(end="2015-12-31", periods=200), "temp_max": heat, "our_guess": heat.shift().bfill()}
    (tmp_path / "weather.csv").write_bytes(csv(frame))
    dataset = client.upload(frame)
    fit = client.finished(client.submit(dataset, target="temp_max", network={"width": 4}))
    share = body_of(client.post(f"/v1/certificates/{fit['certificate']}/shares"), 201)
    ours = {"ds_…": dataset, "fit_…": fit["id"], "cert_…": fit["certificate"], "share_…": share["id"]}
    ours |= {"TOKEN": share["url"].rpartition("/")[2], "localhost:8000": f"127.0.0.1:{service.port}"}

    paths = body_of(client.get("/openapi.json"))["paths"]
    routes = [(method, path, value[method]["description"]) for path, value in paths.items() for method in value]
    for method, path, description in sorted(routes, key=lambda route: route[0] == "delete"):
        (command,) = re.findall(r"```sh\n(curl .*)\n```", description)
        names = ours | ({"fit_…": client.ids("fits")[0]} if path.endswith("cancel") else {})
        for example, value in names.items():
            command = command.replace(example, value)
        environment = os.environ | {"no_proxy": "127.0.0.1"}
        done = subprocess.run(
            ["sh", "-c", f"{command} -s --fail-with-body"], cwd=tmp_path, env=environment, capture_output=True
        )
        assert done.returncode == 0, (method, path, done.stdout)
