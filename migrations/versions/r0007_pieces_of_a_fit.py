"""The pieces of a running fit that other workers may take."""

import sqlalchemy as sa
from alembic import op

revision = "0007"
down_revision = "0006"


def upgrade() -> None:
    op.create_table(
        "pieces",
        sa.Column("fit_id", sa.Text, nullable=False),
        sa.Column("name", sa.Text, nullable=False),
        sa.Column("token", sa.Text),
        sa.Column("lease_until", sa.Double),
        sa.PrimaryKeyConstraint("fit_id", "name", name="pk_pieces"),
        sa.ForeignKeyConstraint(["fit_id"], ["fits.id"], name="fk_pieces_fit_id", ondelete="CASCADE"),
    )
