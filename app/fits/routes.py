"""/v1/fits"""

from typing import Annotated, Any

from fastapi import APIRouter, BackgroundTasks, Query, Response
from fastapi.concurrency import run_in_threadpool

from ergocert.app.fits import operations as tasks
from ergocert.app.fits import polls, schemas
from ergocert.app.fits.schemas import DryRun, FitView, Page
from ergocert.app.http.bodies import JsonBody
from ergocert.app.http.dependencies import Creation, Service, Team
from ergocert.app.http.openapi import json_body
from ergocert.core.certificate.document import Certificate
from ergocert.core.model.draws import ExportOptions, PredictorChoice
from ergocert.core.spec import Spec
from ergocert.store import blobs, broker, fits, records, tables

router = APIRouter(prefix="/v1/fits", tags=["fits"])

_JSON = "application/json"
_BINARY = "application/octet-stream"


@router.post(
    "",
    status_code=202,
    responses={200: {"model": DryRun, "description": "The answer to a dry run."}},
    openapi_extra=json_body(Spec, {"dataset": "ds_…", "target": "temp_max"}),
)
async def submit_fit(
    service: Service,
    ticket: Creation,
    body: JsonBody,
    query: Annotated[schemas.SubmitQuery, Query()],
    response: Response,
    afterwards: BackgroundTasks,
) -> FitView | DryRun:
    """Only `dataset` and `target` are needed. The answer echoes the spec with its defaults filled in."""
    if query.dry_run:
        response.status_code = 200
        return await service.pool.run(tasks.dry_run, ticket.team, body)
    answer = await service.pool.run(tasks.submit, ticket, body, query.device)
    if service.celery:
        afterwards.add_task(broker.wake, service.celery, broker.queue_for(service.settings, query.device))
    response.headers["Location"] = f"{router.prefix}/{answer.id}"
    return answer


@router.get("")
def list_fits(service: Service, team: Team, query: Annotated[schemas.FitsQuery, Query()]) -> Page[FitView]:
    filters = query.filters(tables.Fit, team) + ([tables.Fit.state.in_(query.state)] if query.state else [])
    with service.database.read() as session:
        found, cursor = records.page(session, tables.Fit, team, query.limit, query.cursor, *filters)
        return Page(items=FitView.all_of(session, found), next=cursor)


@router.get("/{fit_id}")
async def get_fit(service: Service, team: Team, fit_id: str, query: Annotated[schemas.WaitQuery, Query()]) -> FitView:
    fit = await polls.look(service, team, fit_id)
    if fit.done or not query.wait:
        return fit
    await service.waiting.until_done(fit.id, query.wait)
    return await polls.look(service, team, fit_id)


@router.delete("/{fit_id}", status_code=204)
def delete_fit(service: Service, team: Team, fit_id: str) -> None:
    """A running fit stops. Its certificate, if it has one, stays."""
    with service.database.write() as session:
        fits.delete(session, team, fit_id)


@router.post("/{fit_id}/cancel")
def cancel_fit(service: Service, team: Team, fit_id: str) -> FitView:
    with service.database.write() as session:
        return FitView.of(fits.cancel(session, team, fit_id))


@router.get("/{fit_id}/certificate", responses={200: {"model": Certificate}}, response_model=None)
def get_fit_certificate(service: Service, team: Team, fit_id: str) -> dict[str, Any]:
    """409 until the fit has succeeded."""
    with service.database.read() as session:
        certificate_id = fits.get_succeeded(session, team, fit_id).certificate_id
        return records.get(session, tables.Certificate, team, str(certificate_id)).document


@router.get("/{fit_id}/draws", responses={200: {"content": {_BINARY: {}}}})
async def get_draws(
    service: Service, team: Team, fit_id: str, query: Annotated[schemas.DrawsQuery, Query()]
) -> Response:
    """The weighted draws, with all that is needed to predict from them."""
    if query.format == "json":
        return Response(await service.pool.run(tasks.draws_as_json, team, fit_id), media_type=_JSON)

    def fetch() -> Response:
        with service.database.read() as session:
            fit = fits.get_succeeded(session, team, fit_id)
            name = {"Content-Disposition": f'attachment; filename="{fit.id}.safetensors"'}
            return Response(blobs.read(session, fit, "draws"), headers=name, media_type=_BINARY)

    return await run_in_threadpool(fetch)


@router.get("/{fit_id}/model.onnx", response_class=Response, responses={200: {"content": {_BINARY: {}}}})
async def get_onnx(service: Service, team: Team, fit_id: str, query: Annotated[ExportOptions, Query()]) -> Response:
    """It takes `inputs` [rows, inputs], in your units and the order of `model.inputs`. Scaling is built in."""
    content = await service.pool.run(tasks.export, team, fit_id, query)
    name = {"Content-Disposition": f'attachment; filename="{fit_id}.onnx"'}
    return Response(content, headers=name, media_type=_BINARY)


@router.get("/{fit_id}/details")
def get_details(service: Service, team: Team, fit_id: str) -> Response:
    """For each target, up to 1,000 of the held-out outcomes and predictions. For classes, those are logits."""
    with service.database.read() as session:
        return Response(blobs.read(session, fits.get_succeeded(session, team, fit_id), "details"), media_type=_JSON)


@router.post(
    "/{fit_id}/predict",
    response_model=schemas.Predictions,
    openapi_extra=json_body(
        schemas.PredictRequest, {"rows": [{"date": "2016-01-01", "temp_max": 7.2, "our_guess": 6.5}]}
    ),
)
async def predict(service: Service, team: Team, fit_id: str, body: JsonBody) -> Response:
    """One entry for each row, in the order sent. A row that lacks history gets null, and a reason."""
    return Response(await service.pool.run(tasks.predict, team, fit_id, body), media_type=_JSON)


@router.get("/{fit_id}/forecast")
async def forecast(
    service: Service, team: Team, fit_id: str, query: Annotated[PredictorChoice, Query()]
) -> schemas.Forecast:
    """For `horizon` steps past the latest row, observations included."""
    return await service.pool.run(tasks.forecast, team, fit_id, query.predictor)
