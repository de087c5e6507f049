"""These records say how a fit was back-tested."""

from pydantic import Field

from ergocert.core.documents import Document


class FoldFacts(Document):
    """This describes one fold of a back-test: what its model was trained on, and what it then predicted."""

    trained_through: str | int = Field(description="The time of the last row that its model saw.")
    origins: int
    start: str | int | None = Field(alias="from", description="The time of the first outcome that it predicted.")
    end: str | int | None = Field(alias="to")
    is_level: bool = Field(description="Whether it had too few rows for a network, and so forecast the level.")
