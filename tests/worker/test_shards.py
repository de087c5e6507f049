"""A panel in shards gives what it gives whole, from its upload to its monitor."""

import json
from functools import partial

import numpy as np
import pandas as pd
import pytest
from sqlalchemy import select

from ergocert.app.certificates.operations import delete, report
from ergocert.app.monitors.renewing import renew
from ergocert.app.refits.operations import refit
from ergocert.core.errors import ConflictError, InputError
from ergocert.core.preparation import outline
from ergocert.core.tables import shards
from ergocert.store import datasets as stored_datasets
from ergocert.store.quotas import queued_fits
from ergocert.store.recounting import Recount
from ergocert.store.tables import MonitorShard, StoredFit
from tests.support.in_process import Team, assert_alike
from tests.support.samples import shops

pytestmark = [pytest.mark.slow, pytest.mark.parametrize("empty_database", ["postgres"], indirect=True)]

SHOPS = shops(7, 130)
SHOPS = SHOPS[(SHOPS["shop"] > "S1") | (SHOPS["day"] > "2024-01-20")]
PAST, LATER = SHOPS[SHOPS["day"] < "2024-04-01"], SHOPS[SHOPS["day"] >= "2024-04-01"]
FIT = {
    "target": "sales",
    "steps": 3,
    "inputs": {"sales": [1, 7]},
    "quantiles": [0.1, 0.9],
    "interval": {"level": 0.8},
    "totals": [{"name": "regions", "by": ["region"], "steps": 2}],
    "baseline": {"lag": 7},
    "by": "region",
    "period": 7,
}
OWN = {"target": "sales", "prediction": "guess", "horizon": 1, "interval": {"level": 0.8}, "period": 7}
# These name a record or a moment, or hash numbers whose last digit follows the order of a sum.
OWN_KEYS = (
    *("id", "dataset", "parent", "fit", "certificate", "renews", "draws_sha256", "evidence_sha256"),
    *("created_at", "issued_at", "posted_at", "stale_at", "expires_at", "said_at"),
)


@pytest.fixture
def both(database, monkeypatch):
    """Do something for a team whose panel is whole and for one whose panel is in shards, and compare the answers."""
    whole, sharded = Team(database, "whole"), Team(database, "sharded")

    def do(action):
        monkeypatch.setattr(shards, "SHARD_ROWS", 10**6)
        expected = action(whole)
        monkeypatch.setattr(shards, "SHARD_ROWS", 40)
        assert_alike(found := action(sharded), expected, OWN_KEYS)
        return found

    do(lambda team: team.upload(PAST, series_by="shop"))
    do.sharded = sharded
    return do


def versions(team):
    with team.database.read() as session:
        ours = select(MonitorShard.version).filter_by(certificate_id=team.certificate).order_by(MonitorShard.shard)
        return np.array(session.scalars(ours).all())


def days(first, last):
    return LATER[LATER["day"].dt.day.between(first, last) & (LATER["day"].dt.month == 4)]


def posting(frame, **settings):
    def post(team):
        team.observe(frame, **settings)
        team.work()
        return team.status(), team.observations()

    return lambda team: list(post(team))


def test_a_fit_forecasts_and_is_monitored_as_it_would_be_whole(both):
    both(lambda team: team.fit(**FIT))
    assert len(versions(both.sharded)) > 2
    queries = {}, {"format": "csv"}, {"series": ["shop=S4"], "explain": True}, {"total": "regions"}

    def forecasts(team):
        return [team.forecast(**query) for query in queries]

    before = both(forecasts)
    both(posting(days(1, 6)))
    both(posting(days(7, 14), max_whole_rows=1))
    earlier = versions(both.sharded)
    status, _ = both(posting(days(3, 3).query("shop == 'S4'").assign(sales=1)))
    assert (versions(both.sharded) != earlier).sum() == 1
    assert status["rows"] > 10
    with pytest.raises(AssertionError):
        assert_alike(both(forecasts), before)
    both(lambda team: json.loads(renew(team.context(), team.request, team.certificate, None).body))
    assert "S4" in report(both.sharded.context(), "sharded", both.sharded.certificate)
    both(lambda team: team.finished(refit(team.context(), team.request, team.fit_id, b"").id)["headline"])


