"""The labels of specs, in a table of their own so that lists can be filtered by an index."""

from collections.abc import Iterable, Mapping

from sqlalchemy import ColumnElement, delete, select
from sqlalchemy.orm import Session

from ergocert.store.tables import Label, Listed


def attach(session: Session, owner: Listed, labels: Mapping[str, str]) -> None:
    pairs = {f"{name}={value}" for name, value in labels.items()}
    session.add_all(Label(team=owner.team, owner=owner.id, pair=pair) for pair in pairs)


def remove(session: Session, owner: Listed) -> None:
    session.execute(delete(Label).where(Label.owner == owner.id))


def having(kind: type[Listed], team: str, pairs: Iterable[str]) -> list[ColumnElement[bool]]:
    return [kind.id.in_(select(Label.owner).where(Label.team == team, Label.pair == pair)) for pair in pairs]
