"""A large panel's monitor is kept in shards of its series. Every earlier monitor is one shard, whose number is 0."""

from typing import Any

import sqlalchemy as sa
from alembic import op

revision = "0008"
down_revision = "0007"


def _create(name: str, keys: list[sa.Column[int]], *others: sa.Column[Any]) -> None:
    op.create_table(
        name,
        sa.Column("certificate_id", sa.Text, nullable=False),
        *keys,
        *others,
        sa.Column("team", sa.Text, nullable=False),
        sa.PrimaryKeyConstraint("certificate_id", *(key.name for key in keys), name=f"pk_{name}"),
        sa.ForeignKeyConstraint(["certificate_id"], ["certificates.id"], name=f"fk_{name}_certificate_id"),
    )


def _whole(name: str, kind: type[sa.Integer] = sa.Integer) -> sa.Column[int]:
    return sa.Column(name, kind, nullable=False, autoincrement=False)


def _bytes(name: str) -> sa.Column[bytes]:
    return sa.Column(name, sa.LargeBinary, nullable=False)


def upgrade() -> None:
    _create(
        "monitor_shards",
        [_whole("shard")],
        *map(_whole, ("first_series", "row_count", "version")),
        sa.Column("changed_from", sa.BigInteger),
        sa.Column("latest_rows", sa.LargeBinary),
        *map(_bytes, ("record", "paths")),
    )
    _create("shard_checkpoints", [_whole("counted_through", sa.BigInteger), _whole("shard")], _bytes("record"))
    _create("shard_forecasts", [_whole("shard"), _whole("last_time", sa.BigInteger)], _bytes("data"))
    with op.batch_alter_table("observations") as table:
        table.add_column(sa.Column("shard", sa.Integer, nullable=False, server_default="0"))
        table.drop_constraint("pk_observations", type_="primary")
        table.create_primary_key("pk_observations", ["certificate_id", "shard", "last_time"])
