"""This checks that the service can run here. `setup.py` refuses the machines where Ergocert cannot be installed."""

import gc
import os
import platform
import sqlite3

from ergocert.core.errors import SetupError

_OLDEST_SQLITE = (3, 35)  # the first with RETURNING
_NICENESS = 10
_NEW_OBJECTS_PER_COLLECTION = 20_000


def require_posix() -> None:
    """Raise `SetupError` on Windows, where the service and its workers do not run."""
    if platform.system() == "Windows":
        raise SetupError("The service and its workers do not run on Windows. Run them under WSL 2 or in Docker.")


def lower_priority() -> None:
    """Lower the priority of a process that computes, so that the server comes first where cores are short."""
    os.nice(_NICENESS)


def collect_less_often() -> None:
    """Look for garbage less often than Python does by default, which takes about a tenth off the time of imports."""
    gc.set_threshold(_NEW_OBJECTS_PER_COLLECTION)


def require_recent_sqlite() -> None:
    """Raise `SetupError` if this Python's SQLite is too old for the embedded service."""
    if sqlite3.sqlite_version_info < _OLDEST_SQLITE:
        found, needed = (".".join(map(str, one)) for one in (sqlite3.sqlite_version_info, _OLDEST_SQLITE))
        raise SetupError(
            f"This Python has SQLite {found}, and the embedded service needs {needed} or later. Use a newer Python, "
            "or name a Postgres in ERGOCERT_DATABASE_URL."
        )
