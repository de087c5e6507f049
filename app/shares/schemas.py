"""These records are what the routes of links take and give."""

from datetime import datetime
from typing import Self

from pydantic import BaseModel, Field

from ergocert.app.http.lists import UtcTime
from ergocert.core.documents import Document
from ergocert.store.tables import Share


class ShareRequest(Document):
    """When a new link is to expire."""

    expires_at: UtcTime | None = Field(
        default=None, description="ISO 8601, and UTC if it has no offset. By default, 90 days on."
    )


class ShareView(BaseModel):
    """A link to a certificate's report, without its address."""

    id: str
    certificate: str
    created_at: datetime
    expires_at: datetime | None = Field(description="Null for a link that was made before links expired.")

    @classmethod
    def of(cls, share: Share) -> Self:
        """Build the view of a stored link."""
        return cls(
            id=share.id, certificate=share.certificate_id, created_at=share.created_at, expires_at=share.expires_at
        )


class ListedShare(ShareView):
    """A link in a list, with what its certificate is about."""

    target: str | list[str]
    dataset_name: str | None


class NewShare(ShareView):
    """A link that was just made, with its `url`, which is not shown again."""

    url: str
