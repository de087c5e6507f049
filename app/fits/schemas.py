"""What the routes take and give, where the core has no document for it."""

from collections.abc import Sequence
from datetime import datetime
from typing import Annotated, Any, Generic, Literal, Self, TypeVar

from pydantic import BaseModel, Field, field_validator, model_validator
from sqlalchemy import ColumnElement
from sqlalchemy.orm import Session

from ergocert.core.certificate.document import MetricFacts, Scores
from ergocert.core.compute import Device
from ergocert.core.documents import Document
from ergocert.core.model.draws import Predictor, PredictorChoice
from ergocert.core.model.predict import SPREAD_NOTE
from ergocert.store import labels, tables, waits

Item = TypeVar("Item")
Row = dict[str, str | bool | int | float | None]

_LEAST_FRACTION_FOR_ESTIMATE = 0.1


class PageQuery(Document):
    limit: int = Field(default=50, ge=1, le=200)
    cursor: str | None = Field(default=None, pattern=r"^[0-9]{1,18}$", description="The `next` of the page before.")


class LabelledQuery(PageQuery):
    dataset: str | None = Field(default=None, pattern=r"^[a-z0-9_]{1,64}$", description="A data set's id.")
    label: list[Annotated[str, Field(max_length=401, pattern=r"^[^\x00]*=[^\x00]*$")]] = Field(
        default=[], max_length=10, description="name=value. If repeated, all must match."
    )

    @field_validator("label", mode="before")
    @classmethod
    def _explain_label(cls, pairs: list[str]) -> list[str]:
        if not all("=" in pair for pair in pairs):
            raise ValueError("Write it as name=value, such as ?label=team=ops.")
        return pairs

    def filters(self, kind: type[tables.Fit | tables.Certificate], team: str) -> list[ColumnElement[bool]]:
        return labels.having(kind, team, self.label) + ([kind.dataset_id == self.dataset] if self.dataset else [])


class FitsQuery(LabelledQuery):
    state: list[tables.State] = Field(default=[], max_length=10, description="If repeated, any may match.")


class Page(BaseModel, Generic[Item]):
    items: list[Item]
    next: str | None


class DatasetView(BaseModel):
    id: str
    name: str | None
    sha256: str
    created_at: datetime
    rows: int
    time: dict[str, Any] | None
    columns: list[dict[str, Any]]
    upload: dict[str, Any]
    warnings: list[str]

    @classmethod
    def of(cls, dataset: tables.Dataset) -> Self:
        own = {name: getattr(dataset, name) for name in ("id", "sha256", "created_at", "upload", "warnings")}
        return cls(name=dataset.upload["name"], **own, **dataset.description)


class Progress(BaseModel):
    stage: str
    fraction: float
    seconds_left: int | None = None
    waiting_for: str | None = None

    @classmethod
    def of(cls, fit: tables.Fit, waiting_for: str | None) -> Self:
        progress = cls(stage=fit.stage, fraction=fit.fraction, waiting_for=waiting_for)
        if fit.state == "running" and fit.started_at and fit.fraction >= _LEAST_FRACTION_FOR_ESTIMATE:
            progress.seconds_left = max(
                0, round((tables.now() - fit.started_at).total_seconds() * (1 / fit.fraction - 1))
            )
        return progress


class FitView(BaseModel):
    id: str
    state: tables.State
    done: bool
    spec: dict[str, Any]
    rows: dict[str, int]
    progress: Progress
    attempts: int
    device: str | None
    backend: str | None
    created_at: datetime
    started_at: datetime | None
    finished_at: datetime | None
    error: str | None
    warnings: list[str]
    certificate: str | None = Field(description="Its id, once the fit has succeeded.")
    model: dict[str, Any] | None
    scores: Scores | None = Field(description="Of the first target. The certificate has every target's.")
    diagnostics: dict[str, Any] | None

    @classmethod
    def all_of(cls, session: Session, fits: Sequence[tables.Fit]) -> list[Self]:
        reasons = waits.reasons(session, fits)
        return [cls.of(fit, reasons.get(fit.id)) for fit in fits]

    @classmethod
    def of(cls, fit: tables.Fit, waiting_for: str | None = None) -> Self:
        made = {
            "done": fit.state not in tables.UNFINISHED,
            "progress": Progress.of(fit, waiting_for),
            "certificate": fit.certificate_id,
        }
        return cls.model_validate({name: getattr(fit, name) for name in cls.model_fields.keys() - made} | made)


class DryRun(BaseModel):
    spec: dict[str, Any]
    rows: dict[str, int]
    metric: MetricFacts
    inputs: list[dict[str, Any]]
    warnings: list[str]


class SubmitQuery(Document):
    dry_run: bool = Field(default=False, description="Check and resolve the spec, and queue nothing.")
    device: Device | None = Field(default=None, description="Run only on this kind of worker. By default, on any.")


class WaitQuery(Document):
    wait: float = Field(default=0, ge=0, le=60, description="Seconds to hold the answer while the fit is not done.")


class DrawsQuery(Document):
    format: Literal["safetensors", "json"] = "safetensors"


class PredictRequest(PredictorChoice):
    rows: list[Row] | None = Field(
        default=None, min_length=1, description="A stretch of the table, to build lags from."
    )
    dataset: str | None = None

    @model_validator(mode="after")
    def _check_one(self) -> Self:
        if (self.rows is None) == (self.dataset is None):
            raise ValueError("Give either `rows` or `dataset`.")
        return self


class Prediction(BaseModel):
    time: str | int | None
    value: int | float | str | dict[str, float] | None
    probabilities: dict[str, float] | None
    spread: float | dict[str, float] | None = Field(description=SPREAD_NOTE)
    reason: str | None


class Predictions(BaseModel):
    predictor: Predictor
    spread_note: str = SPREAD_NOTE
    predictions: list[Prediction]


class Forecast(Prediction):
    predictor: Predictor
    horizon: int
    data_through: str | int
    spread_note: str


class ObservationsRequest(Document):
    rows: list[Row] = Field(min_length=1)
    first_row: int | None = Field(
        default=None,
        ge=1,
        le=2**53,
        description="With no time column: the first row's number, so that a resend counts once.",
    )


class ShareView(BaseModel):
    id: str
    certificate: str
    created_at: datetime

    @classmethod
    def of(cls, share: tables.Share) -> Self:
        return cls(id=share.id, certificate=share.certificate_id, created_at=share.created_at)


class NewShare(ShareView):
    url: str
