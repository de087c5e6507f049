"""Monitors that can be counted again and listed, data sets and fits with a parent, and webhooks."""

import sqlalchemy as sa
from alembic import op

revision = "0003"
down_revision = "0002"


def _listed(name: str) -> list[sa.schema.SchemaItem]:
    return [
        sa.Column("number", sa.BigInteger().with_variant(sa.Integer, "sqlite"), primary_key=True),
        sa.Column("id", sa.Text, nullable=False),
        sa.Column("team", sa.Text, nullable=False),
        sa.Column("created_at", sa.DateTime(timezone=True), nullable=False),
        sa.UniqueConstraint("id", name=f"uq_{name}_id"),
    ]


def upgrade() -> None:
    op.add_column("datasets", sa.Column("ancestors", sa.JSON))
    op.add_column("fits", sa.Column("parent_id", sa.Text))
    op.add_column("fits", sa.Column("switch", sa.JSON))
    op.add_column("monitors", sa.Column("standing", sa.Text))
    op.add_column("monitors", sa.Column("alarm", sa.Text, nullable=False, server_default="quiet"))
    op.create_table(
        "checkpoints",
        sa.Column("certificate_id", sa.Text, sa.ForeignKey("certificates.id"), primary_key=True),
        sa.Column("counted_through", sa.BigInteger, primary_key=True, autoincrement=False),
        sa.Column("team", sa.Text, nullable=False),
        sa.Column("state", sa.JSON, nullable=False),
    )
    op.create_table(
        "webhooks",
        *_listed("webhooks"),
        sa.Column("url", sa.Text, nullable=False),
        sa.Column("events", sa.JSON, nullable=False),
        sa.Column("secret", sa.Text, nullable=False),
    )
    op.create_index("ix_webhooks_team", "webhooks", ["team", "number"])
    op.create_table(
        "deliveries",
        *_listed("deliveries"),
        sa.Column("webhook_id", sa.Text, sa.ForeignKey("webhooks.id", ondelete="CASCADE"), nullable=False),
        sa.Column("event", sa.Text, nullable=False),
        sa.Column("payload", sa.Text, nullable=False),
        sa.Column("state", sa.Text, nullable=False),
        sa.Column("due_at", sa.Double, nullable=False),
        sa.Column("attempts", sa.Integer, nullable=False),
        sa.Column("log", sa.JSON, nullable=False),
    )
    op.create_index("ix_deliveries_due", "deliveries", ["state", "due_at"])
    op.create_index("ix_deliveries_webhook", "deliveries", ["webhook_id", "number"])
