"""/v1/fits/{id}/predict and /forecast"""

from typing import Annotated

from fastapi import APIRouter, Query, Response

from ergocert.app.http.bodies import JsonBody
from ergocert.app.http.dependencies import Service, Team
from ergocert.app.http.openapi import EXAMPLE_ROWS, json_body
from ergocert.app.predictions import operations
from ergocert.app.predictions.schemas import Predictions, PredictRequest
from ergocert.core.model.options import PredictorChoice
from ergocert.core.model.predict import Forecast

router = APIRouter(prefix="/v1/fits/{fit_id}", tags=["fits"])


@router.post("/predict", response_model=Predictions, openapi_extra=json_body(PredictRequest, EXAMPLE_ROWS))
async def predict(service: Service, team: Team, fit_id: str, body: JsonBody) -> Response:
    """One entry for each row, in the order sent. A row that lacks history gets null, and a reason."""
    return Response(await service.pool.run(operations.predict, team, fit_id, body), media_type="application/json")


@router.get("/forecast")
async def forecast(service: Service, team: Team, fit_id: str, query: Annotated[PredictorChoice, Query()]) -> Forecast:
    """For `horizon` steps past the latest row, observations included."""
    return await service.pool.run(operations.forecast, team, fit_id, query)
