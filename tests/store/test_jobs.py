"""Claims, leases, fences and sweeps, on both databases."""

from concurrent.futures import ThreadPoolExecutor

from ergocert.store import jobs
from ergocert.store.tables import StoredFit, new_id


def write(database, operation, *arguments):
    with database.write() as session:
        return operation(session, *arguments)


def queue(database, *teams):
    with database.write() as session:
        session.add_all(
            StoredFit(id=new_id("fit"), team=team, dataset_id="", spec={}, rows={}, warnings=[]) for team in teams
        )


def claim(database, lease=60, device="cpu"):
    return write(database, jobs.claim_next, device, "fused", lease)


def test_racing_workers_never_claim_the_same_fit(database):
    queue(database, *"a" * 30)
    with ThreadPoolExecutor(6) as threads:
        batches = list(threads.map(lambda _: list(iter(lambda: claim(database), None)), range(6)))
    assert sorted(fit.number for batch in batches for fit in batch) == list(range(1, 31))


def test_one_teams_many_fits_do_not_starve_anothers_one(database):
    queue(database, *"a" * 100, "b")
    assert write(database, jobs.succeed, claim(database)).team == "a"
    assert claim(database).team == "b"


def test_a_worker_whose_lease_ran_out_can_write_nothing(database):
    queue(database, "a")
    stale = claim(database, lease=-1)
    write(database, jobs.sweep)
    assert claim(database, device="cuda") is None, "another device would be a second try at the bound"
    fresh = claim(database)
    write(database, jobs.sweep)
    assert not write(database, jobs.renew, stale, 60, "sampling", 0.5)
    assert not write(database, jobs.fail, stale, "late")
    assert write(database, jobs.succeed, stale) is None
    assert write(database, jobs.succeed, fresh).attempts == 2


def test_a_fit_that_loses_three_workers_fails_but_clean_stops_do_not_count(database):
    queue(database, "a")
    for _ in range(5):
        assert write(database, jobs.release, claim(database))
    for _ in range(3):
        assert claim(database, lease=-1)
        write(database, jobs.sweep)
    with database.read() as session:
        fit = session.get_one(StoredFit, 1)
    assert fit.state == "failed"
    assert "lost 3 times" in fit.error
