"""The short form of each record, for lists and searches, and jobs that certify an own model."""

from collections.abc import Callable, Sequence
from typing import Any

import sqlalchemy as sa
from alembic import op

from ergocert.store import briefs
from ergocert.store.tables import Json

revision = "0004"
down_revision = "0003"

_ROWS_AT_ONCE = 100


def _add_briefs(name: str, sources: Sequence[sa.ColumnClause[Any]], brief_of: Callable[..., Json]) -> None:
    op.add_column(name, sa.Column("brief", sa.JSON))
    op.add_column(name, sa.Column("search_text", sa.Text))
    table = sa.table(name, sa.column("number"), sa.column("brief", sa.JSON), sa.column("search_text"), *sources)
    connection, last = op.get_bind(), 0
    ordered = sa.select(table.c.number, *sources).order_by(table.c.number).limit(_ROWS_AT_ONCE)
    while rows := connection.execute(ordered.where(table.c.number > last)).all():
        filled = [{"row": number, **briefs.columns(brief_of(*values))} for number, *values in rows]
        connection.execute(table.update().where(table.c.number == sa.bindparam("row")), filled)
        last = rows[-1].number


def upgrade() -> None:
    names: dict[str, str | None] = {}

    def of_dataset(dataset_id: str, upload: Json, description: Json) -> Json:
        names[dataset_id] = upload.get("name")
        return briefs.of_dataset(upload, description)

    def of_certificate(dataset_id: str, document: Json) -> Json:
        names.setdefault(dataset_id, document["dataset"].get("name"))
        return briefs.of_certificate(document)

    def of_fit(dataset_id: str, spec: Json) -> Json:
        return briefs.of_spec(spec, names.get(dataset_id))

    _add_briefs(
        "datasets", [sa.column("id"), sa.column("upload", sa.JSON), sa.column("description", sa.JSON)], of_dataset
    )
    _add_briefs("certificates", [sa.column("dataset_id"), sa.column("document", sa.JSON)], of_certificate)
    _add_briefs("fits", [sa.column("dataset_id"), sa.column("spec", sa.JSON)], of_fit)
    op.add_column("monitors", sa.Column("brief", sa.JSON))
    op.add_column("fits", sa.Column("kind", sa.Text, nullable=False, server_default="fit"))
