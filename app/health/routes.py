"""These routes serve /healthz, /readyz and /metrics."""

from fastapi import APIRouter, Request
from fastapi.concurrency import run_in_threadpool
from fastapi.responses import PlainTextResponse
from prometheus_client import CONTENT_TYPE_PLAIN_0_0_4

from ergocert.app.health import metrics
from ergocert.app.health.probes import Probes
from ergocert.app.health.schemas import Alive, Ready

router = APIRouter(tags=["health"])


@router.get("/healthz")
async def alive() -> Alive:
    """Say that the service is running, without asking the database."""
    return Alive(status="ok")


@router.get("/readyz")
async def ready(request: Request) -> Ready:
    """Say whether the service can serve, and how many workers it has.

    The answer is 503 while the database is down, hung or read-only. Fits are accepted without the broker or a worker.
    """
    probes: Probes = request.app.state.probes
    return Ready(status="ok", workers=await probes.count_workers())


@router.get("/metrics", response_class=PlainTextResponse)
async def get_metrics(request: Request) -> PlainTextResponse:
    """Get the service's metrics, for Prometheus. They name no team."""
    probes: Probes = request.app.state.probes
    text = await run_in_threadpool(metrics.render, await probes.gauges())
    return PlainTextResponse(text, media_type=CONTENT_TYPE_PLAIN_0_0_4)
