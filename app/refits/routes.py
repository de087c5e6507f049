"""/v1/fits/{id}/refit"""

from fastapi import APIRouter, BackgroundTasks, Response

from ergocert.app.fits.schemas import FitView
from ergocert.app.http.bodies import JsonBody
from ergocert.app.http.dependencies import Idempotent, Service
from ergocert.app.http.openapi import json_body
from ergocert.app.refits import operations
from ergocert.app.refits.schemas import RefitRequest
from ergocert.store import broker

router = APIRouter(prefix="/v1/fits", tags=["fits"])


@router.post("/{fit_id}/refit", status_code=202, openapi_extra=json_body(RefitRequest, {"dataset": "ds_…"}))
async def refit(
    service: Service, request: Idempotent, fit_id: str, body: JsonBody, response: Response, afterwards: BackgroundTasks
) -> FitView:
    """The same spec on more rows, with this fit as its baseline. Once it has succeeded, `switch` says which to use."""
    answer = await service.pool.run(operations.refit, request, fit_id, body)
    if service.celery:
        afterwards.add_task(broker.wake, service.celery, broker.queue_for(service.settings, None))
    response.headers["Location"] = f"{router.prefix}/{answer.id}"
    return answer
