"""This record is what /refit takes."""

from pydantic import Field

from ergocert.core.documents import Document


class RefitRequest(Document):
    """Which data set to fit the spec on again."""

    dataset: str | None = Field(
        default=None, max_length=1000, description="By default, the old rows and the observations."
    )
