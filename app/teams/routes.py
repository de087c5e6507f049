"""/v1/team"""

from fastapi import APIRouter, Request
from pydantic import BaseModel, Field

from ergocert.app.http.dependencies import Team, bearer

router = APIRouter(prefix="/v1", tags=["teams"])


class TeamView(BaseModel):
    name: str
    keys_in_use: bool = Field(description="False until the service has a key. Everybody is then the default team.")


@router.get("/team")
async def get_team(team: Team, request: Request) -> TeamView:
    """Whose key this is."""
    # A request with no key comes this far only while the service has none.
    return TeamView(name=team, keys_in_use=bool(bearer(request)))
