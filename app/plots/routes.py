"""This is the route of /v1/plots."""

from fastapi import APIRouter

from ergocert.app.http.bodies import JsonBody
from ergocert.app.http.dependencies import Service, Team
from ergocert.app.http.openapi import json_body
from ergocert.app.plots import operations
from ergocert.app.plots.schemas import Plot, PlotRequest

router = APIRouter(prefix="/v1", tags=["analysis"])

_EXAMPLE = {
    "title": "temp_max",
    "clock": {"step": "P1D"},
    "traces": [{"label": "outcome", "points": [["2024-01-01T00:00:00Z", 8.9], ["2024-01-02T00:00:00Z", 10.6]]}],
}


@router.post("/plots", openapi_extra=json_body(PlotRequest, _EXAMPLE))
async def draw_plot(service: Service, team: Team, body: JsonBody) -> Plot:
    """Draw some lines and bands over time, as a report draws its own. Nothing is stored."""
    return await service.pool.run(operations.plot, body)
