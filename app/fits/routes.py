"""These routes serve /v1/fits."""

from typing import Annotated

from fastapi import APIRouter, BackgroundTasks, Query, Request, Response

from ergocert.app.fits import operations
from ergocert.app.fits.schemas import Draws, DrawsQuery, DryRun, FitsQuery, FitView, ShortFit, SubmitQuery
from ergocert.app.http.bodies import JsonBody
from ergocert.app.http.dependencies import Idempotent, Service, Team, team_of
from ergocert.app.http.downloads import FILE, download, json_response
from ergocert.app.http.lists import Page
from ergocert.app.http.openapi import json_body
from ergocert.app.http.polls import Polls, WaitQuery
from ergocert.core.certificate.assembly.plot_data import Details
from ergocert.core.certificate.records.certificate import Certificate
from ergocert.core.model.options import ExportOptions
from ergocert.core.spec import Spec

router = APIRouter(prefix="/v1/fits", tags=["fits"])

_JSON = "application/json"


@router.post(
    "",
    status_code=202,
    responses={200: {"model": DryRun, "description": "The answer to a dry run."}},
    openapi_extra=json_body(Spec, {"dataset": "ds_…", "target": "temp_max"}),
)
async def submit_fit(
    service: Service,
    request: Idempotent,
    body: JsonBody,
    query: Annotated[SubmitQuery, Query()],
    response: Response,
    afterwards: BackgroundTasks,
) -> FitView | DryRun:
    """Queue a fit. Only `dataset` and `target` are needed. The answer echoes the spec with its defaults filled in."""
    if query.dry_run:
        response.status_code = 200
        return await service.pool.run(operations.dry_run, request.team, body)
    answer = await service.pool.store(operations.submit, request, body, query.device)
    afterwards.add_task(service.wake_workers, query.device)
    response.headers["Location"] = f"{router.prefix}/{answer.id}"
    return answer


@router.get("", response_model=Page[FitView] | Page[ShortFit])
async def list_fits(service: Service, team: Team, query: Annotated[FitsQuery, Query()]) -> Response:
    """List your team's fits, newest first."""
    return json_response(await service.quick_pool.run(operations.page, team, query))


@router.get("/{fit_id}", response_model=FitView)
async def get_fit(request: Request, fit_id: str, query: Annotated[WaitQuery, Query()]) -> Response:
    """Get a fit's state, progress and results. With `wait`, the answer is held until it is done or the time is up."""
    polls: Polls = request.app.state.polls
    return Response(await polls.look(await team_of(request), fit_id, query.wait), media_type=_JSON)


@router.delete("/{fit_id}", status_code=204)
def delete_fit(service: Service, team: Team, fit_id: str) -> None:
    """Delete a fit, which stops it if it is running. Its certificate, if it has one, stays.

    The answer is 409 while an unfinished job has the fit as its baseline.
    """
    operations.delete(service.database, team, fit_id)


@router.post("/{fit_id}/cancel")
def cancel_fit(service: Service, team: Team, fit_id: str) -> FitView:
    """Cancel a fit that is queued or running."""
    return operations.cancel(service.database, team, fit_id)


@router.get("/{fit_id}/certificate", response_model=Certificate)
def get_fit_certificate(service: Service, team: Team, fit_id: str) -> Response:
    """Get a fit's certificate. The answer is 409 until the fit has succeeded."""
    return json_response(operations.certificate(service.database, team, fit_id))


@router.get("/{fit_id}/draws", response_model=Draws, responses={200: FILE})
async def get_draws(service: Service, team: Team, fit_id: str, query: Annotated[DrawsQuery, Query()]) -> Response:
    """Download a fit's weighted draws, with all that is needed to predict from them."""
    if query.format == "json":
        return Response(await service.pool.run(operations.draws_as_json, team, fit_id), media_type=_JSON)
    content = await service.quick_pool.run(operations.draws, team, fit_id)
    return download(content, f"{fit_id}.safetensors")


@router.get("/{fit_id}/model.onnx", response_class=Response, responses={200: FILE})
async def get_onnx(service: Service, team: Team, fit_id: str, query: Annotated[ExportOptions, Query()]) -> Response:
    """Download a fit's model as ONNX.

    It takes `inputs` [rows, inputs], in your units and the order of `model.inputs`. Scaling is built in.
    """
    return download(await service.pool.run(operations.export, team, fit_id, query), f"{fit_id}.onnx")


@router.get("/{fit_id}/details", response_model=Details)
def get_details(service: Service, team: Team, fit_id: str) -> Response:
    """Get up to 1,000 held-out outcomes and predictions for each target. For classes, the predictions are logits."""
    return Response(operations.stored_file(service.database, team, fit_id, "details"), media_type=_JSON)
