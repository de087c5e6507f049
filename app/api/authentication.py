"""This module decides who may make a request. It runs before the router, so no route is left open by mistake."""

import ipaddress
import re
from collections.abc import Collection

from sqlalchemy.orm import Session
from starlette.exceptions import HTTPException
from starlette.requests import Request
from starlette.types import ASGIApp, Receive, Scope, Send

from ergocert.app.api.prefix import route_path
from ergocert.app.api.rate_limits import RateLimits
from ergocert.app.http.access import is_open, only_reads
from ergocert.app.http.batching import queries
from ergocert.app.http.dependencies import bearer, is_read_only
from ergocert.store import keys
from ergocert.store.database import Database
from ergocert.store.settings import Settings
from ergocert.store.tables import DEFAULT_TEAM

_CHALLENGE = {"WWW-Authenticate": "Bearer"}
_READ_ONLY = "This key is read-only: it can read and forecast, and change nothing. Use another of your team's keys."
_HOST = re.compile(r"\[?(.*?)\]?(?::[0-9]+)?")


def is_loopback(host: str) -> bool:
    """Say whether `host` is localhost or a loopback IP address."""
    try:
        return host.lower() == "localhost" or ipaddress.ip_address(host).is_loopback
    except ValueError:
        return False


def _ever_added(session: Session, names: Collection[str]) -> dict[str, bool]:
    """Say whether any key was ever added, giving the same answer under each name of a batch."""
    return dict.fromkeys(names, keys.ever_added(session))


class Authenticator:
    """Checks each request's key, what that key may do, and its team's rate limit."""

    def __init__(self, database: Database, settings: Settings) -> None:
        self._origins = settings.origins
        self._keys, self._any_key = queries(database, keys.live_among), queries(database, _ever_added)
        self._rate_limits = RateLimits(settings)
        with database.read() as session:
            self.has_seen_keys = keys.ever_added(session)

    async def needs_key(self) -> bool:
        """Say whether requests need a key. They do once one has been added, whatever becomes of the keys later."""
        if not self.has_seen_keys and await self._any_key.get():
            self.has_seen_keys = True
        return self.has_seen_keys

    def _stranger(self, request: Request) -> str | None:
        """Return None for a local request from an allowed origin, or else the words that say who is answered.

        With no key, any page in the user's browser could otherwise reach the service.
        """
        host, origin = request.headers.get("host", ""), request.headers.get("origin")
        named = _HOST.fullmatch(host)
        if not (named and is_loopback(named[1]) and request.client and is_loopback(request.client.host)):
            return "this machine, with localhost or 127.0.0.1 as the Host. To reach it from elsewhere"
        if origin is not None and origin not in (f"{request.scope['scheme']}://{host}", *self._origins):
            return "its own pages and ERGOCERT_ALLOWED_ORIGINS. List this Origin there or, for other clients"
        return None

    async def _identify(self, request: Request) -> str:
        """Return the team of the request's key, or the default team until there are keys. Otherwise raise a 401."""
        if secret := bearer(request):
            if (key := await self._keys.get(keys.digest(secret))) is None:
                raise HTTPException(401, "This key is unknown or revoked. Ask for a new one.", _CHALLENGE)
            request.state.key, request.state.read_only = key.id, key.read_only
            return key.team
        if await self.needs_key():
            detail = "Send your team's key as `Authorization: Bearer KEY`. `ergocert keys add TEAM` makes one."
            raise HTTPException(401, detail, _CHALLENGE)
        return DEFAULT_TEAM

    async def admit(self, request: Request) -> None:
        """Record the request's team in its state, or refuse it: 401 or 403 for access, `QuotaError` for its rate."""
        if not self.has_seen_keys and (only := self._stranger(request)) and not await self.needs_key():
            raise HTTPException(403, f"With no key yet, the service answers only {only}, run `ergocert keys add TEAM`.")
        if not is_open(request.method, route_path(request.scope)):
            request.state.team = team = await self._identify(request)
            if await is_read_only(request) and not only_reads(request.method, route_path(request.scope)):
                raise HTTPException(403, _READ_ONLY)
            await self._rate_limits.count(team, request.method)


class AuthenticationMiddleware:
    """Lets an HTTP request reach the router only if the authenticator admits it."""

    def __init__(self, app: ASGIApp, authenticator: Authenticator) -> None:
        self._app, self._authenticator = app, authenticator

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] == "http":
            await self._authenticator.admit(Request(scope))
        await self._app(scope, receive, send)
