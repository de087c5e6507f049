"""Whether the service is alive, and whether it can serve."""

from fastapi import APIRouter
from sqlalchemy import select

from ergocert.app.service import Service

router = APIRouter(tags=["health"])


@router.get("/healthz")
async def alive() -> dict[str, str]:
    return {"status": "ok"}


@router.get("/readyz")
def ready(service: Service) -> dict[str, str]:
    """503 while the database is down. The broker is not needed: fits are accepted without it."""
    with service.database.read() as session:
        session.execute(select(1))
    return {"status": "ok"}
