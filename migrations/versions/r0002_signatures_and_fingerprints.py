"""Signatures with their keys, and the fingerprints by which certificates on the same rows are counted."""

import sqlalchemy as sa
from alembic import op

revision = "0002"
down_revision = "0001"


def upgrade() -> None:
    op.add_column("certificates", sa.Column("signature", sa.JSON))
    op.create_table(
        "signing_keys",
        sa.Column("id", sa.Text, primary_key=True),
        sa.Column("public_key", sa.Text, nullable=False),
        sa.Column("created_at", sa.DateTime(timezone=True), nullable=False),
    )
    op.create_table(
        "fingerprints",
        sa.Column("team", sa.Text, primary_key=True),
        sa.Column("number", sa.BigInteger, primary_key=True, autoincrement=False),
        sa.Column("file_sha256", sa.Text, primary_key=True),
        sa.Column("target_sha256", sa.Text, primary_key=True),
    )
