"""These records are what the routes of certificates take and give."""

from typing import Literal, Self

from pydantic import Field

from ergocert.app.http.briefs import ShortFindings, ShortFlags, ShortQuestion, flags_of
from ergocert.app.http.lists import LabelledQuery
from ergocert.core.certificate.records.certificate import Renewed
from ergocert.core.certificate.records.entry import State
from ergocert.core.documents import WRITTEN_BY_ERGOCERT, Document
from ergocert.store.tables import Json, StoredCertificate


class CertificatesQuery(LabelledQuery):
    """The filters for a list of certificates."""

    verdict: list[State] = Field(default=[], max_length=10, description="If repeated, any may match.")


class EvidenceQuery(Document):
    """Which of a certificate's evidence to give, and in what format."""

    format: Literal["csv", "parquet"] = "csv"
    series: list[str] = Field(
        default=[], max_length=10, description="COLUMN=VALUE: only such series. Only the whole file can be verified."
    )


class ShortCertificate(ShortFlags, ShortFindings, ShortQuestion):
    """A certificate in short, as a list gives it with `view=short`."""

    fit: str | None
    renews: Renewed | None = None

    @classmethod
    def of(cls, stored: StoredCertificate, monitor: Json) -> Self:
        """Build the short view from the summaries that are stored beside the certificate and its monitor."""
        own = {"id": stored.id, "created_at": stored.created_at, "dataset": stored.dataset_id, "fit": stored.fit_id}
        return cls.model_validate(stored.brief | own | flags_of(monitor, stored.id), context=WRITTEN_BY_ERGOCERT)
