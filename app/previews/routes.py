"""This route serves /v1/datasets/{id}/values."""

from typing import Annotated

from fastapi import APIRouter, Query

from ergocert.app.http.dependencies import Service, Team
from ergocert.app.previews import operations
from ergocert.app.previews.schemas import Values, ValuesQuery

router = APIRouter(prefix="/v1/datasets", tags=["data sets"])


@router.get("/{dataset_id}/values")
async def get_values(service: Service, team: Team, dataset_id: str, query: Annotated[ValuesQuery, Query()]) -> Values:
    """Get one column of one series, thinned for a plot. Each point has the least, mean and greatest of its steps."""
    return await service.pool.run(operations.values, team, dataset_id, query)
