"""Certificates for outside models, their monitors, and dependence with no fit."""

from concurrent.futures import ThreadPoolExecutor

import pytest

from tests.support.running import body_of, detail_of
from tests.support.samples import scored, weather

QUESTION = {"target": "defaulted", "prediction": "score"}


@pytest.fixture(scope="module")
def loans(client):
    return client.upload(scored()[:2000])


def observe(client, certificate, frame):
    return client.post(f"/v1/certificates/{certificate['id']}/observations", json={"rows": frame.to_dict("records")})


def test_a_model_is_certified_against_a_baseline_and_by_group(client, loans):
    certificate = client.certify(loans, **QUESTION, baseline={"column": "old_score"}, by="region")
    assert {(one["predictor"], one["evidence"]) for one in certificate["bounds"]} == {("external", "holdout")}
    assert certificate["headline"]["forward_looking"]
    assert certificate["comparisons"][0]["better"]
    assert [one["group"] for one in certificate["groups"]] == ["north", "south"] * 2
    assert body_of(client.get("/v1/certificates?limit=1"))["items"] == [certificate]


def test_the_ordinal_follows_the_file_even_past_its_deletion(client):
    first = client.upload(scored(300, seed=5))
    assert client.certify(first, **QUESTION)["ordinal"] == 1
    client.delete(f"/v1/datasets/{first}")
    again = client.certify(client.upload(scored(300, seed=5)), **QUESTION)
    assert again["ordinal"] == 2
    assert "the chance that it is wrong can be up to 10%, not 5%" in again["warnings"][-1]
    assert "This is certificate number 2" in again["summary"]


@pytest.mark.parametrize(
    ("fields", "cause"),
    [
        ({"prediction": "region"}, "the label 'north'"),
        ({"dependence": {"basis": "declared", "gamma_ps": 1.5}}, "gamma_ps"),
        ({"dependence": {"basis": "declared", "gamma_ps": 0}}, "gamma_ps"),
        ({"dependence": {"basis": "finite_state"}}, "'score' holds continuous numbers"),
    ],
)
def test_a_bad_question_names_its_cause(client, loans, fields, cause):
    assert cause in detail_of(client.post("/v1/certificates", json={"dataset": loans} | QUESTION | fields))


def test_rows_sent_twice_or_at_once_count_once(client, loans):
    certificate, later = client.certify(loans, **QUESTION, limit=0.4), scored()[2000:]
    with ThreadPoolExecutor(4) as threads:
        answers = list(threads.map(lambda _: body_of(observe(client, certificate, later)), range(4)))
    verdict = body_of(client.get(f"/v1/certificates/{certificate['id']}/monitor"))
    assert answers == [verdict] * 4
    assert (verdict["state"], verdict["rows"], verdict["limit"]) == ("within", 1000, 0.4)
    assert verdict["empirical"] == pytest.approx(((later.score > 0.5) != later.defaulted).mean())


def test_a_model_that_goes_bad_exceeds_its_limit(client, loans):
    later = scored()[2000:2200]
    verdict = body_of(observe(client, client.certify(loans, **QUESTION), later.assign(score=1 - later.score)))
    assert verdict["state"] == "exceeded"
    assert later.date.iloc[0] < verdict["first_exceeded_at"] < later.date.iloc[50]


def test_bad_observations_are_refused_whole(client, loans):
    certificate, later = client.certify(loans, **QUESTION), scored()[2000:]
    body_of(observe(client, certificate, later[10:20]))
    for frame, cause in [
        (scored()[5:25], "out of order"),
        (later[15:25].assign(score=0.123), "another value of 'score'"),
        (later[20:25].assign(score=1.5), "[0, 1]"),
        (later[20:25].assign(defaulted="maybe"), "'maybe'"),
    ]:
        assert cause in detail_of(observe(client, certificate, frame))
    assert body_of(client.get(f"/v1/certificates/{certificate['id']}/monitor"))["rows"] == 10


def test_dependence_needs_no_fit(client, dataset):
    found = body_of(client.post("/v1/dependence", json={"dataset": dataset, "columns": ["heat"]}))
    assert (found["status"], found["gamma_ps"]) == ("conditional", pytest.approx(1 - 0.6**2, abs=0.1))


def test_certificates_are_counted_where_their_rows_overlap(client):
    frame = weather(900, seed=77)

    def ordinal(rows, name="heat"):
        dataset = client.upload(frame[rows].rename(columns={"heat": name}))
        return client.certify(dataset, target=name, prediction="wind", horizon=1)["ordinal"]

    assert [ordinal(slice(400)), ordinal(slice(401)), ordinal(slice(200, 450), "warmth")] == [1, 2, 3]
    assert ordinal(slice(500, 900)) == 1


def test_another_fit_is_a_baseline_only_on_rows_that_it_never_trained_on(client, fit):
    frame, rival = weather(), {"baseline": {"fit": fit["id"]}}
    dataset = client.upload(frame.assign(guess=frame.heat.shift()))
    compared = client.certify(dataset, target="heat", prediction="guess", **rival)["comparisons"][0]
    unseen = body_of(client.get(f"/v1/fits/{fit['id']}/certificate"))["bounds"][2]["from"]
    assert (compared["from"], compared["worse"], compared["baseline"]) == (unseen, True, f"the fit '{fit['id']}'")

    newer = client.finished(client.submit(dataset, target="heat", inputs={"heat": [1]}, network={"depth": 0}, **rival))
    compared = body_of(client.get(f"/v1/fits/{newer['id']}/certificate"))["comparisons"][0]
    assert (compared["rows"], compared["worse"]) == (newer["rows"]["holdout"], True)
    for fields, cause in (
        ({"to": "2021-01-01"}, "later than all that it was trained on"),
        ({"target": "wind"}, "does not predict 'wind'"),
        ({"horizon": 2}, "whose horizon is 1"),
        ({"baseline": {"fit": "fit_0"}}, "There is no fit 'fit_0'"),
    ):
        body = {"dataset": dataset, "target": "heat", "prediction": "guess", "horizon": 1} | rival | fields
        assert cause in detail_of(client.post("/v1/certificates", json=body))


def test_a_verdict_leads_the_report(client):
    asked = [{"name": "<b>cover</b>", "metric": "recall", "at_least": 0.7}, {"at_most": 0.05}]
    fields = {"target": "defaulted", "prediction": "score", "metric": "precision", "requirements": asked}
    certificate = client.certify(client.upload(scored()), **fields)
    assert [one["state"] for one in certificate["verdict"]["requirements"]] == ["passed", "failed"]
    page = client.get(f"/v1/certificates/{certificate['id']}/report").text
    assert page.index("does not meet its requirements") < page.index("precision for")
    assert "<b>cover" not in page


def test_a_leaderboard_is_stored_reported_and_monitored_by_its_leader(client, loans):
    certificate = client.certify(loans, target="defaulted", prediction=["old_score", "score"], metric="auc")
    path = f"/v1/certificates/{certificate['id']}"
    assert [one["beaten_by"] for one in certificate["leaderboard"]] == [[], ["score"]]
    assert client.get(f"{path}/evidence").text.split("\n")[0].count("score: 1") == 2
    status = body_of(observe(client, certificate, scored()[2000:][["date", "defaulted", "score"]]))
    assert (status["candidate"], status["rows"], status["promise"]["state"]) == ("score", 1000, "held")
    assert client.get(f"{path}/report").status_code == 200
    assert body_of(client.post(f"{path}/renew"), 201)["spec"]["prediction"] == {"column": "score", "lag": None}
