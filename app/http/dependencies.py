"""These FastAPI dependencies give a route the service's resources, and the request's team."""

from collections.abc import AsyncIterator
from contextlib import nullcontext, suppress
from dataclasses import dataclass
from inspect import iscoroutinefunction
from typing import Annotated

from fastapi import Depends, Header, Request

from ergocert.app.http.batching import Batcher
from ergocert.app.http.pool import Pool, TeamPool
from ergocert.app.http.turns import Turns
from ergocert.store import broker
from ergocert.store.database import Database
from ergocert.store.idempotency import IdempotentRequest
from ergocert.store.settings import Settings


@dataclass(frozen=True)
class Shared:
    """Holds the settings, the database and the pools that all requests share while the service runs."""

    settings: Settings
    database: Database
    wakes: Batcher[bool] | None
    pool: Pool
    quick_pool: Pool
    threads: Turns


@dataclass(frozen=True)
class Resources:
    """Holds the shared resources as one request sees them, with the pools bound to its team."""

    settings: Settings
    database: Database
    wakes: Batcher[bool] | None
    pool: TeamPool  # for whatever reads a table or runs a model
    quick_pool: TeamPool  # for stored documents, which should not wait behind that

    async def wake_workers(self, device: str | None = None) -> None:
        """Tell workers through the broker, if there is one, that a job is queued.

        A message that fails does no harm, since workers also look at the queue by themselves.
        """
        if self.wakes:
            with suppress(TimeoutError):
                await self.wakes.get(broker.queue_for(self.settings, device))


def bearer(request: Request) -> str:
    """Return the key in the request's `Authorization: Bearer` header, or an empty string."""
    scheme, _, secret = request.headers.get("authorization", "").partition(" ")
    return secret.strip() if scheme.lower() == "bearer" else ""


async def _resources(request: Request) -> AsyncIterator[Resources]:
    """Yield the request's resources, first waiting for the team's turn if the route will need a thread.

    A route that is a plain function runs in a thread, with a database connection, so teams take turns at those too.
    """
    shared: Shared = request.app.state.shared
    team = getattr(request.state, "team", "")
    pools = (TeamPool(pool, team, request.receive) for pool in (shared.pool, shared.quick_pool))
    async with nullcontext() if iscoroutinefunction(request.scope["endpoint"]) else shared.threads.take(team):
        yield Resources(shared.settings, shared.database, shared.wakes, *pools)


async def team_of(request: Request) -> str:
    """Return the team that authentication found for this request."""
    team: str = request.state.team
    return team


async def is_read_only(request: Request) -> bool:
    """Say whether the request came with a read-only key."""
    return bool(getattr(request.state, "read_only", False))


_IDEMPOTENCY_KEY = Header(
    alias="Idempotency-Key",
    min_length=1,
    max_length=255,
    description="A random text. For 24 hours, the same request with the same key creates nothing new.",
)


async def _idempotent(request: Request, key: Annotated[str | None, _IDEMPOTENCY_KEY] = None) -> IdempotentRequest:
    """Pair the request's team with its `Idempotency-Key` header, if it has one."""
    return IdempotentRequest(await team_of(request), key)


Service = Annotated[Resources, Depends(_resources, scope="function")]
Team = Annotated[str, Depends(team_of)]
ReadOnly = Annotated[bool, Depends(is_read_only)]
Idempotent = Annotated[IdempotentRequest, Depends(_idempotent)]
