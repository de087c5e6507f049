"""Loaded by schemathesis. Random ids would only ever meet a 404, so most requests get ours or another team's."""

import itertools
import json
import os
import re

import schemathesis

OURS, THEIRS = (json.loads(os.environ[name]) for name in ("FUZZED_IDS", "OTHER_TEAMS_IDS"))
SOUND = {"target": "heat", "prediction": "wind"}
TABLE = "heat,wind\n" + "".join(f"{row * 7 % 11},{row * 5 % 13}\n" for row in range(200))

_count = itertools.count()


def _is_from_an_answer(value):
    return isinstance(value, str) and re.fullmatch(r"[a-z]+_[0-9a-f]{24}", value)


def _with_ids(drawn, ids):
    return {name: value if _is_from_an_answer(value) else ids.get(name, value) for name, value in drawn.items()}


def _make_sound(case, ids):
    """So that records are made, for the stateful phase to follow."""
    drawn = case.body if isinstance(case.body, dict) else {}
    named = _with_ids({"dataset": drawn.get("dataset")}, {"dataset": ids["dataset_id"]})
    bodies = {
        "/v1/datasets": TABLE.encode(),
        "/v1/fits": named | {"target": "heat"},
        "/v1/certificates": named | SOUND,
    }
    if (body := bodies.get(case.operation.path)) is not None:
        case.media_type = "application/octet-stream" if isinstance(body, bytes) else "application/json"
        case.body, case.headers = body, {}
        case.query = {"background": "true"} if (case.query or {}).get("background") in (True, "true") else {}


@schemathesis.hook
def before_call(context, case, kwargs):
    turn = next(_count) % 7
    ids = THEIRS if turn in (1, 4) else OURS
    if case.method == "POST" and (turn in (2, 4) or (case.meta and case.meta.phase.name == "stateful")):
        _make_sound(case, ids)
    if case.method == "POST" and case.operation.path == "/v1/fits":
        case.query = (case.query or {}) | {"device": "cuda"}  # stays queued
    if case.method == "POST" and case.operation.path == "/v1/webhooks" and isinstance(case.body, dict):
        case.body = case.body | {"url": "https://elsewhere.invalid"}  # is refused, so nothing is ever sent
    if turn and (case.method != "DELETE" or ids is THEIRS):
        case.path_parameters = _with_ids(case.path_parameters or {}, ids)
        if isinstance(case.body, dict):
            case.body = _with_ids(case.body, SOUND | {"dataset": ids["dataset_id"]})


@schemathesis.check
def nothing_across_teams(context, response, case):
    body = case.body if isinstance(case.body, dict) else {}
    named = [*(case.path_parameters or {}).values(), body.get("dataset")]
    for theirs in THEIRS.values():
        if theirs in named:
            assert response.status_code >= 400, f"another team's {theirs} was accepted"
        elif theirs not in f"{case.body}{case.query}":
            assert theirs.encode() not in response.content, f"another team's {theirs} was shown"
