"""The service's operations and its worker, called in this process on a real database, so that sizes can be patched."""

import io
import json
import tempfile
from contextlib import contextmanager
from pathlib import Path

import pandas as pd
import pytest

from ergocert.app.certificates import operations as certificates
from ergocert.app.datasets import operations as datasets
from ergocert.app.fits import operations as fits
from ergocert.app.http.bodies import Upload
from ergocert.app.http.pool import Context
from ergocert.app.http.rows import RowOptions
from ergocert.app.monitors import operations as monitors
from ergocert.app.monitors.schemas import ObservationsQuery, TimeSpan
from ergocert.app.predictions import operations as predictions
from ergocert.core.model.forecast import ForecastQuery
from ergocert.core.tables.options import ReadOptions
from ergocert.store import records
from ergocert.store.idempotency import IdempotentRequest
from ergocert.store.settings import Settings
from ergocert.store.tables import StoredFit
from ergocert.worker.job import run_queued
from ergocert.worker.lease import WorkerContext
from tests.support.samples import csv


@contextmanager
def sent(frame):
    with tempfile.NamedTemporaryFile() as file:
        Path(file.name).write_bytes(csv(frame))
        yield Upload(Path(file.name), None)


def leaves(document, without=(), path=""):
    """Every value of some JSON, by its path, but for those under the keys `without`."""
    if not isinstance(document, dict | list):
        return {path: document}
    items = document.items() if isinstance(document, dict) else enumerate(document)
    parts = (leaves(value, without, f"{path}/{key}") for key, value in items if key not in without)
    return {name: value for part in parts for name, value in part.items()}


def assert_alike(ours, theirs, without=()):
    def is_alike(one, other):
        return one == (pytest.approx(other, rel=1e-6, abs=1e-9, nan_ok=True) if isinstance(other, float) else other)

    ours, theirs = leaves(ours, without), leaves(theirs, without)
    pairs = {path: (ours.get(path, "absent"), theirs.get(path, "absent")) for path in ours | theirs}
    assert not (unlike := [(path, *pair) for path, pair in pairs.items() if not is_alike(*pair)]), unlike[:8]


class Team:
    """One team's latest data set, fit and certificate."""

    def __init__(self, database, name):
        self.database, self.name, self.request = database, name, IdempotentRequest(name, None)

    def context(self, **settings):
        return Context(Settings(device="cpu", threads=1, **settings), self.database)

    def work(self):
        run_queued(WorkerContext(self.database, self.context().settings, lambda: False, pytest.fail))

    def upload(self, frame, **options):
        with sent(frame) as file:
            self.dataset, described = datasets.upload(self.context(), self.request, file, ReadOptions(**options))
        return json.loads(described)

    def add_rows(self, frame):
        with sent(frame) as file:
            self.dataset, described = datasets.add_rows(self.context(), self.request, self.dataset, file, RowOptions())
        return json.loads(described)

    def finished(self, fit_id):
        self.work()
        with self.database.read() as session:
            fit = records.get(session, StoredFit, self.name, fit_id)
        assert fit.state == "succeeded", fit.error
        self.fit_id, self.certificate = fit.id, fit.certificate_id
        return json.loads(certificates.get(self.database, self.name, self.certificate))

    def fit(self, **spec):
        body = json.dumps({"dataset": self.dataset, "effort": "quick", "network": {"depth": 0}} | spec).encode()
        return self.finished(fits.submit(self.context(), self.request, body, None).id)

    def certify(self, **spec):
        body = json.dumps({"dataset": self.dataset} | spec).encode()
        self.certificate, document = certificates.certify(self.context(), self.request, body)
        return json.loads(document)

    def observe(self, frame, **settings):
        with sent(frame) as file:
            options = RowOptions(replace=True)
            return monitors.observe(self.context(**settings), self.request, self.certificate, file, options)

    def forget(self, span, **settings):
        return monitors.forget(self.context(**settings), self.name, self.certificate, TimeSpan.parse(span))

    def status(self):
        return monitors.status(self.context(), self.name, self.certificate).to_dict()

    def observations(self):
        text = monitors.observations(self.context(), self.name, self.certificate, ObservationsQuery(format="csv"))
        return sorted(text.splitlines())

    def predict(self, frame):
        body = json.dumps({"rows": json.loads(frame.to_json(orient="records", date_format="iso"))}).encode()
        return json.loads(predictions.predict(self.context(), self.name, self.fit_id, body))

    def forecast(self, body=None, **query):
        text = predictions.forecast(self.context(), self.name, self.fit_id, ForecastQuery(**query), body)
        return pd.read_csv(io.StringIO(text)).to_dict("list") if query.get("format") == "csv" else json.loads(text)
