"""/v1/certificates/{id}/observations, /monitor and /interval"""

from fastapi import APIRouter, Response

from ergocert.app.http.bodies import JsonBody
from ergocert.app.http.dependencies import Idempotent, Service, Team
from ergocert.app.http.openapi import EXAMPLE_ROWS, json_body
from ergocert.app.monitors import operations
from ergocert.app.monitors.schemas import IntervalRequest, ObservationsRequest, OwnIntervals
from ergocert.core.monitor.status import MonitorStatus

router = APIRouter(prefix="/v1/certificates/{certificate_id}", tags=["certificates"])


@router.post("/observations", openapi_extra=json_body(ObservationsRequest, EXAMPLE_ROWS))
async def post_observations(
    service: Service, request: Idempotent, certificate_id: str, body: JsonBody
) -> MonitorStatus:
    """Rows that came after the certificate, oldest first, each with its outcome. A row sent twice counts once."""
    return await service.pool.run(operations.observe, request, certificate_id, body)


@router.get("/monitor")
def get_monitor(service: Service, team: Team, certificate_id: str) -> MonitorStatus:
    """Whether the model has stayed within its limit. Ask as often as you like."""
    return operations.status(service.database, team, certificate_id)


@router.post("/interval", response_model=OwnIntervals, openapi_extra=json_body(IntervalRequest, EXAMPLE_ROWS))
async def put_intervals(service: Service, team: Team, certificate_id: str, body: JsonBody) -> Response:
    """Intervals around your own model's new predictions. They adapt as you post observations."""
    answer = await service.pool.run(operations.put_intervals, team, certificate_id, body)
    return Response(answer, media_type="application/json")
