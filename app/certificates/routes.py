"""/v1/certificates. They go out exactly as they were stored, whichever version issued them."""

from typing import Annotated, Any

from fastapi import APIRouter, Query, Response

from ergocert.app.fits import operations as tasks
from ergocert.app.fits.schemas import LabelledQuery, ObservationsRequest, Page
from ergocert.app.http.bodies import JsonBody
from ergocert.app.http.dependencies import Creation, Service, Team
from ergocert.app.http.openapi import json_body
from ergocert.core.certificate.document import Certificate
from ergocert.core.monitor.state import Verdict, Watch, verdict
from ergocert.core.spec import ExternalSpec
from ergocert.store import records, tables

router = APIRouter(prefix="/v1/certificates", tags=["certificates"])


@router.post(
    "",
    status_code=201,
    responses={201: {"model": Certificate}},
    response_model=None,
    openapi_extra=json_body(ExternalSpec, {"dataset": "ds_…", "target": "temp_max", "prediction": "our_guess"}),
)
async def certify_own_model(service: Service, ticket: Creation, body: JsonBody, response: Response) -> dict[str, Any]:
    """Certify your own model from a column of its predictions, made without sight of these outcomes."""
    certificate = await service.pool.run(tasks.certify, ticket, body)
    response.headers["Location"] = f"{router.prefix}/{certificate['id']}"
    return certificate


@router.get("", responses={200: {"model": Page[Certificate]}}, response_model=None)
def list_certificates(service: Service, team: Team, query: Annotated[LabelledQuery, Query()]) -> dict[str, Any]:
    filters = query.filters(tables.Certificate, team)
    with service.database.read() as session:
        found, cursor = records.page(session, tables.Certificate, team, query.limit, query.cursor, *filters)
    return {"items": [certificate.document for certificate in found], "next": cursor}


@router.get("/{certificate_id}", responses={200: {"model": Certificate}}, response_model=None)
def get_certificate(service: Service, team: Team, certificate_id: str) -> dict[str, Any]:
    with service.database.read() as session:
        return records.get(session, tables.Certificate, team, certificate_id).document


@router.post(
    "/{certificate_id}/observations",
    openapi_extra=json_body(ObservationsRequest, {"rows": [{"date": "2016-01-01", "temp_max": 7.2, "our_guess": 6.5}]}),
)
async def post_observations(service: Service, ticket: Creation, certificate_id: str, body: JsonBody) -> Verdict:
    """Rows that came after the certificate, oldest first, each with its outcome. A row sent twice counts once."""
    return await service.pool.run(tasks.observe, ticket, certificate_id, body)


@router.get("/{certificate_id}/monitor")
def get_monitor(service: Service, team: Team, certificate_id: str) -> Verdict:
    """Whether the model has stayed within its limit. Ask as often as you like."""
    with service.database.read() as session:
        stored = records.get(session, tables.Certificate, team, certificate_id)
        watch = session.get_one(tables.Monitor, stored.id).watch
    return verdict(Certificate.parse(stored.document), Watch.parse(watch))
