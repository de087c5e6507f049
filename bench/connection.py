"""What the benchmarks of load share."""

import asyncio
import re

from sqlalchemy import insert, select, text

from ergocert.store.tables import new_id


def address_of(client):
    return client.base_url.port, client.headers["authorization"]


class Connection:
    """A bare HTTP client. A library's would be slower than the server, and make every route look alike."""

    def __init__(self, port, key):
        self._port, self._key = port, key

    async def __aenter__(self):
        self._reader, self._writer = await asyncio.open_connection("127.0.0.1", self._port)
        return self

    async def __aexit__(self, *error):
        self._writer.close()

    async def ask(self, method, path, body=b""):
        length = f"Content-Length: {len(body)}\r\n" * bool(body)
        head = f"{method} {path} HTTP/1.1\r\nHost: localhost\r\nAuthorization: {self._key}\r\n{length}\r\n"
        self._writer.write(head.encode() + body)
        head = await self._reader.readuntil(b"\r\n\r\n")
        return int(head[9:12]), await self._reader.readexactly(int(re.search(rb"content-length: (\d+)", head)[1]))

    async def get(self, path):
        return await self.ask("GET", path)


def store_copies(service, kind, record_id, count):
    """Of a real record's row alone, which is all that a poll or a list reads."""
    with service.database.write() as session:
        row = dict(session.execute(select(kind.__table__).where(kind.id == record_id)).one()._mapping)
    del row["number"]
    ids = [new_id(record_id.partition("_")[0]) for _ in range(count)]
    for start in range(0, count, 2000):
        with service.database.write() as session:
            session.execute(insert(kind.__table__), [row | {"id": each} for each in ids[start : start + 2000]])
    with service.database.write() as session:
        session.execute(text("ANALYZE"))
    return ids
