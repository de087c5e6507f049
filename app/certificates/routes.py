"""These routes serve /v1/certificates."""

from collections.abc import AsyncIterator
from typing import Annotated

from fastapi import APIRouter, BackgroundTasks, Query, Response
from fastapi.responses import HTMLResponse, StreamingResponse

from ergocert.app.certificates import evidence, operations
from ergocert.app.certificates.schemas import CertificatesQuery, EvidenceQuery, ShortCertificate
from ergocert.app.http.bodies import JsonBody
from ergocert.app.http.dependencies import Idempotent, Service, Team
from ergocert.app.http.downloads import OR_CSV, json_response
from ergocert.app.http.lists import Page
from ergocert.app.http.openapi import json_body
from ergocert.app.http.series_lists import SeriesPage, SeriesQuery
from ergocert.app.jobs import operations as jobs
from ergocert.app.jobs.schemas import JobView
from ergocert.core.certificate.records.certificate import Certificate
from ergocert.core.certificate.records.entry import SeriesScores
from ergocert.core.spec import ExternalSpec

router = APIRouter(prefix="/v1/certificates", tags=["certificates"])

_EVIDENCE_TYPES = {"csv": "text/csv", "parquet": "application/vnd.apache.parquet"}
_EVIDENCE_FILES = {"content": {kind: {"schema": {"type": "string"}} for kind in _EVIDENCE_TYPES.values()}}

# A link's address is its secret, and no copy may outlive its withdrawal.
_PRIVATE_PAGE = {
    "Cache-Control": "no-store",
    "Content-Security-Policy": "default-src 'none'; style-src 'unsafe-inline'; img-src data:",
    "Referrer-Policy": "no-referrer",
    "X-Robots-Tag": "noindex",
}


@router.post(
    "",
    status_code=201,
    response_model=Certificate,
    responses={202: {"model": JobView, "description": "With `background`: the job that will issue it."}},
    openapi_extra=json_body(ExternalSpec, {"dataset": "ds_…", "target": "temp_max", "prediction": "our_guess"}),
)
async def certify_own_model(
    service: Service,
    request: Idempotent,
    body: JsonBody,
    afterwards: BackgroundTasks,
    background: Annotated[bool, Query(description="Leave it to a worker, and answer 202 with a job.")] = False,
) -> Response:
    """Certify your own model from a column of its predictions, made without sight of these outcomes."""
    if not background:
        return (await service.pool.store(operations.certify, request, body)).created_under(router.prefix)
    job = await service.pool.store(jobs.submit, request, body)
    afterwards.add_task(service.wake_workers)
    return json_response(job.model_dump_json(), 202, f"/v1/jobs/{job.id}")


@router.get("", response_model=Page[Certificate] | Page[ShortCertificate])
async def list_certificates(service: Service, team: Team, query: Annotated[CertificatesQuery, Query()]) -> Response:
    """List your team's certificates, newest first."""
    return json_response(await service.quick_pool.run(operations.page, team, query))


@router.get("/{certificate_id}", response_model=Certificate)
def get_certificate(service: Service, team: Team, certificate_id: str) -> Response:
    """Get a certificate, exactly as it was issued."""
    return json_response(operations.get(service.database, team, certificate_id))


@router.delete("/{certificate_id}", status_code=204)
def delete_certificate(service: Service, team: Team, certificate_id: str) -> None:
    """Delete a certificate, with its evidence, monitor, observations and links.

    Its fit keeps its draws, and can no longer forecast. The answer is 409 while a queued or running job has that fit as
    its baseline.
    """
    operations.delete(service.database, team, certificate_id)


@router.get("/{certificate_id}/evidence", response_class=Response, responses={200: _EVIDENCE_FILES})
async def get_evidence(
    service: Service, team: Team, certificate_id: str, query: Annotated[EvidenceQuery, Query()]
) -> Response:
    """Download every counted prediction beside its outcome. The CSV's SHA-256 is the certificate's `evidence_sha256`.

    The answer is 409 for a certificate of an earlier release, and for a fit that held no rows out.
    """
    first = await service.pool.run(evidence.piece, team, certificate_id, query, 0)

    async def pieces(piece: evidence.Piece) -> AsyncIterator[bytes]:
        yield piece.content
        while piece.following:
            # The response itself listens for its client to leave.
            piece = await service.pool.store(evidence.piece, team, certificate_id, query, piece.following)
            yield piece.content

    headers = {"Content-Disposition": f'attachment; filename="evidence.{query.format}"'}
    if first.following is None:
        return Response(first.content, headers=headers, media_type=_EVIDENCE_TYPES[query.format])
    return StreamingResponse(pieces(first), headers=headers, media_type=_EVIDENCE_TYPES[query.format])


@router.get("/{certificate_id}/report", response_class=HTMLResponse)
async def get_report(service: Service, team: Team, certificate_id: str) -> HTMLResponse:
    """Get the certificate's report as one HTML page that needs nothing else, to read, print or save."""
    return HTMLResponse(
        await service.pool.in_turn_of(team).run(operations.report, team, certificate_id), headers=_PRIVATE_PAGE
    )


@router.get("/{certificate_id}/series", response_model=SeriesPage[SeriesScores], responses=OR_CSV)
async def list_series_scores(
    service: Service, team: Team, certificate_id: str, query: Annotated[SeriesQuery, Query()]
) -> Response:
    """List the scores that the certificate measured on each of its many series, the worst first."""
    return query.answer(await service.pool.run(operations.series, team, certificate_id, query))
