import asyncio
from contextlib import ExitStack
from types import SimpleNamespace

import pytest

from ergocert.app.api.precedence import FEW_REQUESTS, STEPS_IN_A_TURN, Precedence

STEPS = 5 * STEPS_IN_A_TURN


@pytest.fixture(autouse=True)
def stopped_clock(monkeypatch):
    monkeypatch.setattr("ergocert.app.api.precedence.time", SimpleNamespace(monotonic=lambda: 0.0))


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
