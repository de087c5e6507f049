"""Keys, what each team can see, and links."""

import re
from contextlib import closing
from datetime import datetime, timedelta

import pytest
from sqlalchemy import select, update

from ergocert.store import keys, quotas, tables
from tests.support.running import DASHBOARD, UNUSED_HOOK, Service, body_of, detail_of, ergocert
from tests.support.samples import csv, scored, weather

PUBLIC = {"/healthz", "/readyz", "/metrics", "/shared/{token}", "/v1/signing-keys"}
NAMES_NOTHING = {
    ("POST", "/v1/datasets"),
    ("POST", "/v1/oracle-bounds"),
    ("POST", "/v1/plots"),
    ("POST", "/v1/webhooks"),
    ("GET", "/v1/team"),
    ("GET", "/v1/team/storage"),
}
# Its own team gets these, since the records are of a finished fit to one series.
NOT_APPLICABLE = {"/cancel": 409, "/renew": 409, "/interval": 422, "/series": 409}


@pytest.fixture(scope="module")
def ours(shared):
    return shared.team("ours")


@pytest.fixture(scope="module")
def ids(ours):
    return ours.one_of_each()


def requests_for(client, ids):
    """A sound request for each operation of the OpenAPI document. One with a body that is not here is an error."""
    dataset, rows = ids["dataset_id"], weather(210)[200:].to_dict("records")
    bodies = {
        "/v1/datasets": {"content": csv(weather(10))},
        "/v1/fits": {"json": {"dataset": dataset, "target": "rain", "effort": "quick"}, "params": {"dry_run": True}},
        "/v1/fits/{fit_id}/predict": {"json": {"dataset": dataset}},
        "/v1/certificates": {"json": {"dataset": dataset, "target": "heat", "prediction": "wind", "horizon": 1}},
        "/v1/certificates/{certificate_id}/observations": {"json": {"rows": rows}},
        "/v1/datasets/{dataset_id}/rows": {"json": {"rows": rows}},
        "/v1/fits/{fit_id}/forecast": {"json": {}},
        "/v1/fits/{fit_id}/refit": {"json": {"dataset": dataset}},
        "/v1/certificates/{certificate_id}/interval": {"json": {"rows": rows}},
        "/v1/webhooks": {"json": {"url": UNUSED_HOOK, "events": ["monitor.alarm"]}},
        "/v1/certificates/{certificate_id}/shares": {"json": {}},
        "/v1/dependence": {"json": {"dataset": dataset}},
        "/v1/plots": {"json": {"title": "heat", "traces": [{"label": "outcome", "points": [[1, 2]]}]}},
    }
    for path, operations in body_of(client.get("/openapi.json"))["paths"].items():
        for method, operation in operations.items():
            assert (operation["security"] == []) == (path in PUBLIC)
            if path not in PUBLIC:
                names_nothing = (method.upper(), path) in NAMES_NOTHING
                body = (bodies.get(path, {}) if names_nothing else bodies[path]) if "requestBody" in operation else {}
                yield method.upper(), path.format(**ids), body


def test_every_route_refuses_a_revoked_key_a_wrong_one_and_none(shared, ours, ids):
    added = ergocert("keys", "add", "ours", **shared.settings)
    leaver, key_id = shared.client_with(added.stdout.strip()), re.search(r"key_\w+", added.stderr)[0]
    assert leaver.fit(ids["fit_id"])["done"]
    assert ergocert("keys", "revoke", key_id, **shared.settings).returncode == 0
    listed = ergocert("keys", "list", **shared.settings).stdout
    assert re.search(rf"{key_id} +ours .* revoked", listed)
    assert added.stdout.strip() not in listed

    for client in (leaver, shared.client_with("ergo_0"), shared.client):
        for method, path, body in requests_for(ours, ids):
            response = client.request(method, path, **body)
            assert "key" in detail_of(response, 401)
            assert response.headers["www-authenticate"] == "Bearer"


def test_every_route_hides_a_teams_records_from_another_and_shows_them_to_its_own(shared, ours):
    ids, theirs = ours.one_of_each(), shared.team()
    requests = [request for request in requests_for(ours, ids) if request[:2] not in NAMES_NOTHING]
    for method, path, body in requests:
        response = theirs.request(method, path, **body)
        if any(known in path for known in ids.values()):
            assert "There is no" in detail_of(response, 404), path
        elif method == "GET":
            assert body_of(response)["items"] == []
        else:
            assert "There is no data set" in detail_of(response), path
    detail_of(theirs.get(f"/v1/fits/{ids['fit_id']}?wait=1"), 404)
    assert theirs.ids("fits", dataset=ids["dataset_id"]) == []

    # Deletions go last, and a record's parts before the record.
    for method, path, body in sorted(requests, key=lambda one: (one[0] == "DELETE") * (9 - one[1].count("/"))):
        response = ours.request(method, path, **body)
        assert response.is_success or NOT_APPLICABLE.get(path[path.rindex("/") :]) == response.status_code, (
            response.text
        )
        if path.endswith("/refit"):  # or its data set could not be deleted
            ours.delete(response.headers["location"])


