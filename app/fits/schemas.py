"""These records are what the routes of fits take and give."""

from datetime import datetime
from typing import Literal, Self

from pydantic import BaseModel, Field

from ergocert.app.http.briefs import ShortFindings, ShortQuestion
from ergocert.app.http.lists import LabelledQuery
from ergocert.core.compute import Device
from ergocert.core.documents import WRITTEN_BY_ERGOCERT, Document
from ergocert.core.features.feature import FeatureFacts
from ergocert.core.fitting.result import Diagnostics, FittedModelFacts
from ergocert.core.fitting.switch import Switch
from ergocert.core.metrics.metric import MetricFacts
from ergocert.core.metrics.scores import Scores
from ergocert.core.model.draws import Header
from ergocert.core.origins.split import RowCounts
from ergocert.core.spec import Spec
from ergocert.store import tables

_LEAST_FRACTION_FOR_ESTIMATE = 0.1


class FitsQuery(LabelledQuery):
    """The filters for a list of fits."""

    state: list[tables.State] = Field(default=[], max_length=10, description="If repeated, any may match.")


class Progress(BaseModel):
    """How far a fit has come, and what it waits for if it is queued."""

    stage: str
    fraction: float
    seconds_left: int | None = None
    waiting_for: str | None = None

    @classmethod
    def of(cls, fit: tables.StoredFit, waiting_for: str | None) -> Self:
        """Read a fit's progress, and estimate the seconds left if it is running and far enough along."""
        progress = cls(stage=fit.stage, fraction=fit.fraction, waiting_for=waiting_for)
        is_alive = fit.state == "running" and (fit.lease_until or 0) >= tables.now().timestamp()
        if is_alive and fit.started_at and fit.fraction >= _LEAST_FRACTION_FOR_ESTIMATE:
            progress.seconds_left = max(
                0, round((tables.now() - fit.started_at).total_seconds() * (1 / fit.fraction - 1))
            )
        return progress


class FitView(BaseModel):
    """A fit: its spec, its state and, once it has succeeded, its results."""

    id: str
    state: tables.State
    done: bool
    spec: Spec
    rows: RowCounts | None = Field(description="Null until a worker has prepared a fit to a large data set.")
    progress: Progress
    attempts: int
    device: str | None
    backend: str | None
    created_at: datetime
    started_at: datetime | None
    finished_at: datetime | None
    error: str | None
    warnings: list[str]
    certificate: str | None = Field(description="Its id, once the fit has succeeded and until it is deleted.")
    model: FittedModelFacts | None
    scores: Scores | None = Field(description="Of the first target. The certificate has every target's.")
    diagnostics: Diagnostics | None
    parent: str | None = Field(default=None, description="The fit that this is a refit of.")
    switch: Switch | None = Field(default=None, description="Of a refit that has succeeded: whether to use it.")

    @classmethod
    def of(cls, fit: tables.StoredFit, waiting_for: str | None = None) -> Self:
        """Build the full view of a stored fit. `waiting_for` says why it has not started."""
        made = {
            "done": fit.state not in tables.UNFINISHED,
            "progress": Progress.of(fit, waiting_for),
            "certificate": fit.certificate_id,
            "parent": fit.parent_id,
            "rows": fit.rows or None,
        }
        fields = {name: getattr(fit, name) for name in cls.model_fields.keys() - made} | made
        return cls.model_validate(fields, context=WRITTEN_BY_ERGOCERT)


class ShortFit(ShortFindings, ShortQuestion):
    """A fit in short, as a list gives it with `view=short`. Its findings are null until it has succeeded."""

    state: tables.State
    done: bool
    parent: str | None
    certificate: str | None

    @classmethod
    def of(cls, fit: tables.StoredFit, findings: tables.Json) -> Self:
        """Build the short view from a fit's stored summary and `findings`, which is its certificate's summary."""
        own: tables.Json = {
            "id": fit.id,
            "created_at": fit.created_at,
            "dataset": fit.dataset_id,
            "parent": fit.parent_id,
        }
        own |= {"state": fit.state, "done": fit.state not in tables.UNFINISHED, "certificate": fit.certificate_id}
        return cls.model_validate(findings | fit.brief | own, context=WRITTEN_BY_ERGOCERT)


class DryRun(BaseModel):
    """What a fit would use: the spec with its defaults filled in, the rows, the metric and the inputs.

    For a large data set only a worker finds these out, so the spec is as it was sent, and the rest are null.
    """

    spec: Spec
    rows: RowCounts | None
    metric: MetricFacts | None
    inputs: list[FeatureFacts] | None
    warnings: list[str]


class SubmitQuery(Document):
    """The options for submitting a fit."""

    dry_run: bool = Field(default=False, description="Check and resolve the spec, and queue nothing.")
    device: Device | None = Field(default=None, description="Run only on this kind of worker. By default, on any.")


class DrawsQuery(Document):
    """The format in which to download a fit's draws."""

    format: Literal["safetensors", "json"] = "safetensors"


class Draws(Header):
    """A fit's draws as JSON, with the header and the tensors of its safetensors file."""

    weights: list[list[float]]
    masses: list[float] = Field(alias="W")
    log_w: list[float]
    runs: list[int]
    log_zs: list[float]
