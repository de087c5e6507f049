"""What programs can rely on, as JSON. It is taken from a release and from the checkout, and the two are compared."""

import dataclasses
import inspect
from importlib import import_module

import typer.main
from pydantic import BaseModel

import ergocert

DOCUMENTED = [
    *(f"ergocert:{name}" for name in ergocert.__all__),
    "ergocert.core.model:Model",
    "ergocert.core.simulate:Simulation",
    "ergocert.core.simulate:composition",
    "ergocert.core.simulate:holder",
    "ergocert.app.cli:main",
]


def _plain(value):
    return value if isinstance(value, str | int | float | None) else "an object"


def parameters_of(function):
    return [
        {"name": one.name, "kind": one.kind.name}
        | ({} if one.default is one.empty else {"default": _plain(one.default)})
        for one in inspect.signature(function).parameters.values()
    ]


def _members(kind):
    """Parameters for a method, and None for an attribute."""
    inherited = {*dir(BaseModel), *dir(Exception)}
    members = {name: getattr(kind, name) for name in dir(kind) if not name.startswith("_") and name not in inherited}
    found = {name: parameters_of(member) if inspect.isroutine(member) else None for name, member in members.items()}
    if issubclass(kind, BaseModel):
        return found | dict.fromkeys(kind.model_fields)
    if dataclasses.is_dataclass(kind):
        found |= dict.fromkeys(field.name for field in dataclasses.fields(kind) if field.init)
    return found | ({"__init__": parameters_of(kind.__init__)} if inspect.isfunction(kind.__init__) else {})


def python_surface(names=DOCUMENTED):
    found = {}
    for name in names:
        module, _, attribute = name.partition(":")
        thing = getattr(import_module(module), attribute)
        found[name] = _members(thing) if inspect.isclass(thing) else {"__call__": parameters_of(thing)}
    return found


def _commands(command, words):
    if hasattr(command, "commands"):
        for name, child in command.commands.items():
            yield from _commands(child, [*words, name])
        return
    described = {}
    for place, one in enumerate(command.params):
        facts = {"required": one.required, "multiple": one.multiple, "default": _plain(one.default)}
        if one.param_type_name == "argument":
            described[f"argument {place}"] = facts
        else:
            described |= dict.fromkeys([*one.opts, *one.secondary_opts], facts | {"is_flag": one.is_flag})
    yield " ".join(words), described


def command_surface():
    from ergocert.app.cli import cli

    return dict(_commands(typer.main.get_command(cli), []))


def settings_surface():
    from ergocert.store.settings import Settings

    return sorted(Settings.model_fields)
