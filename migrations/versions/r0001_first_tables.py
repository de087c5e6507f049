"""Data sets, fits, certificates, monitors and blobs."""

from typing import Any

import sqlalchemy as sa
from alembic import op

revision = "0001"
down_revision = None

_INSTANT = sa.DateTime(timezone=True)


def _required(**kinds: Any) -> list[sa.Column[Any]]:
    return [sa.Column(name, kind, nullable=False) for name, kind in kinds.items()]


def _optional(**kinds: Any) -> list[sa.Column[Any]]:
    return [sa.Column(name, kind) for name, kind in kinds.items()]


def _create(name: str, key: list[str], *parts: Any) -> None:
    op.create_table(name, *_required(team=sa.Text), *parts, sa.PrimaryKeyConstraint(*key, name=f"pk_{name}"))


def _create_listed(name: str, *columns: sa.Column[Any]) -> None:
    common = _required(number=sa.BigInteger().with_variant(sa.Integer, "sqlite"), id=sa.Text, created_at=_INSTANT)
    _create(name, ["number"], *common, *columns, sa.UniqueConstraint("id", name=f"uq_{name}_id"))
    op.create_index(f"ix_{name}_team", name, ["team", "number"])


def _create_for_certificate(name: str, key: list[str], **kinds: Any) -> None:
    owner = sa.ForeignKeyConstraint(["certificate_id"], ["certificates.id"], name=f"fk_{name}_certificate_id")
    _create(name, ["certificate_id", *key], *_required(certificate_id=sa.Text, **kinds), owner)


def upgrade() -> None:
    _create_listed("datasets", *_required(sha256=sa.Text, upload=sa.JSON, description=sa.JSON, warnings=sa.JSON))
    _create_listed(
        "fits",
        *_required(dataset_id=sa.Text, spec=sa.JSON, rows=sa.JSON, warnings=sa.JSON),
        *_required(state=sa.Text, stage=sa.Text, fraction=sa.Double, attempts=sa.Integer, lapses=sa.Integer),
        *_optional(token=sa.Text, lease_until=sa.Double, device=sa.Text, backend=sa.Text),
        *_optional(started_at=_INSTANT, finished_at=_INSTANT),
        *_optional(error=sa.Text, certificate_id=sa.Text, model=sa.JSON, scores=sa.JSON),
    )
    op.create_index("ix_fits_state", "fits", ["state", "team"])
    op.create_index("ix_fits_started", "fits", ["team", "started_at"])
    op.create_index("ix_fits_dataset", "fits", ["dataset_id"])
    _create_listed("certificates", *_required(dataset_id=sa.Text, document=sa.JSON), *_optional(fit_id=sa.Text))
    _create(
        "ordinals",
        ["team", "file_sha256", "target_sha256"],
        *_required(file_sha256=sa.Text, target_sha256=sa.Text, issued=sa.Integer),
    )
    _create_for_certificate("monitors", [], watch=sa.JSON, latest_rows=sa.LargeBinary, version=sa.Integer)
    _create_for_certificate(
        "observations", ["last_time"], last_time=sa.BigInteger, first_time=sa.BigInteger, rows=sa.LargeBinary
    )
    _create(
        "blobs",
        ["owner", "kind", "position"],
        *_required(owner=sa.Text, kind=sa.Text, position=sa.Integer, data=sa.LargeBinary),
    )
