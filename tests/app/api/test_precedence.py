import asyncio
from contextlib import ExitStack
from types import SimpleNamespace

import pytest

from ergocert.app.api.pacing import PacingMiddleware
from ergocert.app.api.precedence import FEW_REQUESTS, LEAST_POLLS_A_SECOND, STEPS_IN_A_TURN, Precedence

STEPS = 5 * STEPS_IN_A_TURN


@pytest.fixture(autouse=True)
def clock(monkeypatch):
    """It moves only when a test moves it."""
    clock = SimpleNamespace(now=0.0, monotonic=lambda: clock.now)
    monkeypatch.setattr("ergocert.app.api.precedence.time", clock)
    return clock


async def steps_made(busy_requests, other_requests, is_held=False):
    """By a busy caller: while another's requests are open, and in the end."""
    precedence, made = Precedence(), []

    async def keep_stepping():
        for step in range(STEPS):
            await precedence.before_step("busy")
            made.append(step)

    with ExitStack() as busy, ExitStack() as other:
        for stack, name, count in ((busy, "busy", busy_requests), (other, "other", other_requests)):
            for _ in range(count):
                stack.enter_context(precedence.request_of(name))
        stepping = asyncio.create_task(keep_stepping())
        for _ in range(2 * STEPS):
            await asyncio.sleep(0)
        meanwhile = len(made)
        if not is_held:
            other.close()
        await asyncio.wait_for(stepping, 30)
    return meanwhile, len(made)


@pytest.mark.parametrize("is_held", [False, True])
def test_a_busy_caller_waits_for_a_light_one_until_it_is_answered_or_held_too_long(is_held):
    assert asyncio.run(steps_made(FEW_REQUESTS + 1, 1, is_held)) == (STEPS_IN_A_TURN - 1, STEPS)


@pytest.mark.parametrize("requests", [(FEW_REQUESTS, 1), (FEW_REQUESTS + 1, 0), (FEW_REQUESTS + 1, FEW_REQUESTS + 1)])
def test_nobody_waits_among_equals_or_alone(requests):
    assert asyncio.run(steps_made(*requests)) == (STEPS, STEPS)


async def started_after_a_wait(clock, seconds, method, path):
    """How many requests of a busy caller start between one slow request of another's and the next."""
    started, first_ends = [], asyncio.Event()

    async def app(scope, receive, send):
        started.append(scope["path"])
        await (first_ends if scope["path"] == "/first" else asyncio.Event()).wait()

    async def settle():
        for _ in range(500):
            await asyncio.sleep(0)

    def ask(key, method, path):
        scope = {"type": "http", "method": method, "path": path, "headers": [(b"authorization", key)]}
        return asyncio.create_task(pacing(scope, None, None))

    pacing = PacingMiddleware(app)
    asyncio.get_running_loop().time = clock.monotonic
    asked = [ask(b"other", "GET", "/first"), *(ask(b"busy", method, path) for _ in range(100))]
    await settle()
    before = started.count(path)
    asked.append(ask(b"other", "GET", "/second"))
    clock.now += seconds
    first_ends.set()
    await settle()
    return started.count(path) - before


@pytest.mark.parametrize(
    ("method", "path", "turn"),
    [
        ("GET", "/v1/fits/fit_1", LEAST_POLLS_A_SECOND / 8),
        ("GET", "/v1/jobs/job_1", LEAST_POLLS_A_SECOND / 8),
        ("GET", "/v1/fits/fit_1/forecast", STEPS_IN_A_TURN),
        ("DELETE", "/v1/fits/fit_1", STEPS_IN_A_TURN),
    ],
)
def test_only_polls_earn_a_long_turn_by_waiting(clock, method, path, turn):
    assert asyncio.run(started_after_a_wait(clock, 1 / 8, method, path)) == turn
