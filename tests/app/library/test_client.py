"""`ergocert.Client`, against the real service."""

import hashlib
import json

import httpx
import pandas as pd
import pytest
import safetensors.numpy

from ergocert.app.library.client import Client, FitError, ServiceError, UnreachableError
from ergocert.app.library.fitted import load
from ergocert.core.limits import Limits
from ergocert.core.model import Model
from ergocert.core.verification.verify import verify
from ergocert.store import keys
from tests.support.newer import with_new_fields
from tests.support.running import free_port
from tests.support.samples import csv, weather


def connect(port, key=None, **options):
    return Client(f"http://127.0.0.1:{port}", key, trust_env=False, **options)


@pytest.fixture
def remote(service):
    with connect(service.port) as connected:
        yield connected


def test_a_downloaded_model_predicts_as_the_service_does(remote, fit):
    rows = weather(30).assign(wind=lambda frame: frame.wind.mask(frame.index == 9))
    pd.testing.assert_frame_equal(remote.download(fit).predict(rows), remote.predict(fit, rows))
    assert remote.certificate(fit) == remote.certificate(fit["certificate"])


def test_a_problem_is_an_exception_with_its_details(remote, dataset):
    with pytest.raises(ServiceError, match="Did you mean 'heat'") as raised:
        remote.submit(dataset, "heet")
    assert (raised.value.status, raised.value.problem["status"]) == (422, 422)
    assert (raised.value.code, raised.value.fields) == ("invalid_input", ["target"])
    assert raised.value.request_id


def test_waiting_ends_at_its_timeout_and_at_a_cancel(remote, dataset):
    fit = remote.submit(dataset, "heat", effort="thorough", network={"width": 4})
    try:
        with pytest.raises(TimeoutError, match=fit["id"]):
            remote.wait(fit, timeout=0.1)
    finally:
        remote.cancel(fit)
    with pytest.raises(FitError, match="cancelled"):
        remote.wait(fit)


def test_a_key_is_sent_and_a_lost_answer_makes_nothing_twice(shared):
    with connect(shared.port) as stranger, pytest.raises(ServiceError) as raised:
        stranger.upload(weather(50))
    assert raised.value.status == 401

    losses = [httpx.ReadError("lost")]

    def lose_one(response):
        if losses:
            raise losses.pop()

    with shared.database.write() as session:
        key = keys.add(session, "client")[1]
    with connect(shared.port, key, event_hooks={"response": [lose_one]}) as series_id:
        made = [series_id.upload(weather(rows))["id"] for rows in (50, 60, 70)]
        assert [one["id"] for one in series_id.items("datasets", limit=2)] == made[::-1]
    assert not losses


def test_no_service_is_said_plainly():
    with connect(free_port(), retries=0) as lonely, pytest.raises(UnreachableError, match="ergocert serve"):
        lonely.monitor("cert_1")


class NewerService(httpx.HTTPTransport):
    """The real service, with a field that this version does not know in every object, and in the draws' header."""

    def __init__(self, draws):
        super().__init__()
        header = json.dumps(with_new_fields(Model.from_safetensors(draws)._header().to_dict()))
        self.draws = safetensors.numpy.save(safetensors.numpy.load(draws), metadata={"ergocert": header})

    def handle_request(self, request):
        content = super().handle_request(request).read()
        if request.url.path.endswith("/draws"):
            return httpx.Response(200, content=self.draws)
        if request.url.path.endswith("/evidence"):
            return httpx.Response(200, content=content)
        answer = with_new_fields(json.loads(content))
        rehashed = {"draws_sha256": hashlib.sha256(self.draws).hexdigest()} if "draws_sha256" in answer else {}
        return httpx.Response(200, json=answer | rehashed)


@pytest.mark.parametrize("service", ["embedded"], indirect=True)
def test_a_newer_services_fields_break_nothing_and_are_kept(service, remote, fit, tmp_path):
    rows, transport = weather(30), NewerService(remote.download(fit).model.to_safetensors())
    with connect(service.port, transport=transport) as newer:
        assert newer.certificate(newer.wait(fit)).headline.bound == remote.certificate(fit).headline.bound
        pd.testing.assert_frame_equal(newer.predict(fit, rows), expected := remote.predict(fit, rows))
        newer.download(fit).save(tmp_path)
    loaded = load(tmp_path)
    pd.testing.assert_frame_equal(loaded.predict(rows), expected)
    assert "added_later" in loaded.certificate.to_dict()["spec"]["network"]
    found = verify(loaded.certificate, csv(weather()[:1200]), transport.draws, Limits())
    assert (found.mismatches, found.checked[-1]) == ([], "its measured losses")
