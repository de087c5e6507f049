"""A route is closed unless it is declared open, under any prefix."""

import asyncio

import httpx
import pytest

from ergocert.app.api import create_app
from ergocert.core.errors import SetupError
from ergocert.store import keys
from ergocert.store.database import Database
from ergocert.store.settings import Settings, load_settings


@pytest.mark.parametrize(("setting", "from_server"), [("", ""), ("/risk", ""), ("", "/risk")])
def test_a_route_that_nobody_declared_open_needs_a_key(tmp_path, setting, from_server):
    app = create_app(settings := Settings(data_dir=tmp_path, root_path=setting))
    app.get("/added-later")(lambda: "private")
    with (database := Database(settings)).write() as session:
        _, secret = keys.add(session, "ours")
    database.close()

    async def statuses(path, **headers):
        transport = httpx.ASGITransport(app, root_path=from_server)
        async with httpx.AsyncClient(transport=transport, base_url="http://localhost") as client:
            return {(await client.get(one + path, headers=headers)).status_code for one in ("", setting + from_server)}

    async def ask():
        for path in ("/added-later", "/v1/fits", "/healthz/more", "/v1/signing-keys/more"):
            assert await statuses(path) == {401}
        assert await statuses("/added-later", authorization=f"Bearer {secret}") == {200}
        for path in ("/", "/docs", "/healthz"):
            assert await statuses(path) == {200}

    asyncio.run(ask())


def test_a_prefix_is_read_as_people_type_it():
    assert [load_settings(root_path=typed).root_path for typed in ("/", "risk", "/a/b/")] == ["", "/risk", "/a/b"]
    for typed in ("https://example.org/risk", "/a b", "/../a", "/v1"):
        with pytest.raises(SetupError, match=r"ERGOCERT_ROOT_PATH.*such as /ergocert"):
            load_settings(root_path=typed)
