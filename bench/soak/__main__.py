"""Random faults among fits, observations and webhooks: python -m bench.soak [--faults 1000] [--minutes 60] [--seed 0]

It starts a Postgres and a Redis of its own. It exits with 1 if anything was lost, done twice or changed.
"""

import argparse
import random
import signal
import sys
import tempfile
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from bench.soak import audit
from bench.soak.stack import FAULTS, Stack
from bench.soak.traffic import BATCH_ROWS, BATCHES, SEEDS, Receiver, Team
from tests.support.running import eventually

SETTLING_SECONDS = 300


def undisturbed(team):
    fits = [team.submit(seed) for seed in range(SEEDS)]
    done = [eventually(lambda fit=fit: (one := team.ask("GET", f"fits/{fit}?wait=10"))["done"] and one) for fit in fits]
    certificate = team.certify()
    figures = [audit.figures_of(team.observe(certificate)) for _ in range(BATCHES)]
    assert "raised" in dict(figures[-1][-1]), "these rows are meant to raise an alarm"
    return [audit.numbers_of(team, fit) for fit in done], figures


def disturb(stack, team, options):
    """Ctrl-C or SIGTERM ends the faults early, and the audit still follows."""
    pick, suffered, deadline = random.Random(options.seed), Counter(), time.monotonic() + 60 * options.minutes
    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, lambda *_: team.stopping.set())
    with ThreadPoolExecutor(2) as threads:
        users = [threads.submit(team.keep_fitting), threads.submit(team.keep_observing)]
        try:
            while suffered.total() < options.faults and time.monotonic() < deadline:
                if team.stopping.wait(pick.expovariate(1 / options.pause)) or any(user.done() for user in users):
                    break
                stack.suffer(fault := pick.choice(FAULTS), pick)
                suffered[fault] += 1
                team.has_written.clear()
                eventually(lambda: team.has_written.is_set() or team.stopping.is_set(), SETTLING_SECONDS)
                if suffered.total() % 50 == 0:
                    print(f"{suffered.total()} faults, {len(team.fits)} fits", file=sys.stderr, flush=True)
        finally:
            team.stopping.set()
    for user in users:
        user.result()
    return suffered


def settle(stack, team, hook):
    def is_settled():
        time.sleep(1)
        stack.revive_workers()
        if team.every("fits", view="short", state=["queued", "running"]):
            return False
        return all(one["state"] != "pending" for one in team.every(f"webhooks/{hook['id']}/deliveries", limit=200))

    eventually(is_settled, SETTLING_SECONDS)


def soak(stack, receiver, options):
    team, began = Team(stack.service.team()), time.monotonic()
    hook = team.ask("POST", "webhooks", json={"url": f"http://127.0.0.1:{receiver.server_port}/"})
    calm_numbers, calm_figures = undisturbed(team)
    suffered = disturb(stack, team, options)
    settle(stack, team, hook)
    fits = team.every("fits", limit=200)
    monitors = {one: team.ask("GET", f"certificates/{one}/monitor") for one in team.batches}
    wrong = [
        *audit.of_fits(team, fits, calm_numbers),
        *audit.of_monitors(team, monitors, calm_figures),
        *audit.of_webhooks(receiver.received, hook["secret"], fits, monitors),
        *[f"{team.outcomes[500]} requests got a 500"] * bool(team.outcomes[500]),
    ]
    states, messages = (
        Counter(fit["state"] for fit in fits),
        {headers["webhook-id"] for headers, _ in receiver.received},
    )
    print(f"{suffered.total():,} faults in {(time.monotonic() - began) / 60:.0f} minutes: {dict(suffered)}")
    print(f"{len(fits):,} fits: {dict(states)}; {sum(fit['attempts'] > 1 for fit in fits):,} were started again")
    print(f"{BATCH_ROWS * sum(team.batches.values()):,} observations of {len(monitors):,} monitors")
    print(f"{len(messages):,} webhook messages, and {len(receiver.received) - len(messages):,} repeats")
    print(f"requests: {dict(team.outcomes)}")
    print(*wrong or ["Nothing was lost, done twice or changed."], sep="\n")
    return not wrong


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--faults", type=int, default=1000)
    parser.add_argument("--minutes", type=float, default=60, help="after which no further fault is made")
    parser.add_argument("--pause", type=float, default=0.1, help="mean seconds from a restart's first write to a fault")
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--logs", type=Path, help="a folder in which to keep the service's logs")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder, Receiver() as receiver, Stack(options.logs or Path(folder)) as stack:
        is_sound = soak(stack, receiver, options)
    sys.exit(not is_sound)


if __name__ == "__main__":
    main()
