"""These are the database's tables. A change here needs a migration."""

import secrets
from datetime import UTC, datetime
from typing import Any, ClassVar, Literal

from sqlalchemy import (
    JSON,
    BigInteger,
    ColumnElement,
    DateTime,
    Dialect,
    Double,
    ForeignKey,
    Index,
    Integer,
    MetaData,
    Text,
    TypeDecorator,
    false,
    true,
)
from sqlalchemy.orm import DeclarativeBase, Mapped, mapped_column

DEFAULT_TEAM = "default"

State = Literal["queued", "running", "succeeded", "failed", "cancelled"]
UNFINISHED: tuple[State, ...] = ("queued", "running")

Json = dict[str, Any]


def new_id(prefix: str) -> str:
    """Make a random id with a prefix that tells its kind, such as `fit_` and 24 hexadecimal digits."""
    return f"{prefix}_{secrets.token_hex(12)}"


def now() -> datetime:
    """Give the present time in UTC."""
    return datetime.now(UTC)


class Instant(TypeDecorator[datetime]):
    """This column type always reads back in UTC. SQLite forgets the zone, and Postgres answers in the session's."""

    impl = DateTime(timezone=True)
    cache_ok = True

    def process_result_value(self, value: datetime | None, dialect: Dialect) -> datetime | None:
        return value and (value.astimezone(UTC) if value.tzinfo else value.replace(tzinfo=UTC))


class Base(DeclarativeBase):
    """This is the base of every table, which sets the names of constraints and the types of columns."""

    metadata = MetaData(
        naming_convention={
            "pk": "pk_%(table_name)s",
            "fk": "fk_%(table_name)s_%(column_0_name)s",
            "uq": "uq_%(table_name)s_%(column_0_name)s",
        }
    )
    # JSON, not JSONB: the order of a spec's inputs matters.
    type_annotation_map: ClassVar = {
        str: Text,
        float: Double,
        datetime: Instant,
        Json: JSON,
        list[str]: JSON,
        State: Text,
    }


class Owned(Base):
    """This is the base of the tables whose rows belong to a team."""

    __abstract__ = True

    team: Mapped[str]


class Listed(Owned):
    """This is the base of the records that users list and fetch by id. `number` gives the order of creation."""

    __abstract__ = True
    noun: ClassVar[str]

    number: Mapped[int] = mapped_column(BigInteger().with_variant(Integer, "sqlite"), primary_key=True)
    id: Mapped[str] = mapped_column(unique=True)
    created_at: Mapped[datetime] = mapped_column(default=now)

    @classmethod
    def plural(cls) -> str:
        """Give the plural name of this kind of record, as it appears in its route."""
        return str(cls.__tablename__)

    @classmethod
    def own_rows(cls) -> ColumnElement[bool]:
        """Select the rows of this kind of record, where several kinds share a table."""
        column = cls.__mapper__.polymorphic_on
        return true() if column is None else column == cls.__mapper__.polymorphic_identity


class Briefed(Listed):
    """This is the base of the records that store a short form for lists and searches, which `briefs` makes."""

    __abstract__ = True

    # SQLite can add no column that is never null, unless it has a default.
    brief: Mapped[Json] = mapped_column(nullable=True)
    search_text: Mapped[str] = mapped_column(nullable=True)


class Dataset(Briefed):
    """This row describes an uploaded data set. Its file and its table are stored in chunks."""

    __tablename__ = "datasets"
    __table_args__ = (Index("ix_datasets_team", "team", "number"),)
    noun = "data set"

    sha256: Mapped[str]
    upload: Mapped[Json]
    description: Mapped[Json]
    warnings: Mapped[list[str]]
    ancestors: Mapped[list[str] | None]  # whose stored tables come before its own, the parent last
    # A deleted data set is hidden, and its row stays only while a fit of it could be refitted.
    deleted_at: Mapped[datetime | None]

    @classmethod
    def own_rows(cls) -> ColumnElement[bool]:
        """Select the data sets that have not been deleted."""
        return cls.deleted_at.is_(None)


