"""These routes serve /v1/monitors, and a certificate's /observations, /monitor, /renew and /interval."""

from typing import Annotated

from fastapi import APIRouter, BackgroundTasks, Query, Response

from ergocert.app.http.bodies import FileBody, JsonBody
from ergocert.app.http.dependencies import Idempotent, Service, Team
from ergocert.app.http.downloads import OR_CSV, csv_response, json_response
from ergocert.app.http.lists import Page
from ergocert.app.http.openapi import EXAMPLE_ROWS, json_body
from ergocert.app.http.rows import RowOptions, rows_body
from ergocert.app.monitors import listing, operations, renewing
from ergocert.app.monitors.schemas import (
    IntervalRequest,
    MonitorsQuery,
    MonitorView,
    ObservationsQuery,
    OwnIntervals,
    ShortMonitor,
    TimeSpan,
)
from ergocert.core.certificate.records.certificate import Certificate
from ergocert.core.monitor.status import MonitorStatus
from ergocert.core.tables.conform import Record

router = APIRouter(prefix="/v1", tags=["monitors"])
_OBSERVATIONS = "/certificates/{certificate_id}/observations"


@router.post(_OBSERVATIONS, openapi_extra=rows_body())
async def post_observations(
    service: Service,
    request: Idempotent,
    certificate_id: str,
    body: FileBody,
    query: Annotated[RowOptions, Query()],
    afterwards: BackgroundTasks,
) -> MonitorStatus:
    """Post rows that came after the certificate, as JSON or a file, in any order. An outcome may be blank at first."""
    if (status := await service.pool.store(operations.observe, request, certificate_id, body, query)).counting:
        afterwards.add_task(service.wake_workers)
    return status


@router.get(_OBSERVATIONS, response_model=Page[Record], responses=OR_CSV)
async def get_observations(
    service: Service, team: Team, certificate_id: str, query: Annotated[ObservationsQuery, Query()]
) -> Response:
    """List the rows that were posted, as they now stand, oldest first."""
    text = await service.pool.run(operations.observations, team, certificate_id, query)
    return (
        Response(text, media_type="application/json") if query.format == "json" else csv_response(text, "observations")
    )


@router.delete(_OBSERVATIONS, status_code=204)
async def delete_observations(
    service: Service, team: Team, certificate_id: str, span: Annotated[TimeSpan, Query()], afterwards: BackgroundTasks
) -> None:
    """Delete posted rows. The monitor is then as if they had never come, but for the history of its alarms."""
    if (await service.pool.store(operations.forget, team, certificate_id, span)).counting:
        afterwards.add_task(service.wake_workers)


@router.post("/certificates/{certificate_id}/renew", status_code=201, response_model=Certificate)
async def renew_promise(
    service: Service,
    request: Idempotent,
    certificate_id: str,
    target: Annotated[str | None, Query(max_length=1000, description="Needed where there are several.")] = None,
) -> Response:
    """Promise the next period, from the certified forecasts and those observed since, in a new certificate.

    The answer is 409 until the last promise's outcomes have been posted. Observations go on as before, under either id.
    """
    return (await service.pool.store(renewing.renew, request, certificate_id, target)).created_under("/v1/certificates")


@router.get("/monitors", response_model=Page[MonitorView] | Page[ShortMonitor])
async def list_monitors(service: Service, team: Team, query: Annotated[MonitorsQuery, Query()]) -> Response:
    """List your team's monitors, newest first."""
    return json_response(await service.quick_pool.run(listing.page, team, query))


@router.get("/certificates/{certificate_id}/monitor")
async def get_monitor(service: Service, team: Team, certificate_id: str) -> MonitorStatus:
    """Get the monitor's status, which says whether the model is within its limit now. Ask as often as you like."""
    return await service.quick_pool.run(operations.status, team, certificate_id)


@router.post(
    "/certificates/{certificate_id}/interval",
    response_model=OwnIntervals,
    openapi_extra=json_body(IntervalRequest, EXAMPLE_ROWS),
)
async def put_intervals(service: Service, team: Team, certificate_id: str, body: JsonBody) -> Response:
    """Put intervals around your own model's new predictions. They adapt as you post observations."""
    answer = await service.pool.run(operations.put_intervals, team, certificate_id, body)
    return Response(answer, media_type="application/json")
