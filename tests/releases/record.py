"""Record what a release stores and answers, for every later one to be tested against.

    git clone . /tmp/release && git -C /tmp/release checkout COMMIT
    .venv/bin/pip install --no-deps --target /tmp/installed /tmp/release
    PYTHONPATH=/tmp/installed .venv/bin/python -m tests.releases.record COMMIT

It uses only what users can, so it runs under any release. It needs Postgres, as the tests do, and pg_dump.
"""

import gzip
import json
import os
import socket
import sqlite3
import subprocess
import sys
import tempfile
import time
import uuid
from contextlib import closing, contextmanager
from pathlib import Path

import numpy as np
import pandas as pd
import psycopg
from scipy.signal import lfilter
from sqlalchemy import make_url

import ergocert
from tests.releases import surface

POSTGRES = os.environ.get("ERGOCERT_TEST_POSTGRES", "postgresql://postgres@127.0.0.1:5432/postgres")
COMMAND = [sys.executable, "-P", "-m", "ergocert.app"]
STORED, OBSERVED = 700, 740
SMALL = {"effort": "quick", "network": {"width": 2}}

OWN_MODELS = {
    "baseline and groups": {"target": "heat", "prediction": "guess", "baseline": {"lag": 7}, "by": "weekday"},
    "declared": {
        "target": "heat",
        "prediction": {"lag": 2},
        "horizon": 2,
        "metric": {"name": "squared_error"},
        "by": "sky",
        "dependence": {"basis": "declared", "gamma_ps": 0.3},
    },
    "finite state": {"target": "rain", "prediction": {"lag": 1}, "dependence": {"basis": "finite_state"}},
    "log loss": {"target": "rain", "prediction": "chance", "metric": {"name": "log_loss"}, "baseline": {"lag": 1}},
    "miss rate": {"target": "heat", "prediction": "guess", "metric": {"name": "miss_rate", "tolerance": 4}},
    "withheld": {"target": "level", "prediction": {"lag": 1}},
}
FITS = {
    "numbers": {"target": "heat", "inputs": {"heat": [1], "wind": [1]}, "baseline": {"lag": 1}, "by": "quarter"},
    "three classes": {"target": "sky", "inputs": {"sky": [1], "wind": [1]}, "estimator": "erm"},
    "two targets": {"target": ["heat", "wind"], "inputs": {"heat": [1], "wind": [1]}, "calendar": ["month"]},
}


def series():
    random, rows = np.random.default_rng(0), 800
    wind = random.normal(size=rows)
    heat = lfilter([1], [1, -0.4], np.roll(wind, 1) + 0.5 * random.normal(size=rows))
    guess = 0.4 * np.roll(heat, 1) + np.roll(wind, 1)
    columns = {
        "date": pd.date_range("2020-01-01", periods=rows).strftime("%Y-%m-%d"),
        "heat": (15 + 4 * heat).round(1),
        "wind": (5 + wind).round(1),
        "rain": np.where(heat + 0.5 * random.normal(size=rows) < 0, "yes", "no"),
        "sky": np.array(["grey", "mixed", "clear"])[np.digitize(heat, [-0.5, 0.5])],
        "level": random.normal(size=rows).cumsum().round(1),
        "guess": (15 + 4 * guess).round(1),
        "chance": (1 / (1 + np.exp(2 * guess))).round(2),
    }
    return pd.DataFrame(columns)


def write_json(path, value):
    path.write_bytes(gzip.compress(json.dumps(value).encode(), mtime=0))


@contextmanager
def serving(environment):
    key = subprocess.check_output([*COMMAND, "keys", "add", "ours"], env=environment, text=True).strip()
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    with (
        subprocess.Popen([*COMMAND, "serve", "--port", str(port)], env=environment) as server,
        ergocert.Client(f"http://127.0.0.1:{port}", key, retries=8, trust_env=False) as client,
    ):
        try:
            yield client, key
        finally:
            server.terminate()


