import pytest

import ergocert
from tests.support.samples import scored, shops


def test_the_evidence_lists_each_prediction_with_its_series_origin_and_step():
    frame = shops(2, 20)
    fields = {"target": "sales", "prediction": {"lag": 7}, "steps": 3, "metric": "mae"}
    found = ergocert.certify(frame, upload={"series_by": "shop"}, **fields).evidence
    sales = frame.set_index(["shop", "day"]).sales
    assert found[found.series == "S1"].iloc[2, :6].to_dict() == {
        "series": "S1",
        "origin": "2024-01-07T00:00:00Z",
        "time": "2024-01-10T00:00:00Z",
        "step": 3,
        "outcome": sales["S1", "2024-01-10"],
        "external": sales["S1", "2024-01-03"],
    }


def test_the_evidence_of_classes_has_their_labels_and_probabilities():
    frame = scored(50)
    found = ergocert.certify(frame, target="defaulted", prediction="score", horizon=1).evidence
    assert found.outcome.astype(int).tolist() == frame.defaulted.tolist()
    assert found["external: 1"].tolist() == pytest.approx(frame.score.tolist())
