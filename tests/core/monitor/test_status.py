"""The monitor of a metric that is a ratio, or that is not best when lowest."""

import pytest

from ergocert.core.monitor.arrivals import read_rows
from ergocert.core.monitor.counting import advance
from ergocert.core.monitor.state import MonitorState
from ergocert.core.monitor.status import status_of
from tests.support.samples import certify, demand, issued, own_model, read, scored

DEMAND, LOANS = demand(6000).astype({"time": str}), scored(6000)
OF_DEMAND = {"target": "demand", "prediction": "forecast"}
OF_LOANS = {"target": "defaulted", "prediction": "score"}


@pytest.mark.parametrize(
    ("frame", "fields", "spoiled"),
    [
        (DEMAND, OF_DEMAND | {"metric": "wape", "limit": 2}, {"forecast": DEMAND.forecast + 2}),
        (DEMAND, OF_DEMAND | {"metric": "bias", "limit": 0.5}, {"forecast": DEMAND.forecast - 1}),
        (LOANS, OF_LOANS | {"metric": "recall", "limit": 0.7}, {"score": LOANS.score / 1.8}),
        (
            DEMAND,
            {
                "target": "demand",
                "metric": {"name": "interval_miss_rate", "lower": "p05", "upper": "p95"},
                "limit": 0.15,
            },
            {"p95": DEMAND.forecast},
        ),
    ],
)
def test_healthy_rows_are_within_the_limit_and_spoiled_ones_past_it(frame, fields, spoiled):
    table = read(frame[:3000])
    certificate, latest = issued(certify(table, **fields)), own_model(table, **fields).latest_rows
    for later, standing in ((frame, "within"), (frame.assign(**spoiled), "exceeded")):
        new = read_rows(certificate, latest, later[3000:].to_dict("records"), 1).table
        status = status_of(certificate, advance(certificate, None, MonitorState(), latest, new)[0])
        measured = certify(
            read(later[3000:]), **fields | {"metric": certificate.metric.options | {"name": certificate.metric.name}}
        )
        assert (status.state, status.first_exceeded_at is None) == (standing, standing == "within")
        assert status.alarm.state == ("quiet" if standing == "within" else "raised")
        assert status.lower < status.empirical == pytest.approx(measured.bounds[0].empirical)
