"""These routes serve /v1/fits/{id}/predict and /forecast."""

from typing import Annotated

from fastapi import APIRouter, Query, Response

from ergocert.app.http.bodies import JsonBody
from ergocert.app.http.dependencies import Service, Team
from ergocert.app.http.downloads import FILE, OR_CSV, csv_response
from ergocert.app.http.openapi import EXAMPLE_ROWS, json_body
from ergocert.app.predictions import operations
from ergocert.app.predictions.schemas import ForecastRequest, Predictions, PredictRequest
from ergocert.core.model.forecast import Forecast, ForecastQuery

router = APIRouter(prefix="/v1/fits/{fit_id}", tags=["fits"])

_FUTURE = json_body(ForecastRequest, EXAMPLE_ROWS)
_FUTURE["requestBody"]["content"] |= FILE["content"]


@router.post("/predict", response_model=Predictions, openapi_extra=json_body(PredictRequest, EXAMPLE_ROWS))
async def predict(service: Service, team: Team, fit_id: str, body: JsonBody) -> Response:
    """Predict each row, in the order sent. A row that lacks history gets null, and a reason."""
    return Response(await service.pool.run(operations.predict, team, fit_id, body), media_type="application/json")


def _answer(text: str, query: ForecastQuery) -> Response:
    """Wrap a written forecast in a response of the format that was asked for."""
    return Response(text, media_type="application/json") if query.format == "json" else csv_response(text, "forecast")


@router.get("/forecast", response_model=Forecast, responses=OR_CSV)
async def forecast(service: Service, team: Team, fit_id: str, query: Annotated[ForecastQuery, Query()]) -> Response:
    """Forecast the path that starts `horizon` steps past the last outcome, counting posted observations."""
    return _answer(await service.pool.run(operations.forecast, team, fit_id, query), query)


@router.post("/forecast", response_model=Forecast, responses=OR_CSV, openapi_extra=_FUTURE)
async def forecast_with_future(
    service: Service, team: Team, fit_id: str, query: Annotated[ForecastQuery, Query()], body: JsonBody
) -> Response:
    """Forecast the path, given future values of the `known_ahead` columns as JSON or a file. They are not kept."""
    return _answer(await service.pool.run(operations.forecast, team, fit_id, query, body), query)
