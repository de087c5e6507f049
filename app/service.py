"""What the routes share while the service runs."""

from dataclasses import dataclass
from typing import Annotated

from celery import Celery
from fastapi import Depends, Request

from ergocert.app.pool import Pool
from ergocert.app.waiting import Waiting
from ergocert.store.database import Database
from ergocert.store.settings import Settings
from ergocert.store.tables import DEFAULT_TEAM


@dataclass(frozen=True)
class Resources:
    settings: Settings
    database: Database
    pool: Pool
    waiting: Waiting
    celery: Celery | None


async def _resources(request: Request) -> Resources:
    resources: Resources = request.state.resources
    return resources


async def _team() -> str:
    return DEFAULT_TEAM


Service = Annotated[Resources, Depends(_resources)]
Team = Annotated[str, Depends(_team)]
