"""Questions that store nothing."""

from fastapi import APIRouter

from ergocert.app import tasks
from ergocert.app.bodies import JsonBody
from ergocert.app.openapi import json_body
from ergocert.app.service import Service, Team
from ergocert.core.dependence.result import DependenceReport
from ergocert.core.spec import DependenceQuestion

router = APIRouter(prefix="/v1", tags=["analysis"])


@router.post("/dependence", openapi_extra=json_body(DependenceQuestion, {"dataset": "ds_…", "columns": ["temp_max"]}))
async def measure_dependence(service: Service, team: Team, body: JsonBody) -> DependenceReport:
    """How strongly the rows of some columns depend on each other, with no fit."""
    return await service.pool.run(tasks.dependence, team, body)
