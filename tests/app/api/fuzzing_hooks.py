"""Loaded by schemathesis. Random ids would only ever meet a 404, so most requests get ours or another team's."""

import json
import os
import re
import zlib
from collections import Counter

import httpx
import schemathesis

OURS, THEIRS = (json.loads(os.environ[name]) for name in ("FUZZED_IDS", "OTHER_TEAMS_IDS"))
SOUND = {"target": "heat", "prediction": "wind", "horizon": 1}
TABLE = "heat,wind\n" + "".join(f"{row * 7 % 11},{row * 5 % 13}\n" for row in range(200))

_ID = re.compile(r"([a-z]+)_[0-9a-f]{24}")
_calls = Counter()


def _is_stateful(case):
    return case.meta and case.meta.phase.name == "stateful"


def _turn(case):
    """In a scenario it follows from what was drawn, since Hypothesis gives up on one that does not repeat."""
    if not _is_stateful(case):
        _calls[case.operation.label] += 1
        return (2 + _calls[case.operation.label]) % 7  # a route's first request, its simplest, gets our ids
    drawn = f"{case.method} {case.operation.path} {case.path_parameters} {case.query} {case.headers} {case.body}"
    return zlib.crc32(_ID.sub("", drawn).encode(errors="replace")) % 7


def _with_ids(case, drawn, ids):
    """In a scenario, an id of the right kind came from an earlier answer, and stays."""

    def choose(value, real):
        found = _is_stateful(case) and _ID.fullmatch(str(value))
        return value if found and real.startswith(found[1]) else real

    return {name: choose(value, ids[name]) if name in ids else value for name, value in drawn.items()}


def _make_sound(case, ids):
    """So that records are made, for the stateful phase to follow."""
    drawn = case.body if isinstance(case.body, dict) else {}
    named = _with_ids(case, {"dataset": drawn.get("dataset")}, {"dataset": ids["dataset_id"]})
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
    turn = _turn(case)
    ids = THEIRS if turn in (1, 4) else OURS
    if case.method == "POST" and (turn in (2, 4) or _is_stateful(case)):
        _make_sound(case, ids)
    if case.method == "POST" and case.operation.path == "/v1/fits":
        case.query = (case.query or {}) | {"device": "cuda"}  # stays queued
    if case.method == "POST" and case.operation.path == "/v1/webhooks" and isinstance(case.body, dict):
        case.body = case.body | {"url": "https://elsewhere.invalid"}  # is refused, so nothing is ever sent
    if turn and (case.method != "DELETE" or ids is THEIRS):
        case.path_parameters = _with_ids(case, case.path_parameters or {}, ids)
        if isinstance(case.body, dict):
            case.body = _with_ids(case, case.body, SOUND | {"dataset": ids["dataset_id"]})


@schemathesis.hook
def after_call(context, case, response):
    """Or the team's queue would fill."""
    if response.status_code == 202 and (made := response.json()["id"]).startswith("fit_"):
        key = {"Authorization": response.request.headers["Authorization"]}
        httpx.post(httpx.URL(response.request.url).join(f"/v1/fits/{made}/cancel"), headers=key, trust_env=False)


@schemathesis.check
def nothing_across_teams(context, response, case):
    body = case.body if isinstance(case.body, dict) else {}
    named = [*(case.path_parameters or {}).values(), body.get("dataset")]
    for theirs in THEIRS.values():
        if theirs in named:
            assert response.status_code >= 400, f"another team's {theirs} was accepted"
        elif theirs not in f"{case.body}{case.query}":
            assert theirs.encode() not in response.content, f"another team's {theirs} was shown"
