"""Find the metrics by name, and add a field to a spec for each of their options."""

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

# Stored certificates hold these as null where they do not apply, and must be written back as they were signed.
_ALWAYS_SHOWN = ("cap", "tolerance")


def _forms(name: str) -> list[Definition]:
    """List the definitions that have this name or spelling, or raise an InputError if there are none."""
    if (known := NAMES.get(name.strip().lower())) is None:
        raise InputError(f"There is no metric {quote(name)}. {suggest(name, dict.fromkeys(NAMES.values()))}")
    return [one for one in DEFINITIONS if one.name == known]


def definition_of(name: str, options: Collection[str] = ()) -> Definition:
    """Find a metric's definition by any spelling of its name, or raise an InputError if there is none.

    Where several share the name, the one that takes the most of these options is chosen.
    """
    return max(_forms(name), key=lambda one: sum(option.name in options for option in one.options))


def _known(name: str) -> str:
    """Give a metric's standard name, or raise a ValueError for pydantic if there is no such metric."""
    try:
        return definition_of(name).name
    except InputError as error:
        raise ValueError(str(error)) from None


MetricName = Annotated[str, AfterValidator(_known), WithJsonSchema({"type": "string", "enum": list(NAMES)})]


class NamedMetric(Document):
    """This names a metric. A subclass gets a field for every option through `with_options`."""

    name: MetricName

    @property
    def definition(self) -> Definition:
        """Find the definition that has this name, and best suits the options that are given."""
        return definition_of(self.name, self.options)

    @property
    def options(self) -> dict[str, Any]:
        """Give the options that are set, by name."""
        return {name: value for name in OPTIONS if (value := getattr(self, name)) is not None}

    @property
    def columns(self) -> dict[str, str]:
        """Map each option that names a column to that column's name."""
        return {name: value for name, value in self.options.items() if OPTIONS[name].is_column}

    @model_validator(mode="after")
    def _check_options(self) -> Self:
        """Raise a ValueError if the metric is given an option that it does not take, or lacks one that it needs."""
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
    """Make a subclass of `base`, under the same name, that has an optional field for every option of every metric."""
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
    """This names a metric, with any options that it takes. A bare name may stand in its place."""

    @model_validator(mode="wrap")
    @classmethod
    def _from_a_bare_name(cls, data: Any, validate: ModelWrapValidatorHandler[Self]) -> Self:
        """Accept a string such as "mae" as the metric of that name, with no options."""
        return validate({"name": data} if isinstance(data, str) else data)


def default_metric(is_of_classes: bool) -> MetricSpec:
    """Give the error rate for a target of classes, and the absolute error for one of numbers."""
    return MetricSpec(name="error_rate" if is_of_classes else "absolute_error")


def guiding_metric(asked: MetricSpec, is_of_classes: bool) -> MetricSpec:
    """Give the loss that tunes a fit and compares with a baseline: the metric if it is one, or else its stand-in."""
    if asked.definition.is_loss:
        return asked
    if name := asked.definition.stand_in:
        return MetricSpec.parse({"name": name} | asked.options)
    return default_metric(is_of_classes)
