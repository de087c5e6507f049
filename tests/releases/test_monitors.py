"""Monitors that a release stored, after the upgrade has counted them again."""

import gzip
import json
import sqlite3
from contextlib import closing

import pandas as pd
import pytest

from ergocert.core.certificate.records.certificate import Certificate
from ergocert.core.monitor.state import MonitorState
from ergocert.core.monitor.status import status_of
from ergocert.store import schema
from ergocert.store.database import Database
from ergocert.store.settings import Settings
from tests.releases.recorded import RELEASES, changes, recorded
from tests.support.running import UNUSED_HOOK, body_of

(WITH_ALARMS,) = (release for release in RELEASES if release.name == "5eff241")
UNCHANGED = ("target", "predictor", "limit", "rows", "left_out", "data_through", "counted_through", "posted_at")
STATES = {
    "path": "undecided",
    "many series": "undecided",
    "own many series": "undecided",
    "raised alarm": "exceeded",
    "limit past the cap": "exceeded",
}


def lost(old, new):
    """What the upgrade has altered of a monitor's rows and of what it has said."""
    yield from changes({name: old[name] for name in UNCHANGED if name in old}, new)
    said = old.get("alarm", {}).get("history", [])
    yield from changes(said, new["alarm"]["history"][: len(said)])


def test_healthy_monitors_keep_their_rows_and_their_state(upgraded):
    for name in upgraded.record["certificates"]:
        old, new = (one[f"certificates/{name}/monitor"] for one in (upgraded.record["answers"], upgraded.answers))
        assert list(lost(old, new)) == []
        assert (new["state"], new["empirical"]) == (old["state"], pytest.approx(old["empirical"]))
        assert new["rows"] == 0 or (new["cap"] >= 2 * new["limit"] and new["recent"]["rows"] == 30)


def test_monitors_of_every_kind_open_whole_in_their_true_state_and_take_more_rows(upgraded, release):
    if (record := upgraded.record.get("monitors")) is None:
        pytest.skip("This release had no alarms, paths or many series.")
    client, ids = upgraded.service.client_with(record["key"]), record["certificates"]
    exceeded = body_of(client.get("/v1/monitors", params={"state": "exceeded", "alarm": "raised", "view": "short"}))
    assert {one["id"] for one in exceeded["items"]} == {ids["raised alarm"], ids["limit past the cap"]}
    answers = {path: body_of(client.get(f"/v1/{path}")) for path in record["answers"]}
    for path, old in record["answers"].items():
        found = lost(old, answers[path]) if path.endswith("/monitor") else changes(old, answers[path], path, 1e-9)
        assert list(found) == []
    before = {name: answers[f"certificates/{one}/monitor"] for name, one in ids.items()}
    assert {name: one["state"] for name, one in before.items()} == STATES
    assert (before["limit past the cap"]["cap"], round(before["limit past the cap"]["empirical"])) == (128, 78)
    assert "Alarm: limit exceeded" in client.get(f"/v1/certificates/{ids['limit past the cap']}/report").text

    later, shops = pd.read_csv(release / "later.csv"), pd.read_csv(release / "later-shops.csv")
    for name, certificate in ids.items():
        rows = shops[80:] if name.endswith("series") else later[90 if name == "limit past the cap" else 40 :]
        after = body_of(
            client.post(f"/v1/certificates/{certificate}/observations", json={"rows": rows.to_dict("records")})
        )
        assert after["rows"] > before[name]["rows"]
        assert after["alarm"]["history"] == before[name]["alarm"]["history"]
        if name == "raised alarm":
            errors = (later.heat - later.guess - 9 * (later.index < 40)).abs()
            assert (after["state"], after["uncapped"]) == ("undecided", pytest.approx(errors.mean()))


@pytest.fixture(scope="module")
def migrated(tmp_path_factory):
    """A database in which, before the upgrade, every fit's draws were deleted and one team had a webhook."""
    file = (folder := tmp_path_factory.mktemp("monitors")) / "ergocert.sqlite3"
    file.write_bytes(gzip.decompress((WITH_ALARMS / "ergocert.sqlite3.gz").read_bytes()))
    with closing(sqlite3.connect(file, isolation_level=None)) as connection:
        connection.execute("DELETE FROM blobs WHERE kind = 'draws'")
        connection.execute(
            "INSERT INTO webhooks (id, team, created_at, url, events, secret) VALUES (?, ?, ?, ?, ?, ?)",
            ("hook_1", "watchers", "2025-01-01 00:00:00", UNUSED_HOOK, '["monitor.alarm"]', "whsec_"),
        )
        database = Database(Settings(data_dir=folder))
        schema.migrate(database)
        database.engine.dispose()
        yield connection


def test_an_alarm_that_the_upgrade_finds_is_sent_to_webhooks(migrated):
    (data,) = (json.loads(payload)["data"] for (payload,) in migrated.execute("SELECT payload FROM deliveries"))
    expected = recorded(WITH_ALARMS, "sqlite")["monitors"]["certificates"]["limit past the cap"]
    assert (data["certificate"], data["state"], data["monitor_state"]) == (expected, "raised", "exceeded")


def test_a_monitor_whose_fit_was_deleted_keeps_its_figures(migrated):
    record, caps = recorded(WITH_ALARMS, "sqlite"), []
    answers = record["answers"] | record["monitors"]["answers"]
    for name, document, state in migrated.execute(
        "SELECT id, document, watch FROM certificates JOIN monitors ON id = certificate_id WHERE fit_id IS NOT NULL"
    ):
        if (old := answers.get(f"certificates/{name}/monitor")) and old["rows"]:
            certificate = Certificate.read(json.loads(document))
            new = status_of(certificate, MonitorState.read(json.loads(state))).to_dict()
            figures = {field: old[field] for field in ("empirical", "uncapped", "lower", "history")}
            assert [*lost(old, new), *changes(figures, new, tolerance=1e-9)] == []
            assert new["state"] == "undecided"
            caps.append(new["cap"] / certificate.metric.cap)
    assert set(caps) == {1, 2}
