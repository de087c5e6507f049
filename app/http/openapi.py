"""This module adds to the OpenAPI document what FastAPI cannot see: unparsed bodies, errors, keys and examples."""

import json
import re
import shlex
from typing import Any

from fastapi import FastAPI
from pydantic import BaseModel
from pydantic.json_schema import models_json_schema

from ergocert.app.http.access import is_open, only_reads
from ergocert.app.http.problems import MEDIA_TYPE, Problem

EXAMPLE_ROWS = {"rows": [{"date": "2016-01-01", "temp_max": 7.2, "our_guess": 6.5}]}

_REFERENCE = "#/components/schemas/{model}"
_PLACEHOLDER = re.compile(r"\{(\w+)\}")
_EXAMPLE_PATHS = {
    "dataset_id": "ds_…",
    "fit_id": "fit_…",
    "certificate_id": "cert_…",
    "job_id": "job_…",
    "share_id": "share_…",
    "webhook_id": "hook_…",
    "token": "TOKEN",
}
_DESCRIPTION = (
    "Each route has an example, for a service at `localhost:8000` and a file `weather.csv` with the columns `date`, "
    "`temp_max` and `our_guess`. Put your own ids in place of `ds_…` and the like. Once the service has keys, add "
    '`-H "Authorization: Bearer $ERGOCERT_KEY"`, or press Authorize to try a route here.'
)
_described: list[type[BaseModel]] = []


def _schema(model: type[BaseModel]) -> dict[str, Any]:
    """Return an OpenAPI reference to the model's schema."""
    return {"schema": {"$ref": _REFERENCE.format(model=model.__name__)}}


PROBLEMS: dict[int | str, dict[str, Any]] = {
    "4XX": {"description": "`detail` names the cause and the remedy.", "content": {MEDIA_TYPE: _schema(Problem)}},
    429: {"description": "Past a limit of your team. See `Retry-After`.", "content": {MEDIA_TYPE: _schema(Problem)}},
    503: {
        "description": "Busy, or the database is down, or the disk is full. See `Retry-After`.",
        "content": {MEDIA_TYPE: _schema(Problem)},
    },
}
_READ_ONLY = {"description": "A read-only key is refused.", "content": {MEDIA_TYPE: _schema(Problem)}}


def json_body(model: type[BaseModel], example: dict[str, Any], required: bool = True) -> dict[str, Any]:
    """Return the `openapi_extra` that describes a route's JSON body, and register its model for the document."""
    _described.append(model)
    return {
        "requestBody": {"required": required, "content": {"application/json": _schema(model) | {"example": example}}}
    }


def _curl(method: str, path: str, operation: dict[str, Any]) -> str:
    """Write an example curl command for one operation of the OpenAPI document."""
    address = "http://localhost:8000" + _PLACEHOLDER.sub(lambda name: _EXAMPLE_PATHS[name[1]], path)
    sent = operation.get("requestBody", {}).get("content", {})
    if "application/json" in sent:
        options = ["-d", json.dumps(sent["application/json"]["example"], ensure_ascii=False)]
    elif sent:
        options = ["-F", "file=@weather.csv"]
    elif "application/octet-stream" in operation["responses"].get("200", {}).get("content", {}):
        options = ["-OJ"]
    else:
        options = [] if method == "get" else ["-X", method.upper()]
    return f"curl {address} {shlex.join(options)}".strip()


def install(app: FastAPI) -> None:
    """Make the application's OpenAPI document include the bodies' schemas, errors, keys and curl examples."""
    generate = app.openapi

    def complete() -> dict[str, Any]:
        if app.openapi_schema:
            return app.openapi_schema
        document = generate()
        document["info"]["description"] = _DESCRIPTION
        _, schemas = models_json_schema([(model, "validation") for model in _described], ref_template=_REFERENCE)
        # An answer may gain fields, where a request with one too many is refused.
        answers, requests = document["components"]["schemas"], schemas["$defs"]
        for schema in (*answers.values(), *requests.values()):
            schema.pop("additionalProperties", None)
        answers |= {name: schema | {"additionalProperties": False} for name, schema in requests.items()}
        problem = Problem.model_json_schema(ref_template=_REFERENCE)
        answers |= problem.pop("$defs") | {"Problem": problem}
        document["components"]["securitySchemes"] = {"key": {"type": "http", "scheme": "bearer"}}
        for path, operations in document["paths"].items():
            for method, operation in operations.items():
                operation["security"] = [] if is_open(method.upper(), path) else [{"key": []}]
                if not only_reads(method.upper(), path):
                    operation["responses"]["403"] = _READ_ONLY
                example = f"```sh\n{_curl(method, path, operation)}\n```"
                operation["description"] = f"{operation.get('description', '')}\n\n{example}".strip()
        return document

    app.openapi = complete  # type: ignore[method-assign]
