"""This fetches and lists one team's records, such as its data sets, fits or certificates."""

import re
from collections.abc import Sequence
from typing import Any, TypeVar

from sqlalchemy import ColumnElement, select
from sqlalchemy.orm import QueryableAttribute, Session, load_only

from ergocert.core.errors import NotFoundError, quote
from ergocert.store.tables import Listed

Record = TypeVar("Record", bound=Listed)


def is_an_id(text: str) -> bool:
    """Say whether a text has the form of a record's id."""
    return re.fullmatch(r"[a-z]{2,5}_[0-9a-f]{24}", text) is not None


def absent(kind: type[Listed], record_id: str) -> NotFoundError:
    """Make the error for a record that is not found. Another team's record looks just like one that never was."""
    return NotFoundError(f"There is no {kind.noun} {quote(record_id)}.", hint=f"List them at /v1/{kind.plural()}.")


def find(session: Session, kind: type[Record], team: str, record_id: str, lock: bool = False) -> Record | None:
    """Return a team's record by its id, or None. With `lock`, its row is locked until the transaction ends."""
    query = select(kind).where(kind.team == team, kind.id == record_id, kind.own_rows())
    return session.scalar(query.with_for_update() if lock else query) if is_an_id(record_id) else None


def get(session: Session, kind: type[Record], team: str, record_id: str, lock: bool = False) -> Record:
    """Return a team's record by its id, or raise `NotFoundError`. With `lock`, its row is locked as well."""
    if (record := find(session, kind, team, record_id, lock)) is None:
        raise absent(kind, record_id)
    return record


def page(
    session: Session,
    kind: type[Record],
    team: str,
    size: int,
    cursor: str | None,
    *filters: ColumnElement[bool],
    only: Sequence[QueryableAttribute[Any]] | None = None,
) -> tuple[Sequence[Record], str | None]:
    """List up to `size` of a team's records, newest first, and give the next page's cursor, or None on the last.

    With `only`, just those columns, the id and the date are loaded.
    """
    query = select(kind).where(kind.team == team, kind.own_rows(), *filters)
    query = query.order_by(kind.number.desc()).limit(size + 1)
    if only is not None:
        query = query.options(load_only(kind.id, kind.created_at, *only, raiseload=True))
    records = session.scalars(query if cursor is None else query.where(kind.number < int(cursor))).all()
    return records[:size], str(records[size - 1].number) if len(records) > size else None
