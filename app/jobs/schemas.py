"""This module defines a job as the routes give it."""

from datetime import datetime
from typing import Self

from pydantic import BaseModel, Field

from ergocert.store import tables


class JobView(BaseModel):
    """A job that certifies your own model in the background."""

    id: str
    state: tables.State
    done: bool
    dataset: str
    waiting_for: str | None
    attempts: int
    created_at: datetime
    started_at: datetime | None
    finished_at: datetime | None
    error: str | None
    certificate: str | None = Field(description="Its id, once the job has succeeded.")

    @classmethod
    def of(cls, job: tables.StoredFit, waiting_for: str | None = None) -> Self:
        """Build the view of a stored job. `waiting_for` says why it has not started."""
        made = {"done": job.state not in tables.UNFINISHED, "waiting_for": waiting_for}
        named = {"dataset": job.dataset_id, "certificate": job.certificate_id}
        stored = {name: getattr(job, name) for name in cls.model_fields.keys() - made - named.keys()}
        return cls.model_validate(stored | made | named)
