"""A monitor of loans, whose outcomes come months after they do."""

import pytest

from ergocert.app.library.frames import records_of
from tests.core.tables.forms import loans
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
