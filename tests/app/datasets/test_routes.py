import hashlib

import pytest

from tests.support.running import body_of, detail_of
from tests.support.samples import csv, weather


def test_an_upload_says_what_was_understood(client):
    data = csv(weather(50).drop(index=[7, 8]))
    response = client.post("/v1/datasets", files={"file": ("garden.csv", data)})
    found = body_of(response, 201)
    assert (found["name"], found["rows"], found["sha256"]) == ("garden", 48, hashlib.sha256(data).hexdigest())
    assert {"column": "date", "step": "P1D", "start": "2020-01-01T00:00:00Z", "gaps": 1}.items() <= found[
        "time"
    ].items()
    assert [column["type"] for column in found["columns"]] == ["time", "number", "number", "boolean"]
    assert body_of(client.get(response.headers["location"])) == found


def test_lists_come_newest_first_in_pages(client):
    ids = [client.upload(weather(10)) for _ in range(3)]
    first = body_of(client.get("/v1/datasets?limit=2"))
    second = body_of(client.get("/v1/datasets", params={"limit": 1, "cursor": first["next"]}))
    assert [item["id"] for item in first["items"] + second["items"]] == ids[::-1]


def test_a_deleted_data_set_is_gone(client):
    path = f"/v1/datasets/{client.upload(weather(10))}"
    assert client.delete(path).status_code == 204
    assert "There is no data set" in detail_of(client.get(path), 404)


@pytest.mark.parametrize(
    ("data", "query", "cause", "fields"),
    [
        (b"", "", "empty", []),
        (
            b"date,y\n2024-01-01,1.5\n2024-01-01,2\n2024-01-02,3",
            "",
            "repeated time, such as 2024-01-01",
            ["duplicates"],
        ),
        (b"y\n" + b"1.5\n2.5\n" * 10 + b"oops\n", "", "row 21 has 'oops'", ["missing", "categories"]),
        (b"date,y\n2024-01-01,1", "time=dat", "Did you mean 'date'", ["time"]),
        (b"y\n1", "timezon=UTC", "Did you mean 'timezone'", []),
        (b"y\n1", "timezone=Mars", "There is no zone", ["timezone"]),
        (b"y\n1\n\xe9", "", "not UTF-8", ["encoding"]),
    ],
)
def test_a_bad_upload_names_its_cause_and_stores_nothing(client, data, query, cause, fields):
    before = body_of(client.get("/v1/datasets"))
    assert cause in detail_of(response := client.post(f"/v1/datasets?{query}", content=data))
    assert (response.json()["code"], response.json()["fields"]) == ("invalid_input", fields)
    assert body_of(client.get("/v1/datasets")) == before
