"""What a team does meanwhile, and its record of all that the service acknowledged."""

import threading
import time
import uuid
from collections import Counter
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from itertools import count

import httpx
import numpy as np
import pandas as pd

from tests.support.samples import csv, weather

FITTED = weather(200)
FIT = {"target": "heat", "inputs": {"heat": [1]}, "network": {"depth": 0}, "effort": "quick"}
SEEDS, BATCHES, BATCH_ROWS = 3, 10, 40
_CERTIFIED_ROWS, _MOST_UNFINISHED, _PAUSE_SECONDS = 300, 3, 0.2


def _watched():
    """With no time column, so rows that were stored twice would count twice. The model goes wrong halfway."""
    rows = _CERTIFIED_ROWS + BATCHES * BATCH_ROWS
    outcomes, errors = np.random.default_rng(0).normal(size=(2, rows))
    errors[-BATCHES * BATCH_ROWS // 2 :] += 5
    return pd.DataFrame({"outcome": outcomes, "guess": outcomes + errors}).round(3)


WATCHED = _watched()


def batch(number):
    return WATCHED[_CERTIFIED_ROWS + number * BATCH_ROWS :][:BATCH_ROWS].to_dict("records")


class Receiver(ThreadingHTTPServer):
    def __init__(self):
        received = self.received = []

        class Handler(BaseHTTPRequestHandler):
            def do_POST(self):
                body = self.rfile.read(length := int(self.headers["Content-Length"]))
                if len(body) == length:
                    received.append((dict(self.headers), body))
                self.send_response(204)
                self.end_headers()

            def log_message(self, *_):
                pass

        super().__init__(("127.0.0.1", 0), Handler)
        threading.Thread(target=self.serve_forever, daemon=True).start()

    def handle_error(self, *_):
        """A sender may be killed at any point."""


class Team:
    def __init__(self, client):
        self._client, self.outcomes, self.stopping = client, Counter(), threading.Event()
        self.has_written = threading.Event()
        self.fits, self.batches = {}, {}  # each fit's seed, and how many batches each certificate was sent
        self._fitted, self._watched = (
            self.ask("POST", "datasets", content=csv(frame))["id"] for frame in (FITTED, WATCHED[:_CERTIFIED_ROWS])
        )

    def ask(self, method, path, **request):
        """Until it is acknowledged, under one Idempotency-Key."""
        request["headers"] = {"Idempotency-Key": uuid.uuid4().hex}
        while True:
            try:
                response = self._client.request(method, f"/v1/{path}", **request)
            except httpx.TransportError:
                self.outcomes["no answer"] += 1
            else:
                self.outcomes[response.status_code] += 1
                if response.is_success:
                    if method == "POST":
                        self.has_written.set()
                    return response.json()
                assert response.status_code >= 500, response.text
            time.sleep(0.1)

    def every(self, path, **query):
        page = self.ask("GET", path, params=query)
        return page["items"] + (self.every(path, **query | {"cursor": page["next"]}) if page["next"] else [])

    def submit(self, seed):
        self.fits[fit := self.ask("POST", "fits", json=FIT | {"dataset": self._fitted, "seed": seed})["id"]] = seed
        return fit

    def certify(self):
        question = {"dataset": self._watched, "target": "outcome", "prediction": "guess", "limit": 1.5}
        self.batches[certificate := self.ask("POST", "certificates", json=question)["id"]] = 0
        return certificate

    def observe(self, certificate):
        rows = batch(self.batches[certificate])
        status = self.ask("POST", f"certificates/{certificate}/observations", json={"rows": rows})
        self.batches[certificate] += 1
        return status

    def keep_fitting(self):
        unfinished, numbers = [], count()
        while not self.stopping.wait(_PAUSE_SECONDS):
            unfinished = [fit for fit in unfinished if not self.ask("GET", f"fits/{fit}")["done"]]
            if len(unfinished) < _MOST_UNFINISHED:
                unfinished.append(self.submit(next(numbers) % SEEDS))

    def keep_observing(self):
        certificate = self.certify()
        while not self.stopping.wait(_PAUSE_SECONDS):
            self.observe(certificate := self.certify() if self.batches[certificate] == BATCHES else certificate)
