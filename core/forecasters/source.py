"""Define the part of a spec that names a forecaster: a `prediction` or a `baseline`. Each method gives it one field."""

from importlib import import_module
from pkgutil import iter_modules
from typing import TYPE_CHECKING, Any, Self

from pydantic import Field, create_model, model_validator

from ergocert.core.documents import Document, optional
from ergocert.core.errors import quote
from ergocert.core.forecasters import methods
from ergocert.core.forecasters.forecaster import Forecaster, Method, Task
from ergocert.core.tables.time.spoken import Dates

METHODS = {
    found.name: found
    for module in iter_modules(methods.__path__, f"{methods.__name__}.")
    for found in vars(import_module(module.name)).values()
    if isinstance(found, Method)
}

if TYPE_CHECKING:

    class _MethodFields(Document):
        column: str | None = None
        lag: int | None = None

else:
    _MethodFields = create_model(
        "_MethodFields",
        __base__=Document,
        **{name: (one.kind | None, Field(None, description=one.meaning)) for name, one in METHODS.items()},
    )


class Source(_MethodFields):
    """This says where predictions come from, other than a network. Give exactly one of its fields."""

    @property
    def _given(self) -> list[tuple[str, Any]]:
        """List the name and value of each field that is not None."""
        return [(name, value) for name in type(self).model_fields if (value := getattr(self, name)) is not None]

    @model_validator(mode="after")
    def _check_one(self) -> Self:
        """Raise a ValueError unless exactly one field is given."""
        if len(self._given) != 1:
            *others, last = type(self).model_fields
            raise ValueError(f"Give either {', '.join(f'`{name}`' for name in others)} or `{last}`.")
        return self

    def describe(self, dates: Dates) -> str:
        """Name these predictions in a phrase for a sentence, such as "the column 'forecast'"."""
        ((name, value),) = self._given
        return METHODS[name].describe(value, dates)

    def forecaster(self, task: Task) -> Forecaster:
        """Make the forecaster that the given field names, ready for this task."""
        ((name, value),) = self._given
        return METHODS[name].fit(value, task)


class BaselineSource(Source):
    """This names the predictions to compare with, which may also be another fit's. Give exactly one of its fields."""

    # Whoever stores that fit must supply it.
    fit: str | None = optional(max_length=1000, description="It is compared on rows later than all that it trained on.")

    def describe(self, dates: Dates) -> str:
        """Name the baseline in a phrase for a sentence."""
        return super().describe(dates) if self.fit is None else f"the fit {quote(self.fit)}"