def use_service(folder, frame, environment):
    """Store one of everything, and keep the answers. The last fit is handed back when the server stops."""
    with serving(environment) as (client, key):
        write_json(folder / "openapi.json.gz", client.request("GET", "/openapi.json").json())
        dataset = client.upload(folder / "data.csv")
        numbers = client.wait(client.submit(dataset, **FITS["numbers"], **SMALL, labels={"site": "north"}))
        classes = client.wait(client.submit(dataset, "rain", inputs={"heat": [1], "sky": [1]}, **SMALL))
        own_model = client.certify(dataset, **OWN_MODELS["baseline and groups"], limit=3)
        for certificate in (own_model, numbers["certificate"]):
            client.observe(certificate, frame[STORED:OBSERVED])
        share = client.request("POST", f"/v1/certificates/{own_model.id}/shares").json()

        certificates = [own_model.id, numbers["certificate"], classes["certificate"]]
        paths = ["datasets", f"datasets/{dataset['id']}", "certificates", "certificates?label=site=north"]
        paths += [f"certificates/{name}{part}" for name in certificates for part in ("", "/monitor", "/shares")]
        parts = ("", "/certificate", "/details", "/draws?format=json", "/forecast")
        paths += ["fits?state=succeeded", *(f"fits/{fit['id']}{part}" for fit in (numbers, classes) for part in parts)]
        answers = {path: client.request("GET", f"/v1/{path}").json() for path in paths}
        rows = {"rows": frame[STORED : STORED + 5].to_dict("records")}
        predictions = {
            fit["id"]: client.request("POST", f"/v1/fits/{fit['id']}/predict", json=rows).json()
            for fit in (numbers, classes)
        }
        blocker = client.submit(dataset, "heat", effort="thorough")
        while client.request("GET", f"/v1/fits/{blocker['id']}").json()["state"] == "queued":
            time.sleep(0.1)
        queued = client.submit(dataset, "wind", inputs={"wind": [1]}, **SMALL)
    # With a broker named, a server runs no worker of its own, so the queue stays as it is.
    with serving(environment | {"ERGOCERT_BROKER_URL": "memory://"}) as (client, _):
        client.request("DELETE", f"/v1/fits/{blocker['id']}")
        assert client.request("GET", f"/v1/fits/{queued['id']}").json()["attempts"] == 0
    return {
        "key": key,
        "token": share["url"].rpartition("/")[2],
        "certificates": certificates,
        "queued": queued,
        "answers": answers,
        "predictions": predictions,
    }


def record_sqlite(folder, frame, environment):
    with tempfile.TemporaryDirectory() as data:
        write_json(folder / "sqlite.json.gz", use_service(folder, frame, environment | {"ERGOCERT_DATA_DIR": data}))
        with closing(sqlite3.connect(Path(data, "ergocert.sqlite3"))) as database:
            database.execute("VACUUM")
            (folder / "ergocert.sqlite3.gz").write_bytes(gzip.compress(database.serialize(), mtime=0))


def record_postgres(folder, frame, environment):
    name = f"ergocert_release_{uuid.uuid4().hex}"
    url = make_url(POSTGRES).set(database=name).render_as_string(hide_password=False)
    with psycopg.connect(POSTGRES, autocommit=True) as admin:
        admin.execute(f"CREATE DATABASE {name}")
        try:
            answers = use_service(folder, frame, environment | {"ERGOCERT_DATABASE_URL": url})
            write_json(folder / "postgres.json.gz", answers)
            subprocess.run(["pg_dump", "--format=custom", "--file", folder / "postgres.dump", url], check=True)
        finally:
            admin.execute(f"DROP DATABASE {name} WITH (FORCE)")


def record_files(folder, frame, environment):
    expected = {}
    for name, fields in FITS.items():
        fitted = ergocert.fit(folder / "data.csv", **fields, **SMALL)
        fitted.save(folder / "fitted" / name.replace(" ", "-"))
        predictions = json.loads(fitted.predict(frame[STORED : STORED + 5]).to_json(double_precision=15))
        expected[name.replace(" ", "-")] = {"predictions": predictions, "forecast": fitted.forecast(frame)}
    write_json(folder / "fitted.json.gz", expected)
    (folder / "certificates").mkdir()
    for name, fields in OWN_MODELS.items():
        with tempfile.NamedTemporaryFile("w") as spec:
            print(json.dumps(fields), file=spec, flush=True)
            command = [*COMMAND, "certify", folder / "data.csv", "--spec", spec.name, "--json"]
            printed = subprocess.check_output(command, env=environment)
        (folder / "certificates" / f"{name.replace(' ', '-')}.json").write_bytes(printed)


def main():
    (folder := Path(__file__).parent / sys.argv[1]).mkdir()
    frame = series()
    frame[:STORED].to_csv(folder / "data.csv", index=False)
    frame[STORED:].to_csv(folder / "later.csv", index=False)
    environment = {name: value for name, value in os.environ.items() if not name.startswith("ERGOCERT_")}
    for record in (record_sqlite, record_postgres, record_files):
        record(folder, frame, environment | {"ERGOCERT_LOG_LEVEL": "warning"})
    surfaces = {
        "python": surface.python_surface(),
        "commands": surface.command_surface(),
        "settings": surface.settings_surface(),
    }
    write_json(folder / "surface.json.gz", surfaces)


if __name__ == "__main__":
    main()
