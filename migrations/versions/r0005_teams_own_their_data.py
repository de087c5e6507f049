"""Read-only keys, links that expire, a team's own quota, and what deletions and webhooks must remember.

Existing keys can still write, and existing links get no expiry.
"""

import sqlalchemy as sa
from alembic import op

revision = "0005"
down_revision = "0004"


def _copy_time_zones() -> None:
    """Lists show dates on each data set's own clock, so its short form and its certificates' get the zone."""
    connection = op.get_bind()
    datasets = sa.table("datasets", sa.column("id"), sa.column("description", sa.JSON), sa.column("brief", sa.JSON))
    certificates = sa.table("certificates", sa.column("id"), sa.column("dataset_id"), sa.column("brief", sa.JSON))
    zone = datasets.c.description[("time", "timezone")].as_string()
    for table, dataset_id in ((datasets, datasets.c.id), (certificates, certificates.c.dataset_id)):
        zoned = sa.select(table.c.id, table.c.brief, zone).where(datasets.c.id == dataset_id, zone.is_not(None))
        for record_id, brief, name in connection.execute(zoned).all():
            connection.execute(table.update().where(table.c.id == record_id).values(brief=brief | {"timezone": name}))


def upgrade() -> None:
    _copy_time_zones()
    op.add_column("keys", sa.Column("read_only", sa.Boolean, nullable=False, server_default=sa.false()))
    op.add_column("shares", sa.Column("expires_at", sa.DateTime(timezone=True)))
    op.add_column("datasets", sa.Column("deleted_at", sa.DateTime(timezone=True)))
    op.add_column("webhooks", sa.Column("disabled_at", sa.DateTime(timezone=True)))
    op.add_column("webhooks", sa.Column("paused_until", sa.Double))
    op.add_column("certificates", sa.Column("size", sa.Integer))
    op.execute("UPDATE certificates SET size = length(CAST(document AS text))")
    op.create_index("ix_certificates_size", "certificates", ["team", "size"])
    op.create_table(
        "quotas",
        sa.Column("team", sa.Text, nullable=False),
        sa.Column("max_stored_bytes", sa.BigInteger, nullable=False),
        sa.PrimaryKeyConstraint("team", name="pk_quotas"),
    )