class StoredFit(Briefed):
    """This row holds a fit's spec, its progress and its results.

    It names its data set with no foreign key, since it can outlive it.
    """

    __tablename__ = "fits"
    __table_args__ = (
        Index("ix_fits_team", "team", "number"),
        Index("ix_fits_state", "state", "team", "number"),
        Index("ix_fits_started", "team", "started_at"),
        Index("ix_fits_dataset", "dataset_id"),
    )
    __mapper_args__ = {"polymorphic_on": "kind", "polymorphic_identity": "fit"}
    noun = "fit"

    kind: Mapped[str] = mapped_column(server_default="fit")
    dataset_id: Mapped[str]
    spec: Mapped[Json]
    rows: Mapped[Json]  # empty while a job on a large data set waits for a worker to prepare it
    warnings: Mapped[list[str]]

    state: Mapped[State] = mapped_column(default="queued")
    stage: Mapped[str] = mapped_column(default="queued")
    fraction: Mapped[float] = mapped_column(default=0.0)
    attempts: Mapped[int] = mapped_column(default=0)
    lapses: Mapped[int] = mapped_column(default=0)  # attempts whose worker was lost
    token: Mapped[str | None]
    lease_until: Mapped[float | None]  # seconds since 1970, by the database's clock
    device: Mapped[str | None]
    backend: Mapped[str | None]
    started_at: Mapped[datetime | None]
    finished_at: Mapped[datetime | None]

    error: Mapped[str | None]
    certificate_id: Mapped[str | None]
    model: Mapped[Json | None]
    scores: Mapped[Json | None]
    diagnostics: Mapped[Json | None]
    parent_id: Mapped[str | None]  # of a refit
    switch: Mapped[Json | None]


class CertificateJob(StoredFit):
    """This is a job that certifies a user's own model. It waits in the fits' queue, under the same leases."""

    __mapper_args__ = {"polymorphic_identity": "certificate"}
    noun = "job"

    @classmethod
    def plural(cls) -> str:
        return "jobs"


class CountingJob(StoredFit):
    """This job counts a large monitor's changed rows. Its `spec` names the `monitor`, and its row goes on success."""

    __mapper_args__ = {"polymorphic_identity": "counting"}
    noun = "job"


class Piece(Base):
    """This is a piece of a running fit that another worker may take, under a lease of its own."""

    __tablename__ = "pieces"

    fit_id: Mapped[str] = mapped_column(ForeignKey(StoredFit.id, ondelete="CASCADE"), primary_key=True)
    name: Mapped[str] = mapped_column(primary_key=True)
    token: Mapped[str | None]
    lease_until: Mapped[float | None]


class StoredCertificate(Briefed):
    """This row holds an issued certificate's JSON, which never changes, and its signature."""

    __tablename__ = "certificates"
    __table_args__ = (
        Index("ix_certificates_team", "team", "number"),
        Index("ix_certificates_dataset", "dataset_id"),
        Index("ix_certificates_size", "team", "size"),
    )
    noun = "certificate"

    dataset_id: Mapped[str]
    fit_id: Mapped[str | None]
    document: Mapped[Json]
    signature: Mapped[Json | None]
    size: Mapped[int] = mapped_column(nullable=True)  # of the document, in bytes


class SigningKey(Base):
    """This row holds the public half of a key that signs certificates. The private half is in a file."""

    __tablename__ = "signing_keys"

    id: Mapped[str] = mapped_column(primary_key=True)
    public_key: Mapped[str]
    created_at: Mapped[datetime] = mapped_column(default=now)


class Share(Listed):
    """This is a link that lets anyone who has its token read one certificate's report."""

    __tablename__ = "shares"
    __table_args__ = (Index("ix_shares_team", "team", "number"),)
    noun = "link"

    certificate_id: Mapped[str] = mapped_column(ForeignKey(StoredCertificate.id))
    salt: Mapped[str]
    token_sha256: Mapped[str] = mapped_column(unique=True)
    expires_at: Mapped[datetime | None]  # null in a link that was made before links expired


class Label(Owned):
    """This is one `name=value` label of a fit or a certificate."""

    __tablename__ = "labels"
    __table_args__ = (Index("ix_labels_pair", "team", "pair"),)

    owner: Mapped[str] = mapped_column(primary_key=True)
    pair: Mapped[str] = mapped_column(primary_key=True)  # name=value


