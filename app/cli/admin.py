"""These commands are for whoever runs the service. As in `commands`, each imports only what it needs."""

import math
import os
import socket
import sys
from collections.abc import Iterable, Iterator, Sequence
from contextlib import closing, contextmanager, suppress
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer
from typer import Argument, Option

from ergocert.core.errors import InputError, SetupError, quote
from ergocert.store.platforms import require_posix
from ergocert.store.settings import load_settings

if TYPE_CHECKING:
    from sqlalchemy.orm import Session

DataDir = Annotated[Path | None, Option(help="Where SQLite lives. By default, ./ergocert-data.")]
Team = Annotated[str, Argument(help="Its name, as `ergocert teams list` shows it.")]

keys_cli = typer.Typer(help="API keys. A team is whoever holds a key with its name.", no_args_is_help=True)
teams_cli = typer.Typer(help="Teams, their quotas, and erasing one.", no_args_is_help=True)
signing_cli = typer.Typer(help="The keys that sign certificates.", no_args_is_help=True)


@contextmanager
def _session(data_dir: Path | None) -> Iterator["Session"]:
    """Open the configured database, and yield a session that may write to it."""
    from ergocert.store.schema import open_database

    with closing(open_database(load_settings(data_dir=data_dir))) as database, database.write() as session:
        yield session


def _print_table(headings: Sequence[str], rows: Iterable[Sequence[str]]) -> None:
    lines = [headings, *rows]
    widths = [max(map(len, column)) for column in zip(*lines, strict=True)]
    for line in lines:
        print("  ".join(map(str.ljust, line, widths)).rstrip())


def serve(
    host: Annotated[str, Option(help="Until there is a key, loopback is used instead.")] = "127.0.0.1",
    port: Annotated[int, Option(min=0, max=65535)] = 8000,
    data_dir: DataDir = None,
) -> None:
    """Run the API. With no settings, it also keeps SQLite and runs a worker."""
    require_posix()
    from ergocert.app.api import server

    server.serve(load_settings(data_dir=data_dir), host, port)


def worker(concurrency: Annotated[int, Option(min=1, help="Fits at once, under Celery.")] = 1) -> None:
    """Run a Celery worker. With no broker set, it polls the database."""
    from ergocert.store.workers import WORKER_COMMAND

    require_posix()
    os.execv(WORKER_COMMAND[0], [*WORKER_COMMAND, f"--concurrency={concurrency}"])


def migrate(data_dir: DataDir = None) -> None:
    """Bring the database up to date."""
    from ergocert.store import schema
    from ergocert.store.database import Database

    database = Database(load_settings(data_dir=data_dir))
    schema.migrate(database)
    print(f"{database.engine.url} is up to date.")


@keys_cli.command("add")
def add_key(
    team: Annotated[str, Argument(help="A new team, or one that has keys.")],
    read_only: Annotated[bool, Option("--read-only", help="It can read and forecast, and change nothing.")] = False,
    data_dir: DataDir = None,
) -> None:
    """Make a key, and print it. It is never shown again."""
    from ergocert.store import keys
    from ergocert.store.tables import DEFAULT_TEAM

    with _session(data_dir) as session:
        is_first, place = not keys.ever_added(session), session.get_bind().engine.url
        key, secret = keys.add(session, team, read_only)
    print(secret, flush=True)
    kind = "a read-only key " * read_only
    print(f"This is {key.id}, {kind}for the team {key.team}, in {place}. It is not shown again.", file=sys.stderr)
    if is_first:
        print(f"Requests now need a key. What was stored before belongs to the team {DEFAULT_TEAM}.", file=sys.stderr)


@keys_cli.command("list")
def list_keys(data_dir: DataDir = None) -> None:
    """List the keys' ids and teams."""
    from ergocert.store import keys

    with _session(data_dir) as session:
        found = keys.every(session)
    rows = (
        (
            key.id,
            key.team,
            f"{key.created_at:%FT%TZ}",
            f"revoked {key.revoked_at:%FT%TZ}" if key.revoked_at else "live",
            "read-only" if key.read_only else "full",
        )
        for key in found
    )
    _print_table(("id", "team", "created", "state", "access"), rows)


