"""/v1/team"""

from fastapi import APIRouter, Request

from ergocert.app.http.dependencies import ReadOnly, Service, Team, bearer
from ergocert.app.teams import operations
from ergocert.app.teams.schemas import Storage, TeamView

router = APIRouter(prefix="/v1/team", tags=["teams"])


@router.get("")
async def get_team(team: Team, read_only: ReadOnly, request: Request) -> TeamView:
    """Whose key this is."""
    # A request with no key comes this far only while the service has none.
    return TeamView(name=team, keys_in_use=bool(bearer(request)), read_only=read_only)


@router.get("/storage")
def get_storage(service: Service, team: Team) -> Storage:
    """How much your team stores, and how much it may."""
    return operations.storage(service.database, service.settings, team)