def rows_of(service, team):
    """Each table's rows of one team."""
    with service.database.read() as session:
        return {
            name: sorted(map(repr, session.execute(select(table).where(table.c.team == team))))
            for name, table in tables.Base.metadata.tables.items()
            if "team" in table.c
        }


def test_a_read_only_key_changes_nothing_and_is_refused_wherever_the_document_says(shared, ours, ids):
    added = ergocert("keys", "add", "ours", "--read-only", **shared.settings)
    reader, before = shared.client_with(added.stdout.strip()), rows_of(shared, "ours")
    described = body_of(ours.get("/openapi.json"))["paths"]
    listed = {
        (method.upper(), path.format(**ids))
        for path, operations in described.items()
        for method, operation in operations.items()
        if "403" in operation["responses"]
    }
    refused, asked = set(), set()
    for method, path, body in requests_for(ours, ids):
        response, ending = reader.request(method, path, **body), path[path.rindex("/") :]
        if response.status_code == 403:
            assert "read-only" in detail_of(response, 403)
            refused.add((method, path))
            continue
        assert response.is_success or response.status_code == (NOT_APPLICABLE | {"/oracle-bounds": 422})[ending]
        asked |= {ending} if method != "GET" else set()
    assert refused == listed
    assert asked == {"/predict", "/forecast", "/interval", "/dependence", "/oracle-bounds", "/plots"}
    assert rows_of(shared, "ours") == before
    assert body_of(reader.get("/v1/team"))["read_only"]
    assert {one["url"] for one in body_of(reader.get("/v1/webhooks"))["items"]} == {"https://hooks.invalid/…"}


def test_an_erased_team_leaves_nothing_and_another_is_untouched(shared, ours, ids):
    name = "leaving-team"
    leaving = shared.team(name)
    theirs = leaving.one_of_each()
    certificate = f"/v1/certificates/{theirs['certificate_id']}"
    link = body_of(leaving.post(f"{certificate}/shares", headers={"Idempotency-Key": "a"}), 201)["url"]
    body_of(leaving.post(f"{certificate}/observations", content=csv(weather(210)[200:])))
    spec = {"dataset": theirs["dataset_id"], "target": "heat", "labels": {"site": "north"}}
    body_of(leaving.post("/v1/fits?device=cuda", json=spec), 202)
    with shared.database.write() as session:
        quotas.set_storage_limit(session, name, 10**7)
        session.add(tables.Draft(team=name, owner="ds_unfinished"))
        shard = {"team": name, "certificate_id": theirs["certificate_id"], "shard": 0}
        session.add(tables.MonitorShard(**shard, first_series=0, row_count=0, record=b"", paths=b""))
        session.add(tables.ShardCheckpoint(**shard, counted_through=0, record=b""))
        session.add(tables.ShardForecasts(**shard, last_time=0, data=b""))
        unsent = {"event": "monitor.alarm", "payload": "{}", "state": "failed"}
        session.add(tables.Delivery(id="msg_0", team=name, webhook_id=theirs["webhook_id"], **unsent))
    assert [table for table, rows in rows_of(shared, name).items() if not rows] == []
    before = rows_of(shared, "ours")

    assert "Did you mean 'leaving-team'" in ergocert("teams", "erase", "leaving", **shared.settings).stderr
    assert ergocert("teams", "erase", name, **shared.settings).returncode == 0
    with shared.database.read() as session:
        stored = repr([session.execute(select(table)).all() for table in tables.Base.metadata.sorted_tables])
    assert [trace for trace in (name, *theirs.values()) if trace in stored] == []
    assert rows_of(shared, "ours") == before
    detail_of(leaving.get("/v1/fits"), 401)
    detail_of(shared.client.get(link), 404)
    assert ours.get(f"/v1/fits/{ids['fit_id']}/forecast").is_success


def test_a_link_expires_in_90_days_or_when_it_was_asked_to(shared, ours, ids):
    path = f"/v1/certificates/{ids['certificate_id']}/shares"
    usual = body_of(ours.post(path), 201)
    assert datetime.fromisoformat(usual["expires_at"]) - datetime.fromisoformat(usual["created_at"]) == timedelta(90)
    link = body_of(ours.post(path, json={"expires_at": "2999-01-01T05:30:00+05:30"}), 201)
    assert (link["expires_at"], shared.client.get(link["url"]).status_code) == ("2999-01-01T00:00:00Z", 200)
    for wrong in ("2020-01-01", "soon", "9999-12-31T23:00:00-05:00"):
        assert body_of(ours.post(path, json={"expires_at": wrong}), 422)["fields"] == ["expires_at"]

    with shared.database.write() as session:
        session.execute(update(tables.Share).filter_by(id=link["id"]).values(expires_at=tables.now()))
    assert "expired" in detail_of(shared.client.get(link["url"]), 404)
    assert ours.ids(path.removeprefix("/v1/"))[0] == usual["id"]


