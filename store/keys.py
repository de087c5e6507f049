"""This manages API keys. A team is only a name on its keys, and only a key's hash is stored."""

import hashlib
import secrets
from collections.abc import Collection, Sequence

from sqlalchemy import select
from sqlalchemy.orm import Session

from ergocert.core.errors import ConflictError, InputError, NotFoundError, quote
from ergocert.store.tables import Key, new_id, now

_LONGEST_TEAM = 64
_NO_TEAM = ""  # of the row that `keep_closed` adds


def digest(text: str) -> str:
    """Hash a secret with SHA-256. Our secrets are 256 random bits, so they need no salt and no slow hash."""
    return hashlib.sha256(text.encode()).hexdigest()


def add(session: Session, team: str, read_only: bool = False) -> tuple[Key, str]:
    """Make a key, and return it with its secret, which can never be shown again."""
    team = team.strip()
    if not (0 < len(team) <= _LONGEST_TEAM and team.isprintable()):
        raise InputError(f"A team's name is 1 to {_LONGEST_TEAM} printable characters, not {quote(team)}.")
    secret = f"ergo_{secrets.token_hex(32)}"
    session.add(key := Key(id=new_id("key"), team=team, sha256=digest(secret), read_only=read_only))
    return key, secret


def every(session: Session) -> Sequence[Key]:
    """List every team's keys, including revoked ones, oldest first."""
    return session.scalars(select(Key).where(Key.team != _NO_TEAM).order_by(Key.created_at)).all()


def revoke(session: Session, key_id: str) -> Key:
    """Revoke a key and return it. Its row stays, so that revoking the last key does not open the service to all."""
    if (key := session.get(Key, key_id)) is None:
        raise NotFoundError("There is no key with that id. `ergocert keys list` shows the ids, which start with key_.")
    key.revoked_at = key.revoked_at or now()
    return key


def ever_added(session: Session) -> bool:
    """Say whether any key has ever been added, even one that is now revoked."""
    return session.scalar(select(Key.id).limit(1)) is not None


def keep_closed(session: Session) -> None:
    """Leave a revoked key of no team where none is left, so that erasing the last team does not open the service."""
    if not ever_added(session):
        session.add(Key(id=new_id("key"), team=_NO_TEAM, sha256=secrets.token_hex(32), revoked_at=now()))


def require_team(session: Session, team: str) -> None:
    """Refuse to store anything for a team that was erased while its request was under way."""
    if ever_added(session) and session.scalar(select(Key.id).where(Key.team == team).limit(1)) is None:
        raise ConflictError("Your team has no keys any more, so nothing was stored.")


def live_among(session: Session, digests: Collection[str]) -> dict[str, Key]:
    """Find the keys that have these hashes and are not revoked, and return them by hash."""
    live = select(Key).where(Key.sha256.in_(digests), Key.revoked_at.is_(None))
    return {key.sha256: key for key in session.scalars(live)}
