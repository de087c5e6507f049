"""Observations as they really come, and the lists that an operator reads."""

import io
import re
import uuid
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pandas as pd
import pytest
from typer.testing import CliRunner

import ergocert
from ergocert.app.cli import cli
from ergocert.app.library.frames import records_of
from ergocert.store.monitors import least_missed
from tests.support.running import body_of, detail_of
from tests.support.samples import csv, demand

HEALTHY = demand(3600)[["time", "demand", "forecast"]]
PAST, LATER = HEALTHY[:600], HEALTHY[600:]
BAD = LATER.assign(demand=LATER.forecast + np.where(LATER.index > 3300, 3, 1) * (LATER.demand - LATER.forecast))
SPEC = {"target": "demand", "prediction": "forecast", "horizon": 2, "limit": 1.0, "interval": {"level": 0.9}}


@pytest.fixture(scope="module")
def past(client):
    return client.upload(PAST, name=uuid.uuid4().hex)


class Monitor:
    def __init__(self, client, dataset, **fields):
        self.client, self.id = client, client.certify(dataset, **SPEC | fields)["id"]
        self.route = f"/v1/certificates/{self.id}/observations"

    def post(self, frame, **fields):
        return self.client.post(self.route, json={"rows": records_of(frame), **fields})

    def figures(self):
        found = body_of(self.client.get(f"/v1/certificates/{self.id}/monitor"))
        names = ("state", "rows", "left_out", "empirical", "uncapped", "lower", "upper", "data_through")
        alarm = {
            f"alarm.{name}": found["alarm"][name] for name in ("state", "since", "raised_at", "lower", "provisional")
        }
        ask = {"rows": [{"time": "2020-05-30T01:00", "forecast": 50}]}
        (ahead,) = body_of(self.client.post(f"/v1/certificates/{self.id}/interval", json=ask))["predictions"]
        return {name: found[name] for name in names} | alarm | found["interval"] | {"next": ahead["upper"]}


@pytest.fixture(scope="module")
def clean(client, past):
    body_of((monitor := Monitor(client, past)).post(BAD))
    assert monitor.figures()["alarm.state"] == "raised"
    return pytest.approx(monitor.figures())


def test_late_twice_blank_and_corrected_rows_end_as_clean_ones_do(client, past, clean):
    monitor = Monitor(client, past)
    for frame in (BAD[:700], BAD[900:1500], BAD[1500:2000].assign(demand=np.nan), BAD[2000:2600].assign(demand=1.5)):
        body_of(monitor.post(frame))
    assert (monitor.figures()["left_out"], monitor.figures()["alarm.state"]) == (500, "raised")
    assert "set `replace`" in detail_of(monitor.post(BAD[2500:]))
    body_of(monitor.post(BAD[2000:].sample(frac=1, random_state=0), replace=True))
    body_of(monitor.post(BAD[1400:2000][["time", "demand"]]))
    body_of(client.post(monitor.route, files={"file": ("late.csv", csv(pd.concat([PAST[-2:], BAD[:1000]])))}))
    status = body_of(monitor.post(BAD[2900:].assign(demand=np.nan)))
    assert monitor.figures() == clean
    assert {one["withdrawn"] for one in status["alarm"]["history"]} == {True, False}
    with ergocert.Client(str(client.base_url), trust_env=False) as library:
        assert library.observations(monitor.id).demand.tolist() == BAD.demand.tolist()
    again = pd.read_csv(io.StringIO(client.get(monitor.route, params={"format": "csv", "to": "2020-01-26"}).text))
    assert again.forecast.tolist() == pytest.approx(BAD.forecast[:24].tolist())


def test_parallel_clients_may_overtake_each_other(client, past, clean):
    monitor = Monitor(client, past)
    with ThreadPoolExecutor(4) as threads:
        list(
            threads.map(lambda start: body_of(monitor.post(BAD[start : start + 500])), [2500, 0, 1500, 500, 2000, 1000])
        )
    assert monitor.figures() == clean


def test_a_far_time_is_questioned_and_can_be_deleted(client, past, clean):
    monitor, typo = Monitor(client, past), BAD[-1:].assign(time=pd.Timestamp("2200-05-29"))
    assert "2200-05-29" in detail_of(monitor.post(pd.concat([BAD, typo])))
    assert "2200-05-29" in body_of(monitor.post(pd.concat([BAD, typo]), allow_gap=True))["warnings"][0]
    assert client.delete(monitor.route, params={"from": "2100-01-01"}).status_code == 204
    assert monitor.figures() == clean
    assert client.delete(monitor.route).status_code == 204
    assert (body_of(client.get(monitor.route))["items"], monitor.figures()["rows"]) == ([], 0)


def test_an_alarm_is_provisional_while_an_outcome_is_pending(client, past):
    monitor = Monitor(client, past)
    assert body_of(monitor.post(BAD.assign(demand=BAD.demand.mask(BAD.index == 3500))))["alarm"]["provisional"]
    assert not body_of(monitor.post(BAD[BAD.index == 3500]))["alarm"]["provisional"]


def test_lists_are_filtered_and_metrics_count_alarms(client, past):
    def raised():
        return float(re.search(r'ergocert_monitors{alarm="raised"} (.*)', client.get("/metrics").text)[1])

    before, labels = raised(), {"site": uuid.uuid4().hex}
    calm = Monitor(client, past, labels=labels, requirements=[{"at_most": 3}])
    body_of((bad := Monitor(client, past, labels=labels, requirements=[{"at_most": 0.1}])).post(BAD))
    label = f"site={labels['site']}"

    def monitors(**filters):
        return [
            one["certificate"]
            for one in body_of(client.get("/v1/monitors", params={"label": label, **filters}))["items"]
        ]

    assert (monitors(), monitors(alarm="raised"), monitors(state="undecided", alarm="quiet")) == (
        [bad.id, calm.id],
        [bad.id],
        [calm.id],
    )
    assert (raised() - before, labels["site"] in client.get("/metrics").text) == (1, False)
    assert client.ids("certificates", label=label, verdict="failed") == [bad.id]
    assert [len(client.ids("certificates", label=label, target=name)) for name in ("demand", "deman")] == [2, 0]
    dataset = body_of(client.get(f"/v1/datasets/{past}"))
    assert client.ids("datasets", name=dataset["name"], created_before="2999-01-01T00:00:00+02:00") == [past]
    assert client.ids("datasets", name=dataset["name"], created_after=dataset["created_at"]) == []


def test_the_commands_exit_by_the_state(client, past, tmp_path):
    def exit_code(*words):
        return CliRunner().invoke(cli, [*words, "--gate", "--url", str(client.base_url)]).exit_code

    monitor, file = Monitor(client, past, labels={"site": (site := uuid.uuid4().hex)}), tmp_path / "rows.csv"
    assert exit_code("monitors", "--label", f"site={site}") == 4
    for rows, expected in ((BAD[:2700], 0), (BAD[2700:], 3)):
        file.write_bytes(csv(rows))
        assert (
            exit_code("observe", monitor.id, str(file)) == exit_code("monitors", "--label", f"site={site}") == expected
        )


def test_checkpoints_thin_out_with_age():
    kept = [0]
    for day in range(1, 400):
        kept.append(day)
        if len(kept) > 9:
            kept.remove(least_missed(kept))
    for age in range(1, 399):
        assert 399 - max(one for one in kept if one < 399 - age) <= 4 * age
