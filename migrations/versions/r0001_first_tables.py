"""The first schema."""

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


def _create_listed(name: str, *parts: Any) -> None:
    common = _required(number=sa.BigInteger().with_variant(sa.Integer, "sqlite"), id=sa.Text, created_at=_INSTANT)
    _create(name, ["number"], *common, *parts, sa.UniqueConstraint("id", name=f"uq_{name}_id"))
    op.create_index(f"ix_{name}_team", name, ["team", "number"])


def _of_certificate(name: str) -> list[Any]:
    owner = sa.ForeignKeyConstraint(["certificate_id"], ["certificates.id"], name=f"fk_{name}_certificate_id")
    return [*_required(certificate_id=sa.Text), owner]


def upgrade() -> None:
    _create_listed("datasets", *_required(sha256=sa.Text, upload=sa.JSON, description=sa.JSON, warnings=sa.JSON))
    _create_listed(
        "fits",
        *_required(dataset_id=sa.Text, spec=sa.JSON, rows=sa.JSON, warnings=sa.JSON),
        *_required(state=sa.Text, stage=sa.Text, fraction=sa.Double, attempts=sa.Integer, lapses=sa.Integer),
        *_optional(token=sa.Text, lease_until=sa.Double, device=sa.Text, backend=sa.Text),
        *_optional(started_at=_INSTANT, finished_at=_INSTANT),
        *_optional(error=sa.Text, certificate_id=sa.Text, model=sa.JSON, scores=sa.JSON, diagnostics=sa.JSON),
    )
    op.create_index("ix_fits_state", "fits", ["state", "team", "number"])
    op.create_index("ix_fits_started", "fits", ["team", "started_at"])
    op.create_index("ix_fits_dataset", "fits", ["dataset_id"])
    _create_listed("certificates", *_required(dataset_id=sa.Text, document=sa.JSON), *_optional(fit_id=sa.Text))
    op.create_index("ix_certificates_dataset", "certificates", ["dataset_id"])
    _create(
        "ordinals",
        ["team", "file_sha256", "target_sha256"],
        *_required(file_sha256=sa.Text, target_sha256=sa.Text, issued=sa.Integer),
    )
    _create(
        "monitors",
        ["certificate_id"],
        *_of_certificate("monitors"),
        *_required(watch=sa.JSON, latest_rows=sa.LargeBinary, version=sa.Integer),
    )
    _create(
        "observations",
        ["certificate_id", "last_time"],
        *_of_certificate("observations"),
        *_required(last_time=sa.BigInteger, first_time=sa.BigInteger, rows=sa.LargeBinary, size=sa.Integer),
    )
    op.create_index("ix_observations_team", "observations", ["team", "size"])
    _create(
        "blobs",
        ["owner", "kind", "position"],
        *_required(owner=sa.Text, kind=sa.Text, position=sa.Integer, data=sa.LargeBinary, size=sa.Integer),
    )
    op.create_index("ix_blobs_team", "blobs", ["team", "size"])
    _create("drafts", ["owner"], *_required(owner=sa.Text, created_at=_INSTANT))
    _create_listed(
        "shares",
        *_of_certificate("shares"),
        *_required(salt=sa.Text, token_sha256=sa.Text),
        sa.UniqueConstraint("token_sha256", name="uq_shares_token_sha256"),
    )
    _create("labels", ["owner", "pair"], *_required(owner=sa.Text, pair=sa.Text))
    op.create_index("ix_labels_pair", "labels", ["team", "pair"])
    _create(
        "keys",
        ["id"],
        *_required(id=sa.Text, sha256=sa.Text, created_at=_INSTANT),
        *_optional(revoked_at=_INSTANT),
        sa.UniqueConstraint("sha256", name="uq_keys_sha256"),
    )
    _create(
        "receipts",
        ["team", "key_sha256"],
        *_required(key_sha256=sa.Text, request_sha256=sa.Text, record_id=sa.Text, created_at=_INSTANT),
    )
    op.create_index("ix_receipts_created", "receipts", ["team", "created_at"])
    op.create_table(
        "workers",
        *_required(id=sa.Text, host=sa.Text, device=sa.Text, can_be_woken=sa.Boolean, present_until=sa.Double),
        sa.PrimaryKeyConstraint("id", name="pk_workers"),
    )
