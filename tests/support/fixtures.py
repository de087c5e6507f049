from contextlib import closing, nullcontext

import pytest

from ergocert.store import schema
from ergocert.store.database import Database
from ergocert.store.settings import Settings
from tests.support.running import DASHBOARD, postgres_database, running
from tests.support.samples import weather


@pytest.fixture(scope="session", params=["embedded", "full"])
def service(request, tmp_path_factory):
    hooks = {"webhook_hosts": "127.0.0.1,hooks.invalid", "webhook_retry_seconds": 0.05}
    with running(request.param, tmp_path_factory.mktemp(request.param), allowed_origins=DASHBOARD, **hooks) as started:
        yield started


@pytest.fixture(scope="session")
def client(service):
    return service.client


@pytest.fixture(scope="session")
def dataset(client):
    """The first 1,200 days of `weather`."""
    return client.upload(weather()[:1200], name="weather")


@pytest.fixture(scope="session")
def fit(client, dataset):
    finished = client.finished(
        client.submit(dataset, target="heat", inputs={"heat": [1, 2], "wind": [1]}, network={"width": 8})
    )
    assert finished["state"] == "succeeded", finished["error"]
    return finished


@pytest.fixture(scope="session")
def shared(tmp_path_factory):
    """The full service with keys, and limits that a test can reach."""
    limits = {"max_queued_fits": 3, "max_stored_bytes": 1_000_000, "webhook_hosts": "hooks.invalid"}
    with running("full", tmp_path_factory.mktemp("shared"), allowed_origins=f"{DASHBOARD}/", **limits) as started:
        started.team()
        yield started


@pytest.fixture(params=["sqlite", "postgres"])
def empty_database(request, tmp_path):
    with (
        postgres_database() if request.param == "postgres" else nullcontext() as url,
        closing(Database(Settings(database_url=url, data_dir=tmp_path))) as database,
    ):
        yield database


@pytest.fixture
def database(empty_database):
    schema.migrate(empty_database)
    return empty_database
