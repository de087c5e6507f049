"""Keys, what each team can see, and links."""

import re
from contextlib import closing

import pytest
from sqlalchemy import select

from ergocert.store import keys, tables
from tests.support.running import DASHBOARD, UNUSED_HOOK, Service, body_of, detail_of, ergocert
from tests.support.samples import csv, scored, weather

PUBLIC = {"/healthz", "/readyz", "/metrics", "/shared/{token}", "/v1/signing-keys"}
NAMES_NOTHING = {("POST", "/v1/datasets"), ("POST", "/v1/oracle-bounds"), ("POST", "/v1/webhooks"), ("GET", "/v1/team")}
# Its own team gets these, since the records are of a finished fit to one series.
NOT_APPLICABLE = {"/cancel": 409, "/interval": 422, "/series": 409}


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
        "/v1/certificates": {"json": {"dataset": dataset, "target": "heat", "prediction": "wind"}},
        "/v1/certificates/{certificate_id}/observations": {"json": {"rows": rows}},
        "/v1/datasets/{dataset_id}/rows": {"json": {"rows": rows}},
        "/v1/fits/{fit_id}/forecast": {"json": {}},
        "/v1/fits/{fit_id}/refit": {"json": {"dataset": dataset}},
        "/v1/certificates/{certificate_id}/interval": {"json": {"rows": rows}},
        "/v1/webhooks": {"json": {"url": UNUSED_HOOK, "events": ["monitor.alarm"]}},
        "/v1/dependence": {"json": {"dataset": dataset}},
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


def test_the_first_key_closes_the_service_and_revoking_the_last_does_not_open_it(tmp_path):
    with closing(Service(tmp_path)) as service:
        service.serve()
        dataset = service.client.upload(weather(10))
        added = ergocert("keys", "add", "default", "--data-dir", tmp_path / "data")
        assert service.client_with(added.stdout.strip()).ids("datasets") == [dataset]
        detail_of(service.client.get("/v1/datasets"), 401)

        with service.database.write() as session:
            keys.revoke(session, keys.every(session)[0].id)
        service.api.kill()
        service.serve()
        detail_of(service.client.get("/v1/datasets"), 401)
