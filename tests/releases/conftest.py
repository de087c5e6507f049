import gzip
import subprocess
from contextlib import ExitStack
from types import SimpleNamespace

import pytest

from tests.releases.recorded import RELEASES, recorded
from tests.support.composed import program
from tests.support.running import REDIS, body_of, postgres_database, redis_queue, running


@pytest.fixture(scope="package", params=RELEASES, ids=lambda path: path.name)
def release(request):
    return request.param


@pytest.fixture(scope="package", params=["sqlite", "postgres"])
def upgraded(request, release, tmp_path_factory):
    folder, record = tmp_path_factory.mktemp(request.param), recorded(release, request.param)
    with ExitStack() as stack:
        if request.param == "sqlite":
            (folder / "data").mkdir()
            stored = gzip.decompress((release / "ergocert.sqlite3.gz").read_bytes())
            (folder / "data" / "ergocert.sqlite3").write_bytes(stored)
            service = stack.enter_context(running("embedded", folder))
        else:
            url, queue = stack.enter_context(postgres_database()), stack.enter_context(redis_queue())
            restore = [program("pg_restore"), "--no-owner", "--single-transaction", "--dbname", url]
            subprocess.run([*restore, release / "postgres.dump"], check=True)
            service = stack.enter_context(running("full", folder, database_url=url, broker_url=REDIS, queue=queue))
        client = service.client_with(record["key"])
        # The queued fit adds to the lists, so it is waited for, and then left out of them.
        queued = client.finished(record["queued"]["id"])
        answers = {path: body_of(client.get(f"/v1/{path}")) for path in record["answers"]}
        for answer in answers.values():
            if "items" in answer:
                answer["items"] = [one for one in answer["items"] if queued["id"] not in (one["id"], one.get("fit"))]
        yield SimpleNamespace(service=service, client=client, record=record, answers=answers, queued=queued)
