"""Imported once by the process that the service is forked from. It loads all that is needed, the kernel included."""

import errno
import os
import tempfile
from importlib import import_module
from multiprocessing import reduction
from pathlib import Path

from sqlalchemy.orm import configure_mappers

import ergocert
from bench.soak.traffic import FIT, FITTED
from ergocert.app.api import create_app
from ergocert.store.settings import Settings


def _receive_or_abort(socket, size, receive=reduction.recvfds):
    """An API may be killed while it asks for a process. That would end the fork server, which outlives it here."""
    try:
        return receive(socket, size)
    except EOFError:
        raise ConnectionAbortedError(errno.ECONNABORTED, "its client was killed") from None


reduction.recvfds = _receive_or_abort
for module in ("ergocert.app.api.server", "ergocert.worker.job", "celery.bin.celery", "celery.apps.worker"):
    import_module(module)
configure_mappers()
with tempfile.TemporaryDirectory() as folder:
    create_app(Settings(data_dir=Path(folder)))
os.environ["ERGOCERT_THREADS"] = "1"  # threads do not survive a fork
ergocert.fit(FITTED, **FIT)
