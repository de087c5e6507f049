"""This route serves /v1/fits/{id}/refit."""

from fastapi import APIRouter, BackgroundTasks, Response

from ergocert.app.fits.schemas import FitView
from ergocert.app.http.bodies import JsonBody
from ergocert.app.http.dependencies import Idempotent, Service
from ergocert.app.http.openapi import json_body
from ergocert.app.refits import operations
from ergocert.app.refits.schemas import RefitRequest

router = APIRouter(prefix="/v1/fits", tags=["fits"])


@router.post("/{fit_id}/refit", status_code=202, openapi_extra=json_body(RefitRequest, {"dataset": "ds_…"}))
async def refit(
    service: Service, request: Idempotent, fit_id: str, body: JsonBody, response: Response, afterwards: BackgroundTasks
) -> FitView:
    """Fit the same spec on more rows, with this fit as the baseline. Once it succeeds, `switch` says which to use."""
    answer = await service.pool.store(operations.refit, request, fit_id, body)
    afterwards.add_task(service.wake_workers)
    response.headers["Location"] = f"{router.prefix}/{answer.id}"
    return answer
