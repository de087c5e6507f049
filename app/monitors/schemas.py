"""What /observations takes."""

from pydantic import Field

from ergocert.core.documents import Document
from ergocert.core.tables.conform import Record


class ObservationsRequest(Document):
    rows: list[Record] = Field(min_length=1)
    first_row: int | None = Field(
        default=None,
        ge=1,
        le=2**53,
        description="With no time column: the first row's number, so that a resend counts once.",
    )
