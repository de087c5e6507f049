"""The metrics by name, and the fields that their options add to a spec."""

from collections.abc import Collection
from importlib import import_module
from pkgutil import iter_modules
from typing import Annotated, Any, Self, TypeVar

from pydantic import AfterValidator, Field, ModelWrapValidatorHandler, WithJsonSchema, create_model, model_validator

from ergocert.core.documents import Document, optional
from ergocert.core.errors import InputError, quote, suggest
from ergocert.core.metrics import definitions
from ergocert.core.metrics.definition import Definition

DEFINITIONS = [
    found
    for module in iter_modules(definitions.__path__, f"{definitions.__name__}.")
    for found in vars(import_module(module.name)).values()
    if isinstance(found, Definition)
]
OPTIONS = {option.name: option for definition in DEFINITIONS for option in definition.options}
NAMES = {spelling: one.name for one in DEFINITIONS for spelling in (one.name, *one.spellings)}

# These were released as null where they do not apply. Any other option is left out.
_ALWAYS_SHOWN = ("cap", "tolerance")


def _forms(name: str) -> list[Definition]:
    if (known := NAMES.get(name.strip().lower())) is None:
        raise InputError(f"There is no metric {quote(name)}. {suggest(name, dict.fromkeys(NAMES.values()))}")
    return [one for one in DEFINITIONS if one.name == known]


def definition_of(name: str, options: Collection[str] = ()) -> Definition:
    """Of those with this name, the one that takes the most of these options."""
    return max(_forms(name), key=lambda one: sum(option.name in options for option in one.options))


def _known(name: str) -> str:
    try:
        return definition_of(name).name
    except InputError as error:
        raise ValueError(str(error)) from None


MetricName = Annotated[str, AfterValidator(_known), WithJsonSchema({"type": "string", "enum": list(NAMES)})]


class NamedMetric(Document):
    """A subclass gets a field for every option through `with_options`."""

    name: MetricName

    @property
    def definition(self) -> Definition:
        return definition_of(self.name, self.options)

    @property
    def options(self) -> dict[str, Any]:
        """Those that are given."""
        return {name: value for name in OPTIONS if (value := getattr(self, name)) is not None}

    @property
    def columns(self) -> dict[str, str]:
        """The names of those that it reads, by option."""
        return {name: value for name, value in self.options.items() if OPTIONS[name].is_column}

    @model_validator(mode="after")
    def _check_options(self) -> Self:
        for name in self.options:
            if OPTIONS[name] not in self.definition.options:
                takers = [one.name for one in DEFINITIONS if OPTIONS[name] in one.options]
                if self.name in takers:
                    raise ValueError(f"{self.name} takes no {name} beside its other options.")
                raise ValueError(f"{self.name} takes no {name}, which is for {', '.join(takers)}.")
        if lacking := [one for one in self.definition.options if one.is_required and one.name not in self.options]:
            needs = (
                " and ".join(f"`{one.name}`" for one in form.options if one.is_required) for form in _forms(self.name)
            )
            raise ValueError(f"{self.name} needs {', or '.join(needs)}. {lacking[0].meaning}.")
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

    @model_validator(mode="wrap")
    @classmethod
    def _from_a_bare_name(cls, data: Any, validate: ModelWrapValidatorHandler[Self]) -> Self:
        return validate({"name": data} if isinstance(data, str) else data)


def default_metric(is_of_classes: bool) -> MetricSpec:
    return MetricSpec(name="error_rate" if is_of_classes else "absolute_error")
