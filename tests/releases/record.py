"""Record what a release stores and answers, for every later one to be tested against.

    git clone . /tmp/release && git -C /tmp/release checkout COMMIT
    .venv/bin/pip install --no-deps --target /tmp/installed /tmp/release
    PYTHONPATH=/tmp/installed .venv/bin/python -m tests.releases.record COMMIT

It uses only what users can, so it runs under any release. It needs Postgres, as the tests do, and pg_dump.
"""

import gzip
import json
import os
import re
import socket
import sqlite3
import subprocess
import sys
import tempfile
import time
import uuid
from contextlib import closing, contextmanager, suppress
from pathlib import Path

import numpy as np
import pandas as pd
import psycopg
from scipy.signal import lfilter
from sqlalchemy import make_url

import ergocert
from tests.releases.recorded import answers_of, data_of
from tests.support.examples import LANGUAGES, PAGES
from tests.support.traps import CASES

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
    "verdict": {
        "target": "heat",
        "prediction": "guess",
        "horizon": 1,
        "interval": {"level": 0.8},
        "baseline": {"lag": 1},
        "requirements": [{"at_most": 2.5}, {"better_than_baseline_by": 0.1}, {"metric": "mase", "at_most": 1}],
    },
    "cost table": {"target": "rain", "prediction": "chance", "metric": {"name": "cost", "table": [[0, 1], [9, 0]]}},
    "paths": {"target": "heat", "prediction": {"lag": 7}, "steps": 7, "by": "step", "metric": "wape"},
    "many series": {"target": "y", "prediction": "guess", "by": "series", "requirements": [{"at_most": 2}]},
}
FITS = {
    "numbers": {"target": "heat", "inputs": {"heat": [1], "wind": [1]}, "baseline": {"lag": 1}, "by": "quarter"},
    "three classes": {"target": "sky", "inputs": {"sky": [1], "wind": [1]}, "estimator": "erm"},
    "two targets": {"target": ["heat", "wind"], "inputs": {"heat": [1], "wind": [1]}, "calendar": ["month"]},
    "path": {"target": "heat", "steps": 3, "interval": {"level": 0.9}, "requirements": [{"at_most": 6}]},
    "many series": {"target": "y", "steps": 2, "interval": {"level": 0.9}, "by": "series"},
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


def shops():
    """Series that differ in size and start, in the layout that needs no upload parameters."""
    random, days, parts = np.random.default_rng(1), pd.date_range("2020-01-01", periods=200), []
    for place, size in enumerate((10, 100, 1000, 30)):
        mean = size * (1 + 0.3 * np.sin(days.day_of_week.to_numpy()))
        sales = mean * (1 + 0.05 * random.normal(size=len(days)))
        columns = {"unique_id": f"s{place}", "ds": days.strftime("%Y-%m-%d"), "y": sales.round(2)}
        parts.append(pd.DataFrame(columns | {"guess": mean.round(2)})[20 * place :])
    return pd.concat(parts, ignore_index=True)


def write_json(path, value):
    path.write_bytes(gzip.compress(json.dumps(value).encode(), mtime=0))


@contextmanager
def serving(environment, team="ours"):
    key = subprocess.check_output([*COMMAND, "keys", "add", team], env=environment, text=True).strip()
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


def use_monitors(folder, frame, client):
    """Store paths, many series, a refit, and monitors in each state. It gives each certificate's data file."""
    one, many, later = client.upload(folder / "data.csv"), client.upload(folder / "shops.csv"), frame[STORED:]
    path = client.wait(client.submit(one, **FITS["path"], **SMALL))
    panel = client.wait(client.submit(many, **FITS["many series"], **SMALL))
    own = {"target": "heat", "prediction": "guess", "horizon": 1}
    watched = {
        "path": (path["certificate"], later[:40]),
        "many series": (panel["certificate"], pd.read_csv(folder / "later-shops.csv")[:80]),
        "own many series": (
            client.certify(many, **OWN_MODELS["many series"]).id,
            pd.read_csv(folder / "later-shops.csv")[:80],
        ),
        "raised alarm": (client.certify(one, **own, limit=2).id, later[:40].assign(guess=later.guess + 9)),
        "limit past the cap": (client.certify(one, **own, limit=40).id, later[:90].assign(guess=later.guess + 78)),
    }
    for certificate, rows in watched.values():
        client.observe(certificate, rows)
    assert client.monitor(watched["raised alarm"][0])["alarm"]["state"] == "raised"
    refit = client.wait(client.refit(path))
    certificates = {name: certificate for name, (certificate, _) in watched.items()}
    parts = ("", "/monitor", "/observations", "/signature")
    paths = [f"certificates/{name}{part}" for name in certificates.values() for part in parts]
    paths += [f"fits/{fit['id']}{part}" for fit in (path, panel, refit) for part in ("", "/certificate", "/forecast")]
    answers = {path: client.request("GET", f"/v1/{path}").json() for path in paths}
    return {"certificates": certificates, "answers": answers}


def use_service(folder, frame, environment):
    """Store one of everything, and keep the answers. The last fit is handed back when the server stops."""
    with serving(environment, "watchers") as (client, key):
        monitors = use_monitors(folder, frame, client) | {"key": key}
    with serving(environment) as (client, key):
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
        "monitors": monitors,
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
        fitted = ergocert.fit(data_of(folder, name), **fields, **SMALL)
        fitted.save(folder / "fitted" / name.replace(" ", "-"))
        expected[name.replace(" ", "-")] = answers_of(fitted, folder, name)
    write_json(folder / "fitted.json.gz", expected)
    (folder / "certificates").mkdir()
    for name, fields in OWN_MODELS.items():
        with tempfile.NamedTemporaryFile("w") as spec:
            print(json.dumps(fields), file=spec, flush=True)
            command = [*COMMAND, "certify", data_of(folder, name), "--spec", spec.name, "--json"]
            printed = subprocess.check_output(command, env=environment)
        (folder / "certificates" / f"{name.replace(' ', '-')}.json").write_bytes(printed)
    (folder / "conclusions").mkdir()
    for name, case in CASES.items():
        frame, fields = case(np.random.default_rng(1))
        with suppress(ergocert.InputError):
            write_json(folder / "conclusions" / f"{name}.json.gz", ergocert.certify(frame, "y", **fields).to_dict())


def record_examples(folder):
    """Keep the code of the manual's pages as they were at the commit that the folder is named for."""
    (folder / "examples").mkdir()
    for page in PAGES:
        text = subprocess.check_output(["git", "show", f"{folder.name}:{page}"], cwd=folder, text=True)
        code = re.findall(rf"^```(?:{'|'.join(LANGUAGES)})\n.*?^```\n", text, re.MULTILINE | re.DOTALL)
        (folder / "examples" / Path(page).name).write_text("\n".join(code))


def main():
    (folder := Path(__file__).parent / sys.argv[1]).mkdir()
    frame = series()
    frame[:STORED].to_csv(folder / "data.csv", index=False)
    frame[STORED:].to_csv(folder / "later.csv", index=False)
    panel = shops().sort_values("ds", kind="stable")
    panel[panel.ds < "2020-06-10"].to_csv(folder / "shops.csv", index=False)
    panel[panel.ds >= "2020-06-10"].to_csv(folder / "later-shops.csv", index=False)
    environment = {name: value for name, value in os.environ.items() if not name.startswith("ERGOCERT_")}
    for record in (record_sqlite, record_postgres, record_files):
        record(folder, frame, environment | {"ERGOCERT_LOG_LEVEL": "warning"})
    record_examples(folder)


if __name__ == "__main__":
    main()
