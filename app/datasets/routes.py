"""/v1/datasets"""

from typing import Annotated

from fastapi import APIRouter, Query, Response

from ergocert.app.fits import operations as tasks
from ergocert.app.fits.schemas import DatasetView, Page, PageQuery
from ergocert.app.http.bodies import FILE_BODY, FileBody
from ergocert.app.http.dependencies import Creation, Service, Team
from ergocert.core.tables.options import ReadOptions
from ergocert.store import datasets, records
from ergocert.store.tables import Dataset

router = APIRouter(prefix="/v1/datasets", tags=["data sets"])


@router.post("", status_code=201, openapi_extra=FILE_BODY)
async def upload_dataset(
    service: Service, ticket: Creation, options: Annotated[ReadOptions, Query()], file: FileBody, response: Response
) -> DatasetView:
    """Send the file as the body, or as the multipart field `file`. The answer says what was understood."""
    dataset = await service.pool.run(tasks.upload, ticket, file, options)
    response.headers["Location"] = f"{router.prefix}/{dataset.id}"
    return dataset


@router.get("")
def list_datasets(service: Service, team: Team, query: Annotated[PageQuery, Query()]) -> Page[DatasetView]:
    with service.database.read() as session:
        found, cursor = records.page(session, Dataset, team, query.limit, query.cursor)
    return Page(items=[DatasetView.of(dataset) for dataset in found], next=cursor)


@router.get("/{dataset_id}")
def get_dataset(service: Service, team: Team, dataset_id: str) -> DatasetView:
    with service.database.read() as session:
        return DatasetView.of(records.get(session, Dataset, team, dataset_id))


@router.delete("/{dataset_id}", status_code=204)
def delete_dataset(service: Service, team: Team, dataset_id: str) -> None:
    """Its finished fits and its certificates stay. 409 while a fit of it is queued or running."""
    with service.database.write() as session:
        datasets.delete(session, team, dataset_id)