def test_late_rows_new_series_and_deletions_are_counted_as_they_would_be_whole(both):
    both(lambda team: team.certify(**OWN))
    assert len(versions(both.sharded)) > 2
    both(posting(days(1, 20).query("shop != 'S3'")))
    both(posting(days(1, 20).query("shop == 'S3'"), max_whole_rows=1))
    both(posting(days(15, 22).query("shop == 'S0'").assign(shop="new")))
    for span, settings in (({"series": ["shop=new"]}, {}), ({"from": "2024-04-10"}, {"max_whole_rows": 1})):
        both(lambda team: [team.forget(span, **settings) and team.work(), team.status()])  # noqa: B023
    assert both(posting(days(10, 12)))[0]["rows"] == 12


def test_a_series_that_is_ahead_or_deleted_leaves_the_others_as_they_would_be_whole(both):
    both(lambda team: team.fit(target="sales", steps=2, inputs={"sales": [1]}, interval={"level": 0.8}))
    before = both(lambda team: team.forecast())
    both(posting(days(1, 5).query("shop == 'S0'")))
    both(lambda team: team.predict(SHOPS[SHOPS["day"].between("2024-03-25", "2024-04-06")].query("shop == 'S4'")))
    both(posting(days(1, 20).query("shop == 'S0'")))
    both(posting(days(1, 5)))
    for span in ({"series": ["shop=S3"]}, {}):
        after = both(lambda team: team.forget(span) and team.forecast())  # noqa: B023
    assert_alike(after, before)
    assert both(posting(days(1, 6)))[0]["rows"] == 6


def test_nothing_out_of_date_is_given_while_a_worker_has_yet_to_count(both, monkeypatch):
    (team := both.sharded).fit(target="sales", steps=2, inputs={"sales": [1]}, interval={"level": 0.8})
    status = team.observe(days(1, 5), max_whole_rows=1)
    assert (status.counting, status.state, status.reason) == (True, "undecided", "counting")
    renewing = partial(renew, team.context(), team.request, team.certificate, None)
    for refused in (team.forecast, partial(team.predict, days(1, 6)), renewing):
        with pytest.raises(ConflictError, match="not counted yet"):
            refused()
    with team.database.read() as session:
        assert queued_fits(session, team.name) == 0
    with monkeypatch.context() as patched:
        patched.setattr(Recount, "counted", lambda self: np.empty(10**15))
        team.work()
    assert "ran out of memory" in team.status()["counting_error"]
    assert team.observe(days(1, 5), max_whole_rows=1).counting
    assert team.observe(days(6, 6), max_whole_rows=1).counting
    assert "counting_error" not in team.status()
    team.work()
    assert (team.status()["counting"], team.forecast()["data_through"][:10]) == (False, "2024-04-06")
    team.observe(days(7, 7), max_whole_rows=1)
    delete(team.database, team.name, team.certificate)
    with team.database.read() as session:
        assert len(session.scalars(select(StoredFit)).all()) == 1


def test_added_rows_and_new_series_make_the_same_data_set(both):
    added = pd.concat([days(1, 2), days(1, 9).query("shop == 'S0'").assign(shop="new"), PAST[-1:].assign(sales=5)])
    assert both(lambda team: team.add_rows(added))["rows"] == len(PAST) + len(added) - 1
    team = both.sharded
    assert len(stored_datasets.load_shards(team.database, team.name, team.dataset)[1]) > 2


def test_a_large_panel_trains_on_some_series_and_is_never_held_whole(both, monkeypatch):
    monkeypatch.setattr(outline, "SAMPLE_ROWS", 150)
    whole = shards.Shards.whole
    monkeypatch.setattr(shards.Shards, "whole", lambda self: whole(self) if self.rows < 400 else pytest.fail("whole"))
    monkeypatch.setattr("ergocert.core.evidence.fingerprint._ROWS_AT_ONCE", 100)
    monkeypatch.setattr(stored_datasets, "_MOST_SMALL_ROWS", 100)
    team = both.sharded
    certificate = team.fit(target="sales", steps=3, quantiles=[0.5])
    assert any("a fixed sample of 2 of the 7 series" in line for line in certificate["warnings"])
    assert [one["predictions"] > 0 for one in certificate["series"]] == [True] * 7
    assert len(team.forecast()["path"]) == 7 * 3
    context = team.context
    team.context = lambda: context(max_whole_rows=400)
    for refused in (lambda: team.fit(target="sales", holdout=0.2), lambda: team.certify(**OWN)):
        with pytest.raises(InputError, match=f"all {len(PAST)} rows at once"):
            refused()
