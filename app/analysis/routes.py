"""These routes serve /v1/dependence and /v1/oracle-bounds."""

from fastapi import APIRouter

from ergocert.app.analysis import operations
from ergocert.app.http.bodies import JsonBody
from ergocert.app.http.dependencies import Service, Team
from ergocert.app.http.openapi import json_body
from ergocert.core.certificate.theory.calculator import OracleAnswer, OracleQuestion
from ergocert.core.dependence.result import DependenceReport
from ergocert.core.spec import DependenceQuestion

router = APIRouter(prefix="/v1", tags=["analysis"])


@router.post("/dependence", openapi_extra=json_body(DependenceQuestion, {"dataset": "ds_…", "columns": ["temp_max"]}))
async def measure_dependence(service: Service, team: Team, body: JsonBody) -> DependenceReport:
    """Measure how strongly the rows of some columns depend on each other, with no fit."""
    return await service.pool.run(operations.dependence, team, body)


_ORACLE_EXAMPLE = {"loss": "logistic", "rows": 20_000, "gamma_ps": 0.25, "inputs": 5, "size": 10, "slack": 0.02}


@router.post("/oracle-bounds", openapi_extra=json_body(OracleQuestion, _ORACLE_EXAMPLE))
async def calculate_oracle_bound(service: Service, team: Team, body: JsonBody) -> OracleAnswer:
    """Calculate the oracle bound with no data, and the rows that a given remainder or certificate's slack needs."""
    return await service.pool.run(operations.oracle_bound, body)
