"""Looking at a fit, which is most of what the service is asked."""

from collections.abc import Collection

from sqlalchemy.orm import Session
from starlette.requests import Request
from starlette.responses import Response
from starlette.routing import Match, Route
from starlette.types import Scope

from ergocert.app.fits.schemas import FitView
from ergocert.app.http.dependencies import Resources
from ergocert.store import fits, records, tables


def views_among(session: Session, fit_ids: Collection[str]) -> dict[str, tuple[str, FitView]]:
    found = fits.among(session, fit_ids)
    return {fit.id: (fit.team, view) for fit, view in zip(found, FitView.all_of(session, found), strict=True)}


async def look(service: Resources, team: str, fit_id: str) -> FitView:
    found = await service.polls.get(fit_id) if records.is_an_id(fit_id) else None
    if found is None or found[0] != team:
        raise records.absent(tables.Fit, fit_id)
    return found[1]


async def _answer(request: Request) -> Response:
    fit = await look(request.state.resources, request.state.team, request.path_params["fit_id"])
    return Response(fit.model_dump_json(), media_type="application/json")


class PlainPoll(Route):
    """`routes.fits.get_fit` with no query. FastAPI's routing and dependencies would double the cost of a poll."""

    def __init__(self) -> None:
        super().__init__("/v1/fits/{fit_id}", _answer)

    def matches(self, scope: Scope) -> tuple[Match, Scope]:
        if scope.get("method") != "GET" or scope["query_string"]:
            return Match.NONE, {}
        match, found = super().matches(scope)
        return match, {**found, "route": self}
