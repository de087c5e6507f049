"""Refuse the query parameters that FastAPI would drop: those that a route does not take, and repeats of one value."""

from typing import get_origin

from fastapi import Request
from fastapi.dependencies.utils import get_flat_params
from fastapi.params import Header, Path

from ergocert.core.documents import Document
from ergocert.core.errors import InputError, quote, suggest


def _parameters_of(request: Request) -> dict[str, bool]:
    """Map each query parameter of the request's route to whether it takes a list."""
    return {
        field.alias: get_origin(field.field_info.annotation) is list
        for field in get_flat_params(request.scope["route"].dependant)
        if not isinstance(field.field_info, Header | Path)
    }


def _has_model(request: Request) -> bool:
    """Say whether the route reads its query as a `Document`, which refuses an unknown name in words of its own."""
    kinds = (field.field_info.annotation for field in request.scope["route"].dependant.query_params)
    return any(isinstance(kind, type) and issubclass(kind, Document) for kind in kinds)


async def refuse_dropped_parameters(request: Request) -> None:
    """Raise `InputError` for a query parameter that is unknown, or that has two values where it takes one.

    Only the API's routes are checked. Pages and shared links are exempt, since mail programs add to links.
    """
    if not request.scope["query_string"] or not request.scope["route"].path.startswith("/v1/"):
        return
    takes_list, first_values = _parameters_of(request), dict[str, str]()
    for name, value in request.query_params.multi_items():
        if name not in takes_list and not _has_model(request):
            hint = suggest(name, takes_list) if takes_list else "It takes none."
            raise InputError(f"This route has no query parameter {quote(name)}. {hint}")
        if not takes_list.get(name, True) and first_values.setdefault(name, value) != value:
            raise InputError(
                f"`{name}` is given as {quote(first_values[name])} and as {quote(value)}, and takes one value. "
                "Give it once.",
                fields=[name],
            )