class Ordinal(Base):
    """This counts the certificates that a team was ever issued for one file and one target."""

    __tablename__ = "ordinals"

    team: Mapped[str] = mapped_column(primary_key=True)
    file_sha256: Mapped[str] = mapped_column(primary_key=True)
    target_sha256: Mapped[str] = mapped_column(primary_key=True)
    issued: Mapped[int]


class Fingerprint(Base):
    """This is one number of the fingerprint of an `Ordinal`'s rows. Files that share rows share such numbers."""

    __tablename__ = "fingerprints"

    team: Mapped[str] = mapped_column(primary_key=True)
    number: Mapped[int] = mapped_column(BigInteger, primary_key=True)
    file_sha256: Mapped[str] = mapped_column(primary_key=True)
    target_sha256: Mapped[str] = mapped_column(primary_key=True)


class Monitor(Owned):
    """This row holds a monitor's present state and latest rows. `version` tells when another post came first."""

    __tablename__ = "monitors"

    certificate_id: Mapped[str] = mapped_column(ForeignKey(StoredCertificate.id), primary_key=True)
    state: Mapped[Json] = mapped_column("watch")
    latest_rows: Mapped[bytes]  # Parquet. With shards, only each series' last outcome and the rows that are not counted
    version: Mapped[int] = mapped_column(default=0)
    # Copies from `state`, for lists and metrics.
    standing: Mapped[str | None] = mapped_column(default="undecided")
    alarm: Mapped[str] = mapped_column(default="quiet", server_default="quiet")
    brief: Mapped[Json | None]


class Checkpoint(Owned):
    """This is an earlier state of a monitor, from which a late or corrected row is counted again."""

    __tablename__ = "checkpoints"

    certificate_id: Mapped[str] = mapped_column(ForeignKey(StoredCertificate.id), primary_key=True)
    counted_through: Mapped[int] = mapped_column(BigInteger, primary_key=True)
    state: Mapped[Json]


class MonitorShard(Owned):
    """This holds what a large panel's monitor keeps for one shard of its series. A smaller monitor has no such row."""

    __tablename__ = "monitor_shards"

    certificate_id: Mapped[str] = mapped_column(ForeignKey(StoredCertificate.id), primary_key=True)
    shard: Mapped[int] = mapped_column(primary_key=True)
    first_series: Mapped[int]
    row_count: Mapped[int]  # of its latest rows
    changed_from: Mapped[int | None] = mapped_column(BigInteger)  # the time of its first change that is not counted
    version: Mapped[int] = mapped_column(default=0)
    latest_rows: Mapped[bytes | None] = mapped_column(deferred=True)  # Parquet, or null while they are the certified
    record: Mapped[bytes] = mapped_column(deferred=True)  # of any intervals and quantiles, as Parquet
    paths: Mapped[bytes] = mapped_column(deferred=True)  # its forecasts, or empty if no worker has made them


class ShardCheckpoint(Owned):
    """This is a shard's `record` as it was at one of its monitor's checkpoints."""

    __tablename__ = "shard_checkpoints"

    certificate_id: Mapped[str] = mapped_column(ForeignKey(StoredCertificate.id), primary_key=True)
    counted_through: Mapped[int] = mapped_column(BigInteger, primary_key=True)
    shard: Mapped[int] = mapped_column(primary_key=True)
    record: Mapped[bytes]


class ShardForecasts(Owned):
    """This holds the forecasts of a stretch of one shard's posted outcomes. Other shards' changes leave them."""

    __tablename__ = "shard_forecasts"

    certificate_id: Mapped[str] = mapped_column(ForeignKey(StoredCertificate.id), primary_key=True)
    shard: Mapped[int] = mapped_column(primary_key=True)
    last_time: Mapped[int] = mapped_column(BigInteger, primary_key=True)
    data: Mapped[bytes]


