from tests.support.running import body_of


def test_a_key_names_its_team(shared):
    assert body_of(shared.team("Risk & <Co>").get("/v1/team")) == {
        "name": "Risk & <Co>",
        "keys_in_use": True,
        "read_only": False,
    }
    assert shared.client.get("/v1/team").status_code == 401


def test_with_no_keys_everybody_is_the_default_team(client):
    assert body_of(client.get("/v1/team")) == {"name": "default", "keys_in_use": False, "read_only": False}
