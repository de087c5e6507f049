"""The metrics by name, and the fields that their options add to a spec."""

from importlib import import_module
from pkgutil import iter_modules
from typing import Annotated, Any, Self, TypeVar

from pydantic import AfterValidator, Field, WithJsonSchema, create_model, model_validator

from ergocert.core.documents import Document, optional
from ergocert.core.errors import InputError, quote, suggest
from ergocert.core.metrics import definitions
from ergocert.core.metrics.definition import Definition

DEFINITIONS = {
    found.name: found
    for module in iter_modules(definitions.__path__, f"{definitions.__name__}.")
    for found in vars(import_module(module.name)).values()
    if isinstance(found, Definition)
}
OPTIONS = {option.name: option for definition in DEFINITIONS.values() for option in definition.options}

# These were released as null where they do not apply. Any other option is left out.
_ALWAYS_SHOWN = ("cap", "tolerance")


def definition_of(name: str) -> Definition:
    if name not in DEFINITIONS:
        raise InputError(f"There is no metric {quote(name)}. {suggest(name, DEFINITIONS)}")
    return DEFINITIONS[name]


def _known(name: str) -> str:
    try:
        return definition_of(name).name
    except InputError as error:
        raise ValueError(str(error)) from None


MetricName = Annotated[str, AfterValidator(_known), WithJsonSchema({"type": "string", "enum": list(DEFINITIONS)})]


class NamedMetric(Document):
    """A subclass gets a field for every option through `with_options`."""

    name: MetricName

    @property
    def definition(self) -> Definition:
        return DEFINITIONS[self.name]

    @property
    def options(self) -> dict[str, Any]:
        """Those that are given."""
        return {name: value for name in OPTIONS if (value := getattr(self, name)) is not None}

    @model_validator(mode="after")
    def _check_options(self) -> Self:
        for name in self.options:
            if OPTIONS[name] not in self.definition.options:
                takers = [one.name for one in DEFINITIONS.values() if OPTIONS[name] in one.options]
                raise ValueError(f"{self.name} takes no {name}, which is for {', '.join(takers)}.")
        for option in self.definition.options:
            if option.is_required and option.name not in self.options:
                raise ValueError(f"{self.name} needs a {option.name}. {option.meaning}.")
        return self


Named = TypeVar("Named", bound=NamedMetric)


def with_options(base: type[Named]) -> type[Named]:
    fields: dict[str, Any] = {
        name: (
            option.kind | None,
            Field(None, description=option.meaning) if name in _ALWAYS_SHOWN else optional(description=option.meaning),
        )
        for name, option in OPTIONS.items()
    }
    return create_model(base.__name__, __base__=base, __module__=base.__module__, __doc__=base.__doc__, **fields)


@with_options
class MetricSpec(NamedMetric):
    """A metric, with the options that it takes."""