class Webhook(Listed):
    """This is a URL to which a team wants some events sent, with the secret that signs them."""

    __tablename__ = "webhooks"
    __table_args__ = (Index("ix_webhooks_team", "team", "number"),)
    noun = "webhook"

    url: Mapped[str]
    events: Mapped[list[str]]
    secret: Mapped[str]
    disabled_at: Mapped[datetime | None]  # when its receiver answered 410
    paused_until: Mapped[float | None]  # as its receiver asked in Retry-After, by the database's clock


class Delivery(Listed):
    """This is one event to be sent to one webhook. Its id is the message's, at every attempt."""

    __tablename__ = "deliveries"
    __table_args__ = (
        Index("ix_deliveries_due", "state", "due_at"),
        Index("ix_deliveries_webhook", "webhook_id", "number"),
    )
    noun = "delivery"

    webhook_id: Mapped[str] = mapped_column(ForeignKey(Webhook.id, ondelete="CASCADE"))
    event: Mapped[str]
    payload: Mapped[str]
    state: Mapped[str] = mapped_column(default="pending")
    due_at: Mapped[float] = mapped_column(default=0.0)  # by the database's clock
    attempts: Mapped[int] = mapped_column(default=0)
    log: Mapped[list[Json]] = mapped_column(JSON, default=list)


class Observations(Owned):
    """This holds a stretch of one shard's rows. The first has the certificate's own latest rows, and never changes."""

    __tablename__ = "observations"
    __table_args__ = (Index("ix_observations_team", "team", "size"),)

    certificate_id: Mapped[str] = mapped_column(ForeignKey(StoredCertificate.id), primary_key=True)
    shard: Mapped[int] = mapped_column(primary_key=True, server_default="0")
    last_time: Mapped[int] = mapped_column(BigInteger, primary_key=True)
    first_time: Mapped[int] = mapped_column(BigInteger)
    rows: Mapped[bytes]  # Parquet
    size: Mapped[int]


class Chunk(Owned):
    """This is one piece of a large value, such as a data set's file or a fit's draws."""

    __tablename__ = "blobs"
    __table_args__ = (Index("ix_blobs_team", "team", "size"),)

    owner: Mapped[str] = mapped_column(primary_key=True)
    kind: Mapped[str] = mapped_column(primary_key=True)
    position: Mapped[int] = mapped_column(primary_key=True)
    data: Mapped[bytes]
    size: Mapped[int]


class Draft(Owned):
    """This marks the chunks that are being written for a record which does not exist yet."""

    __tablename__ = "drafts"

    owner: Mapped[str] = mapped_column(primary_key=True)
    created_at: Mapped[datetime] = mapped_column(default=now)


class Key(Owned):
    """This is a team's API key, of which only the hash is stored."""

    __tablename__ = "keys"

    id: Mapped[str] = mapped_column(primary_key=True)
    sha256: Mapped[str] = mapped_column(unique=True)
    created_at: Mapped[datetime] = mapped_column(default=now)
    revoked_at: Mapped[datetime | None]
    read_only: Mapped[bool] = mapped_column(default=False, server_default=false())


class Quota(Base):
    """This is a team's own limit on storage, which takes the place of ERGOCERT_MAX_STORED_BYTES."""

    __tablename__ = "quotas"

    team: Mapped[str] = mapped_column(primary_key=True)
    max_stored_bytes: Mapped[int] = mapped_column(BigInteger)


class IdempotencyRecord(Base):
    """This remembers which record a request with an Idempotency-Key created."""

    __tablename__ = "receipts"
    __table_args__ = (Index("ix_receipts_created", "team", "created_at"),)

    team: Mapped[str] = mapped_column(primary_key=True)
    key_sha256: Mapped[str] = mapped_column(primary_key=True)
    request_sha256: Mapped[str]
    record_id: Mapped[str]
    created_at: Mapped[datetime] = mapped_column(default=now)


class Worker(Base):
    """This row says that a worker is running, on which host and kind of device, and until when that holds."""

    __tablename__ = "workers"

    id: Mapped[str] = mapped_column(primary_key=True)
    host: Mapped[str]
    device: Mapped[str]
    can_be_woken: Mapped[bool]  # False while its broker is out of reach
    present_until: Mapped[float] = mapped_column(default=0.0)  # by the database's clock
