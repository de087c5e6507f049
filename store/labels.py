"""This keeps the labels of specs in a table of their own, so that lists can be filtered by an index."""

from collections.abc import Iterable, Mapping

from sqlalchemy import ColumnElement, delete, select
from sqlalchemy.orm import Session

from ergocert.store.tables import Label, Listed, StoredCertificate, StoredFit


def attach(session: Session, owner: Listed, labels: Mapping[str, str]) -> None:
    """Store the labels of a fit or a certificate."""
    pairs = {f"{name}={value}" for name, value in labels.items()}
    session.add_all(Label(team=owner.team, owner=owner.id, pair=pair) for pair in pairs)


def remove(session: Session, owner: Listed) -> None:
    """Delete the labels of a fit or a certificate."""
    session.execute(delete(Label).where(Label.owner == owner.id))


def having(
    kind: type[StoredFit | StoredCertificate], team: str, pairs: Iterable[str], dataset_id: str | None
) -> list[ColumnElement[bool]]:
    """Make filters for the records that have all these `name=value` labels and, if one is given, this data set."""
    labelled = [kind.id.in_(select(Label.owner).where(Label.team == team, Label.pair == pair)) for pair in pairs]
    return [*labelled, *([kind.dataset_id == dataset_id] if dataset_id else [])]