@keys_cli.command("revoke")
def revoke_key(key_id: Annotated[str, Argument(metavar="ID")], data_dir: DataDir = None) -> None:
    """Refuse a key from now on. Its team keeps its data."""
    from ergocert.store import keys

    with _session(data_dir) as session:
        key = keys.revoke(session, key_id)
    print(f"{key.id}, of the team {key.team}, is revoked.")


@teams_cli.command("list")
def list_teams(data_dir: DataDir = None) -> None:
    """List the teams, with the bytes that each stores and may store."""
    from ergocert.store import quotas, teams

    settings = load_settings(data_dir=data_dir)
    with _session(data_dir) as session:
        rows = [
            (team, f"{quotas.stored_bytes(session, team):,}", f"{quotas.storage_limit(session, settings, team):,}")
            for team in teams.names(session)
        ]
    _print_table(("team", "stored", "quota"), rows)


def _bytes_in(size: str) -> int:
    """Parse a size such as 500MB as a positive number of bytes, or raise `InputError`."""
    from pydantic import ByteSize, TypeAdapter

    with suppress(ValueError):
        if 0 < (count := TypeAdapter(ByteSize).validate_python(size)) < 2**63:
            return int(count)
    raise InputError(f"Give a size such as 500MB or 2GiB, or the word default, not {quote(size)}.")


@teams_cli.command("quota")
def set_quota(
    team: Team,
    size: Annotated[str, Argument(help="Such as 500MB or 2GiB. `default` is ERGOCERT_MAX_STORED_BYTES.")],
    data_dir: DataDir = None,
) -> None:
    """Set how much one team may store. Nothing that it holds is deleted."""
    from ergocert.store import quotas, teams

    with _session(data_dir) as session:
        teams.require_known(session, team)
        quotas.set_storage_limit(session, team, None if size == "default" else _bytes_in(size))
        used = quotas.stored_bytes(session, team)
        limit = quotas.storage_limit(session, load_settings(data_dir=data_dir), team)
    print(f"The team {team} stores {used:,} bytes, and may store {limit:,}.")


@teams_cli.command("erase")
def erase_team(
    team: Team,
    yes: Annotated[bool, Option("--yes", help="Do not ask first. It asks only at a terminal.")] = False,
    data_dir: DataDir = None,
) -> None:
    """Remove all that a team has stored, and its keys. This cannot be undone."""
    import sqlite3

    from ergocert.store import teams
    from ergocert.store.postgres import patience
    from ergocert.store.schema import open_database

    with closing(open_database(load_settings(data_dir=data_dir))) as database, patience(math.inf):
        with database.read() as session:
            teams.require_known(session, team)
        if not yes and sys.stdin.isatty():
            typer.confirm(f"Erase the team {team} from {database.engine.url}? This cannot be undone.", abort=True)
        with database.write() as session:
            teams.erase(session, team)
        print(f"The team {team} is erased, with its keys. Backups and logs that were made before still hold it.")
        try:
            database.compact()
        except sqlite3.OperationalError as error:
            raise SetupError(
                f"The file could not be rewritten ({error}), so its free pages may still hold the team's bytes. "
                "Run VACUUM on it with sqlite3."
            ) from None


@signing_cli.command("list")
def list_signing_keys(data_dir: DataDir = None) -> None:
    """Print the public keys, as `ergocert verify --keys` takes them."""
    from ergocert.store import signing

    with _session(data_dir) as session:
        print(signing.public_keys(session).model_dump_json(indent=2))


@signing_cli.command("rotate")
def rotate_signing_key(data_dir: DataDir = None) -> None:
    """Replace the private key. Earlier signatures still verify."""
    from ergocert.store import signing

    with _session(data_dir) as session:
        key = signing.rotate(session, settings := load_settings(data_dir=data_dir))
    print(f"{key.key_id}, in {signing.key_file(settings)}, signs from now on.")


def list_workers(
    here: Annotated[bool, Option("--here", help="Only this host's. Exits with 1 if there is none.")] = False,
    data_dir: DataDir = None,
) -> None:
    """List the workers that are running."""
    from ergocert.store import workers

    with _session(data_dir) as session:
        found = [worker for worker in workers.present(session) if not here or worker.host == socket.gethostname()]
    _print_table(("worker", "device"), ((worker.id, worker.device) for worker in found))
    raise typer.Exit(here and not found)
