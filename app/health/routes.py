"""/healthz, /readyz and /metrics"""

from fastapi import APIRouter
from fastapi.responses import PlainTextResponse
from prometheus_client import CONTENT_TYPE_PLAIN_0_0_4

from ergocert.app.health import metrics
from ergocert.app.health.schemas import Alive, Ready
from ergocert.app.http.dependencies import Service
from ergocert.store import workers

router = APIRouter(tags=["health"])


@router.get("/healthz")
async def alive() -> Alive:
    return Alive(status="ok")


@router.get("/readyz")
def ready(service: Service) -> Ready:
    """503 while the database is down. Neither the broker nor a worker is needed: fits are accepted without them."""
    with service.database.read() as session:
        return Ready(status="ok", workers=len(workers.present(session)))


@router.get("/metrics", response_class=PlainTextResponse)
def get_metrics(service: Service) -> PlainTextResponse:
    """For Prometheus. They name no team."""
    return PlainTextResponse(metrics.render(service.database), media_type=CONTENT_TYPE_PLAIN_0_0_4)
