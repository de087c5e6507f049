"""Every command that reads a file gets a flag for each of an upload's parameters."""

import inspect
from collections.abc import Callable
from functools import wraps
from typing import Annotated, Any, Literal, get_args, get_origin

from pydantic.fields import FieldInfo
from typer import Option

from ergocert.core.tables.options import ReadOptions

Upload = dict[str, Any]

_SPELLINGS = {"day_first": ["--day-first/--month-first"]}


def _flag(name: str, field: FieldInfo) -> inspect.Parameter:
    """Make the command-line flag for one field of `ReadOptions`.

    Its value is left for `ReadOptions` to check, so that a mistake gets the same message as over HTTP.
    """
    kind: Any = next((simple for simple in (bool, int) if simple in get_args(field.annotation)), str)
    meaning, default = str(field.description), field.default
    if get_origin(field.annotation) is list:
        kind, meaning, default = list[str], f"{meaning} May be repeated.", None
    elif get_origin(field.annotation) is Literal:
        meaning += f" One of {', '.join(get_args(field.annotation))}."
    annotation = Annotated[kind | None, Option(*_SPELLINGS.get(name, []), help=meaning)]
    return inspect.Parameter(name, inspect.Parameter.KEYWORD_ONLY, default=default, annotation=annotation)


def with_upload_flags(command: Callable[..., None]) -> Callable[..., None]:
    """Add the upload flags to a command, which receives those that were given as one dictionary, `upload`."""

    @wraps(command)
    def with_flags(**given: Any) -> None:
        flags = {name: given.pop(name) for name in ReadOptions.model_fields}
        command(**given, upload={name: value for name, value in flags.items() if value is not None})

    others = [one for one in inspect.signature(command).parameters.values() if one.name != "upload"]
    parameters = [*others, *(_flag(*pair) for pair in ReadOptions.model_fields.items())]
    with_flags.__signature__ = inspect.Signature(parameters)  # type: ignore[attr-defined]
    with_flags.__annotations__ = {one.name: one.annotation for one in parameters}
    return with_flags
