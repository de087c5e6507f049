"""These routes serve /v1/team."""

from fastapi import APIRouter, Request

from ergocert.app.http.dependencies import ReadOnly, Service, Team, bearer
from ergocert.app.teams import operations
from ergocert.app.teams.schemas import Storage, TeamView

router = APIRouter(prefix="/v1/team", tags=["teams"])


@router.get("")
async def get_team(team: Team, read_only: ReadOnly, request: Request) -> TeamView:
    """Get the team that your key belongs to, and whether the key is read-only."""
    # A request with no key comes this far only while the service has none.
    return TeamView(name=team, keys_in_use=bool(bearer(request)), read_only=read_only)


@router.get("/storage")
def get_storage(service: Service, team: Team) -> Storage:
    """Get how many bytes your team stores, and how many it may."""
    return operations.storage(service.database, service.settings, team)
