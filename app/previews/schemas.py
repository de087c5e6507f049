"""These records are what /values takes and gives."""

from pydantic import BaseModel, Field

from ergocert.app.http.lists import Name
from ergocert.core.documents import Document


class ValuesQuery(Document):
    """Which column and series to give, and in how many points."""

    column: Name | None = Field(default=None, description="By default, the first of numbers that varies.")
    series: list[Name] = Field(default=[], max_length=10, description="COLUMN=VALUE. The first such series is given.")
    last: int | None = Field(default=None, ge=1, le=10**9, description="Only so many of the latest values.")
    points: int = Field(default=400, ge=2, le=5000, description="The most that are given, apart from gaps.")


class Point(BaseModel):
    """The least, mean and greatest value in `steps_per_point` steps from `time` on. All are null where a gap begins."""

    time: str | int
    low: float | None
    mean: float | None
    high: float | None


class Values(BaseModel):
    """One column of one series, thinned for a plot."""

    column: str
    series: dict[str, str] = Field(description="Empty where the data set is of one.")
    steps_per_point: int
    points: list[Point]
