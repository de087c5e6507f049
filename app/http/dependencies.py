"""What the routes share while the service runs."""

from dataclasses import dataclass
from typing import Annotated

from celery import Celery
from fastapi import Depends, Header, Request

from ergocert.app.fits.schemas import FitView
from ergocert.app.fits.waiting import Waiting
from ergocert.app.http.batching import Batcher
from ergocert.app.http.pool import Pool
from ergocert.store.database import Database
from ergocert.store.idempotency import Ticket
from ergocert.store.settings import Settings


@dataclass(frozen=True)
class Resources:
    settings: Settings
    database: Database
    pool: Pool
    polls: Batcher[tuple[str, FitView]]  # with the team
    waiting: Waiting
    celery: Celery | None


async def _resources(request: Request) -> Resources:
    resources: Resources = request.state.resources
    return resources


async def _team(request: Request) -> str:
    """As the gate found it."""
    team: str = request.state.team
    return team


_IDEMPOTENCY_KEY = Header(
    alias="Idempotency-Key",
    min_length=1,
    max_length=255,
    description="A random text. For 24 hours, the same request with the same key creates nothing new.",
)


async def _ticket(request: Request, key: Annotated[str | None, _IDEMPOTENCY_KEY] = None) -> Ticket:
    return Ticket(await _team(request), key)


Service = Annotated[Resources, Depends(_resources)]
Team = Annotated[str, Depends(_team)]
Creation = Annotated[Ticket, Depends(_ticket)]
