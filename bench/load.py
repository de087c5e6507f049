"""The full service under load: python -m bench.load [--stored 100000] [--jobs 200] [--seconds 5] [--only flood]

It makes its own database and queue, on the Postgres and Redis that the tests use. Every request carries a key.
It exits with 1 if a target is missed.
"""

import argparse
import asyncio
import random
import statistics
import sys
import tempfile
import time
from collections import Counter
from pathlib import Path

from bench.connection import Connection, address_of, store_copies
from bench.flood import SMALL, delays_of, measure_flood, measure_shapes, told
from ergocert.store.tables import StoredFit
from tests.support.running import eventually, running
from tests.support.samples import weather

POLLERS, WAITERS, FORECASTERS, ROUNDS = 50, 200, 4, 3


async def hammer(client, next_path, seconds):
    """Answers a second, errors, and the 99th percentile of the delay."""
    delays, statuses, began = [], Counter(), time.perf_counter()

    async def poll():
        async with Connection(*address_of(client)) as connection:
            while (asked := time.perf_counter()) < began + seconds:
                statuses[(await connection.get(next_path()))[0]] += 1
                delays.append(time.perf_counter() - asked)

    await asyncio.gather(*(poll() for _ in range(POLLERS)))
    rate = len(delays) / (time.perf_counter() - began)
    return rate, statuses.total() - statuses[200], statistics.quantiles(delays, n=100)[-1]


def report(is_met, line):
    print(f"{'met   ' if is_met else 'MISSED'} {line}", flush=True)
    return is_met


async def measure_polls(client, long_fit, stored, seconds):
    pick = random.Random(0)

    def a_fit():
        return f"/v1/fits/{long_fit if pick.random() < 0.5 else pick.choice(stored)}"

    rounds = [[await hammer(client, path, seconds) for path in (lambda: "/healthz", a_fit)] for _ in range(ROUNDS)]
    health, polls = (statistics.mean(each[kind][0] for each in rounds) for kind in (0, 1))
    errors, slowest = sum(one[1] for each in rounds for one in each), max(each[1][2] for each in rounds)
    polling = report(
        errors == 0 and polls >= health / 3 and client.fit(long_fit)["state"] == "running",
        f"{POLLERS} clients, {len(stored):,} fits stored, one running: {polls:,.0f} polls/s against {health:,.0f}/s "
        f"for /healthz ({polls / health:.2f}, target 0.33); {errors} errors; 99% within {1000 * slowest:.0f} ms",
    )

    async def wait():
        async with Connection(*address_of(client)) as connection:
            return await connection.get(f"/v1/fits/{long_fit}?wait=60")

    waiters = [asyncio.create_task(wait()) for _ in range(WAITERS)]
    await asyncio.sleep(1)
    beside, errors, slowest = await hammer(client, a_fit, min(seconds, 30))
    held, began = sum(not waiter.done() for waiter in waiters), time.perf_counter()
    client.post(f"/v1/fits/{long_fit}/cancel")
    heard = sum(b'"state":"cancelled"' in body for _, body in await asyncio.gather(*waiters))
    waiting = report(
        errors == 0 and held == heard == WAITERS and beside >= polls / 2,
        f"{held} clients in ?wait: {beside:,.0f} polls/s beside them ({beside / polls:.2f} of the rate without); "
        f"{errors} errors; {heard} were told of a cancel within {time.perf_counter() - began:.2f} s",
    )
    return polling and waiting


async def measure_polls_beside_forecasts(service, seconds):
    """The busy key gives way to the other, whose requests overlap with no pause."""
    busy, other = service.team(), service.team()
    polled, fit = (
        team.finished(team.submit(team.upload(weather(1500)), target="heat"))["id"] for team in (busy, other)
    )
    other.get(path := f"/v1/fits/{fit}/forecast").raise_for_status()
    (rate, errors, slowest), *forecasts = await asyncio.gather(
        hammer(busy, lambda: f"/v1/fits/{polled}", seconds),
        *(delays_of(address_of(other), path, 0, seconds) for _ in range(FORECASTERS)),
    )
    return (
        f"{POLLERS} clients poll while {FORECASTERS} of another team forecast: {rate:,.0f} polls/s; {errors} errors; "
        f"99% within {1000 * slowest:.0f} ms; forecasts took {told([each for one in forecasts for each in one])}"
    )


def measure_jobs(service, client, dataset, count):
    service.start("worker")
    eventually(lambda: client.get("/readyz").json()["workers"] == 2)
    other = service.team()
    theirs, began = other.upload(weather(200)), time.perf_counter()
    ids = [client.submit(dataset, **SMALL, seed=seed) for seed in range(count)]
    lone = other.finished(other.submit(theirs, **SMALL))
    fits = [client.finished(each) for each in ids]
    seconds, once = (
        time.perf_counter() - began,
        sum((one["state"], one["attempts"]) == ("succeeded", 1) for one in fits),
    )
    queued = [one["started_at"] for one in fits if one["started_at"] > lone["created_at"]]
    pids = {line["pid"] for line in service.workers[0].logged() if line.get("fit") in ids}
    return report(
        once == count and len(pids) == 2 and lone["state"] == "succeeded",
        f"{once} of {count} small jobs succeeded at their first attempt, on {len(pids)} workers, in {seconds:.0f} s; "
        f"another team's one job waited for {sum(at < lone['started_at'] for at in queued)} of {len(queued)} queued",
    )


def measure_polls_and_jobs(service, options):
    client = service.team()
    dataset = client.upload(weather(200))
    stored = store_copies(
        service, StoredFit, client.finished(client.submit(dataset, target="heat"))["id"], options.stored
    )
    slow = {
        "target": "heat",
        "effort": "thorough",
        "temperature": "most_accurate",
        "network": {"depth": 3, "width": 32},
    }
    client.under_way(long_fit := client.submit(client.upload(weather(80_000)), **slow))
    return [
        asyncio.run(measure_polls(client, long_fit, stored, options.seconds)),
        measure_jobs(service, client, dataset, options.jobs),
    ]


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--stored", type=int, default=100_000)
    parser.add_argument("--jobs", type=int, default=200)
    parser.add_argument("--seconds", type=float, default=5)
    parser.add_argument("--flood-seconds", type=float, default=60)
    parser.add_argument("--only", choices=["polls", "flood"])
    options, results = parser.parse_args(), []
    if options.only != "polls":
        with tempfile.TemporaryDirectory() as folder, running("full", Path(folder), threads=1) as service:
            print(measure_shapes(service.team()), flush=True)
            print(asyncio.run(measure_polls_beside_forecasts(service, options.seconds)), flush=True)
            results.append(report(*measure_flood(service, options.flood_seconds)))
    if options.only != "flood":
        with tempfile.TemporaryDirectory() as folder, running("full", Path(folder), threads=1) as service:
            results += measure_polls_and_jobs(service, options)
    sys.exit(not all(results))


if __name__ == "__main__":
    main()
