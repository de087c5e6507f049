"""What the routes share while the service runs."""

from dataclasses import dataclass
from typing import Annotated

from celery import Celery
from fastapi import Depends, Header, Request

from ergocert.app.http.pool import Pool
from ergocert.store.database import Database
from ergocert.store.idempotency import IdempotentRequest
from ergocert.store.settings import Settings


@dataclass(frozen=True)
class Resources:
    settings: Settings
    database: Database
    pool: Pool
    celery: Celery | None


def bearer(request: Request) -> str:
    scheme, _, secret = request.headers.get("authorization", "").partition(" ")
    return secret.strip() if scheme.lower() == "bearer" else ""


async def _resources(request: Request) -> Resources:
    resources: Resources = request.app.state.resources
    return resources


async def team_of(request: Request) -> str:
    """As the authentication found it."""
    team: str = request.state.team
    return team


_IDEMPOTENCY_KEY = Header(
    alias="Idempotency-Key",
    min_length=1,
    max_length=255,
    description="A random text. For 24 hours, the same request with the same key creates nothing new.",
)


async def _idempotent(request: Request, key: Annotated[str | None, _IDEMPOTENCY_KEY] = None) -> IdempotentRequest:
    return IdempotentRequest(await team_of(request), key)


Service = Annotated[Resources, Depends(_resources)]
Team = Annotated[str, Depends(team_of)]
Idempotent = Annotated[IdempotentRequest, Depends(_idempotent)]
