"""Loaded by schemathesis. Random ids would only ever meet a 404, so most requests get real ones."""

import itertools
import json
import os

import schemathesis

IDS = json.loads(os.environ["FUZZED_IDS"])
REAL = {"dataset": IDS["dataset_id"], "target": "heat", "prediction": "wind"}

_count = itertools.count()


@schemathesis.hook
def before_call(context, case, kwargs):
    if case.method == "POST" and case.operation.path == "/v1/fits":
        case.query = (case.query or {}) | {"device": "cuda"}  # stays queued
    if case.method == "POST" and case.operation.path == "/v1/webhooks" and isinstance(case.body, dict):
        case.body = case.body | {"url": "https://elsewhere.invalid"}  # is refused, so nothing is ever sent
    if next(_count) % 4 and case.method != "DELETE":
        case.path_parameters = {name: IDS.get(name, drawn) for name, drawn in (case.path_parameters or {}).items()}
        if isinstance(case.body, dict):
            case.body = {name: REAL.get(name, drawn) for name, drawn in case.body.items()}
