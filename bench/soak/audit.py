"""What must hold once the faults are over. Each check yields what is wrong."""

import json
from collections import Counter
from datetime import UTC, datetime

from standardwebhooks.webhooks import Webhook as Signer

from bench.soak.traffic import batch
from ergocert.core.monitor.promise_status import ENDED

GIVEN_UP = "Its worker was lost"


def numbers_of(team, fit):
    certificate = team.ask("GET", f"fits/{fit['id']}/certificate")
    return certificate["draws_sha256"], certificate["bounds"], fit["scores"]


def figures_of(status):
    """All but the times of day."""
    said = [(one["state"], one["raised_at"]) for one in status["alarm"]["history"]]
    return [*(status[name] for name in ("state", "rows", "empirical", "lower", "upper", "history")), said]


def of_fits(team, fits, calm_numbers):
    if (stored := {fit["id"] for fit in fits}) != set(team.fits):
        yield f"{len(set(team.fits) - stored)} fits were lost, and {len(stored - set(team.fits))} were made twice"
    issued = Counter(one["fit"] for one in team.every("certificates", view="short", limit=200))
    if issued[None] != len(team.batches):
        yield f"{len(team.batches)} own models were certified, and {issued[None]} certificates are stored"
    for fit in fits:
        has_succeeded = fit["state"] == "succeeded"
        if issued[fit["id"]] != has_succeeded:
            yield f"{fit['id']} is {fit['state']}, with {issued[fit['id']]} certificates"
        elif has_succeeded and numbers_of(team, fit) != calm_numbers[fit["spec"]["seed"]]:
            yield f"{fit['id']} has other numbers than an undisturbed fit"
        elif not has_succeeded and not (fit["error"] or "").startswith(GIVEN_UP):
            yield f"{fit['id']} is {fit['state']}: {fit['error']}"


def of_monitors(team, monitors, calm_figures):
    for certificate, sent in team.batches.items():
        rows = team.every(f"certificates/{certificate}/observations")
        expected = [row for number in range(sent) for row in batch(number)]
        if [{name: row[name] for name in ("outcome", "guess")} for row in rows] != expected:
            yield f"{certificate} was sent {len(expected)} rows, and has {len(rows)} or others"
        elif sent and figures_of(monitors[certificate]) != calm_figures[sent - 1]:
            yield f"{certificate} has other figures than an undisturbed monitor"


def of_webhooks(received, secret, fits, monitors):
    """A message may come again, under the same id."""
    by_id = {headers["webhook-id"]: (headers, body) for headers, body in received}
    messages = [json.loads(body) for _, body in by_id.values()]
    heard = Counter((one["type"], one["data"]["fit"] or one["data"]["certificate"]) for one in messages)
    due = Counter((f"fit.{fit['state']}", fit["id"]) for fit in fits)
    for certificate, status in monitors.items():
        kinds = ("alarm" if one["state"] == "raised" else "warning" for one in status["alarm"]["history"])
        due.update((f"monitor.{kind}", certificate) for kind in kinds)
        due["promise.ended", certificate] += (status.get("promise") or {}).get("state") in ENDED
    yield from (f"{event} was never heard of {name}" for event, name in due - heard)
    yield from (f"{event} was heard too often of {name}" for event, name in heard - due)
    for name, (headers, body) in by_id.items():
        sent_at = datetime.fromtimestamp(int(headers["webhook-timestamp"]), UTC)
        if headers["webhook-signature"] != Signer(secret).sign(name, sent_at, body.decode()):
            yield f"{name} has a wrong signature"
