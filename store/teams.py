"""This lists teams and erases one. A team has no row of its own: it is the name in each table's `team` column."""

from sqlalchemy import delete, select, union
from sqlalchemy.orm import Session

from ergocert.core.errors import NotFoundError, quote, suggest
from ergocert.store import keys
from ergocert.store.database import lock_team
from ergocert.store.tables import Base, StoredFit

# Rows that refer to others come before those others.
_TABLES = [table for table in reversed(Base.metadata.sorted_tables) if "team" in table.c]


def names(session: Session) -> list[str]:
    """List every team that has a key or has stored anything."""
    return sorted(filter(None, session.scalars(union(*(select(table.c.team) for table in _TABLES)))))


def require_known(session: Session, team: str) -> None:
    """Raise NotFoundError unless a team of exactly this name exists."""
    if team not in (known := names(session)):
        raise NotFoundError(f"There is no team {quote(team)}. {suggest(team, known)}")


def erase(session: Session, team: str) -> None:
    """Delete every row of a team, its keys included. Its running fits stop, and save nothing."""
    lock_team(session, team)
    had_keys = keys.ever_added(session)
    # A worker holds its fit's row while it saves. So this waits for it, and what it saved is deleted below.
    session.execute(delete(StoredFit).where(StoredFit.team == team))
    for table in _TABLES:
        session.execute(delete(table).where(table.c.team == team))
    if had_keys:
        keys.keep_closed(session)
