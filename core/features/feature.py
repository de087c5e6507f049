"""Define a feature, which is one input of a network.

To add a kind of feature, put a subclass of `Feature` in a new module of `kinds/`. Give it a `role` of its own, and say
how it is worked out, what it is called and when a fit takes it. It is then stored, served, exported and drawn.
"""

from collections.abc import Iterable, Sequence
from typing import ClassVar, Literal

from ergocert.core.arrays import Floats
from ergocert.core.documents import Document, optional
from ergocert.core.features.automatic import Choices
from ergocert.core.features.history import Summary
from ergocert.core.features.past import Past
from ergocert.core.origins.points import Lags, join_lags
from ergocert.core.spec import CalendarUnit
from ergocert.core.tables.columns import Column
from ergocert.core.tables.time.spoken import Dates


class FeatureFacts(Document):
    """This describes one input of a network."""

    column: str
    lag: int
    label: str | None = optional(description="For a category, the input is 1 where the column has this label.")
    calendar: CalendarUnit | Literal["holiday"] | None = optional()
    summary: Summary | None = optional()
    role: str | None = optional(description="Its kind, unless it is a plain lag, summary or part of the calendar.")


class Feature(Document):
    """A feature is one input of a network, as a model stores it. Each kind of feature is a subclass."""

    # The kinds' places among a network's inputs.
    order: ClassVar[int]
    # How it is scaled: as a value of its column, as a difference between two such values, or not at all.
    units: ClassVar[Literal["column", "difference", "none"]] = "column"

    column: str
    lag: int
    label: str | None = None
    calendar: CalendarUnit | Literal["holiday"] | None = None
    summary: Summary | None = optional()
    role: str | None = optional()
    span: int | None = optional()  # the steps before an origin that its summary rests on, once the past is cleaned

    @classmethod
    def chosen(cls, choices: Choices) -> Iterable["Feature"]:
        """List the features of this kind that a fit takes. They must not depend on any value in the table."""
        raise NotImplementedError

    def values(self, past: Past) -> Floats:
        """Work out its value at each forecast point, in the user's units, with NaN where it is lacking."""
        raise NotImplementedError

    def words(self, dates: Dates) -> tuple[str, str]:
        """Give its name for a diagram, and a note on what it is. `dates` words any span of time in the note."""
        raise NotImplementedError

    def reach(self, horizon: int) -> int:
        """Count the steps before a path's first outcome that it reads."""
        return (self.span or self.summary.reach) + horizon if self.summary else self.lag

    @property
    def name(self) -> str:
        """Give its column's name, followed by its label if it has one."""
        return self.column if self.label is None else f"{self.column} = {self.label}"

    @property
    def is_lag(self) -> bool:
        """Say whether it is a column's plain value at a lag, and not a summary or any other kind."""
        return not (self.calendar or self.summary or self.role)

    @property
    def reads_column(self) -> bool:
        """Say whether it is worked out from a column's values, unlike the calendar or the step."""
        return self.units != "none"

    @property
    def facts(self) -> FeatureFacts:
        """Describe it in the record that users see."""
        return FeatureFacts(**{name: getattr(self, name) for name in FeatureFacts.model_fields})


def labels_of(column: Column) -> list[str] | list[None]:
    """List a label for each input that a column makes. Numbers make one, with no label, and so do two categories."""
    if column.type != "category":
        return [None]
    return column.labels[1:] if len(column.labels) == 2 else column.labels


def lags_of(features: Sequence[Feature]) -> Lags:
    """List the lags at which these features read each column's own value, and not a summary of it."""
    return join_lags(*({one.column: [one.lag]} for one in features if one.is_lag))


def reach_of(features: Sequence[Feature], horizon: int) -> int:
    """Count the most steps before a path's first outcome that any of these features reads."""
    return max((one.reach(horizon) for one in features), default=0)
