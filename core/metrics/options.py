"""Define the metrics' options that are filled in from the table where a spec leaves them out, or name its labels."""

from typing import Annotated

from pydantic import Field

from ergocert.core.limits import LARGEST_NUMBER
from ergocert.core.metrics.definition import Option

Amount = Annotated[float, Field(ge=-LARGEST_NUMBER, le=LARGEST_NUMBER)]
Size = Annotated[float, Field(ge=1 / LARGEST_NUMBER, le=LARGEST_NUMBER)]

CAP = Option("cap", Size, "The most that one miss counts for", is_required=False)
OUTCOME_CAP = Option("outcome_cap", Size, "The most that one outcome counts for", is_required=False)
SEASON = Option(
    "season",
    Annotated[int, Field(ge=1, le=10_000_000)],
    "The lag of the seasonal naive forecast, in steps",
    is_required=False,
)
DIVISOR = Option("divisor", Size, "The seasonal naive's mean error, if it is known beforehand", is_required=False)
POSITIVE = Option(
    "positive", Annotated[str, Field(max_length=200)] | int, "The label that is looked for", is_required=False
)
TABLE = Option(
    "table",
    dict[str, dict[str, Amount]] | list[list[Amount]],
    "The costs by true class, and then by predicted class",
)
COLUMN = Option("column", str, "The column of values", is_column=True)
ENDS = Option("ends", tuple[Amount, Amount], "The [low, high] that no value can leave", is_required=False)
