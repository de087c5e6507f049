"""Drafted blobs are kept only with their owner."""

from datetime import timedelta

import pytest
from sqlalchemy import func, select

from ergocert.store import blobs
from ergocert.store.tables import Chunk, Dataset, Draft, now

DATA = bytes(range(256)) * 10_000


def chunks(database):
    with database.read() as session:
        return session.scalar(select(func.count()).select_from(Chunk))


def test_adopted_chunks_stay_and_all_others_go(database):
    kept, refused, killed = (Dataset(id=name, team="a") for name in ("kept", "refused", "killed"))
    with database.write() as session:
        session.add(Draft(team="a", owner=killed.id, created_at=now() - timedelta(days=1)))
        blobs.write(session, killed, "original", DATA)
    with blobs.drafted(database, kept, {"original": DATA}), database.write() as session:
        blobs.discard_abandoned(session)
        blobs.adopt(session, kept)
    with pytest.raises(ZeroDivisionError), blobs.drafted(database, refused, {"original": DATA}):
        _ = chunks(database) / 0
    assert chunks(database) == 3
    with database.read() as session:
        assert blobs.read(session, kept, "original") == DATA
