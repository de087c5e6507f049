"""Monitors of loans, whose outcomes come months after they do, and of sales with no row on most days."""

import io

import pandas as pd
import pytest

from ergocert.app.library.frames import records_of
from tests.core.tables.forms import export, loans
from tests.support.running import body_of


def test_loans_are_counted_once_their_outcomes_have_come(client):
    frame = loans()
    first, second = frame.issued.searchsorted(["2023-01-01", "2023-02-01"])
    dataset = client.upload(frame[:first], step="events")
    certificate = client.certify(dataset, target="defaulted", prediction="p", metric="brier", known_after="P1M")
    horizon = certificate["spec"]["horizon"]
    route = f"/v1/certificates/{certificate['id']}/observations"

    def post(rows):
        return body_of(client.post(route, json={"rows": records_of(rows)}))

    pending = frame[first:second]
    early = post(pending.assign(defaulted=pending.defaulted.where(pending.defaulted == 1)))
    assert early["left_out"] == second - first - pending.defaulted.argmin()
    assert post(pending)["left_out"] == post(pending)["left_out"] == 0
    # The second post starts in the middle of a day.
    middle = int(frame.index[frame.issued.duplicated() & (frame.index > second + 50)][0])
    post(frame[second:middle])
    status, errors = post(frame[middle:]), (frame.p - frame.defaulted) ** 2
    counted = (len(frame) - first) // horizon * horizon
    assert (status["rows"], status["empirical"]) == (counted, pytest.approx(errors[first : first + counted].mean()))
    start, promise = first + horizon - 1, status["promise"]
    assert promise["measured"] == pytest.approx(errors[start : start + promise["expected_predictions"]].mean())
    assert promise["state"] == "held"


def test_days_with_no_sale_are_counted_and_added(client):
    frame = pd.read_csv(io.BytesIO(export("absent-zeros")))
    past, later = frame[frame.ds < "2024-06"], frame[frame.ds >= "2024-06"]
    dataset = client.upload(past, absent="zero")
    certificate = client.certify(dataset, target="y", prediction={"lag": 1}, metric="mae")
    for part in (later[later.ds < "2024-07"], later[later.ds >= "2024-07"]):
        status = body_of(
            client.post(f"/v1/certificates/{certificate['id']}/observations", json={"rows": records_of(part)})
        )
    assert (status["rows"], status["left_out"]) == (len(pd.date_range(past.ds.max(), later.ds.max())) - 1, 0)
    child = body_of(client.post(f"/v1/datasets/{dataset}/rows", json={"rows": records_of(later)}), 201)
    assert (child["rows"], child["time"]["gaps"]) == (599, 0)
