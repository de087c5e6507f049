"""These routes serve /v1/jobs."""

from typing import Annotated

from fastapi import APIRouter, Query, Request, Response

from ergocert.app.http.dependencies import Service, Team
from ergocert.app.http.downloads import json_response
from ergocert.app.http.lists import Page, PageQuery
from ergocert.app.http.polls import Polls, WaitQuery
from ergocert.app.jobs import operations
from ergocert.app.jobs.schemas import JobView

router = APIRouter(prefix="/v1/jobs", tags=["certificates"])


@router.get("")
def list_jobs(service: Service, team: Team, query: Annotated[PageQuery, Query()]) -> Page[JobView]:
    """List the jobs that `POST /v1/certificates?background=true` made."""
    return operations.page(service.database, team, query)


@router.get("/{job_id}", response_model=JobView)
async def get_job(request: Request, team: Team, job_id: str, query: Annotated[WaitQuery, Query()]) -> Response:
    """Get a job's state. With `wait`, the answer is held until it is done or the time is up."""
    polls: Polls = request.app.state.job_polls
    return json_response(await polls.look(team, job_id, query.wait))


@router.delete("/{job_id}", status_code=204)
def delete_job(service: Service, team: Team, job_id: str) -> None:
    """Delete a job, which stops it if it is queued or running. Its certificate, if it has one, stays."""
    operations.delete(service.database, team, job_id)
