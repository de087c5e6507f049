"""A link, as the routes give it."""

from datetime import datetime
from typing import Self

from pydantic import BaseModel

from ergocert.store.tables import Share


class ShareView(BaseModel):
    id: str
    certificate: str
    created_at: datetime

    @classmethod
    def of(cls, share: Share) -> Self:
        return cls(id=share.id, certificate=share.certificate_id, created_at=share.created_at)


class NewShare(ShareView):
    url: str
