"""The parts of the OpenAPI document that FastAPI cannot see: bodies that the pool parses, problems, and keys."""

from typing import Any

from fastapi import FastAPI
from pydantic import BaseModel
from pydantic.json_schema import models_json_schema

from ergocert.app.gate import GUARDED
from ergocert.app.problems import MEDIA_TYPE, Problem

_REFERENCE = "#/components/schemas/{model}"
_described: list[type[BaseModel]] = [Problem]


def _schema(model: type[BaseModel]) -> dict[str, Any]:
    return {"schema": {"$ref": _REFERENCE.format(model=model.__name__)}}


PROBLEMS: dict[int | str, dict[str, Any]] = {
    "4XX": {"description": "`detail` names the cause and the remedy.", "content": {MEDIA_TYPE: _schema(Problem)}},
    429: {"description": "Past a limit of your team. See `Retry-After`.", "content": {MEDIA_TYPE: _schema(Problem)}},
    503: {
        "description": "Busy, or the database is down. See `Retry-After`.",
        "content": {MEDIA_TYPE: _schema(Problem)},
    },
}


def json_body(model: type[BaseModel], example: dict[str, Any]) -> dict[str, Any]:
    _described.append(model)
    return {"requestBody": {"required": True, "content": {"application/json": _schema(model) | {"example": example}}}}


def install(app: FastAPI) -> None:
    generate = app.openapi

    def complete() -> dict[str, Any]:
        document = generate()
        _, schemas = models_json_schema([(model, "validation") for model in _described], ref_template=_REFERENCE)
        document["components"]["schemas"] |= schemas["$defs"]
        document["components"]["securitySchemes"] = {"key": {"type": "http", "scheme": "bearer"}}
        for path, operations in document["paths"].items():
            for operation in operations.values():
                operation["security"] = [{"key": []}] if path.startswith(GUARDED) else []
        return document

    app.openapi = complete  # type: ignore[method-assign]
