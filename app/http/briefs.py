"""These records hold the fields that the short views of fits, certificates and monitors share."""

from collections.abc import Mapping
from datetime import UTC, datetime
from typing import Any, get_args

from pydantic import BaseModel, Field

from ergocert.core.certificate.records.certificate import Headline
from ergocert.core.certificate.records.entry import State
from ergocert.core.metrics.metric import MetricFacts
from ergocert.core.monitor.promise_status import ENDED, PromiseState


class ShortQuestion(BaseModel):
    """The fields of a short view that identify a record and say what it predicts."""

    id: str
    created_at: datetime
    dataset: str
    dataset_name: str | None
    target: str | list[str]
    labels: dict[str, str]
    horizon: int
    steps: int


class ShortFindings(BaseModel):
    """A certificate's main findings for its first target. The certificate itself says what they rest on."""

    verdict: State | None = Field(default=None, description="Null with no requirements.")
    headline: Headline | None = None
    empirical: float | None = Field(default=None, description="What the headline's rows measured, capped.")
    metric: MetricFacts | None = None


class ShortFlags(BaseModel):
    """The fields of a short view that say whether a certificate or a monitor needs attention."""

    promise: PromiseState | None = Field(default=None, description="The gravest of its targets'. Null with none.")
    promise_expired: bool = Field(default=False, description="Its period is over, and it has not been renewed.")
    renewed_by: str | None = None
    stale: bool = Field(default=False, description="Rows have stopped coming to its monitor.")


def flags_of(brief: Mapping[str, Any], certificate_id: str | None = None) -> dict[str, Any]:
    """Work out the flags from a monitor's brief: for one certificate's promises, or else for the latest ones."""

    def has_passed(time: str | None) -> bool:
        return time is not None and datetime.fromisoformat(time) < datetime.now(UTC)

    promises = [
        one
        for one in brief.get("promises", [])
        if (one["certificate"] == certificate_id if certificate_id else not one["renewed_by"])
    ]
    current = [one for one in promises if not one["renewed_by"]]
    return {
        "promise": min((one["state"] for one in promises), key=get_args(PromiseState).index, default=None),
        "promise_expired": any(one["state"] in ENDED or has_passed(one["expires_at"]) for one in current),
        "renewed_by": promises[0]["renewed_by"] if promises and not current else None,
        "stale": has_passed(brief.get("stale_at")),
    }
