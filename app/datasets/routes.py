"""These routes serve /v1/datasets."""

from typing import Annotated

from fastapi import APIRouter, Query, Response

from ergocert.app.datasets import operations
from ergocert.app.datasets.schemas import DatasetsQuery, DatasetView, ShortDataset
from ergocert.app.http.bodies import FILE_BODY, FileBody
from ergocert.app.http.dependencies import Idempotent, Service, Team
from ergocert.app.http.downloads import FILE, OR_CSV, download, json_response
from ergocert.app.http.lists import Page
from ergocert.app.http.rows import RowOptions, rows_body
from ergocert.app.http.series_lists import SeriesPage, SeriesQuery
from ergocert.core.tables.description import SeriesDescription
from ergocert.core.tables.options import ReadOptions

router = APIRouter(prefix="/v1/datasets", tags=["data sets"])


@router.post("", status_code=201, response_model=DatasetView, openapi_extra=FILE_BODY)
async def upload_dataset(
    service: Service, request: Idempotent, options: Annotated[ReadOptions, Query()], file: FileBody
) -> Response:
    """Upload a file, as the body or as the multipart field `file`. The answer says how it was understood."""
    return (await service.pool.store(operations.upload, request, file, options)).created_under(router.prefix)


@router.get("", response_model=Page[DatasetView] | Page[ShortDataset])
async def list_datasets(service: Service, team: Team, query: Annotated[DatasetsQuery, Query()]) -> Response:
    """List your team's data sets, newest first."""
    return json_response(await service.quick_pool.run(operations.page, team, query))


@router.get("/{dataset_id}", response_model=DatasetView)
async def get_dataset(service: Service, team: Team, dataset_id: str) -> Response:
    """Get a data set's description, with its columns and any warnings."""
    return json_response(await service.quick_pool.run(operations.get, team, dataset_id))


@router.get("/{dataset_id}/series", response_model=SeriesPage[SeriesDescription], responses=OR_CSV)
async def list_series(
    service: Service, team: Team, dataset_id: str, query: Annotated[SeriesQuery, Query()]
) -> Response:
    """List each series of a data set, with its rows, its span and its gaps."""
    return query.answer(await service.pool.run(operations.series, team, dataset_id, query))


@router.post("/{dataset_id}/rows", status_code=201, response_model=DatasetView, openapi_extra=rows_body())
async def add_rows(
    service: Service, request: Idempotent, dataset_id: str, body: FileBody, query: Annotated[RowOptions, Query()]
) -> Response:
    """Add later or corrected rows, as JSON or a file. They make a new data set, and this one never changes."""
    dataset = await service.pool.store(operations.add_rows, request, dataset_id, body, query)
    return dataset.created_under(router.prefix)


@router.get("/{dataset_id}/table", response_class=Response, responses={200: FILE})
async def get_table(service: Service, team: Team, dataset_id: str) -> Response:
    """Download the stored table as Parquet. For a data set with a `parent`, `ergocert verify --data` takes this."""
    return download(await service.pool.run(operations.table_file, team, dataset_id), f"{dataset_id}.parquet")


@router.delete("/{dataset_id}", status_code=204)
def delete_dataset(service: Service, team: Team, dataset_id: str) -> None:
    """Delete a data set. The answer is 409 while a fit of it is queued or running.

    Its fits and certificates stay, and its table is kept for refits until the last of those fits is deleted.

    409 while a fit of it is queued or running.
    """
    operations.delete(service.database, team, dataset_id)
