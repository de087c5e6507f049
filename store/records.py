"""Fetching and listing one team's data sets, fits or certificates."""

import re
from collections.abc import Sequence
from typing import TypeVar

from sqlalchemy import ColumnElement, select
from sqlalchemy.orm import Session

from ergocert.core.errors import NotFoundError, quote
from ergocert.store.tables import Listed

Record = TypeVar("Record", bound=Listed)


def get(session: Session, kind: type[Record], team: str, record_id: str, lock: bool = False) -> Record:
    """Another team's record looks just like one that never was."""
    query = select(kind).where(kind.team == team, kind.id == record_id)
    is_an_id = re.fullmatch(r"\w{1,64}", record_id, re.ASCII)
    if not is_an_id or (record := session.scalar(query.with_for_update() if lock else query)) is None:
        raise NotFoundError(f"There is no {kind.noun} {quote(record_id)}. List them at /v1/{kind.__tablename__}.")
    return record


def page(
    session: Session, kind: type[Record], team: str, size: int, cursor: str | None, *filters: ColumnElement[bool]
) -> tuple[Sequence[Record], str | None]:
    """Newest first, with the cursor of the next page."""
    query = select(kind).where(kind.team == team, *filters).order_by(kind.number.desc()).limit(size + 1)
    records = session.scalars(query if cursor is None else query.where(kind.number < int(cursor))).all()
    return records[:size], str(records[size - 1].number) if len(records) > size else None