def test_a_team_cannot_use_its_own_records_to_reach_anothers(shared, ids):
    theirs = shared.team()
    known = theirs.one_of_each()
    predict = theirs.post(f"/v1/fits/{known['fit_id']}/predict", json={"dataset": ids["dataset_id"]})
    assert "There is no data set" in detail_of(predict)
    detail_of(theirs.delete(f"/v1/certificates/{known['certificate_id']}/shares/{ids['share_id']}"), 404)
    assert body_of(theirs.get(f"/v1/certificates/{known['certificate_id']}"))["ordinal"] == 1


def test_a_link_shows_one_report_with_no_key_until_it_is_withdrawn(shared, ours):
    name = "<script>alert(1)</script>"
    dataset = ours.upload(scored(300).rename(columns={"defaulted": name}))
    path = f"/v1/certificates/{ours.certify(dataset, target=name, prediction='score')['id']}"
    link, other = (body_of(ours.post(f"{path}/shares"), 201) for _ in range(2))
    page = shared.client.get(link["url"])
    assert (page.text, page.headers["referrer-policy"]) == (ours.get(f"{path}/report").text, "no-referrer")
    assert "With 95% confidence" in page.text
    assert "&lt;script&gt;alert(1)" in page.text
    assert name not in page.text

    assert ours.delete(f"{path}/shares/{link['id']}").status_code == 204
    assert "withdrawn" in detail_of(shared.client.get(link["url"]), 404)
    assert shared.client.get(other["url"]).is_success
    assert [(one["id"], "url" in one) for one in body_of(ours.get(f"{path}/shares"))["items"]] == [(other["id"], False)]


def test_no_secret_is_stored_or_logged(shared, ours, ids):
    link = ours.post(f"/v1/certificates/{ids['certificate_id']}/shares", headers={"Idempotency-Key": "once-only"})
    url = body_of(link, 201)["url"]
    assert shared.client.get(url).is_success
    with shared.database.read() as session:
        stored = repr([session.execute(select(table)).all() for table in tables.Base.metadata.sorted_tables])
    secrets = (ours.headers["authorization"].split()[1], url.rpartition("/")[2], "once-only")
    for secret in secrets:
        assert keys.digest(secret)[:32] in stored
        assert secret not in stored + shared.api.log.read_text()


def test_only_listed_origins_may_read_answers(shared, ours):
    asking = {
        "Access-Control-Request-Method": "POST",
        "Access-Control-Request-Headers": "authorization,idempotency-key",
    }
    for origin, allowed in ((DASHBOARD, DASHBOARD), ("https://other.example.org", None)):
        for response in (
            shared.client.options("/v1/fits", headers={"Origin": origin} | asking),
            ours.get("/v1/fits", headers={"Origin": origin}),
            shared.client.get("/v1/fits", headers={"Origin": origin}),
        ):
            assert response.headers.get("access-control-allow-origin") == allowed
    assert ours.get("/v1/fits", headers={"Host": "risk.example.org", "Origin": "https://risk.example.org"}).is_success


def test_with_no_key_only_this_machines_own_pages_are_answered(service, client):
    for headers in (
        {"Origin": f"http://127.0.0.1:{service.port}"},
        {"Host": "localhost:1", "Origin": "http://localhost:1"},
        {"Host": "[::1]:8000"},
        {"Origin": DASHBOARD},
    ):
        assert client.get("/v1/fits", headers=headers).is_success
    before = client.ids("datasets")
    for headers in (
        {"Host": "rebound.example.org"},
        {"Host": "localhost.example.org"},
        {"Origin": "https://other.example.org"},
        {"Origin": "http://127.0.0.1:1"},
        {"Origin": "null"},
        {"X-Forwarded-For": "192.0.2.1"},
    ):
        assert "keys add" in detail_of(client.post("/v1/datasets", content=csv(weather(10)), headers=headers), 403)
    assert client.ids("datasets") == before
    detail_of(client.get("/v1/fits", headers={"Authorization": "Bearer ergo_0"}), 401)


def test_the_first_key_closes_the_service_and_neither_revoking_nor_erasing_the_last_opens_it(tmp_path):
    with closing(Service(tmp_path)) as service:
        service.serve()
        dataset = service.client.upload(weather(10))
        added = ergocert("keys", "add", "default", "--data-dir", tmp_path / "data")
        assert service.client_with(added.stdout.strip()).ids("datasets") == [dataset]
        detail_of(service.client.get("/v1/datasets"), 401)

        with service.database.write() as session:
            keys.revoke(session, keys.every(session)[0].id)
        stored = (tmp_path / "data" / "ergocert.sqlite3").read_bytes
        traces = (dataset.encode(), csv(weather(10)))
        assert all(trace in stored() for trace in traces)
        assert ergocert("teams", "erase", "default", "--data-dir", tmp_path / "data").returncode == 0
        assert not any(trace in stored() for trace in traces)
        service.api.kill()
        service.serve()
        detail_of(service.client.get("/v1/datasets"), 401)
